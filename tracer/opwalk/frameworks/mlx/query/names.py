"""The names that people type for MLX's functions, layers, primitives and kernels."""

import re

from opwalk.base.model import Node, NodeKind
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.link.python import MlxNames
from opwalk.link.cpp.shaders import kernels_named
from opwalk.query.names import cpp_named, plainly_named, python_named
from opwalk.store.graph import Store

_DOTTED = re.compile(r"\w+(\.\w+){1,99}")
_CORE = tuple(terms.CORE_MODULE.split("."))


def named(store: Store, name: str) -> list[Node]:
    if "::" in name:
        return cpp_named(store, re.sub("^mx::", f"{terms.CORE}::", name))
    if "." in name:
        return (_python(store, name) or python_named(store, name)) if _DOTTED.fullmatch(name) else []
    if not name:
        return []
    # `softmax` is the function that users call; `Softmax` is the primitive, and only then the layer.
    found = _python(store, f"mx.{name}") or _operators(store, name) or plainly_named(store, name)
    return found or [*map(store.node, kernels_named(store.symbols, (name,), ""))]


def _operators(store: Store, name: str) -> list[Node]:
    return [node for node in store.by_name(name, outside=False) if node.kind == NodeKind.OPERATOR]


def _python(store: Store, name: str) -> list[Node]:
    head, *rest = name.split(".")
    paths = [(head, *rest), (terms.PACKAGE, head, *rest), (*_CORE, head, *rest)]
    if head in terms.ABBREVIATIONS:
        paths.insert(0, (terms.PACKAGE, terms.ABBREVIATIONS[head], *rest))
    elif len(rest) == 1 and head.islower() and not store.symbols.python(f"{terms.CORE_MODULE}.{head}"):
        paths.append((*_CORE, "array", *rest))  # in `x.sum`, x is whatever the user calls their array
    names = MlxNames(store.symbols, terms.PACKAGE)
    nodes = ([*map(store.node, names.targets(path))] for path in paths)
    return next((found for found in nodes if found and found[0].file), [])
