"""Records as bytes. Equal records give equal bytes, which is how a refresh tells what has changed."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar, cast

from msgspec import msgpack

from opwalk.read.facts import Facts

Record = TypeVar("Record")
pack = msgpack.encode


@cache
def _decoder(kind: Any) -> Callable[[bytes], Any]:
    return msgpack.Decoder(list[kind]).decode


def unpack(kind: type[Record], value: bytes) -> list[Record]:
    return cast(list[Record], _decoder(cast(Any, kind))(value))


def pack_symbols(symbols: Iterable[tuple[str, object]]) -> dict[str, bytes]:
    grouped: dict[str, list[object]] = {}
    for key, symbol in symbols:
        grouped.setdefault(key, []).append(symbol)
    return {key: pack(group) for key, group in grouped.items()}


def compress(data: bytes) -> bytes:
    import zstandard  # not every query needs it

    return zstandard.compress(data, 1)


def decompress(value: bytes) -> bytes:
    import zstandard

    return zstandard.decompress(value)


def pack_facts(facts: Facts) -> bytes:
    return compress(pack([facts]))


def unpack_facts(kind: type[Facts], value: bytes) -> Facts:
    return unpack(kind, decompress(value))[0]
