"""Where a route can go next from a node, for one device and direction."""

from opwalk.base.model import Confidence, Edge, EdgeKind, Hop, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.query.rules import Weights, rules_of
from opwalk.store.graph import Store


class Hops:
    """`plumbing` keeps generated wrappers and keys of no device, which routes otherwise step over."""

    def __init__(
        self, store: Store, device: str | None, *, plumbing: bool = False, topic: frozenset[str] = frozenset()
    ) -> None:
        self.store = store
        self.device = device
        self.rules = rules_of(store)
        self.weights = self.rules.weights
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
            store, device, weights = self.store, self.device, self.weights
            store.load(edge.target for edge in store.out_edges(node.id))
            edges = weights.towards_derivative(store, node, device) if seeking_derivative else None
            if edges is None:
                edges = weights.leaving(store, node, device, plumbing=self._plumbing)
            best: dict[str, Hop] = {}
            for edge, factor in edges:
                for hop in self._through_plumbing(node, self.weigh(node, edge, factor)):
                    if hop.weight and (hop.node.id not in best or hop.weight > best[hop.node.id].weight):
                        best[hop.node.id] = self._with_device(hop)
            self._found[key] = _one_dtype_first(weights, self._on_topic_first(node, list(best.values())))
        return self._found[key]

    def _on_topic_first(self, caller: Node, hops: list[Hop]) -> list[Hop]:
        """The others give way, so that no weight passes 1."""
        if not self._topic or not hops:
            return hops
        weights = [
            hop.weight * self.weights.on_topic(self._topic, caller, hop.edge, hop.node) for hop in hops
        ]
        scale = max(hop.weight for hop in hops) / max(weights)
        return [hop._replace(weight=weight * scale) for hop, weight in zip(hops, weights, strict=True)]

    def _with_device(self, hop: Hop) -> Hop:
        if self.device is None and hop.edge.kind == EdgeKind.DISPATCH:
            return hop._replace(device=self.rules.settled_device(self.store, hop.edge))
        return hop._replace(device=self._settled) if self._settled else hop

    def weigh(self, caller: Node, edge: Edge, factor: float = 1.0) -> Hop:
        weight = self.weights.call(self.store, caller, edge, self.device)
        return Hop(edge, self.store.node(edge.target), factor * weight)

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
            Hop(hop.edge._replace(target=to.node.id), to.node, hop.weight * (to.weight / top if top else 1))
            for to in inner
        ]


def _one_dtype_first(weights: Weights, hops: list[Hop]) -> list[Hop]:
    """Where the dtype picks among versions of one function, the typical one speaks for the rest."""
    versions: dict[str, list[int]] = {}
    for at, hop in enumerate(hops):
        if hop.node.kind == NodeKind.FUNCTION and hop.edge.confidence != Confidence.EXACT:
            versions.setdefault(hop.node.qualified, []).append(at)
    for positions in versions.values():
        typical = [at for at in positions if weights.is_typical(hops[at].node)]
        strongest = max(hops[at].weight for at in positions)
        for at in positions if typical else ():
            hops[at] = hops[at]._replace(weight=strongest if at in typical else hops[at].weight * 0.6)
    return hops
