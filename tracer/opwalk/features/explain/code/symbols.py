"""A compiler's symbol or a profiler's kernel name: its source, and the operator it serves."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz

from opwalk.base import limits
from opwalk.base.explained import Cited, Function, Name, Rows, Symbol, Worker, citation
from opwalk.base.model import Node, NodeKind, place_of
from opwalk.base.traits import NodeTrait
from opwalk.binary import demangle
from opwalk.features.explain.code.launchers import launchers
from opwalk.features.explain.code.names import explain_name, explain_nodes
from opwalk.features.explain.reach import reach_of
from opwalk.features.explain.rules import Context
from opwalk.features.kernels.origins import Holder, Origin
from opwalk.query.rules import rules_of

MANGLED = re.compile(r"(?<!\w)_?_Z[A-Z\d][\w.$]{4,}")
_MOST_ROWS = 40
_QUALIFIED = re.compile(r"[\w:~]+(operator\W+)?")


def locate(context: Context, symbol: demangle.Symbol) -> list[Node]:
    """The definitions that a symbol may be, best fit first; for generated code, what it is made from."""
    written = [node for node in context.store.by_qualified(symbol.qualified) if node.file]
    written.sort(key=lambda node: _misfit(context, node, symbol))
    return written or context.rules.generated_from(context.store, symbol.qualified)


def _misfit(context: Context, node: Node, symbol: demangle.Symbol) -> tuple[float, ...]:
    is_stand_in = bool(node.traits & NodeTrait.PLACEHOLDER)
    is_elsewhere = context.device(node.file) not in (None, "cpu", "cuda")
    if symbol.parameters is None:
        return is_stand_in, False, is_elsewhere, 0
    wanted = ", ".join(re.sub(r"\b\w+::| const", "", text) for text in symbol.parameters)
    parameters = demangle.split_arguments(node.signature[node.signature.find("(") :])
    types = ", ".join(re.sub(r"\w+::|const |\s*\w+\s*(=.*)?$", "", text) for text in parameters)
    return is_stand_in, len(parameters) != len(symbol.parameters), is_elsewhere, -fuzz.ratio(types, wanted)


def meaning_of(context: Context, name: str) -> Name | Symbol | None:
    """Of a name in a profiler's table or in a message."""
    if derivative := context.rules.derivative(context, name):
        return derivative
    if re.fullmatch(r"\w+(\.\w+)+", name):  # Python's, whose route would take long to find
        nodes = rules_of(context.store).named(context.store, name)
        return Function(tuple(nodes)) if nodes else None
    symbol = explain_symbol(context, name)
    if symbol and not isinstance(symbol.meaning, Function | None):
        return explain_name(context, name) or symbol.meaning
    return symbol or (explain_name(context, name) if re.fullmatch(r"[\w.:]+", name) else None)


def explain_rows(context: Context, names: Sequence[str]) -> Rows | Name | Symbol | None:
    distinct = list(dict.fromkeys(names))
    # A plain word, such as a heading or the user's own label, is no name even if a function has it.
    rows = [
        (n, meaning_of(context, n) if re.search(r"[_:<(]|[a-z][A-Z]", n) else None)
        for n in distinct[:_MOST_ROWS]
    ]
    if len(rows) == 1:
        return rows[0][1]
    return Rows(tuple(rows), len(distinct) - len(rows)) if any(meaning for _, meaning in rows) else None


def explain_symbol(context: Context, text: str) -> Symbol | None:
    mangled = MANGLED.search(text)
    origin = context.origins.of(mangled[0] if mangled else text[: limits.NAME_CHARS])
    symbol = origin.symbol
    if not _QUALIFIED.fullmatch(symbol.qualified):
        return None
    is_demangled = mangled and origin.readable != mangled[0]
    found = Symbol(symbol.qualified, origin.readable if is_demangled else "", origin.is_cut, symbol.local)
    nodes = list(origin.functions) or ([] if origin.library else locate(context, symbol))
    if origin.holders and not origin.missing:
        worker = _worker(context, origin.holders[-1])
        users = worker.users or ([origin.holders[-1].node] if worker.is_lambda or worker.is_generated else [])
        reach = reach_of(context, users, context.device(nodes[0].file) if nodes else None) if users else None
        return found._replace(shared=tuple(nodes[:1]), worker=worker, library=origin.library, reach=reach)
    if origin.missing and nodes:
        return found._replace(shared=tuple(nodes[:1]), missing=origin.missing)
    if nodes:
        is_one = symbol.parameters is not None and nodes[0].kind != NodeKind.OPERATOR
        return found._replace(meaning=explain_nodes(context, nodes[:1] if is_one else nodes))
    return _of_a_library(context, found, origin)


def _worker(context: Context, holder: Holder) -> Worker:
    store, node = context.store, holder.node
    if holder.is_lambda or holder.is_generated:
        return Worker(citation(node), holder.is_lambda, holder.is_generated)
    owner, device = node.qualified.removesuffix("::operator()"), context.device(node.file)
    users = [store.node(edge.source) for edge in store.in_edges(node.id)]
    users = users or [
        n for at in context.mentions(owner.rpartition("::")[2]) for n in context.holders(at)[:1]
    ]
    users = [user for user in dict.fromkeys(users) if not user.qualified.startswith(f"{owner}::")]
    users = [user for user in users if context.device(user.file) == (device or "cuda")] or users
    is_in_graph = store.node(node.id).kind != NodeKind.UNRESOLVED
    return Worker(Cited(owner, place_of(node), node if is_in_graph else None), False, False, tuple(users))


def _of_a_library(context: Context, found: Symbol, origin: Origin) -> Symbol | None:
    library = origin.library or context.rules.conventions.library_of(found.qualified, declared=False)
    if library is None:
        return None
    if origin.is_generated:
        named = [(name, rules_of(context.store).named(context.store, name)) for name in origin.fused]
        fused = tuple(Cited(name, *(citation(nodes[0])[1:] if nodes else ())) for name, nodes in named)
        return found._replace(library=library, is_generated=True, fused=fused)
    calls = launchers(context, library, origin.readable)
    callers = list(dict.fromkeys(caller.node for caller, _ in calls if caller.node))
    reach = reach_of(context, callers)._replace(route=None) if callers and origin.library else None
    return found._replace(library=library, launchers=tuple(calls), reach=reach)
