"""What an installed PyTorch says about the source it was built from. Its files are read, never imported."""

import re
from pathlib import Path
from typing import NamedTuple

from opwalk.base.text import decode
from opwalk.files.rules import Layout
from opwalk.frameworks.pytorch import terms

COMMIT = re.compile(r"[0-9a-f]{40}")
_HEADERS = f"{terms.WHEEL.package}/include/"
# Conda and Linux distributions move the headers out of PREFIX/lib/pythonX.Y/site-packages.
_PREFIX_HEADERS = "../../../include/"
# A wheel's folders, and where each comes from in the repository. The first match decides.
_ORIGINS = {
    "torchgen/packaged/ATen/": "aten/src/ATen/",
    "torchgen/packaged/autograd/": "tools/autograd/",
    "torch/include/ATen/": "aten/src/ATen/",
    "torch/include/": "",
}
_RELEASE = re.compile(r"v?(\d+\.\d+)(\.\d+)?(?:-?(rc\d+))?(?:\+[\w.-]+)?")
_ASSIGNMENT = re.compile(r"^(__version__|git_version) *= *['\"]([\w.+-]+)['\"]", re.MULTILINE)


class Build(NamedTuple):
    version: str | None
    commit: str | None

    @property
    def revisions(self) -> list[str]:
        """What git may call its source, the surest first."""
        return [revision for revision in (self.commit, release_tag(self.version or "")) if revision]


def read_build(root: Path) -> Build:
    """`root` is the folder that holds the package, usually site-packages."""
    file = root / terms.WHEEL.package / "version.py"
    try:
        values = dict(_ASSIGNMENT.findall(decode(file.read_bytes()) if file.is_file() else ""))
    except OSError:
        values = {}
    commit = values.get("git_version", "")
    return Build(values.get("__version__"), commit if COMMIT.fullmatch(commit) else None)


def wheel_layout(root: Path) -> Layout:
    """With the headers wherever this installation keeps them."""
    layout = terms.WHEEL
    if any((root / folder).is_dir() for folder in layout.folders if folder.startswith(_HEADERS)):
        return layout

    def moved(paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(path.replace(_HEADERS, _PREFIX_HEADERS) for path in paths)

    return layout._replace(folders=moved(layout.folders), excluded=moved(layout.excluded))


def release_tag(version: str) -> str | None:
    """`v2.6.0` for 2.6 or 2.6.0+cpu; None for a nightly or anything else."""
    found = _RELEASE.fullmatch(version)
    return found and f"v{found[1]}{found[2] or '.0'}{f'-{found[3]}' if found[3] else ''}"


def repository_path(path: str) -> str:
    """Where a wheel's file stands in the repository."""
    path = path.replace(_PREFIX_HEADERS, _HEADERS)
    for installed, original in _ORIGINS.items():
        if path.startswith(installed):
            return original + path.removeprefix(installed)
    return path
