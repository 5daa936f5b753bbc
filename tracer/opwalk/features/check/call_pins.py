"""Pins on a described call: it is sure to pass through some functions, and cannot reach others."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from opwalk.base.errors import NotFoundError
from opwalk.base.model import Node, Place, place_of
from opwalk.base.names import last_part
from opwalk.evaluate.visits import Evaluation, Visit
from opwalk.features.check.context import Context
from opwalk.features.check.options import Pin, is_named
from opwalk.features.walks import chains
from opwalk.query.described.asking import Asking, Question
from opwalk.query.described.why_not import WhyNot, nearest_gaps
from opwalk.query.names import candidates

# What is wrong, where if not at the pin, and why that is not certain.
Break = tuple[str, Place | None, str | None]


class PinnedCall:
    def __init__(self, context: Context, pin: Pin) -> None:
        self._store, self._pin = context.store, pin
        self._asking = Asking(context.store, Question(pin.name, pin.device, pin.assume, under=pin.under))
        self._asking.machine.keeps_names = True
        backward = any(map(context.is_derivative_name, (*pin.through, *pin.never)))
        self.evaluation: Evaluation = self._asking.evaluate(pin.name, follows_views=True, backward=backward)

    def breaks(self, root: Visit) -> Iterator[Break]:
        if raised := self.evaluation.raised:
            yield f"raises: {raised.message}", raised.place, None
            return
        through = self._pin.through
        if (met := _met(root, through, must_be_sure=True)) < len(through):
            yield self._missed(root, through[met], _met(root, through, must_be_sure=False) > met)
        for name in self._pin.never:
            yield from self._reached(root, name)

    def _missed(self, root: Visit, name: str, is_possible: bool) -> Break:
        promise = f"must pass through {' → '.join(self._pin.through)}, but"
        way = _way_to(root, name)
        if is_possible:
            fork = next((visit for visit in way if not visit.is_certain), way[-1])
            open_tests = [decision.test.text for decision in fork.under if decision.truth is None]
            why = f"`{open_tests[0]}`" if open_tests else "something that the call does not describe"
            return f"{promise} whether it reaches {name} depends on {why}", fork.site, None
        if way:
            return f"{promise} it reaches {name} by another way", way[-1].site, None
        gaps = nearest_gaps(self._store, root, self._nodes(name), self._asking.device)
        reason = WhyNot(self._asking.machine, self.evaluation).error(name, gaps)
        said = "; ".join([str(reason).rstrip(":"), *(" ".join(line.split()) for line in reason.details[-2:])])
        return f"{promise} {said}", place_of(gaps[0].edge) if gaps else None, None

    def _reached(self, root: Visit, name: str) -> Iterator[Break]:
        if way := _way_to(root, name):
            shown = " → ".join(visit.node.name for visit in way if not visit.node.plumbing)
            verb = "does" if all(visit.is_certain for visit in way) else "may"
            yield f"must never reach {name}, but {verb}: {shown}", way[-1].site, None
            return
        gaps = nearest_gaps(self._store, root, self._nodes(name), self._asking.device)
        if cut := next((gap.visit for gap in gaps if gap.visit.cut), None):
            yield (
                f"must never reach {name}, which is not shown",
                cut.site,
                f"{cut.node.name} is not followed: {cut.cut}",
            )

    def _nodes(self, name: str) -> list[Node]:
        with suppress(NotFoundError):
            return candidates(self._store, name)
        return [node for node in self._store.by_name(last_part(name)) if is_named(node, name)]


def _met(visit: Visit, names: Sequence[str], *, must_be_sure: bool) -> int:
    """How many of the names one chain of calls meets, in order."""
    own = int(bool(names) and is_named(visit.node, names[0]))
    calls = (call for call in visit.calls if call.is_certain or not must_be_sure) if names[own:] else ()
    return own + max((_met(call, names[own:], must_be_sure=must_be_sure) for call in calls), default=0)


def _way_to(root: Visit, name: str) -> tuple[Visit, ...]:
    """A sure one, if there is any."""
    ways = (chain for chain in chains(root) if is_named(chain[-1].node, name))
    return max(ways, key=lambda way: all(each.is_certain for each in way), default=())
