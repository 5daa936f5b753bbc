"""Which kernel the dispatcher would choose for each key, and why."""

from collections.abc import Sequence

from opwalk.base.model import DispatchTable, EdgeKind, Node, NodeKind, Reason, TableRow
from opwalk.base.traits import NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, AUTOCAST, IMPLICIT_NESTED, device_of_key
from opwalk.frameworks.pytorch.link.autocast import policy_in_words
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.query.dispatcher import (
    AUTOGRAD,
    BATCHED,
    BATCHED_DECOMPOSITION,
    NO_BATCHING_RULE,
    autograd_exceptions,
    batching_decomposition,
    fallback,
    implementations,
    serving,
)
from opwalk.frameworks.pytorch.query.inductor import DECOMPOSITION, LOWERING, inductor_rows, lowered
from opwalk.store.graph import Store

_ALWAYS_LISTED = ("CPU", "CUDA", "MPS", "Meta", "SparseCPU", "SparseCUDA", AUTOGRAD)
_MODE_KEYS = (f"{AUTOCAST}CPU", f"{AUTOCAST}CUDA", BATCHED)  # listed if the trees have their fallbacks


def dispatch_table(store: Store, operator: Node) -> DispatchTable:
    edges = store.out_edges(operator.id)
    registered = {edge.key for edge in edges if edge.kind == EdgeKind.DISPATCH and edge.key}
    exceptions = autograd_exceptions(edges, {*_ALWAYS_LISTED, *registered})
    modes = {key for key in _MODE_KEYS if serving(edges, key) or fallback(store, operator, key)}
    hidden = {*_ALWAYS_LISTED, *ALIAS_KEYS, IMPLICIT_NESTED, BATCHED_DECOMPOSITION}
    others = sorted((registered | exceptions | modes) - hidden)
    keys = sorted((*_ALWAYS_LISTED, *others), key=lambda key: not device_of_key(key))
    compiled = inductor_rows(store, operator)
    rows = [_noted(row, compiled) for key in keys for row in table_rows(store, operator, key)]
    return DispatchTable(operator, (*rows, *compiled))


def _noted(row: TableRow, compiled: Sequence[TableRow]) -> TableRow:
    if row.kernel is None:
        return row
    if row.key.startswith(AUTOCAST):
        is_untouched = row.kernel.kind == NodeKind.FALLTHROUGH
        return row._replace(note="casts nothing" if is_untouched else policy_in_words(row.kernel))
    if row.key == BATCHED and row.reason == Reason.FALLBACK:
        return row._replace(note=NO_BATCHING_RULE)
    is_unused = compiled and all(row.kernel != used.kernel for used in compiled)
    return (
        row._replace(note="not used by Inductor")
        if row.key in (DECOMPOSITION, LOWERING) and is_unused
        else row
    )


def table_rows(store: Store, operator: Node, key: str) -> list[TableRow]:
    """More than one when builds differ; placeholders come last."""
    chosen = serving(store.out_edges(operator.id), key)
    if key == LOWERING:
        return [row._replace(key=key, reason=Reason.DIRECT, note=None) for row in lowered(store, operator)]
    if key == BATCHED and not chosen and (decomposition := batching_decomposition(store, operator)):
        chosen = [decomposition]
    if not chosen:
        found = fallback(store, operator, key)
        return [TableRow(key, Reason.FALLBACK, None, *found) if found else TableRow(key, Reason.NONE)]
    declared = torch_symbols(store.symbols).operator(operator.qualified)
    delegate = declared.structured_delegate if declared else None
    delegate = f"{terms.OPERATOR_NAMESPACE}::{delegate}" if delegate else None
    rows = []
    for edge in chosen:
        kernel = store.node(edge.target)
        if edge.key != key:
            rows.append(TableRow(key, Reason.ALIAS, edge.key, kernel, edge))
        else:
            via = delegate if kernel.traits & NodeTrait.TWO_STEP else None
            reason = Reason.DELEGATE if via else Reason.DIRECT
            rows += [TableRow(key, reason, via, node, edge) for node in implementations(store, kernel)]
    return sorted(rows, key=lambda row: bool(row.kernel and row.kernel.traits & NodeTrait.PLACEHOLDER))


def table_notes(store: Store) -> list[str]:
    """Which rows these trees cannot show."""
    if not store.sources[0].layout.compiled:
        return []
    return ["the rows that C++ registers by hand, such as Autocast and vmap (FuncTorchBatched), are missing"]
