"""Rules for what a library refuses while it loads."""

import re
from collections.abc import Iterator
from itertools import combinations

from opwalk.base.findings import Finding
from opwalk.base.model import Place, cited
from opwalk.base.names import without_overload
from opwalk.features.check.configurations import site_of
from opwalk.features.check.findings import conditional, finding
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.link.table import Missing
from opwalk.frameworks.pytorch.read.facts import CUSTOM_OP, Remarked
from opwalk.link.unit import Gap

_OPENING = re.compile(r"\s*TORCH_LIBRARY\s*\(\s*(\w+)\s*,")
_MOST_COMPARED = 8


def refusals(context: TorchContext) -> Iterator[Finding]:
    for place, gap in context.gaps(Remarked.REFUSED_SCHEMA):
        message = f"PyTorch refuses the schema of {gap.symbol}: {gap.owner}"
        yield finding(place, "malformed-schema", gap.symbol, message, doubt=conditional(gap.condition))
    for place, gap in context.gaps(Remarked.REFUSED):
        message = f"{gap.symbol} is refused on loading: {gap.owner}"
        yield finding(
            place, "refused-registration", gap.symbol, message, key=gap.key, doubt=conditional(gap.condition)
        )
    for node in context.operators:
        made = context.custom_op(node.qualified)
        if made and made.refusal:
            message = f"PyTorch cannot make a schema for {node.qualified}: {made.refusal}"
            yield finding(cited(node), "malformed-schema", node.qualified, message)


def unexpanded_names(context: TorchContext) -> Iterator[Finding]:
    """`TORCH_LIBRARY(NS, m)` makes a string of `NS` itself, though the other library macros expand it."""
    definitions = [each.macro.replacement for each in context.symbols.macros("TORCH_LIBRARY")]
    if definitions and not any(re.search(r"(?<!#)#\s*ns\b", text) for text in definitions):
        return  # later releases expand it
    for place, _ in context.gaps(Remarked.CLAIM):
        opening = _OPENING.match(context.line(place))
        if not (opening and context.is_extension(place.tree)):
            continue
        name = opening[1]
        is_local = re.search(rf"(?m)^\s*#\s*define\s+{name}\s", context.text(place.tree, place.file))
        if is_local or context.symbols.macros(name) or name == terms.EXTENSION_NAME[0]:
            message = (
                f"TORCH_LIBRARY does not expand the macro {name}, so that is the namespace itself; "
                "spell the name out, or pass it through a macro of your own"
            )
            doubt = None if definitions else "PyTorch 2.6.0 does not, but 2.13.0 does"
            yield finding(place, "wrong-namespace", name, message, doubt=doubt)


def claimed_twice(context: TorchContext) -> Iterator[Finding]:
    for name, first, second, doubt in _clashes(context, Remarked.CLAIM):
        mend = 'the kind "FRAGMENT"' if second.file.endswith(".py") else "TORCH_LIBRARY_FRAGMENT"
        message = f"the namespace {name} is already claimed at {first}, and only one library may; use {mend}"
        yield finding(second, "duplicate-namespace", name, message, doubt=doubt)
    for name, first, second, doubt in _clashes(context, Missing.RIVAL_SCHEMA):
        namespace, _, local_name = name.partition("::")
        overloads = context.symbols.overloads(namespace, without_overload(local_name))
        # A later `custom_op` replaces an earlier one, and the generator refuses a YAML entry's twin itself.
        is_replaced = all(CUSTOM_OP in each.tags for each in overloads if each.qualified == name)
        if not (is_replaced or second.file.endswith(terms.SCHEMA_FILE)):
            mend = "remove one, or give it a name or overload of its own"
            message = f"{name} is already defined at {first}; {mend}"
            yield finding(second, "duplicate-schema", name, message, doubt=doubt)


def _clashes(context: TorchContext, kind: str) -> Iterator[tuple[str, Place, Place, str | None]]:
    by_name: dict[str, list[tuple[Place, Gap]]] = {}
    for place, gap in context.gaps(kind):
        by_name.setdefault(gap.symbol, []).append((place, gap))
    for name, listed in by_name.items():
        # The build may give each module its own value for a macro in the name.
        is_per_module = (
            name.startswith(terms.EXTENSION_NAME[1]) or name.partition("::")[0].isupper() or "(" in name
        )
        for (first, its), (second, others) in combinations(listed[:_MOST_COMPARED], 2):
            sites = (
                site_of(first.tree, first.file, its.condition),
                site_of(second.tree, second.file, others.condition),
            )
            overlap = context.overlap(first, second, *sites)
            if overlap and not (is_per_module and (overlap.is_across_modules or overlap.is_guess)):
                yield name, first, second, overlap.doubt
                break
