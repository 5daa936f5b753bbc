"""The ELF files that a process has loaded."""

import bisect
import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from opwalk.binary.elf import ElfError, ElfFile, ElfSymbol


class Library(NamedTuple):
    elf: ElfFile
    start: int
    bias: int


def load_libraries(mapped: Mapping[str, int]) -> Iterator[Library]:
    """The files that are readable ELF, out of paths and the addresses they are mapped at."""
    for path, start in mapped.items():
        with contextlib.suppress(ElfError):
            elf = ElfFile(Path(path))
            yield Library(elf, start, elf.bias(start))


class Process:
    def __init__(self, libraries: Iterable[Library]) -> None:
        self._libraries = sorted(libraries, key=lambda library: library.start)
        self.find = functools.cache(self._find)

    def _find(self, address: int) -> tuple[Library, ElfSymbol] | None:
        position = bisect.bisect_right(self._libraries, address, key=lambda library: library.start)
        library = self._libraries[position - 1] if position else None
        symbol = library.elf.function_at(address - library.bias) if library else None
        return (library, symbol) if library and symbol else None
