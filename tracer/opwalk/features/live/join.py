"""Joins a recording to an index: source lines, the frames that left no trace, and surprises."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from opwalk.api.index import Index
from opwalk.base.model import Edge, Node, Tree
from opwalk.features.live.calls import GAP
from opwalk.features.live.certainty import certain_part, certain_route
from opwalk.features.live.matching import Match, Matcher
from opwalk.features.live.profiler_log import BLOCK_LIBRARY
from opwalk.features.live.python_frames import is_users_code
from opwalk.features.live.recording import Frame, Recording
from opwalk.features.live.steps import Step, build_steps, walk
from opwalk.features.live.ways import Evidence, Way, find_ways
from opwalk.frameworks.pytorch.terms import ENGINE, PYTORCH


class Run(NamedTuple):
    """A recording, ready to be shown, or stepped through with `steps.walk(run.roots)`."""

    recording: Recording
    trees: tuple[Tree, ...]
    roots: list[Step]
    warnings: tuple[str, ...] = ()


def join(recording: Recording, index: Index | None = None) -> Run:
    """Without an index, or with one of another framework, the steps come from symbol names alone."""
    if index and index.store.package == recording.framework:
        joiner = _Joiner(index, operators_only=recording.method == "profiler")
        roots = build_steps(recording, joiner.matcher.is_plumbing)
        joiner.join(roots)
        return Run(recording, index.trees, roots, _version_warnings(recording, index))
    roots = build_steps(recording, lambda frame: frame.plumbing)
    if index and recording.framework:
        return Run(
            recording, (), roots, (f"{index.trees[0].root} is not the source of {recording.framework}",)
        )
    return Run(recording, (), roots)


def _version_warnings(recording: Recording, index: Index) -> tuple[str, ...]:
    source = index.store.sources[0]
    releases = {_release(source.tree.version), _release(recording.version)}
    if not source.layout.marker or None in releases or len(releases) == 1:
        return ()
    ran = f"{recording.framework} {recording.version}"
    return (
        f"the source is version {source.tree.version} but {ran} ran, so lines and predictions may be wrong",
    )


def _release(version: str | None) -> str | None:
    found = re.match(r"\d+(\.\d+)+", version or "")
    return found[0] if found else None


class _Joiner:
    def __init__(self, index: Index, operators_only: bool) -> None:
        self.matcher = Matcher(index.store)
        self._index, self._store = index, index.store
        self._operators_only = operators_only
        self._ran_its_kernel = functools.cache(self._surely_ran_its_kernel)
        self._search = functools.cache(self._find_ways)
        self._static_route = functools.cache(functools.partial(certain_route, index))
        self._certain_part = functools.cache(functools.partial(certain_part, index))

    def join(self, roots: list[Step]) -> None:
        steps = list(walk(roots, lambda step: not step.node.plumbing))
        on_gpu: set[Step] = set()
        for _, step in reversed(steps):
            if step.node.kind == "kernel" or any(_uses_gpu(child, on_gpu) for child in step.children):
                on_gpu.add(step)
        ancestors: list[Step] = []
        ways: dict[Step, Sequence[Edge]] = {}
        for depth, step in steps:
            del ancestors[depth:]
            device = ("cuda" if on_gpu & {step, *ancestors[-1:]} else "cpu") if self._operators_only else None
            ways[step] = self._locate(step, ancestors, device)
            if self._operators_only and ways[step]:
                is_known = ancestors[-1] in on_gpu or self._ran_its_kernel(ancestors[-1])
                ways[step] = self._certain_part(ways[step]) if is_known else ()
            ancestors.append(step)
        for _, step in steps:
            has_route = self._operators_only and step.node.kind == "operator" and step not in on_gpu
            has_route = has_route and self._ran_its_kernel(step)
            observed, step.children = step.children, []
            for child in observed:
                self._attach(step, child, ways.get(child, ()))
            if has_route:
                # The profiler sees no functions, so the index's route stands in for them.
                self._attach(step, None, self._static_route(step.node))

    def _surely_ran_its_kernel(self, step: Step) -> bool:
        """Not if the overload or backend is in doubt, or Python or a wrapper such as vmap's took the call."""
        frame = step.frame
        if not frame or frame.kind != "operator":
            return True
        inner = [child.frame for child in step.children if child.frame]
        is_taken = any(f.kind == "python" or f.qualified == frame.qualified for f in inner)
        is_profiled = bool(frame.symbol) and frame.key is None
        return is_profiled and not is_taken and len(_best(self.matcher.matches(frame))) == 1

    def _locate(self, step: Step, ancestors: list[Step], device: str | None) -> Sequence[Edge]:
        """Gives the step its node and verdict. Returns the edges from its parent, if they are certain."""
        assert step.frame
        parent = ancestors[-1] if ancestors and _is_indexable(ancestors[-1], step) else None
        through = frozenset(frame.qualified for frame in step.through)
        ways = self._ways(parent, step.frame, Evidence(step.key, through, device)) if parent else {}
        if best := _best(self.matcher.matches(step.frame)):
            chosen = max(best, key=lambda node: (node.id in ways, self._explained(node, step)))
            step.node = chosen._replace(plumbing=False)
        way = ways.get(step.node.id) or next(iter(ways.values()), None)
        if way:
            step.edge = way.edges[-1]
        elif step.node.kind == "derivative":
            # The autograd engine runs whatever was recorded; the index has that edge at the operator.
            step.edge = next((e for e in self._store.in_edges(step.node.id) if e.kind == "backward"), None)
        if parent:
            step.predicted = step.edge is not None or self._was_passed_on(step, ancestors, through)
            if not (step.predicted or self._has_source(parent)):
                step.predicted = None
        return way.edges if way and not way.contested else ()

    def _has_source(self, caller: Step) -> bool:
        """An installed wheel has headers but few C++ bodies, and an extension alone has none of PyTorch's."""
        if self._store.sources[0].layout.marker in (PYTORCH.marker, ENGINE.marker):
            return True
        return (
            bool(caller.node.file)
            and caller.node.kind != "operator"
            and bool(self._store.out_edges(caller.node.id))
        )

    def _explained(self, node: Node, step: Step) -> int:
        """How many of the step's calls this definition makes, which tells the arms of an `#if` apart."""
        callees = {self._store.node(edge.target).qualified for edge in self._store.out_edges(node.id)}
        return sum(child.node.qualified in callees for child in step.children)

    def _ways(self, caller: Step, frame: Frame, evidence: Evidence) -> dict[str, Way]:
        return self._search(caller.node, caller.frame, frame, evidence) if caller.node.id else {}

    def _find_ways(self, source: Node, caller: Frame, frame: Frame, evidence: Evidence) -> dict[str, Way]:
        targets = [match.node.id for match in self.matcher.matches(frame)]
        # The caller's own overload may have been a close call, so those that tied with it count too.
        for start in dict.fromkeys([source, *_best(self.matcher.matches(caller))] if targets else ()):
            if ways := find_ways(self._store, start, targets, evidence):
                doubtful = start.id != source.id
                return {end: Way(way.edges, way.contested or doubtful) for end, way in ways.items()}
        return {}

    def _was_passed_on(self, step: Step, ancestors: list[Step], through: frozenset[str]) -> bool:
        """A helper calls the lambda or functor it was given; the index has that edge at the giver."""
        assert step.frame
        for giver in reversed(ancestors):
            if giver.node.kind in ("operator", "stub", "python") or not giver.frame:
                break
            if giver.frame.qualified == step.frame.qualified and "{lambda" in step.frame.symbol:
                return True
            for way in self._ways(giver, step.frame, Evidence(None, through, None, True)).values():
                step.edge = way.edges[-1]
                return True
        return False

    def _attach(self, parent: Step, child: Step | None, edges: Sequence[Edge]) -> None:
        """Puts `child` under `parent`, below a filled-in step for each node on the way."""
        key = child.key if child else None
        for edge in edges[:-1] if child else edges:
            node = self._store.node(edge.target)
            key = key or edge.key
            if node.plumbing or (child and any(frame.qualified == node.qualified for frame in child.through)):
                continue
            earlier = [step for step in parent.children if not step.node.plumbing]
            # Calls that follow each other share a filled-in step, unless that would reorder them.
            same = [
                s for s in (earlier[-1:] if child else earlier) if not s.observed and s.node.id == node.id
            ]
            if not same:
                same = [Step(node, edge=edge, key=key, incidental=True, thread=parent.thread)]
                parent.children.append(same[0])
            parent, key = same[0], None
            parent.incidental &= bool(child and child.incidental)
            if child and child.ending != "returned":
                parent.ending = child.ending
        if child:
            child.key = key or (edges[-1].key if edges else None)
            parent.children.append(child)


def _best(matches: Sequence[Match]) -> list[Node]:
    return [match.node for match in matches if match.score == matches[0].score]


def _uses_gpu(step: Step, known: set[Step]) -> bool:
    return step in known or (step.frame is not None and step.frame.library == "CUDA runtime")


def _is_indexable(parent: Step, step: Step) -> bool:
    """No index can know what the user's code calls, nor when the framework calls back into it."""
    frames = [frame for frame in (parent.frame, step.frame) if frame]
    outside = not parent.node.id if parent.node.kind == "python" else step.node.kind == "python"
    is_users = any(is_users_code(frame) or frame.library == BLOCK_LIBRARY for frame in frames)
    return not (outside or GAP in frames or is_users)
