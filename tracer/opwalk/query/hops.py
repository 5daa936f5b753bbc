"""Where the index's edges lead from a node, for one device, and how to order them when no values decide."""

from collections.abc import Sequence
from typing import NamedTuple

from opwalk.base.guards import is_negated
from opwalk.base.model import Confidence, Edge, EdgeKind, Hop, Node, NodeKind
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.query.rules import QueryRules, rules_of
from opwalk.store.graph import Store

# What a hop costs: one for itself, and more for each reason to doubt that a call's work goes this way.
_IN_A_BRANCH, _UNUSUAL, _MINOR = 1, 10, 20
# How much more than the best route another may cost and still be shown.
SLACK = _UNUSUAL + _MINOR // 2
_NO_WORK = NodeTrait.PLACEHOLDER | NodeTrait.SPECIAL_MEMBER | NodeTrait.META


def is_minor(rules: QueryRules, edge: Edge, callee: Node) -> bool:
    """It checks, asks, allocates or sets up."""
    if edge.kind not in (EdgeKind.CALL, EdgeKind.REFERENCE):
        return bool(callee.traits & NodeTrait.PLACEHOLDER)
    if edge.traits & (EdgeTrait.CHECK | EdgeTrait.CONDITION) or callee.traits & _NO_WORK:
        return True
    if callee.kind == NodeKind.EXTERNAL:
        return not rules.vendor_computes(callee)
    if edge.traits & (EdgeTrait.RESULT | EdgeTrait.WRITES) or callee.traits & NodeTrait.FUNCTOR:
        return callee.kind == NodeKind.UNRESOLVED or callee.plumbing
    asks = callee.traits & NodeTrait.QUERY and not edge.traits & EdgeTrait.STATEMENT
    is_idle = asks or callee.traits & (NodeTrait.VIEW | NodeTrait.FACTORY) or rules.only_prepares(callee)
    return callee.kind == NodeKind.UNRESOLVED or callee.plumbing or bool(is_idle)


def hop(rules: QueryRules, edge: Edge, callee: Node) -> Hop:
    is_in_a_branch = edge.confidence == Confidence.AMBIGUOUS or not all(map(is_negated, edge.clauses))
    minor = is_minor(rules, edge, callee)
    cost = 1 + _IN_A_BRANCH * is_in_a_branch + _UNUSUAL * rules.is_unusual(edge, callee) + _MINOR * minor
    return Hop(edge, callee, cost, minor)


class Hops:
    """`plumbing` keeps generated wrappers and keys of no device, which routes otherwise step over."""

    def __init__(self, store: Store, device: str | None, *, plumbing: bool = False) -> None:
        self.store = store
        self.device = device
        self.rules = rules_of(store)
        self._plumbing = plumbing
        self._settled: str | None = None
        self._narrowed: dict[str, Hops] = {}
        self._found: dict[tuple[str, bool], list[Hop]] = {}

    def on(self, device: str | None) -> "Hops":
        """The hops for the rest of a route that has dispatched to `device`."""
        if device is None or self.device is not None:
            return self
        if device not in self._narrowed:
            self._narrowed[device] = Hops(self.store, device, plumbing=self._plumbing)
            self._narrowed[device]._settled = device
        return self._narrowed[device]

    def leaving(self, node: Node, *, seeking_derivative: bool = False) -> list[Hop]:
        """One hop for each callee, by its cheapest call site, in source order."""
        key = (node.id, seeking_derivative)
        if key not in self._found:
            store, device, rules = self.store, self.device, self.rules
            store.load(edge.target for edge in store.out_edges(node.id))
            edges = rules.towards_derivative(store, node, device) if seeking_derivative else None
            best: dict[str, Hop] = {}
            for edge in (
                rules.leaving(store, node, device, plumbing=self._plumbing) if edges is None else edges
            ):
                for each in self._through_plumbing(hop(rules, edge, store.node(edge.target))):
                    is_cheaper = each.node.id not in best or each.cost < best[each.node.id].cost
                    if is_cheaper and rules.may_be_called_on(each.node, device):
                        best[each.node.id] = self._with_device(each)
            self._found[key] = list(best.values())
        return self._found[key]

    def _with_device(self, step: Hop) -> Hop:
        if self.device is None and step.edge.kind == EdgeKind.DISPATCH:
            return step._replace(device=self.rules.settled_device(self.store, step.edge))
        return step._replace(device=self._settled) if self._settled else step

    def _through_plumbing(self, step: Hop) -> list[Hop]:
        node = step.node
        if self._plumbing or not node.plumbing or not (node.generated or node.traits & NodeTrait.FORWARDS):
            return [step]
        inner = [each.node for each in self.leaving(node)]
        if not node.generated:
            inner = [each for each in inner if each.kind == NodeKind.OPERATOR] or [node]
        return [hop(self.rules, step.edge._replace(target=each.id), each) for each in inner]


class Stop(NamedTuple):
    """A node as a search meets it."""

    node: Node
    # True from the start of a backward trace until a derivative is reached.
    seeking_derivative: bool = False
    device: str | None = None

    def leaving(self, hops: Hops) -> list[Hop]:
        return hops.on(self.device).leaving(self.node, seeking_derivative=self.seeking_derivative)

    def after(self, step: Hop) -> "Stop":
        # The search also ends where the source does.
        is_over = step.edge.kind == EdgeKind.BACKWARD or step.node.traits & NodeTrait.COMPILED
        return Stop(step.node, self.seeking_derivative and not is_over, step.device)


def first_stops(nodes: Sequence[Node], *, backward: bool) -> list[Stop]:
    return [Stop(node, backward and node.kind != NodeKind.DERIVATIVE) for node in nodes]
