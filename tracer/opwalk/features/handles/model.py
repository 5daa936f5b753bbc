"""What --handles found: the `handles` section of a recording and of its JSON (docs/handles.md)."""

from dataclasses import asdict, dataclass, is_dataclass
from typing import Any, Literal, get_args, get_origin, get_type_hints

from opwalk.base.errors import InputError


@dataclass(frozen=True)
class Event:
    """TensorImpls and Storages are numbered from 1, and 0 means none."""

    kind: Literal["copy", "move", "release", "free", "return", "write", "call"]
    # The handle that gains or loses the TensorImpl, and where it is copied or moved from.
    handle: str = ""
    source: str = ""
    operator: str = ""
    impl: int = 0
    storage: int = 0
    # The TensorImpl's count after the event.
    count: int = 0
    new_impl: bool = False
    new_storage: bool = False


@dataclass(frozen=True)
class TensorState:
    impl: int
    variables: list[str]
    references: list[str]
    # The handles to it that autograd holds.
    autograd: list[str]
    count: int
    storage: int
    storage_count: int
    version: int
    # For a view, the TensorImpl that it holds as its base.
    base: int
    device: str
    values: str
    requires_grad: bool
    grad_fn: str
    grad: str


@dataclass(frozen=True)
class Step:
    """One statement, or the part of it before or after a call. The state is as it was at the end."""

    line: int
    source: str
    function: str
    # 1 in main, 2 in a function that main called.
    depth: int
    resumed: bool
    events: list[Event]
    tensors: list[TensorState]
    # Variables that hold nothing: moved from, or never given a value.
    undefined: list[str]
    # False if the program ended during this step, in which case the state is unknown.
    finished: bool


@dataclass(frozen=True)
class Handles:
    steps: list[Step]
    truncated: bool


def to_json(handles: Handles) -> dict[str, Any]:
    return asdict(handles)


def from_json(section: dict[str, Any]) -> Handles:
    handles: Handles = _decode(Handles, section)
    return handles


def _decode(expected: Any, value: Any) -> Any:
    if isinstance(expected, type) and is_dataclass(expected) and isinstance(value, dict):
        return expected(
            **{name: _decode(hint, value.get(name)) for name, hint in get_type_hints(expected).items()}
        )
    if get_origin(expected) is list and isinstance(value, list):
        return [_decode(get_args(expected)[0], item) for item in value]
    if type(value) is expected or (get_origin(expected) is Literal and value in get_args(expected)):
        return value
    raise InputError(f"the recording's handles are damaged: unexpected value {value!r:.60}")
