"""Primitives that a build cannot link, since a backend lacks one of their methods."""

from collections.abc import Iterator

from opwalk.base.findings import Finding
from opwalk.base.model import Node, cited
from opwalk.features.check.context import Context
from opwalk.features.check.findings import finding
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import (
    CPU,
    CUDA,
    DEVICE_KEYS,
    EITHER_GPU,
    METAL,
    NO_CPU,
    NO_GPU,
    backend_of,
)
from opwalk.link.symbols import FunctionSymbol

# For each build: the method that it must define, and the folders that it compiles besides the common ones.
_BUILDS = {
    CPU: (terms.EVAL_CPU, (CPU,)),
    METAL: (terms.EVAL_GPU, (METAL, EITHER_GPU)),
    CUDA: (terms.EVAL_GPU, (CUDA, EITHER_GPU)),
    NO_GPU: (terms.EVAL_GPU, (NO_GPU,)),
    NO_CPU: (terms.EVAL_CPU, (NO_CPU,)),
}
_KEYS = {**DEVICE_KEYS, NO_GPU: NO_GPU, NO_CPU: NO_CPU}


def missing_implementations(context: Context) -> Iterator[Finding]:
    present = {backend_of(path) for tree, path in context.store.files() if not tree}
    for primitive in context.operators:
        for build, (method, folders) in _BUILDS.items():
            written = [s for s in context.store.symbols.functions(method) if s.scope == primitive.qualified]
            if primitive.tree:  # an extension chooses its own backends, and is built once
                is_missing = build in (CPU, METAL) and not any(each.id for each in written)
            else:
                is_missing = build in present and not any(_serves(each, folders) for each in written)
            if is_missing and (written or not _inherits(context, primitive, method)):
                yield _missing(context, primitive, method, build)


def _serves(symbol: FunctionSymbol, folders: tuple[str, ...]) -> bool:
    return bool(symbol.id) and backend_of(symbol.path) in (None, *folders)


def _inherits(context: Context, primitive: Node, method: str) -> bool:
    symbols = context.store.symbols
    bases = context.store.rules.link.signatures(symbols).headers.lineage(primitive.qualified)[1:]
    return any(
        each.scope in bases and each.scope not in terms.ABSTRACT_PRIMITIVES
        for each in symbols.functions(method)
    )


def _missing(context: Context, primitive: Node, method: str, build: str) -> Finding:
    first = primitive.line or 1
    lines = context.source(primitive).split("\n")
    line = next((first + at for at, text in enumerate(lines) if f" {method}(" in text), first)
    place = cited(primitive)._replace(line=line)
    where = "" if primitive.tree else f" in mlx/backend/{build}"
    advice = "; a stub that throws is enough" if build != CPU else ""
    message = f"{primitive.name}::{method} is not defined{where}, so that build does not link{advice}"
    doubt = context.perhaps_unread(primitive.name, place)
    return finding(place, "missing-implementation", primitive.name, message, key=_KEYS[build], doubt=doubt)
