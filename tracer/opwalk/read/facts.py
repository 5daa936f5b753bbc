"""What the readers say about a file. Names are as written; nothing here is resolved.

The most numerous records are structs, which are made, stored and loaded in less time than named tuples.
"""

from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from msgspec import Struct

from opwalk.base.guards import Clauses
from opwalk.base.model import EdgeKind
from opwalk.read.builds.facts import BuildScript

# What an expression is made from: the index of an earlier step, a type's text, or nothing known.
Operand = int | str | None


class StepCode(IntEnum):
    """What a step of a C++ body does with its name, subject, arguments and template arguments."""

    NAME = 0  # mentions a name that is not local
    CALL = 1  # name(arguments)
    METHOD = 2  # subject.name(arguments)
    FIELD = 3  # subject.name
    INVOKE = 4  # subject(arguments)
    CONSTRUCT = 5  # makes an object of the type `name`
    OPERATOR = 6  # applies the operator `name` to the arguments
    POINTEE = 7  # *subject, also before ->
    ELEMENT = 8  # an item of subject, or its tuple member number `name`
    BRACES = 9  # {arguments}
    STRING = 10  # the literal `name`
    EITHER = 11  # one of the arguments
    LAMBDA = 12  # returns subject; its body starts at step arguments[0]


class Step(Struct, array_like=True, gc=False):
    code: StepCode
    line: int
    name: str
    subject: Operand = None
    arguments: tuple[Operand, ...] = ()
    template_arguments: tuple[str, ...] = ()
    clauses: Clauses = ()
    traits: int = 0  # an EdgeTrait mask


class Body(Struct, array_like=True, frozen=True, gc=False):
    """A function's expressions, in the order they are evaluated."""

    steps: list[Step]
    computes: bool = False
    usings: tuple[str, ...] = ()
    result: Operand = None


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None  # None for an object-like macro
    replacement: str


class Parameter(NamedTuple):
    type: str
    name: str
    has_default: bool = False


class Registry(StrEnum):
    """What a registration adds to."""

    OPERATOR = auto()
    FALLBACK = auto()
    STUB = auto()
    PYTHON = auto()


class Registration(NamedTuple):
    """Hands a function to an operator, a key's fallback, a stub or a Python name."""

    table: Registry
    name: str
    key: str | None
    line: int
    target: Operand  # in the enclosing body
    condition: str | None = None
    fallthrough: bool = False


# A string in pieces: known text, the position of a parameter, or None for what is unknown.
Spelling = tuple[str | int | None, ...]


class KernelRequest(NamedTuple):
    """A call of `lookup`, which finds a kernel by its name."""

    lookup: str
    line: int
    spellings: tuple[Spelling, ...]


class ShaderName(NamedTuple):
    """A name that a Metal kernel is given, other than its function's own."""

    name: str
    function: str
    line: int
    functor: str = ""  # the class that holds its arithmetic, if the function serves many


class BindingKind(StrEnum):
    MODULE = auto()
    CLASS = auto()
    FUNCTION = auto()
    PROPERTY = auto()
    ALIAS = auto()
    CONSTANT = auto()


class BoundParameter(NamedTuple):
    name: str  # empty if it is given by position only
    default: str  # C++, or empty
    is_keyword_only: bool


class Binding(NamedTuple):
    """A Python name that nanobind makes, or pybind11 for a class. `*` is a part that only the build knows."""

    kind: BindingKind
    qualified: str
    line: int
    end_line: int
    target: str = ""  # a function or class as written, another dotted name, or a constant's code
    parameters: tuple[BoundParameter, ...] = ()
    signature: str = ""  # as the binding states it, in Python
    scope: str = ""  # in which the target is looked up


LAMBDA = "lambda"  # the specifier of a function that is a lambda bound to a Python name


class Function(Struct, array_like=True, frozen=True, gc=False):
    """A C++ definition or, without a body, a prototype."""

    scope: str
    name: str
    line: int
    end_line: int
    parameters: tuple[Parameter, ...] = ()
    returns: str = ""
    template_parameters: tuple[str, ...] = ()
    specialization: str = ""
    # Among static, virtual, explicit, __global__, anonymous, member, friend, default, delete, placeholder
    # (it only throws) and using (it stands for `using Base::name`).
    specifiers: frozenset[str] = frozenset()
    condition: str | None = None
    body: Body | None = None
    registrations: tuple[Registration, ...] = ()
    parameter_text: str = ""
    kernel_requests: tuple[KernelRequest, ...] = ()

    @property
    def qualified(self) -> str:
        return f"{self.scope}::{self.name}" if self.scope else self.name


class TypeKind(StrEnum):
    CLASS = auto()
    ENUM = auto()
    ALIAS = auto()


class TypeDeclaration(NamedTuple):
    kind: TypeKind
    scope: str
    name: str
    line: int
    end_line: int
    bases: tuple[str, ...] = ()  # for an alias, what it stands for
    template_parameters: tuple[str, ...] = ()


DEPENDENT = "?"  # heads the type of a field that is one of its class's template parameters


def result_of(maker: str) -> str:
    """The type of a global that is declared `auto` and given a call's result."""
    return f"decltype({maker}())"


def made_by(written: str) -> str | None:
    is_result = written.startswith("decltype(") and written.endswith("())")
    return written.removeprefix("decltype(").removesuffix("())") if is_result else None


class Variable(NamedTuple):
    """A global, a constant or, when its scope is a class, a field."""

    scope: str
    name: str
    type: str
    line: int


class Stub(NamedTuple):
    """A named table with a kernel for each device."""

    scope: str
    name: str
    line: int
    declared: bool  # as opposed to defined


# A Python expression as an absolute dotted path, in which CALLED stands for a call's result.
PythonPath = tuple[str, ...]
CALLED = "()"
SUPER = "<super>"
GUESSED_TENSOR = "<tensor>"  # heads a path that is a tensor by its name alone
# These and a number end the name of a registered function that no attribute of its module leads to.
SHADOWED, LOCAL = "#", "#local"
# The methods that Python calls for `+` and its kind, without their underscores.
OPERATOR_METHODS = (
    {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow"}
    | {"@": "matmul", "&": "and", "|": "or", "^": "xor", "~": "invert", "<<": "lshift", ">>": "rshift"}
    | {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
    | {"[]": "getitem", "[]=": "setitem"}
)


class Arguments(Struct, array_like=True, frozen=True, gc=False):
    positional: int
    keywords: tuple[str, ...]


class PythonUse(Struct, array_like=True, frozen=True, gc=False):
    path: PythonPath
    line: int
    clauses: Clauses
    traits: int  # an EdgeTrait mask
    kind: EdgeKind
    others: tuple[PythonPath, ...] = ()  # what else it may be
    arguments: Arguments | None = None  # of a call that spreads none


class PythonKind(StrEnum):
    FUNCTION = auto()
    PROPERTY = auto()
    KERNEL = auto()
    CLASS = auto()
    ALIAS = auto()  # an assignment
    IMPORT = auto()
    ATTRIBUTE = auto()  # set on self
    STAR = auto()
    MODULE = auto()
    BINDING = auto()  # a name that C++ binds by hand


class PythonName(Struct, array_like=True, frozen=True, gc=False):
    """Something that a module or class binds."""

    kind: PythonKind
    qualified: str
    line: int
    end_line: int
    paths: tuple[PythonPath, ...] = ()  # a class's bases, a function's results, else what it stands for
    uses: tuple[PythonUse, ...] = ()
    signature: str = ""


class Facts(Struct):
    """A framework's reader may return a subclass, with facts of its own."""

    path: str
    includes: list[str] = []
    usings: list[str] = []  # "a::b::*" for a namespace, "a::b::name" for a name
    namespace_aliases: dict[str, str] = {}
    functions: list[Function] = []
    # Code outside any function that registers things: library blocks, tables, initialisers.
    blocks: list[Function] = []
    types: list[TypeDeclaration] = []
    variables: list[Variable] = []
    stubs: list[Stub] = []
    python_names: list[PythonName] = []
    warnings: list[tuple[int, str]] = []  # line, what could not be read
    build: BuildScript | None = None
    shader_names: list[ShaderName] = []
    may_name_kernels: bool = False
    bindings: list[Binding] = []
    is_template: bool = False  # for generated code, so nothing else is read of it
