"""What one run did, independent of any source tree, and its file format (docs/live.md)."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from opwalk.errors import InputError
from opwalk.model import NodeKind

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


def save(recording: Recording, path: Path) -> None:
    """Replaces `path` only once the whole recording is written."""
    document = {
        "opwalk_recording": FORMAT,
        **{name: getattr(recording, name) for name in _HEAD},
        "frames": [frame._asdict() for frame in recording.frames],
        "calls": [[getattr(call, name) for name in Call.__slots__] for call in recording.calls],
    }
    target = path.resolve()
    in_place = target.exists() and not target.is_file()  # a pipe or a device must not be replaced
    draft = target if in_place else target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_text(json.dumps(document, separators=(",", ":")) + "\n", encoding="ascii")
        if not in_place:
            draft.replace(target)
    except OSError as error:
        if not in_place and draft.exists():
            draft.unlink()
        raise InputError(f"cannot save the recording to {path}: {error.strerror}") from error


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
