"""Rules for what is registered: it exists, it is registered once, and every operator has some."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

from opwalk.base.findings import Finding, Severity
from opwalk.base.model import Edge, Node, NodeKind, Place, Reason, cited
from opwalk.features.check.configurations import site_of_edge
from opwalk.features.check.findings import conditional, finding
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS, device_of_file, device_of_key
from opwalk.frameworks.pytorch.link.table import Missing
from opwalk.frameworks.pytorch.query.branches import is_loader
from opwalk.frameworks.pytorch.query.dispatcher import META
from opwalk.frameworks.pytorch.query.table import table_rows
from opwalk.frameworks.pytorch.read.facts import Remarked
from opwalk.link.unit import Gap


def unknown_functions(context: TorchContext) -> Iterator[Finding]:
    @cache
    def defined_in(tree: int, path: str) -> set[str]:
        return {function.name for function in context.facts(tree, path).functions if function.body}

    for place, gap in context.gaps(Missing.REGISTERED_KERNEL, Missing.STUB_KERNEL):
        qualifier, _, name = gap.symbol.rpartition("::")
        if qualifier.endswith("native") and context.symbols.is_kernel_name(name):
            continue  # generated, or else reported where the YAML names it
        if not context.has_kernels and qualifier.partition("::")[0] in ("at", "c10", "torch", "native"):
            continue
        nearby = defined_in(place.tree, place.file)
        hint = context.nearest(name, nearby) or context.nearest(
            name, (other for _, other in context.functions)
        )
        message = (
            f"{gap.symbol} is registered for {gap.owner} on {gap.key}, but no such function is defined; "
            f"define it or correct the name{hint}"
        )
        doubt = conditional(gap.condition) or _perhaps_defined(context, place, gap, nearby)
        yield finding(
            place, "unknown-function", gap.symbol, message, doubt=doubt, about=f"{gap.owner} on {gap.key}"
        )


def _perhaps_defined(context: TorchContext, place: Place, gap: Gap, nearby: set[str]) -> str | None:
    name = gap.symbol.rpartition("::")[2]
    if name in nearby:
        return "this file defines one in another scope"
    if name.isupper():
        return "it may be a macro"
    return context.perhaps_unread(name, place)


def duplicates(context: TorchContext) -> Iterator[Finding]:
    for node in (*context.operators, *context.store.nodes(NodeKind.STUB)):
        by_key: dict[str | None, dict[Place, Edge]] = {}
        for edge in context.kernels(node):
            by_key.setdefault(edge.key, {}).setdefault(cited(edge), edge)
        for edges in by_key.values():
            for first, second in combinations(list(edges.values())[:8], 2):
                if found := _duplicate(context, node, first, second):
                    yield found
                    break


def _duplicate(context: TorchContext, node: Node, first: Edge, second: Edge) -> Finding | None:
    is_one_file = first.file == second.file
    # An extension overrides on purpose.
    if first.tree != second.tree:
        return None
    if node.generated and is_one_file:
        return None  # an operator and its in-place twin may both ask for one out variant
    if node.kind == NodeKind.STUB and (_is_alternative(context, first) or _is_alternative(context, second)):
        return None
    files = (first.file or "", second.file or "")
    if any(file.endswith(".py") for file in files):
        if is_one_file and any(context.guards(cited(edge)) for edge in (first, second)):
            return None  # arms of one `if`, or functions of which one is called
        doubt: str | None = "Python may run only one of them"
    elif overlap := context.configurations.overlap(site_of_edge(first), site_of_edge(second)):
        is_in_all = overlap.is_guess and not _may_be_built_apart(files)
        doubt = None if is_in_all else overlap.doubt
    else:
        return None
    message = (
        f"{node.name} already has a {first.key} kernel, from {cited(first)}; "
        "remove one, or correct its key or name"
    )
    return finding(cited(second), "duplicate-registration", node.name, message, key=first.key, doubt=doubt)


def _may_be_built_apart(files: tuple[str, str]) -> bool:
    """Shared code and CPU code are in every build; two variants of another device's code need not be."""
    if any(file.endswith(terms.SCHEMA_FILE) for file in files):
        return False
    devices = {device_of_file(file) for file in files}
    return len(devices) == 1 or devices.isdisjoint({None, "cpu"})


def _is_alternative(context: TorchContext, edge: Edge) -> bool:
    """A stub's kernel for one instruction set, or a loader that the real kernel replaces."""
    line = context.line(cited(edge))
    return ("REGISTER_DISPATCH" not in line and edge.key == "CPU") or is_loader(context.store, edge)


def missing_implementations(context: TorchContext) -> Iterator[Finding]:
    unread = {place.tree: place for place, _ in context.gaps(Remarked.UNREAD)}
    for node in context.operators:
        declared, kernels = context.symbols.operator(node.qualified), context.kernels(node)
        if declared is None or (declared.structured_delegate and not kernels):
            continue
        place = cited(node)
        if not kernels:
            message = f"{node.qualified} has no kernel that opwalk can see; register one or drop the schema"
            yield Finding("no-implementation", Severity.WARNING, node.qualified, None, *place, message)
        for device in context.options.devices if node.tree in context.own_trees else ():
            key = DEVICE_KEYS[device]
            rows = table_rows(context.store, node, key)
            # The Meta key's fallback only raises.
            if not any(row.kernel and (key, row.reason) != (META, Reason.FALLBACK) for row in rows):
                has = ", ".join(sorted({e.key or "" for e in kernels if device_of_key(e.key or "")}))
                message = f"{node.qualified} has no {key} kernel{has and f', only {has}'}; register one"
                doubt = conditional(node.condition) or context.perhaps_unread(declared.schema.name, place)
                if not doubt and node.tree in unread and not declared.native:
                    doubt = f"the registration at {unread[node.tree]} could not be read"
                yield finding(place, "missing-device", node.qualified, message, key=key, doubt=doubt)
