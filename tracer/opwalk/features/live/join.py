"""Joins a recording to an index: source lines, the frames that left no trace, and surprises."""

import functools
import re
from collections.abc import Sequence

from opwalk.base.model import Edge, Node
from opwalk.base.recording import GAP, Frame
from opwalk.base.run import Step, walk
from opwalk.features.live.matching import Matcher
from opwalk.features.live.steps import StepRules
from opwalk.features.live.ways import Evidence, Way, find_ways
from opwalk.store.graph import Store


class Joiner:
    def __init__(self, store: Store, matcher: Matcher, rules: StepRules) -> None:
        self._store, self.matcher, self._rules = store, matcher, rules
        self._search = functools.cache(self._find_ways)

    def join(self, roots: list[Step]) -> None:
        steps = list(walk(roots, lambda step: not step.node.plumbing))
        ancestors: list[Step] = []
        ways: dict[Step, Sequence[Edge]] = {}
        for depth, step in steps:
            del ancestors[depth:]
            ways[step] = self._locate(step, ancestors)
            ancestors.append(step)
        for _, step in steps:
            below = self._unseen_route(step)
            observed, step.children = step.children, []
            for child in observed:
                self._attach(step, child, ways.get(child, ()))
            self._attach(step, None, below)

    def _unseen_route(self, step: Step) -> Sequence[Edge]:
        """What must have run below a step, where the recorder sees no functions."""
        return ()

    def _is_users(self, frame: Frame) -> bool:
        return self._rules.is_users_code(frame)

    def _is_indexable(self, parent: Step, step: Step) -> bool:
        """No index can know what the user's code calls, nor when the framework calls back into it."""
        frames = [frame for frame in (parent.frame, step.frame) if frame]
        outside = not parent.node.id if parent.node.kind == "python" else step.node.kind == "python"
        return not (outside or GAP in frames or any(map(self._is_users, frames)))

    def _locate(
        self, step: Step, ancestors: list[Step], any_keys: re.Pattern[str] | None = None
    ) -> Sequence[Edge]:
        """Gives the step its node and verdict. Returns the edges from its parent, if they are certain."""
        assert step.frame
        parent = ancestors[-1] if ancestors and self._is_indexable(ancestors[-1], step) else None
        through = frozenset(frame.qualified for frame in step.through)
        ways = self._ways(parent, step.frame, Evidence(step.key, through, any_keys)) if parent else {}
        if best := self.matcher.best(step.frame):
            chosen = max(best, key=lambda node: (node.id in ways, self._explained(node, step)))
            step.node = chosen._replace(plumbing=False)
        way = ways.get(step.node.id) or next(iter(ways.values()), None)
        if way:
            step.edge = way.edges[-1]
        elif step.node.kind == "derivative":
            # A backward pass runs whatever was recorded; the index has that edge at the operator.
            step.edge = next((e for e in self._store.in_edges(step.node.id) if e.kind == "backward"), None)
        if parent:
            step.predicted = step.edge is not None or self._was_passed_on(step, ancestors, through)
            if not (step.predicted or self._has_source(parent)):
                step.predicted = None
        return way.edges if way and not way.contested else ()

    def _has_source(self, caller: Step) -> bool:
        """A wheel has headers but few C++ bodies, and an extension alone has none of the framework's."""
        layout, node = self._store.sources[0].layout, caller.node
        is_whole = layout.marker and not layout.compiled
        return bool(is_whole or (node.file and node.kind != "operator" and self._store.out_edges(node.id)))

    def _explained(self, node: Node, step: Step) -> int:
        """How many of the step's calls this definition makes, which tells the arms of an `#if` apart."""
        callees = {self._store.node(edge.target).qualified for edge in self._store.out_edges(node.id)}
        return sum(child.node.qualified in callees for child in step.children)

    def _ways(self, caller: Step, frame: Frame, evidence: Evidence) -> dict[str, Way]:
        return self._search(caller.node, caller.frame, frame, evidence) if caller.node.id else {}

    def _find_ways(self, source: Node, caller: Frame, frame: Frame, evidence: Evidence) -> dict[str, Way]:
        targets = [match.node.id for match in self.matcher.matches(frame)]
        # The caller's own overload may have been a close call, so those that tied with it count too.
        for start in dict.fromkeys([source, *self.matcher.best(caller)] if targets else ()):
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
            near = earlier[-1:] if child else earlier
            same = [step for step in near if not step.observed and step.node.id == node.id]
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
