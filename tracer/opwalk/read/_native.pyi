"""The C++ reader's hot loops, compiled from native/. In its text, a character outside ASCII reads as `?`."""

from collections.abc import Iterable

from tree_sitter import Language, Node

from opwalk.read.cpp.dialect import Dialect
from opwalk.read.facts import Operand, Parameter, Step

STEP_CODES: dict[str, int]
EDGE_TRAITS: dict[str, int]

def mask(utf8: bytes, /) -> tuple[str, int]:
    """Also the line of a comment or raw string that is never closed, or 0."""

def closing(text: str, start: int, /) -> int:
    """The position of the bracket that closes the one at `start`, or -1."""

def split_commas(text: str, *, angles: bool = True) -> list[str]: ...
def blank_angles(text: str, /) -> str: ...
def type_text(written: str, /) -> str: ...
def macro_like_words(text: str, others: set[str], /) -> list[tuple[str, int]]:
    """The words that are spelled like macros or are among `others`, each with its position."""

def next_mark(text: str, start: int, position: int, /) -> tuple[int, int, str]:
    """Where the declaration starts, where the mark is or -1, and the macro's name if the mark is a `(`."""

def declarator(text: str, /) -> tuple[str, str, bool]:
    """The fields of a `Parameter`."""

def function_head(
    head: str, /
) -> tuple[str, str, int, str, str, list[tuple[str, str, bool]], str, set[str], int | None] | None:
    """The fields of a `FunctionHead`."""

class Walker:
    def __init__(self, language: Language, node_class: type[Node], dialect: Dialect, /) -> None: ...
    def read(
        self,
        root: Node,
        source: bytes,
        first_line: int,
        parameters: Iterable[Parameter],
        template_parameters: Iterable[str],
        deepest: int,
        /,
    ) -> tuple[list[Step], bool, tuple[str, ...], Operand]:
        """The fields of a `Body`. Raises RecursionError past `deepest` levels."""
