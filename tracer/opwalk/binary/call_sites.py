"""Tells from the machine code whether a function was entered straight from the frame above it.

A function in an inner loop loses its breakpoint while those that it calls may keep theirs, so the
frame above need not be the caller. The return address shows a call from elsewhere, but not a jump.
"""

import functools
import re
from enum import Enum, auto

from opwalk.binary.elf import ElfFile, ElfSymbol
from opwalk.binary.process import Process

_COLD = re.compile(r"\.cold(\.\d+)?$")
# These are tried at every byte, so they find each real instruction and some that only look like one.
_JUMP = re.compile(
    rb"(?=(?:\xe9|\x0f[\x80-\x8f])(?P<far>....)|[\x70-\x7f\xeb](?P<near>.)|\xff\x25(?P<slot>....)"
    rb"|\xff[\x20-\x24\x26\x27\x60-\x67\xa0-\xa7\xe0-\xe7])",
    re.DOTALL,
)
_CALL = re.compile(rb"(?:.\xe8(?P<far>....)|\xff\x15(?P<slot>....))", re.DOTALL)
_CALL_BYTES = 6
_ANYWHERE = ""


class Route(Enum):
    """How a call got here from the frame above."""

    DIRECT = auto()
    FOREIGN = auto()  # through code that is never recorded, such as the standard library's templates
    CALLBACK = auto()  # from another library, which is as it should be only below a Python frame
    UNSEEN = auto()  # perhaps through a function whose entry was not recorded


class CallSites:
    """Addresses are those of the process. Names that start with one of `unrecorded` never get a frame."""

    def __init__(self, process: Process, unrecorded: tuple[str, ...]) -> None:
        self._find, self._unrecorded = process.find, unrecorded
        self._jump_targets = functools.cache(self._find_jump_targets)
        self.inspect = functools.cache(self._inspect)
        # For each name, the last epoch in which an unwatched function could have jumped to it.
        self._jumps: dict[str, int] = {}

    def note_unwatched(self, function: int, epoch: int) -> None:
        self._jumps.update(dict.fromkeys(self._jump_targets(function), epoch))

    def may_have_jumped_to(self, function: int, since: int) -> bool:
        return any(self._jumps.get(name, -1) >= since for name in (_ANYWHERE, *self._names(function)))

    def _inspect(self, above: int, return_address: int, function: int) -> tuple[Route, bool]:
        """What the call shows of the route from the frame `above`, and whether it names `function`."""
        found = self._find(return_address - 1)
        if not found:
            return Route.CALLBACK, False
        library, holder = found
        address = return_address - library.bias
        call = _CALL.match(library.elf.code(address - _CALL_BYTES, _CALL_BYTES))
        target = _target(library.elf, call, address - _CALL_BYTES) if call else None
        named = bool(target and set(target.names) & set(self._names(function)))
        if target and not named and target.size and self._is_planned(target):
            return Route.UNSEEN, named
        if {_COLD.sub("", name) for name in holder.names} & set(self._names(above)):
            return Route.DIRECT, named
        # A C function gets a frame only inside another frame.
        expected = self._is_planned(holder) and (above or holder.names[0].startswith("_Z"))
        return Route.UNSEEN if expected else Route.FOREIGN, named

    def _is_planned(self, symbol: ElfSymbol) -> bool:
        return not all(name.startswith(self._unrecorded) for name in symbol.names)

    def _names(self, function: int) -> tuple[str, ...]:
        found = self._find(function)
        return found[1].names if found else ()

    def _find_jump_targets(self, function: int) -> set[str]:
        found = self._find(function)
        if not found or not found[1].size:
            return {_ANYWHERE}
        elf, symbol = found[0].elf, found[1]
        names: set[str] = set()
        for jump in _JUMP.finditer(elf.code(symbol.address, symbol.size)):
            target = _target(elf, jump, symbol.address) if jump.lastgroup else None
            if target:
                names.update(target.names if self._is_planned(target) else [_ANYWHERE])
            elif jump.lastgroup in (None, "slot"):
                names.add(_ANYWHERE)
        return names


def _target(elf: ElfFile, instruction: re.Match[bytes], origin: int) -> ElfSymbol | None:
    """The function that a call or jump starts. `origin` is the address of the bytes that were searched."""
    operand = instruction.lastgroup or ""
    address = origin + instruction.end(operand) + int.from_bytes(instruction[operand], "little", signed=True)
    symbol = elf.function_at(address) if address > 0 else None
    return symbol if symbol and symbol.address == address else None
