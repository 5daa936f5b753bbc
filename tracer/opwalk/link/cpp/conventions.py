"""What C++ lookup cannot learn from a framework's source. Its subclass gives the values."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from opwalk.link.cpp.types import TypeSystem
from opwalk.link.cpp.vendors import VENDORS


class Conventions:
    title: str  # the library of a call into the framework, when its source is not indexed
    own_prefixes: tuple[str, ...]  # of such calls
    types = TypeSystem()
    hidden_namespaces: frozenset[str] = frozenset()  # as the reader's dialect has them
    opaque_types: frozenset[str] = frozenset()  # defined so many times over that no definition is the callee
    reexports: Mapping[str, tuple[str, ...]] = {}  # through `using namespace` in a header
    ordinary_namespaces = frozenset(
        {"std"}
    )  # using one leaves the meaning of the framework's types as it was
    vendors: Sequence[tuple[str, str]] = VENDORS

    def __init__(self) -> None:
        self.split_name = cache(self._split_name)
        self.library_of = cache(self._library_of)

    def device_of_file(self, path: str) -> str | None:
        """The device whose build a file belongs to; None for code that all devices share."""
        return None

    def _split_name(self, written: str) -> tuple[str | None, str]:
        """The qualifier, "" when it is the global `::` and None when absent, and the last part."""
        qualifier, separator, name = written.rpartition("::")
        parts = [part for part in qualifier.split("::") if part not in self.hidden_namespaces]
        return ("::".join(parts) if separator and parts else None), name

    def _library_of(self, name: str, *, declared: bool = False) -> str | None:
        """`declared`: the tree has a prototype, without which a Fortran-style name could be anything."""
        name = name.removeprefix("::")
        if name.endswith("_") and not declared:
            return None
        return next((library for pattern, library in self.vendors if re.fullmatch(pattern, name)), None)
