"""The rule that every build which registers or uses something also has it."""

from collections.abc import Iterator

from opwalk.base.findings import Finding
from opwalk.base.model import Confidence, Edge, EdgeKind, Node, NodeKind, Place, cited
from opwalk.features.check.configurations import Lack, Site, site_of, site_of_edge
from opwalk.features.check.findings import finding, warning
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.check.kernels import Registered
from opwalk.frameworks.pytorch.check.wording import FAKE, role
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, device_of_key
from opwalk.frameworks.pytorch.link.table import Missing

_RULE = "absent-from-build"


def absent_from_builds(context: TorchContext) -> Iterator[Finding]:
    registrations = [
        registered
        for registered in context.registry.registered
        if registered.edge.tree in context.own_trees and not registered.is_generated
    ]
    yield from _functions(context, [registered for registered in registrations if not registered.is_python])
    yield from _schemas(context, registrations)
    yield from _files(context, registrations)


def _reported(place: Place, symbol: str, message: str, lack: Lack, about: str) -> Finding:
    report = finding if lack.is_everywhere else warning
    return report(place, _RULE, symbol, message, about=about)


def _functions(context: TorchContext, registrations: list[Registered]) -> Iterator[Finding]:
    """Each kernel, and in an extension all that it calls in other files."""
    store = context.store
    pending: list[tuple[Edge, Node | None, str]] = [
        (each.edge, None, f"is registered for {each.operator.qualified}") for each in registrations
    ]
    pending += [(edge, None, f"is bound as {store.node(edge.source).name}") for edge in _bindings(context)]
    seen = set()
    for edge, caller, use in pending:
        function = store.node(edge.target)
        if function.tree != edge.tree or not function.file or function.generated:
            continue
        site = site_of_edge(edge, caller and caller.condition)
        definitions = _definitions(context, function)
        if lack := definitions and context.configurations.lacking(site, definitions, must_link=True):
            message = (
                f"{function.name} {use}, but its definition at {cited(function)} is not compiled "
                f"{lack.build}, so the library has an undefined symbol; build both under one condition"
            )
            yield _reported(cited(edge), function.name, message, lack, use)
        if function.id not in seen and context.is_extension(edge.tree):
            seen.add(function.id)
            pending += [
                (call, function, f"is called by {function.name}") for call in _sure_calls(context, function)
            ]


def _bindings(context: TorchContext) -> Iterator[Edge]:
    """The extensions' own."""
    store = context.store
    for tree, path in context.extension_files:
        for node in store.in_file(path) if not path.endswith(".py") else ():
            if node.kind == NodeKind.PYTHON and node.tree == tree:
                yield from (edge for edge in store.out_edges(node.id) if edge.kind == EdgeKind.BIND)


def _definitions(context: TorchContext, function: Node) -> tuple[Site, ...]:
    """Any overload will do, since a build may have its own."""
    symbols = context.symbols.functions(function.qualified.rpartition("::")[2])
    defined = (symbol for symbol in symbols if symbol.id and symbol.qualified == function.qualified)
    return tuple(site_of(function.tree, symbol.path, symbol.condition) for symbol in defined)


def _sure_calls(context: TorchContext, function: Node) -> list[Edge]:
    """Those that leave a symbol for the linker whenever the function is compiled. A template's may not."""
    symbols = context.symbols.functions(function.qualified.rpartition("::")[2])
    is_template = any(symbol.template_parameters for symbol in symbols if symbol.id == function.id)
    if is_template or (function.file or "").endswith(HEADER_SUFFIXES):
        return []
    calls = (edge for edge in context.store.out_edges(function.id) if edge.kind == EdgeKind.CALL)
    return [
        edge
        for edge in calls
        if edge.confidence == Confidence.EXACT
        and not (context.store.node(edge.target).file or "").endswith(HEADER_SUFFIXES)
    ]


def _schemas(context: TorchContext, registrations: list[Registered]) -> Iterator[Finding]:
    nodes = {node.qualified: node for node in context.operators}
    rivals: dict[str, list[Site]] = {}
    for place, gap in context.gaps(Missing.RIVAL_SCHEMA):
        rivals.setdefault(gap.symbol, []).append(site_of(place.tree, place.file, gap.condition))
    for registered in registrations:
        edge, name = registered.edge, registered.operator.qualified
        node, key = nodes[name], edge.key or ""
        schemas = tuple(rivals.get(name) or [site_of(node.tree, node.file, registered.operator.condition)])
        if any(site.file.endswith((".py", terms.SCHEMA_FILE)) for site in schemas):
            continue
        lack, outcome = None, "so Python finds no such operator"
        if registered.is_python and key == FAKE and not context.guards(cited(edge)):
            lack, outcome = context.configurations.optional(schemas), "so the import raises"
        elif not registered.is_python and (key in ALIAS_KEYS or device_of_key(key) not in (None, "meta")):
            lack = context.configurations.lacking(site_of_edge(edge), schemas, must_link=False)
        if lack:
            message = (
                f"{name} has a {role(key)}, but its schema at {cited(node)} is not compiled "
                f"{lack.build}, {outcome}; put both under one condition"
            )
            yield _reported(cited(edge), name, message, lack, key)


def _files(context: TorchContext, registrations: list[Registered]) -> Iterator[Finding]:
    """A file that no script compiles, though the rest of its operator is built."""
    nodes = {node.qualified: node for node in context.operators}
    configurations = context.configurations
    reported = set()
    for registered in registrations:
        edge, node = registered.edge, nodes[registered.operator.qualified]
        if (
            registered.is_python
            or edge.file in reported
            or not configurations.is_left_out(site_of_edge(edge))
        ):
            continue
        callers = (call for call in context.store.in_edges(node.id) if (call.file or "").endswith(".py"))
        is_defined = (node.file or "").endswith(".py") or configurations.holding(
            site_of(node.tree, node.file)
        )
        if is_defined or any(callers):
            reported.add(edge.file)
            message = (
                f"the {edge.key} kernel of {node.qualified} is registered in {edge.file}, which no build "
                "script compiles, so calling it fails; add the file to the sources, or remove it"
            )
            yield warning(cited(edge), _RULE, node.qualified, message, key=edge.key)
