"""PyTorch's rules for which registration serves a dispatch key, as in OperatorEntry.cpp."""

import re
from collections.abc import Iterable, Sequence

from opwalk.base.model import Edge, EdgeKind, Node, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch import devices
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, DEVICE_KEYS, EXPLICIT, IMPLICIT, IMPLICIT_NESTED
from opwalk.frameworks.pytorch.link.table import FALLBACK_NAME
from opwalk.link.symbols import node_id, operator_id
from opwalk.store.graph import Store

AUTOGRAD, META, NESTED = "Autograd", "Meta", "NestedTensor"
BATCHED, BATCHED_DECOMPOSITION = "FuncTorchBatched", "FuncTorchBatchedDecomposition"
NO_BATCHING_RULE = "it has no batching rule, so vmap runs it once for each sample"
_WITH_AUTOGRAD_KEY = {NESTED, *DEVICE_KEYS.values()} - {"Metal", "Vulkan"}
# Where a Python kernel for meta tensors is filed, the one that wins first.
_PYTHON_META_KEYS = (META, "Fake", "Decomposition")
# It came with the Meta key's fallback.
_SIGN_OF_META_FALLBACK = "torch.library.impl_abstract"


def serving(edges: Sequence[Edge], key: str) -> list[Edge]:
    """The dispatch edges that serve `key`. `Autograd` is answered as for a dense CPU tensor."""
    edges = [edge for edge in edges if edge.kind == EdgeKind.DISPATCH]
    for filed in _PYTHON_META_KEYS if key == META else ():
        if found := [edge for edge in edges if edge.key == filed and edge.traits & EdgeTrait.SERVES_META]:
            return [edge._replace(key=META, traits=edge.traits & ~EdgeTrait.NOT_EAGER) for edge in found]
    for candidate in _candidates(key, {edge.key or "" for edge in edges}):
        if found := [edge for edge in edges if edge.key == candidate]:
            return [edge for edge in found if not edge.traits & EdgeTrait.STAND_IN] or found
    return []


def autograd_exceptions(edges: Sequence[Edge], keys: Iterable[str]) -> set[str]:
    """The autograd keys of these backends that are not served as `Autograd` is."""
    backends = {NESTED if NESTED in key else key for key in keys} & _WITH_AUTOGRAD_KEY
    usual = serving(edges, AUTOGRAD)
    return {AUTOGRAD + backend for backend in backends if serving(edges, AUTOGRAD + backend) != usual}


def _candidates(key: str, registered: set[str]) -> Sequence[str]:
    if key.startswith(AUTOGRAD):
        backend = key.removeprefix(AUTOGRAD) or "CPU"
        is_nested = backend == NESTED
        # Autograd sees through a composite only where the backend would run that composite.
        has_kernel = any(k in (backend, EXPLICIT) or (is_nested and k.startswith(NESTED)) for k in registered)
        own = [key] * (key != AUTOGRAD)
        return (*own, *[IMPLICIT_NESTED] * is_nested, *[IMPLICIT] * (not has_kernel), AUTOGRAD)
    if key == BATCHED:
        return (key, BATCHED_DECOMPOSITION)
    if key.startswith(NESTED):
        return (key, IMPLICIT_NESTED, IMPLICIT)
    if devices.device_of_key(key):
        is_coo = key.startswith("Sparse") and not key.startswith("SparseCsr")
        return (key, *(alias for alias in ALIAS_KEYS if not (is_coo and alias == devices.NON_FUNCTIONAL)))
    return (key,)


def batching_decomposition(store: Store, operator: Node) -> Edge | None:
    """vmap's module makes a few of the common decompositions into batching rules when it is first used."""
    if (file := store.module_file("torch._functorch.vmap")) is None:
        return None
    name, _, overload = operator.qualified.replace("::", ".", 1).partition(".")[2].partition(".")
    text = store.indexed_text(*file)
    written = re.escape(f"torch.ops.aten.{name}.{overload or 'default'}")
    found = re.search(rf"_register_python_decomposition_vmap\(\s*{written}\s*\)", text)
    common = (edge for edge in store.out_edges(operator.id) if edge.key == "Decomposition")
    if not (found and (edge := next(common, None))):
        return None
    line = text.count("\n", 0, found.start()) + 1
    return edge._replace(key=BATCHED, tree=file[0], file=file[1], line=line)


def fallback(store: Store, operator: Node, key: str) -> tuple[Node, Edge | None] | None:
    """The kernel that serves `key` for operators that have none, and its registration if that is indexed."""
    keys = (key, f"{AUTOGRAD}CPU") if key == AUTOGRAD else (key,)
    for namespace in (operator.qualified.partition("::")[0], "_"):
        for edge in store.out_edges(operator_id(FALLBACK_NAME.format(namespace))):
            if edge.key in keys:
                return store.node(edge.target), edge
    is_alone = not store.symbols.has_framework()
    if not (is_alone or store.sources[0].layout.compiled):
        return None
    if key.startswith(AUTOGRAD) or (
        key == META and (is_alone or store.symbols.python(_SIGN_OF_META_FALLBACK))
    ):
        name = "meta fallback" if key == META else "autograd fallback"
        return Node(node_id("compiled", name), NodeKind.FUNCTION, name, name, traits=NodeTrait.COMPILED), None
    return None


def implementations(store: Store, kernel: Node) -> list[Node]:
    """What a structured wrapper gets its result from: the implementation or, on Meta, the meta function."""
    calls = store.out_edges(kernel.id) if kernel.traits & NodeTrait.TWO_STEP else ()
    results = [call for call in calls if call.traits & EdgeTrait.RESULT] or calls
    return [store.node(call.target) for call in results] or [kernel]
