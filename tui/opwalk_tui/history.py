"""Back and forward, as in a browser."""

from typing import Generic, TypeVar

Page = TypeVar("Page")
_LONGEST = 100


class History(Generic[Page]):
    def __init__(self) -> None:
        self._pages: list[Page] = []
        self._position = -1

    @property
    def current(self) -> Page | None:
        return self._pages[self._position] if self._pages else None

    def add(self, page: Page, *, replace: bool = False) -> None:
        if (replace or page is self.current) and self._pages:
            self._pages[self._position] = page
        else:
            self._pages = [*self._pages[: self._position + 1], page][-_LONGEST:]
            self._position = len(self._pages) - 1

    def move(self, steps: int) -> Page | None:
        """None, and no move, past either end."""
        if not 0 <= self._position + steps < len(self._pages):
            return None
        self._position += steps
        return self.current
