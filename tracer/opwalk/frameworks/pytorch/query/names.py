"""The names that people type for PyTorch's operators, functions and derivatives."""

import re
from collections.abc import Iterable

from opwalk.base.model import Node, NodeKind
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.python_names import TorchNames
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.link.symbols import operator_id
from opwalk.query.names import cpp_named, plainly_named, python_named
from opwalk.store.graph import Store

_DOTTED = re.compile(r"\w+(\.\w+){1,99}")


def named(store: Store, name: str) -> list[Node]:
    if "::" in name:
        return _operators(store, name) or _generated(store, name) or cpp_named(store, name)
    if "." in name:
        return (_python(store, name) or python_named(store, name)) if _DOTTED.fullmatch(name) else []
    numbered = [f"{name}{number}" for number in range(10) if name.endswith("Backward")]
    return (_aten(store, name) or plainly_named(store, name, *numbered)) if name else []


def _operators(store: Store, qualified: str) -> list[Node]:
    namespace, _, local_name = qualified.partition("::")
    name, dot, overload = local_name.partition(".")
    overloads = torch_symbols(store.symbols).overloads(namespace, name)
    if dot:
        overloads = [o for o in overloads if o.schema.overload == ("" if overload == "default" else overload)]
    found = _nodes(store, (operator_id(operator.schema.qualified) for operator in overloads))
    return found or [n for n in store.by_qualified(qualified, outside=False) if n.kind == NodeKind.OPERATOR]


def _aten(store: Store, name: str) -> list[Node]:
    return _operators(store, f"{terms.OPERATOR_NAMESPACE}::{name}")


def _generated(store: Store, name: str) -> list[Node]:
    """`at::add` is the operator, and a structured kernel goes by the name in its macro."""
    scope, _, simple = name.rpartition("::")
    is_api = scope in ("at", "torch", "Tensor", "at::Tensor", "torch::Tensor")
    if is_api and (found := _aten(store, simple.removesuffix("_symint"))):
        return found
    if any(node.file for node in store.by_qualified(name, outside=False)):
        return []
    named = store.by_name(simple, outside=False)
    return [n for n in named if n.qualified.endswith(f"{scope}::structured_{simple}::impl")]


def _python(store: Store, name: str) -> list[Node]:
    names, package = TorchNames(torch_symbols(store.symbols), store.package), store.package
    head, *rest = name.split(".")
    paths = [(head, *rest), (package, *rest) if head == terms.PYTORCH.package else (package, head, *rest)]
    if head in (terms.PREFIXES if rest else terms.ABBREVIATIONS):
        paths.insert(0, (package, *terms.PREFIXES[head].split("."), *rest))
    elif len(rest) == 1 and not store.symbols.python(head):
        if overload := _aten(store, name):
            return overload
        # In `x.to`, x is whatever the user calls their tensor; in `rt.ones`, whatever they call the package.
        is_module = head == terms.PYTORCH.package or bool(store.symbols.python(f"{package}.{head}"))
        paths += [] if is_module or head[0].isupper() else [(package, "Tensor", *rest), (package, *rest)]
    return _nodes(store, next(filter(None, map(names.targets, paths)), ()))


def _nodes(store: Store, ids: Iterable[str]) -> list[Node]:
    return [node for node in map(store.node, dict.fromkeys(ids)) if node.kind != NodeKind.UNRESOLVED]
