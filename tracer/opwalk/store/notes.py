"""Small files beside an index that spare a query slow work: its tree's listing, and its last checksum.

They are marshalled, since msgspec refuses a file name that is not UTF-8.
"""

import marshal
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from opwalk.files.cache import open_private
from opwalk.files.listing import Listing, Stamp, stamp_of
from opwalk.files.rules import FileRules
from opwalk.files.trees import SourceTree

LISTING, SEAL, TESTS, LINKS = ".listing", ".seal", ".tests", ".links"
# SQLite leaves these four bytes of its header, the user version, to the application.
_CHECKSUM_AT = 60
# A disk can change a file and leave its times alone, and git's settings can include other files.
_NOTE_SECONDS = 3600


def current_listing(source: SourceTree, rules: FileRules, index: Path, version: str) -> Listing:
    note = index.with_suffix(LISTING)
    if (saved := load(note)) and saved[0] == version and (listing := Listing(*saved[1:])).holds():
        return listing
    from opwalk.files.survey import survey

    listing = survey(source.tree.root, source.layout, rules)
    save(note, (version, *listing))
    return listing


def write_checksum(file: IO[bytes]) -> None:
    checksum = _checksums(file)[1]
    file.seek(_CHECKSUM_AT)
    file.write(checksum)
    file.flush()


def seal(index: Path, stamp: Stamp | None) -> None:
    """Notes that the index was intact while it had that stamp."""
    save(index.with_suffix(SEAL), [stamp])


def is_intact(index: Path) -> bool:
    stamp = stamp_of(index)
    if load(index.with_suffix(SEAL)) == [stamp]:
        return True
    is_right = has_right_checksum(index)
    seal(index, stamp if is_right else None)
    return is_right


def has_right_checksum(index: Path) -> bool:
    with index.open("rb") as file:
        stored, actual = _checksums(file)
    return stored == actual


def _checksums(file: IO[bytes]) -> tuple[bytes, bytes]:
    """The one in the file, and that of the rest of it."""
    total, stored = zlib.crc32(file.read(_CHECKSUM_AT)), file.read(4)
    while block := file.read(1 << 18):
        total = zlib.crc32(block, total)
    return stored, total.to_bytes(4)


def load(note: Path, *, lasts: bool = False) -> Any:
    """None for a note that is missing, damaged, half written or, unless it `lasts`, old."""
    with suppress(OSError, ValueError, EOFError, TypeError):
        content = note.read_bytes()
        if zlib.crc32(content[4:]).to_bytes(4) == content[:4]:
            written, value = marshal.loads(content[4:])
            return value if lasts or 0 <= time.time() - written < _NOTE_SECONDS else None
    return None


def save(note: Path, value: Any) -> None:
    content = marshal.dumps((time.time(), value))
    with suppress(OSError), open_private(note) as file:
        file.write(zlib.crc32(content).to_bytes(4) + content)
