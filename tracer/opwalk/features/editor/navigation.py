"""Where a mention leads. It keeps quiet wherever a language's own server can answer."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from opwalk.base.editing import Jump, Route, Spot, Summary
from opwalk.base.errors import InputError, NotFoundError
from opwalk.base.model import Arguments, Call, Edge, EdgeKind, Graph, Node, NodeKind
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk.features.editor.hierarchy import arriving, leaving, site_of, spot_of
from opwalk.features.editor.mentions import Mention, Role
from opwalk.features.editor.texts import Texts
from opwalk.query.rules import rules_of

_ROUTES_KEPT = 128
_OWN_LANGUAGES = (".py", ".yaml")  # all other source is some dialect of C++
_DISPATCHING = (NodeKind.OPERATOR, NodeKind.STUB)
_REGISTERING = (EdgeKind.DISPATCH, EdgeKind.BIND)


class Routes:
    """One snapshot's main routes, kept since a hover and a jump ask for the same."""

    def __init__(self, trace: Callable[[Node, str], Graph], devices: Sequence[str]) -> None:
        self._trace, self._devices = trace, devices
        self._kept: dict[str, tuple[Route, ...]] = {}

    def of(self, node: Node) -> tuple[Route, ...]:
        kept = self._kept.pop(node.id, None)
        routes = self._kept[node.id] = kept or tuple(self._traced(node))
        if len(self._kept) > _ROUTES_KEPT:
            del self._kept[next(iter(self._kept))]
        return routes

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
            return Summary(spot, tuple(self._operators()), self._routes(), ()) if self._operators() else None
        serving = tuple(sorted((edge.key or "", source) for edge, source in self._registrations()))
        return Summary(spot, (), (), serving) if serving else None

    def _is_opaque(self) -> bool:
        """Other tools end at a stub file or a thin wrapper here, or nowhere."""
        node = self._node
        if node.kind != NodeKind.PYTHON:
            return node.kind in _DISPATCHING or (node.kind == NodeKind.BINDING and node.generated)
        is_frameworks = node.tree == 0 and self._store.sources[0].layout.marker
        is_wrapper = is_frameworks and node.traits & NodeTrait.PUBLIC and not node.traits & NodeTrait.CLASS
        is_used = self._mention.role != Role.DEFINITION
        return not (node.file or "").endswith(".py") or bool(is_wrapper and is_used)

    def _routes(self) -> tuple[Route, ...]:
        return () if self._node.kind == NodeKind.STUB else self._all_routes.of(self._node)

    def _operators(self) -> list[Node]:
        """Those that it is or is bound to, or else the first on its route."""
        nodes = list(self._mention.nodes)
        while nodes and all(node.generated and node.kind != NodeKind.OPERATOR for node in nodes):
            targets = (edge.target for node in nodes for edge in self._store.out_edges(node.id))
            nodes = [node for node in map(self._store.node, dict.fromkeys(targets)) if node not in nodes]
        if bound := [node for node in nodes if node.kind == NodeKind.OPERATOR]:
            return bound
        steps = (step for route in self._routes() for step in route.steps)
        return [step for step in steps if step.kind == NodeKind.OPERATOR][:1]

    def _served(self, node: Node) -> list[tuple[Edge, Node]]:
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

    def _registrations(self) -> list[tuple[Edge, Node]]:
        return [
            pair for node in self._mention.nodes for pair in arriving(self._store, node) if _registers(*pair)
        ]

    def _registering_lines(self) -> list[Spot | None]:
        """Those that name it. Other entries may only hand their work to one of these."""
        sites = [site_of(self._texts, edge, self._node) for edge, _ in self._registrations()]
        name = last_part(self._node.name)
        return [site for site in sites if site and site.text[site.start : site.end] == name] or sites

    def _kernels(self) -> list[Spot | None]:
        """Each device's innermost kernel comes first, then the GPU's code, then the steps that led there."""
        chosen = [list(_dispatched(route)) for route in self._routes()]
        launched = [(None, step) for route in self._routes() for step in route.steps if step.kind == "kernel"]
        outer = [pair for steps in chosen for pair in reversed(steps[:-1])]
        return self._spots([*(steps[-1] for steps in chosen if steps), *launched, *outer])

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
        nodes = [node for node in self._mention.nodes if not (node.file or "").endswith(".py")]
        bound = [
            (edge, each) for node in nodes for edge, each in leaving(self._store, node) if edge.kind == "bind"
        ]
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


def _registers(edge: Edge, source: Node) -> bool:
    return edge.kind in _REGISTERING or (source.generated and source.kind != NodeKind.OPERATOR)


def _dispatched(route: Route) -> Iterator[tuple[Edge, Node]]:
    """The function after each dispatch, past any generated wrapper."""
    waiting: tuple[Edge, Node] | None = None
    for edge, step in zip(route.edges, route.steps[1:], strict=True):
        if edge.kind == EdgeKind.DISPATCH or (waiting and step.kind not in _DISPATCHING):
            waiting = edge, step
        if waiting and not (step.generated and step.plumbing) and step.kind not in _DISPATCHING:
            yield waiting
            waiting = None
    if waiting:
        yield waiting
