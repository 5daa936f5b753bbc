"""What the readers say about a file. Names are as written; nothing here is resolved."""

from typing import Literal, NamedTuple

from opwalk.base.guards import Clauses
from opwalk.frameworks.pytorch.read.schema import Schema

# What an expression is made from: the index of an earlier step, a type's text, or nothing known.
Operand = int | str | None


class StepCode:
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


# Code, line, name, subject, arguments, template arguments, guard. A plain tuple: there are millions.
Step = tuple[int, int, str, Operand, tuple[Operand, ...], tuple[str, ...], Clauses]


class Body(NamedTuple):
    """A function's expressions, in the order they are evaluated."""

    steps: list[Step]
    traits: list[int]  # an EdgeTrait mask for each step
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


class Registration(NamedTuple):
    """Hands a function to an operator, a key's fallback, a stub or a Python name."""

    table: str  # "operator", "fallback", "stub" or "python"
    name: str
    key: str | None
    line: int
    target: Operand  # in the enclosing body
    condition: str | None = None
    fallthrough: bool = False


class Function(NamedTuple):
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

    @property
    def qualified(self) -> str:
        return f"{self.scope}::{self.name}" if self.scope else self.name


class TypeDeclaration(NamedTuple):
    kind: str  # "class", "enum" or "alias"
    scope: str
    name: str
    line: int
    end_line: int
    bases: tuple[str, ...] = ()  # for an alias, what it stands for
    template_parameters: tuple[str, ...] = ()


class Variable(NamedTuple):
    """A global, a constant or, when its scope is a class, a field."""

    scope: str
    name: str
    type: str
    line: int


class Stub(NamedTuple):
    scope: str
    name: str
    line: int
    declared: bool  # by DECLARE_DISPATCH, as opposed to defined


CUSTOM_OP = "custom_op"  # the tag of an operator that the decorator of that name defines


class Operator(NamedTuple):
    """An entry of native_functions.yaml, or a schema given to a library."""

    schema: Schema
    line: int
    end_line: int
    native: bool = False  # from the YAML, so the generator makes its entry points
    variants: tuple[str, ...] = ()
    python_module: str | None = None
    dispatch: tuple[tuple[str, str, int], ...] = ()  # key, kernel name, line
    structured: bool = False
    structured_delegate: str | None = None
    structured_inherits: str | None = None
    ufunc: tuple[str, int] | None = None  # inner loop's name, line
    manual_binding: bool = False
    manual_registration: bool = False
    tags: tuple[str, ...] = ()
    generated_from: str | None = None  # the operator whose `autogen` names this one
    condition: str | None = None


class Derivative(NamedTuple):
    schema: Schema
    node_name: str  # MmBackward0; empty when no input has a formula
    key: str
    line: int
    end_line: int
    body: Body
    forward: Body  # the forward-mode formulas, which no route follows


# A Python expression as an absolute dotted path, in which CALLED stands for a call's result.
PythonPath = tuple[str, ...]
CALLED = "()"
SUPER = "<super>"
GUESSED_TENSOR = "<tensor>"  # heads a path that is a tensor by its name alone
# These and a number end the name of a registered function that no attribute of its module leads to.
SHADOWED, LOCAL = "#", "#local"
# Path, line, guard, EdgeTrait mask, edge kind.
PythonUse = tuple[PythonPath, int, Clauses, int, str]


class PythonName(NamedTuple):
    """Something that a module or class binds."""

    # function, property, kernel, class, alias (an assignment), import, attribute (set on self), star, module
    kind: str
    qualified: str
    line: int
    end_line: int
    paths: tuple[PythonPath, ...] = ()  # a class's bases, a function's return type, else what it stands for
    uses: tuple[PythonUse, ...] = ()
    signature: str = ""


# How a Python implementation becomes the Meta kernel: at once, or if `activate_meta` lets it.
MetaRole = Literal["registered", "activated"] | None


class PythonRegistration(NamedTuple):
    operator: str | PythonPath  # its name, or an expression for it
    key: str
    line: int
    target: PythonPath | None
    meta: MetaRole = None


class Facts:
    """Not a dataclass: importing that module would add a twentieth to every query."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.includes: list[str] = []
        self.usings: list[str] = []  # "a::b::*" for a namespace, "a::b::name" for a name
        self.namespace_aliases: dict[str, str] = {}
        self.functions: list[Function] = []
        # Code outside any function that registers things: library blocks, tables, initialisers.
        self.blocks: list[Function] = []
        self.types: list[TypeDeclaration] = []
        self.variables: list[Variable] = []
        self.stubs: list[Stub] = []
        self.binding_aliases: list[tuple[str, str, int]] = []  # new name, old name, line
        self.operators: list[Operator] = []
        self.derivatives: list[Derivative] = []
        self.python_names: list[PythonName] = []
        self.python_registrations: list[PythonRegistration] = []
        self.lists: dict[str, tuple[str, ...]] = {}  # of the framework's own, by name
        # Namespaces given a schema whose name is only known at run time, with the line.
        self.open_namespaces: list[tuple[str, int]] = []
        # Operators named in a library of another namespace: the operator, the line, the library's namespace.
        self.misplaced: list[tuple[str, int, str]] = []
        self.warnings: list[tuple[int, str]] = []  # line, what could not be read
