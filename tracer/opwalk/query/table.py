"""Which kernel the dispatcher would choose for each key, and why."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from opwalk import profile
from opwalk.devices import ALIAS_KEYS, IMPLICIT, IMPLICIT_NESTED, NON_FUNCTIONAL, device_of_key
from opwalk.link.symbols import FALLBACK_NAME, operator_id
from opwalk.model import Edge, Node
from opwalk.store.graph import Store
from opwalk.traits import NodeTrait

Reason = Literal["direct", "alias", "delegate", "fallback", "none"]
_ALWAYS_LISTED = ("CPU", "CUDA", "MPS", "Meta", "SparseCPU", "SparseCUDA", "Autograd")


class TableRow(NamedTuple):
    """`via` is the alias key or the delegate behind the choice; `registration` cites it."""

    key: str
    reason: Reason
    via: str | None = None
    kernel: Node | None = None
    registration: Edge | None = None


class DispatchTable(NamedTuple):
    operator: Node
    rows: tuple[TableRow, ...]


def serving(edges: Sequence[Edge], key: str) -> list[Edge]:
    """The dispatch edges that serve `key`: its own, or else those of the first alias that covers it."""
    aliases: Sequence[str] = ()
    if key.startswith("NestedTensor"):
        aliases = (IMPLICIT_NESTED, IMPLICIT)
    elif device_of_key(key):
        is_coo = key.startswith("Sparse") and not key.startswith("SparseCsr")
        aliases = [alias for alias in ALIAS_KEYS if not (is_coo and alias == NON_FUNCTIONAL)]
    elif key == "Autograd":
        aliases = (IMPLICIT,)
    for candidate in (key, *aliases):
        if found := [edge for edge in edges if edge.key == candidate and edge.kind == "dispatch"]:
            return found
    return []


def dispatch_table(store: Store, operator: Node) -> DispatchTable:
    edges = store.out_edges(operator.id)
    registered = {edge.key for edge in edges if edge.kind == "dispatch" and edge.key}
    others = sorted(
        registered - {*_ALWAYS_LISTED, *ALIAS_KEYS, IMPLICIT_NESTED}, key=lambda k: (not device_of_key(k), k)
    )
    keys = sorted((*_ALWAYS_LISTED, *others), key=lambda key: not device_of_key(key))
    return DispatchTable(operator, tuple(row for key in keys for row in table_rows(store, operator, key)))


def table_rows(store: Store, operator: Node, key: str) -> list[TableRow]:
    """More than one when builds differ; placeholders come last."""
    chosen = serving(store.out_edges(operator.id), key)
    if not chosen:
        for namespace in (operator.qualified.partition("::")[0], "_"):
            if fallbacks := [
                e for e in store.out_edges(operator_id(FALLBACK_NAME.format(namespace))) if e.key == key
            ]:
                return [TableRow(key, "fallback", None, store.node(fallbacks[0].target), fallbacks[0])]
        return [TableRow(key, "none")]
    declared = store.symbols.operator(operator.qualified)
    delegate = declared.structured_delegate if declared else None
    rows = []
    for edge in chosen:
        kernel = store.node(edge.target)
        is_structured = kernel.generated and kernel.name.startswith("wrapper_")
        if edge.key != key:
            rows.append(TableRow(key, "alias", edge.key, kernel, edge))
        elif is_structured and delegate:
            via = f"{profile.OPERATOR_NAMESPACE}::{delegate}"
            rows.append(TableRow(key, "delegate", via, _implementation(store, kernel), edge))
        else:
            rows.append(
                TableRow(
                    key, "direct", None, _implementation(store, kernel) if is_structured else kernel, edge
                )
            )
    return sorted(rows, key=lambda row: bool(row.kernel and row.kernel.traits & NodeTrait.PLACEHOLDER))


def _implementation(store: Store, wrapper: Node) -> Node:
    """A structured wrapper calls the meta function and then, except on Meta, the implementation."""
    calls = store.out_edges(wrapper.id)
    return store.node(calls[-1].target) if calls else wrapper
