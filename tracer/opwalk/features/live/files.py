"""Saves and loads recordings; docs/json.md has the format."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec

from opwalk.base.errors import InputError
from opwalk.base.recording import Frame, Recording, Status
from opwalk.base.stored import replace_file
from opwalk.base.text import decode

FORMAT = 1
MARK = "opwalk_recording"
# In a file, a frame is an object, and no field has a default.
_StoredFrame: Any = msgspec.defstruct("Frame", Frame.__annotations__.items())
_Stored = msgspec.defstruct("Recording", (Recording.__annotations__ | {"frames": list[_StoredFrame]}).items())
# A recording never makes way for one of a run that went worse.
_MERIT: dict[str, int] = {Status.FINISHED: 2, Status.BUDGET: 1, Status.INTERRUPTED: 1}


def check_destination(path: Path) -> int:
    """Refuses a place where saving would fail or destroy something. Returns the merit of what is there."""
    problem, status = "", ""
    try:
        folder = Path(os.path.realpath(path)).parent
        if _is_stream(path):
            return 0
        if path.is_dir() or not folder.is_dir():
            problem = "not a file in an existing folder"
        elif not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            problem = "it is read-only"
        elif path.stat().st_size and not (status := _status_in(path)):
            problem = "that would overwrite a file that is not a recording"
    except FileNotFoundError:
        pass
    except OSError as error:
        problem = str(error.strerror)
    if problem:
        raise InputError(f"cannot save the recording to {path}: {problem}")
    return _MERIT.get(status, 0)


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()


def _status_in(path: Path) -> str:
    """Empty unless the file is a recording."""
    with path.open("rb") as stream:
        if b"{" not in stream.read(64):  # a checkpoint is too large to read for nothing
            return ""
    try:
        return str(_document(path).get("status"))
    except InputError:
        return ""


def save(recording: Recording, path: Path) -> bool:
    """Replaces `path` only once the whole recording is written. False if a better one is there, and stays."""
    if check_destination(path) > _MERIT.get(recording.status, 0):
        return False
    document = {MARK: FORMAT, **vars(recording), "frames": [frame._asdict() for frame in recording.frames]}
    # Not msgspec's own JSON, which refuses the surrogates that stand for a name's undecodable bytes.
    text = json.dumps(msgspec.to_builtins(document), separators=(",", ":")) + "\n"
    try:
        if _is_stream(path):
            path.write_text(text, encoding="ascii")
        else:
            replace_file(path, text.encode("ascii"))
    except OSError as error:
        raise InputError(f"cannot save the recording to {path}: {error.strerror}") from error
    return True


def load(path: Path, data: bytes | None = None) -> Recording:
    """`data` is the file's, if it has been read."""
    document = _document(path, data)
    if (version := document[MARK]) > FORMAT:
        raise InputError(f"{path} has format {version}, and this opwalk reads up to {FORMAT}; upgrade opwalk")
    try:
        fields = msgspec.structs.asdict(msgspec.convert({"handles": None} | document, _Stored))
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{path} is a damaged recording: {error}") from error
    frames = [Frame(*msgspec.structs.astuple(frame)) for frame in fields.pop("frames")]
    for index, call in enumerate(fields["calls"]):
        if not 0 <= call.frame < len(frames) or not (call.parent is None or 0 <= call.parent < index):
            raise InputError(f"{path} is a damaged recording: call {index} refers to no frame or no parent")
    return Recording(**fields, frames=frames)


def _document(path: Path, data: bytes | None = None) -> dict[str, Any]:
    try:
        data = path.read_bytes() if data is None else data
        if MARK.encode() not in data and (path.suffix == ".gz" or b'"traceEvents"' in data):
            raise InputError(f"{path} is not a recording; for a profiler's trace, use `opwalk profile`")
        document = json.loads(decode(data))
    except OSError as error:
        raise InputError(f"cannot read the recording {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a whole recording: {error}") from error
    if not (isinstance(document, dict) and isinstance(document.get(MARK), int)):
        raise InputError(f"{path} is not a recording from `opwalk run --save`: no integer `{MARK}` in it")
    return document
