"""How indexing reports on itself."""

from collections.abc import Callable

# Takes what is being done, how many files are done, and how many there are. May raise to cancel.
Progress = Callable[[str, int, int], None]


def quiet(label: str, done: int, total: int) -> None:
    """For a caller that wants no reports."""
