"""Which of an operator's or a stub's edges a route may take."""

from opwalk.base.model import Edge, EdgeKind, Node, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, DEVICE_KEYS, IMPLICIT, device_of_key
from opwalk.frameworks.pytorch.query.dispatcher import AUTOGRAD, META, implementations, serving
from opwalk.frameworks.pytorch.query.vocabulary import is_special_case
from opwalk.store.graph import Store

_USUAL_KEYS = ("CPU", "CUDA")
_DENSE_KEYS = {None, *ALIAS_KEYS, *DEVICE_KEYS.values()}


def leaving(store: Store, node: Node, device: str | None, *, plumbing: bool) -> list[Edge]:
    edges = store.out_edges(node.id)
    if node.kind not in (NodeKind.OPERATOR, NodeKind.STUB):
        return [edge for edge in edges if edge.kind != EdgeKind.BACKWARD]
    keys = (DEVICE_KEYS[device],) if device else _USUAL_KEYS
    taken = [edge for key in keys for edge in serving(edges, key)]
    if node.kind == NodeKind.STUB and not plumbing:
        real_keys = {edge.key for edge in taken if not is_loader(store, edge)}
        taken = [edge for edge in taken if edge.key not in real_keys or not is_loader(store, edge)]
    for edge in (each for each in edges if each.kind == EdgeKind.DISPATCH and each.key not in keys):
        home = device_of_key(edge.key or "")
        if device in (None, home) if home else plumbing:
            taken.append(edge)
    return sorted(dict.fromkeys(taken), key=lambda edge: edge.order)


def is_unusual(edge: Edge, callee: Node) -> bool:
    """Sparse, quantized and nested kernels are real routes, as are `out=` and named dimensions."""
    is_chosen = edge.kind in (EdgeKind.BIND, EdgeKind.ALIAS) or not edge.traits
    is_rare = callee.kind == NodeKind.OPERATOR and (
        "Dimname" in callee.signature or (is_chosen and callee.traits & NodeTrait.OUT_VARIANT)
    )
    required = (clause for clause in edge.clauses if clause not in edge.obvious)
    return bool(is_rare) or edge.key not in _DENSE_KEYS or any(map(is_special_case, required))


def is_loader(store: Store, dispatch: Edge) -> bool:
    """A kernel that calls its own stub only loads the library that holds the real one."""
    return any(call.target == dispatch.source for call in store.out_edges(dispatch.target))


def towards_derivative(store: Store, node: Node, device: str | None) -> list[Edge] | None:
    """Autograd records the first operator that has a derivative, and nothing beneath it."""
    edges = store.out_edges(node.id)
    derivatives = [edge for edge in edges if edge.kind == EdgeKind.BACKWARD]
    kernels = serving(edges, AUTOGRAD + DEVICE_KEYS[device or "cpu"])
    if not derivatives:
        return kernels if node.kind == NodeKind.OPERATOR else None
    # A composite's formula, if it has one, is for the layouts that have kernels of their own.
    return [*(edge for edge in kernels if edge.key == IMPLICIT), *derivatives]


def arriving(store: Store, node: Node, device: str | None) -> list[Edge]:
    edges = [edge for edge in store.in_edges(node.id) if not edge.traits & EdgeTrait.NOT_EAGER]
    if device != "meta":
        return edges
    sources = dict.fromkeys(edge.source for edge in store.in_edges(node.id) if edge.key)
    chosen = (edge for source in sources for edge in serving(store.out_edges(source), META))
    return [*(e for e in edges if e.key != META), *(e for e in chosen if e.target == node.id)]


def settled_device(store: Store, dispatch: Edge) -> str | None:
    """A kernel that several devices share settles nothing."""
    kernels = {
        edge.key: implementations(store, store.node(edge.target))
        for edge in store.out_edges(dispatch.source)
        if edge.key in _USUAL_KEYS
    }
    is_shared = len(kernels) == 2 and kernels["CPU"] == kernels["CUDA"]
    return None if is_shared else device_of_key(dispatch.key or "")
