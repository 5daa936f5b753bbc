"""Chooses the functions that get a breakpoint."""

import contextlib
import inspect
import zipfile
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from opwalk.base.digests import digest
from opwalk.binary.elf import ElfFile
from opwalk.binary.process import Library
from opwalk.features.live import naming
from opwalk.features.live.rules import LiveRules
from opwalk.files.cache import cache_folder, open_private

_PREFIX_BYTES = 24
_SUFFIX_BYTES = 12
# Added to the role of a GOT slot: the breakpoint goes on the function that the slot points to.
_IN_SLOT = 8


class Role(IntEnum):
    """As in native/breakpoints.c. Of several names for one address, the highest role counts."""

    NONE = 0
    FUNCTION = 1
    OPERATOR = 2
    VENDOR = 3
    THROW = 4
    CATCH = 5


def breakpoints(library: Library, rules: LiveRules) -> NDArray[np.uint64]:
    """Rows of (address in the child, role): functions sorted by address, and then GOT slots."""
    return _cached_plan(library.elf, rules) + np.array([library.bias, 0], np.uint64)


def _cached_plan(elf: ElfFile, rules: LiveRules) -> NDArray[np.uint64]:
    """Planning takes about a second. The archive's checksum keeps a damaged plan from being used."""
    status = elf.path.stat()
    code = [Path(inspect.getfile(part)).read_bytes() for part in (_plan, naming, ElfFile)]
    identity = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    stamp = digest(repr([identity, code, rules.unrecorded, rules.operator_symbols]))
    path = cache_folder() / f"breakpoints-{digest(str(elf.path))}.npz"
    unusable = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
    with contextlib.suppress(*unusable), path.open("rb") as stream:
        return np.asarray(np.load(stream)[f"plan_{stamp}"])
    rows = _plan(elf, rules)
    with contextlib.suppress(OSError):
        open_private(path).close()
        with zipfile.ZipFile(path, "w") as archive, archive.open(f"plan_{stamp}.npy", "w") as member:
            np.save(member, rows)
    return rows


def _plan(elf: ElfFile, rules: LiveRules) -> NDArray[np.uint64]:
    stubs = {address: role for address, name in elf.imports().items() if (role := _import_role(name))}
    addresses = np.concatenate([elf.addresses, np.array(list(stubs), np.uint64)])
    roles = np.concatenate([_roles(elf, rules), np.array(list(stubs.values()), np.uint64)])
    order = np.lexsort((roles, addresses))
    rows = np.column_stack([addresses, roles])[order]
    last_of_address = np.append(rows[1:, 0] != rows[:-1, 0], True)[: len(rows)]
    direct = elf.direct_imports().items()
    slots = [(slot, role + _IN_SLOT) for slot, name in direct if (role := _import_role(name))]
    functions = rows[last_of_address & (rows[:, 1] != Role.NONE)]
    return np.concatenate([functions, np.array(slots, np.uint64).reshape(-1, 2)])


def _roles(elf: ElfFile, rules: LiveRules) -> NDArray[np.uint64]:
    roles = np.full(len(elf.addresses), Role.FUNCTION, np.uint64)
    if not len(roles):
        return roles
    # Names share few prefixes, so each distinct one is classified once.
    prefixes, which = np.unique(elf.name_prefixes(_PREFIX_BYTES), return_inverse=True)
    vendors = [f"{start}{len(n)}{n}" for n in naming.VENDOR_NAMESPACES for start in ("_ZN", "_ZNK", "_ZZN")]
    for role, matches in (
        (Role.VENDOR, ~_starting(prefixes, ["_Z"]) | _starting(prefixes, vendors)),
        (Role.OPERATOR, _starting(prefixes, rules.operator_symbols)),
        (Role.NONE, _starting(prefixes, rules.unrecorded)),
    ):
        roles[matches[which]] = role
    # A cold part is jumped into from the middle of its function, with no return address on top.
    roles[np.char.find(elf.name_suffixes(_SUFFIX_BYTES), b".cold") >= 0] = Role.NONE
    return roles


def _starting(names: NDArray[np.bytes_], prefixes: Iterable[str]) -> NDArray[np.bool_]:
    """`names` are sorted, so those with one prefix are adjacent."""
    found = np.zeros(len(names), bool)
    for prefix in map(str.encode, prefixes):
        found[np.searchsorted(names, prefix) : np.searchsorted(names, prefix + b"\xff")] = True
    return found


def _import_role(name: str) -> Role:
    if name in (*naming.THROWS, naming.CATCH):
        return Role.CATCH if name == naming.CATCH else Role.THROW
    if name in naming.PARALLEL_REGIONS:
        return Role.FUNCTION
    return Role.VENDOR if naming.vendor_of(name) else Role.NONE
