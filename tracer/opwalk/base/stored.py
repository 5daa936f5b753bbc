"""Files that users keep: what is read is validated, and a failed write loses nothing."""

import os
import re
import shutil
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from opwalk.base.errors import InputError

Shape = TypeVar("Shape")
Text = Annotated[str, msgspec.Meta(pattern=r"^(?=\s*\S)[^\0]*\Z")]


class _Versioned(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)] = 1


def validated(file: Path, data: object, shape: type[Shape], key: str = "") -> Shape:
    """`key` is where `data` stands in the file."""
    try:
        return msgspec.convert(data, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        cause, _, inner = re.sub(r"`str` matching regex '.*'", "some text", str(error)).partition(" - at `$")
        where = (key + inner.removesuffix("`")).lstrip(".")
        raise InputError(": ".join(filter(None, (str(file), where, cause)))) from None


def versioned(file: Path, data: object, shape: type[Shape], newest: int, key: str = "") -> Shape:
    """A newer version is refused as such, whatever its shape."""
    if (found := validated(file, data, _Versioned, key).version) > newest:
        raise InputError(f"{file}: version {found} needs a newer opwalk; this one reads version {newest}")
    return validated(file, data, shape, key)


def replace_file(path: Path, data: bytes) -> None:
    """All at once. The file keeps its mode, and a link to it stays a link."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(0, "it is not a plain file")
    draft = target.with_name(f".opwalk-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(data)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
