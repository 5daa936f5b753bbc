"""Where an extension's Python names something in a compiled module, or in a library that ctypes loads."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from opwalk.base.guards import Clauses
from opwalk.base.model import Place
from opwalk.features.check.context import Context
from opwalk.frameworks.pytorch.link.modules import is_extensions
from opwalk.frameworks.pytorch.link.python_names import TorchNames
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.link.python.names import C_LIBRARY, Sort, Value, either
from opwalk.read.facts import CALLED, Arguments, Facts, PythonKind, PythonPath, Registry

_HOLDERS = (PythonKind.IMPORT, PythonKind.ALIAS, PythonKind.ATTRIBUTE)


class Mention(NamedTuple):
    place: Place
    owner: Value  # a module, or an object that passes names on to one
    library: Hashable  # tells owners apart, though all that ctypes loads is one module to the index
    name: str
    clauses: Clauses
    found: Value | None


class Call(NamedTuple):
    place: Place
    callee: Value
    given: Arguments
    clauses: Clauses


def is_compiled(value: Value | None) -> bool:
    """Whether it is a binding or a C function."""
    names = [each.qualified for each in value.each if each.sort == Sort.CALLABLE] if value else []
    return bool(names) and all(is_extensions(name) or name.startswith(C_LIBRARY) for name in names)


class CompiledUses:
    def __init__(self, context: Context) -> None:
        store = context.store
        self.mentions: list[Mention] = []
        self.calls: list[Call] = []
        self._names = TorchNames(torch_symbols(store.symbols), store.package)
        self.bound: dict[tuple[int, str], set[str]] = {}  # the names that each file binds
        for tree, path in context.extension_files:
            self._read(tree, context.facts(tree, path))
        self.known: dict[Hashable, dict[str, bool]] = {}  # by library: its names, and whether each is C's
        for mention in self.mentions:
            if mention.found:
                is_c = mention.found.each[0].qualified.startswith(C_LIBRARY)
                self.known.setdefault(mention.library, {})[mention.name] = is_c

    @property
    def count(self) -> int:
        """The names that are bound, and the C functions that are called."""
        called = {name for known in self.known.values() for name, is_c in known.items() if is_c}
        return len(called) + sum(map(len, self.bound.values()))

    def _read(self, tree: int, facts: Facts) -> None:
        made = (each for holder in (*facts.blocks, *facts.functions) for each in holder.registrations)
        names = [each.name for each in made if each.table == Registry.PYTHON]
        if names := [*names, *(each.qualified for each in facts.bindings)]:
            self.bound[tree, facts.path] = {name.rpartition(".")[2] for name in names}
        for bound in facts.python_names:
            for path in bound.paths if bound.kind in _HOLDERS else ():
                self.mentions += self._mentions(Place(tree, facts.path, bound.line), path, ())
            for use in bound.uses:
                place, paths = Place(tree, facts.path, use.line), (use.path, *use.others)
                # A variable's values are mentioned where they are assigned.
                self.mentions += self._mentions(place, use.path, use.clauses) if not use.others else ()
                values = [*map(self._names.value, paths)]
                if use.arguments and all(values) and (callee := either(values)) and is_compiled(callee):
                    self.calls.append(Call(place, callee, use.arguments, use.clauses))

    def _mentions(self, place: Place, path: PythonPath, clauses: Clauses) -> Iterator[Mention]:
        for at, name in enumerate(path[1:], 1):
            owner = self._names.value(path[:at])
            if owner is None or name == CALLED or not name.isidentifier():
                continue
            found = self._names.value(path[: at + 1])
            for each in owner.each[:1] if all(each.sort == Sort.INSTANCE for each in owner.each) else [owner]:
                if each.sort in (Sort.NAMESPACE, Sort.INSTANCE) and (found is None or is_compiled(found)):
                    library = (place.file, path[:at]) if each.qualified == C_LIBRARY else each.qualified
                    yield Mention(place, each, library, name, clauses, found)
