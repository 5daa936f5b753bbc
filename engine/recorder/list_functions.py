"""Write BINARY.functions, which names the functions to record: `list_functions.py NM BINARY OBJECT...`.

A line is a function's offset from the binary's base in hexadecimal, its symbol, and, for a static one, the
source file of the OBJECT (or archive member) that defines it. nm reads ELF and Mach-O alike.
"""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

_FUNCTION = re.compile(r"([0-9a-f]+) ([TtWw]) (.+)")
_OBJECT = re.compile(r"(?:.*[/(])?([^/(]+)\.o\)?:")
_MACH_O_HOOK = "___cyg_profile_func_enter"
# What engine/CMakeLists.txt keeps GCC from instrumenting, as far as names can tell. Clang instruments it all.
_UNRECORDED_SCOPE = re.compile(
    r"_Z+N?[KRO]*(S[tabsiod]|9__gnu_cxx|8pybind11|3c10|14cuda_emulation|12opwalk_probe|2at6TensorC"
    r"|2at6native(14StridedPointer|12operands_for|14typed_operands)"
    r"|5torch5utils(12_GLOBAL__N_1)?\d+(check_|unpack_|wrap_|is_numpyE))"
    r"|cuda[GS]et|pybind11_|__cxx_global|__clang_|_GLOBAL_|__tls_init|_ZT[HW]"
)
_UNRECORDED_NAME = re.compile(r"operator\(\)|operator=\(|::~|::__invoke\b|::operator .*\(\*\)")


def list_functions(nm: str, binary: str, objects: Sequence[str]) -> Iterator[str]:
    units = _units(_symbols(nm, *objects))
    mangled, readable = (_functions(_symbols(nm, *flags, binary)) for flags in ([], ["-C"]))
    offsets = {symbol: offset for offset, symbol in mangled}
    # Mach-O puts an underscore before every name, and does not start an executable at 0.
    prefix, base = "_" * (_MACH_O_HOOK in offsets), offsets.get("__mh_execute_header", 0)
    for (offset, symbol), (_, text) in zip(mangled, readable, strict=True):
        name = symbol.removeprefix(prefix)
        if not (_UNRECORDED_SCOPE.match(name) or _UNRECORDED_NAME.search(text)):
            yield f"{offset - base:x}\t{name}\t{units.get(symbol, '')}\n"


def _symbols(nm: str, *arguments: str) -> list[str]:
    command = [nm, "-p", *arguments]
    return subprocess.check_output(command, encoding="utf-8", errors="replace").splitlines()


def _functions(lines: list[str]) -> list[tuple[int, str]]:
    return [(int(found[1], 16), found[3]) for found in map(_FUNCTION.fullmatch, lines) if found]


def _units(lines: list[str]) -> dict[str, str]:
    definers, unit = defaultdict(set), ""
    for line in lines:
        if found := _OBJECT.fullmatch(line):
            unit = found[1]
        elif (found := _FUNCTION.fullmatch(line)) and found[2] == "t":
            definers[found[3]].add(unit)
    return {symbol: units.pop() for symbol, units in definers.items() if len(units) == 1}


if __name__ == "__main__":
    nm, binary, *objects = sys.argv[1:]
    Path(f"{binary}.functions").write_text("".join(list_functions(nm, binary, objects)), "utf-8")
