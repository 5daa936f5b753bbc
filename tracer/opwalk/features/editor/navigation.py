"""Where a mention leads. It keeps quiet wherever a language's own server can answer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from opwalk.base.editing import Jump, Route, Spot, Summary
from opwalk.base.errors import InputError, NotFoundError
from opwalk.base.model import Arguments, Call, Edge, EdgeKind, Graph, Node, NodeKind, is_wrapper
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk.features.editor.hierarchy import arriving, leaving, site_of, spot_of
from opwalk.features.editor.mentions import Mention, Role
from opwalk.features.editor.texts import Texts
from opwalk.query.operators import bound_operators
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_Reached = tuple[Edge, Node]
_ROUTES_KEPT = 128
_OWN_LANGUAGES = (".py", ".yaml")  # all other source is some dialect of C++
_DISPATCHING = (NodeKind.OPERATOR, NodeKind.STUB)
_REGISTERING = (EdgeKind.DISPATCH, EdgeKind.BIND)


class Routes:
    """One snapshot's main routes, kept since a hover and a jump ask for the same."""

    def __init__(self, trace: Callable[[Node, str], Graph], devices: Sequence[str]) -> None:
        self._trace, self._devices = trace, devices
        self.of = lru_cache(_ROUTES_KEPT)(lambda node: tuple(self._traced(node)))

    def _traced(self, node: Node) -> Iterator[Route]:
        for device in self._devices:
            try:
                evaluated = self._trace(node, device).evaluated
            except (NotFoundError, InputError):
                continue
            assert evaluated
            calls = [evaluated.route]
            while calls[-1].calls:
                calls.append(_onward(calls[-1]))
            steps, edges = (call.node for call in calls), (call.edge for call in calls if call.edge)
            text = evaluated.text if evaluated.arguments == Arguments.ORDINARY else None
            yield Route(device, tuple(steps), tuple(edges), text)


def _onward(caller: Call) -> Call:
    """Its main call, unless another is sure to reach a stub of its own, as a factorisation's does."""

    def has_stub(call: Call) -> bool:
        if call.is_open or call.node.kind in _DISPATCHING:
            return not call.is_open and call.node.kind == NodeKind.STUB
        return any(map(has_stub, call.calls))

    return max(
        reversed(caller.calls),
        key=lambda call: (has_stub(call), bool(call.edge and call.edge.main), call.weight),
    )


class Navigation:
    def __init__(self, texts: Texts, routes: Routes, mention: Mention) -> None:
        self._texts, self._store, self._mention = texts, texts.indexed.store, mention
        self._all_routes = routes
        # Of several overloads, the one that a plain call would pick.
        self._node = min(mention.nodes, key=lambda node: bool(node.traits & NodeTrait.OUT_VARIANT))

    def jump(self, kind: Jump) -> list[Spot]:
        ways = {
            Jump.DEFINITION: self._definitions,
            Jump.IMPLEMENTATION: self._implementations,
            Jump.DECLARATION: self._declarations,
            Jump.REFERENCES: self._references,
        }
        here = self._mention.spot[:2]
        spots = {spot[:2]: spot for spot in ways[kind]() if spot and spot[:2] != here}
        return list(spots.values())

    def summary(self) -> Summary | None:
        node, spot = self._node, self._mention.spot
        if node.kind == NodeKind.STUB:
            served = tuple((edge.key or "", kernel) for edge, kernel in self._served(node))
            return Summary(spot, (), (), served) if served else None
        if self._is_opaque():
            operators = tuple(self._operators())
            is_worth_it = operators or (not _is_python_source(node) and any(r.edges for r in self._routes()))
            return Summary(spot, operators, self._routes(), ()) if is_worth_it else None
        serving = tuple(sorted((edge.key or "", source) for edge, source in self._registrations()))
        return Summary(spot, (), (), serving) if serving else None

    def _is_opaque(self) -> bool:
        """Other tools end at a stub file or a thin wrapper here, or nowhere."""
        node = self._node
        if node.kind != NodeKind.PYTHON:
            return node.kind in _DISPATCHING or (node.kind == NodeKind.BINDING and node.generated)
        is_frameworks = node.tree == 0 and self._store.sources[0].layout.marker
        is_thin = is_frameworks and node.traits & NodeTrait.PUBLIC and not node.traits & NodeTrait.CLASS
        is_used = self._mention.role != Role.DEFINITION
        return not _is_python_source(node) or bool(is_thin and is_used)

    def _routes(self) -> tuple[Route, ...]:
        return () if self._node.kind == NodeKind.STUB else self._all_routes.of(self._node)

    def _operators(self) -> list[Node]:
        """Those that it is or is bound to, or else the first on its route."""
        if bound := bound_operators(self._store, self._mention.nodes):
            return sorted(bound, key=lambda node: bool(node.traits & NodeTrait.OUT_VARIANT))
        steps = (step for route in self._routes() for step in route.steps)
        return [step for step in steps if step.kind == NodeKind.OPERATOR][:1]

    def _served(self, node: Node) -> list[_Reached]:
        """What an operator or a stub runs on each device."""
        rules, edges = rules_of(self._store), self._store.out_edges(node.id)
        keys = {edge.key for key in rules.devices.values() for edge in rules.serving(edges, key)}
        return [
            (edge, target)
            for edge, target in leaving(self._store, node)
            if edge.kind == EdgeKind.DISPATCH
            and target.kind != NodeKind.OPERATOR
            and (edge.key in keys or rules.device_of_key(edge.key or ""))
        ]

    def _registrations(self) -> list[_Reached]:
        return [
            pair for node in self._mention.nodes for pair in arriving(self._store, node) if _registers(*pair)
        ]

    def _registering_lines(self) -> list[Spot | None]:
        """Those that name it. Other entries may only hand their work to one of these."""
        sites = [site_of(self._texts, edge, self._node) for edge, _ in self._registrations()]
        name = last_part(self._node.name)
        return [site for site in sites if site and site.word == name] or sites

    def _kernels(self) -> list[Spot | None]:
        """Each device's own kernel comes first, then the GPU's code, then the steps before and after."""
        innermost, launched, others = list[_Reached](), list[_Reached](), list[_Reached]()
        for route in self._routes():
            own, handed_on = _split(self._store, route)
            chosen = list(_dispatched(own))
            innermost += chosen[-1:]
            launched += [hop for hop in own if hop[1].kind == NodeKind.KERNEL]
            others += [*reversed(chosen[:-1]), *_dispatched(handed_on)]
            others += [hop for hop in handed_on if hop[1].kind == NodeKind.KERNEL]
        bound = [] if innermost else self._own_source()
        return [*bound, *self._spots([*innermost, *launched, *others])]

    def _spots(self, reached: Iterable[tuple[Edge | None, Node]]) -> list[Spot | None]:
        """One with no source, as in a wheel, is shown at its registration."""
        return [
            spot_of(self._texts, node) or (edge and site_of(self._texts, edge, node))
            for edge, node in reached
        ]

    def _definitions(self) -> list[Spot | None]:
        if self._is_opaque():
            kernels = self._kernels() if self._node.kind != NodeKind.STUB else []
            return kernels or self._implementations() or self._own_source()
        if self._mention.role == Role.DEFINITION:
            return self._registering_lines()
        suffix = self._mention.spot.path.suffix
        is_foreign = suffix in _OWN_LANGUAGES and not (self._node.file or suffix).endswith(suffix)
        return self._own_source() if self._mention.role == Role.REGISTRATION or is_foreign else []

    def _own_source(self) -> list[Spot | None]:
        """For a name that C++ binds, the function behind it. Python source is another tool's to find."""
        nodes = [node for node in self._mention.nodes if not _is_python_source(node)]
        hops = (hop for node in nodes for hop in leaving(self._store, node))
        bound = [(edge, each) for edge, each in hops if edge.kind == EdgeKind.BIND]
        is_named = self._mention.role == Role.REGISTRATION
        return self._spots(bound or [(None, node) for node in (self._mention.nodes if is_named else nodes)])

    def _implementations(self) -> list[Spot | None]:
        if self._node.kind == NodeKind.STUB:
            return self._spots(self._served(self._node))
        if not (self._is_opaque() or self._node.kind == NodeKind.PYTHON):
            return self._own_source() if self._mention.role == Role.REGISTRATION else []
        served = [pair for operator in self._operators() for pair in self._served(operator)]
        return [*self._kernels(), *self._spots(served)]

    def _declarations(self) -> list[Spot | None]:
        if self._is_opaque():
            declared = [self._node] if self._node.kind == NodeKind.STUB else self._operators()
        else:
            declared = [source for _, source in self._registrations()]
        return [spot_of(self._texts, node) for node in declared]

    def _references(self) -> list[Spot | None]:
        """Every use of an operator or a stub, but only the registrations of a plain function."""
        if not self._is_opaque():
            return self._registering_lines()
        nodes = dict.fromkeys([*self._mention.nodes, *(self._operators() if self._node.generated else ())])
        edges = [(edge, node) for node in nodes for edge, _ in arriving(self._store, node)]
        return [site_of(self._texts, edge, node) for edge, node in edges]


def _is_python_source(node: Node) -> bool:
    return (node.file or "").endswith(".py")


def _registers(edge: Edge, source: Node) -> bool:
    return edge.kind in _REGISTERING or (source.generated and source.kind != NodeKind.OPERATOR)


def _split(store: Store, route: Route) -> tuple[list[_Reached], list[_Reached]]:
    """Where a device's kernel calls another operator. If that kernel computes, the rest only aids it."""
    hops, rules = list(zip(route.edges, route.steps[1:], strict=True)), rules_of(store)
    first = next((at for at, (edge, _) in enumerate(hops) if rules.device_of_key(edge.key or "")), len(hops))
    end = next((at for at in range(first, len(hops)) if hops[at][1].kind == NodeKind.OPERATOR), len(hops))
    computes = any(step.traits & NodeTrait.COMPUTES for _, step in hops[first:end])
    return hops[:end], [] if computes else hops[end:]


def _dispatched(hops: Iterable[_Reached]) -> Iterator[_Reached]:
    """The function after each dispatch, past any generated wrapper."""
    is_waiting = False
    for edge, step in hops:
        is_waiting |= edge.kind == EdgeKind.DISPATCH
        if is_waiting and not is_wrapper(step) and step.kind not in _DISPATCHING:
            is_waiting = False
            yield edge, step
