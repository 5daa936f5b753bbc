"""Text: decoded the same way everywhere, so that line numbers agree, and fitted for people."""

from collections.abc import Iterable, Iterator, Sequence

import webencodings


def decode(data: bytes) -> str:
    """UTF-8 unless a byte-order mark says otherwise, with every line ending as `\\n`."""
    text: str = webencodings.decode(data, webencodings.UTF8)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_pieces(pieces: Iterable[bytes]) -> Iterator[str]:
    """Likewise for a file that is too large to hold twice, with its line endings left as they are."""
    return iter(webencodings.iter_decode(pieces, webencodings.UTF8)[0])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 1, 0)] + "…"


def shorten_middle(text: str, width: int) -> str:
    """For names, which tend to share their start and differ at their end."""
    start = max(width - 1, 0) // 3
    return text if len(text) <= width else f"{text[:start]}…{text[len(text) - max(width - 1, 0) + start :]}"


def listed(names: Sequence[str], most: int) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")
