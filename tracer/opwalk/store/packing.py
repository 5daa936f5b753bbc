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


def pack_facts(facts: Facts) -> bytes:
    import zstandard  # most queries read no facts

    return zstandard.compress(pack([facts]), 1)


def unpack_facts(kind: type[Facts], value: bytes) -> Facts:
    import zstandard

    return unpack(kind, zstandard.decompress(value))[0]
