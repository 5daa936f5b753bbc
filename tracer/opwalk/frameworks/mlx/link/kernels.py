"""Kernels that are compiled at run time, and so are named in a string by their function's own name."""

import re

from opwalk.frameworks.mlx.devices import backend_of
from opwalk.link.table import SymbolTable

_QUALIFIED = re.compile(r"((?:\w+::)+)(\w+)(<|$)")


def kernels_called(symbols: SymbolTable, name: str, asker: str) -> list[str]:
    """Node ids of the asking backend's kernels with this plain name."""
    return [
        each.id
        for each in symbols.functions(name)
        if each.id and "__global__" in each.specifiers and backend_of(each.path) == backend_of(asker)
    ]


def compiled_kernels(symbols: SymbolTable, name: str) -> list[str]:
    """Node ids for the start of a CUDA instantiation, such as `mlx::core::cu::gather<`."""
    found = _QUALIFIED.match(name)
    named = symbols.functions(found[2]) if found else ()
    return [
        each.id
        for each in named
        if found and each.id and "__global__" in each.specifiers and f"{each.scope}::" == found[1]
    ]
