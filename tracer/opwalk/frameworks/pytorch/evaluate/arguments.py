"""Picks the overload that Python's argument parser would, and gives its arguments their C++ form."""

import re
from collections.abc import Sequence

from opwalk.evaluate.rules import Use
from opwalk.evaluate.values import Enumerator, Items, Maybe, Value, is_known
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import device_named
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.frameworks.pytorch.read.schema import Argument, Schema
from opwalk.syntax.cpp import lower_expression

_MOST_FITS = 3
_LIST = re.compile(r"(.*)\[(\d*)\]")
_NUMBERS = (bool, int, float, complex)
_TAKES: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "SymInt": (int,),
    "DeviceIndex": (int,),
    "float": (int, float),
    "bool": (bool,),
    "str": (str,),
    "Scalar": _NUMBERS,
    "Tensor": (v.Tensor,),
    "Device": (v.Device, str),
    "Dimname": (str,),
}
_SPELLED = {"float": "double", "str": "c10::string_view"}
OPTION_NAMES = ("dtype", "layout", "device", "pin_memory")  # one `TensorOptions` stands for these
_KEYWORDS = {"input": "self", "axis": "dim", "keepdims": "keepdim"}
_NAMED_DEFAULTS = {
    "contiguous_format": v.CONTIGUOUS,
    "long": v.LONG,
    "strided": v.STRIDED,
    "True": True,
    "False": False,
    "None": None,
}


def default_of(use: Use, argument: Argument) -> Value:
    return _as_declared(_written_value(use, argument.default or "None"), argument.type)


def _written_value(use: Use, text: str) -> Value:
    if text in _NAMED_DEFAULTS:
        return _NAMED_DEFAULTS[text]
    if text[0] in "'\"":
        return text[1:-1]
    if text[0] == "[":
        return tuple(int(each) for each in re.findall(r"-?\d+", text))
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    if text[-1].isdigit() or text[-1] == ".":
        return float(text)
    return use.machine.run(lower_expression(f"at::Reduction::{text}"), use.machine.native_frame(use.frame))


def _as_declared(value: Value, declared: str) -> Value:
    if declared.endswith("?"):
        return (
            Maybe(None if value is None else _as_declared(value, declared[:-1])) if is_known(value) else value
        )
    if (listed := _LIST.fullmatch(declared)) and is_known(value):
        if type(value) not in (Items, tuple):
            value = (value,) * int(listed[2] or 1)
        items = value.value if type(value) is Items else value
        return Items(tuple(_as_declared(each, listed[1]) for each in items) if is_known(items) else items)
    if declared == "Tensor" and type(value) in _NUMBERS:
        return v.wrapped(value)
    if declared != "Tensor" and type(value) is v.Tensor:
        value = value.number
    return device_named(value) if declared == "Device" and type(value) is str else value


def _cost(value: Value, declared: str, takes_numbers: bool) -> int | None:
    """How badly the value fits the type; None if it does not."""
    if value is None:
        return 0 if declared.endswith("?") else None
    if not is_known(value):
        return 3 if declared.startswith("Dimname") else 1
    declared = declared.removesuffix("?")
    if listed := _LIST.fullmatch(declared):
        if type(value) not in (Items, tuple):
            return 1 if listed[2] and _cost(value, listed[1], False) == 0 else None
        items = value.value if type(value) is Items else value
        costs = [_cost(each, listed[1], False) for each in items] if is_known(items) else [1]
        return None if None in costs else max(filter(None, costs), default=0)
    if type(value) is Enumerator:
        return 0 if value.enum == f"c10::{declared}" else None
    if type(value) in _TAKES.get(declared, ()) or (
        declared == "Tensor" and takes_numbers and type(value) in _NUMBERS
    ):
        return int(declared == "Scalar")
    is_number = (
        type(value) is v.Tensor
        and declared in ("Scalar", "float", "int", "SymInt")
        and is_known(value.value.shape)
        and not value.dim
    )
    return 4 if is_number or (type(value) is bool and declared in ("int", "SymInt", "float")) else None


def _bound(
    schema: Schema, values: list[Value], keywords: dict[str, Value], is_method: bool
) -> dict[str, Value] | None:
    arguments = schema.arguments or ()
    positional = [argument for argument in arguments if not argument.keyword_only]
    positional.sort(key=lambda argument: not (is_method and argument.name == "self"))
    rest = positional[is_method:]
    if (
        len(rest) == 1
        and rest[0].type in ("int[]", "SymInt[]")
        and values[is_method:]
        and type(values[is_method]) not in (Items, tuple, Enumerator)
        # One unknown value may be a size or all of them.
        and (is_known(values[is_method]) or len(values) > is_method + 1)
    ):
        values = [*values[:is_method], tuple(values[is_method:])]
    names = {argument.name for argument in arguments}
    given = {name if name in names else _KEYWORDS.get(name, name): value for name, value in keywords.items()}
    outputs = [argument.name for argument in arguments if argument.is_output]
    if (out := given.pop("out", None)) is not None:
        given |= zip(outputs or ["out"], [out] if len(outputs) < 2 else out, strict=False)
    bound = dict(zip((argument.name for argument in positional), values, strict=False))
    is_whole = all(
        argument.name in bound
        or argument.name in given
        or argument.default is not None
        or (argument.keyword_only and argument.name in OPTION_NAMES)
        for argument in arguments
    )
    return (
        bound | given
        if is_whole and len(values) <= len(positional) and given.keys() <= names - bound.keys()
        else None
    )


def parser_order(operator: Operator) -> list[str]:
    """Among signatures that fit equally, the parser takes the first in the order of their C++ spelling."""
    order = []
    for argument in operator.schema.arguments or ():
        listed = _LIST.fullmatch(plain := argument.type.removesuffix("?"))
        spelled = f"{listed[1][0].upper()}{listed[1][1:]}List" if listed else _SPELLED.get(plain, plain)
        spelled = spelled.removeprefix("Sym") + "=" * (argument.default is not None)
        order.append("*" * argument.keyword_only + spelled)
    return order


def parsed(
    use: Use,
    overloads: Sequence[Operator],
    values: list[Value],
    keywords: dict[str, Value],
    *,
    is_method: bool,
    takes_numbers: bool,
) -> list[tuple[Operator, list[Value]]]:
    """The best fit; several if only what is unknown could tell them apart."""
    fits = []
    for operator in overloads:
        if (bound := _bound(operator.schema, values, keywords, is_method)) is not None:
            given = (each for each in operator.schema.arguments or () if each.name in bound)
            costs = [_cost(bound[each.name], each.type, takes_numbers) for each in given]
            if None not in costs:
                fits.append((sum(filter(None, costs)), operator, bound))
    least = min((cost for cost, _, _ in fits), default=0)
    is_open = not all(map(is_known, (*values, *keywords.values())))
    best = [(operator, bound) for cost, operator, bound in fits if cost == least][
        : _MOST_FITS if is_open else 1
    ]
    return [(operator, _completed(use, operator.schema, bound)) for operator, bound in best]


def _completed(use: Use, schema: Schema, bound: dict[str, Value]) -> list[Value]:
    return [
        _as_declared(bound[each.name], each.type) if each.name in bound else default_of(use, each)
        for each in schema.arguments or ()
    ]
