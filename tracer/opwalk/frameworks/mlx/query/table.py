"""A primitive's implementation for each backend, and its derivative."""

from opwalk.base.model import DispatchTable, EdgeKind, Node, Reason, TableRow
from opwalk.base.traits import NodeTrait
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import DEVICE_KEYS, EITHER_GPU, backend_of
from opwalk.store.graph import Store


def primitive_table(store: Store, operator: Node) -> DispatchTable:
    rows = [row for key in DEVICE_KEYS.values() for row in backend_rows(store, operator, key)]
    derivatives = [edge for edge in store.out_edges(operator.id) if edge.kind == EdgeKind.BACKWARD]
    rows += [TableRow(terms.VJP, Reason.DIRECT, None, store.node(edge.target), edge) for edge in derivatives]
    return DispatchTable(operator, (*rows, *([] if derivatives else [TableRow(terms.VJP, Reason.NONE)])))


def backend_rows(store: Store, primitive: Node, key: str) -> list[TableRow]:
    """One that both GPUs share is told from a backend's own."""
    rows = []
    for edge in store.out_edges(primitive.id):
        if edge.kind == EdgeKind.DISPATCH and edge.key == key:
            is_shared = backend_of(edge.file or "") == EITHER_GPU
            reason, via = (Reason.ALIAS, "backend/gpu") if is_shared else (Reason.DIRECT, None)
            kernel = store.node(edge.target)
            note = "only raises an error" if kernel.traits & NodeTrait.PLACEHOLDER else None
            rows.append(TableRow(key, reason, via, kernel, edge, note))
    return rows or [TableRow(key, Reason.NONE)]
