"""The hot loops of reading C++, compiled from native/. To them, a character outside ASCII reads as `?`."""

from collections.abc import Iterable
from types import ModuleType

from tree_sitter import Language, Node

from opwalk.read.facts import Operand, Parameter, Step

STEP_CODES: dict[str, int]
EDGE_TRAITS: dict[str, int]

def closing(text: str, start: int, /) -> int:
    """The position of the bracket that closes the one at `start`, or -1."""

def split_commas(text: str, *, angles: bool = True) -> list[str]: ...
def blank_angles(text: str, /) -> str: ...
def type_text(written: str, /) -> str: ...

class Walker:
    def __init__(self, language: Language, spelling: ModuleType, /) -> None: ...
    def read(
        self,
        root: Node,
        source: bytes,
        first_line: int,
        parameters: Iterable[Parameter],
        template_parameters: Iterable[str],
        deepest: int,
        /,
    ) -> tuple[list[Step], list[int], bool, tuple[str, ...], Operand]:
        """The fields of a `Body`. Raises RecursionError past `deepest` levels."""
