"""Which of an operator's or a stub's edges a route takes, and how usual each is."""

from opwalk.base.model import Edge, EdgeKind, Node, NodeKind
from opwalk.base.traits import EdgeTrait
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, DEVICE_KEYS, IMPLICIT, device_of_key
from opwalk.frameworks.pytorch.query.dispatcher import AUTOGRAD, META, serving
from opwalk.frameworks.pytorch.query.table import implementations
from opwalk.query.rules import Weighted
from opwalk.store.graph import Store

_USUAL_KEYS = ("CPU", "CUDA")
# Sparse, quantized and nested kernels are real routes, but not the usual one.
_OTHER_LAYOUT = 0.05
_PLUMBING_KEY = 0.005


def leaving(store: Store, node: Node, device: str | None, *, plumbing: bool) -> Weighted:
    edges = store.out_edges(node.id)
    if node.kind not in (NodeKind.OPERATOR, NodeKind.STUB):
        return [(edge, 1.0) for edge in edges if edge.kind != EdgeKind.BACKWARD]
    keys = (DEVICE_KEYS[device],) if device else _USUAL_KEYS
    usual = [edge for key in keys for edge in serving(edges, key)]
    if node.kind == NodeKind.STUB and not plumbing:
        real_keys = {edge.key for edge in usual if not is_loader(store, edge)}
        usual = [edge for edge in usual if edge.key not in real_keys or not is_loader(store, edge)]
    weighted = {edge: 1.0 - 0.001 * position for position, edge in reversed(list(enumerate(usual)))}
    for edge in edges:
        if edge.kind != EdgeKind.DISPATCH or edge in weighted:
            continue
        home = device_of_key(edge.key or "")
        if home and device in (None, home) and edge.key not in keys:
            weighted[edge] = _OTHER_LAYOUT if usual else 1.0 if home in (device, "cpu", "cuda") else 0.2
        elif not home and plumbing:
            weighted[edge] = _PLUMBING_KEY
    return [(edge, weighted[edge]) for edge in sorted(weighted, key=lambda edge: edge.order)]


def is_loader(store: Store, dispatch: Edge) -> bool:
    """A kernel that calls its own stub only loads the library that holds the real one."""
    return any(call.target == dispatch.source for call in store.out_edges(dispatch.target))


def towards_derivative(store: Store, node: Node, device: str | None) -> Weighted | None:
    """Autograd records the first operator that has a derivative, and nothing beneath it."""
    edges, own_key = store.out_edges(node.id), AUTOGRAD + DEVICE_KEYS[device or "cpu"]
    derivatives = [edge for edge in edges if edge.kind == EdgeKind.BACKWARD]
    kernels = [(edge, 1.0) for edge in serving(edges, own_key)]
    if not derivatives:
        return kernels if node.kind == NodeKind.OPERATOR else None
    usual = own_key if any(edge.key == own_key for edge in derivatives) else None
    # A composite's formula, if it has one, is for the layouts that have kernels of their own.
    composite = [(edge, factor) for edge, factor in kernels if edge.key == IMPLICIT]
    return composite + [(e, 1.0 if e.key == usual and not composite else _OTHER_LAYOUT) for e in derivatives]


def arriving(store: Store, node: Node, device: str | None) -> Weighted:
    edges = [edge for edge in store.in_edges(node.id) if not edge.traits & EdgeTrait.NOT_EAGER]
    if device == "meta":
        sources = dict.fromkeys(edge.source for edge in store.in_edges(node.id) if edge.key)
        chosen = (edge for source in sources for edge in serving(store.out_edges(source), META))
        edges = [*(e for e in edges if e.key != META), *(e for e in chosen if e.target == node.id)]
    usual = (*ALIAS_KEYS, *_USUAL_KEYS, DEVICE_KEYS.get(device or ""))
    return [
        (e, 0.3 if e.kind == EdgeKind.BACKWARD or (e.kind == EdgeKind.DISPATCH and e.key not in usual) else 1)
        for e in edges
    ]


def settled_device(store: Store, dispatch: Edge) -> str | None:
    """A kernel that several devices share settles nothing."""
    kernels = {
        edge.key: implementations(store, store.node(edge.target))
        for edge in store.out_edges(dispatch.source)
        if edge.key in _USUAL_KEYS
    }
    is_shared = len(kernels) == 2 and kernels["CPU"] == kernels["CUDA"]
    return None if is_shared else device_of_key(dispatch.key or "")
