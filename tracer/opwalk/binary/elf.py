"""Function symbols of a 64-bit little-endian ELF file, read straight from its tables with NumPy.

A framework can have half a million of them; ELF libraries that build an object for each take many seconds.
"""

import functools
import mmap
import re
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_SECTION = np.dtype(
    [
        *[("name", "<u4"), ("type", "<u4"), ("flags", "<u8"), ("address", "<u8"), ("offset", "<u8")],
        *[("size", "<u8"), ("link", "<u4"), ("info", "<u4"), ("align", "<u8"), ("entry_size", "<u8")],
    ]
)
_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<u8"), ("size", "<u8")]
)
_RELOCATION = np.dtype([("offset", "<u8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])
_DYNAMIC = np.dtype([("tag", "<i8"), ("value", "<u8")])
_MAGIC = b"\x7fELF\x02\x01"
_STT_FUNC, _STT_FILE, _DT_NEEDED, _PT_LOAD, _R_GLOB_DAT = 2, 4, 1, 1, 6
_PLT_ENTRY = 16
# `jmp *slot(%rip)`, after an optional endbr64 and bnd prefix.
_PLT_JUMP = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(....)", re.DOTALL)
Addresses = NDArray[np.uint64]


class ElfError(ValueError):
    """The file is not an ELF file that this reader understands."""


class ElfSymbol(NamedTuple):
    address: int
    # Several names can share an address.
    names: tuple[str, ...]
    # The base name of the source file, which the table gives for static functions only.
    unit: str = ""
    # 0 for a PLT stub or a GOT slot, which only stands for the function.
    size: int = 0


class ElfFile:
    """Addresses are the file's own; subtract `bias` from those of a running process."""

    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as stream:
                self._data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            if self._data[: len(_MAGIC)] != _MAGIC:
                raise ValueError("not a 64-bit little-endian ELF file")
            self._segments, offset = struct.unpack_from("<QQ", self._data, 32)
            count, names = struct.unpack_from("<HH", self._data, 60)
            self._headers = np.frombuffer(self._data, _SECTION, count, offset)
            start = int(self._headers[names]["offset"])
            self._sections = {self._string(start + int(row["name"])): row for row in self._headers}
        except (OSError, ValueError, IndexError, struct.error) as error:
            raise ElfError(f"{path}: {error}") from error
        self.path = path
        self.stripped = ".symtab" not in self._sections
        self._table = ".dynsym" if self.stripped else ".symtab"

    def bias(self, mapped_at: int) -> int:
        """What the loader added to every address, given where the file's first page is mapped."""
        return mapped_at - next((address - offset for address, offset, _ in self._loaded), 0)

    def code(self, address: int, size: int) -> bytes:
        for start, offset, length in self._loaded:
            if start <= address < start + length:
                return self._data[address - start + offset : address - start + offset + size]
        return b""

    @functools.cached_property
    def _loaded(self) -> list[tuple[int, int, int]]:
        """The address, file offset and size of each segment."""
        size, count = struct.unpack_from("<HH", self._data, 54)
        headers = (
            struct.unpack_from("<I4xQQ8xQ", self._data, self._segments + i * size) for i in range(count)
        )
        return [(address, offset, length) for kind, offset, address, length in headers if kind == _PT_LOAD]

    def needed(self) -> list[str]:
        """The libraries that this one links against."""
        rows = self._rows(".dynamic", _DYNAMIC)
        return [self._name(".dynamic", value) for value in rows["value"][rows["tag"] == _DT_NEEDED]]

    @functools.cached_property
    def addresses(self) -> Addresses:
        """Where each function starts, in ascending order, once for each of its names."""
        return np.ascontiguousarray(self._rows(self._table, _SYMBOL)["value"][self._functions])

    def name_prefixes(self, width: int) -> NDArray[np.bytes_]:
        """The first bytes of each function's name, in the order of `addresses`."""
        return self._slices(self._name_offsets, width)

    def name_suffixes(self, width: int) -> NDArray[np.bytes_]:
        """The last bytes of each function's name, or all of a shorter one."""
        strings = self._strings(self._table)
        text = np.frombuffer(self._data, np.uint8, int(strings["size"]), int(strings["offset"]))
        terminators = np.flatnonzero(text == 0) + int(strings["offset"])
        ends = terminators[np.searchsorted(terminators, self._name_offsets)]
        return self._slices(np.maximum(ends - width, self._name_offsets), width)

    def _slices(self, starts: NDArray[np.int64], width: int) -> NDArray[np.bytes_]:
        text = np.frombuffer(self._data, np.uint8)
        rows = np.lib.stride_tricks.sliding_window_view(text, width)[starts]
        rows *= np.logical_and.accumulate(rows, axis=1)  # blank what follows the terminator
        return np.asarray(rows.view(f"S{width}").ravel())

    def imports(self) -> dict[int, str]:
        """The address and name of each PLT stub that leads to another library."""
        slots = self._imported(self._rows(".rela.plt", _RELOCATION))
        return {stub: slots[slot] for stub in self._stubs if (slot := self._slot_of(stub)) in slots}

    def direct_imports(self) -> dict[int, str]:
        """The GOT slots that hold another library's function from the start, as with -fno-plt."""
        is_function = self._rows(".dynsym", _SYMBOL)["info"][self._bound_early["symbol"]] & 15 == _STT_FUNC
        return self._imported(self._bound_early[is_function])

    def _imported(self, relocations: NDArray[np.void]) -> dict[int, str]:
        symbols = self._rows(".dynsym", _SYMBOL)[relocations["symbol"]]
        foreign = (symbols["section"] == 0) & (symbols["name"] != 0)
        pairs = zip(relocations["offset"][foreign].tolist(), symbols["name"][foreign].tolist(), strict=True)
        return {slot: self._name(".dynsym", name) for slot, name in pairs}

    def _slot_of(self, stub: int) -> int:
        jump = _PLT_JUMP.match(self.code(stub, _PLT_ENTRY))
        return stub + jump.end() + int.from_bytes(jump[1], "little", signed=True) if jump else 0

    @property
    def _stubs(self) -> range:
        section = self._sections.get(".plt.sec", self._sections.get(".plt"))
        if section is None:
            return range(0)
        return range(int(section["address"]), int(section["address"] + section["size"]), _PLT_ENTRY)

    @functools.cached_property
    def _bound_early(self) -> NDArray[np.void]:
        relocations = self._rows(".rela.dyn", _RELOCATION)
        return np.asarray(relocations[relocations["type"] == _R_GLOB_DAT])

    @functools.cached_property
    def _slots(self) -> dict[int, int]:
        """For each GOT slot, the offset of the name that it is bound to."""
        relocations = np.concatenate([self._rows(".rela.plt", _RELOCATION), self._bound_early])
        names = self._rows(".dynsym", _SYMBOL)["name"][relocations["symbol"]]
        return dict(zip(relocations["offset"].tolist(), names.tolist(), strict=True))

    def function_at(self, address: int) -> ElfSymbol | None:
        """The function whose code holds `address`, or that a stub or a slot there stands for."""
        rows = self._rows(self._table, _SYMBOL)
        end = int(np.searchsorted(self.addresses, np.uint64(address), "right"))
        start = int(self.addresses[end - 1]) if end else 0
        found = self._functions[np.searchsorted(self.addresses, np.uint64(start)) : end]
        size = int(rows["size"][found].max()) if end else 0
        if not end or address >= start + max(size, 1):
            name = self._slots.get(address) or self._slots.get(self._slot_of(address))
            return ElfSymbol(address, (self._name(".dynsym", name),)) if name else None
        names = tuple(self._name(self._table, offset) for offset in rows["name"][found])
        # The linker may have merged identical functions from several files.
        units = set(map(self._unit, found.tolist())) - {""}
        return ElfSymbol(start, names, units.pop() if len(units) == 1 else "", size)

    def _unit(self, index: int) -> str:
        before = int(np.searchsorted(self._units, index))
        # Global symbols follow the last file's own, and so, with gold, do every file's hidden ones.
        if before in (0, len(self._units)):
            return ""
        return self._name(self._table, self._rows(self._table, _SYMBOL)["name"][self._units[before - 1]])

    @functools.cached_property
    def _units(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._rows(self._table, _SYMBOL)["info"] & 15 == _STT_FILE)

    @functools.cached_property
    def _functions(self) -> NDArray[np.intp]:
        rows = self._rows(self._table, _SYMBOL)
        found = np.flatnonzero((rows["info"] & 15 == _STT_FUNC) & (rows["section"] != 0))
        return found[np.argsort(rows["value"][found], kind="stable")]

    @functools.cached_property
    def _name_offsets(self) -> NDArray[np.int64]:
        names = self._rows(self._table, _SYMBOL)["name"][self._functions].astype(np.int64)
        return np.asarray(names + int(self._strings(self._table)["offset"]))

    def _rows(self, name: str, row: np.dtype[np.void]) -> NDArray[np.void]:
        section = self._sections.get(name)
        if section is None:
            return np.empty(0, row)
        return np.frombuffer(self._data, row, int(section["size"]) // row.itemsize, int(section["offset"]))

    def _strings(self, section: str) -> np.void:
        header: np.void = self._headers[self._sections[section]["link"]]
        return header

    def _name(self, section: str, offset: int) -> str:
        return self._string(int(self._strings(section)["offset"]) + int(offset))

    def _string(self, offset: int) -> str:
        return self._data[offset : self._data.find(b"\0", offset)].decode(errors="replace")
