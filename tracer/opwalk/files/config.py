"""A project's opwalk.toml or [tool.opwalk]; see docs/commands.md. It is data, and names no program."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from opwalk.base.errors import InputError
from opwalk.base.stored import Text, validated, versioned
from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.files.trees import SourceTree

VERSION = 1
_OWN_FILE, _SHARED_FILE = "opwalk.toml", "pyproject.toml"
# However TOML spells our table, its name is followed by one of these.
_OUR_KEY = re.compile(r"""opwalk["']?\s*(=(?!=)|[.\]])""")


class _Written(msgspec.Struct, forbid_unknown_fields=True):
    version: int = VERSION
    trees: tuple[Text, ...] = ()
    exclude: tuple[Text, ...] = ()
    check: dict[str, object] = msgspec.field(default_factory=dict)


class Config(NamedTuple):
    file: Path
    key: str  # of the table that it stands in
    trees: tuple[str, ...]  # absolute
    exclude: tuple[str, ...]  # absolute, or starting with `*`
    check: dict[str, object]  # left for `opwalk check` to read


def find_config(start: Path) -> Config | None:
    """The nearest one in `start` or above it."""
    files = _files_around(start, (_OWN_FILE, _SHARED_FILE))
    return next(filter(None, map(_read, files)), None)


def find_project(start: Path) -> Path | None:
    """The top folder of the Python project that holds `start`."""
    return next((file.parent for file in _files_around(start, ("setup.py", _SHARED_FILE))), None)


def _files_around(start: Path, names: Sequence[str]) -> Iterator[Path]:
    """Nearest first, looking no higher than the repository's top."""
    for folder in (start, *start.parents):
        yield from (folder / name for name in names if os.path.isfile(folder / name))
        if os.path.lexists(folder / ".git"):
            break


def config_for(sources: Sequence[SourceTree]) -> Config | None:
    """The configuration that is about these trees: the current project's, or else one of their own."""
    roots = [source.tree.root for source in reversed(sources)]
    for start in dict.fromkeys([Path.cwd(), *roots]):
        config = find_config(start)
        if config and any(_is_about(config, root) for root in roots):
            return config
    return None


def _is_about(config: Config, root: Path) -> bool:
    """The project's own tree, or a folder of the project that holds it."""
    own = Path(config.trees[-1])
    return own == root or (own.is_relative_to(root) and root.is_relative_to(config.file.parent.resolve()))


def with_excludes(sources: list[SourceTree]) -> list[SourceTree]:
    config = config_for(sources)
    return [_excluding(source, config.exclude) for source in sources] if config else sources


def _excluding(source: SourceTree, patterns: Iterable[str]) -> SourceTree:
    root, layout = f"{source.tree.root}/", source.layout
    own = [pattern.removeprefix(root) for pattern in patterns if pattern.startswith((root, "*"))]
    folders = tuple(top for top in layout.folders if not any(f"{top}/".startswith(f"{p}/") for p in own))
    excluded = tuple(dict.fromkeys((*layout.excluded, *own)))
    return source._replace(layout=layout._replace(folders=folders, excluded=excluded))


def read_text(file: Path) -> str:
    """A configuration or a baseline."""
    try:
        return decode(read_source(file.parent, file.name))
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}") from None


def path_in(file: Path, written: str) -> str:
    """Absolute, taking the file's folder as the start."""
    return os.path.realpath(file.parent / os.path.expanduser(written.strip().replace("\\", "/")))


def _read(file: Path) -> Config | None:
    text = read_text(file)
    if file.name == _SHARED_FILE and not _OUR_KEY.search(text):
        return None
    import tomllib

    try:
        data, key = tomllib.loads(text), ""
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: broken TOML: {error}") from None
    if "opwalk" in validated(file, data.get("tool", {}), dict[str, object], "tool"):
        data, key = data["tool"]["opwalk"], "tool.opwalk"
    elif file.name == _SHARED_FILE:
        return None
    written = versioned(file, data, _Written, VERSION, key)
    trees = tuple(path_in(file, tree) for tree in written.trees or ["."])
    exclude = (p.rstrip("/") if p[0] == "*" else path_in(file, p) for p in map(str.strip, written.exclude))
    return Config(file, key, trees, tuple(exclude), written.check)
