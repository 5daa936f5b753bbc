"""Facts and symbols as bytes.

pickle calls back into Python for every named tuple, so the numerous kinds go through marshal as plain ones.
"""

import marshal
import pickle
from collections.abc import Iterable
from itertools import repeat
from typing import Any, TypeVar

import zstandard

from opwalk.link.symbols import FLAT_SYMBOLS
from opwalk.read.facts import Body, Facts, Function, Parameter, PythonName, Registration

Record = TypeVar("Record", bound=tuple[Any, ...])
# Later versions mark shared objects, so equal symbols would not always give equal bytes.
_REPEATABLE = 2
_COMPRESSOR = zstandard.ZstdCompressor(level=1, write_checksum=True)
_new = tuple.__new__


def _records(kind: type[Record], rows: Iterable[Iterable[Any]]) -> Iterable[Record]:
    return map(_new, repeat(kind), rows)


def pack_symbols(symbols: Iterable[tuple[str, Any]]) -> dict[str, bytes]:
    grouped: dict[str, list[Any]] = {}
    for key, symbol in symbols:
        grouped.setdefault(key, []).append(symbol)
    return {
        key: marshal.dumps([*map(tuple, group)], _REPEATABLE)
        if key.partition(":")[0] in FLAT_SYMBOLS
        else pickle.dumps(group)
        for key, group in grouped.items()
    }


def unpack_symbols(key: str, values: Iterable[bytes]) -> list[Any]:
    kind = FLAT_SYMBOLS.get(key.partition(":")[0])
    if kind is None:
        return [symbol for value in values for symbol in pickle.loads(value)]
    try:
        return [_new(kind, row) for value in values for row in marshal.loads(value)]
    except (ValueError, EOFError, TypeError) as error:
        raise pickle.UnpicklingError(error) from None


def pack_facts(facts: Facts) -> bytes:
    functions = [
        (
            *function[:4],
            [*map(tuple, function.parameters)],
            *function[5:10],
            function.body and tuple(function.body),
            [*map(tuple, function.registrations)],
            function.parameter_text,
        )
        for function in facts.functions
    ]
    rest = pickle.dumps(vars(facts) | {"functions": [], "python_names": []})
    return _COMPRESSOR.compress(marshal.dumps((functions, [*map(tuple, facts.python_names)], rest)))


def unpack_facts(value: bytes) -> Facts:
    functions, python_names, rest = marshal.loads(zstandard.decompress(value))
    facts = Facts("")
    vars(facts).update(pickle.loads(rest))
    facts.python_names += _records(PythonName, python_names)
    for row in functions:
        parameters = tuple(_records(Parameter, row[4]))
        body, registrations = row[10] and _new(Body, row[10]), tuple(_records(Registration, row[11]))
        facts.functions.append(
            _new(Function, (*row[:4], parameters, *row[5:10], body, registrations, row[12]))
        )
    return facts
