"""Recognises calls that leave the indexed trees."""

import re
from functools import cache

from opwalk.frameworks.pytorch import terms

_VENDORS = [(re.compile(pattern), library) for pattern, library in terms.VENDORS]
_BUILTIN = re.compile(terms.BUILTIN_CALLS)


@cache
def is_builtin(name: str) -> bool:
    return _BUILTIN.fullmatch(name) is not None


@cache
def library_of(name: str, *, declared: bool) -> str | None:
    """`declared`: the tree has a prototype, without which a Fortran-style name could be anything."""
    name = name.removeprefix("::")
    if name.endswith("_") and not declared:
        return None
    return next((library for pattern, library in _VENDORS if pattern.fullmatch(name)), None)
