"""A kernel's row: whose it is, and the route from its operator to its code."""

from collections.abc import Sequence
from itertools import takewhile

from opwalk.base.model import Call, Node, NodeKind, Place, place_of
from opwalk.base.names import last_part
from opwalk.base.profile import KernelTime, Stage
from opwalk.features.kernels.libraries import instance_in
from opwalk.features.kernels.origins import Origin, Origins
from opwalk.features.live.naming import CUDA_RUNTIME
from opwalk.features.profile.events import Kind, Span
from opwalk.features.profile.paths import Paths, Route, as_route, each_path
from opwalk.features.profile.totals import Share, caller
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.link.symbols import node_id

_LONGEST_ROUTE = 25
_MOST_EXAMPLES = 50


def named_row(kernel: str, operator: str | None, share: Share, origin: Origin) -> KernelTime:
    """What the name alone says."""
    row = KernelTime(kernel, kernel, operator, share.calls, share.microseconds, share.line)
    if share.spans()[0].kind is Kind.TRANSFER:
        return row._replace(library=CUDA_RUNTIME)
    label = instance_in(origin.readable) or origin.symbol.name
    if worker := origin.missing or (origin.holders and origin.holders[-1].name):
        label += f"<{last_part(worker.removesuffix('::operator()'))}>"
    return row._replace(label=label, library=origin.library, fused=origin.fused)


class KernelRoutes:
    def __init__(self, paths: Paths) -> None:
        self._paths, self._store = paths, paths.store
        self._origins = Origins(paths.store, paths.rules.kernels)
        self.strangers: list[str] = []  # the names that should be in these trees, and are not

    def row(self, kernel: str, operator: str | None, share: Share) -> KernelTime:
        origin, spans = self._origins.of(kernel), share.spans()[:_MOST_EXAMPLES]
        row = named_row(kernel, operator, share, origin)
        calls = [call for call in map(caller, spans) if call and call.kind is Kind.OPERATOR]
        if spans[0].kind is Kind.TRANSFER or origin.is_generated:
            row = row._replace(route=self._served(calls))
        elif (origin.functions or origin.holders) and not origin.library:
            row = self._own(row, origin, calls)
        elif self._origins.is_in_own_namespace(origin.symbol) and not origin.library:
            row = row._replace(route=self._served(calls))
        else:
            row = self._vendors(row, calls)
            row = row._replace(route=(*row.route, *(Stage(holder.node) for holder in origin.holders)))
        is_unknown = not (row.library or origin.functions) and self._is_frameworks(calls)
        if origin.missing or is_unknown:
            self.strangers.append(last_part(origin.missing or origin.symbol.qualified))
        return row._replace(route=_shortened(row.route))

    def _served(self, calls: Sequence[Span]) -> Route:
        return self._paths.served(calls[0]) if calls else ()

    def _is_frameworks(self, calls: Sequence[Span]) -> bool:
        return bool(calls) and calls[0].name.startswith(self._paths.rules.kernels.fused_prefix)

    def _own(self, row: KernelTime, origin: Origin, calls: Sequence[Span]) -> KernelTime:
        launchers = self._launchers(origin)
        text, root = self._paths.evaluated(calls, is_needed=False) or (None, None)
        route = _evaluated_route(root, origin.functions, launchers) if root else ()
        if not route:
            starts, text = self._paths.described(calls[0]).overloads if calls else (), None
            route = self._paths.between(starts, launchers or origin.functions) or tuple(
                map(Stage, starts[:1])
            )
        route = self._to_launch(route, origin.functions)
        passed = {stage.node.id for stage in route}
        wrappers = [Stage(holder.node) for holder in origin.holders[:-1] if holder.node.id not in passed]
        whole = (*route, *wrappers, *(Stage(holder.node) for holder in origin.holders[-1:]))
        source = _lambda_place(route, origin) if text else None
        return row._replace(route=whole, source=source or place_of(origin.code), call=text)

    def _launchers(self, origin: Origin) -> tuple[Node, ...]:
        """The host functions that hand this code to a shared kernel."""
        if not origin.holders or origin.missing:
            return ()
        holder = origin.holders[-1]
        if holder.is_lambda:
            return tuple(node for node in self._store.by_qualified(holder.node.qualified) if node.file)
        sources = dict.fromkeys(edge.source for edge in self._store.in_edges(holder.node.id))
        return tuple(node for node in map(self._store.node, sources) if node.file)

    def _to_launch(self, route: Route, functions: tuple[Node, ...]) -> Route:
        if not functions or (route and route[-1].node.id in {node.id for node in functions}):
            return route
        rest = self._paths.between((route[-1].node,), functions)[1:] if len(route) > 1 else ()
        # Code is handed to a shared kernel through templates, which a file has of its own or from a header.
        files = [stage.node.file or "" for stage in rest]
        is_direct = rest and all(f == route[-1].node.file or f.endswith(HEADER_SUFFIXES) for f in files)
        return (*route, *rest) if is_direct else (*route, Stage(functions[0]))

    def _vendors(self, row: KernelTime, calls: Sequence[Span]) -> KernelTime:
        """Also for a name that says nothing: if its operator only calls one library, it is that one's."""
        text, root = self._paths.evaluated(calls) or (None, None)
        paths = _own_paths(root) if root else []
        leaving = [path for path in paths if _is_vendors(path[-1].node)]
        libraries = {path[-1].node.signature for path in leaving}
        has_own_kernel = any(path[-1].node.kind == NodeKind.KERNEL for path in paths)
        library = row.library or (libraries.pop() if len(libraries) == 1 and not has_own_kernel else None)
        leaving = [path for path in leaving if path[-1].node.signature == library] or leaving
        if library and leaving and (path := _sure_path(leaving)):
            route = as_route(path)
        else:
            route, text = self._served(calls), None
        if not (library and route):
            return row._replace(route=route)
        last = route[-1]
        if last.node.kind == NodeKind.EXTERNAL:
            return row._replace(library=library, route=route, source=place_of(last.edge), call=text)
        beyond = Node(node_id("library", library), NodeKind.EXTERNAL, library, library, signature=library)
        return row._replace(
            library=library, route=(*route, Stage(beyond)), source=place_of(last.node), call=text
        )


def _own_paths(root: Call) -> list[tuple[Call, ...]]:
    """Not through another operator, which the trace would have named as the innermost."""

    def is_another(node: Node) -> bool:
        return node.kind == NodeKind.OPERATOR and last_part(node.qualified) != last_part(root.node.qualified)

    return [path for path in each_path(root) if not any(is_another(call.node) for call in path)]


def _evaluated_route(root: Call, functions: Sequence[Node], launchers: Sequence[Node]) -> Route:
    """To the launch if the evaluation agrees with the kernel's name, or else as far as it does."""
    handing, launched = {node.id for node in launchers}, {node.id for node in functions}
    paths = [path for path in _own_paths(root) if not handing or any(c.node.id in handing for c in path)]
    found = next((path for path in paths if path[-1].node.id in launched), None)
    return as_route(found or next((path for path in paths if path[-1].node.id in handing), ()))


def _is_vendors(node: Node) -> bool:
    return node.kind == NodeKind.EXTERNAL and node.signature != CUDA_RUNTIME


def _sure_path(paths: list[tuple[Call, ...]]) -> Sequence[Call]:
    """One that is certain, or that ends as all others do; or else the part that they share."""
    certain = (path for path in paths if not any(call.is_open for call in path))
    if path := next(certain, paths[0] if len({path[-1].node.id for path in paths}) == 1 else None):
        return path
    shared = takewhile(lambda calls: all(call is calls[0] for call in calls), zip(*paths, strict=False))
    return [calls[0] for calls in shared]


def _lambda_place(route: Route, origin: Origin) -> Place | None:
    """A lambda is written where it is handed on, and a function may hold one for each dtype."""
    if not (origin.code and origin.holders and origin.holders[-1].is_lambda):
        return None
    return next((place_of(s.edge) for s in route if s.edge and s.edge.source == origin.code.id), None)


def _shortened(route: Route) -> Route:
    if len(route) <= _LONGEST_ROUTE:
        return route
    resumed = len(route) - _LONGEST_ROUTE // 2
    return (*route[: _LONGEST_ROUTE // 2], Stage(route[resumed].node), *route[resumed + 1 :])
