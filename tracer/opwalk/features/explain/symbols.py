"""A compiler's symbol or a profiler's kernel name: its source, and the operator it serves."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from opwalk.base.model import Node, NodeKind
from opwalk.binary.demangle import Symbol, demangle, parse_symbol, split_arguments
from opwalk.features.explain.classes import Classes
from opwalk.features.explain.model import Entry, Explanation, Section, full_name, node_entry
from opwalk.features.explain.names import definitions, explain_nodes
from opwalk.features.explain.reach import reach_section
from opwalk.features.explain.sources import Sources
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import device_of_file
from opwalk.frameworks.pytorch.link.conventions import CONVENTIONS
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.link.cpp.scopes import join
from opwalk.link.symbols import operator_id
from opwalk.store.graph import Store

_FLAT_OPERATOR = re.compile(
    r"at::_ops::(\w+)::\w+|torch::(?:autograd::VariableType|ADInplaceOrView|TraceType)::(\w+)"
    r"|at::(?:\w+::)?wrapper_(?:[A-Z][A-Za-z]+_)?(\w+)"
)
_ENTRY_POINT = re.compile(
    r"at::(?:(?:Tensor|redispatch|cpu|cuda|meta|composite\w+)::)?(\w+?)(?:_symint)?(?:_outf?)?"
)
_FORMULA = re.compile(r".*::generated::(\w+)::apply\w*")
_UFUNC = re.compile(r"CUDAFunctor(?:On\w+?)?_(\w+)")
_WORKER = re.compile(r"(?i)functor|ops?$|_op_|kernel")
_MACHINERY = re.compile(r"(std|c10|thrust|cub|at_cuda_detail|at::detail|at::native::memory)::")
_MOST_USERS = 4


def locate(store: Store, symbol: Symbol) -> list[Node]:
    """The definitions that a symbol may be, best fit first; for generated code, what it is made from."""
    name = symbol.qualified
    written = [node for node in store.by_qualified(name) if node.file]
    if written:
        wanted = ", ".join(re.sub(r"\w+::| const", "", text) for text in symbol.parameters or ())
        return sorted(written, key=lambda node: _misfit(node, symbol, wanted))
    if formula := _FORMULA.fullmatch(name):
        return [node for node in store.by_name(formula[1]) if node.kind == NodeKind.DERIVATIVE]
    if flat := _FLAT_OPERATOR.fullmatch(name):
        # A wrapper's name may have the overload before the operator.
        words = next(filter(None, flat.groups())).split("_")
        for spelling in ("_".join(words[skipped:]) for skipped in range(len(words) if flat[3] else 1)):
            if operator := torch_symbols(store.symbols).flat_operator(spelling):
                return [store.node(operator_id(operator.schema.qualified))]
    entry = _ENTRY_POINT.fullmatch(name)
    overloads = torch_symbols(store.symbols).overloads(terms.OPERATOR_NAMESPACE, entry[1]) if entry else ()
    return [store.node(operator_id(operator.schema.qualified)) for operator in overloads]


def _misfit(node: Node, symbol: Symbol, wanted: str) -> tuple[bool, bool, float]:
    is_elsewhere = device_of_file(node.file or "") not in (None, "cpu", "cuda")
    if symbol.parameters is None:
        return False, is_elsewhere, 0
    parameters = split_arguments(node.signature[node.signature.find("(") :])
    types = ", ".join(re.sub(r"\w+::|const |\s*\w+\s*(=.*)?$", "", text) for text in parameters)
    return len(parameters) != len(symbol.parameters), is_elsewhere, -fuzz.ratio(types, wanted)


def _inner_symbols(symbol: Symbol, depth: int = 1) -> Iterator[tuple[int, Symbol]]:
    for argument in symbol.template_arguments:
        inner = parse_symbol(argument)
        if re.fullmatch(r"[A-Za-z_][\w:]*(operator\(\))?", inner.qualified):
            yield depth, inner
            yield from _inner_symbols(inner, depth + 1)


def _worker(sources: Sources, symbol: Symbol, device: str | None) -> tuple[list[Entry], list[Node]]:
    """The innermost functor or lambda in a template's arguments, and the functions that hand it over."""
    store = sources.store
    for _, inner in sorted(_inner_symbols(symbol), key=lambda found: -found[0]):
        name = inner.qualified
        if _MACHINERY.match(name):
            continue
        if inner.local and (found := _on_device(locate(store, inner), device)):
            return [node_entry(found[0], "holds the lambda")], found[:1]
        if (ufunc := _UFUNC.fullmatch(inner.name)) and (
            loops := store.by_qualified(f"{terms.NATIVE_SCOPE}::ufunc::{ufunc[1]}")
        ):
            return [node_entry(loops[0], f"the generator wraps it as {inner.name}")], loops
        calls = _on_device(store.by_qualified(f"{name}::operator()"), device)
        types = [
            t for t in store.symbols.types(inner.name) if join(t.scope, t.name) == name and t.kind == "class"
        ]
        types.sort(key=lambda t: device_of_file(t.path) not in (None, device))
        declared = Classes(sources).declared(types[0]) if types else None
        if declared and (calls or _WORKER.search(inner.name)):
            users = [store.node(edge.source) for call in calls for edge in store.in_edges(call.id)]
            users = users or [node for at in sources.mentions(inner.name) for node in sources.holders(at)[:1]]
            users = [
                n for n in dict.fromkeys(_on_device(users, device)) if not n.qualified.startswith(f"{name}::")
            ]
            entries = [Entry(name, "the functor", declared.place, calls[0] if calls else None)]
            return entries + [node_entry(user, "passes it", 1) for user in users[:_MOST_USERS]], users
    return [], []


def _on_device(nodes: list[Node], device: str | None) -> list[Node]:
    """Those of that device's own files, or else those that every device shares."""
    own = [node for node in nodes if device and device_of_file(node.file or "") == device]
    return own or [node for node in nodes if not device or device_of_file(node.file or "") is None]


def explain_symbol(sources: Sources, text: str) -> Explanation | None:
    store = sources.store
    # A profiler's row goes on with columns of figures.
    text = re.split(r"\s{2,}(?=[\d(-])|\t", text)[0]
    mangled = re.search(r"(?<!\w)_?_Z[A-Z\d][\w.$]+", text)
    readable = demangle(mangled[0]) if mangled else text
    symbol = parse_symbol(readable.removesuffix("..."))
    if not re.fullmatch(r"[\w:~]+(operator\W+)?", symbol.qualified):
        return None
    found = locate(store, symbol) or _cut_short(store, symbol.qualified, readable)
    if not found and "::" not in symbol.qualified and symbol.template_arguments:
        found = [node for node in store.by_name(symbol.qualified) if node.kind == NodeKind.KERNEL]
    device = device_of_file(found[0].file or "") if found else None
    worker, users = _worker(sources, symbol, device)
    spelled = [Section("Demangled", (Entry(readable),))] if mangled and readable != mangled[0] else []
    if worker:
        shared = (
            [definitions(found[:1], "Shared kernel" if device == "cuda" else "Template")] if found else []
        )
        reach = [reach_section(store, users, device)] if users else []
        summary = f"{symbol.name} runs {worker[0].text}"
        return Explanation(
            "symbol", summary, (*spelled, Section("Does the work", tuple(worker)), *shared, *reach)
        )
    if found:
        is_exact = symbol.parameters is not None and found[0].kind != NodeKind.OPERATOR
        named = explain_nodes(sources, found[:1] if is_exact else found)
        summary = named.summary
        if symbol.local:
            summary = f"a lambda inside {full_name(found[0])}"
        elif found[0].qualified != symbol.qualified and found[0].kind == NodeKind.OPERATOR:
            summary = f"{symbol.qualified} is generated from {found[0].qualified}"
        elif readable.endswith("...") and symbol.template_arguments:
            summary += "; the name is cut short, and its template arguments would tell which operator ran it"
            return Explanation("symbol", summary, named.sections[:1])
        return Explanation("symbol", summary, (*spelled, *named.sections))
    if library := CONVENTIONS.library_of(symbol.qualified, declared=False):
        where = Section("Definition", (Entry(symbol.qualified, f"part of {library}"),))
        return Explanation(
            "symbol", f"{symbol.qualified} is {library}'s, outside this tree", (*spelled, where)
        )
    return None


def _cut_short(store: Store, qualified: str, text: str) -> list[Node]:
    """A profiler's table ends a long name with dots."""
    scope, _, start = qualified.rpartition("::")
    if not text.endswith(f"{start}...") or len(start) < 4:
        return []
    names = [name for name in store.simple_names() if name.startswith(start)]
    return [node for name in names for node in store.by_qualified(join(scope, name)) if node.file]
