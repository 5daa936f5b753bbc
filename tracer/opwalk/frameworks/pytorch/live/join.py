"""Joins what the profiler saw: which functions must have run, given only the operators around them."""

import functools
import re
from collections.abc import Sequence
from itertools import takewhile

from opwalk.base.model import Edge, Hop, Node
from opwalk.base.recording import Frame
from opwalk.base.run import Step, walk
from opwalk.base.traits import EdgeTrait
from opwalk.features.live.join import Joiner
from opwalk.features.live.matching import Matcher
from opwalk.features.live.naming import CUDA_RUNTIME
from opwalk.features.live.steps import StepRules
from opwalk.frameworks.pytorch.live.naming import BLOCK_LIBRARY
from opwalk.query.hops import Hops
from opwalk.query.source import definition
from opwalk.store.graph import Store

_CPU_KEYS, _CUDA_KEYS = re.compile("CPU|Composite.*"), re.compile("CUDA|Composite.*")
_MAY_BE_SKIPPED = EdgeTrait.LAMBDA | EdgeTrait.LOOP | EdgeTrait.CHECK | EdgeTrait.CONDITION
_JUMP = re.compile(r"//.*|\b(return|goto)\b")


class ProfileJoiner(Joiner):
    def __init__(self, store: Store, matcher: Matcher, rules: StepRules) -> None:
        super().__init__(store, matcher, rules)
        self._on_gpu: set[Step] = set()
        self._ran_its_kernel = functools.cache(self._surely_ran_its_kernel)
        self._route = functools.cache(functools.partial(_certain_route, store))
        self._part = functools.cache(functools.partial(_certain_part, store))

    def join(self, roots: list[Step]) -> None:
        for _, step in reversed(list(walk(roots, lambda step: not step.node.plumbing))):
            launches = any(child.frame and child.frame.library == CUDA_RUNTIME for child in step.children)
            if step.node.kind == "kernel" or launches or self._on_gpu.intersection(step.children):
                self._on_gpu.add(step)
        super().join(roots)

    def _is_users(self, frame: Frame) -> bool:
        return frame.library == BLOCK_LIBRARY or super()._is_users(frame)

    def _locate(self, step: Step, ancestors: list[Step], any_keys: object = None) -> Sequence[Edge]:
        keys = _CUDA_KEYS if self._on_gpu & {step, *ancestors[-1:]} else _CPU_KEYS
        way = super()._locate(step, ancestors, keys)
        is_known = way and (ancestors[-1] in self._on_gpu or self._ran_its_kernel(ancestors[-1]))
        return self._part(way) if is_known else ()

    def _unseen_route(self, step: Step) -> Sequence[Edge]:
        has_route = step.node.kind == "operator" and step not in self._on_gpu and self._ran_its_kernel(step)
        return self._route(step.node) if has_route else ()

    def _surely_ran_its_kernel(self, step: Step) -> bool:
        """Not if the overload or backend is in doubt, or Python or a wrapper such as vmap's took the call."""
        frame = step.frame
        if not frame or frame.kind != "operator":
            return True
        inner = [child.frame for child in step.children if child.frame]
        is_taken = any(f.kind == "python" or f.qualified == frame.qualified for f in inner)
        is_profiled = bool(frame.symbol) and frame.key is None
        return is_profiled and not is_taken and len(self.matcher.best(frame)) == 1


def _certain_route(store: Store, operator: Node) -> list[Edge]:
    """What an operator always runs on the CPU: down to a stub's kernel, or else its own."""
    hops = Hops(store, "cpu")

    def sure(node: Node) -> list[Hop]:
        onward = (hop for hop in hops.leaving(node) if not hop.is_minor and hop.node.kind != "operator")
        return [
            h for h in onward if _CPU_KEYS.fullmatch(h.edge.key or "CPU") and _is_always_taken(store, h.edge)
        ]

    ways, seen = [[hop] for hop in sure(operator)[:1]], {operator.id}
    for way in ways:
        if store.node(way[-1].edge.source).kind == "stub":
            return [hop.edge for hop in way]
        if way[-1].node.id not in seen:
            seen.add(way[-1].node.id)
            ways += [[*way, hop] for hop in sure(way[-1].node)]
    return [hop.edge for way in ways[:1] for hop in way if not hop.node.plumbing]


def _certain_part(store: Store, way: Sequence[Edge]) -> Sequence[Edge]:
    """All of a way between two calls that were seen, if each function on it ran; else at most its binding."""
    ahead = list(takewhile(lambda edge: _is_always_taken(store, edge), way[:-1]))
    # What has only one caller vouches for that caller.
    rest = way[len(ahead) + 1 :]
    if all({e.source for e in store.in_edges(edge.target)} == {edge.source} for edge in rest):
        return way
    binding = takewhile(lambda edge: store.node(edge.target).kind in ("python", "binding"), ahead)
    return [*binding, way[-1]]


def _is_always_taken(store: Store, edge: Edge) -> bool:
    is_unsure = edge.confidence == "ambiguous" or edge.kind == "reference"
    if is_unsure or edge.clauses or edge.traits & _MAY_BE_SKIPPED:
        return False
    siblings = store.out_edges(edge.source)
    if edge.kind == "dispatch":
        return len({e.target for e in siblings if e.kind == "dispatch" and e.key == edge.key}) == 1
    if all(e.target != edge.target for e in siblings):  # a route leaves out plumbing, which may choose too
        return False
    caller = store.node(edge.source)
    if edge.kind != "call" or caller.generated:
        return True
    if not (edge.line and caller.line and edge.file == caller.file):
        return False
    # An edge's clauses leave out a `return` that is nested in another statement.
    before = definition(store, caller).text.split("\n")[: edge.line - caller.line]
    return not any(_JUMP.findall("\n".join(before)))
