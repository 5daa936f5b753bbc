"""Routes taken a hop at a time, as an explorer or an editor unfolds them."""

from collections.abc import Sequence
from typing import NamedTuple

from opwalk.api.index import Index
from opwalk.base.model import Graph, Hop, Node
from opwalk.query.above import arriving
from opwalk.query.callers import callers
from opwalk.query.hops import Hops
from opwalk.query.trace import trace


class Settings(NamedTuple):
    device: str | None = None
    backward: bool = False
    callers: bool = False
    plumbing: bool = False


class Walk:
    """Goes down towards the kernels or, with `settings.callers`, up towards Python."""

    def __init__(self, index: Index, settings: Settings) -> None:
        self._index, self._settings = index, settings
        with index._asking() as store:
            self._hops = Hops(store, settings.device, plumbing=settings.plumbing)

    def routes(self, nodes: Sequence[Node], *, seeking_derivative: bool) -> Graph:
        device = self._settings.device
        with self._index._asking() as store:
            if self._settings.callers:
                return callers(store, nodes, device, everything=False)
            return trace(store, nodes, device, backward=seeking_derivative)

    def hops(self, node: Node, *, seeking_derivative: bool = False) -> list[Hop]:
        """One for each neighbour."""
        with self._index._asking():
            if self._settings.callers:
                return arriving(self._hops, node)
            return self._hops.leaving(node, seeking_derivative=seeking_derivative)

    def goes_on(self, node: Node) -> bool:
        """Far cheaper than `hops`."""
        with self._index._asking() as store:
            return bool((store.fan_in if self._settings.callers else store.out_edges)(node.id))
