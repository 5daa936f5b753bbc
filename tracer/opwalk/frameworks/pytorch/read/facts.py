"""What only PyTorch's readers say about a file."""

# ruff: noqa: RUF012 - msgspec gives each instance its own empty list

from enum import StrEnum, auto
from typing import NamedTuple

from opwalk.frameworks.pytorch.read.schema import Schema
from opwalk.read.facts import Body, Facts, PythonPath

CUSTOM_OP = "custom_op"  # the tag of an operator that the decorator of that name defines
TRITON_OP = "triton_op"  # and of one whose body the compiler looks into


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

    @property
    def qualified(self) -> str:
        return self.schema.qualified


class Derivative(NamedTuple):
    schema: Schema
    node_name: str  # MmBackward0; empty when no input has a formula
    key: str
    line: int
    end_line: int
    body: Body
    forward: Body  # the forward-mode formulas, which no route follows


class MetaRole(StrEnum):
    """How a Python implementation becomes the Meta kernel: at once, or if `activate_meta` lets it."""

    REGISTERED = auto()
    ACTIVATED = auto()


CAST_INPUTS = "<cast>"  # heads a target that is no function: autocast's wrapper for the dtype that follows


class PythonRegistration(NamedTuple):
    operator: str | PythonPath  # its name, or an expression for it
    key: str
    line: int
    target: PythonPath | None
    meta: MetaRole | None = None
    is_optional: bool = False  # it is made only if the operator exists


class Remarked(StrEnum):
    """What only `check` wants to know of a library. Each is also a kind of `Gap`."""

    CLAIM = auto()  # of a namespace, which only one library may make
    REFUSED_SCHEMA = "refused-schema"
    REFUSED = auto()  # any other use of a library that raises
    UNREAD = auto()  # a registration that cannot be followed


class Remark(NamedTuple):
    kind: Remarked
    symbol: str
    line: int
    reason: str = ""
    key: str | None = None
    condition: str | None = None


# The keys of `TorchFacts.lists`.
UNBOUND_NAMES = "_SKIP_PYTHON_BINDINGS"  # patterns
UNBOUND_SIGNATURES = "SKIP_PYTHON_BINDINGS_SIGNATURES"
UNEXPORTED_FUNCTIONS = "PRIVATE_OPS"
KEPT_META_KERNELS = "activate_meta"  # the operators that this function passes over
DOCUMENTED_FUNCTIONS, DOCUMENTED_METHODS = "add_docstr", "add_docstr_all"
BOUND_NAMES = "annotated_args"  # relative to the package, as in `Tensor.abs`


class TorchFacts(Facts):
    operators: list[Operator] = []
    derivatives: list[Derivative] = []
    binding_aliases: list[tuple[str, str, int]] = []  # new name, old name, line
    python_registrations: list[PythonRegistration] = []
    lists: dict[str, tuple[str, ...]] = {}  # of the framework's own, by name
    # Namespaces given a schema whose name is only known at run time, with the line.
    open_namespaces: list[tuple[str, int]] = []
    # Operators named in a library of another namespace: the operator, the line, the library's namespace.
    misplaced: list[tuple[str, int, str]] = []
    remarks: list[Remark] = []
