"""PyTorch's trees: a checkout, a wheel, the bundled engine, or an extension of any of them."""

import importlib.util
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from opwalk.base.contents import Fetched
from opwalk.base.errors import InputError
from opwalk.base.text import decode
from opwalk.files.content import read_source
from opwalk.files.rules import FileRules, Layout, Locator
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.files.wheel import read_build, repository_path, wheel_layout


class TorchFiles(FileRules):
    """What needs git or a subprocess is imported late, since every command starts here."""

    title = terms.TITLE
    layouts = (terms.PYTORCH, terms.ENGINE, terms.WHEEL)
    extension = terms.EXTENSION
    is_default = True
    essential = (terms.SCHEMA_FILE, terms.DERIVATIVES_FILE)

    def describe(self, root: Path, layout: Layout) -> tuple[str | None, Layout]:
        if layout.compiled:
            return read_build(root).version, wheel_layout(root)
        with suppress(OSError):
            if found := re.match(r"\d+(\.\d+)+", decode(read_source(root, "version.txt"))):
                return found[0], layout
        return None, layout

    def is_source(self, layout: Layout, path: str) -> bool:
        name = path.rpartition("/")[2]
        if name.endswith(".py"):
            is_read = path.startswith(f"{layout.package}/") or path.endswith(terms.BINDING_GENERATOR)
            return is_read or not layout.marker
        if name.endswith(".template"):  # C++ that a backend's build appends to its generated registrations
            return not layout.marker and "ATen/native/" in path
        return name in (terms.SCHEMA_FILE, terms.DERIVATIVES_FILE) or path.endswith(terms.DEPRECATED_FILE)

    def reads_builds(self, layout: Layout) -> bool:
        """PyTorch's own lists of sources are in Bazel's files, and come from its generator."""
        return not layout.marker

    def example(self) -> Path:
        """The engine's source: inside the installed package, or around it in a checkout."""
        spec = importlib.util.find_spec(terms.ENGINE.package)
        for package in map(Path, (spec and spec.submodule_search_locations) or ()):
            for candidate in (package.parent, package / "source"):
                if self.layout_of(candidate):
                    return candidate
        raise InputError("the bundled engine's source is missing; reinstall opwalk, or pass --src")

    def installed(self, python: str | os.PathLike[str] | None) -> Path:
        from opwalk.files.installed import installed_root
        from opwalk.frameworks.pytorch.files.checkout import fullest_source

        root = installed_root(python, terms.WHEEL, self)
        return fullest_source(root) if self.layout_of(root) == terms.WHEEL else root

    def locator(self, root: Path) -> Locator:
        from opwalk.files.permalinks import blob_address, content_of

        commit = read_build(root).commit

        def locate(path: str) -> tuple[str, int] | None:
            is_wrapped = content_of(root / path).startswith(f"#if {terms.INSTALLED_HEADER_GUARD}".encode())
            return (
                (blob_address(terms.REPOSITORY, commit, repository_path(path)), is_wrapped)
                if commit
                else None
            )

        return locate

    def fetch(
        self, version: str | None, python: str | None, remote: str | None, announce: Callable[[str], None]
    ) -> Fetched:
        from opwalk.files.cache import tidy_cache
        from opwalk.files.installed import installed_root
        from opwalk.files.remotes import without_credentials
        from opwalk.frameworks.pytorch.files import checkout

        remote = terms.REPOSITORY if remote is None else remote
        wheel = None if version is not None else installed_root(python, terms.WHEEL, self)
        revision = self._revision_of(wheel) if wheel else checkout.revision_named(version or "")
        tidy_cache()
        folder = checkout.checkout_folder(revision, remote)
        if is_new := not checkout.is_whole(folder):
            announce(f"fetching {revision} from {without_credentials(remote)}")
            folder = checkout.fetch(remote, revision, show_progress=sys.stderr.isatty())
        if wheel and not read_build(wheel).commit:
            checkout.pair(wheel, folder)
        return Fetched(folder, revision, is_new)

    def _revision_of(self, root: Path) -> str:
        if self.layout_of(root) != terms.WHEEL:
            raise InputError(
                f"the installed PyTorch runs from the checkout {root}, which --installed already uses"
            )
        if revisions := read_build(root).revisions:
            return revisions[0]
        raise InputError(f"the PyTorch in {root} names no commit or release; give one with --version")


RULES = TorchFiles()
