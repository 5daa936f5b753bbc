"""Rules for the YAML files: what the code generator will call must exist."""

from collections.abc import Iterator
from itertools import chain

from opwalk.base.findings import Finding
from opwalk.base.model import Place, cited
from opwalk.base.names import last_part
from opwalk.features.check.findings import finding
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.context import OUT_OF_TREE_DEVICES, TorchContext
from opwalk.frameworks.pytorch.devices import device_of_key
from opwalk.frameworks.pytorch.link.table import Missing
from opwalk.link.unit import Gap


def missing_kernels(context: TorchContext) -> Iterator[Finding]:
    for place, gap in context.gaps(Missing.KERNEL):
        name = gap.symbol.rpartition("::")[2]
        native = (other for scope, other in context.functions if scope.endswith("::native"))
        hint = context.nearest(name, (other for other in native if not context.symbols.is_kernel_name(other)))
        message = f"{gap.owner} names the {gap.key} kernel {gap.symbol}, but {_why_not(context, name)}{hint}"
        yield finding(place, "missing-kernel", gap.symbol, message, doubt=_doubt(context, place, gap))


def _why_not(context: TorchContext, name: str) -> str:
    scope = terms.NATIVE_SCOPE
    defined = [symbol for symbol in context.symbols.functions(name) if symbol.id]
    native = [symbol for symbol in defined if symbol.scope == scope]
    if hidden := next((s for s in native if {"static", "anonymous"} & {*s.specifiers}), None):
        return f"the one in {hidden.path} is private to its file; take it out of `static` or `namespace {{}}`"
    if native:
        return f"no {scope}::{name} takes the schema's arguments; add that overload"
    elsewhere = f" (there is a {defined[0].scope}::{name})" if len(defined) == 1 else ""
    return f"{scope} has no such function{elsewhere}; define it or correct the name"


def missing_structured(context: TorchContext) -> Iterator[Finding]:
    for place, gap in context.gaps(Missing.STRUCTURED_IMPL, Missing.STRUCTURED_META):
        is_impl = gap.kind == Missing.STRUCTURED_IMPL
        part, scope = ("impl", terms.NATIVE_SCOPE) if is_impl else ("meta", terms.META_SCOPE)
        prefix = f"{scope}::structured_"
        known = (s.removeprefix(prefix) for s, name in context.functions if name == part and prefix in s)
        message = (
            f"{gap.owner} is structured, but {scope} has no TORCH_{part.upper()}_FUNC for {gap.symbol}; "
            f"define it or correct the name{context.nearest(gap.symbol, known)}"
        )
        yield finding(place, f"missing-{gap.kind}", gap.symbol, message, doubt=_doubt(context, place, gap))


def missing_delegates(context: TorchContext) -> Iterator[Finding]:
    for place, gap in context.gaps(Missing.DELEGATE):
        namespace = gap.owner.partition("::")[0]
        if context.symbols.operator(f"{namespace}::{gap.symbol}"):
            problem = "which is not marked `structured: True`; mark it, or delegate to the out variant"
        else:
            known = (node.qualified.partition("::")[2] for node in context.operators)
            problem = f"which no entry declares; correct the name{context.nearest(gap.symbol, known)}"
        message = f"{gap.owner} delegates to {gap.symbol}, {problem}"
        line, doubt = _line_of(context, place, gap.symbol), context.perhaps_unread(gap.symbol, place)
        yield finding(line, "missing-delegate", gap.symbol, message, doubt=doubt)


def missing_formula_helpers(context: TorchContext) -> Iterator[Finding]:
    for place, gap in context.gaps(Missing.FORMULA):
        name = gap.symbol.rpartition("::")[2]
        known = chain(
            (other for scope, other in context.functions if scope == terms.FORMULA_SCOPE),
            (last_part(node.qualified) for node in context.operators),
        )
        message = (
            f"the derivative of {gap.owner} calls {gap.symbol}, which is not defined; "
            f"define it or correct the name{context.nearest(name, known)}"
        )
        yield finding(place, "missing-formula-helper", name, message, doubt=_doubt(context, place, gap))


def _doubt(context: TorchContext, place: Place, gap: Gap) -> str | None:
    if not context.has_kernels:
        return "the framework's source, which may define it, is not indexed"
    if place.tree:
        # A backend's copy of the YAML also holds the framework's entries, which its build passes over.
        if device_of_key(gap.key or "") not in OUT_OF_TREE_DEVICES:
            return "an extension's build may not use this entry"
    elif not context.is_built_here(gap.key):
        return f"the {gap.key} backend may be in a tree that is not indexed"
    return context.perhaps_unread(gap.symbol.rpartition("::")[2], place)


def _line_of(context: TorchContext, place: Place, text: str) -> Place:
    """The line, within the entry at `place`, that holds `text`."""
    for entry in context.store.at(place.file, place.line)[:1]:
        for offset, line in enumerate(context.source(entry).split("\n")):
            if offset and text in line:
                return cited(entry)._replace(line=place.line + offset)
    return place
