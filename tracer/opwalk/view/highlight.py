"""Source text with line numbers and syntax colours."""

from rich.syntax import Syntax

from opwalk.view.terminal import printable

_LEXERS = {"py": "python", "yaml": "yaml", "mm": "objective-c++"}


def lexer_for(path: str) -> str:
    return _LEXERS.get(path.rpartition(".")[2], "cpp")


def highlighted(path: str, text: str, first_line: int) -> Syntax:
    inert = "\n".join(map(printable, text.split("\n")))
    return Syntax(
        inert,
        lexer_for(path),
        theme="ansi_dark",
        line_numbers=True,
        start_line=first_line,
        word_wrap=True,
        background_color="default",
    )
