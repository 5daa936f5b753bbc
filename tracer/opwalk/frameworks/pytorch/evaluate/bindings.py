"""The argument parser, for a hand-written binding whose signatures no schema states."""

import re

from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Instance, Unknown, Value, is_known

BINDINGS = Primitives()
_PARSER, PARSED = CppType("torch::PythonArgParser"), CppType("parsed arguments")
_ARGUMENTS = CppType("torch::PythonArgs")
_PARAMETER = re.compile(r"(\*)|(\w+)(?:=([^,]+))?(?=,|$)")
_DEFAULTS = {"None": None, "True": True, "False": False}


def _bound(signature: str, given: tuple[Value, ...], keywords: dict[str, Value]) -> list[Value] | None:
    values, left, spare, is_positional = [], list(given), dict(keywords), True
    for star, name, default in _PARAMETER.findall(signature.partition("(")[2].rpartition(")")[0]):
        if star:
            is_positional = False
        elif left and is_positional:
            values.append(left.pop(0))
        elif name in spare or default:
            values.append(spare.pop(name, _DEFAULTS.get(default, UNKNOWN)))
        else:
            return None
    return None if left or spare else values


def _parse(use: Use, *arguments: Value) -> Value:
    """By count and by name alone, so it is unknown where types would have to decide."""
    given, keywords, _ = arguments[-3:]
    if not is_known(given):
        return Unknown(type=_ARGUMENTS)
    bound = [_bound(signature, given, keywords.value) for signature in use.this["signatures"]]
    fits = [(at, values) for at, values in enumerate(bound) if values is not None]
    return (
        Instance(PARSED, idx=fits[0][0], values=tuple(fits[0][1]))
        if len(fits) == 1
        else Unknown(type=_ARGUMENTS)
    )


@BINDINGS.add("PyArg_", "ParseTuple ParseTupleAndKeywords")
def _parse_for_cpython(use: Use, *given: Value) -> bool:
    """The call is taken to be well formed. What it stores through its pointers is unknown."""
    use.machine.cpp.unfollowed([*map(Cell, given)])
    return True


def parsed_argument(parsed: Instance, accessor: str, arguments: list[Value]) -> Value:
    if accessor == "has_torch_function":
        return False
    if not arguments or type(at := arguments[0]) is not int or not 0 <= at < len(parsed["values"]):
        return UNKNOWN
    value = parsed["values"][at]
    return (value is None or (value is UNKNOWN and UNKNOWN)) if accessor == "isNone" else value


BINDINGS.table(
    f"{_PARSER.name}::",
    {"PythonArgParser": lambda use, *given: Instance(_PARSER, signatures=_texts(given)), "parse": _parse},
)
BINDINGS.table("", {"THPVariable_Unpack torch::autograd::utils::wrap": lambda use, value: value})


def _texts(given: tuple[Value, ...]) -> tuple[Value, ...]:
    return tuple(given[0]) if isinstance(given[0], tuple) else given
