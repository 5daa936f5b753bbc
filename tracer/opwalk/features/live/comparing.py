"""Where a described call's run differs from its prediction."""

import re
from collections.abc import Iterator, Sequence

from opwalk.base.comparison import Comparison, Difference, Trial
from opwalk.base.model import Call, EdgeKind, Node, NodeKind
from opwalk.base.names import last_part, without_overload
from opwalk.base.recording import Method, Status
from opwalk.base.run import Run, Step, walk
from opwalk.base.traits import NodeTrait

_NO_WORK = NodeTrait.VIEW | NodeTrait.FACTORY | NodeTrait.QUERY


def compare(trial: Trial, run: Run) -> Comparison:
    assert trial.prediction.evaluated and trial.unfolded.evaluated
    route = trial.prediction.evaluated.route
    judge = _Judge([*route.walk(), *trial.unfolded.evaluated.route.walk()], run)
    # A run that was stopped says nothing about the steps that it had not got to.
    if run.recording.status in (Status.FINISHED, Status.RAISED) and run.recording.method != Method.PYTHON:
        judge.confirm(route, run.roots)
    differences = tuple(dict.fromkeys([*judge.differences, *judge.surprises(run.roots)]))
    return Comparison(trial, judge.confirmed, judge.unseen, differences, _ends_alike(trial))


def _ends_alike(trial: Trial) -> bool | None:
    prediction, status = trial.prediction, trial.recording.status
    if status == Status.RAISED or (status == Status.FINISHED and prediction.raises):
        return status == Status.RAISED and prediction.raises is not None
    if not (prediction.result and trial.result):
        return None
    known = [
        ours == theirs
        for ours, theirs in zip(prediction.result, trial.result, strict=True)
        if ours is not None
    ]
    return all(known) if known else None


class _Judge:
    def __init__(self, foreseen: Sequence[Call], run: Run) -> None:
        self.confirmed = self.unseen = 0
        self.differences: list[Difference] = []
        self._sees_operators_only = run.recording.method == Method.PROFILER
        # A lazy framework's operator is only an object, and its work is done under no call of its maker.
        self._is_lazy = any(root.part for root in run.roots)
        self._predicted = {self._name(call.node) for call in foreseen}
        self._unfollowed = {self._name(call.node) for call in foreseen if call.cut}
        self._lacking: set[Step] = set()  # a predicted call is missing from each

    def _name(self, node: Node) -> str:
        """What a prediction and a run both call it. A profiler does not tell overloads apart."""
        if node.kind == NodeKind.OPERATOR:
            return without_overload(node.qualified) if self._sees_operators_only else node.qualified
        return node.name if self._is_lazy and "::" in node.name else last_part(node.name)

    def _names(self, step: Step) -> set[str]:
        frames = [*step.through, *filter(None, [step.frame])]
        others = [name for frame in frames for name in (frame.qualified, *frame.aliases)]
        # A function that is a template's argument is compiled into it.
        wrapped = [name for frame in frames for name in re.findall(r"<&\(?([\w:]+)", frame.symbol)]
        if step.node.kind == NodeKind.OPERATOR:
            return {self._name(step.node), *others}
        return {self._name(step.node), *map(last_part, others + wrapped)}

    def confirm(self, caller: Call, scope: Sequence[Step], because: str | None = None) -> None:
        """Each sure call must have run inside the nearest of its callers that a run can show."""
        inside = [(step, self._names(step)) for _, step in walk(scope) if step.observed]
        for call in caller.calls:
            if call.is_open:
                continue
            ran = [step for step, names in inside if self._name(call.node) in names]
            is_visible = self._leaves_a_frame(caller.node, call)
            reason = (call.edge.because if call.edge else None) or because
            if is_visible and not ran:
                self.differences.append(Difference(call.node, caller.node, True, reason))
                self._lacking.update(scope)
                continue
            self.confirmed += bool(ran)
            self.unseen += not ran
            # What plumbing calls is listed beside it, not under it.
            holds_its_calls = is_visible and not (self._is_lazy or any(step.node.plumbing for step in ran))
            self.confirm(call, ran if holds_its_calls else scope, None if ran else reason)

    def _leaves_a_frame(self, caller: Node, call: Call) -> bool:
        node = call.node
        if node.kind == NodeKind.OPERATOR or self._sees_operators_only:
            return node.kind == NodeKind.OPERATOR and not self._is_lazy
        if node.kind == NodeKind.EXTERNAL:
            return "::" not in node.name  # a vendor's C++ may be in its headers
        if node.kind != NodeKind.FUNCTION or node.generated:
            return False
        if (
            (caller.kind == NodeKind.STUB or self._is_lazy)
            and call.edge
            and call.edge.kind == EdgeKind.DISPATCH
        ):
            return True
        # A callee in a header, or in its caller's file, may be compiled into the caller.
        is_apart = all((each.file or "").endswith((".cpp", ".cu", ".yaml")) for each in (node, caller))
        # One line is a macro's use, and what that defines goes by another name in the binary.
        return is_apart and node.file != caller.file and node.line != node.end_line

    def surprises(
        self, steps: Sequence[Step], caller: Node | None = None, *, is_instead: bool = False
    ) -> Iterator[Difference]:
        """The operators that ran unforeseen, and whatever ran where a predicted call is missing."""
        for step in steps:
            is_operator = step.node.kind == NodeKind.OPERATOR
            names = {self._name(step.node), *(step.aliases if is_operator else map(last_part, step.aliases))}
            if not step.is_main or names & self._unfollowed:
                continue
            is_work = not step.node.traits & _NO_WORK if is_operator else is_instead
            is_work |= self._is_lazy and step.edge is not None and step.edge.kind == EdgeKind.DISPATCH
            if is_work and step.observed and not names & self._predicted:
                yield Difference(step.node, caller, False)
            else:
                is_lacking = step in self._lacking or (is_instead and not is_operator)
                yield from self.surprises(step.children, step.node, is_instead=is_lacking)
