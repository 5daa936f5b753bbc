"""What choosing trees and files needs to know about a framework."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from opwalk.base.contents import Fetched
from opwalk.base.errors import InputError

# From a file's path to its address on the web and the lines that installing put at its top.
Locator = Callable[[str], tuple[str, int] | None]


class Layout(NamedTuple):
    """Where one kind of tree keeps its source."""

    framework: str  # the name of its folder in frameworks/
    name: str
    package: str  # the framework's Python package
    marker: str | None  # the file whose presence identifies the layout; None for an extension
    folders: tuple[str, ...] = ("",)
    excluded: tuple[str, ...] = ()
    repository: str | None = None  # on the web
    compiled: bool = False  # its kernels are in a binary, so only their names can be known


class FileRules:
    """Enough for a framework that is only read from a checkout, once the first three are given."""

    title: str  # as messages name the framework
    layouts: tuple[Layout, ...]  # of its own trees
    extension: Layout
    is_default = False
    # The endings of paths without which every answer would be wrong, so that a fault there is an error.
    essential: tuple[str, ...] = ()

    def layout_of(self, root: Path) -> Layout | None:
        return next((layout for layout in self.layouts if self._is_marked(root, layout)), None)

    def _is_marked(self, root: Path, layout: Layout) -> bool:
        """A marker may be the end of another layout's, and then the folder is only a part of that tree."""
        path = f"{root}/{layout.marker}"
        longer = (other.marker for other in self.layouts if f"{other.marker}".endswith(f"/{layout.marker}"))
        return os.path.isfile(path) and not any(path.endswith(f"/{marker}") for marker in longer)

    def describe(self, root: Path, layout: Layout) -> tuple[str | None, Layout]:
        """A tree's version, and its layout as it is there."""
        return None, layout

    def is_source(self, layout: Layout, path: str) -> bool:
        """For a file that is not C++."""
        return path.endswith(".py")

    def reads_builds(self, layout: Layout) -> bool:
        """Whether its setup.py and CMake files are read as build scripts."""
        return not layout.compiled

    def locator(self, root: Path) -> Locator:
        """For a compiled tree, which git knows nothing of."""
        return lambda path: None

    def example(self) -> Path:
        """The tree to show when none is chosen."""
        raise InputError(f"no example of {self.title} is bundled; give its source with --src")

    def installed(self, python: str | os.PathLike[str] | None) -> Path:
        """The fullest source of the framework that an interpreter would import."""
        raise InputError(f"an installed {self.title} cannot be read; give its source with --src")

    def fetch(
        self, version: str | None, python: str | None, remote: str | None, announce: Callable[[str], None]
    ) -> Fetched:
        """The source of a version or, with none, of the interpreter's installation."""
        raise InputError(f"the source of {self.title} cannot be fetched; give it with --src")
