"""A recording as a chain: what ran, in order, among the branches that were not taken."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.guards import OTHERWISE, WHEN
from opwalk.base.model import Hop, Node, NodeKind
from opwalk.base.recording import Method, Recording
from opwalk.base.run import Step, walk
from opwalk.view.run_text import repeats, what_ran
from opwalk_tui.look import styled
from opwalk_tui.outlines.chain import ChainOutline, HopRow
from opwalk_tui.outlines.describe import BLANK, details, loose_document, output_remarks, program_document
from opwalk_tui.outlines.model import Details, Found, Outline, Remark, Row, kind_of, sentence, whole

# A longer run opens with its branches folded.
_MOST_OPENED = 150
_MOST_FOUND = 10
_MOST_NOT_TAKEN = 2


@dataclass(eq=False)
class StepRow(HopRow):
    step: Step | None = None


class RunOutline(ChainOutline):
    def __init__(self, index: Index, recording: Recording, output: str, settings: Settings) -> None:
        code = recording.code.strip().split("\n")
        super().__init__(index, [], Settings(plumbing=settings.plumbing), code[0] + " …" * (len(code) > 1))
        self.legend = "● ran  ◐ inferred  ○ not seen"
        self.recording: Recording = recording
        self._output = output
        self._sees_cpp = recording.method in (Method.NATIVE, Method.ENGINE)
        self._run = index.join(recording)
        self._top = Step(Node("", NodeKind.PYTHON, self.title, self.title), children=self._run.roots)
        self._events = [step for _, step in walk([self._top], lambda step: step.is_main)]
        self._numbers = {step: number for number, step in enumerate(self._events)}
        self._parents = {child: step for step in self._events for child in step.children}
        self._rows: dict[Step, StepRow] = {}
        # Above the calls, since a small screen hides the details.
        self._failure = [sentence(recording.message, "error")] * bool(recording.message)
        self.start = self._row(self._top, None)
        self.roots = [*self._failure, self.start]
        for step in self._events if len(self._events) <= _MOST_OPENED else [self._top]:
            self.follow(self._rows[step])

    @property
    def seen(self) -> frozenset[str] | None:
        """The ids of what ran, if the recording is complete enough to dim the rest."""
        if not (self._run.trees and self._sees_cpp):
            return None
        return frozenset(step.node.id for _, step in walk(self._run.roots))

    def remade(self, index: Index, settings: Settings) -> Outline:
        return RunOutline(index, self.recording, self._output, settings)

    def _row(self, step: Step, parent: StepRow | None) -> StepRow:
        node = step.node
        row = self._rows[step] = StepRow(
            _name(node), kind_of(node), node, step.edge, parent, _note(step), step=step
        )
        # The profiler sees operators alone; what the index adds beneath them is only likely.
        row.ran = step.observed or parent is None or self.recording.method != "profiler" or None
        row.is_inferred = not step.frame and parent is not None
        row.is_likely, row.is_minor = step.is_main, not step.is_main
        row.is_grown = not step.children and not self.index.edges_from(node)
        return row

    def grow(self, row: Row) -> None:
        if not isinstance(row, StepRow) or not row.step:
            super().grow(row)
            for child in filter(None, (row.onward, *row.branches)):
                child.ran = row.ran
            return
        steps = [step for step in row.step.children if self.settings.plumbing or not step.node.plumbing]
        children: list[Row] = [self._row(step, row) for step in steps]
        # The last call goes on straight down, so that the rows stay in order of time.
        row.onward = next((child for child in reversed(children) if child.is_likely), None)
        row.branches = [*(child for child in children if child is not row.onward), *self._not_taken(row)]

    def _not_taken(self, row: StepRow) -> Iterator[Row]:
        assert row.step
        if not (row.step.node.id and self._sees_cpp):
            return
        taken = {step.node.id for step in row.step.children}
        hops = [h for h in self.walk.hops(row.step.node) if h.node.id not in taken and self.is_shown(h.node)]
        choices = sorted(filter(_is_a_choice, hops), key=lambda hop: hop.cost)[:_MOST_NOT_TAKEN]
        for hop in hops:
            child = self.child(row, hop)
            child.is_likely = hop in choices
            # A call that is not under a condition left no frame because it was inlined.
            child.ran = False if hop.edge.clauses or hop.edge.key else None
            yield child

    def next_event(self, row: Row, steps: int) -> Row | None:
        row = self.start if row in self._failure else row
        here = next(r for r in row.lineage() if isinstance(r, StepRow) and r.step in self._numbers)
        assert here.step
        number = self._numbers[here.step] + (0 if steps < 0 and here is not row else steps)
        return self._reach(self._events[number]) if 0 <= number < len(self._events) else None

    def search(self, text: str) -> Iterator[Found]:
        """For each name, its next call after the cursor, so that searching again goes on."""
        above = self.cursor.lineage() if self.cursor else ()
        here = next(
            (self._numbers[r.step] for r in above if isinstance(r, StepRow) and r.step in self._numbers), 0
        )
        wanted, calls = text.lower(), dict[str, list[Step]]()
        for step in (*self._events[here + 1 :], *self._events[1 : here + 1]):
            if wanted in step.node.qualified.lower() or wanted in step.detail.lower():
                calls.setdefault(_name(step.node), []).append(step)
        for name, steps in sorted(calls.items(), key=lambda found: len(found[0]))[:_MOST_FOUND]:
            hint = f"step {self._numbers[steps[0]]:,}" + f", the next of {len(steps):,}" * (len(steps) > 1)
            yield Found(
                name, kind_of(steps[0].node), f"{hint}  {steps[0].detail}", partial(self._at, steps[0])
            )

    def _at(self, step: Step) -> Outline:
        self.cursor = self._reach(step)
        return self

    def _reach(self, wanted: Step) -> Row:
        """Opens the rows that lead to it."""
        path = [wanted]
        while path[-1] not in self._rows:
            path.append(self._parents[path[-1]])
        for step in reversed(path):
            self.follow(self._rows[step])
        return self._rows[path[0]]

    def describe(self, row: Row) -> Details:
        row = self.start if row in self._failure else row
        if not isinstance(row, StepRow) or not row.step:
            found = super().describe(row)
            if row.ran is False:
                found.remarks[:0] = [Remark(styled(("○ Not seen to run", "muted"))), BLANK]
            return found
        step = row.step
        if step is self._top:
            return Details("The run", list(self._summary()), whole(program_document(self.recording.code)))
        onward = row.onward.edge if row.onward else None
        found = details(self.index, step.node, row.edge if row.is_head or not onward else None, onward)
        found.remarks[:0] = [*self._facts(step), BLANK]
        if not step.node.file and step.frame and step.frame.line:
            text = loose_document(step.frame.file) or program_document(self.recording.code)
            return found._replace(excerpt=whole(text, step.frame.line))
        return found

    def _facts(self, step: Step) -> Iterator[Remark]:
        position = f"step {self._numbers[step]} of {len(self._events) - 1}" if step in self._numbers else ""
        state = ("● Ran", "ran") if step.frame else ("◐ Inferred from the source: it left no frame", "ran")
        yield Remark(styled(state, (f"  {position}", "muted")))
        if step.aliases:
            yield Remark(styled(("  or, with the same code ", "keyword"), ", ".join(step.aliases)))
        if step.keys:
            yield Remark(styled(("  keys ", "keyword"), " → ".join(step.keys)))
        if step.detail:
            yield Remark(styled(f"  {step.detail}"))
        if step.predicted is False:
            yield Remark(styled(("  The index did not predict this call", "warning")))
        if step.ending != "returned":
            yield Remark(styled((f"  {step.ending}: {self.recording.message}", "error")))

    def _summary(self) -> Iterator[Remark]:
        recording = self.recording
        ran = what_ran(recording)
        yield Remark(styled((f"● Ran {ran}", "ran"), (f"  {len(recording.calls):,} calls", "muted")))
        yield from (Remark(styled((note, "warning"))) for note in (*self._run.warnings, *recording.notes))
        yield from output_remarks(recording.message, self._output)


def _name(node: Node) -> str:
    return node.qualified if not node.id and node.kind in ("python", "operator") else node.name


def _is_a_choice(hop: Hop) -> bool:
    is_in_a_branch = any(clause[0] in (WHEN, OTHERWISE) for clause in hop.edge.clauses)
    return not hop.is_minor and bool(hop.edge.key or is_in_a_branch)


def _note(step: Step) -> str:
    ending, verdict = step.ending * (step.ending != "returned"), "not predicted" * (step.predicted is False)
    return "  ".join(filter(None, [repeats(step), ending, verdict, step.detail or step.key]))
