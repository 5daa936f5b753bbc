"""Which trees are meant, and snapshots of them as they change."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from opwalk.api.index import Index, StrPath, open_sources
from opwalk.base.contents import Fetched
from opwalk.base.progress import Progress
from opwalk.files.config import find_config, find_project, with_excludes
from opwalk.files.trees import SourceTree, identify
from opwalk.frameworks import Framework, frameworks
from opwalk.store.database import WholeIndexNeeded

Answer = TypeVar("Answer")


class Workspace:
    """A framework and its extensions. Any thread may use it."""

    def __init__(self, sources: Sequence[SourceTree], *, is_last_resort: bool = False) -> None:
        self.is_last_resort = is_last_resort  # nothing pointed to a tree, so it holds the bundled one
        self.trees = tuple(source.tree for source in sources)
        # The newest snapshot, for a caller that must not wait for a refresh.
        self.latest: Index | None = None
        self.sources = sources
        self._framework = Framework(sources[0].layout.framework)
        self.guide = self._framework.guide
        self._refreshing = threading.Lock()

    @classmethod
    def of(cls, *folders: StrPath) -> Self:
        """Exactly these folders or, with none, the bundled example."""
        return cls(_identify(folders))

    @classmethod
    def find(cls, src: Sequence[StrPath] = (), *, installed: bool = False, python: str | None = None) -> Self:
        """As the command line chooses, from its options, the environment and the current folder."""
        folders = [installed_source(python), *src] if installed else src or _implied_folders(python)
        return cls(with_excludes(_identify(folders)), is_last_resort=not folders)

    def or_own_project(self) -> Self:
        """For a verdict, which would mislead if it were about the bundled example."""
        project = find_project(Path.cwd()) if self.is_last_resort else None
        return self.find([project]) if project else self

    def checked_device(self, device: str | None) -> str | None:
        """The device by its plain name, or an error that lists the framework's."""
        return self._framework.query.checked_device(device)

    def require_profiler(self) -> None:
        """An error, if there is none to run this framework's code under."""
        _ = self._framework.profile

    def snapshot(self, progress: Progress | None = None) -> Index:
        """Of the files as they are now: the same one for as long as they stay so."""
        with self._refreshing:
            self.latest = open_sources(self.sources, progress, self.latest)
            return self.latest

    def answer(self, question: Callable[[Index], Answer], progress: Progress | None = None) -> Answer:
        """For a process that asks once. It indexes no more than the question needs, and may ask twice."""
        with suppress(WholeIndexNeeded):
            return question(open_sources(self.sources, progress, whole=False))
        return question(self.snapshot(progress))


def open_index(*folders: StrPath, progress: Progress | None = None) -> Index:
    """Indexes the folders, or brings their index up to date. With none, opens the bundled engine.

    `progress` is called with a label, the files done and the files in all; it may raise to cancel.
    """
    return Workspace.of(*folders).snapshot(progress)


def installed_source(python: StrPath | None = None) -> Path:
    """The folder of an interpreter's framework: the checkout from `source get`, or else the wheel."""
    return frameworks()[0].files.installed(python)


def fetch_source(
    version: str | None, python: str | None, remote: str | None, announce: Callable[[str], None]
) -> Fetched:
    """Checks out a version's source or, with none, that of the interpreter's installation."""
    return frameworks()[0].files.fetch(version, python, remote, announce)


def known_devices() -> list[str]:
    """Of every framework."""
    return list(dict.fromkeys(device for framework in frameworks() for device in framework.query.devices))


def bundled_engine() -> Path:
    return frameworks()[0].files.example()


def _identify(folders: Sequence[StrPath]) -> list[SourceTree]:
    return identify(folders or [bundled_engine()], [framework.files for framework in frameworks()])


def _implied_folders(python: str | None) -> Sequence[StrPath]:
    here = Path.cwd()
    if listed := [folder for folder in os.environ.get("OPWALK_SRC", "").split(os.pathsep) if folder]:
        return listed
    if config := find_config(here):
        return config.trees
    for folder in (here, *here.parents):
        if any(framework.files.layout_of(folder) for framework in frameworks()):
            return [folder]
    if python:  # whoever names an interpreter that has the framework is asking about that one
        from opwalk.files.installed import NotInstalledError

        with suppress(NotInstalledError):
            return [installed_source(python)]
    return []
