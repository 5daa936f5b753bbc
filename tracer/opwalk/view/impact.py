"""What a change affects, as text and JSON."""

import textwrap
from collections.abc import Iterator, Sequence

from opwalk.base.changes import AffectedTest, Impact, Reached
from opwalk.base.text import counted, listed, shorten
from opwalk.view.json_format import JsonObject, node_json, step_json
from opwalk.view.text import TextView

_MOST_ROWS = 12
_MOST_NAMES = 24
_WIDEST_NAME = 44


def impact_json(impact: Impact) -> JsonObject:
    everything = (*impact.operators, *impact.python, *impact.indirect)
    return {
        "changed": [node_json(node) for node in impact.changed],
        "operators": [each.node.name for each in impact.operators],
        "python": [each.node.name for each in impact.python],
        "indirect": [each.node.name for each in impact.indirect],
        "routes": {each.node.name: [step_json(node) for node in each.route] for each in everything},
        "backward": [each.node.name for each in everything if each.is_backward],
        "tests": [test._asdict() | {"entry": test.entry and test.entry._asdict()} for test in impact.tests],
        "commands": impact.commands,
        "widespread": impact.is_widespread,
        "notes": impact.notes,
    }


class ImpactText:
    def __init__(self, view: TextView, *, is_whole: bool) -> None:
        self._view = view
        self._terminal = view.terminal
        self._is_whole = is_whole

    def lines(self, impact: Impact) -> Iterator[str]:
        yield self._view.heading("nearest first")
        if impact.changed:
            written = [node for node in impact.changed if not node.generated] or impact.changed
            yield from self._names("changed: ", [node.name for node in written])
        is_empty = not (impact.operators or impact.python or impact.indirect or impact.tests)
        if impact.is_widespread:
            yield self._terminal.paint("Nearly everything uses this code.", "bold")
        elif is_empty and (impact.changed or not impact.notes):  # else a note says why nothing has changed
            yield "No operator, public name or test was found to reach it."
        yield from self._routes("operator", impact.operators)
        yield from self._routes("public name", impact.python)
        if self._is_whole:
            yield from self._routes("indirect user", impact.indirect)
        elif impact.indirect:
            yield from self._title(counted(len(impact.indirect), "indirect user"))
            yield from self._names("  ", [each.node.name for each in impact.indirect])
        yield from self._tests(impact.tests)
        if impact.commands:
            yield from self._title("to run" if impact.is_widespread else "to run the closest")
            yield from (f"  {self._terminal.paint(command)}" for command in impact.commands)
        yield from self._view.notes(impact.notes)

    def _title(self, text: str) -> tuple[str, str]:
        return "", self._terminal.paint(text, "bold")

    def _names(self, start: str, names: Sequence[str]) -> Iterator[str]:
        names = list(dict.fromkeys(names))
        text = listed(names, len(names) if self._is_whole else _MOST_NAMES)
        wrapped = textwrap.wrap(
            text, self._terminal.width, initial_indent=start, subsequent_indent="  ", break_long_words=False
        )
        yield from map(self._terminal.paint, wrapped)

    def _routes(self, noun: str, reached: Sequence[Reached]) -> Iterator[str]:
        if not reached:
            return
        yield from self._title(counted(len(reached), noun))
        shown = reached if self._is_whole else reached[:_MOST_ROWS]
        column = min(max(len(each.node.name) for each in shown), _WIDEST_NAME)
        for each in shown:
            start = "backward: " * each.is_backward
            room = self._terminal.width - max(column, len(each.node.name)) - len(start) - 4
            route = self._terminal.paint(start + self._route(each, room), "dim")
            yield f"  {self._view.name(each.node, each.node.name.ljust(column))}  {route}"
        yield from self._view.more(len(reached) - len(shown))

    def _route(self, reached: Reached, room: int) -> str:
        """Shortened from the middle."""
        nodes = reached.route[1:]
        names = [node.name for node in nodes if not (node.generated and node.kind == "binding")]
        if not names:
            return "changed" if reached.node.file else "deleted"
        text, kept = "→ " + " → ".join(names), len(names) - 1
        while len(text) > room and kept and not self._is_whole:
            kept -= 1
            text = "→ " + " → ".join([*names[:kept], "…", names[-1]])
        return text

    def _tests(self, tests: Sequence[AffectedTest]) -> Iterator[str]:
        if not tests:
            return
        yield from self._title(counted(len(tests), "test"))
        shown = tests if self._is_whole else tests[:_MOST_ROWS]
        for test in shown:
            why = f"uses {test.reaches}" if test.reaches else "changed"
            if test.entry:
                why += f", made from {test.entry.file.rpartition('/')[2]}:{test.entry.line}"
            where = self._view.location(test.tree, test.file, test.line)
            name = self._terminal.paint(test.name if self._is_whole else shorten(test.name, 70))
            yield f"  {name}  {where}  {self._terminal.paint(why, 'dim')}"
        yield from self._view.more(len(tests) - len(shown))
