"""A recording as the tree that views show."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from opwalk.base.model import Edge, Node, Tree
from opwalk.base.recording import GAP, Ending, Frame, Recording


@dataclass(slots=True, eq=False)
class Step:
    """One call, or a run of identical ones."""

    # The index's node once joined; otherwise made from the symbol, with "" for an id.
    node: Node
    # None for a step that the index filled in, which left no frame of its own.
    frame: Frame | None = None
    # The index's edge into this step.
    edge: Edge | None = None
    # Whether the index knew the way here; None if it was not asked, as for a call from the user's code.
    predicted: bool | None = None
    # The dispatch key that led here.
    key: str | None = None
    # For an operator, each key that it passed through.
    keys: list[str] = field(default_factory=list)
    detail: str = ""
    count: int = 1
    # An inner loop made more calls than `count`.
    looped: bool = False
    ending: Ending = Ending.RETURNED
    thread: int = 0
    # A helper that leads to no operator, kernel or vendor call. Views fold it by default.
    incidental: bool = False
    # For a root of a lazy framework's run: the title of the part that it is in.
    part: str = ""
    # The plumbing frames between the parent and this step, outermost first.
    through: tuple[Frame, ...] = ()
    # In order of time. Plumbing is among them, but holds only more plumbing.
    children: list["Step"] = field(default_factory=list)

    @property
    def observed(self) -> bool:
        return self.frame is not None and self.frame != GAP

    @property
    def aliases(self) -> list[str]:
        """Functions that share this one's code, if the index does not say which was called."""
        if not (self.frame and self.frame.aliases) or self.edge or self.node.kind == "external":
            return []
        return sorted({self.frame.qualified, *self.frame.aliases} - {self.node.qualified})

    @property
    def is_main(self) -> bool:
        return not (self.node.plumbing or self.incidental)


def walk(
    roots: Iterable[Step], keep: Callable[[Step], bool] = lambda step: True
) -> Iterator[tuple[int, Step]]:
    """Each step with its depth, in the order they ran. A step that is not kept hides all below it."""
    todo = [(0, step) for step in reversed(list(roots))]
    while todo:
        depth, step = todo.pop()
        if keep(step):
            yield depth, step
            todo += [(depth + 1, child) for child in reversed(step.children)]


class Nouns(NamedTuple):
    """A framework's own words."""

    impl: str = "object"  # what a handle points to
    storage: str = "memory"
    class_prefixes: tuple[str, ...] = ()  # of the classes whose names are in lower case


class Run(NamedTuple):
    recording: Recording
    trees: tuple[Tree, ...]
    roots: list[Step]
    nouns: Nouns
    warnings: tuple[str, ...] = ()
