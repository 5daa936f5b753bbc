"""Orders a node's hops by how surely each leads to the code that does the work."""

from collections.abc import Iterable
from typing import NamedTuple

from opwalk.base.model import EdgeKind, Hop, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.query.frontier import Frontier
from opwalk.query.hops import Hops

_MOST_EXPLORED = 350
_FAINTEST_EXPLORED = 0.04
_UNEXPLORED_PAYOFF = 0.2
_ENOUGH = 0.6
_ENOUGH_TO_GO_ON = 0.25


class Place(NamedTuple):
    node: Node
    # True from the start of a backward trace until a derivative is reached.
    seeking_derivative: bool = False
    device: str | None = None

    def leaving(self, hops: Hops) -> list[Hop]:
        return hops.on(self.device).leaving(self.node, seeking_derivative=self.seeking_derivative)

    def after(self, hop: Hop) -> "Place":
        # The search also ends where the source does.
        is_over = hop.edge.kind == EdgeKind.BACKWARD or hop.node.traits & NodeTrait.COMPILED
        return Place(hop.node, self.seeking_derivative and not is_over, hop.device)


class Ranking:
    """Explores outwards from the roots, likeliest hops first, then passes payoffs back up."""

    def __init__(self, hops: Hops, roots: Iterable[Place]) -> None:
        self.hops = hops
        self._own_work = hops.weights.own_work
        self._explored: dict[Place, list[Hop]] = {}
        self._payoffs: dict[Place, float] = {}
        self._explore(roots)
        self._settle()

    def payoff(self, place: Place) -> float:
        if place in self._payoffs:
            return self._payoffs[place]
        return 0.0 if place.seeking_derivative else max(self._own_work(place.node), _UNEXPLORED_PAYOFF)

    def ranked(self, place: Place) -> list[tuple[float, Hop]]:
        """Among hops that all reach real work, how far away it is should not decide."""
        is_overload = place.node.kind == NodeKind.BINDING and place.node.generated
        enough = _ENOUGH_TO_GO_ON if is_overload or place.seeking_derivative else _ENOUGH
        scored = [
            (hop.weight * min(payoff / enough, 0.97 + 0.03 * payoff), hop)
            for hop in place.leaving(self.hops)
            if hop.node != place.node
            for payoff in [self.payoff(place.after(hop))]
        ]
        return sorted(scored, key=lambda entry: -entry[0])

    def _explore(self, roots: Iterable[Place]) -> None:
        queue = Frontier(roots, -1.0)
        for likelihood, place in queue:
            if len(self._explored) == _MOST_EXPLORED:
                break
            if place in self._explored:
                continue
            leaving = self._explored[place] = place.leaving(self.hops)
            strongest = max((hop.weight for hop in leaving), default=0.0)
            for hop in leaving:
                # Mostly relative to its siblings: a caller's best call matters even when it looks humble.
                onward = likelihood * hop.weight / strongest**0.75
                if -onward > _FAINTEST_EXPLORED:
                    queue.push(onward, place.after(hop))

    def _settle(self) -> None:
        self._payoffs = {
            place: 0.0 if place.seeking_derivative else self._own_work(place.node) for place in self._explored
        }
        onward = {
            place: [(place.after(hop), min(hop.weight**0.35, 0.995)) for hop in hops if hop.weight > 0.04]
            for place, hops in self._explored.items()
        }
        changed = True
        while changed:
            changed = False
            for place in reversed(self._explored):
                best = max((pull * self.payoff(after) for after, pull in onward[place]), default=0.0)
                if best > self._payoffs[place]:
                    self._payoffs[place], changed = best, True
