"""Source that the index leaves out by convention, and that a build may compile all the same."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from opwalk.base.model import NodeKind
from opwalk.base.text import decode
from opwalk.files import survey
from opwalk.files.content import read_source, storable
from opwalk.files.listing import CPP_SUFFIXES
from opwalk.files.trees import SourceTree
from opwalk.read.facts import Facts
from opwalk.store.containment import contained
from opwalk.store.graph import Store

_UNSURE = (survey.TESTS, survey.THIRD_PARTY, survey.NAMED_IN_IGNORE_FILE)


def with_registering_files(store: Store, extended: Callable[[bytes], Iterable[str]]) -> list[SourceTree]:
    """The trees, each extension with any left-out file that adds to a namespace of the extensions'."""
    extensions = [tree for tree, source in enumerate(store.sources) if not source.layout.marker]
    sources = list(store.sources)
    operators = store.nodes(NodeKind.OPERATOR) if extensions else []
    own = {node.qualified.partition("::")[0] for node in operators if node.file and node.tree in extensions}
    for tree in extensions:
        files = _left_out(store, tree, with_test_suite=False)
        added = [path for path, content in files if own.intersection(extended(content))]
        layout = sources[tree].layout
        sources[tree] = sources[tree]._replace(layout=layout._replace(folders=(*layout.folders, *added)))
    return sources


class LeftOut:
    def __init__(self, store: Store, defined_in: Callable[[Facts], Iterable[str]]) -> None:
        self._store = store
        self._defined_in = defined_in
        self._names: dict[str, set[str]] = {}

    @cached_property
    def _files(self) -> list[tuple[str, bytes]]:
        trees = range(len(self._store.trees))
        return [file for tree in trees for file in _left_out(self._store, tree, with_test_suite=True)]

    def defining(self, name: str) -> str | None:
        """A file that defines, declares or registers the name. One that only uses it excuses nothing."""
        for path, content in self._files:
            if name.encode(errors="replace") in content and name in self._names_in(path, content):
                return storable(path)
        return None

    def _names_in(self, path: str, content: bytes) -> set[str]:
        def read() -> set[str]:
            facts = self._store.rules.read.read(path, decode(content), "module", lambda name: None)
            return set(self._defined_in(facts))

        if path not in self._names:
            self._names[path] = contained(read, lambda reason: set(re.findall(r"\w+", decode(content))))
        return self._names[path]


def _left_out(store: Store, tree: int, *, with_test_suite: bool) -> Iterator[tuple[str, bytes]]:
    """Test programs are no part of what they test. The suite is the folder of tests at a tree's top."""
    source, listing = store.sources[tree], store.listings[tree]
    root, read = source.tree.root, set(listing.files)
    places = [
        path
        for path, reason in listing.left_out.items()
        if reason in _UNSURE and (with_test_suite or reason != survey.TESTS or "/" in path[:-1])
    ]
    tests = tuple(path for path in places if listing.left_out[path] == survey.TESTS)
    for path in survey.files_under(root, source.layout, store.rules.files, places) if places else ():
        is_code = path.endswith(CPP_SUFFIXES) or (path.endswith(".py") and not path.startswith(tests))
        with suppress(OSError):
            if is_code and path not in read and not survey.is_test_program(data := read_source(root, path)):
                yield path, data
