"""What checking needs to know about a framework."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from opwalk.base.findings import Finding
from opwalk.features.check.context import Context

OwnContext = TypeVar("OwnContext", bound=Context)


class CheckRules(ABC, Generic[OwnContext]):
    titles: Mapping[str, str]  # of its own rules; docs/check.md has an entry for each
    context: type[OwnContext]

    @abstractmethod
    def findings(self, context: OwnContext) -> Iterable[Finding]:
        """Runs its own rules."""

    def extended_namespaces(self, content: bytes) -> Iterable[str]:
        """The namespaces of operators that a file adds to, at a glance."""
        return ()
