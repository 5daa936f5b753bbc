"""Recognises a folder as a framework or an extension."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opwalk.base.errors import InputError
from opwalk.base.model import Tree
from opwalk.files.rules import FileRules, Layout


class SourceTree(NamedTuple):
    tree: Tree
    layout: Layout


def identify(folders: Sequence[str | os.PathLike[str]], rules: FileRules) -> list[SourceTree]:
    """The trees in linking order: the framework, if there is one, and then its extensions."""
    roots = dict.fromkeys(_existing(folder) for folder in folders)
    sources = sorted(
        (_identify(root, rules) for root in roots), key=lambda source: source.layout.marker is None
    )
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


def _identify(root: Path, rules: FileRules) -> SourceTree:
    version, layout = rules.describe(root, rules.layout_of(root) or rules.extension)
    return SourceTree(Tree(layout.name if layout.marker else root.name, root, version), layout)
