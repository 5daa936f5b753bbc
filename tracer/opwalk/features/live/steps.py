"""Turns a recording's calls into the tree that views show: plumbing set aside, repeats collapsed."""

from collections.abc import Callable

from opwalk.base.model import Node, NodeKind
from opwalk.base.recording import GAP, Call, Frame, Recording
from opwalk.base.run import Step
from opwalk.features.live import naming

# The longest run of different calls that is recognised as one loop body.
_MAX_PERIOD = 24
_LANDMARKS = ("operator", "kernel", "stub", "derivative", "external", "python")


class StepRules:
    """What a framework's names say about which calls to show."""

    packages: tuple[str, ...] = ()  # in Python
    namespaces: tuple[str, ...] = ()  # how its C++ names start
    # For a lazy framework: the titles of what is asked for, and of what is deferred.
    parts: tuple[str, ...] = ()

    def is_users_code(self, frame: Frame) -> bool:
        """Python that is neither the framework's nor another installed package's."""
        installed = "-packages/" in frame.file or frame.library.partition(".")[0] in self.packages
        return frame.kind == "python" and not frame.plumbing and not installed

    def is_essential(self, frame: Frame) -> bool:
        """Whether a function does an operator's own work, rather than help with it."""
        return False

    def is_deferred(self, frame: Frame) -> bool:
        """Whether the second of the `parts` starts here."""
        return False

    def resumes(self, frame: Frame, operator: Node) -> bool:
        """Whether a kernel hands its call back to `operator` through this frame, for the next key."""
        return False

    def repeats_operator(self, frame: Frame) -> bool:
        """Whether its detail only tells again of an operator's call."""
        return False


def build_steps(recording: Recording, rules: StepRules, is_plumbing: Callable[[Frame], bool]) -> list[Step]:
    frames, calls = recording.frames, recording.calls
    plumbing = [is_plumbing(frame) for frame in frames]
    nodes = [(_node(frame, False), _node(frame, True)) for frame in frames]
    weights = _weights(recording, plumbing)
    by_user = [rules.is_users_code(frame) for frame in frames]
    leads = _leading(recording, plumbing, by_user, _main_work(recording, plumbing, by_user, weights))
    top = Step(Node("", NodeKind.PYTHON, "", ""))
    # For each call: its step, the nearest step that is not plumbing, and the plumbing below that one.
    placed: list[tuple[Step, Step, tuple[Frame, ...]]] = []
    operators: dict[Step, Step] = {}
    for index, (call, leading) in enumerate(zip(calls, leads, strict=True)):
        frame = frames[call.frame]
        parent, owner, through = (top, top, ()) if call.parent is None else placed[call.parent]
        if rules.resumes(frame, (operator := operators.get(owner, owner)).node):
            owner = operator
        hidden = plumbing[call.frame] or _is_part_of(frame, owner)
        hidden = hidden or not (leading or _matters(frame, owner, through, rules))
        if frame == GAP:  # to hide it would join what is shown below it to a caller that was not seen
            hidden = not weights[index]
        step = Step(nodes[call.frame][hidden], frame, detail=call.detail, looped=call.looped)
        step.ending, step.thread = call.ending, call.thread
        if hidden:
            parent.children.append(step)
            placed.append((step, owner, (*through, frame)))
            if frame.key and owner.node.kind == "operator" and frame.key not in owner.keys:
                owner.keys.append(frame.key)
            if call.detail and not rules.repeats_operator(frame):
                owner.detail = owner.detail or call.detail
        else:
            step.through = through
            keys = [above.key for above in (owner.frame, *through) if above and above.key is not None]
            step.key = keys[-1] if keys and owner.node.kind in ("operator", "stub") else None
            step.incidental = not leading and not _is_own_work(frame, owner, rules)
            owner.children.append(step)
            operators[step] = step if frame.kind == "operator" else operators.get(owner, owner)
            placed.append((step, step, ()))
    shapes: dict[object, int] = {}
    shape_of: dict[Step, int] = {}
    for step in [*(entry[0] for entry in reversed(placed)), top]:
        step.children = _collapse(step.children, shape_of)
        # One-time set-up should not keep a loop's first round apart from the others.
        below = tuple((shape_of[c], c.count) for c in step.children if c.is_main or not step.is_main)
        shape = (step.frame, step.node.plumbing, step.key, *step.keys, step.detail, step.ending, below)
        shape_of[step] = shapes.setdefault(shape, len(shapes))
    return top.children


def _node(frame: Frame, plumbing: bool) -> Node:
    signature = frame.library if frame.kind == "external" else frame.symbol
    node = Node("", frame.kind, frame.name, frame.qualified, signature=signature)
    return node._replace(generated=frame.generated, plumbing=plumbing)


def _weights(recording: Recording, plumbing: list[bool]) -> list[int]:
    """For each call, how many at or below it are not plumbing."""
    counted = [not hidden and frame != GAP for frame, hidden in zip(recording.frames, plumbing, strict=True)]
    weights = [int(counted[call.frame]) for call in recording.calls]
    for index in range(len(weights) - 1, -1, -1):
        if (parent := recording.calls[index].parent) is not None:
            weights[parent] += weights[index]
    return weights


def _main_work(
    recording: Recording, plumbing: list[bool], by_user: list[bool], weights: list[int]
) -> set[int]:
    """The calls that show the way where no operator or binding does.

    From each call that the user's code makes, and each kernel that is dispatched to with no operator's
    frame around it, that way goes on through the call that holds most of the work.
    """
    frames, calls = recording.frames, recording.calls
    main: set[int] = set()
    signposted: set[int] = set()
    for index, call in enumerate(calls):
        frame, parent = frames[call.frame], call.parent
        if frame.kind in ("operator", "binding", "derivative") or parent in signposted:
            signposted.add(index)
            continue
        if parent is None:
            is_main = frame.kind == "python"
        else:
            above = calls[parent].frame
            holds_most = parent in main and 2 * weights[index] > weights[parent] - (not plumbing[above])
            is_main = holds_most or (frame.kind == "python" and by_user[above])
        if is_main or frame.key is not None:
            main.add(index)
    return {index for index in main if not plumbing[calls[index].frame]}


def _leading(recording: Recording, plumbing: list[bool], by_user: list[bool], main: set[int]) -> list[bool]:
    """For each call, whether it or one below it is what a reader looks for."""

    def is_landmark(call: Call) -> bool:
        frame = recording.frames[call.frame]
        escapes = call.parent is not None and recording.calls[call.parent].ending == "raised"
        if call.ending == "unfinished" or (escapes and frame.qualified in naming.THROWS):
            return True
        if plumbing[call.frame]:
            return False
        if frame.kind == "python":
            return by_user[call.frame]
        return frame.kind in _LANDMARKS or recording.method == "profiler" or bool(call.detail)

    leads = [index in main or is_landmark(call) for index, call in enumerate(recording.calls)]
    for index in range(len(leads) - 1, -1, -1):
        if leads[index] and (parent := recording.calls[index].parent) is not None:
            leads[parent] = True
    return leads


def _is_part_of(frame: Frame, owner: Step) -> bool:
    """A lambda, or a piece that the compiler split off, belongs to its function."""
    if owner.frame is None or frame.qualified != owner.frame.qualified:
        return False
    if frame.kind == "operator":  # Python names the operator, which may then be entered natively
        return not owner.frame.symbol and bool(frame.symbol)
    return frame.kind != "python" and ("{lambda" in frame.symbol or frame.symbol == owner.frame.symbol)


def _matters(frame: Frame, owner: Step, through: tuple[Frame, ...], rules: StepRules) -> bool:
    """What plumbing and generated code call for their own purposes is plumbing too."""
    caller = owner.frame
    if frame.kind == "binding":
        # Straight from a Python function, with no builtin between, it only read an attribute.
        return caller is None or not caller.line or rules.is_users_code(caller)
    if rules.is_essential(frame):
        return True
    if through:
        return through[-1].key is not None and not frame.qualified.startswith(rules.namespaces)
    return caller is None or not caller.generated


def _is_own_work(frame: Frame, owner: Step, rules: StepRules) -> bool:
    """Whether the call does its caller's job, rather than help with it."""
    if owner.incidental:
        return False
    if frame.kind == "python":
        return owner.frame is None or rules.is_users_code(owner.frame)
    if owner.frame and owner.frame.kind == "function":
        return rules.is_essential(frame) and rules.is_essential(owner.frame)
    return rules.is_essential(frame) or frame.kind == "binding" or owner.node.kind in ("operator", "stub")


def _collapse(steps: list[Step], shape_of: dict[Step, int]) -> list[Step]:
    """Main steps collapse where a sequence repeats; the others wherever they are alike."""
    if len(steps) < 2:
        return steps
    main: list[Step] = []
    first_alike: dict[int, Step] = {}
    dropped: set[Step] = set()
    for step in steps:
        if step.is_main:
            main.append(step)
        elif (first := first_alike.setdefault(shape_of[step], step)) is not step:
            _absorb(first, step, dropped)
    shapes = [shape_of[step] for step in main]
    start = 0
    while start < len(main):
        period, rounds = _repetition(shapes, start)
        for offset in range(period, period * rounds):
            _absorb(main[start + offset % period], main[start + offset], dropped)
        start += period * rounds
    return [step for step in steps if step not in dropped]


def _absorb(first: Step, repeat: Step, dropped: set[Step]) -> None:
    first.count += 1
    first.looped |= repeat.looped
    dropped.add(repeat)


def _repetition(shapes: list[int], start: int) -> tuple[int, int]:
    """The period and number of rounds that cover the most steps from `start`."""
    best = 1, 1
    for period in range(1, min(_MAX_PERIOD, (len(shapes) - start) // 2) + 1):
        end = start + period
        while end < len(shapes) and shapes[end] == shapes[end - period]:
            end += 1
        rounds = (end - start) // period
        if rounds > 1 and period * rounds > best[0] * best[1]:
            best = period, rounds
    return best
