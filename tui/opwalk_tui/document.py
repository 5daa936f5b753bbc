"""Source text, highlighted a few lines at a time so that a huge file opens as fast as a small one."""

import re
from bisect import bisect_right
from functools import cache, cached_property
from pathlib import Path

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from rich.text import Text

from opwalk.view.highlight import lexer_for
from opwalk.view.terminal import printable

_BLOCK = 12
# Longer lines are data, and can keep a lexer busy for minutes.
_LONGEST_HIGHLIGHTED = 2000
# What may span lines, after the one-line tokens that could hide its opening mark.
_C_SPANS = re.compile(
    r'//.*|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\\n])*"|/\*(?s:.*?)\*/|(?:\\\n.*(?=\\\n))*\\\n'
)
_SPANS = {
    "python": re.compile(r"""#.*|(\"\"\"|''')(?s:.*?)\1|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""),
    "yaml": re.compile(r"(?:\n+ .*)+"),
}
_ROLES = (
    (Token.Comment.Preproc, "keyword"),
    (Token.Comment.PreprocFile, "literal"),
    (Token.Comment, "comment"),
    (Token.Keyword.Type, "type"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.Name.Builtin, "type"),
    (Token.Name.Class, "type"),
    (Token.Name.Decorator, "number"),
    (Token.Name.Function, "defined"),
    (Token.Name.Tag, "defined"),
    (Token.String, "literal"),
    (Token.Number, "number"),
)


class Document:
    """`name` is shown and picks the language; `path` is None for text that is in no file."""

    def __init__(
        self, name: str, lines: list[str], path: Path | None = None, *, is_outdated: bool = False
    ) -> None:
        self.name = name
        self.is_outdated = is_outdated
        self.path = path
        self.lines = tuple(line if line.isprintable() else printable(line.expandtabs(4)) for line in lines)
        self._language = lexer_for(name)
        self._highlighted: dict[int, Text] = {}

    def line(self, number: int) -> Text:
        """Counted from 1, and empty past the end."""
        if not 0 < number <= len(self.lines):
            return Text(end="")
        if number - 1 not in self._highlighted:
            block = bisect_right(self._block_starts, number - 1)
            self._highlight(self._block_starts[block - 1], self._block_starts[block])
        return self._highlighted[number - 1].copy()

    @cached_property
    def _block_starts(self) -> list[int]:
        """Lines at which a lexer can start afresh, and the end."""
        text = "\n".join(self.lines)
        inside: set[int] = set()
        line = position = 0
        for span in _SPANS.get(self._language, _C_SPANS).finditer(text):
            if breaks := span[0].count("\n"):
                line += text.count("\n", position, span.start())
                position = span.start()
                inside.update(range(line + 1, line + breaks + 1))
        starts = [0]
        for line in range(len(self.lines)):
            if line - starts[-1] >= _BLOCK and line not in inside:
                starts.append(line)
        return [*starts, len(self.lines)]

    def _highlight(self, start: int, end: int) -> None:
        lines = self.lines[start:end]
        texts = [Text(line, end="") for line in lines]
        source = "".join(f"{line if len(line) <= _LONGEST_HIGHLIGHTED else ''}\n" for line in lines)
        row = column = 0
        for _, token, value in lexer(self._language).get_tokens_unprocessed(source):
            role = _role(token)
            for at, piece in enumerate(value.split("\n")):
                if at:
                    row, column = row + 1, 0
                if role and piece and row < len(texts):
                    texts[row].stylize(role, column, column + len(piece))
                column += len(piece)
        self._highlighted.update(enumerate(texts, start))


@cache
def lexer(language: str) -> Lexer:
    return get_lexer_by_name(language)


@cache
def _role(token: tuple[str, ...]) -> str:
    return next((role for family, role in _ROLES if token[: len(family)] == family), "")
