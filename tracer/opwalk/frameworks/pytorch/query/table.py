"""Which kernel the dispatcher would choose for each key, and why."""

from opwalk.base.model import DispatchTable, EdgeKind, Node, Reason, TableRow
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, IMPLICIT_NESTED, device_of_key
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.query.dispatcher import AUTOGRAD, autograd_exceptions, fallback, serving
from opwalk.store.graph import Store

_ALWAYS_LISTED = ("CPU", "CUDA", "MPS", "Meta", "SparseCPU", "SparseCUDA", AUTOGRAD)


def dispatch_table(store: Store, operator: Node) -> DispatchTable:
    edges = store.out_edges(operator.id)
    registered = {edge.key for edge in edges if edge.kind == EdgeKind.DISPATCH and edge.key}
    exceptions = autograd_exceptions(edges, {*_ALWAYS_LISTED, *registered})
    others = sorted((registered | exceptions) - {*_ALWAYS_LISTED, *ALIAS_KEYS, IMPLICIT_NESTED})
    keys = sorted((*_ALWAYS_LISTED, *others), key=lambda key: not device_of_key(key))
    return DispatchTable(operator, tuple(row for key in keys for row in table_rows(store, operator, key)))


def table_rows(store: Store, operator: Node, key: str) -> list[TableRow]:
    """More than one when builds differ; placeholders come last."""
    chosen = serving(store.out_edges(operator.id), key)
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


def implementations(store: Store, kernel: Node) -> list[Node]:
    """What a structured wrapper gets its result from: the implementation or, on Meta, the meta function."""
    calls = store.out_edges(kernel.id) if kernel.traits & NodeTrait.TWO_STEP else ()
    results = [call for call in calls if call.traits & EdgeTrait.RESULT] or calls
    return [store.node(call.target) for call in results] or [kernel]


def table_notes(store: Store) -> list[str]:
    """Which rows these trees cannot show."""
    if not store.sources[0].layout.compiled:
        return []
    return ["the rows that C++ registers by hand, such as Autocast and vmap (FuncTorchBatched), are missing"]
