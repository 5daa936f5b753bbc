"""How two trees differ, as text, Markdown and JSON."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from opwalk.base.changes import Change, ChangeKind, Difference, Parting
from opwalk.base.model import Graph, Node, Tree
from opwalk.base.text import shorten
from opwalk.view.described import described_text
from opwalk.view.json_format import JsonObject, graph_json, step_json, tree_json, with_urls
from opwalk.view.labels import Links, hop_label, trees_label, trees_line
from opwalk.view.markdown import code_span, markdown
from opwalk.view.text import TextView

_NO_CHANGE = "No operator, schema, dispatch entry, derivative or route changed."
_TITLES = {
    ChangeKind.ADDED: "operators added",
    ChangeKind.REMOVED: "operators removed",
    ChangeKind.SCHEMA: "changed schemas",
    ChangeKind.DISPATCH: "changed dispatch entries",
    ChangeKind.DERIVATIVE: "changed derivative formulas",
    ChangeKind.ROUTE: "changed routes",
}
_MOST_OF_A_KIND = 20
# GitHub refuses a comment of more than 65,536 characters.
_MARKDOWN_CHARS_OF_A_KIND = 9000
_MARKDOWN_CELL_CHARS = 400
_OPEN_UP_TO = 10
_CONTEXT_CHARS = 24


def difference_json(difference: Difference, links: Links | None = None) -> JsonObject:
    """`links` are of the new trees, so the old ones' places get none."""
    parting = difference.parting
    changes = [c._asdict() | {"place": c.place and c.place._asdict()} for c in difference.changes]
    return {
        "against": [tree_json(tree) for tree in difference.against],
        "changes": with_urls(changes, links),
        "before": difference.before and json.loads(graph_json(difference.before)),
        "after": difference.after and json.loads(graph_json(difference.after, links)),
        "parting": parting
        and {
            "shared": [step_json(node) for node in parting.shared],
            "before": parting.before and step_json(parting.before),
            "after": parting.after and step_json(parting.after),
        },
        "notes": difference.notes,
    }


def _by_kind(changes: Sequence[Change]) -> Iterator[tuple[str, list[Change]]]:
    for kind, group in groupby(changes, lambda change: change.kind):
        listed = list(group)
        yield f"{_TITLES[kind]}: {len(listed):,}", listed


def _ending(graph: Graph) -> str:
    if graph.raises:
        return f"raises: {graph.raises.message}"
    return f"returns {graph.evaluated.returns}" if graph.evaluated and graph.evaluated.returns else ""


def _step(graph: Graph, parting: Parting, node: Node | None) -> str:
    """Where one route goes, and on what condition."""
    if node is None:
        return "no such call"
    caller = parting.shared[-1].name if parting.shared else None
    edges = (e for e in graph.edges if e.target == node.id and graph.nodes[e.source].name == caller)
    why = next((hop_label(edge, node) for edge in edges), "")
    return f"{node.name} ({why})" if why else node.name


def _verdict(difference: Difference) -> tuple[str, list[tuple[str, Node | None]]]:
    """A sentence, and what the old and the new trees do."""
    before, after, parting = difference.before, difference.after, difference.parting
    if not (before and after):
        return f"Only the {'old' if before else 'new'} trees have it.", []
    if parting:
        sides = [
            (_step(graph, parting, node), node)
            for graph, node in ((before, parting.before), (after, parting.after))
        ]
        return "The routes part in" if parting.shared else "The routes part at the start", sides
    if _ending(before) != _ending(after):
        return "The route is the same, and its outcome is not", [
            (_ending(g) or "unknown", None) for g in (before, after)
        ]
    return "The route is the same.", []


def _parting_text(difference: Difference, views: Sequence[TextView]) -> Iterator[str]:
    """`views` are of the old and the new trees."""
    terminal = views[1].terminal
    sentence, sides = _verdict(difference)
    line = terminal.paint(sentence, "bold")
    if difference.parting and difference.parting.shared:
        last = difference.parting.shared[-1]
        line += f" {views[1].name(last)}  {views[1].location(last.tree, last.file, last.line)}"
    yield line
    for age, view, (text, node) in zip(("before", "after "), views, sides, strict=False):
        where = view.location(node.tree, node.file, node.line) if node else ""
        yield f"  {age}  {terminal.paint(text)}  {where}".rstrip()


def difference_text(
    difference: Difference, view: TextView, *, is_device_given: bool, is_whole: bool
) -> Iterator[str]:
    def route(graph: Graph, own: TextView) -> Iterator[str]:
        if not graph.evaluated:
            return own.graph(graph)
        return described_text(graph, own, is_device_given=is_device_given, is_whole=is_whole)

    terminal = view.terminal
    views = (TextView(terminal, difference.against), view)
    yield terminal.paint(f"{trees_line(difference.against)} → {trees_line(view.trees)}", "dim")
    if difference.before or difference.after:
        graphs = (difference.before, difference.after)
        for age, graph, own in zip(("before", "after"), graphs, views, strict=True):
            yield from ("", terminal.paint(age, "bold"), *route(graph, own)) if graph else ()
        yield from ("", *_parting_text(difference, views))
    elif not difference.changes:
        yield _NO_CHANGE
    yield from _changes_text(difference.changes, view, is_whole=is_whole)
    yield from view.notes(difference.notes)


def _changes_text(changes: Sequence[Change], view: TextView, *, is_whole: bool) -> Iterator[str]:
    terminal = view.terminal
    for title, listed in _by_kind(changes):
        yield from ("", terminal.paint(title, "bold"))
        shown = listed if is_whole else listed[:_MOST_OF_A_KIND]
        for change in shown:
            key = terminal.paint(f" [{change.key}]" if change.key else "", "dim")
            where = view.short_location(*change.place, terminal.width) if change.place else ""
            yield f"  {terminal.paint(change.operator, 'yellow')}{key}  {where}".rstrip()
            sides = (change.before, change.after) if is_whole else _trimmed(change, terminal.width - 6)
            yield from [terminal.paint(f"    - {sides[0]}", "red")] if sides[0] else ()
            yield from [terminal.paint(f"    + {sides[1]}", "green")] if sides[1] else ()
        yield from view.more(len(listed) - len(shown))


def _trimmed(change: Change, width: int) -> list[str]:
    """Both sides, cut so that their first difference stays in sight."""
    sides = [change.before or "", change.after or ""]
    same = next((at for at, (a, b) in enumerate(zip(*sides, strict=False)) if a != b), min(map(len, sides)))
    if same > width - 2 * _CONTEXT_CHARS and max(map(len, sides)) > width:
        sides = ["…" + side[max(same - _CONTEXT_CHARS, 0) :] for side in sides]
    return [shorten(side, width) for side in sides]


def difference_markdown(
    difference: Difference, trees: Sequence[Tree], links: Links | None, *, is_whole: bool
) -> Iterator[str]:
    old, new = (code_span(trees_label(each)) for each in (difference.against, trees))
    yield f"### Operator changes from {old} to {new}"
    if difference.before or difference.after:
        yield from _routes_markdown(difference, links)
    elif not difference.changes:
        yield from ("", _NO_CHANGE)
    for title, listed in _by_kind(difference.changes):
        yield from (
            "",
            f"<details{' open' * (len(listed) <= _OPEN_UP_TO)}><summary>{title.capitalize()}</summary>",
            "",
        )
        yield from _table_markdown(listed, links, is_whole)
        yield from ("", "</details>")
    for note in difference.notes:
        yield from ("", f"> Note: {code_span(note)}")


def _routes_markdown(difference: Difference, links: Links | None) -> Iterator[str]:
    sentence, sides = _verdict(difference)
    shared = difference.parting.shared[-1:] if difference.parting else ()
    yield from ("", " ".join([f"**{sentence}**", *(code_span(node.name) for node in shared)]))
    yield from [""] * bool(sides)
    yield from (
        f"- {age}: {code_span(text)}" for age, (text, _) in zip(("Before", "After"), sides, strict=False)
    )
    for age, graph, own_links in (("Before", difference.before, None), ("After", difference.after, links)):
        yield from ("", f"#### {age}", "", *markdown(graph, own_links)) if graph else ()


def _table_markdown(changes: Sequence[Change], links: Links | None, is_whole: bool) -> Iterator[str]:
    yield from ("| Operator | For | Before | After |", "|---|---|---|---|")
    written = 0
    for position, change in enumerate(changes):
        sides = [change.before, change.after] if is_whole else _trimmed(change, _MARKDOWN_CELL_CHARS)
        name, *cells = (
            code_span(text or "").replace("|", "\\|") for text in (change.operator, change.key, *sides)
        )
        url = links and change.place and links.url(*change.place)
        row = f"| {' | '.join([f'[{name}]({url})' if url else name, *cells])} |"
        written += len(row)
        if written > _MARKDOWN_CHARS_OF_A_KIND and not is_whole:
            yield from ("", f"And {len(changes) - position:,} more; `--all` lists them.")
            return
        yield row
