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


def identify(folders: Sequence[str | os.PathLike[str]], known: Sequence[FileRules]) -> list[SourceTree]:
    """In linking order: the framework, then its extensions. Alone, those extend the first `known`."""
    roots = dict.fromkeys(_whole(_existing(folder), known) for folder in folders)
    own = [(root, rules) for root in roots for rules in known if rules.layout_of(root)]
    if len(own) > 1:
        raise InputError(
            f"{own[0][0]} and {own[1][0]} are both frameworks; give one, followed by its extensions"
        )
    rules = own[0][1] if own else known[0]
    sources = sorted((_identify(root, rules) for root in roots), key=lambda each: not each.layout.marker)
    package = sources[0].layout.package
    return [source._replace(layout=source.layout._replace(package=package)) for source in sources]


def _existing(folder: str | os.PathLike[str]) -> Path:
    path = os.path.expanduser(folder)
    if not os.path.isdir(path):
        raise InputError(f"{folder}: {'not a folder' if os.path.exists(path) else 'no such folder'}")
    return Path(path).resolve()


def _whole(folder: Path, known: Sequence[FileRules]) -> Path:
    """A folder of a framework's own source, such as its Python package, stands for the framework."""
    for root in (folder, *folder.parents):
        if layout := next(filter(None, (rules.layout_of(root) for rules in known)), None):
            return root if _is_own(folder.relative_to(root), layout) else folder
    return folder


def _is_own(part: Path, layout: Layout) -> bool:
    own = [Path(each) for each in layout.folders if each]
    is_read = any(part.is_relative_to(each) or each.is_relative_to(part) for each in own)
    return is_read and not any(map(part.is_relative_to, layout.excluded))


def _identify(root: Path, rules: FileRules) -> SourceTree:
    version, layout = rules.describe(root, rules.layout_of(root) or rules.extension)
    return SourceTree(Tree(layout.name if layout.marker else root.name, root, version), layout)
