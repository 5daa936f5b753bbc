"""What one run did, independent of any source tree, and its file format (docs/live.md)."""

import json
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from opwalk.base.errors import InputError
from opwalk.base.model import NodeKind

FORMAT = 1
Method = Literal["python", "native", "profiler", "engine"]
Status = Literal["finished", "raised", "crashed", "budget", "interrupted"]
Ending = Literal["returned", "raised", "unfinished"]


class Frame(NamedTuple):
    """One function, as far as the running process can tell."""

    kind: NodeKind
    name: str
    qualified: str
    # The demangled symbol, with template arguments and parameters.
    symbol: str = ""
    library: str = ""
    # A Python function's path, or the base name of a static C++ function's source file.
    file: str = ""
    line: int | None = None
    plumbing: bool = False
    generated: bool = False
    # Set if this frame hands over to an operator's kernel: the dispatch key, or "" if that is unknown.
    key: str | None = None
    # Other functions that the linker gave the same address.
    aliases: tuple[str, ...] = ()


@dataclass(slots=True)
class Call:
    """One entry into a frame. Times are nanoseconds since the first call."""

    frame: int
    # An earlier call, or None at the top of a thread.
    parent: int | None
    thread: int
    start: int
    end: int
    ending: Ending = "returned"
    # Later calls of this function, in the same inner loop, went unrecorded.
    looped: bool = False
    # Shapes, dtypes, devices or bytes copied.
    detail: str = ""


@dataclass
class Recording:
    code: str
    method: Method = "python"
    # The package that was traced, "torch" or "reftensor", and its version.
    framework: str | None = None
    version: str | None = None
    status: Status = "finished"
    # Why the run did not finish.
    message: str = ""
    notes: list[str] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    # The handle counts of a C++ snippet.
    handles: dict[str, Any] | None = None


_TEXT, _NUMBER = (str,), (int,)
_FLAG, _NONE = (bool,), (type(None),)
_HEAD = {"code": _TEXT, "method": Method, "framework": _TEXT + _NONE, "version": _TEXT + _NONE}
_HEAD |= {"status": Status, "message": _TEXT, "notes": (list,), "handles": (dict, *_NONE)}
_FRAME = (NodeKind, *[_TEXT] * 5, _NUMBER + _NONE, _FLAG, _FLAG, _TEXT + _NONE, (list,))
_CALL = (_NUMBER, _NUMBER + _NONE, _NUMBER, _NUMBER, _NUMBER, Ending, _FLAG, _TEXT)


# A recording never makes way for one of a run that went worse.
_MERIT = {"finished": 2, "budget": 1, "interrupted": 1}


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
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return ""
    is_recording = isinstance(document, dict) and isinstance(document.get("opwalk_recording"), int)
    return str(document.get("status")) if is_recording else ""


def save(recording: Recording, path: Path) -> bool:
    """Replaces `path` only once the whole recording is written. False if a better one is there, and stays."""
    if check_destination(path) > _MERIT.get(recording.status, 0):
        return False
    document = {
        "opwalk_recording": FORMAT,
        **{name: getattr(recording, name) for name in _HEAD},
        "frames": [frame._asdict() for frame in recording.frames],
        "calls": [[getattr(call, name) for name in Call.__slots__] for call in recording.calls],
    }
    text = json.dumps(document, separators=(",", ":")) + "\n"
    try:
        if _is_stream(path):
            path.write_text(text, encoding="ascii")
        else:
            _replace(path.resolve(), text)
    except OSError as error:
        raise InputError(f"cannot save the recording to {path}: {error.strerror}") from error
    return True


def _replace(target: Path, text: str) -> None:
    draft = target.with_name(f".opwalk-{os.urandom(6).hex()}")
    try:
        with draft.open("x", encoding="ascii") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(text)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: Path) -> Recording:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the recording {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a whole recording: {error}") from error
    version = document.get("opwalk_recording") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not a recording; `opwalk run --save` writes one")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, and this opwalk reads up to {FORMAT}; upgrade opwalk")
    try:
        return _parse(document)
    except KeyError as error:
        raise InputError(f"{path} is a damaged recording: {error} is missing") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged recording: {error}") from error


def _parse(document: dict[str, Any]) -> Recording:
    document.setdefault("handles", None)
    head = {name: document[name] for name in _HEAD}
    _checked(head.values(), _HEAD.values())
    recording = Recording(**head)
    _checked(recording.notes, [_TEXT] * len(recording.notes))
    for row in document["frames"]:
        frame = Frame(*_checked([row[name] for name in Frame._fields], _FRAME))
        _checked(frame.aliases, [_TEXT] * len(frame.aliases))
        recording.frames.append(frame._replace(aliases=tuple(frame.aliases)))
    for index, row in enumerate(document["calls"]):
        call = Call(*_checked(row, _CALL))
        if not 0 <= call.frame < len(recording.frames) or not (
            call.parent is None or 0 <= call.parent < index
        ):
            raise ValueError(f"call {index} refers to a frame or parent that does not exist")
        recording.calls.append(call)
    return recording


def _checked(values: Any, expected: Any) -> Any:
    """Each expectation is a tuple of types, or a Literal of the values allowed."""
    if len(values) != len(expected):
        raise ValueError(f"expected {len(expected)} fields, found {len(values)}")
    for value, allowed in zip(values, expected, strict=True):
        if not (isinstance(value, allowed) if isinstance(allowed, tuple) else value in get_args(allowed)):
            raise ValueError(f"unexpected value {value!r:.60}")
    return values
