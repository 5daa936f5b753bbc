"""A described call's route as a tree in order of execution, folded until it fits one screen."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from opwalk.base.model import Call, Graph, NodeKind
from opwalk.base.text import shorten
from opwalk.view.labels import assumed_label, kind_label, place
from opwalk.view.terminal import Terminal
from opwalk.view.text import TextView

_SCREEN_LINES = 40
_PLACE_COLUMNS = 36
_DEEPEST_INDENT = 40
_MOST_TENSORS = 3
_MOST_MESSAGE_LINES = 4
_TENSOR = re.compile(r"\w+\[[^][]*\]")
_ARROW, _FOLD = " → ", " …"


class _Word(NamedTuple):
    call: Call
    tags: str
    joint: str = _ARROW  # what stands before it, unless it is first

    @property
    def width(self) -> int:
        return len(self.joint) + len(self.call.node.name) + len(self.tags)


class _Row(NamedTuple):
    """Calls, or else a remark."""

    indent: str
    words: Sequence[_Word] = ()
    remark: str = ""

    @property
    def width(self) -> int:
        return len(self.indent) + sum(word.width for word in self.words) - len(self.words[0].joint)


class _Layout:
    def __init__(self, width: int, *, is_tight: bool = False, folded: Sequence[Call] = ()) -> None:
        self._width = width
        self._is_tight = is_tight  # an operator need not start a line
        self._folded = set(map(id, folded))

    def rows(self, call: Call, branch: str = "", below: str = "") -> Iterator[_Row]:
        row = _Row(branch, [self._word(call)])
        while len(call.calls) == 1 and self._runs_on(call, call.calls[0]):
            longer = _Row(branch, [*row.words, self._word(call.calls[0])])
            if longer.width > self._width:
                break
            row, call = longer, call.calls[0]
        yield row
        if call.cut:
            yield _Row(below, remark=f"not followed further: {call.cut}")
        groups = [] if self._is_folded(call) else list(self._groups(call.calls, len(below) + 2))
        for group in groups:
            is_last, first = group is groups[-1], group[0]
            if first.edge and first.edge.because and not self._is_folded(first):
                yield _Row(below, remark=first.edge.because)
            branch = f"{below}{'└' if is_last else '├'} "
            if self._is_folded(first):
                yield _Row(branch, [self._word(each)._replace(joint=", ") for each in group])
            else:
                deeper = "│ " if not is_last else "  " * (len(below) < _DEEPEST_INDENT)
                yield from self.rows(first, branch, below + deeper)

    def _is_folded(self, call: Call) -> bool:
        return id(call) in self._folded

    def _runs_on(self, call: Call, only: Call) -> bool:
        is_plain = not (
            call.cut or only.is_open or (only.edge and only.edge.because) or self._is_folded(call)
        )
        is_new_step = only.node.kind == NodeKind.OPERATOR and call.node.kind == NodeKind.FUNCTION
        return is_plain and (self._is_tight or not is_new_step)

    def _groups(self, calls: Sequence[Call], indent: int) -> Iterator[list[Call]]:
        """Folded neighbours share a line."""
        for is_folded, run in groupby(calls, self._is_folded):
            group: list[Call] = []
            for call in run:
                width = indent + sum(self._word(each).width for each in (*group, call))
                if group and (not is_folded or width > self._width):
                    yield group
                    group = []
                group.append(call)
            yield group

    def _word(self, call: Call) -> _Word:
        node, is_folded = call.node, self._is_folded(call)
        tensors = [*call.tensors[:_MOST_TENSORS], *["…"] * (len(call.tensors) > _MOST_TENSORS)]
        while (
            len(tensors) > 1 and len(node.name) + len(", ".join(tensors)) > self._width - _DEEPEST_INDENT // 2
        ):
            tensors[-2:] = ["…"]
        kind = kind_label(node) if node.kind in (NodeKind.KERNEL, NodeKind.STUB, NodeKind.EXTERNAL) else ""
        tags = [
            f"({', '.join(tensors)})" * (bool(tensors) and not self._is_tight),
            f" [{kind}]" * bool(kind),
            f" ×{call.times}" * (call.times > 1),
            " ?" * call.is_open,
            _FOLD * is_folded,
        ]
        return _Word(call, "".join(tags))


def _for_reading(call: Call, tensors: tuple[str, ...]) -> Call:
    """Less the generated steps from Python to an operator, and the tensors that were just shown."""

    def through(inner: Call) -> Call:
        while inner.node.generated and inner.node.kind in (NodeKind.PYTHON, NodeKind.BINDING):
            if len(inner.calls) != 1 or inner.calls[0].is_open or inner.cut:
                break
            inner = inner.calls[0]._replace(edge=inner.edge, is_open=inner.is_open, times=inner.times)
        return inner

    calls = tuple(_for_reading(through(each), call.tensors or tensors) for each in call.calls)
    return call._replace(calls=calls, tensors=() if call.tensors == tensors else call.tensors)


def _lesser_first(route: Call) -> list[Call]:
    """The operators off the main route: the light before the heavy, the inner before the outer."""
    operators = [
        call
        for call in route.walk()
        if call.node.kind == NodeKind.OPERATOR and call.calls and call.edge and not call.edge.main
    ]
    return sorted(operators, key=lambda call: (_height(call), call.weight))


def _height(call: Call) -> int:
    return (call.node.kind == NodeKind.OPERATOR) + max(map(_height, call.calls), default=0)


def _fitted(route: Call, width: int, height: int | None) -> list[_Row]:
    rows = list(_Layout(width).rows(route))
    if height is None or len(rows) <= height:
        return rows
    lesser = _lesser_first(route)

    def folding(count: int) -> list[_Row]:
        return list(_Layout(width, is_tight=True, folded=lesser[:count]).rows(route))

    rows = folding(bisect_left(range(len(lesser)), True, key=lambda count: len(folding(count)) <= height))
    if len(rows) > height:
        rows = [row for row in rows if row.words]
    if len(rows) > height:
        rest = _Row("", remark=f"{len(rows) - height + 1} more lines")
        start = height // 2
        rows = [*rows[:start], rest, *rows[start + 1 - height :]]
    return rows


def described_text(
    graph: Graph, view: TextView, terminal: Terminal, *, is_device_given: bool, is_whole: bool
) -> Iterator[str]:
    assert graph.evaluated
    ending = list(_ending(graph, view, terminal))
    height = None if is_whole else _SCREEN_LINES - 1 - len(ending)
    width = max(terminal.width - _PLACE_COLUMNS, _PLACE_COLUMNS)
    typed = tuple(each.replace(" ", "").replace(",", ", ") for each in _TENSOR.findall(graph.evaluated.text))
    rows = _fitted(_for_reading(graph.evaluated.route, typed), width, height)
    words = [word for row in rows for word in row.words]
    yield view.heading(
        graph.evaluated.device + " (no --device given)" * (not is_device_given),
        "?: may not run" * any(word.call.is_open for word in words),
        "…: --all unfolds" * any(word.tags.endswith(_FOLD) for word in words),
    )
    column = min(max(row.width for row in rows if row.words), width)
    for row in rows:
        if not row.words:
            yield terminal.paint(shorten(f"{row.indent}┊ {row.remark}", terminal.width), "dim")
            continue
        names = (
            terminal.paint(word.joint * bool(at), "dim")
            + view.name(word.call.node)
            + terminal.paint(word.tags, "dim")
            for at, word in enumerate(row.words)
        )
        last, room = row.words[-1].call, terminal.width - max(column, row.width) - 2
        where = view.short_location(*place(last.node, last.edge), room)
        left = terminal.paint(row.indent, "dim") + "".join(names) + " " * (column - row.width)
        yield f"{left}  {where}".rstrip()
    yield from ending


def _ending(graph: Graph, view: TextView, terminal: Terminal) -> Iterator[str]:
    assert graph.evaluated

    def wrapped(text: str, most: int) -> list[str]:
        return textwrap.wrap(
            text, max(terminal.width, 20), subsequent_indent="  ", max_lines=most, placeholder=" …"
        )

    if failure := graph.raises:
        yield from (
            terminal.paint(line, "red") for line in wrapped(f"raises: {failure.message}", _MOST_MESSAGE_LINES)
        )
        yield f"  at {view.location(failure.tree, failure.file, failure.line)}"
    else:
        yield terminal.paint(
            shorten(f"returns {graph.evaluated.returns or 'an unknown value'}", terminal.width), "bold"
        )
    if graph.assumed:
        yield from (terminal.paint(line, "dim") for line in wrapped(assumed_label(graph.assumed), 2))
    cuts = tuple(call.cut for call in graph.evaluated.route.walk() if call.cut)
    for note in graph.notes:
        if not note.endswith(cuts):  # the tree has those
            yield terminal.paint(f"note: {note}", "yellow")
