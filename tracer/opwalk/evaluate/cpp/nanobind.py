"""A call from Python of what nanobind binds, and Python's objects as C++ then sees them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from opwalk.base.model import EdgeKind, Node
from opwalk.evaluate.cpp.library import Home
from opwalk.evaluate.cpp.types import BOOL, SIZES, STRING
from opwalk.evaluate.cpp.variants import SOURCELESS_TYPES, as_type, is_of_type
from opwalk.evaluate.rules import Machine, Primitives, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Described, Items, Maybe, Pairs, Value, is_known
from opwalk.link.cpp.nanobind import bound_functions
from opwalk.link.cpp.types import LIST, TUPLE
from opwalk.link.symbols import python_id
from opwalk.read.cpp.lexical import clean
from opwalk.read.facts import Binding, BindingKind, BoundParameter, Function
from opwalk.syntax.cpp import lower_expression

_OBJECT = re.compile(r"(nb|nanobind)::\w+")
_REST, _OTHER_KEYWORDS = "::args", "::kwargs"


class Overload(NamedTuple):
    """One way of calling a bound name."""

    binding: Binding
    home: Home
    node: Node
    function: Function

    @property
    def is_member(self) -> bool:
        """The object is no parameter of a C++ method."""
        return "member" in self.function.specifiers or self.node.name.endswith(f"::{self.function.name}")

    @property
    def parameters(self) -> list[BoundParameter]:
        """One for each of the function's. A method's object has none of its own."""
        unnamed = len(self.function.parameters) - len(self.binding.parameters)
        return [*[BoundParameter("", "", False)] * unnamed, *self.binding.parameters]


def bindings_of(machine: Machine, qualified: str) -> list[tuple[Binding, Home]]:
    library = machine.cpp.library
    return [
        (binding, library.home(path, binding.scope))
        for path in dict.fromkeys(machine.store.symbols.binding_files(qualified))
        for binding in library.file(path).facts.bindings
        if binding.qualified == qualified
    ]


def overloads_of(machine: Machine, qualified: str) -> list[Overload]:
    found = []
    for binding, home in bindings_of(machine, qualified):
        if binding.kind == BindingKind.ALIAS:
            found += overloads_of(machine, binding.target) if binding.target != qualified else []
        elif binding.kind in (BindingKind.FUNCTION, BindingKind.PROPERTY):
            for target in bound_functions(home.file.facts, home.tree, home.file.callees, binding):
                node = machine.store.node(target)
                if machine.cpp.library.is_built(node) and (function := machine.cpp.library.definition(node)):
                    found.append(Overload(binding, home, node, function))
    return found


def bound_constant(machine: Machine, qualified: str) -> Value:
    """`NotImplemented` unless the name is bound to one."""
    for binding, home in bindings_of(machine, qualified):
        if binding.kind == BindingKind.CONSTANT:
            return _code(machine, binding.target, machine.cpp.templates.frame(home, {}))
    return NotImplemented


def call_bound(
    machine: Machine, frame: Frame, qualified: str, values: Sequence[Value], keywords: dict[str, Value]
) -> Value:
    """As nanobind does, it takes the first overload that the arguments fit."""
    overloads = overloads_of(machine, qualified)
    if not overloads:
        return UNKNOWN
    visit = frame.record(machine.store.node(python_id(qualified)))
    if (meant := overloads[0].binding.qualified) != qualified:
        alias = Frame(machine.cpp, visit, overloads[0].home)
        alias.line = visit.node.line or 0
        visit = alias.record(machine.store.node(python_id(meant)), EdgeKind.ALIAS)
    for overload in overloads:
        inner = Frame(machine.cpp, visit, overload.home)
        inner.line = overload.binding.line
        this, given = (values[0], values[1:]) if overload.is_member and values else (None, values)
        if (cells := _arguments(Use(machine, inner), overload, given, keywords)) is not None:
            bound = inner.record(overload.node, EdgeKind.BIND)
            visit.result = _for_python(machine.cpp.enter(bound, cells, this=this))
            return visit.result
    visit.cut = "no signature fits these arguments"
    visit.signatures = tuple(each.binding.signature or each.node.signature for each in overloads)
    return UNKNOWN


def _code(machine: Machine, code: str, frame: Frame) -> Value:
    return machine.run(lower_expression(clean(code), frame.line), frame)


def _arguments(
    use: Use, overload: Overload, values: Sequence[Value], keywords: dict[str, Value]
) -> list[Cell] | None:
    left, spare, cells = list(values), dict(keywords), []
    value: Value
    for declared, bound in zip(overload.function.parameters, overload.parameters, strict=False):
        if declared.type.endswith(_REST):
            value, left = tuple(left), []
        elif declared.type.endswith(_OTHER_KEYWORDS):
            value, spare = Pairs(spare), {}
        elif left and not bound.is_keyword_only:
            value = left.pop(0)
        elif bound.name in spare:
            value = spare.pop(bound.name)
        elif bound.default:
            cells.append(Cell(_code(use.machine, bound.default, use.frame)))
            continue
        else:
            return None
        wanted = use.machine.cpp.type_of(declared.type, use.frame)
        if not _may_be(value, wanted, use.machine):
            return None
        cells.append(Cell(value if _OBJECT.fullmatch(declared.type) else _for_cpp(value, wanted)))
    return None if left or spare else cells


def _may_be(value: Value, wanted: CppType | None, machine: Machine) -> bool:
    """Only what nanobind is sure to refuse is refused."""
    if wanted is None or not is_known(value):
        return True
    if wanted.name in SIZES:
        return isinstance(value, int | Described) or (
            type(value) is float and wanted.name in ("float", "double")
        )
    if (
        wanted.name in (LIST, STRING, BOOL)
        or wanted.name == machine.cpp.library.signatures.headers.conventions.types.tensor.name
    ):
        return is_of_type(value, CppType(wanted.name)) is not False
    return True


def _for_cpp(value: Value, wanted: CppType | None) -> Value:
    """A sequence is copied into a vector, or a pair."""
    items = value.value if type(value) is Items else value
    if type(items) is not tuple:
        return value
    parts = tuple(_for_cpp(each, None) for each in items)
    return parts if wanted and wanted.name == TUPLE else Items(parts)


def _for_python(value: Value) -> Value:
    value = value.value if type(value) is Maybe else value
    return tuple(map(_for_python, value)) if type(value) is tuple else value


def _cast(use: Use, value: Value, *_: Value) -> Value:
    is_object = not use.types or not is_known(use.types[0]) or use.types[0].name in SOURCELESS_TYPES
    return value if is_object else as_type(use, _for_cpp(value, use.types[0]))


def _attribute(use: Use, subject: Value, name: str) -> Value:
    return getattr(subject, name) if type(subject) is slice else UNKNOWN


NANOBIND = Primitives()
NANOBIND.table(
    "nb::",
    {
        "none": lambda use: None,
        "ellipsis": lambda use: ...,
        "slice": lambda use, *bounds: slice(*bounds),
        "cast steal borrow": _cast,
        "isinstance": lambda use, value: is_of_type(value, use.types[0]),
        "make_tuple": lambda use, *parts: parts,
        "tuple": lambda use, items: tuple(items),
        "len": lambda use, items: len(items),
        "getattr": _attribute,
        "hasattr ndarray_check": lambda use, value, *_: False if is_known(value) else value,
    },
)
NANOBIND.table(
    "",
    {
        "PyIndex_Check": lambda use, value: isinstance(value, int) if is_known(value) else value,
        "PyNumber_Index": lambda use, value: value,
        "::operator[]": lambda use, at: use.this[at],
        "::size": lambda use: len(use.this),
    },
)
# Any value may be a Python object. A framework adds these to its own classes.
OBJECT_METHODS = {
    "is_none": lambda use: use.this is None if is_known(use.this) else use.this,
    "is": lambda use, other: use.this is other if is_known(other) else other,
    "is_valid": lambda use: True,
    "ptr": lambda use: use.this,
}
NANOBIND.table(":: number:: list:: string::", OBJECT_METHODS)
