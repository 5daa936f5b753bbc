"""Where a route can go next from a node, for one device and direction."""

import re
from typing import NamedTuple

from opwalk.base.model import Confidence, Edge, EdgeKind, Node, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS, IMPLICIT, device_of_key
from opwalk.frameworks.pytorch.query.dispatcher import AUTOGRAD, serving
from opwalk.frameworks.pytorch.query.table import implementations
from opwalk.frameworks.pytorch.query.weights import call_weight, topic_weight
from opwalk.store.graph import Store

# Sparse, quantized and nested kernels are real routes, but not the usual one.
_OTHER_LAYOUT = 0.05
_OUT_VARIANT = 0.25
_PLUMBING_KEY = 0.005
_FLOAT = re.compile(r"^<float>|\bfloat ?\*")
_OTHER_DTYPE = re.compile(r"Half|BFloat16|complex")


class Hop(NamedTuple):
    edge: Edge
    node: Node
    weight: float
    # In a trace for no device in particular, the one that a dispatch on the way has settled.
    device: str | None = None


class Hops:
    """`plumbing` keeps generated wrappers and keys such as Autograd, which routes otherwise step over."""

    def __init__(
        self, store: Store, device: str | None, *, plumbing: bool = False, topic: frozenset[str] = frozenset()
    ) -> None:
        self.store = store
        self.device = device
        self._plumbing = plumbing
        self._topic = topic
        self._settled: str | None = None
        self._narrowed: dict[str, Hops] = {}
        self._found: dict[tuple[str, bool], list[Hop]] = {}

    def on(self, device: str | None) -> "Hops":
        """The hops for the rest of a route that has dispatched to `device`."""
        if device is None or self.device is not None:
            return self
        if device not in self._narrowed:
            self._narrowed[device] = Hops(self.store, device, plumbing=self._plumbing, topic=self._topic)
            self._narrowed[device]._settled = device
        return self._narrowed[device]

    def leaving(self, node: Node, *, seeking_derivative: bool = False) -> list[Hop]:
        """One hop for each callee, by its most telling call site, in source order."""
        key = (node.id, seeking_derivative)
        if key not in self._found:
            edges = self.store.out_edges(node.id)
            self.store.load(edge.target for edge in edges)
            best: dict[str, Hop] = {}
            for edge, factor in (
                self._backward(node, edges) if seeking_derivative else self._forward(node, edges)
            ):
                for hop in self._through_plumbing(node, self.weigh(node, edge, factor)):
                    if hop.weight and (hop.node.id not in best or hop.weight > best[hop.node.id].weight):
                        best[hop.node.id] = self._with_device(hop, edges)
            self._found[key] = _one_dtype_first(self._on_topic_first(node, list(best.values())))
        return self._found[key]

    def _on_topic_first(self, caller: Node, hops: list[Hop]) -> list[Hop]:
        """The others give way, so that no weight passes 1."""
        if not self._topic or not hops:
            return hops
        weights = [hop.weight * topic_weight(self._topic, caller, hop.edge, hop.node) for hop in hops]
        scale = max(hop.weight for hop in hops) / max(weights)
        return [hop._replace(weight=weight * scale) for hop, weight in zip(hops, weights, strict=True)]

    def _with_device(self, hop: Hop, siblings: tuple[Edge, ...]) -> Hop:
        if self.device is not None or hop.edge.kind != EdgeKind.DISPATCH:
            return hop._replace(device=self._settled) if self._settled else hop
        # A kernel that several devices share settles nothing.
        kernels = {
            edge.key: implementations(self.store, self.store.node(edge.target))
            for edge in siblings
            if edge.key in ("CPU", "CUDA")
        }
        is_shared = len(kernels) == 2 and kernels["CPU"] == kernels["CUDA"]
        return hop if is_shared else hop._replace(device=device_of_key(hop.edge.key or ""))

    def weigh(self, caller: Node, edge: Edge, factor: float = 1.0) -> Hop:
        callee = self.store.node(edge.target)
        matters = callee.kind in (
            NodeKind.FUNCTION,
            NodeKind.PYTHON,
            NodeKind.OPERATOR,
        ) and not edge.traits & (EdgeTrait.CHECK | EdgeTrait.CONDITION)
        fan_in = self.store.fan_in(callee.id) if matters else 0
        if (caller.kind == NodeKind.BINDING and caller.generated) or (edge.kind, callee.kind) == (
            "bind",
            "operator",
        ):
            return Hop(edge, callee, factor * overload_weight(callee) * 0.98**edge.order)
        return Hop(edge, callee, factor * call_weight(caller, edge, callee, fan_in, self.device))

    def _through_plumbing(self, caller: Node, hop: Hop) -> list[Hop]:
        if self._plumbing or not hop.node.plumbing:
            return [hop]
        if hop.node.traits & NodeTrait.FORWARDS:
            operators = [
                inner.node for inner in self.leaving(hop.node) if inner.node.kind == NodeKind.OPERATOR
            ]
            return [self.weigh(caller, hop.edge._replace(target=node.id)) for node in operators] or [hop]
        if not hop.node.generated:
            return [hop]
        inner = self.leaving(hop.node)
        top = max((other.weight for other in inner if not other.node.traits & NodeTrait.META), default=0)
        return [
            Hop(hop.edge._replace(target=n.id), n, hop.weight * (w / top if top else 1))
            for _, n, w, _ in inner
        ]

    def _forward(self, node: Node, edges: tuple[Edge, ...]) -> list[tuple[Edge, float]]:
        if node.kind not in (NodeKind.OPERATOR, NodeKind.STUB):
            return [(edge, 1.0) for edge in edges if edge.kind != EdgeKind.BACKWARD]
        keys = [DEVICE_KEYS[self.device]] if self.device else ["CPU", "CUDA"]
        usual = [edge for key in keys for edge in serving(edges, key)]
        if node.kind == NodeKind.STUB:
            usual = self._without_loaders(usual)
        weighted = {edge: 1.0 - 0.001 * position for position, edge in reversed(list(enumerate(usual)))}
        for edge in edges:
            if edge.kind != EdgeKind.DISPATCH or edge in weighted:
                continue
            home = device_of_key(edge.key or "")
            if home and self.device in (None, home) and edge.key not in keys:
                weighted[edge] = (
                    _OTHER_LAYOUT if usual else 1.0 if home in (self.device, "cpu", "cuda") else 0.2
                )
            elif not home and self._plumbing:
                weighted[edge] = _PLUMBING_KEY
        return sorted(weighted.items(), key=lambda entry: entry[0].order)

    def _without_loaders(self, edges: list[Edge]) -> list[Edge]:
        """A kernel that calls its own stub only loads the library that holds the real one."""
        loaders = [
            e for e in edges if any(call.target == e.source for call in self.store.out_edges(e.target))
        ]
        real_keys = {edge.key for edge in edges if edge not in loaders}
        return [edge for edge in edges if edge not in loaders or edge.key not in real_keys or self._plumbing]

    def _backward(self, node: Node, edges: tuple[Edge, ...]) -> list[tuple[Edge, float]]:
        """Autograd records the first operator that has a derivative, and nothing beneath it."""
        derivatives = [edge for edge in edges if edge.kind == EdgeKind.BACKWARD]
        own_key = AUTOGRAD + DEVICE_KEYS[self.device or "cpu"]
        usual = own_key if any(edge.key == own_key for edge in derivatives) else None
        # A composite's formula, if it has one, is for the layouts that have kernels of their own.
        composite = [edge for edge in serving(edges, own_key) if edge.key == IMPLICIT]
        if derivatives:
            weighted = [(e, 1.0 if e.key == usual and not composite else _OTHER_LAYOUT) for e in derivatives]
            return [*((edge, 1.0) for edge in composite), *weighted]
        if node.kind == NodeKind.OPERATOR:
            return [(edge, 1.0) for edge in serving(edges, own_key)]
        return self._forward(node, edges)


def _one_dtype_first(hops: list[Hop]) -> list[Hop]:
    """Where the dtype picks among versions of one function, float's speaks for the rest."""
    versions: dict[str, list[int]] = {}
    for at, hop in enumerate(hops):
        if hop.node.kind == NodeKind.FUNCTION and hop.edge.confidence != Confidence.EXACT:
            versions.setdefault(hop.node.qualified, []).append(at)
    for positions in versions.values():
        typical = [at for at in positions if _is_for_float(hops[at].node.signature)]
        strongest = max(hops[at].weight for at in positions)
        for at in positions if typical else ():
            hops[at] = hops[at]._replace(weight=strongest if at in typical else hops[at].weight * 0.6)
    return hops


def _is_for_float(signature: str) -> bool:
    return bool(_FLOAT.search(signature)) and not _OTHER_DTYPE.search(signature)


def overload_weight(node: Node) -> float:
    """Among the overloads of one name, how likely a caller is to mean this one."""
    if node.kind != NodeKind.OPERATOR:
        return 1.0
    return (0.1 if "Dimname" in node.signature else 1.0) * (
        _OUT_VARIANT if node.traits & NodeTrait.OUT_VARIANT else 1.0
    )
