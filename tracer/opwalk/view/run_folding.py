"""Which steps of a long run to show: each repeat once, and only as deep as fits."""

from collections import Counter
from typing import NamedTuple

from opwalk.base.run import Step

MOST_ROWS = 200
Children = dict[Step | None, list[Step]]  # None holds the roots


class Folded(NamedTuple):
    children: Children
    times: dict[Step, int]  # for one that stands for its like siblings too: the calls of all
    as_above: set[Step]  # their calls are left out, as an earlier step made the same


def folded(steps: list[Step], children: Children) -> Folded:
    """`steps` are in order of time. A short run is left as it is, and so is the way to where one failed."""
    if len(steps) <= MOST_ROWS:
        return Folded(children, {}, set())
    shapes = _shapes(steps, children)
    once = _each_once(children, shapes)
    depths = dict.fromkeys(once.children[None], 0)
    for step in steps:
        if step in depths:
            depths.update(dict.fromkeys(once.children[step], depths[step] + 1))
    rows, deepest = Counter(depths.values()), 0
    while rows[deepest + 1] and sum(rows[depth] for depth in range(deepest + 2)) <= MOST_ROWS:
        deepest += 1
    for step, depth in depths.items():
        if depth >= deepest:
            once.children[step] = [child for child in once.children[step] if child.ending != "returned"]
    return once


def _shapes(steps: list[Step], children: Children) -> dict[Step, int]:
    """The same number for steps that make the same calls, whatever their tensors."""
    shapes: dict[Step, int] = {}
    numbers: dict[object, int] = {}
    for step in reversed(steps):
        inner = tuple(shapes[child] for child in children[step])
        shape = (
            step.node.qualified,
            step.node.line,
            step.thread,
            step.part,
            step.ending,
            step.predicted,
            inner,
        )
        shapes[step] = numbers.setdefault(shape, len(numbers))
    return shapes


def _each_once(children: Children, shapes: dict[Step, int]) -> Folded:
    once = Folded({}, {}, set())
    seen: set[int] = set()
    todo: list[Step | None] = [None]
    while todo:
        step = todo.pop()
        firsts: dict[int, Step] = {}
        if step and children[step] and shapes[step] in seen:
            once.as_above.add(step)
        else:
            for child in children[step]:
                first = firsts.setdefault(shapes[child], child)
                if first is not child:
                    once.times[first] = once.times.get(first, first.count) + child.count
        seen.update([shapes[step]] if step else [])
        once.children[step] = list(firsts.values())
        todo += reversed(firsts.values())
    return once
