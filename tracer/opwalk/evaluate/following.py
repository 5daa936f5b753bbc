"""Where values do not say what a call means, the index's edges may. Where neither does, the trail is lost."""

import builtins
import re
from collections.abc import Iterator, Sequence
from functools import partial

from opwalk.base import limits
from opwalk.base.model import Confidence, Edge, EdgeKind, Node, NodeKind, Place, cited
from opwalk.base.names import last_part
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, Described, Items, Unknown, Value
from opwalk.evaluate.visits import Visit
from opwalk.link.symbols import leaf_id

BESIDE_THE_POINT = NodeTrait.QUERY | NodeTrait.SPECIAL_MEMBER | NodeTrait.PLACEHOLDER
_MOST_MEANINGS = 8
_MOST_NESTED = 12
_CONTAINER_METHODS = {*dir(list), *dir(dict), *dir(set), *dir(str)}


def _is_pythons_own(written: str) -> bool:
    first, *rest = written.split(".")
    return rest[-1] in _CONTAINER_METHODS if rest else hasattr(builtins, first)


def _is_data(value: Value) -> bool:
    """A tensor, an argument that may be one, or a list of such."""
    held = value.value if type(value) is Items else value
    if type(held) is tuple:
        return any(map(_is_data, held))
    return isinstance(held, Described) or (
        type(held) is Unknown and held.why.isidentifier() and not held.type
    )


class Following:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._store = machine, machine.store
        self._entered: list[str] = []

    def lost_call(
        self, frame: Frame, written: str, values: Sequence[Value], why: str = "", *, is_own: bool = False
    ) -> None:
        """A call on the present line that could not be evaluated. With `why`, it is known to go somewhere."""
        if frame.tests or not self._machine.is_tracing or not frame.visit.node.file:
            return
        name = re.split(r"\.|::", written)[-1]
        edges = list(self._meant(frame, name))
        if resolved := [edge for edge in edges if self._node(edge).kind != NodeKind.UNRESOLVED]:
            made = {visit.node.id for visit in frame.visit.calls[-1:]}  # a vendor's, by its name alone
            if taken := [e for e in resolved if e.target not in made and self._is_worth_entering(e)]:
                self._take(frame, taken, values)
        elif (why or edges) and written and (is_own or not self._is_no_loss(written)):
            node = Node(leaf_id(NodeKind.UNRESOLVED, written), NodeKind.UNRESOLVED, written, written)
            visit = frame.record(node)
            visit.cut = why or "no definition of it was found"
            visit.is_own_loss = is_own and not self._store.sources[frame.place.tree].layout.marker
            visit.arguments = tuple(values if visit.is_own_loss else filter(_is_data, values))

    def _is_no_loss(self, written: str) -> bool:
        return _is_pythons_own(written) or self._machine.keeps_books(written)

    def _node(self, edge: Edge) -> Node:
        return self._store.node(edge.target)

    def _meant(self, frame: Frame, name: str) -> Iterator[Edge]:
        """Of the line's edges: to that name, or to a function that it does not name but a variable holds."""
        place = frame.place
        edges = [e for e in self._store.out_edges(frame.visit.node.id) if (e.file, e.line) == place[1:]]
        made = {visit.node.id for visit in frame.visit.calls if visit.site == place} if edges else ()
        for edge in edges:
            if edge.kind not in (EdgeKind.CALL, EdgeKind.LAUNCH) or edge.traits & EdgeTrait.CHECK:
                continue
            node = self._node(edge)
            if last_part(node.name) == name or (node.id not in made and self._is_unnamed(node, place)):
                yield edge

    def _is_unnamed(self, node: Node, place: Place) -> bool:
        simple = last_part(node.name)
        if node.kind == NodeKind.OPERATOR or node.generated or simple.startswith(("__", "operator")):
            return False  # a sign or a statement calls those
        line = self._machine.python.lines(place.tree, place.file)[place.line - 1]
        is_macro = re.fullmatch(r"[A-Z_0-9]+\(.*\);?", line.rstrip())  # it hides whole definitions
        return not is_macro and simple not in re.findall(r"\w+", line)

    def _is_worth_entering(self, edge: Edge) -> bool:
        node = self._node(edge)
        is_wanted = edge.traits & (EdgeTrait.STATEMENT | EdgeTrait.RESULT)
        is_aside = node.traits & BESIDE_THE_POINT and not is_wanted
        is_bookkeeping = node.plumbing or self._machine.keeps_books(node.qualified)
        device = self._machine.cpp.library.signatures.headers.conventions.device_of_file(node.file or "")
        is_foreign = edge.confidence != Confidence.EXACT and device not in (None, "cpu", self._machine.device)
        return not (is_aside or is_bookkeeping or is_foreign) and self._machine.cpp.library.is_built(node)

    def _take(self, frame: Frame, edges: Sequence[Edge], values: Sequence[Value]) -> None:
        meanings = list({edge.target: edge for edge in edges}.values())[:_MOST_MEANINGS]

        def side(edge: Edge) -> None:
            with self._machine.allowing(frame.visit, limits.FOLLOWED_STEPS):
                self.enter(frame, self._node(edge), edge.kind, edge.key, values)

        # With a side that does nothing, a meaning that fails is only dropped.
        count = len(frame.visit.calls)
        self._machine.fork(frame, None, *(partial(side, edge) for edge in meanings), lambda: None)
        if [edge.confidence for edge in edges] == [Confidence.EXACT]:
            for visit in frame.visit.calls[count:]:
                visit.is_certain = not frame.doubts

    def enter(
        self,
        frame: Frame,
        node: Node,
        kind: EdgeKind = EdgeKind.CALL,
        key: str | None = None,
        values: Sequence[Value] | None = None,
    ) -> Value:
        """Calls a node. With no `values`, each parameter is unknown."""
        machine = self._machine
        if node.id in self._entered or len(self._entered) > _MOST_NESTED:
            return UNKNOWN
        self._entered.append(node.id)
        try:
            if (result := machine.call_node(frame, node, values)) is not NotImplemented:
                return result
            visit = frame.record(node, kind, key)
            return self.run(visit, values)
        finally:
            self._entered.pop()

    def run(self, visit: Visit, values: Sequence[Value] | None = None) -> Value:
        visit.result = self._machine.guarded(visit, lambda: self._run(visit, values))
        return visit.result

    def _run(self, visit: Visit, values: Sequence[Value] | None) -> Value:
        machine, node = self._machine, visit.node
        if node.kind in (NodeKind.KERNEL, NodeKind.EXTERNAL):
            return UNKNOWN
        if node.kind == NodeKind.PYTHON and node.file and node.file.endswith(".py"):
            if function := machine.python.function(node):
                return machine.python.enter_loosely(visit, function)
            if machine.python.tell_maker(visit):
                return UNKNOWN
        elif body := node.kind != NodeKind.PYTHON and machine.cpp.library.body(node):
            parameters = [each for each in body.parameters if not each.name.startswith("*")]
            fits = values is not None and len(values) == len(parameters)
            given = values if values and fits else [Unknown(each.name) for each in parameters]
            owner = machine.cpp.unknown_object(node)
            return machine.cpp.enter(visit, [*map(Cell, given)], this=owner)
        self.by_edges(visit, values)
        return UNKNOWN

    def by_edges(self, visit: Visit, values: Sequence[Value] | None = None) -> None:
        """For a node with no body to evaluate: a name, a registration or generated code."""
        machine, node = self._machine, visit.node
        edges = [edge for edge in self._store.out_edges(node.id) if edge.kind != EdgeKind.BACKWARD]
        if any(edge.kind == EdgeKind.DISPATCH for edge in edges):
            edges = machine.served_by(node)
            if not edges:
                visit.end_without_kernel(machine.device)
        elif not edges and not node.generated:
            visit.cut = "its source could not be read" if node.file else "it has no source here"
        frame = Frame(machine.cpp, visit, None)

        def side(edge: Edge) -> None:
            frame.site = cited(edge)
            passed = values if edge.kind in (EdgeKind.ALIAS, EdgeKind.BIND, EdgeKind.DISPATCH) else None
            self.enter(frame, self._node(edge), edge.kind, edge.key, passed)

        edges = [edge for edge in edges if not self._node(edge).traits & NodeTrait.META][:_MOST_MEANINGS]
        machine.any_of(frame, [partial(side, edge) for edge in edges])
