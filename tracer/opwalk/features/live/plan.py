"""Chooses the libraries and functions that get a breakpoint."""

import contextlib
import zipfile
from collections.abc import Iterable, Mapping
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from opwalk.binary.elf import ElfError, ElfFile
from opwalk.features.live import naming
from opwalk.files.cache import cache_folder, digest, open_private

_CORE_LIBRARIES = ("libtorch", "libc10")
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


class Library(NamedTuple):
    """A file as loaded in the child."""

    elf: ElfFile
    start: int
    bias: int


def load_libraries(mapped: Mapping[str, int]) -> list[Library]:
    """The files that are readable ELF, out of paths and the addresses they are mapped at."""
    libraries = []
    for path, start in mapped.items():
        try:
            elf = ElfFile(Path(path))
        except ElfError:
            continue
        libraries.append(Library(elf, start, elf.bias(start)))
    return libraries


def belongs_to_torch(library: Library) -> bool:
    """PyTorch's own libraries, and extensions that link against them."""
    return any(name.startswith(_CORE_LIBRARIES) for name in (library.elf.path.name, *library.elf.needed()))


def breakpoints(library: Library) -> NDArray[np.uint64]:
    """Rows of (address in the child, role): functions sorted by address, and then GOT slots."""
    return _cached_plan(library.elf) + np.array([library.bias, 0], np.uint64)


def _cached_plan(elf: ElfFile) -> NDArray[np.uint64]:
    """Planning takes about a second. The archive's checksum keeps a damaged plan from being used."""
    status = elf.path.stat()
    rules = [
        (Path(__file__).parent / name).read_text("utf-8")
        for name in ("plan.py", "naming.py", "../../binary/elf.py")
    ]
    stamp = digest(repr([status.st_size, status.st_mtime_ns, status.st_ctime_ns, rules]))
    path = cache_folder() / f"breakpoints-{digest(str(elf.path))}.npz"
    unusable = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
    with contextlib.suppress(*unusable), path.open("rb") as stream:
        return np.asarray(np.load(stream)[f"plan_{stamp}"])
    rows = _plan(elf)
    with contextlib.suppress(OSError):
        open_private(path).close()
        with zipfile.ZipFile(path, "w") as archive, archive.open(f"plan_{stamp}.npy", "w") as member:
            np.save(member, rows)
    return rows


def _plan(elf: ElfFile) -> NDArray[np.uint64]:
    stubs = {address: role for address, name in elf.imports().items() if (role := _import_role(name))}
    addresses = np.concatenate([elf.addresses, np.array(list(stubs), np.uint64)])
    roles = np.concatenate([_roles(elf), np.array(list(stubs.values()), np.uint64)])
    order = np.lexsort((roles, addresses))
    rows = np.column_stack([addresses, roles])[order]
    last_of_address = np.append(rows[1:, 0] != rows[:-1, 0], True)[: len(rows)]
    slots = [
        (slot, role + _IN_SLOT) for slot, name in elf.direct_imports().items() if (role := _import_role(name))
    ]
    functions = rows[last_of_address & (rows[:, 1] != Role.NONE)]
    return np.concatenate([functions, np.array(slots, np.uint64).reshape(-1, 2)])


def _roles(elf: ElfFile) -> NDArray[np.uint64]:
    roles = np.full(len(elf.addresses), Role.FUNCTION, np.uint64)
    if not len(roles):
        return roles
    # Names share few prefixes, so each distinct one is classified once.
    prefixes, which = np.unique(elf.name_prefixes(_PREFIX_BYTES), return_inverse=True)
    vendors = [f"{start}{len(n)}{n}" for n in naming.VENDOR_NAMESPACES for start in ("_ZN", "_ZNK", "_ZZN")]
    operators = "_ZN" + "".join(f"{len(n)}{n}" for n in naming.OPERATOR_NAMESPACE.split("::") if n)
    for role, matches in (
        (Role.VENDOR, ~_starting(prefixes, ["_Z"]) | _starting(prefixes, vendors)),
        (Role.OPERATOR, _starting(prefixes, [operators])),
        (Role.NONE, _starting(prefixes, naming.UNRECORDED)),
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
    if name in naming.THROWS:
        return Role.THROW
    if name == naming.CATCH:
        return Role.CATCH
    if name in naming.PARALLEL_REGIONS:
        return Role.FUNCTION
    return Role.VENDOR if naming.vendor_of(name) else Role.NONE
