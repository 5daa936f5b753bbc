"""Records as bytes. Equal records give equal bytes, which is how a refresh tells what has changed."""

import zlib
from array import array
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar, cast

from msgspec import msgpack

from opwalk.link.table import subject_of
from opwalk.read.facts import Facts

Record = TypeVar("Record")
pack = msgpack.encode


class LinkResult(NamedTuple):
    """One file's rows in the graph's tables."""

    nodes: list[tuple[Any, ...]]
    edges: list[tuple[int, str, bytes]]
    callers: list[tuple[int, str, int, str]]
    gaps: bytes | None
    link_keys: bytes
    is_finished: bool  # nothing is left postponed
    has_failed: bool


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


def key_hashes(keys: Iterable[str]) -> "array[int]":
    """The symbols that a file depends on. A collision costs only some needless work."""
    return array("I", set(map(_key_hash, keys)))


@lru_cache(maxsize=65536)
def _key_hash(key: str) -> int:
    return zlib.crc32(subject_of(key).encode(errors="replace"))
