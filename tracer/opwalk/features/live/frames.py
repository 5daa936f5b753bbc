"""Says what a native function is, from its symbol alone."""

import bisect
import functools
import re
from collections.abc import Iterable

from opwalk.base.model import NodeKind
from opwalk.binary.demangle import Symbol, demangle, parse_symbol
from opwalk.binary.elf import ElfSymbol
from opwalk.features.live import naming
from opwalk.features.live.plan import Library
from opwalk.features.live.recording import Frame

# The build compiles `X.cpp` once for each CPU capability, as `X.cpp.AVX2.cpp`; nvcc adds its own parts.
_UNIT = re.compile(r"(?:tmpxft_\w+-\d+_)?(.+?\.(?:cpp|cc|cu|c|mm))\b")


class Symbolizer:
    """Turns addresses in the child into frames."""

    def __init__(self, libraries: Iterable[Library], operators: Iterable[str]) -> None:
        self._libraries = sorted(libraries, key=lambda library: library.start)
        self._starts = [library.start for library in self._libraries]
        self._operators = {
            naming.operator_struct(name): name for name in operators if name.startswith("aten::")
        }
        names = {name.partition("::")[2].partition(".")[0] for name in self._operators.values()}
        # The generated C++ API: `at::empty`, `at::empty_symint` and so on.
        self._shims = {f"at::{name}{suffix}" for name in names for suffix in naming.SHIM_SUFFIXES}
        self._frames: dict[int, Frame] = {}
        self.find = functools.cache(self._find)

    def frame(self, address: int) -> Frame:
        if address not in self._frames:
            found = self.find(address)
            unknown = Frame(NodeKind.UNRESOLVED, hex(address), hex(address), plumbing=True)
            self._frames[address] = self.describe(found[1], found[0].elf.path.name) if found else unknown
        return self._frames[address]

    def _find(self, address: int) -> tuple[Library, ElfSymbol] | None:
        position = bisect.bisect_right(self._starts, address)
        if not position:
            return None
        library = self._libraries[position - 1]
        symbol = library.elf.function_at(address - library.bias)
        return (library, symbol) if symbol else None

    def describe(self, found: ElfSymbol, library: str = "") -> Frame:
        mangled = min(found.names, key=_preference)
        readable = demangle(mangled)
        symbol = parse_symbol(readable)
        # Vendors' objects often name no file, and would pass for part of the one before.
        unit = match[1] if (match := _UNIT.match(found.unit)) and not _is_c(mangled) else ""
        generated, key = _origin(unit, symbol, readable)
        generated |= symbol.qualified in self._shims
        aliases = {parse_symbol(name).qualified for name in found.names if name != mangled}
        frame = Frame(
            _kind(symbol, generated),
            symbol.name,
            symbol.qualified,
            readable,
            library,
            unit,
            # A lambda outside any function initialises a variable.
            plumbing=bool(naming.PLUMBING.match(symbol.qualified))
            or (symbol.local and symbol.parameters is None),
            generated=generated,
            key=key,
            aliases=tuple(sorted(aliases - {symbol.qualified})),
        )
        struct = symbol.qualified.removeprefix(naming.OPERATOR_NAMESPACE).removesuffix("::call")
        if symbol.qualified == f"{naming.OPERATOR_NAMESPACE}{struct}::call" and not symbol.local:
            name = self._operators.get(struct, f"aten::{struct}")
            return Frame(NodeKind.OPERATOR, name.removeprefix("aten::"), name, readable, library)
        if maker := _vendor(mangled, symbol):
            chore = bool(naming.VENDOR_CHORE.search(symbol.qualified))
            return frame._replace(
                kind=NodeKind.EXTERNAL, name=symbol.qualified, library=maker, plumbing=chore
            )
        if derivative := naming.DERIVATIVE.match(symbol.qualified):
            return frame._replace(kind=NodeKind.DERIVATIVE, name=derivative[1], generated=True)
        if _is_c(mangled):
            return frame._replace(kind=NodeKind.EXTERNAL, plumbing=True)
        return frame._replace(plumbing=True) if generated and frame.kind != "binding" else frame


def _preference(name: str) -> tuple[bool, bool, bool, str]:
    """Of several names for one address: no clone, no internal name, and `sgemm_` before `SGEMM`."""
    return "." in name, name.startswith(naming.UNRECORDED), not name.endswith("_"), name


def _kind(symbol: Symbol, generated: bool) -> NodeKind:
    parameters = symbol.parameters or ()
    called_by_python = len(parameters) > 1 and all(map(naming.PYTHON_OBJECT.match, parameters[1:]))
    return (
        NodeKind.BINDING
        if (generated or called_by_python) and naming.BINDING.match(symbol.qualified)
        else "function"
    )


def _origin(unit: str, symbol: Symbol, readable: str) -> tuple[bool, str | None]:
    """Whether the function is generated, and the dispatch key that it serves."""
    adapter = symbol.qualified.startswith("c10::impl::") and bool(naming.KERNEL_ADAPTER.match(readable))
    shim = bool(naming.GENERATED_SHIMS.match(symbol.qualified))
    for pattern, key in naming.GENERATED_UNITS:
        if match := pattern.fullmatch(unit):
            # A header's static functions are compiled into generated files too.
            generated = shim or bool(naming.GENERATED_NAMES.match(symbol.qualified))
            return generated, (match.groupdict().get("key") or key) if adapter else None
    keys = (key for space, key in naming.KEY_NAMESPACES.items() if space in readable)
    return shim, next(keys, "") if adapter else None


def _is_c(name: str) -> bool:
    return not name.startswith("_Z") and "::" not in name


def _vendor(mangled: str, symbol: Symbol) -> str | None:
    if not _is_c(mangled):
        return naming.VENDOR_NAMESPACES.get(symbol.qualified.partition("::")[0])
    return naming.vendor_of(mangled)
