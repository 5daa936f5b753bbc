"""Forks: each side runs from the same state, and afterwards only what all agree on is known."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

from opwalk.base.model import EdgeKind, Node, NodeKind, Place
from opwalk.evaluate.values import UNKNOWN, Cell, Part, Value, join, now, same
from opwalk.evaluate.visits import Decision, RaisedError, Visit
from opwalk.syntax.tree import Jump

Changes = dict[Cell, Value]
Side = Callable[[], Value]  # a `Jump`, or else its value


class GoneError(Exception):
    """Every side of a fork has left, and their states wait in the regions that they left."""


class ExhaustedError(Exception):
    """The steps allowed for the present part of the call are used up."""


class Region:
    """A function, a loop or a round of one: what a jump leaves."""

    def __init__(self, jump: Jump, mark: int) -> None:
        self.jump = jump
        self.mark = mark
        self.exits: list[tuple[Value, Changes]] = []  # of the sides that have left it
        self.parted = 0  # when the last of them left
        self.doubt: Decision | None = None  # why the rest of it may not run


class Frame:
    def __init__(
        self, language: Any, visit: Visit, home: Any, scopes: Sequence[dict[str, Cell]] = ()
    ) -> None:
        self.language = language
        self.visit = visit
        self.home = home  # where its names are looked up; the language's own
        self.scopes = [*scopes, {}]
        self.this: Value = None
        self.regions: list[Region] = []
        self.under: list[Decision] = []
        self.result: Value = None
        self.line = 0
        self.site: Place | None = None  # where its calls are cited, if it has no node of its own
        self.tests = 0  # how many conditions are being computed
        self._doubts: list[Decision] = []

    def inherit(self, outer: "Frame | None") -> None:
        """A lambda that runs where it was written stands under the same branches."""
        if outer:
            self.under, self.tests, self._doubts = [*outer.under], outer.tests, outer.doubts

    @property
    def doubts(self) -> list[Decision]:
        return [*self._doubts, *(region.doubt for region in self.regions if region.doubt)]

    def find(self, name: str) -> Cell | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        return None

    @property
    def place(self) -> Place:
        return Place(self.home.tree, self.home.path, self.line)

    def aside(self, language: Any) -> "Frame":
        """For calls that are evaluated for their effect, and that no route shows."""
        return Frame(language, Visit(self.visit.node, EdgeKind.CALL, None), self.home)

    def record(self, node: Node, kind: EdgeKind = EdgeKind.CALL, key: str | None = None) -> Visit:
        """A call from the present line."""
        visit = Visit(node, kind, self.site or self.place, key)
        doubts = self.doubts
        visit.under, visit.is_certain, visit.in_test = (*doubts, *self.under), not doubts, self.tests > 0
        self.visit.calls.append(visit)
        return visit


def _is_work(visit: Visit) -> bool:
    return visit.node.kind == NodeKind.OPERATOR and not (visit.is_incidental or visit.in_test)


def _is_leaf(visit: Visit) -> bool:
    return visit.node.kind in (NodeKind.KERNEL, NodeKind.EXTERNAL)


class State:
    def __init__(self) -> None:
        self._journal: list[tuple[Cell, Value]] = []

    def set(self, cell: Cell, value: Value) -> None:
        while isinstance(cell, Part):
            value = cell.whole_with(value)
            cell = cell.whole
        self._journal.append((cell, cell.value))
        cell.value = value

    def _undo(self, mark: int, began: float = math.inf) -> Changes:
        """Cells made after `began` exist on one side of a fork only, so they stay as it left them."""
        changes = self._changes(mark)
        for cell, old in reversed(self._journal[mark:]):
            if cell.born < began:
                cell.value = old
        del self._journal[mark:]
        return changes

    def _changes(self, mark: int) -> Changes:
        return {cell: cell.value for cell, _ in self._journal[mark:]}

    def _merge(self, ends: Sequence[tuple[Value, Changes]]) -> Value:
        for cell in {cell: None for _, changes in ends for cell in changes}:
            if not same(
                merged := reduce(join, [changes.get(cell, cell.value) for _, changes in ends]), cell.value
            ):
                self.set(cell, merged)
        return reduce(join, [value for value, _ in ends])

    def fork(self, frame: Frame, why: Decision | None, *sides: Side) -> Value:
        """A side that fails is no part of a call that succeeds, so it leaves no doubt.

        One that fails only after running an operator more likely shows a gap in what is known here.
        """
        mark, calls = len(self._journal), frame.visit.calls
        first_call, alive, suspect, ends, failure = len(calls), 0, 0, [], None
        leaves: Counter[str] = Counter()  # how many sides are sure to end in each
        exits = [len(region.exits) for region in frame.regions]
        doubts = [region.doubt for region in frame.regions]
        for number, side in enumerate(sides):
            start, scopes, under, began = len(calls), len(frame.scopes), len(frame.under), now()
            frame.under += [why._replace(label=None if number == 0 else why.test)] if why else []
            try:
                value = side()
                if isinstance(value, Jump):
                    region = next(region for region in reversed(frame.regions) if region.jump == value)
                    region.exits.append(
                        (frame.result if value == Jump.RETURN else None, self._changes(region.mark))
                    )
                else:
                    ends.append((value, self._changes(mark)))
                alive += 1
            except GoneError:
                alive += 1
            except ExhaustedError:
                for visit in calls[first_call:]:
                    visit.is_certain = False
                raise
            except RaisedError as error:
                failure = error
                suspect += any(map(_is_work, calls[start:]))
                del calls[start:]
            leaves.update({visit.node.id for visit in calls[start:] if visit.is_certain and _is_leaf(visit)})
            self._undo(mark, max([began, *(region.parted for region in frame.regions)]))
            del frame.scopes[scopes:], frame.under[under:]
            for region, doubt in zip(frame.regions, doubts, strict=True):
                region.doubt = doubt
        for visit in calls[first_call:] if alive + suspect > 1 else ():
            if not _is_leaf(visit) or leaves[visit.node.id] < alive + suspect:
                visit.is_certain = False
            elif why:
                visit.under = tuple(each for each in visit.under if each.test is not why.test)
        for region, before in zip(frame.regions, exits, strict=True):
            if len(region.exits) > before:
                region.parted = now()
                region.doubt = region.doubt or (why and why._replace(label=why.test)) or _OPEN
        if ends:
            return self._merge(ends)
        raise failure if failure and not alive else GoneError

    def any_of(self, frame: Frame, sides: Sequence[Side]) -> Value:
        """One of them is meant, and no condition says which."""
        if len(sides) > 1:
            return self.fork(frame, None, *sides)
        return sides[0]() if sides else UNKNOWN

    def within(self, frame: Frame, jump: Jump, run: Side) -> Value:
        """Runs a region.

        For a function, gives what it returns; otherwise a jump that goes further, or None.
        """
        region, scopes, under = Region(jump, len(self._journal)), len(frame.scopes), len(frame.under)
        frame.regions.append(region)
        try:
            left = run()
            if not region.exits:
                if jump == Jump.RETURN:
                    return frame.result if left == jump else None
                return None if left == jump else left
            if isinstance(left, Jump) and left != jump:
                outer = next(outer for outer in reversed(frame.regions) if outer.jump == left)
                outer.exits.append((frame.result, self._changes(outer.mark)))
                outer.doubt, outer.parted = outer.doubt or region.doubt, now()
            else:
                region.exits.append(
                    (frame.result if left == Jump.RETURN else None, self._changes(region.mark))
                )
        except (GoneError, RaisedError):
            if not region.exits:
                raise
        finally:
            frame.regions.pop()
            del frame.scopes[scopes:], frame.under[under:]
        self._undo(region.mark, region.parted)
        return self._merge(region.exits)

    def changes_anything(self, run: Callable[[], object]) -> bool:
        mark = len(self._journal)
        run()
        return len(self._journal) > mark

    @contextmanager
    def forgetting_on(self, error: type[Exception]) -> Iterator[None]:
        """What an abandoned run had changed so far is unknown."""
        mark = len(self._journal)
        try:
            yield
        except error:
            self._forget_since(mark)
            raise

    @contextmanager
    def before_any_fork(self) -> Iterator[None]:
        """For what ran on import, though it is only evaluated now: no side of a fork undoes it."""
        mark = len(self._journal)
        try:
            yield
        finally:
            del self._journal[mark:]

    def _forget_since(self, mark: int) -> None:
        self._merge([(None, self._undo(mark)), (None, {})])


_OPEN: Any = Decision(UNKNOWN, None, ())
