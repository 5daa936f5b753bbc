"""What evaluating needs to know about a framework: its primitives, its build, and how it dispatches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from opwalk.base.model import Edge, EdgeKind, Node, Result
from opwalk.evaluate.interpreter import UNFIT, Interpreter
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, UndecidedError, Unknown, Value, is_known, shown
from opwalk.evaluate.visits import Evaluation, Visit
from opwalk.link.cpp.overloads import Candidate
from opwalk.link.python.names import Names
from opwalk.link.symbols import FunctionSymbol
from opwalk.read.cpp.dialect import Dialect
from opwalk.read.facts import Macro, PythonPath
from opwalk.store.graph import Store
from opwalk.syntax import tree as t

if TYPE_CHECKING:
    from opwalk.evaluate.forms import Form


class Use(NamedTuple):
    """The first argument of every primitive."""

    machine: Any  # the `Machine`, as the framework's subclass
    frame: Frame
    this: Value = None
    types: tuple[Value, ...] = ()  # template arguments


def called(use: Use, function: Value, *arguments: Value) -> Value:
    """For a primitive that is handed a C++ function."""
    return use.machine.cpp.call_value(function, [*map(Cell, arguments)], use.frame)


Primitive = Callable[..., Value]
Written = TypeVar("Written", bound=Primitive)


class Primitives(dict[str, Primitive]):
    """Functions that are written out rather than read, by their resolved names: bare ones collide."""

    def add(self, scopes: str, names: str = "") -> Callable[[Written], Written]:
        """A decorator. Both are lists of words, each scope with its separator; the name is the function's."""

        def register(function: Written) -> Written:
            self.table(scopes, {names or function.__name__.strip("_"): function})
            return function

        return register

    def table(self, scopes: str, functions: Mapping[str, Any]) -> None:
        for names, function in functions.items():
            self.update({scope + name: function for scope in scopes.split(" ") for name in names.split()})


class Machine(Interpreter, ABC):
    """Evaluates calls for one device. A framework's subclass is its rules."""

    dialect = Dialect()  # keeps as written the macros that `macro_use` evaluates
    primitives = Primitives()  # C++ and Python alike
    type_traits = Primitives()  # by the simple name of a template; each gives a type or a value
    type_sizes: Mapping[str, int] = MappingProxyType({})  # of its own number types
    type_spellings: Mapping[str, str] = MappingProxyType({})  # its aliases of numbers, whose widths matter
    cpp: Any  # the two languages, which `evaluate` gives it
    python: Any
    following: Any  # of the index's edges
    follows_views = False  # for a call that does nothing else
    is_backward = False  # derivatives are recorded, and then evaluated
    has_plain_arguments = False  # an unknown argument that is a tensor is dense, and on the device
    known_modes: tuple[str, ...] = ()
    modes: frozenset[str] = frozenset()  # those that the call is made under

    def __init__(self, store: Store, device: str, changed: Mapping[str, Value]) -> None:
        super().__init__()
        self.store = store
        self.device = device
        self.assumptions = {**self.default_assumptions(), **changed}
        self.assumed: dict[str, Value] = {}
        self.restart()

    def restart(self) -> None:
        self.top = Visit(self.store.node(""), EdgeKind.CALL, None)
        self.is_tracing = False  # until the operands of the outermost call are known
        self.steps, self.tested = 0, set()

    def assume(self, name: str) -> Value:
        """What the source cannot tell. The answer lists all that were asked for."""
        return self.assumed.setdefault(name, self.assumptions[name])

    def apply(self, primitive: Primitive, use: Use, /, *arguments: Value, **keywords: Value) -> Value:
        try:
            return primitive(use, *arguments, **keywords)
        except UndecidedError as error:
            return Unknown(str(error))
        except UNFIT:
            return UNKNOWN

    def call_each(self, frame: Frame, options: Sequence[Value], call: Callable[[Value], Value]) -> Value:
        """A call of one of several values. If it succeeds, that one was not None."""
        return self.fork(frame, None, *(partial(call, each) for each in options if each is not None))

    @abstractmethod
    def python_names(self) -> Names: ...

    def default_assumptions(self) -> Mapping[str, Value]:
        return {}

    def build_macro(self, name: str) -> Macro | bool | None:
        """What the build defines; False for what it leaves undefined, None to ask the headers."""
        return None

    def described_name(self, name: str) -> Value:
        """What a name means in a described call."""
        return self.python.at((name,)) if self.store.symbols.python(name) else Unknown(name)

    def described_shape(self, frame: Frame, subscript: Value) -> tuple[Value, ...]:
        """Of a tensor in a described call."""
        sizes = subscript if type(subscript) is tuple else (subscript,)
        if any(is_known(size) and (type(size) is not int or size < 0) for size in sizes):
            raise self.fail(frame, ["a size is a whole number, or a name for one that is unknown"])
        return sizes

    def call_native(
        self, frame: Frame, path: PythonPath, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        """A Python name that has no Python source."""
        nodes = [self.store.node(target) for target in self.python_names().targets(path)]
        return self.following.enter(frame, nodes[0], values=arguments) if nodes else UNKNOWN

    def call_generated(
        self, frame: Frame, candidate: Candidate, name: str, this: Value, arguments: list[Value]
    ) -> Value:
        """A C++ function that only the build would write."""
        return UNKNOWN

    def call_node(self, frame: Frame, node: Node, values: Sequence[Value] | None) -> Value:
        """One that an edge leads to, or `NotImplemented` to go by its body or its own edges."""
        return NotImplemented

    def served_by(self, node: Node) -> list[Edge]:
        """Of the dispatch edges of a node with no body, those for the device."""
        edges = [edge for edge in self.store.out_edges(node.id) if edge.kind == EdgeKind.DISPATCH]
        return [edge for edge in edges if (edge.key or self.device).lower() == self.device]

    def result_of(self, value: Value) -> Result | None:
        """None unless it is one tensor."""
        return None

    def device_of(self, value: Value) -> str | None:
        """None unless it is a tensor whose device is known."""
        return None

    def ordinary_forms(self, typed: str, nodes: Sequence[Node]) -> list["Form"]:
        """Calls to try for a bare name, the likeliest first. With none, its arguments stay unknown."""
        return []

    def objection(self, evaluation: Evaluation) -> str | None:
        """Why a call that succeeds is no ordinary one."""
        return None

    def want_gradients(self, operands: Sequence[Value]) -> None:
        """Before a call whose backward pass is asked for."""

    def makers(self, value: Value) -> list[Visit] | None:
        """The recorded visits that gave the value, if they are known."""
        return None

    def generated_method(self, this: Value, name: str, arguments: list[Value]) -> Value:
        """Of a class that only the build would write, or `NotImplemented`."""
        return NotImplemented

    def call_by_idiom(self, frame: Frame, name: str, arguments: Sequence[Cell]) -> Value:
        """A C++ call that runs something other than what it names, or `NotImplemented`."""
        return NotImplemented

    def cpp_in(self, path: str, text: str) -> str:
        """A file's C++, which a Python file may hold in its strings."""
        return text

    def stand_in(self, symbol: FunctionSymbol) -> Primitive | None:
        """The primitive for one overload of a function."""
        return None

    def call_stub(self, frame: Frame, stub: Node, arguments: Sequence[Any]) -> Value:
        return UNKNOWN

    def is_list_view(self, written: str) -> bool:
        return False

    def compiles(self, path: str) -> bool:
        return True

    def macro_use(self, name: str) -> Callable[[Use, t.Call], Value] | None:
        return None

    def constant(self, name: str) -> Value:
        """A C++ constant as written, or `NotImplemented` to read it from the source."""
        return NotImplemented

    def converted(self, value: Value, wanted: CppType) -> Value:
        """Into one of the framework's own types, or `NotImplemented`."""
        return NotImplemented

    def generated_defaults(self, symbol: FunctionSymbol) -> Mapping[int, Value]:
        return {}

    def formatted(self, value: Value) -> str:
        """As Python prints it."""
        if type(value) is not tuple:
            return shown(value)
        return f"({', '.join(map(self.formatted, value))}{',' * (len(value) == 1)})"

    def streamed(self, value: Value) -> str:
        """As C++ prints it."""
        return shown(value)

    def ends_at(self, function: Node) -> str | None:
        """Why a Python function that another file calls is not entered; empty if that needs no word."""
        return None

    def sums_up(self, visit: Visit) -> bool:
        """Whether it has given a C++ function's visit its calls, so that the body need not be evaluated."""
        return False

    def is_idle(self, qualified: str) -> bool:
        """Whether a function or class only keeps books, so that it need not be entered."""
        return False

    def keeps_books(self, qualified: str) -> bool:
        """Like `is_idle`, for a call that only the index resolves, whose object is unknown."""
        return self.is_idle(qualified)

    def assign_into(self, frame: Frame, view: Value, value: Value) -> Value:
        """`x[0] = value` in C++, where `x[0]` is one of the framework's own values."""
        return view

    def forget(self, value: Value, *, is_output: bool = False) -> None:
        """Something that is not evaluated was handed the value, and may have changed it."""
