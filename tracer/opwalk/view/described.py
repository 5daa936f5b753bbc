"""A described call's route as a tree in order of execution, folded until it fits one screen."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from functools import partial
from itertools import groupby
from typing import NamedTuple

from opwalk.base.model import Arguments, Call, Graph, NodeKind
from opwalk.base.text import shorten
from opwalk.base.traits import NodeTrait
from opwalk.view.labels import (
    arguments_label,
    assumed_label,
    cut_label,
    kind_label,
    notes_beside_route,
    place,
)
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


class _Brevity(IntEnum):
    """Each step gives up one more thing, to save lines."""

    NONE = auto()
    NO_TENSORS = auto()  # and an operator need not start a line
    NO_CONDITIONS_IN_KERNELS = auto()
    NO_FOLDED_ENDS = auto()
    NO_SETTLED_CONDITIONS = auto()
    FUNCTIONS_FOLDED = auto()  # as well as operators


class _Layout:
    def __init__(self, width: int, brevity: _Brevity, folded: Sequence[Call] = ()) -> None:
        self._width = width
        self._brevity = brevity
        self._folded = set(map(id, folded))

    def rows(
        self, call: Call, branch: str = "", below: str = "", *, in_kernel: bool = False
    ) -> Iterator[_Row]:
        row = _Row(branch, [self._word(call)])
        in_kernel = _is_in_kernel(call, in_kernel)
        while len(call.calls) == 1 and self._runs_on(call, only := call.calls[0], in_kernel):
            longer = _Row(branch, [*row.words, self._word(only)])
            if longer.width > self._width:
                break
            row, call, in_kernel = longer, only, _is_in_kernel(only, in_kernel)
        yield row
        if call.cut and not _is_compiled(call):
            yield _Row(below, remark=cut_label(call))
        groups = [] if self._is_folded(call) else list(self._groups(call.calls, len(below) + 2))
        said = ""
        for group in groups:
            is_last, first = group is groups[-1], group[0]
            branch = f"{below}{'└' if is_last else '├'} "
            if self._is_folded(first):
                yield _Row(branch, [self._word(each)._replace(joint=", ") for each in group])
                continue
            because = self._because(first, in_kernel)
            yield from self._remarks(below, "" if because == said else because)
            said = because
            deeper = "│ " if not is_last else "  " * (len(below) < _DEEPEST_INDENT)
            yield from self.rows(first, branch, below + deeper, in_kernel=in_kernel)

    def _remarks(self, indent: str, text: str) -> list[_Row]:
        width, most = self._width + _PLACE_COLUMNS - len(indent) - 2, 1 + (self._brevity == _Brevity.NONE)
        return [_Row(indent, remark=line) for line in _wrapped(text, width, most)]

    def _because(self, call: Call, in_kernel: bool) -> str:
        least = _Brevity.NO_CONDITIONS_IN_KERNELS if in_kernel else _Brevity.NO_SETTLED_CONDITIONS
        is_dropped = self._brevity >= least and (in_kernel or not call.is_open)
        if is_dropped:
            return f"on {call.only_on}" if call.only_on else ""
        return (call.edge and call.edge.because) or ""

    def _is_folded(self, call: Call) -> bool:
        return id(call) in self._folded

    def _runs_on(self, call: Call, only: Call, in_kernel: bool) -> bool:
        if call.cut or self._is_folded(call) or self._because(only, in_kernel):
            return False
        is_new_step = only.node.kind == NodeKind.OPERATOR and call.node.kind == NodeKind.FUNCTION
        return self._brevity > _Brevity.NONE or not is_new_step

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
        is_marked = node.kind in (NodeKind.KERNEL, NodeKind.STUB, NodeKind.EXTERNAL) or _is_compiled(call)
        kind = kind_label(node) if is_marked else ""
        tags = [
            f"({', '.join(tensors)})" * (bool(tensors) and self._brevity == _Brevity.NONE),
            f" [{kind}]" * bool(kind),
            f" ×{call.times}" * (call.times > 1),
            " ?" * call.is_open,
            _FOLD * is_folded,
            f" {_end_of(call).node.name}"
            if is_folded and self._brevity < _Brevity.NO_FOLDED_ENDS and _end_of(call) is not call
            else "",
        ]
        return _Word(call, "".join(tags))


def _is_compiled(call: Call) -> bool:
    """One note says why a wheel's routes end there."""
    return bool(call.node.traits & NodeTrait.COMPILED)


def _is_in_kernel(call: Call, was: bool) -> bool:
    return call.node.kind == NodeKind.STUB or (was and call.node.kind != NodeKind.OPERATOR)


def _end_of(call: Call) -> Call:
    """Its stub's kernel, whose name says more than the shared launchers below, or else its last sure step."""
    while sure := [each for each in call.calls if not each.is_open]:
        is_stub, call = call.node.kind == NodeKind.STUB, max(reversed(sure), key=lambda each: each.weight)
        if is_stub:
            break
    return call


def _wrapped(text: str, width: int, most: int) -> list[str]:
    if len(text) <= width and "\n" not in text:
        return [text] * bool(text)
    return textwrap.wrap(text, max(width, 20), subsequent_indent="  ", max_lines=most, placeholder=" …")


def _only_passes_on(call: Call) -> bool:
    """A generated step from Python, `a * b` in C++, or an overload that calls its namesake."""
    if len(call.calls) != 1 or call.cut:
        return False
    node, only = call.node, call.calls[0]
    is_glue = node.generated and node.kind in (NodeKind.PYTHON, NodeKind.BINDING)
    is_spelling = node.traits & NodeTrait.FORWARDS or (node.name, node.kind) == (
        only.node.name,
        only.node.kind,
    )
    return bool(is_glue or is_spelling) and not only.is_open and not (only.edge and only.edge.because)


def _for_reading(call: Call, tensors: tuple[str, ...]) -> Call:
    """Less the steps that only pass a call on, and the tensors that were just shown."""

    def through(inner: Call) -> Call:
        while _only_passes_on(inner):
            only = inner.calls[0]
            inner = only._replace(
                only_on=inner.only_on, edge=inner.edge, is_open=inner.is_open, times=inner.times * only.times
            )
        return inner

    calls = tuple(_for_reading(through(each), call.tensors or tensors) for each in call.calls)
    return call._replace(calls=calls, tensors=() if call.tensors == tensors else call.tensors)


def _fitted(route: Call, width: int, height: int | None) -> list[_Row]:
    lesser = route.lesser_first()
    operators = sum(call.node.kind == NodeKind.OPERATOR for call in lesser)

    def laid_out(brevity: _Brevity, count: int) -> list[_Row]:
        return list(_Layout(width, brevity, lesser[:count]).rows(route))

    def fits(brevity: _Brevity, count: int) -> bool:
        return height is None or len(laid_out(brevity, count)) <= height

    for brevity in _Brevity:
        most = operators * (brevity >= _Brevity.NO_CONDITIONS_IN_KERNELS)
        most = len(lesser) if brevity == _Brevity.FUNCTIONS_FOLDED else most
        rows = laid_out(brevity, most)
        if height is None or len(rows) <= height:
            return (
                laid_out(brevity, bisect_left(range(most), True, key=partial(fits, brevity)))
                if most
                else rows
            )
    assert height
    start = height // 2
    return [
        *rows[:start],
        _Row("", remark=f"{len(rows) - height + 1} more lines"),
        *rows[start + 1 - height :],
    ]


def described_text(graph: Graph, view: TextView, *, is_device_given: bool, is_whole: bool) -> Iterator[str]:
    assert graph.evaluated
    terminal, ending = view.terminal, list(_ending(graph, view))
    opening = _wrapped(arguments_label(graph.evaluated), terminal.width, _MOST_MESSAGE_LINES)
    height = None if is_whole else _SCREEN_LINES - 1 - len(opening) - len(ending)
    width = max(terminal.width - _PLACE_COLUMNS, _PLACE_COLUMNS)
    typed = tuple(each.replace(" ", "").replace(",", ", ") for each in _TENSOR.findall(graph.evaluated.text))
    rows = _fitted(_for_reading(graph.evaluated.route, typed), width, height)
    words = [word for row in rows for word in row.words]
    yield view.heading(
        " and ".join([graph.evaluated.device, *graph.evaluated.other_devices])
        + " (no --device given)" * (not is_device_given),
        "backward" * graph.evaluated.is_backward,
        "?: may not run" * any(word.call.is_open for word in words),
        "…: --all unfolds" * any(_FOLD in word.tags.rpartition(")")[2] for word in words),
    )
    yield from map(terminal.paint, opening)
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


def _ending(graph: Graph, view: TextView) -> Iterator[str]:
    assert graph.evaluated
    terminal = view.terminal
    if failure := graph.raises:
        yield from (
            terminal.paint(line, "red")
            for line in _wrapped(f"raises: {failure.message}", terminal.width, _MOST_MESSAGE_LINES)
        )
        yield f"  at {view.location(failure.tree, failure.file, failure.line)}"
    elif graph.evaluated.returns or graph.evaluated.arguments == Arguments.DESCRIBED:
        yield terminal.paint(
            shorten(f"returns {graph.evaluated.returns or 'an unknown value'}", terminal.width), "bold"
        )
    if graph.assumed:
        yield from (
            terminal.paint(line, "dim") for line in _wrapped(assumed_label(graph.assumed), terminal.width, 2)
        )
    yield from (terminal.paint(f"note: {note}", "yellow") for note in notes_beside_route(graph))
