"""Says what a native function is, from its symbol alone."""

import functools
import re
from collections.abc import Iterable

from opwalk.base.model import NodeKind
from opwalk.base.recording import Frame
from opwalk.binary.demangle import Symbol, demangle, parse_symbol
from opwalk.binary.elf import ElfSymbol
from opwalk.binary.process import Library, Process
from opwalk.features.live import naming

# A build may compile `X.cpp` for each instruction set, as `X.cpp.AVX2.cpp`; nvcc adds its own parts.
_UNIT = re.compile(r"(?:tmpxft_\w+-\d+_)?(.+?\.(?:cpp|cc|cu|c|mm))\b")


class Symbolizer:
    """Turns addresses in the child into frames."""

    def __init__(self, libraries: Iterable[Library]) -> None:
        self.process = Process(libraries)
        self.frame = functools.cache(self._frame)

    def classify(self, frame: Frame, symbol: Symbol) -> Frame:
        """For a framework to mark its operators, bindings, plumbing and generated code."""
        return frame

    def _frame(self, address: int) -> Frame:
        if found := self.process.find(address):
            return self.describe(found[1], found[0].elf.path.name)
        return Frame(NodeKind.UNRESOLVED, hex(address), hex(address), plumbing=True)

    def describe(self, found: ElfSymbol, library: str = "") -> Frame:
        mangled = min(found.names, key=_preference)
        readable = demangle(mangled)
        symbol = parse_symbol(readable)
        name, is_c = symbol.qualified, not mangled.startswith("_Z") and "::" not in mangled
        # Vendors' objects often name no file, and would pass for part of the one before.
        unit = match[1] if (match := _UNIT.match(found.unit)) and not is_c else ""
        aliases = {parse_symbol(other).qualified for other in found.names if other != mangled} - {name}
        # A lambda outside any function initialises a variable.
        plumbing = symbol.local and symbol.parameters is None
        frame = Frame(NodeKind.FUNCTION, symbol.name, name, readable, library, unit, plumbing=plumbing)
        frame = self.classify(frame._replace(aliases=tuple(sorted(aliases))), symbol)
        if maker := naming.vendor_of(mangled) if is_c else naming.VENDOR_NAMESPACES.get(name.split("::")[0]):
            chore = bool(naming.VENDOR_CHORE.search(name))
            return frame._replace(kind=NodeKind.EXTERNAL, name=name, library=maker, plumbing=chore)
        return frame._replace(kind=NodeKind.EXTERNAL, plumbing=True) if is_c else frame


def _preference(name: str) -> tuple[bool, bool, bool, str]:
    """Of several names for one address: no clone, no internal name, and `sgemm_` before `SGEMM`."""
    return "." in name, name.startswith(naming.UNRECORDED), not name.endswith("_"), name
