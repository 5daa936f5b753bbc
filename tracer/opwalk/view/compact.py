"""Text for a program to read: whole paths, no colour, and what matters most at the top."""

import io
from collections.abc import Iterator, Sequence

from opwalk.base.findings import Report
from opwalk.base.model import Definition, Tree
from opwalk.view.findings import summary
from opwalk.view.terminal import Terminal, printable
from opwalk.view.text import TextView

_WIDTH = 160


class CompactView(TextView):
    def __init__(self, trees: Sequence[Tree]) -> None:
        super().__init__(Terminal(io.StringIO()), trees)
        self.terminal.width = _WIDTH

    def short_location(self, tree: int, file: str | None, line: int | None, room: int) -> str:
        return self.location(tree, file, line)

    def definition(self, definition: Definition) -> Iterator[str]:
        node, text = definition
        yield from self.nodes([node])
        if node.line is None:
            yield "its source is not in the indexed trees"
        else:
            yield from (f"{at} {printable(line)}" for at, line in enumerate(text.split("\n"), node.line))

    def report(self, report: Report) -> Iterator[str]:
        yield from map(printable, reversed(summary(report)))
        for found in (*report.errors, *report.warnings):
            yield f"{self.location(*found.place)}: {found.severity} [{found.rule}] {printable(found.message)}"
