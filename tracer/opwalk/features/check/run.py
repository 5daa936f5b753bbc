"""Runs every rule as the project's configuration asks, and sums up what was covered."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from opwalk.base.errors import InputError
from opwalk.base.findings import DEFAULT_BASELINE, Coverage, Finding, Report, Severity
from opwalk.base.model import NodeKind
from opwalk.base.progress import Progress
from opwalk.features.check.baseline import apply_baseline, write_baseline
from opwalk.features.check.context import Context
from opwalk.features.check.left_out import with_registering_files
from opwalk.features.check.options import Options, read_options
from opwalk.features.check.pins import broken_routes
from opwalk.features.check.rules import CheckRules
from opwalk.files.config import config_for, find_config, with_excludes
from opwalk.files.trees import SourceTree
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store
from opwalk.store.opening import open_store

_TITLES = {
    "broken-route": "A pinned route does not hold",
    "unread-source": "Part of the source could not be read, so it was not checked",
}


def check(
    store: Store, rules: CheckRules[Any], baseline: Path | None, write: bool, progress: Progress | None
) -> Report:
    config, titles = config_for(store.sources), {**rules.titles, **_TITLES}
    options = read_options(config, rules_of(store).devices, titles) if config else Options()
    with ExitStack() as opened:

        def holding(sources: list[SourceTree]) -> Store:
            if tuple(sources) == store.sources:
                return store
            return opened.enter_context(closing(open_store(sources, store.rules, progress)))

        store = holding(with_excludes(list(store.sources)))
        store = holding(with_registering_files(store, rules.extended_namespaces))
        context = rules.context(store, options)
        covered = _coverage(context)
        findings = tuple(_findings(context, rules))
        notes = (*context.notes(), *(() if config else _unapplied(store)))
        report = Report(findings, covered, notes, titles)
    baseline = baseline or options.baseline
    if write:
        write_baseline(baseline := baseline or DEFAULT_BASELINE, report)
    return apply_baseline(baseline, report) if baseline else report


def _unapplied(store: Store) -> Iterator[str]:
    """Whoever checks a part of a project may expect its configuration to hold."""
    if config := find_config(store.trees[-1].root):
        yield f"{config.file} was not applied, as it is about {config.trees[-1]}"


def _findings(context: Context, rules: CheckRules[Any]) -> Iterator[Finding]:
    unread = (
        Finding("unread-source", Severity.WARNING, gap.file, None, gap.tree, gap.file, gap.line, gap.message)
        for gap in context.store.warnings()
    )
    first: dict[tuple[object, ...], Finding] = {}
    for found in (*rules.findings(context), *broken_routes(context), *unread):
        level = context.options.levels.get(found.rule, found.severity)
        # An extension's author can do nothing about the framework's warnings.
        is_of_interest = found.severity == Severity.ERROR and context.has_kernels
        if level and (is_of_interest or found.tree in context.own_trees):
            first.setdefault((found.place, found.identity, found.about), found._replace(severity=level))
    for found in sorted(first.values(), key=lambda found: (found.severity, found.place, found.identity)):
        lines = context.lines(found.tree, found.file)
        yield found._replace(excerpt=tuple(lines[max(found.line - 2, 0) : found.line]))


def _coverage(context: Context) -> Coverage:
    store, own = context.store, context.own_trees
    if context.has_framework and not context.has_kernels and len(store.trees) == 1:
        raise InputError("nothing to check: a wheel has no kernel source; give your extension with --src")
    operators, stubs = store.nodes(NodeKind.OPERATOR), store.nodes(NodeKind.STUB)
    paths = [edge for node in (*operators, *stubs) for edge in context.kernels(node) if edge.tree in own]
    store.load(edge.target for edge in paths)
    covered = Coverage(
        operators=sum(node.tree in own for node in context.operators),
        stubs=sum(node.tree in own and bool(node.file) for node in stubs),
        derivatives=sum(node.tree in own for node in store.nodes(NodeKind.DERIVATIVE)),
        paths=len(paths),
        paths_resolved=sum(store.node(edge.target).kind != NodeKind.UNRESOLVED for edge in paths),
        pinned_routes=len(context.options.pins),
        bindings=context.bindings(),
    )
    # A project that only launches kernels has nothing but its pins to check.
    is_pinned = covered.pinned_routes and any(node.tree in own for node in store.nodes(NodeKind.KERNEL))
    if not (is_pinned or any(covered._replace(pinned_routes=0))):
        root = store.trees[-1].root
        raise InputError(f"{root}: nothing to check: no schema, registration, stub or binding was found")
    return covered
