"""A compiler's symbol or a profiler's kernel name: its source, and the operator it serves."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import Node, NodeKind
from opwalk.binary.demangle import Symbol, demangle, parse_symbol, split_arguments
from opwalk.features.explain.classes import Classes
from opwalk.features.explain.entries import full_name, node_entry
from opwalk.features.explain.names import definitions, explain_nodes
from opwalk.features.explain.reach import reach_section
from opwalk.features.explain.rules import Context
from opwalk.link.cpp.scopes import join
from opwalk.read.facts import TypeKind
from opwalk.store.graph import Store

_WORKER = re.compile(r"(?i)functor|ops?$|_op_|kernel")
_DEEPEST_ARGUMENT = 12
_MOST_USERS = 4


def locate(context: Context, symbol: Symbol) -> list[Node]:
    """The definitions that a symbol may be, best fit first; for generated code, what it is made from."""
    written = [node for node in context.store.by_qualified(symbol.qualified) if node.file]
    written.sort(key=lambda node: _misfit(context, node, symbol))
    return written or context.rules.generated_from(context.store, symbol.qualified)


def _misfit(context: Context, node: Node, symbol: Symbol) -> tuple[bool, bool, float]:
    is_elsewhere = context.device(node.file) not in (None, "cpu", "cuda")
    if symbol.parameters is None:
        return False, is_elsewhere, 0
    wanted = ", ".join(re.sub(r"\b\w+::| const", "", text) for text in symbol.parameters)
    parameters = split_arguments(node.signature[node.signature.find("(") :])
    types = ", ".join(re.sub(r"\w+::|const |\s*\w+\s*(=.*)?$", "", text) for text in parameters)
    return len(parameters) != len(symbol.parameters), is_elsewhere, -fuzz.ratio(types, wanted)


def _inner_symbols(symbol: Symbol, depth: int = 1) -> Iterator[tuple[int, Symbol]]:
    for argument in dict.fromkeys(symbol.template_arguments) if depth <= _DEEPEST_ARGUMENT else ():
        inner = parse_symbol(argument)
        if re.fullmatch(r"[A-Za-z_][\w:]*(operator\(\))?", inner.qualified):
            yield depth, inner
            yield from _inner_symbols(inner, depth + 1)


def _worker(context: Context, symbol: Symbol, device: str | None) -> tuple[list[Entry], list[Node]]:
    """The innermost functor or lambda in a template's arguments, and the functions that hand it over."""
    store = context.store
    for _, inner in sorted(_inner_symbols(symbol), key=lambda found: -found[0]):
        name = inner.qualified
        if re.match(context.rules.machinery, name):
            continue
        if inner.local and (found := _on_device(context, locate(context, inner), device)):
            return [node_entry(found[0], "holds the lambda")], found[:1]
        if loops := context.rules.wrapped_in(store, inner.name):
            return [node_entry(loops[0], f"the generator wraps it as {inner.name}")], loops
        calls = _on_device(context, store.by_qualified(f"{name}::operator()"), device)
        types = [t for t in store.symbols.types(inner.name) if t.kind == TypeKind.CLASS]
        types = [t for t in types if join(t.scope, t.name) == name]
        types.sort(key=lambda t: context.device(t.path) not in (None, device))
        declared = Classes(context).declared(types[0]) if types else None
        if declared and (calls or _WORKER.search(inner.name)):
            users = [store.node(edge.source) for call in calls for edge in store.in_edges(call.id)]
            users = users or [node for at in context.mentions(inner.name) for node in context.holders(at)[:1]]
            users = list(dict.fromkeys(_on_device(context, users, device)))
            users = [user for user in users if not user.qualified.startswith(f"{name}::")]
            entries = [Entry(name, "the functor", declared.place, calls[0] if calls else None)]
            return entries + [node_entry(user, "passes it", 1) for user in users[:_MOST_USERS]], users
    return [], []


def _on_device(context: Context, nodes: list[Node], device: str | None) -> list[Node]:
    """Those of that device's own files, or else those that every device shares."""
    own = [node for node in nodes if device and context.device(node.file) == device]
    return own or [node for node in nodes if not device or context.device(node.file) is None]


def explain_symbol(context: Context, text: str) -> Explanation | None:
    store = context.store
    # A profiler's row goes on with columns of figures.
    text = re.split(r"(?<!\s)\s{2,}+(?=[\d(-])|\t", text)[0]
    mangled = re.search(r"(?<!\w)_?_Z[A-Z\d][\w.$]+", text)
    readable = demangle(mangled[0]) if mangled else text
    symbol = parse_symbol(readable.removesuffix("..."))
    if not re.fullmatch(r"[\w:~]+(operator\W+)?", symbol.qualified):
        return None
    found = locate(context, symbol) or _cut_short(store, symbol.qualified, readable)
    if not found and "::" not in symbol.qualified and symbol.template_arguments:
        found = [node for node in store.by_name(symbol.qualified) if node.kind == NodeKind.KERNEL]
    device = context.device(found[0].file) if found else None
    worker, users = _worker(context, symbol, device)
    spelled = [Section("Demangled", (Entry(readable),))] if mangled and readable != mangled[0] else []
    if worker:
        shared = definitions(found[:1], "Shared kernel" if device == "cuda" else "Template")
        reach = [reach_section(context, users, device)] if users else []
        sections = (*spelled, Section("Does the work", tuple(worker)), shared, *reach)
        return Explanation(ExplanationKind.SYMBOL, f"{symbol.name} runs {worker[0].text}", sections)
    if found:
        is_exact = symbol.parameters is not None and found[0].kind != NodeKind.OPERATOR
        named = explain_nodes(context, found[:1] if is_exact else found)
        summary = named.summary
        if symbol.local:
            summary = f"a lambda inside {full_name(found[0])}"
        elif found[0].qualified != symbol.qualified and found[0].kind == NodeKind.OPERATOR:
            summary = f"{symbol.qualified} is generated from {found[0].qualified}"
        elif readable.endswith("...") and symbol.template_arguments:
            summary += "; the name is cut short, and its template arguments would tell which operator ran it"
            return Explanation(ExplanationKind.SYMBOL, summary, named.sections[:1])
        return Explanation(ExplanationKind.SYMBOL, summary, (*spelled, *named.sections))
    if library := context.rules.conventions.library_of(symbol.qualified, declared=False):
        where = Section("Definition", (Entry(symbol.qualified, f"part of {library}"),))
        summary = f"{symbol.qualified} is {library}'s, outside this tree"
        return Explanation(ExplanationKind.SYMBOL, summary, (*spelled, where))
    return None


def _cut_short(store: Store, qualified: str, text: str) -> list[Node]:
    """A profiler's table ends a long name with dots."""
    scope, _, start = qualified.rpartition("::")
    if not text.endswith(f"{start}...") or len(start) < 4:
        return []
    names = [name for name in store.simple_names() if name.startswith(start)]
    return [node for name in names for node in store.by_qualified(join(scope, name)) if node.file]
