"""Whether a device runs an operator by its own kernel, by other operators, by a fallback, or not at all."""

import re
from collections.abc import Sequence
from functools import lru_cache

from opwalk.base.changes import Support, SupportStatus
from opwalk.base.model import Edge, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, DEVICE_KEYS, LAYOUT_PREFIXES, device_of_key
from opwalk.frameworks.pytorch.link.table import FALLBACK_NAME, torch_symbols
from opwalk.frameworks.pytorch.query.dispatcher import implementations, serving
from opwalk.link.symbols import operator_id
from opwalk.query.source import definition
from opwalk.read.cpp.lexical import clean
from opwalk.store.graph import Store

_REFUSES = re.compile(
    r"\bTORCH_\w*(CHECK|ASSERT)\w*\s*\(\s*false\b|\bC10_THROW_ERROR\b|\bAT_ERROR\b|\bthrow\b"
)
_STRUCTURED_KERNEL = re.compile(rf"{terms.NATIVE_SCOPE}::structured_(\w+)::impl")
_SIGN_OF_ANOTHER_VERSION = 20
_DENSE_KEYS = set(DEVICE_KEYS.values()) - {"Meta"}
_RUNS_ELSEWHERE = re.compile(r"\b(cpu_fallback|\w*[cC]allBoxed|redispatchBoxed)\s*\(")


def support(store: Store, operator: Node, device: str) -> Support:
    found = _for_dense_tensors(store, operator, device)
    if found.status != SupportStatus.MISSING:
        return found
    edges = store.out_edges(operator.id)
    keys = {edge.key or "" for edge in edges if not store.node(edge.target).traits & NodeTrait.PLACEHOLDER}
    if keys & _DENSE_KEYS or not any(key.startswith(LAYOUT_PREFIXES) for key in keys):
        return found
    return found._replace(layouts=tuple(sorted(key for key in keys if device_of_key(key) == device)))


def _for_dense_tensors(store: Store, operator: Node, device: str) -> Support:
    key = DEVICE_KEYS[device]
    edges = serving(_registrations(store, operator), key)
    if not edges:
        fallbacks = _fallbacks(store, operator.qualified.partition("::")[0], key)
        refusing = [kernel for kernel in fallbacks if _refuses(store, kernel)]
        # Of two, the environment chooses, and unless it is set the choice is the one that refuses.
        status = SupportStatus.FALLBACK if fallbacks and not refusing else SupportStatus.MISSING
        return Support(operator, status, next(iter(refusing or fallbacks), None))
    kernels = [store.node(edge.target) for edge in edges]
    real = [kernel for kernel in kernels if not kernel.traits & NodeTrait.PLACEHOLDER]
    if not real:
        return Support(operator, SupportStatus.MISSING, kernels[0])
    if edges[0].key != key:
        return Support(operator, SupportStatus.COMPOSITE, real[0])
    kernel = implementations(store, min(real, key=_is_boxed))[0]
    if not _is_boxed(kernel):
        return Support(operator, SupportStatus.NATIVE, kernel)
    return Support(
        operator, SupportStatus.MISSING if _refuses(store, kernel) else SupportStatus.FALLBACK, kernel
    )


def _registrations(store: Store, operator: Node) -> list[Edge]:
    """A backend's copy of the YAML is read only for that backend's keys."""

    def is_repeated(edge: Edge) -> bool:
        return (
            edge.tree != operator.tree
            and edge.key in ALIAS_KEYS
            and (edge.file or "").endswith(terms.SCHEMA_FILE)
        )

    return [edge for edge in store.out_edges(operator.id) if not is_repeated(edge)]


def _fallbacks(store: Store, namespace: str, key: str) -> Sequence[Node]:
    for name in (namespace, "_"):
        edges = store.out_edges(operator_id(FALLBACK_NAME.format(name)))
        kernels = [store.node(edge.target) for edge in edges if edge.key == key]
        if kernels := [kernel for kernel in kernels if kernel.kind != NodeKind.FALLTHROUGH]:
            return kernels
    return []


def _is_boxed(kernel: Node) -> bool:
    """It takes any operator's arguments, on a stack."""
    return "OperatorHandle" in kernel.signature and "Stack" in kernel.signature


def _refuses(store: Store, fallback: Node) -> bool:
    return _only_refuses(definition(store, fallback).text)


@lru_cache(maxsize=16)
def _only_refuses(source: str) -> bool:
    code = clean(source)
    return bool(_REFUSES.search(code)) and not _RUNS_ELSEWHERE.search(code)


def _unnamed_kernels(store: Store) -> int:
    functions = store.function_names() if store.trees[1:] else []
    named = filter(None, map(_STRUCTURED_KERNEL.fullmatch, functions))
    return sum(not torch_symbols(store.symbols).is_kernel_name(found[1]) for found in named)


def notes(store: Store, device: str) -> list[str]:
    key, found = DEVICE_KEYS[device], []
    fallbacks = _fallbacks(store, "_", key)
    refusing = [kernel for kernel in fallbacks if _refuses(store, kernel)]
    if refusing and (others := [kernel for kernel in fallbacks if kernel not in refusing]):
        found.append(
            f"what is missing raises in {refusing[0].name}, unless the environment turns on {others[0].name}"
        )
    elif refusing:
        found.append(f"the {key} key has a fallback, {refusing[0].name}, but it only raises an error")
    if not store.symbols.has_framework():
        found.append(
            f"only these trees' own operators are listed; add {terms.TITLE} with --src or --installed"
        )
    elif device not in terms.IN_TREE_DEVICES and len(store.trees) == 1:
        found.append(f"if {device} has a backend in another tree, add it with a second --src")
    if (unnamed := _unnamed_kernels(store)) >= _SIGN_OF_ANOTHER_VERSION:
        found.append(
            f"the backend defines {unnamed} structured kernels that no {terms.SCHEMA_FILE} names,"
            f" so it is probably written for another version of {terms.TITLE}"
        )
    if store.sources[0].layout.compiled:
        found.append("a wheel lacks the kernels that C++ registers by hand; `opwalk source get` fetches them")
    return found
