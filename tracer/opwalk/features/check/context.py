"""What several rules need to know about the indexed trees, worked out once."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from opwalk.base.errors import ChangedError
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, Place
from opwalk.base.names import last_part, without_overload
from opwalk.base.traits import EdgeTrait
from opwalk.features.check.configurations import Configurations, Overlap, Site
from opwalk.features.check.findings import nearest
from opwalk.features.check.left_out import LeftOut
from opwalk.features.check.options import Options
from opwalk.features.check.python_files import PythonFile
from opwalk.link.builds.modules import builds
from opwalk.link.unit import Gap
from opwalk.read.facts import Facts
from opwalk.store.graph import Store

_MOST_HINTS = 100


class Context:
    """A framework's subclass adds what its rules share, and extends the methods at the end."""

    def __init__(self, store: Store, options: Options) -> None:
        self.store = store
        self.options = options
        self.has_framework = bool(store.sources[0].layout.marker)
        # A wheel has the schemas and headers, but none of the C++ that defines and registers things.
        self.has_kernels = self.has_framework and not store.sources[0].layout.compiled
        # Beside an extension, the framework is what it is checked against.
        self.own_trees = range(1 if self.has_framework and store.trees[1:] else 0, len(store.trees))
        self.extension_files = [file for file in store.files() if self.is_extension(file[0])]
        self.operators = [node for node in store.nodes(NodeKind.OPERATOR) if node.file]
        self._unread_files = dict.fromkeys((unread.tree, unread.file) for unread in store.warnings())
        self.lines = cache(self._lines)
        self._left_out = LeftOut(store, self.defined_in)
        self.facts = cache(store.facts)
        self.text = cache(lambda tree, path: "\n".join(self.lines(tree, path)))
        self.has_text = cache(lambda tree, path, text: text in self.text(tree, path))
        self.python_file = cache(self._python_file)
        self.configurations = Configurations(store, self.text, self.is_for_accelerator)
        self._hints_left = _MOST_HINTS

    def is_extension(self, tree: int) -> bool:
        return not self.store.sources[tree].layout.marker

    def line(self, place: Place) -> str:
        """Empty past the end of the file."""
        return "".join(self.lines(place.tree, place.file)[place.line - 1 : place.line])

    def nearest(self, name: str, known: Iterable[str]) -> str:
        """Each hint looks at every name, so only the first findings get one."""
        self._hints_left -= 1
        return nearest(name, known) if self._hints_left >= 0 else ""

    def _lines(self, tree: int, path: str) -> list[str]:
        try:
            return self.store.text(tree, path).split("\n")
        except ChangedError:
            # A rule must not take a file that has been edited since for an empty one.
            if (tree, path) in self.store.files() and (tree, path) not in self._unread_files:
                raise
            return []

    def _python_file(self, tree: int, path: str) -> PythonFile:
        try:
            return PythonFile(self.text(tree, path))
        except (RecursionError, TimeoutError):
            return PythonFile("")  # the index has warned of it

    def guards(self, place: Place) -> list[str]:
        """What may keep a line of Python from running on import."""
        return (
            self.python_file(place.tree, place.file).guards(place.line) if place.file.endswith(".py") else []
        )

    def overlap(self, first: Place, second: Place, *sites: Site) -> Overlap | None:
        """Whether two things that a process may have only once can meet in one."""
        if not first.file.endswith(".py") and not second.file.endswith(".py"):
            return self.configurations.overlap(*sites)
        if (
            first.tree != second.tree
            or any(map(self.guards, (first, second)))
            or any(s.conditions for s in sites)
        ):
            return None
        return Overlap(None if first.file == second.file else "they need not both be loaded")

    def source(self, node: Node) -> str:
        lines = self.lines(node.tree, node.file) if node.file else []
        return "\n".join(lines[(node.line or 1) - 1 : node.end_line])

    @cached_property
    def _gaps(self) -> list[tuple[Place, Gap]]:
        return [(Place(tree, path, gap.line), gap) for tree, path, gap in self.store.gaps()]

    def gaps(self, *kinds: str) -> list[tuple[Place, Gap]]:
        return [(place, gap) for place, gap in self._gaps if gap.kind in kinds]

    def kernels(self, node: Node) -> list[Edge]:
        """What an operator or a stub dispatches to on an eager call."""
        edges, aside = self.store.out_edges(node.id), EdgeTrait.STAND_IN | EdgeTrait.NOT_EAGER
        return [edge for edge in edges if edge.kind == EdgeKind.DISPATCH and not edge.traits & aside]

    @cached_property
    def functions(self) -> list[tuple[str, str]]:
        """Each C++ definition's scope and name."""
        return [(scope, name) for scope, _, name in (q.rpartition("::") for q in self.store.function_names())]

    @cached_property
    def _unread(self) -> dict[str, str]:
        # Git's own files hold no source, and a build cannot use a folder that cannot be read.
        source = [
            (t, path) for t, path in self._unread_files if not path.endswith((".git", ".gitignore", "/"))
        ]
        return {path: self.text(tree, path) for tree, path in source}

    def perhaps_unread(self, name: str, place: Place) -> str | None:
        """A doubt, when what seems missing may be in source that the index could not read or leaves out."""
        for path, text in self._unread.items():
            count = times_named(name, text)
            # The file that asks for a name mentions it in any case, and YAML defines no function.
            is_only_asking = path == place.file and path.endswith(".yaml") and count < 2
            if not is_only_asking and (count or not text):
                return f"{path} could not be read in full"
        defining = self._left_out.defining(name)
        return defining and f"{defining}, which is left out of the index, defines that name"

    def defined_in(self, facts: Facts) -> Iterator[str]:
        """The plain names that a file defines, declares or registers."""
        for function in (*facts.functions, *facts.blocks):
            if function.body:
                yield from (function.name, function.scope.rpartition("::")[2])
            yield from (last_part(without_overload(added.name)) for added in function.registrations)
        yield from (stub.name for stub in facts.stubs)

    def is_for_accelerator(self, path: str) -> bool:
        """Whether only some builds compile the file, by its name."""
        return False

    @cached_property
    def templates(self) -> list[tuple[int, str]]:
        """The extensions' files that the build generates code from."""
        return [file for file in self.extension_files if self.facts(*file).is_template]

    def bindings(self) -> int:
        """How many of an extension's functions Python reaches without an operator."""
        return 0

    def is_derivative_name(self, name: str) -> bool:
        """A pin that passes through it is about the backward pass."""
        return any(node.kind == NodeKind.DERIVATIVE for node in self.store.by_name(name))

    def notes(self) -> list[str]:
        """What the rules, now that they have run, could not check."""
        is_unread = any(builds(self.store.symbols, tree).is_past_limit for tree in self.own_trees)
        return ["the build scripts were not used, as they take too many steps to follow"] * is_unread


def times_named(word: str, text: str) -> int:
    return len(re.findall(rf"\b{re.escape(word)}\b", text)) if word in text else 0
