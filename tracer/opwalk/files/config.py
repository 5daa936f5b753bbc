"""A project's opwalk.toml or [tool.opwalk]; see docs/configuration.md. It is data, and names no program."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from opwalk.base.errors import InputError
from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.files.trees import SourceTree

VERSION = 1
_OWN_FILE, _SHARED_FILE = "opwalk.toml", "pyproject.toml"


class Settings:
    """One table of the file, whose errors name the file and the key."""

    def __init__(self, file: Path, prefix: str, values: dict[str, Any]) -> None:
        self.file = file
        self.values = values
        self._prefix = prefix

    def fault(self, key: str, problem: str) -> InputError:
        return InputError(f"{self.file}: {self._prefix}{key} {problem}")

    def allow(self, *known: str) -> None:
        for key in self.values:
            if key not in known:
                raise self.fault(key, f"is not known; choose from {', '.join(known)}")

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if value is not None and not _is_text(value):
            raise self.fault(key, f"must be some text in quotes, not {value!r}")
        return value and value.strip()

    def texts(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key, [])
        if not isinstance(value, list) or not all(map(_is_text, value)):
            raise self.fault(key, f'must be a list such as ["a", "b"], not {value!r}')
        return tuple(item.strip() for item in value)

    def table(self, key: str) -> "Settings":
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            raise self.fault(key, f"must be a table, headed [{self._prefix}{key}]")
        return Settings(self.file, f"{self._prefix}{key}.", value)

    def tables(self, key: str) -> list["Settings"]:
        value = self.values.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
            raise self.fault(key, f"must be tables, each headed [[{self._prefix}{key}]]")
        return [Settings(self.file, f"{self._prefix}{key}[{at}].", item) for at, item in enumerate(value, 1)]

    def path(self, written: str) -> str:
        """Absolute, taking the file's folder as the start."""
        return os.path.realpath(self.file.parent / os.path.expanduser(written.replace("\\", "/")))


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


class Config(NamedTuple):
    trees: tuple[str, ...]  # absolute
    exclude: tuple[str, ...]  # absolute, or starting with `*`
    check: Settings  # left for `opwalk check` to read


def find_config(start: Path) -> Config | None:
    """The nearest one in `start` or above it, looking no higher than the repository's top."""
    for folder in (start, *start.parents):
        for name in (_OWN_FILE, _SHARED_FILE):
            if os.path.isfile(folder / name) and (settings := _read(folder / name)):
                return _config(settings)
        if os.path.lexists(folder / ".git"):
            break
    return None


def config_for(sources: Sequence[SourceTree]) -> Config | None:
    """The configuration that is about these trees: the current project's, or else one of their own."""
    roots = [source.tree.root for source in reversed(sources)]
    for start in dict.fromkeys([Path.cwd(), *roots]):
        config = find_config(start)
        if config and Path(config.trees[-1]) in roots:
            return config
    return None


def with_excludes(sources: list[SourceTree]) -> list[SourceTree]:
    config = config_for(sources)
    return [_excluding(source, config.exclude) for source in sources] if config else sources


def _excluding(source: SourceTree, patterns: Iterable[str]) -> SourceTree:
    root, layout = f"{source.tree.root}/", source.layout
    own = [pattern.removeprefix(root) for pattern in patterns if pattern.startswith((root, "*"))]
    folders = tuple(top for top in layout.folders if not any(f"{top}/".startswith(f"{p}/") for p in own))
    return source._replace(layout=layout._replace(folders=folders, excluded=(*layout.excluded, *own)))


def read_text(file: Path) -> str:
    """A configuration or a baseline."""
    try:
        return decode(read_source(file.parent, file.name))
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}") from None


def require_version(file: Path, found: object, supported: int) -> None:
    if type(found) is not int or found < 1:
        raise InputError(f"{file}: version must be a whole number, such as {supported}, not {found!r}")
    if found > supported:
        raise InputError(f"{file}: version {found} needs a newer opwalk; this one reads version {supported}")


def _read(file: Path) -> Settings | None:
    text = read_text(file)
    if file.name == _SHARED_FILE and "tool.opwalk" not in text:
        return None
    import tomllib

    try:
        settings = Settings(file, "", tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: broken TOML: {error}") from None
    tool = settings.table("tool")
    if "opwalk" in tool.values:
        return tool.table("opwalk")
    return settings if file.name == _OWN_FILE else None


def _config(settings: Settings) -> Config:
    require_version(settings.file, settings.values.get("version", VERSION), VERSION)
    settings.allow("version", "trees", "exclude", "check")
    trees = tuple(map(settings.path, settings.texts("trees") or ["."]))
    exclude = tuple(p.rstrip("/") if p[0] == "*" else settings.path(p) for p in settings.texts("exclude"))
    return Config(trees, exclude, settings.table("check"))
