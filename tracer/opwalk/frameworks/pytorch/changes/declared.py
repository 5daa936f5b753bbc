"""What a tree declares of each operator: its schema, its kernels and its derivative formulas."""

from collections.abc import Iterator

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.features.changes.rules import Declared, names_by_key
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import Operator, TorchFacts
from opwalk.frameworks.pytorch.read.native_functions import entry_schema
from opwalk.read.yaml_source import Item, read_entries
from opwalk.store.graph import Store

_GENERATED_FROM = (terms.SCHEMA_FILE, terms.DERIVATIVES_FILE)


def declared(store: Store) -> dict[str, Declared]:
    formulas, symbols, found = dict(_formulas(store)), torch_symbols(store.symbols), dict[str, Declared]()
    nodes = [node for node in store.nodes(NodeKind.OPERATOR) if node.file]
    operators = {node: operator for node in nodes if (operator := symbols.operator(node.qualified))}
    variants: dict[str | None, list[str]] = {}
    for operator in operators.values():
        variants.setdefault(operator.generated_from, []).append(operator.schema.local_name)
    for node, operator in operators.items():
        name, schema = node.qualified, operator.schema
        by_hand = [e for e in store.out_edges(node.id) if not (e.file or "").endswith(_GENERATED_FROM)]
        dispatch = _entry_dispatch(operator, variants.get(name, []))
        found[name] = Declared(
            schema.local_name + schema.text,
            dispatch | names_by_key(store, by_hand, EdgeKind.DISPATCH),
            formulas.get(name) or names_by_key(store, by_hand, EdgeKind.BACKWARD),
            operator.generated_from,
        )
    return found


def _entry_dispatch(operator: Operator, variants: list[str]) -> dict[str, str]:
    fields = {
        **{key: kernel for key, kernel, _ in operator.dispatch},
        "structured": "True" if operator.structured else None,
        "structured_delegate": operator.structured_delegate,
        "ufunc_inner_loop": operator.ufunc and operator.ufunc[0],
        "autogen": ", ".join(sorted(variants)),
    }
    return {key: value for key, value in fields.items() if value}


def _formulas(store: Store) -> Iterator[tuple[str, dict[str, str]]]:
    """The index keeps only what a formula calls, and a changed constant is a change too."""
    for tree, path in store.files():
        if path.endswith(terms.DERIVATIVES_FILE):
            for entry in read_entries(path, store.indexed_text(tree, path)):
                if schema := entry_schema(entry, "name", TorchFacts(path)):
                    yield schema.qualified, dict(_flattened(entry))


def _flattened(entry: Item, suffix: str = "") -> Iterator[tuple[str, str]]:
    for name, field in entry.fields.items():
        if name == "dispatch":
            for key, formulas in field.fields.items():
                yield from _flattened(formulas, "" if key == "Default" else f" ({key})")
        elif name != "name":
            yield name + suffix, " ".join((field.text or ", ".join(entry.words(name))).split())
