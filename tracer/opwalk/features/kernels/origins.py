"""Reads a kernel's name against the index."""

import re
from functools import cache, cached_property
from typing import NamedTuple

from opwalk.base import limits
from opwalk.base.model import Node, NodeKind
from opwalk.base.names import last_part, without_overload
from opwalk.binary.demangle import Symbol, demangle, parse_symbol
from opwalk.features.kernels.fused import split_fused
from opwalk.features.kernels.libraries import library_of
from opwalk.features.kernels.rules import KernelRules
from opwalk.link.cpp.scopes import join
from opwalk.link.cpp.shaders import kernels_named
from opwalk.link.symbols import node_id
from opwalk.query.rules import rules_of
from opwalk.read.facts import TypeKind
from opwalk.store.graph import Store

_CUT = re.compile(r"(\.\.\.|…)$")
_NAME = re.compile(r"[A-Za-z_][\w:]*(operator\(\))?")
_FUNCTOR_NAME = re.compile(r"(?i:functor)|Ops?$|_op_|_ops?$")
# What old versions of Triton append to a name, and what ROCm's tools append to any.
_SUFFIX = re.compile(r"(_(\d+[dce]+)+\d*|\.kd)$")
_DEEPEST_ARGUMENT = 12
_SHORTEST_START = 4


class Holder(NamedTuple):
    """Code that a shared kernel is instantiated with."""

    node: Node  # the function that holds a lambda, a functor's `operator()`, or else the functor's class
    name: str  # the function's or the functor's, as the kernel's name has it
    is_lambda: bool = False
    is_generated: bool = False  # the build makes the functor, around `node`


class Origin(NamedTuple):
    """All that a name says. With no library, function or holder, it is unknown here."""

    symbol: Symbol
    readable: str  # demangled
    is_cut: bool = False
    library: str | None = None  # the vendor or the generator
    is_generated: bool = False
    fused: tuple[str, ...] = ()  # operators, qualified if the index has them
    functions: tuple[Node, ...] = ()  # the `__global__` function; several if the name cannot tell them apart
    holders: tuple[Holder, ...] = ()  # from the outermost wrapper to the one that does the work
    missing: str | None = None  # the functor or lambda that does the work, if these trees lack it

    @property
    def code(self) -> Node | None:
        """Where a reader finds what the kernel computes."""
        if self.missing:
            return None
        return self.holders[-1].node if self.holders else next(iter(self.functions), None)


def unindexed(text: str, rules: KernelRules) -> Origin:
    """What a name says with no source to look in."""
    origin = _parsed(text)
    if made := rules.generated(origin.symbol.qualified):
        return origin._replace(library=made.generator, is_generated=True)
    return origin._replace(library=library_of(origin.symbol.qualified, origin.readable))


def _parsed(text: str) -> Origin:
    whole, cuts = _CUT.subn("", text.strip()[: limits.NAME_CHARS])
    readable = demangle(whole)
    return Origin(parse_symbol(_SUFFIX.sub("", readable)), readable, bool(cuts))


class Origins:
    """Remembers its answers, so keep one for many names."""

    def __init__(self, store: Store, rules: KernelRules) -> None:
        self._store, self._rules = store, rules
        self._device_of = rules_of(store).device_of_file
        self._holder = cache(self._find_holder)
        self.of = cache(self._of)

    def _of(self, text: str) -> Origin:
        """`text` is one kernel's name alone: demangled, mangled, or cut short with dots."""
        origin = _parsed(text)
        symbol, readable = origin.symbol, origin.readable
        if functions := self._launched(self._store.by_qualified(symbol.qualified)):
            return self._with_holders(origin._replace(functions=functions))
        if shaders := kernels_named(self._store.symbols, (readable, *[None] * origin.is_cut), ""):
            return origin._replace(functions=tuple(map(self._store.node, shaders)))
        if made := self._rules.generated(symbol.qualified):
            fused = split_fused(made.fused, self._operators)
            # The last word of a name that is cut short may be part of a longer one.
            is_open = origin.is_cut and symbol.qualified.endswith(made.fused)
            fused = fused[:-1] if is_open else fused
            return origin._replace(library=made.generator, is_generated=True, fused=fused)
        if library := library_of(symbol.qualified, readable):
            return self._with_holders(origin._replace(library=library))._replace(missing=None)
        # Some tools leave out the namespaces, and other releases have other ones.
        functions = self._launched(self._store.by_name(symbol.name)) if self._is_at_home(symbol) else ()
        if not functions and origin.is_cut and readable.endswith(symbol.name):
            functions = self._starting_with(symbol)
        return self._with_holders(origin._replace(functions=functions))

    def _launched(self, nodes: list[Node]) -> tuple[Node, ...]:
        return tuple(node for node in nodes if node.kind == NodeKind.KERNEL and node.file)

    def _is_at_home(self, symbol: Symbol) -> bool:
        """Whether a namesake in the index may be meant, as it is not for another project's namespace."""
        return "::" not in symbol.qualified or self.is_in_own_namespace(symbol)

    def is_in_own_namespace(self, symbol: Symbol) -> bool:
        return "::" in symbol.qualified and symbol.qualified.partition("::")[0] in self._namespaces

    @cached_property
    def _kernels(self) -> list[Node]:
        return self._store.nodes(NodeKind.KERNEL)

    @cached_property
    def _namespaces(self) -> set[str]:
        return {node.qualified.partition("::")[0] for node in self._kernels if "::" in node.qualified}

    @cached_property
    def _operators(self) -> dict[str, str]:
        names = {without_overload(node.qualified) for node in self._store.nodes(NodeKind.OPERATOR)}
        return {last_part(name): name for name in names if name.startswith(self._rules.fused_prefix)}

    def _starting_with(self, symbol: Symbol) -> tuple[Node, ...]:
        if len(symbol.name) < _SHORTEST_START:
            return ()
        is_bare = symbol.name == symbol.qualified
        names = ((node, last_part(node.qualified) if is_bare else node.qualified) for node in self._kernels)
        return self._launched([node for node, name in names if name.startswith(symbol.qualified)])

    def _with_holders(self, origin: Origin) -> Origin:
        chain = self._chain(origin.symbol, 1)
        holders = [self._holder(link.qualified, link.local) for link in chain]
        is_missing = chain and not holders[-1] and not origin.readable.endswith(chain[-1].name)
        missing = chain[-1].qualified if is_missing else None
        return origin._replace(holders=tuple(filter(None, holders)), missing=missing)

    def _chain(self, symbol: Symbol, depth: int) -> list[Symbol]:
        """The longest run of template arguments, one inside another, that are code."""
        chains = []
        for argument in dict.fromkeys(symbol.template_arguments) if depth <= _DEEPEST_ARGUMENT else ():
            inner = parse_symbol(argument.lstrip("&").removeprefix("("))
            if _NAME.fullmatch(inner.qualified):
                chains.append([inner] * self._is_code(inner) + self._chain(inner, depth + 1))
        return max(chains, key=len, default=[])

    def _is_code(self, argument: Symbol) -> bool:
        name = argument.qualified
        if re.match(self._rules.machinery, name):
            return False
        return bool(argument.local or _FUNCTOR_NAME.search(argument.name) or self._holder(name, False))

    def _find_holder(self, qualified: str, is_local: bool) -> Holder | None:
        if is_local:
            found = self._defined(qualified)
            return Holder(found[0], qualified, is_lambda=True) if found else None
        if wrapped := self._rules.wrapped_in(self._store, last_part(qualified)):
            return Holder(wrapped[0], qualified, is_generated=True)
        found = self._defined(f"{qualified}::operator()")
        if not found and _FUNCTOR_NAME.search(qualified):
            found = self._classes(qualified)
        return Holder(found[0], qualified) if found else None

    def _defined(self, qualified: str) -> list[Node]:
        if exact := self._on_device(self._store.by_qualified(qualified)):
            return exact
        if not self._is_at_home(Symbol(qualified)):
            return []
        # In another release it may have had another namespace.
        owner, call, _ = qualified.partition("::operator()")
        ending = f"::{last_part(owner)}{call}"
        namesakes = self._store.by_name("operator()" if call else last_part(owner))
        return self._on_device([node for node in namesakes if node.qualified.endswith(ending)])

    def _classes(self, qualified: str) -> list[Node]:
        """The graph has no nodes for classes, so these are made here."""
        name, nodes = last_part(qualified), []
        classes = [each for each in self._store.symbols.types(name) if each.kind == TypeKind.CLASS]
        exact = [each for each in classes if join(each.scope, name) == qualified]
        for declared in exact or classes * self._is_at_home(Symbol(qualified)):
            tree, path, whole = self._store.tree_of(declared.path), declared.path, join(declared.scope, name)
            spans = (each for each in self._store.facts(tree, path).types if each[:3] == declared[:3])
            span = max(spans, key=lambda found: found.end_line - found.line)
            place = (tree, path, span.line, span.end_line)
            nodes.append(Node(node_id("class", path, whole), NodeKind.FUNCTION, name, whole, *place))
        return self._on_device(nodes)

    def _on_device(self, nodes: list[Node]) -> list[Node]:
        """Those in a GPU's own files first, then those that all devices share."""
        written = [node for node in nodes if node.file and self._device_of(node.file) in (None, "cuda")]
        written = [node for node in written if node.kind in (NodeKind.FUNCTION, NodeKind.KERNEL)]
        return sorted(written, key=lambda node: self._device_of(node.file or "") is None)
