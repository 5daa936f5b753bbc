"""The failures that opwalk reports as one line rather than a traceback."""

from collections.abc import Sequence

from opwalk.base.model import Obstacle


class OpwalkError(Exception):
    """Base of every expected failure. The message names the cause."""

    exit_code = 2
    details: Sequence[str] = ()  # lines that follow the message


class InputError(OpwalkError):
    """Bad usage or unreadable input."""

    def __init__(self, message: str, details: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.details = tuple(details)


class NotFoundError(OpwalkError):
    """The question was understood and has no answer; `suggestions` are names worth trying."""

    exit_code = 1

    def __init__(self, message: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.details = self.suggestions = tuple(suggestions)


class NotReachedError(NotFoundError):
    """A described call does not get to a place; `details` are the conditions on the way, outermost first."""

    def __init__(self, message: str, details: Sequence[str] = (), obstacles: Sequence[Obstacle] = ()) -> None:
        super().__init__(message)
        self.details = tuple(details)
        self.obstacles = tuple(obstacles)  # innermost first; not part of the public interface


class AmbiguousError(NotFoundError):
    """A name means several unrelated things; `suggestions` spell each one unambiguously."""


class ChangedError(InputError):
    """A file is no longer as it was indexed, so a newer index is needed to read it."""
