"""An operator's kernels, and the functions and methods that are generated from its schema."""

import re
from collections.abc import Iterator, Sequence
from typing import cast

from opwalk.base import explained
from opwalk.base.diagnosis import MissingKernel
from opwalk.base.explained import Methods
from opwalk.base.model import DispatchTable, Node, NodeKind, Place, Reason
from opwalk.features.explain.reach import reach_of
from opwalk.features.explain.rules import Context, Known
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import device_of_key
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.query.table import dispatch_table, table_rows
from opwalk.frameworks.pytorch.read.facts import Operator, TorchFacts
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
_PLACEHOLDER = re.compile(r"\s*\$\{\w+\}\s*")
_LONGEST_OVERLOAD = 12  # in words


def overloads(store: Store, name: str, namespace: str = terms.OPERATOR_NAMESPACE) -> list[Node]:
    found = torch_symbols(store.symbols).overloads(namespace, name)
    return [store.node(operator_id(operator.schema.qualified)) for operator in found]


def schemas(context: Context) -> Iterator[tuple[Place, Operator]]:
    for tree, path in context.files:
        if path.endswith(terms.SCHEMA_FILE):
            operators = cast(TorchFacts, context.facts(tree, path)).operators
            yield from ((Place(tree, path, operator.line), operator) for operator in operators)


def generated_from(store: Store, qualified: str) -> list[Node]:
    if formula := _FORMULA.fullmatch(qualified):
        return [node for node in store.by_name(formula[1]) if node.kind == NodeKind.DERIVATIVE]
    if flat := _FLAT_OPERATOR.fullmatch(qualified):
        # A wrapper's name may have the overload before the operator.
        words = next(filter(None, flat.groups())).split("_")
        for skipped in range(min(len(words), _LONGEST_OVERLOAD) if flat[3] else 1):
            if operator := torch_symbols(store.symbols).flat_operator("_".join(words[skipped:])):
                return [store.node(operator_id(operator.schema.qualified))]
    entry = _ENTRY_POINT.fullmatch(qualified)
    return overloads(store, entry[1]) if entry else []


def generated_methods(context: Context, start: Place, last: int) -> list[Methods]:
    """Those that the generator puts into the template of the tensor class."""
    lines = enumerate(context.lines(start.tree, start.file)[start.line - 1 : last], start.line)
    slot = next((number for number, line in lines if _PLACEHOLDER.fullmatch(line)), None)
    methods = {
        at: o.schema.name for at, o in schemas(context) if "method" in o.variants and not o.manual_binding
    }
    if not slot or not methods:
        return []
    names = sorted(set(methods.values()), key=lambda name: (name[0] == "_", name))
    return [Methods("", tuple(names), start._replace(line=slot), min(methods))]


def _backend_table(store: Store, operator: Node, asked: str = "Autograd") -> DispatchTable:
    """The backends that have a kernel of their own, and the key that was asked about."""
    table = dispatch_table(store, operator)
    rows = [r for r in table.rows if r.kernel and r.reason != Reason.FALLBACK and device_of_key(r.key)]
    asked_rows = [] if any(row.key == asked for row in rows) else table_rows(store, operator, asked)
    return table._replace(rows=(*rows, *asked_rows))


def explain_operator(context: Context, nodes: Sequence[Node]) -> explained.Operator:
    table = _backend_table(context.store, nodes[0])
    return explained.Operator(table, tuple(nodes[1:]), reach_of(context, nodes[:1]))


def missing_kernel(context: Context, name: str, key: str) -> Known:
    store = context.store
    namespace, _, local = name.partition("::")
    found = overloads(store, local, namespace) or [store.node(operator_id(name))]
    operator = next((node for node in found if node.id == operator_id(name)), found[0])
    if operator.kind != NodeKind.OPERATOR:
        return Known(MissingKernel(name, key, None), (), ())
    table = _backend_table(store, operator, key)
    served = tuple(dict.fromkeys(r.key for r in table.rows if r.kernel and r.reason != Reason.FALLBACK))
    return Known(MissingKernel(operator.qualified, key, table, served), [operator])
