"""The queue of every best-first search."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Frontier(Generic[Item]):
    """Yields the cheapest item, the earliest among equals, until none is left. It may grow meanwhile."""

    def __init__(self, first: Iterable[Item] = (), cost: float = 0.0) -> None:
        self._order = count()
        self._heap = [(cost, next(self._order), item) for item in first]

    def push(self, cost: float, item: Item) -> None:
        heapq.heappush(self._heap, (cost, next(self._order), item))

    def __iter__(self) -> Iterator[tuple[float, Item]]:
        while self._heap:
            cost, _, item = heapq.heappop(self._heap)
            yield cost, item
