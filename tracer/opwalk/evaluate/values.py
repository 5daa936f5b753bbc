"""What the evaluator can know. Numbers, text, None and tuples stand for themselves.

All that can change is a `Cell` around something that cannot, so one journal undoes a side of a fork.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple, NoReturn, TypeVar

Value = Any
_MOST_OPTIONS = 32
now = count().__next__  # orders the making of cells
_CODE: set[type] = set()
Kind = TypeVar("Kind", bound=type)


def code(kind: Kind) -> Kind:
    """Marks a kind of value as a function, a module or a class."""
    _CODE.add(kind)
    return kind


class UndecidedError(Exception):
    """A primitive needed to know a value that is unknown, so its own result is unknown."""


class CppType(NamedTuple):
    name: str
    arguments: tuple[Value, ...] = ()


class Unknown:
    """Arithmetic passes it on and a decision raises, so primitives are written as if all were known."""

    __slots__ = ("options", "outside", "type", "why")

    def __init__(
        self,
        why: str = "",
        type: CppType | None = None,
        *,
        options: tuple[Value, ...] = (),
        outside: str = "",
    ) -> None:
        self.options = options  # it is one of these, some of which are code: see `one_of`
        self.outside = outside  # its dotted name, if it is from a Python package that is not in the trees
        self.why = why  # what would have to be known
        self.type = type

    def _same(self, *_: object) -> Any:
        return self

    def _undecided(self, *_: object) -> NoReturn:
        raise UndecidedError(self.why)

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __rfloordiv__ = _same
    __mod__ = __rmod__ = __neg__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _same
    __bool__ = __index__ = __int__ = __float__ = __iter__ = __len__ = __getitem__ = __hash__ = _undecided

    def __repr__(self) -> str:
        return "?"


UNKNOWN: Any = Unknown()


def is_known(value: Value) -> bool:
    return type(value) is not Unknown


class Cell:
    """A variable, a field, or the changing part of an object."""

    __slots__ = ("born", "source", "type", "value")

    def __init__(self, value: Value, type: CppType | None = None) -> None:
        self.value = value
        self.born = now()
        self.type = type  # as declared
        self.source: Any = None  # the visit whose result it was last given


def latent(value: Value = UNKNOWN) -> Cell:
    """For a variable or a field that is only noticed now, but was there before any fork."""
    cell = Cell(value)
    cell.born = -1
    return cell


class Items(Cell):
    """A list or a vector: its value is a tuple, or unknown."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Value]:
        yield from self.value

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, at: Any) -> Value:
        return self.value[at]


class Part(Cell):
    """A place inside another cell's value, which can be referred to and assigned."""

    __slots__ = ("whole",)
    whole: Cell

    def whole_with(self, value: Value) -> Value:
        raise NotImplementedError


class Held(Part):
    """What an optional holds."""

    __slots__ = ()

    def __init__(self, optional: Cell) -> None:
        self.whole, self.type, self.source = optional, None, optional.source

    @property
    def value(self) -> Value:
        optional = self.whole.value
        return optional.value if type(optional) is Maybe and optional.value is not None else UNKNOWN

    def whole_with(self, value: Value) -> Value:
        return Maybe(value)


class Slot(Part):
    """One item of a list."""

    __slots__ = ("at",)

    def __init__(self, items: Items, at: Value) -> None:
        self.whole, self.at = items, at.number if type(at) is Enumerator else at
        held = items.type.arguments[0] if items.type and items.type.arguments else None
        self.type, self.source = held if type(held) is CppType else None, None

    @property
    def is_placed(self) -> bool:
        return (
            is_known(listed := self.whole.value) and isinstance(self.at, int) and 0 <= self.at < len(listed)
        )

    @property
    def value(self) -> Value:
        listed = self.whole.value
        return listed[self.at] if self.is_placed else Unknown(getattr(listed, "why", ""), self.type)

    def whole_with(self, value: Value) -> Value:
        old = self.whole.value
        if self.is_placed:
            return (*old[: self.at], value, *old[self.at + 1 :])
        return tuple(join(each, value) for each in old) if is_known(old) else old


class Char(int):
    """A number that prints as its letter."""

    def __str__(self) -> str:
        return chr(self)


class Pairs(Cell):
    """A dictionary or a map: its value is a dict that is replaced, never changed."""

    __slots__ = ()


class Braces(tuple[Value, ...]):
    """`{a, b}`, until a declared type says what it makes."""


class Maybe(NamedTuple):
    """An optional. It is empty when it holds None."""

    value: Value = None


class Enumerator(NamedTuple):
    enum: str  # qualified
    name: str
    number: Value = UNKNOWN

    def __hash__(self) -> int:
        """A dtype is often a key in a table."""
        return hash(self[:2])


class Pointer(NamedTuple):
    cell: Cell


class Position(NamedTuple):
    """An iterator or a pointer into `Items`."""

    items: Items
    at: Value


class Address(NamedTuple):
    """A pointer to data, which no description holds."""

    type: CppType | None
    memory: object = None  # what it points into, if that is known
    offset: Value = UNKNOWN  # in bytes


class Instance:
    """An object of a class in the source, or of one that a framework's primitives stand in for."""

    __slots__ = ("fields", "type")

    def __init__(self, type: Any, /, **fields: Value) -> None:
        self.type = type
        self.fields = {name: Cell(value) for name, value in fields.items()}

    def __getitem__(self, field: str) -> Value:
        return self.fields[field].value


class Described(Cell):
    """A framework's own changing value, such as a tensor. Its value is a named tuple."""

    __slots__ = ()
    cpp_name: str
    python_name: str  # in the framework's package


@code
class Bound(NamedTuple):
    """Something that a primitive made to be called."""

    call: Callable[..., Value]


def same(a: Value, b: Value) -> bool:
    """Whether nothing could tell them apart."""
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if type(a) is Unknown:
        return a.outside == b.outside and same(a.options, b.options)
    return bool(a == b)


def is_code(value: Value) -> bool:
    """Whether it is, or holds, a function, a module, a class or an object of a Python class."""
    kind = type(value)
    if kind is Unknown:
        return bool(value.options or value.outside)
    if kind in (Items, Pairs):
        return is_code(tuple(held.values()) if type(held := value.value) is dict else held)
    if kind is tuple:
        return any(map(is_code, value))
    return (type(value.type) if kind is Instance else kind) in _CODE


def options_of(value: Value) -> tuple[Value, ...]:
    return (type(value) is Unknown and value.options) or (value,)


def one_of(values: Iterable[Value]) -> Value:
    """Where other values would become unknown, code is kept, so that a call can go to each."""
    options: list[Value] = []
    for option in (option for value in values for option in options_of(value)):
        if not any(same(option, other) for other in options):
            options.append(option)
    if len(options) == 1:
        return options[0]
    if len(options) <= _MOST_OPTIONS and any(map(is_code, options)):
        return Unknown(options=tuple(options))
    return next((each for each in options if type(each) is Unknown and not is_code(each)), UNKNOWN)


def join(a: Value, b: Value, depth: int = 0) -> Value:
    """What is known of a value that may be either."""
    if same(a, b):
        return a
    kind = type(a)
    if kind is not type(b) or depth > 6:
        return one_of((a, b))
    if isinstance(a, Cell) and kind is not Cell:
        return kind(join(a.value, b.value, depth + 1), a.type)
    if kind is Maybe and (a.value is None or b.value is None):
        return UNKNOWN
    if (
        isinstance(a, tuple)
        and len(a) == len(b)
        and (kind in (tuple, Braces, Maybe, Address) or hasattr(a, "is_joinable") or hasattr(a, "cpp_name"))
    ):
        if isinstance(a, Address):
            return Address(a.type if a.type == b.type else None)
        return tuple.__new__(kind, (join(x, y, depth + 1) for x, y in zip(a, b, strict=True)))
    if kind is Instance and same(a.type, b.type):
        shared = a.fields.keys() & b.fields.keys()
        return Instance(a.type, **{name: join(a[name], b[name], depth + 1) for name in shared})
    return one_of((a, b))


def shown(value: Value) -> str:
    """As a message or a condition prints it."""
    if isinstance(value, Enumerator | CppType):
        return value.name
    if isinstance(value, Maybe):
        return "nullopt" if value.value is None else shown(value.value)
    if type(value) is Items or type(value) in (tuple, Braces):
        return f"[{', '.join(map(shown, value))}]" if is_known(getattr(value, "value", ())) else "?"
    if isinstance(value, float):
        return f"{value:g}"
    return str(value) if value is None or "__str__" in vars(type(value)) or isinstance(value, int) else "?"
