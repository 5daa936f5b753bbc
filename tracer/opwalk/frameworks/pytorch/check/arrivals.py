"""Asks the evaluator whether a call on some device gets from an operator to a stub."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from opwalk.base.errors import InputError
from opwalk.base.guards import WHEN
from opwalk.base.model import Confidence, Edge, EdgeKind, Node, cited
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.call import evaluate_node, ready
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Unknown, Value
from opwalk.evaluate.visits import Visit
from opwalk.features.walks import chains, was_skipped
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS, device_of_key
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.rules import TorchMachine
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.query.described.ordinary import ordinary_call
from opwalk.store.graph import Store
from opwalk.syntax.tree import Block

USUAL_DEVICES = ("cpu", "cuda")
_KIND = "a dtype or layout"  # what an unknown value waits for, if not an argument by its name
_LONGEST_HELPER = 25  # in lines
_HELPER_STEPS = 1500  # past these, only the route itself is entered


class Arrival(NamedTuple):
    doubt: str | None = None
    call: str | None = None  # one that is sure to arrive
    is_chosen: bool = False  # by a switch over backends or dtypes, which are often one device's


class _OneRoute(TorchMachine):
    """Enters what is on one route, and the short helpers that may test the device."""

    has_plain_arguments = True
    route: Sequence[Edge] = ()

    @property
    def key(self) -> str:
        entry = self.route[0].key or ""
        return entry if device_of_key(entry) else DEVICE_KEYS[self.device]

    def call_node(self, frame: Frame, node: Node, values: Sequence[Value] | None) -> Value:
        """An argument that has a default is unknown too."""
        return super().call_node(frame, node, values or ())

    def may_enter(self, visit: Visit) -> bool:
        node = visit.node
        is_on_route = any(node.id == edge.source or visit.site == cited(edge) for edge in self.route)
        is_short = (node.end_line or 0) - (node.line or 0) <= _LONGEST_HELPER and self.steps < _HELPER_STEPS
        is_test = node.traits & NodeTrait.QUERY and visit.in_test
        return bool(is_on_route or is_short or is_test) and super().may_enter(visit)

    def as_tensor(self, value: Value) -> v.Tensor:
        tensor = super().as_tensor(value)
        if type(value) is not Unknown:
            return tensor
        layout = tensor.value.layout if self.key == DEVICE_KEYS[self.device] else Unknown(_KIND)
        return tensor.but(dtype=Unknown(_KIND), layout=layout)

    def _served(self, frame: Frame, operator: Operator, values: Sequence[Value], key: str) -> Value:
        is_outermost = self.top.calls[:1] == [frame.visit]
        return super()._served(frame, operator, values, self.key) if is_outermost else UNKNOWN

    def call_stub(self, frame: Frame, stub: Node, arguments: Sequence[Value]) -> Value:
        device = arguments[0].value if arguments else UNKNOWN
        frame.record(stub, key=getattr(device, "name", None))
        self.cpp.unfollowed(arguments)
        return UNKNOWN


class Arrivals:
    def __init__(self, store: Store, device: str) -> None:
        self._store, self._device = store, device
        self.steps = 0  # in all
        self._machine = _OneRoute(store, device, {})
        self._whole = TorchMachine(store, device, {})
        self._whole.has_plain_arguments = True

    def by(self, route: Sequence[Edge], start: int = 0) -> Arrival | None:
        """`route` is an operator's dispatch edge, then calls. None if no call takes it from `start` on."""
        self._machine.route = route
        root = evaluate_node(self._machine, self._store.node(route[start].source)).root
        self.steps += self._machine.steps
        if root is None:
            return None
        if arrivals := [self._along(way, route) for way in self._ways(root, route[-1].target)]:
            return min(arrivals, key=lambda each: bool(each.doubt))
        return self._past_a_gap(root, route, start)

    def by_ordinary_call(self, route: Sequence[Edge]) -> str | None:
        operator = self._store.node(route[0].source)
        try:
            found = ordinary_call(ready(self._whole), operator.name, [operator])
        except InputError:
            return None  # Python cannot spell it
        ways = self._ways(found.evaluation.root, route[-1].target) if found and found.evaluation.root else ()
        # A stub that found a kernel was asked for another device's.
        arrives = any(all(visit.is_certain for visit in way) and not way[-1].calls for way in ways)
        return found.text if found and arrives else None

    def _ways(self, root: Visit, stub: str) -> Iterator[Sequence[Visit]]:
        keys = (None, DEVICE_KEYS[self._device])
        return (way for way in chains(root) if way[-1].node.id == stub and way[-1].key in keys)

    def _along(self, way: Sequence[Visit], route: Sequence[Edge]) -> Arrival:
        """On a usual device, some call takes each branch that only sizes and plain arguments decide."""
        for caller, visit in pairwise(way):
            for decision in (each for each in visit.under if each.truth is None):
                unknown = [
                    each.why for fact in decision.facts for each in fact.operands if type(each) is Unknown
                ]
                # A branch for one dtype may be one that the device does not support.
                is_free = all(
                    why.isidentifier() or (why == _KIND and is_last_resort(route)) for why in unknown
                )
                if not (unknown and is_free and self._device in USUAL_DEVICES):
                    doubt = f"whether {caller.node.name} gets there depends on `{decision.test.text}`"
                    return Arrival(doubt, is_chosen=bool(decision.cases))
        return Arrival()

    def _past_a_gap(self, root: Visit, route: Sequence[Edge], start: int) -> Arrival | None:
        """A hop that values cannot name, such as a virtual call, is taken if its line ran."""
        ways = (next(self._ways(root, route[at].source), None) for at in range(len(route) - 1, start - 1, -1))
        if not (way := next(filter(None, ways), None)):
            return None
        caller = way[-1]
        at = next(at for at, edge in enumerate(route) if edge.source == caller.node.id)
        edge, callee = route[at], self._store.node(route[at].target)
        if caller.cut:
            return Arrival(f"{caller.node.name} could not be followed to its end")
        is_made = any(call.site == cited(edge) and call.node.name == callee.name for call in caller.calls)
        if edge is route[-1] or is_made or not _has_run(caller, edge.line or 0):
            return None
        before, after = self._along(way, route), self.by(route, at + 1)
        is_unsure = edge.kind == EdgeKind.REFERENCE or edge.confidence == Confidence.AMBIGUOUS
        if after and is_unsure and not callee.traits & NodeTrait.FUNCTOR:
            return after._replace(doubt=f"{caller.node.name} may not call {callee.name}")
        if after and not is_last_resort([edge]):
            return after._replace(doubt=f"{caller.node.name} only gets there if {edge.guard}")
        return before if after and before.doubt else after


def _has_run(visit: Visit, line: int) -> bool:
    statements = (each for each in visit.ran if not isinstance(each, Block))
    return not was_skipped(visit, line) and any(each.line <= line <= each.end_line for each in statements)


def is_last_resort(route: Sequence[Edge]) -> bool:
    """It stands in no `if` or `case`, though it may come after some."""
    return not any(clause[0] == WHEN for edge in route for clause in edge.clauses)
