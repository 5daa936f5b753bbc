"""What a paste says besides its message's words, looked up in the trees."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from opwalk.base.diagnosis import Frame
from opwalk.base.model import Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.features.explain.clues import Location
from opwalk.features.explain.diagnose.calls import Operation, called_on, operations
from opwalk.features.explain.rules import Context
from opwalk.query.operators import bound_operators
from opwalk.query.rules import rules_of

_RAISES_ANEW = re.compile(r"raise [\w.]*[A-Z]\w*\b|assert ")
_CUDA_WORDS = re.compile(r"cublas|cudnn|cusolver|cusparse|nccl")
_TELLING_FRAMES = 3


class Calls(NamedTuple):
    """What a traceback's lines call."""

    starts: Sequence[Node] = ()  # the innermost line's callees
    innermost: Sequence[Operation] = ()
    # Of the line that entered the framework, which knows more of the arguments.
    users: Sequence[Operation] = ()

    @property
    def gives_out(self) -> bool:
        """The innermost line passes `out=`."""
        calls = (each.syntax for each in self.innermost if isinstance(each.syntax, ast.Call))
        return any(keyword.arg == "out" for call in calls for keyword in call.keywords)


class Scene(NamedTuple):
    message: str
    exception: str
    locations: Sequence[Location]
    python: Sequence[Frame]  # both innermost first
    native: Sequence[Frame]
    device: str | None
    calls: Calls
    is_this_release: bool

    @property
    def is_warning(self) -> bool:
        return self.exception.endswith("Warning")

    @property
    def raising_frame(self) -> Frame | None:
        """The innermost, if its line makes the exception."""
        return next((frame for frame in self.python[:1] if _RAISES_ANEW.match(frame.code)), None)

    @property
    def is_users_own(self) -> bool:
        return self.raising_frame is not None and self.raising_frame.place is None


def calls_in(context: Context, python: Sequence[Frame], marks: Sequence[str]) -> Calls:
    """`marks` has, for each frame, the part of its line that carets point at."""
    if not python:
        return Calls()
    last = python[0]
    innermost = operations(context, last, marks[0])
    starts = [node for operation in innermost for node in operation.callees]
    if last.place and last.node and last.place.line != last.node.line:
        starts += called_on(context, last.place, last.node)
    outside = next((at for at, frame in enumerate(python) if not frame.place), 0)
    entered = {frame.node.id for frame in python[:outside] if frame.node}
    outer = operations(context, python[outside], marks[outside]) if outside else []
    return Calls(starts, innermost, [each for each in outer if entered & {n.id for n in each.callees}])


def device_in(
    context: Context, first_line: str, python: Sequence[Frame], native: Sequence[Frame]
) -> str | None:
    """Of two that are named, the one that is not the default. More are only a list."""
    placed = (context.device(frame.place.file) for frame in native if frame.place)
    if device := next(filter(None, placed), None):
        return device
    said = " ".join([first_line, *(frame.code for frame in python[:_TELLING_FRAMES])])
    words = set(re.findall(r"[a-z]+", _CUDA_WORDS.sub(" cuda ", said.lower())))
    named = [name for name in rules_of(context.store).devices if name in words]
    return named[-1] if 0 < len(named) <= 2 else None


def operator_in(context: Context, scene: Scene) -> Node | None:
    """The outermost on the stack, or else the one that the innermost line of Python names."""
    on_stack = [frame.node for frame in scene.native if frame.node and frame.node.kind == NodeKind.OPERATOR]
    if on_stack:
        return on_stack[-1]
    if len(scene.calls.innermost) != 1 or scene.is_users_own:
        return None
    overloads = bound_operators(context.store, scene.calls.starts[:1])
    fitting = [o for o in overloads if bool(o.traits & NodeTrait.OUT_VARIANT) == scene.calls.gives_out]
    return next(iter(fitting or overloads), None)
