"""A source file's bytes, and the name it goes by when its own is not UTF-8."""

import os
import re
from pathlib import Path

from opwalk.base import limits

_UNDECODED = re.compile("[\ud800-\udfff]")
_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")


def storable(path: str) -> str:
    """Bytes that are not UTF-8 are spelled `\\xe9`, so that the index and JSON can hold the path."""
    return path if path.isascii() else _UNDECODED.sub(lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", path)


def on_disk(root: Path, path: str) -> Path:
    """The file that a `storable` path stands for."""
    if path.isascii() and ("\\x" not in path or os.path.lexists(root / path)):
        return root / path
    spelled = _ESCAPED_BYTE.sub(lambda byte: chr(0xDC00 + int(byte[1], 16)), path)
    return root / os.fsdecode(spelled.encode("utf-8", "surrogateescape"))


def read_source(root: Path, path: str) -> bytes:
    """Raises OSError. Reads no more than the stated size, since a link may lead to an endless file."""
    file = on_disk(root, path)
    size = file.stat().st_size
    if size > limits.FILE_BYTES:
        raise OSError(0, f"it is larger than {limits.FILE_BYTES >> 20} MiB")
    if not size:
        return b""
    with file.open("rb") as opened:
        return opened.read(size)
