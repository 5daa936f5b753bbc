"""What several rules need to know about the indexed trees, worked out once."""

import re
from collections.abc import Iterable
from functools import cache, cached_property, partial
from typing import cast

from rapidfuzz import fuzz, process

from opwalk.base.errors import InputError
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, Place
from opwalk.base.traits import EdgeTrait
from opwalk.features.check.left_out import LeftOut
from opwalk.features.check.options import Options
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import device_of_key
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import TorchFacts
from opwalk.link.unit import Gap
from opwalk.query.source import file_lines
from opwalk.store.graph import Store

_CLOSE_ENOUGH = 65


class Context:
    def __init__(self, store: Store, options: Options) -> None:
        self.store = store
        self.symbols = torch_symbols(store.symbols)
        self.options = options
        self.has_framework = bool(store.sources[0].layout.marker)
        # A wheel has the schemas and headers, but none of the C++ that defines and registers things.
        self.has_kernels = self.has_framework and not store.sources[0].layout.compiled
        # Beside an extension, the framework is what it is checked against.
        self.own_trees = range(self.has_framework and len(store.trees) > 1, len(store.trees))
        self.operators = [node for node in store.nodes(NodeKind.OPERATOR) if node.file]
        # Namespaces that are used here and defined by a package that is not indexed.
        self.foreign_namespaces: set[str] = set()
        self.lines = cache(partial(lines_or_nothing, store))
        self.facts = cache(self._facts)
        self._left_out = LeftOut(store)

    def _facts(self, tree: int, path: str) -> TorchFacts:
        return cast(TorchFacts, self.store.facts(tree, path))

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
        edges = [e for e in self.store.out_edges(node.id) if not e.traits & EdgeTrait.STAND_IN]
        return [e for e in edges if e.kind == EdgeKind.DISPATCH and e.key not in terms.NOT_EAGER_KEYS]

    @cached_property
    def functions(self) -> list[tuple[str, str]]:
        """Each C++ definition's scope and name."""
        return [(scope, name) for scope, _, name in (q.rpartition("::") for q in self.store.function_names())]

    def defines(self, namespace: str) -> bool:
        """An extension may add to the framework's namespaces, but only the framework defines them."""
        is_whole = self.has_framework if namespace == terms.OPERATOR_NAMESPACE else self.has_kernels
        is_borrowed = namespace in terms.FRAMEWORK_NAMESPACES and not is_whole
        return self.symbols.defines_namespace(namespace) and not is_borrowed

    def is_built_here(self, key: str | None) -> bool:
        """False for a backend whose kernels usually live in a tree of their own."""
        device = device_of_key(key or "")
        return device not in terms.OUT_OF_TREE_DEVICES or device in self.options.devices

    @cached_property
    def _unread(self) -> dict[str, str]:
        files = dict.fromkeys((tree, path) for tree, path, _, _ in self.store.warnings())
        # Git's own files hold no source, and a build cannot use a folder that cannot be read.
        source = [(tree, path) for tree, path in files if not path.endswith((".git", ".gitignore", "/"))]
        return {path: "\n".join(self.lines(tree, path)) for tree, path in source}

    def perhaps_unread(self, name: str, place: Place) -> str | None:
        """A doubt, when what seems missing may be in source that the index could not read or leaves out."""
        word = re.compile(rf"\b{re.escape(name)}\b")
        for path, text in self._unread.items():
            # The file that asks for a name mentions it in any case, and YAML defines no function.
            is_only_asking = path == place.file and path.endswith(".yaml") and len(word.findall(text)) < 2
            if not is_only_asking and (not text or (name in text and word.search(text))):
                return f"{path} could not be read in full"
        defining = self._left_out.defining(name)
        return defining and f"{defining}, which is left out of the index, defines that name"


def lines_or_nothing(store: Store, tree: int, path: str) -> list[str]:
    try:
        return file_lines(store, tree, path)
    except InputError:
        return []


def place_of(found: Node | Edge) -> Place:
    return Place(found.tree, found.file or "", found.line or 1)


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message: the likeliest intended name, if there is one."""
    match = process.extractOne(
        name, sorted(set(known) - {name}), scorer=fuzz.ratio, score_cutoff=_CLOSE_ENOUGH
    )
    return f"; the nearest name is {match[0]}" if match else ""
