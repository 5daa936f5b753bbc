"""The small tree. Types stay as text, since what they mean depends on template arguments."""

from collections.abc import Callable
from enum import Enum, auto

from msgspec import Struct
from tree_sitter import Node

from opwalk.read.cpp.lexical import readable
from opwalk.read.trees import text_of


class Syntax(Struct, eq=False):
    line: int
    origin: Node

    @property
    def text(self) -> str:
        return readable(text_of(self.origin))

    @property
    def end_line(self) -> int:
        return self.line + self.origin.end_point.row - self.origin.start_point.row


class Constant(Syntax):
    value: object


class Character(Syntax):
    code: int


class Name(Syntax):
    name: str
    template_arguments: tuple[str, ...] = ()  # of the last part that has some


class Member(Syntax):
    subject: Syntax
    name: str
    template_arguments: tuple[str, ...] = ()


class Call(Syntax):
    callee: Syntax
    arguments: list[Syntax]


class Keyword(Syntax):
    name: str
    value: Syntax


class Spread(Syntax):
    """`*items`, `**pairs` or `pack...`."""

    value: Syntax


class Item(Syntax):
    subject: Syntax
    index: Syntax


class Unary(Syntax):
    sign: str
    operand: Syntax


class Binary(Syntax):
    """Logic is spelled `and` and `or` in both languages, and `not` in a `Unary`."""

    sign: str
    left: Syntax
    right: Syntax


class Choice(Syntax):
    test: Syntax
    if_true: Syntax
    if_false: Syntax


class Assignment(Syntax):
    target: Syntax
    value: Syntax
    sign: str = ""  # `+` for `+=`
    gives_old: bool = False  # as `i++` does


class Shape(Enum):
    """Of a `Group`."""

    BRACES = auto()
    TUPLE = auto()
    LIST = auto()
    PAIRS = auto()  # keys and values in turn
    SLICE = auto()
    TEXT = auto()  # the pieces of a formatted string


class Group(Syntax):
    shape: Shape
    items: list[Syntax]


class Comprehension(Syntax):
    item: Syntax
    target: Syntax
    items: Syntax
    tests: list[Syntax]
    flattens: bool = False  # its item is the comprehension of a further `for`
    makes_pairs: bool = False


class Requirement(Syntax):
    """A `static_assert`: it holds wherever the code is compiled."""

    test: Syntax


class Conversion(Syntax):
    """A cast, or the making of an object."""

    type: str
    arguments: list[Syntax]


class Opaque(Syntax):
    """Not understood: its parts still run, and its value is unknown."""

    parts: list[Syntax]


class Parameter(Struct):
    name: str  # after `*` or `**` if it takes the rest
    type: str = ""
    default: Syntax | None = None


class Block(Syntax):
    """Lowered when first run, since most branches never are."""

    lower: Callable[[], list[Syntax]]
    lowered: list[Syntax] | None = None

    @property
    def statements(self) -> list[Syntax]:
        if self.lowered is None:
            self.lowered = self.lower()
        return self.lowered


class Function(Syntax):
    parameters: list[Parameter]
    body: Syntax
    returns: str = ""
    initializers: list[tuple[str, list[Syntax]]] = []  # a constructor's, of bases and fields


class Declaration(Syntax):
    """With several names it takes a tuple apart. A reference's type ends in `&`."""

    type: str
    names: list[str]
    value: Syntax | None = None
    arguments: list[Syntax] | None = None  # for the constructor


class Alias(Syntax):
    name: str
    type: str


class Import(Syntax):
    name: str
    path: tuple[str, ...]  # a module, which may start with dots, and perhaps a name in it


class Sequence(Syntax):
    """Statements, or expressions, that open no scope."""

    parts: list[Syntax]


class If(Syntax):
    test: Syntax
    then: Syntax
    otherwise: Syntax | None = None


class Loop(Syntax):
    test: Syntax | None
    body: Syntax
    step: Syntax | None = None
    tests_first: bool = True


class Each(Syntax):
    target: Syntax  # in C++, a `Declaration`
    items: Syntax
    body: Syntax


class Case(Syntax):
    label: Syntax | None
    body: Block


class Switch(Syntax):
    subject: Syntax
    cases: list[Case]


class Jump(Enum):
    RETURN = auto()
    BREAK = auto()
    CONTINUE = auto()


class Leave(Syntax):
    jump: Jump
    value: Syntax | None = None


class Throw(Syntax):
    message: list[Syntax]


class Try(Syntax):
    body: Syntax
    handlers: list[Syntax]
    on_success: list[Syntax] = []  # Python's `else`
    in_the_end: list[Syntax] = []  # and its `finally`
