"""What `torch.compile` does with an operator: it decomposes it, lowers it, or falls back on its eager kernel.

Inductor fills its tables when it is imported. Here they are put together from the registrations in the index
and the lists in the source, by Inductor's own rules of precedence.
"""

import re
from collections.abc import Iterator

from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, Place, Reason, TableRow, cited
from opwalk.base.traits import EdgeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import IMPLICIT
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.query.dispatcher import serving
from opwalk.frameworks.pytorch.read.facts import TRITON_OP
from opwalk.link.symbols import python_id
from opwalk.store.graph import Store

INDUCTOR, DECOMPOSITION, LOWERING = "Inductor", "Decomposition", "Lowering"
_OWN, _CORE, _RANDOM = (
    "torch._inductor.decomposition",
    "torch._decomp",
    "torch._decomp.decompositions_for_rng",
)
_LOWERINGS = "torch/_inductor/lowering.py"
_LOWERING_A_CALL = "torch._inductor.graph.GraphLowering.call_function"
_FALLBACK_HANDLER = "fallback_handler"
_COMPOSITE = "a composite, which is traced through before Inductor sees it"
_DECLINING = r"\breturn NotImplemented\b"
_FALLING_BACK = r"(return|=) (?!(use|needs|should)_)(\w*fallback\w*|ir\.\w*Fallback\w*(\.create)?)\("


def inductor_rows(store: Store, operator: Node) -> list[TableRow]:
    """The usual case comes first. There are none for a tree without Inductor."""
    if not store.node(python_id(_LOWERING_A_CALL)).file:
        return []
    rows = [*_decomposed(store, operator)][:1]
    declined = rows and rows[0].kernel and _line_with(store, rows[0].kernel, _DECLINING)
    if rows and not declined:
        return rows
    later = lowered(store, operator) or [_fallback(store, operator)]
    if declined:
        later[0] = later[0]._replace(note=f"where the decomposition declines, on its line {declined.line}")
    return [*rows, *later, *_partial_fallback(store, later[0])]


def lowered(store: Store, operator: Node) -> list[TableRow]:
    """One row, unless it falls back."""
    edge = _last_lowering(store, operator)
    if edge is None or _is_fallback(store, edge):
        return []
    return [TableRow(INDUCTOR, Reason.LOWERED, None, store.node(edge.target), edge)]


def _registered(store: Store, operator: Node, key: str) -> list[Edge]:
    return [edge for edge in store.out_edges(operator.id) if edge.key == key]


def _last_lowering(store: Store, operator: Node) -> Edge | None:
    edges = sorted(
        _registered(store, operator, LOWERING), key=lambda e: (e.tree, e.file != _LOWERINGS, e.line)
    )
    replacing = [edge for edge in edges if not edge.traits & EdgeTrait.STAND_IN]
    return replacing[-1] if replacing else next(iter(edges), None)


def _is_fallback(store: Store, lowering: Edge) -> bool:
    kernel = store.node(lowering.target)
    if kernel.name.endswith(f".{terms.FALLBACK_REGISTRAR}"):
        return True
    makers = (store.node(edge.target) for edge in store.out_edges(kernel.id))
    return not kernel.signature and any(maker.name.endswith(f".{_FALLBACK_HANDLER}") for maker in makers)


def _fallback(store: Store, operator: Node) -> TableRow:
    if edge := _last_lowering(store, operator):
        return _row(
            Reason.FALLBACK, operator, store.node(edge.target), edge, "declared to run its eager kernel"
        )
    caller = store.node(python_id(_LOWERING_A_CALL))
    declared = torch_symbols(store.symbols).operator(operator.qualified)
    note = "it has no decomposition or lowering, so its eager kernel runs"
    if declared and declared.native and (declared.schema.is_inplace or declared.schema.is_out):
        note += ", unless it is first replaced by its functional form"
    citing = _line_with(store, caller, rf"{terms.FALLBACK_REGISTRAR}\(target(?!, warn)") or cited(caller)
    return _row(Reason.FALLBACK, operator, caller, citing, note)


def _partial_fallback(store: Store, usual: TableRow) -> Iterator[TableRow]:
    kernel, edge = usual.kernel, usual.registration
    if usual.reason != Reason.LOWERED or not (kernel and edge):
        return
    operator = store.node(edge.source)
    if citing := _line_with(store, kernel, _FALLING_BACK):
        yield _row(Reason.FALLBACK, operator, kernel, citing, "for some inputs, its eager kernel runs")
    elif _line_with(store, kernel, rf"={terms.POINTWISE_ENTRY}\(") and not _line_with(
        store, kernel, "triton="
    ):
        yield _row(Reason.FALLBACK, operator, kernel, edge, "on a GPU, since it has no Triton code")


def _decomposed(store: Store, operator: Node) -> Iterator[TableRow]:
    """The one that wins comes first."""
    edges, own_file, random_file = (
        _registered(store, operator, DECOMPOSITION),
        store.module_file(_OWN),
        store.module_file(_RANDOM),
    )
    for edge in edges:
        is_random = (edge.tree, edge.file) == random_file and "extra_random" in _cited_text(store, edge)
        if is_random or (edge.tree, edge.file) == own_file:
            yield _row(Reason.DECOMPOSED, operator, store.node(edge.target), edge, None)
    common = [edge for edge in edges if (edge.tree, edge.file) not in (own_file, random_file)]
    if common and (listing := _choosing(store, operator)):
        kernel = store.node(common[0].target)
        yield _row(Reason.DECOMPOSED, operator, kernel, listing, "listed among Inductor's decompositions")
    for edge in common:
        if citing := _made_composite(store, operator, edge):
            yield _row(Reason.DECOMPOSED, operator, store.node(edge.target), citing, _COMPOSITE)
    declared = torch_symbols(store.symbols).operator(operator.qualified)
    for edge in serving(
        store.out_edges(operator.id), "CPU" if declared and TRITON_OP in declared.tags else IMPLICIT
    ):
        yield _row(Reason.DECOMPOSED, operator, store.node(edge.target), edge, _COMPOSITE)


def _made_composite(store: Store, operator: Node, decomposition: Edge) -> Place | None:
    """The decorator that makes a decomposition the operator's composite kernel while it is traced."""
    kernel = store.node(decomposition.target)
    decorators = kernel._replace(line=decomposition.line, end_line=kernel.line)
    name, _, overload = operator.qualified.partition("::")[2].partition(".")
    pattern = rf"@\w+\.{re.escape(name)}\.{re.escape(overload or 'default')}\.py_impl\(($|.*{IMPLICIT})"
    return _line_with(store, decorators, pattern) if kernel.file == decomposition.file else None


def _choosing(store: Store, operator: Node) -> Place | None:
    """The entry that takes the operator's common decomposition into Inductor's table."""
    chosen = _listing(store, _RANDOM, "get_decompositions", operator)
    if chosen or _listing(store, _OWN, "remove_decompositions", operator):
        return chosen
    return _listing(store, _OWN, "get_decompositions", operator) or _listing(
        store, _CORE, "get_decompositions", operator
    )


def _listing(store: Store, module: str, function: str, operator: Node) -> Place | None:
    from opwalk.frameworks.pytorch.read.lists import operators_given_to  # it loads a parser

    if (file := store.module_file(module)) is None:
        return None
    listed = store.symbols.shared(
        (module, function), lambda: operators_given_to(function, store.indexed_text(*file))
    )
    name, _, overload = operator.qualified.partition(".")
    line = listed.get(f"{name}.{overload or 'default'}") or listed.get(name)
    return Place(*file, line) if line else None


def _row(reason: Reason, operator: Node, kernel: Node, citing: Edge | Place, note: str | None) -> TableRow:
    edge = Edge(
        operator.id, kernel.id, EdgeKind.DISPATCH, citing.tree, citing.file, citing.line, key=INDUCTOR
    )
    return TableRow(INDUCTOR, reason, None, kernel, edge, note)


def _lines(store: Store, tree: int, file: str) -> list[str]:
    return store.symbols.shared(("lines", tree, file), lambda: store.indexed_text(tree, file).split("\n"))


def _cited_text(store: Store, edge: Edge) -> str:
    return _lines(store, edge.tree, edge.file or "")[(edge.line or 1) - 1]


def _line_with(store: Store, function: Node, pattern: str) -> Place | None:
    """The first in a Python function."""
    if function.kind != NodeKind.PYTHON or not (function.file and function.line):
        return None
    lines = _lines(store, function.tree, function.file)[function.line - 1 : function.end_line]
    found = (at for at, text in enumerate(lines, function.line) if re.search(pattern, text.partition("#")[0]))
    return next((Place(function.tree, function.file, at) for at in found), None)
