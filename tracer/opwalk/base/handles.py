"""What --handles found: the `handles` section of a recording and of its JSON (docs/json.md)."""

from enum import StrEnum, auto

from msgspec import Struct


class Action(StrEnum):
    COPY = auto()
    MOVE = auto()
    RELEASE = auto()
    FREE = auto()
    RETURN = auto()
    WRITE = auto()
    CALL = auto()


class HandleEvent(Struct, frozen=True):
    """Impls and storages are numbered from 1, and 0 means none."""

    kind: Action
    handle: str  # the handle that gains or loses the impl, and where it is copied or moved from
    source: str
    operator: str
    impl: int
    storage: int
    count: int  # the impl's count after the event
    new_impl: bool
    new_storage: bool


class TensorState(Struct, frozen=True):
    impl: int
    variables: list[str]
    references: list[str]
    autograd: list[str]  # the handles to it that autograd holds
    count: int
    storage: int
    storage_count: int
    version: int
    base: int  # for a view, the impl that it holds as its base
    device: str
    values: str
    requires_grad: bool
    grad_fn: str
    grad: str


class Statement(Struct, frozen=True):
    """One statement, or the part of it before or after a call. The state is as it was at the end."""

    line: int
    source: str
    function: str
    depth: int  # 1 in main, 2 in a function that main called
    resumed: bool
    events: list[HandleEvent]
    tensors: list[TensorState]
    undefined: list[str]  # variables that hold nothing: moved from, or never given a value
    finished: bool  # false if the program ended during this step, in which case the state is unknown


class Handles(Struct, frozen=True):
    steps: list[Statement]
    truncated: bool
