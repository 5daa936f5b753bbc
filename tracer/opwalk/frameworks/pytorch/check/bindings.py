"""Rules for calls into pybind11 modules and C libraries: the name is there, and the arguments fit."""

import re
from collections.abc import Hashable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from opwalk.base.findings import Finding
from opwalk.base.guards import Clauses, guard_text
from opwalk.base.model import EdgeKind, Node, NodeKind, Place
from opwalk.base.text import counted
from opwalk.features.check.context import times_named
from opwalk.features.check.findings import finding, warning
from opwalk.files.listing import CPP_SUFFIXES
from opwalk.frameworks.pytorch.check.compiled_uses import Call, Mention
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.link.modules import is_compiled_module, may_be_in
from opwalk.link.python.names import Sort
from opwalk.link.symbols import function_ids
from opwalk.read import _native
from opwalk.read.cpp.lexical import clean, readable
from opwalk.read.facts import Arguments, Function
from opwalk.read.python.paths import LOADED

UNBOUND, MISFIT = "unknown-binding", "binding-arguments"
_MAY_PROBE = re.compile(r"(?i)hasattr|getattr|version")
_COMPUTED_NAME = re.compile(r"""\bm\w*\s*\.\s*(?:def|attr)\s*\(\s*+(?!")""")
_HANDS_ON = re.compile(r"(\w+)\s*\(\s*&?m(?:odule)?\s*[,)]")
_PLAIN_TARGET = re.compile(r"(?:(?:py|pybind11)::overload_cast<.*>\s*\()?\s*&?\s*[\w:]+\s*(?:<.*>)?\)?", re.S)
_NAMED = re.compile(r"""(?:\w+::arg\("(\w+)"\)|"(\w+)"_a)[^=]*(=.*)?""", re.S)
_TAKES_THE_REST = re.compile(r"::(kw)?args\b|\.\.\.")
_LONGEST_STATEMENT = 80  # in lines


class _Signature(NamedTuple):
    function: Node
    length: int
    names: tuple[str, ...] = ()  # from `py::arg`, for all parameters or for none
    optional: frozenset[str] = frozenset()  # a binding ignores the function's own defaults


class Bindings:
    def __init__(self, context: TorchContext) -> None:
        self._context, self._store = context, context.store
        self._uses = context.compiled
        self._functions = cache(self._functions_by_id)
        self._missed: dict[Hashable, set[str]] = {}  # by library
        for mention in self._uses.mentions:
            if mention.found is None:
                self._missed.setdefault(mention.library, set()).add(mention.name)

    def __iter__(self) -> Iterator[Finding]:
        for mention in self._uses.mentions:
            if mention.found is None and not mention.name.startswith("__"):
                yield from self._unbound(mention)
        for call in self._uses.calls:
            yield from self._misfit(call)

    @cached_property
    def _cpp(self) -> dict[tuple[int, str], str]:
        """The extensions' files that hold C++, with their text."""
        files = self._context.extension_files
        kept = (each for each in files if each[1].endswith(CPP_SUFFIXES) or each in self._uses.bound)
        return {each: self._context.text(*each) for each in kept}

    def _unbound(self, mention: Mention) -> Iterator[Finding]:
        known, module = self._uses.known.get(mention.library, {}), mention.owner.qualified
        if any(known.values()):
            yield from self._unexported(mention)
        elif mention.owner.sort == Sort.NAMESPACE and not self._store.symbols.python(module):
            is_sure = module.startswith(LOADED) or is_compiled_module(self._store.symbols, module)
            if is_sure or known:
                yield from self._not_in_module(mention, is_sure)

    def _not_in_module(self, mention: Mention, is_sure: bool) -> Iterator[Finding]:
        name, module = mention.name, mention.owner.qualified
        files = [each for each in self._cpp if may_be_in(self._store.symbols, *each, module) is not False]
        binding = [each for each in files if each in self._uses.bound]
        # In quotes, it is bound in a way that the index does not follow, or else asked for before it is used.
        if not binding or self._is_quoted(name, [*files, mention.place[:2]]):
            return
        symbol = f"{module.removeprefix(f'{LOADED}.')}.{name}"
        hint = self._context.nearest(name, (each for file in binding for each in self._uses.bound[file]))
        message = f"{symbol} is used, but that module binds no such name; bind it or correct the name{hint}"
        doubt = self._probing(mention.place, mention.clauses) or self._opening(binding)
        doubt = doubt or self._context.perhaps_unread(name, mention.place)
        if not is_sure:
            doubt = "no build script says which sources make that module"
        if is_sure or hint:
            yield finding(mention.place, UNBOUND, symbol, message, doubt=doubt)

    def _is_quoted(self, name: str, files: list[tuple[int, str]]) -> bool:
        return any(
            f'"{name}"' in text or f"'{name}'" in text for text in (self._context.text(*f) for f in files)
        )

    def _opening(self, files: list[tuple[int, str]]) -> str | None:
        """Why a module may bind more than is seen."""
        for file in files:
            text = clean(self._cpp[file]) if not file[1].endswith(".py") else ""
            if _COMPUTED_NAME.search(text):
                return f"{file[1]} binds names that are computed"
            for helper in _HANDS_ON.findall(text):
                declared = self._store.symbols.functions(helper)
                takes_module = any("module" in "".join(each.parameters) for each in declared)
                if takes_module and not any(each.id for each in declared):
                    return f"{helper}, which adds to the module, is not in the source"
        return None

    def _unexported(self, mention: Mention) -> Iterator[Finding]:
        """The library is the project's own, since other names in it are."""
        name, store = mention.name, self._store
        wrappers = [(n.tree, n.file) for n in store.by_qualified(mention.owner.qualified) if n.file]
        if any(times_named(name, text) for text in self._cpp.values()):
            return
        is_own = any(
            re.search(rf"\b{re.escape(name)}\s*[:=]", self._context.text(*file)) for file in wrappers
        )
        if is_own or self._is_quoted(name, [mention.place[:2]]):
            return
        hint = self._context.nearest(name, (each for _, each in self._context.functions))
        message = f"{name} is taken from a C library, but no source defines it; define it or correct the name"
        doubt = self._probing(mention.place, mention.clauses) or self._context.perhaps_unread(
            name, mention.place
        )
        if len(self._missed[mention.library]) > len(self._uses.known[mention.library]):
            doubt = "most names in that library are not in the source, so it may be another project's"
        yield finding(mention.place, UNBOUND, name, message + hint, doubt=doubt)

    def _misfit(self, call: Call) -> Iterator[Finding]:
        nodes = [*map(self._store.node, call.callee.targets)]
        signatures = [each for node in nodes for each in self._signatures(node)]
        faults = [signature and _fault(signature, call.given) for signature in signatures]
        if not faults or not all(faults) or not (first := signatures[0]):
            return
        function = first.function
        message = f"{nodes[0].name} is given {faults[0]}, at {function.file}:{function.line}; make them agree"
        if nodes[0].kind == NodeKind.PYTHON or call.given.positional < first.length:
            yield finding(
                call.place, MISFIT, nodes[0].name, message, doubt=self._probing(call.place, call.clauses)
            )
        else:
            yield warning(call.place, MISFIT, nodes[0].name, f"{message} (a warning, as C ignores the rest)")

    def _signatures(self, node: Node) -> Iterator[_Signature | None]:
        """None for one that cannot be told."""
        if node.kind != NodeKind.PYTHON:
            yield self._signature(node, [])
            return
        edges = [edge for edge in self._store.out_edges(node.id) if edge.kind == EdgeKind.BIND]
        if not edges:
            yield None
        for edge in edges:
            listed = self._listed(edge.tree, edge.file or "", edge.line or 1, node.name.rpartition(".")[2])
            is_plain = listed and _PLAIN_TARGET.fullmatch(listed[0])
            yield self._signature(self._store.node(edge.target), listed[1:]) if is_plain else None

    def _listed(self, tree: int, path: str, line: int, name: str) -> list[str]:
        """What a `def` is given after its name. Empty if a macro writes it."""
        if path.endswith(".py"):
            return [name] if f'def("{name}"' not in self._context.text(tree, path) else []
        text = clean("\n".join(self._context.lines(tree, path)[line - 1 : line + _LONGEST_STATEMENT]))
        for opening in re.finditer(r"\bdef\s*\(", text.partition(";")[0]):
            inside = text[opening.end() : _native.closing(text, opening.end() - 1)]
            listed = [readable(each).strip() for each in _native.split_commas(inside)]
            if listed[0] == f'"{name}"' and "#" not in inside:
                return listed[1:]
        return []

    def _signature(self, node: Node, extras: list[str]) -> _Signature | None:
        function = self._functions(node.tree, node.file).get(node.id) if node.file else None
        if function is None or _TAKES_THE_REST.search(function.parameter_text):
            return None
        head = self._context.source(node).partition("{")[0]
        named = [found for extra in extras if (found := _NAMED.fullmatch(extra))]
        unread = [
            each for each in extras if not _NAMED.fullmatch(each) and not re.match(r'R?"|.*call_guard', each)
        ]
        if "#" in head or unread or len(named) not in (0, len(function.parameters)):
            return None
        names = tuple(found[1] or found[2] for found in named)
        optional = frozenset(name for name, found in zip(names, named, strict=True) if found[3])
        return _Signature(node, len(function.parameters), names, optional)

    def _probing(self, place: Place, clauses: Clauses) -> str | None:
        tests = [guard_text(clauses) or "", *self._context.guards(place)]
        return next((f"it stands under {test}" for test in tests if _MAY_PROBE.search(test)), None)

    def _functions_by_id(self, tree: int, path: str) -> dict[str | None, Function]:
        facts = self._context.facts(tree, path)
        return dict(zip(function_ids(facts, tree), facts.functions, strict=True))


def _fault(signature: _Signature, given: Arguments) -> str | None:
    count, name = given.positional + len(given.keywords), signature.function.name
    left = signature.names[given.positional :]
    if unknown := [keyword for keyword in given.keywords if keyword not in left]:
        return f"the keyword {unknown[0]}, but no py::arg leaves that name open for {name}"
    if absent := [each for each in left if each not in given.keywords and each not in signature.optional]:
        return f"no {absent[0]}, but that has no default for {name}"
    if count > signature.length or (count < signature.length and not signature.names):
        return f"{counted(count, 'argument')}, but {name} takes {signature.length}"
    return None
