"""Opens a trace or a recording, plain or gzipped."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from opwalk.base import limits
from opwalk.base.errors import InputError
from opwalk.base.progress import Progress
from opwalk.base.recording import Recording
from opwalk.base.text import decode_pieces
from opwalk.features.live import files as recordings
from opwalk.features.profile.events import NoEventsError, Timeline
from opwalk.features.profile.rules import ProfileRules

_PIECE, _PROGRESS_STEP = 1 << 20, 1 << 16
_GZIP = b"\x1f\x8b"
_JSON = re.compile(rb"\s*(\{|\[|\Z)")
# Profilers write names from memory that is no longer theirs, control characters and all.
_CONTROLS_TO_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)


def load(path: Path, rules: ProfileRules, progress: Progress) -> Timeline | Recording:
    data = _read(path, str(path), progress)
    if f'"{recordings.MARK}"'.encode() in data[:_PIECE]:
        return recordings.load(path, bytes(data))
    return _with_events(data, rules, str(path), progress)


def load_trace(path: Path, rules: ProfileRules, title: str, progress: Progress) -> Timeline:
    return _with_events(_read(path, title, progress), rules, title, progress)


def _with_events(data: bytearray, rules: ProfileRules, title: str, progress: Progress) -> Timeline:
    timeline = rules.read(data, title, progress)
    if not (timeline.calls or timeline.work):
        raise NoEventsError(f"{title} holds no operator or kernel events", [rules.no_events])
    return timeline


def _read(path: Path, title: str, progress: Progress) -> bytearray:
    """As UTF-8. It is read in pieces, since two copies of a trace may not fit in memory."""
    data = bytearray()
    try:
        with path.open("rb") as file:
            for text in decode_pieces(_pieces(file, title, progress)):
                data += text.encode().translate(_CONTROLS_TO_SPACES)
                _refuse_large(len(data), title)
                if not _JSON.match(data[:_PIECE]):
                    raise InputError(
                        f"{title} is not a trace: it is not JSON", ["A script's name ends in .py."]
                    )
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{title} is cut short or damaged: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {title}: {error.strerror}") from None
    if not data:
        raise InputError(f"{title} is empty")
    return data


def _pieces(file: io.BufferedReader, title: str, progress: Progress) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size
    _refuse_large(size, title)
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
    for piece in iter(partial(stream.read, _PIECE), b""):
        if size:  # a pipe has none
            progress("Reading the trace", file.tell() // _PROGRESS_STEP, size // _PROGRESS_STEP + 1)
        yield piece


def _refuse_large(size: int, title: str) -> None:
    if size > limits.TRACE_BYTES:
        raise InputError(f"{title} holds over {limits.TRACE_BYTES >> 30} GiB; record fewer steps")
