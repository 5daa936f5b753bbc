"""Recognises a folder as a framework or an extension, and finds the default one."""

import importlib.util
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opwalk.base.errors import InputError
from opwalk.base.model import Tree
from opwalk.files.content import read_source
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.files.wheel import read_build, wheel_layout
from opwalk.frameworks.pytorch.terms import Layout


class SourceTree(NamedTuple):
    tree: Tree
    layout: Layout


def identify(folders: Sequence[str | os.PathLike[str]]) -> list[SourceTree]:
    """The trees in linking order: the framework, if there is one, and then its extensions."""
    roots = dict.fromkeys(_existing(folder) for folder in folders)
    sources = sorted(map(_identify, roots), key=lambda source: source.layout.marker is None)
    frameworks = [source for source in sources if source.layout.marker]
    if len(frameworks) > 1:
        first, second = (source.tree.root for source in frameworks[:2])
        raise InputError(f"{first} and {second} are both frameworks; give one, followed by its extensions")
    package = sources[0].layout.package
    return [source._replace(layout=source.layout._replace(package=package)) for source in sources]


def _existing(folder: str | os.PathLike[str]) -> Path:
    path = os.path.expanduser(folder)
    if not os.path.isdir(path):
        raise InputError(f"{folder}: {'not a folder' if os.path.exists(path) else 'no such folder'}")
    return Path(path).resolve()


def framework_layout(root: Path) -> Layout | None:
    return next((layout for layout in terms.FRAMEWORKS if os.path.isfile(f"{root}/{layout.marker}")), None)


def _identify(root: Path) -> SourceTree:
    layout = framework_layout(root)
    if layout == terms.WHEEL:
        return SourceTree(Tree(terms.WHEEL.name, root, read_build(root).version), wheel_layout(root))
    return SourceTree(
        Tree(layout.name if layout else root.name, root, _version(root)), layout or terms.EXTENSION
    )


def _version(root: Path) -> str | None:
    file = root / "version.txt"
    try:
        found = (
            re.match(r"\d+(\.\d+)+", read_source(root, file.name).decode("utf-8-sig", "replace"))
            if file.is_file()
            else None
        )
    except OSError:
        return None
    return found[0] if found else None


def enclosing_checkout(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if framework_layout(parent)), None)


def bundled_engine() -> Path:
    """The engine's source: inside the installed package, or around it in a checkout."""
    spec = importlib.util.find_spec(terms.ENGINE.package)
    for package in map(Path, (spec and spec.submodule_search_locations) or ()):
        for candidate in (package.parent, package / "source"):
            if framework_layout(candidate):
                return candidate
    raise InputError("the bundled engine's source is missing; reinstall opwalk, or pass --src")
