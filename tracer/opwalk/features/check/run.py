"""Runs every rule, and sums up what was covered."""

from collections.abc import Callable, Iterable, Iterator

from opwalk.base.errors import InputError
from opwalk.base.model import NodeKind, Place
from opwalk.features.check import generated, registrations, stubs
from opwalk.features.check.arguments import argument_counts
from opwalk.features.check.context import Context
from opwalk.features.check.findings import Finding, Report
from opwalk.features.check.names import UnknownNames
from opwalk.features.check.options import Options
from opwalk.features.check.pins import broken_routes
from opwalk.store.graph import Store


def _unread(context: Context) -> Iterator[Finding]:
    for tree, path, line, message in context.store.warnings():
        yield Finding(Place(tree, path, line), "unread-source", "warning", path, None, message)


_CHECKS: tuple[Callable[[Context], Iterable[Finding]], ...] = (
    generated.missing_kernels,
    generated.missing_structured,
    generated.missing_delegates,
    generated.missing_formula_helpers,
    stubs.unknown_stubs,
    stubs.missing_stub_kernels,
    UnknownNames,
    registrations.unknown_functions,
    registrations.duplicates,
    registrations.missing_implementations,
    argument_counts,
    broken_routes,
    _unread,
)


def check(store: Store, options: Options) -> Report:
    context = Context(store, options)
    if context.has_framework and not context.has_kernels and len(store.trees) == 1:
        raise InputError("nothing to check: a wheel has no kernel source; give your extension with --src")
    covered = _coverage(context)
    if not (covered["operators"] or covered["paths"] or covered["stubs"] or covered["derivatives"]):
        raise InputError(
            f"{store.trees[-1].root}: nothing to check: no schema, registration or stub was found"
        )
    levels = dict(options.levels)
    findings: dict[tuple[object, ...], Finding] = {}
    for found in (found for run in _CHECKS for found in run(context)):
        level = levels.get(found.rule, found.severity)
        if level != "off" and _is_of_interest(context, found):
            found = found._replace(severity="error" if level == "error" else "warning")
            findings.setdefault((found.place, found.rule, found.symbol, found.key), found)
    foreign = ", ".join(sorted(context.foreign_namespaces))
    notes = (
        [f"not checked, as they are defined elsewhere or at run time: unknown operators in {foreign}"]
        if foreign
        else []
    )
    ordered = sorted(findings.values(), key=lambda f: (f.severity, f.place, f.rule, f.symbol, f.key or ""))
    return Report(ordered, covered, notes)


def _is_of_interest(context: Context, found: Finding) -> bool:
    """An extension's author can do nothing about the framework's warnings."""
    return found.place.tree in context.own_trees or (found.severity == "error" and context.has_kernels)


def _coverage(context: Context) -> dict[str, int]:
    store, own = context.store, context.own_trees
    operators, stub_nodes = store.nodes(NodeKind.OPERATOR), store.nodes(NodeKind.STUB)
    paths = [edge for node in (*operators, *stub_nodes) for edge in context.kernels(node) if edge.tree in own]
    store.load(edge.target for edge in paths)
    return {
        "operators": sum(node.tree in own for node in context.operators),
        "stubs": sum(node.tree in own and bool(node.file) for node in stub_nodes),
        "derivatives": sum(node.tree in own for node in store.nodes(NodeKind.DERIVATIVE)),
        "paths": len(paths),
        "paths_resolved": sum(store.node(edge.target).kind != NodeKind.UNRESOLVED for edge in paths),
        "pinned_routes": len(context.options.pins),
    }
