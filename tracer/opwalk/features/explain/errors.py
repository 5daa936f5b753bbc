"""An error message: where it is raised and, for the well-known kinds, what is missing."""

import re
from collections.abc import Sequence

from opwalk.base.model import Node, NodeKind, Place
from opwalk.binary.demangle import Symbol
from opwalk.features.explain.assertions import explain_assertion
from opwalk.features.explain.dtypes import explain_missing_dtype
from opwalk.features.explain.formulas import backward_nodes, explain_missing_derivative, formula_sections
from opwalk.features.explain.messages import find_sites, squeeze
from opwalk.features.explain.model import Entry, Explanation, Section, full_name, listed
from opwalk.features.explain.names import backend_table, definitions
from opwalk.features.explain.raising import in_order, raisers, site_sections
from opwalk.features.explain.reach import name_entries, reaching
from opwalk.features.explain.sources import Sources
from opwalk.features.explain.symbols import locate
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.link.symbols import operator_id

EXCEPTION = re.compile(r"^\W*(?:E +|\[rank\d+\]: *)?(?:[\w.]*(?:Error|Exception|Warning)|what\(\)): +", re.M)
_BACKEND = re.compile(
    r"Could not run '([\w:.]+)' with arguments from the '(\w+)' backend"
    r"|operator '([\w:.]+)' is not current(?:ly)? (?:implemented for|supported on) the (\w+) "
)
_DTYPE = re.compile(r"""\\?"?((?<![\w:.<>-])[\w:.<>-]+|(?<=")[^"]+?)\\?"? not implemented for '(\w+)'""")
_DERIVATIVE = re.compile(r"derivative for (?:'([^']+)'|(\S+)) is not implemented")
_FORWARD = re.compile(r"forward AD with (\S+) that does not support it")
_ARGUMENTS = re.compile(r"\b(\w+)\(\)(?:: argument| received| missing| takes| got)")
_WRAPPER = re.compile(r"\bwrapper_\w+")
_GRAD_FN = re.compile(r"\b\w+Backward\d+\b")
_RAISED_FROM = re.compile(
    r"(?:raised from \S+ at|FAILED at|enforce fail at|internally at) \"?([^\s\"]+?)\"?:\d"
)


def explain_error(sources: Sources, text: str, stack: Sequence[Node] = ()) -> Explanation | None:
    """`stack` holds the functions that a backtrace shows to have been running."""
    # Of chained exceptions, the last is the one that ended the program.
    message = squeeze(EXCEPTION.split(text)[-1])
    if assertion := explain_assertion(sources, message):
        return assertion
    special = None
    if backend := _BACKEND.search(message):
        special = _missing_backend(sources, *filter(None, backend.groups()))
    elif dtype := _DTYPE.search(message):
        special = explain_missing_dtype(sources, dtype[1], dtype[2])
    elif derivative := _DERIVATIVE.search(message) or _FORWARD.search(message):
        name = next(filter(None, derivative.groups()))
        special = explain_missing_derivative(sources, name, forward=derivative.re is _FORWARD)
    if special and _DTYPE.search(message):
        return special
    hint = _RAISED_FROM.search(text)
    exception = (EXCEPTION.findall(text) or [""])[-1]
    wording = re.split(r"Exception raised from|\(Triggered internally", message)[0]
    wording = wording.partition(". ")[0] if special else wording
    sites = in_order(sources, find_sites(sources, wording, exception))
    if hint:
        sites.sort(key=lambda site: site.place.file.rpartition("/")[2] != hint[1].rpartition("/")[2])
    on_stack = (
        [s for s in sites if any(node in stack for _, node, _ in raisers(sources, s.place))] if stack else []
    )
    sites = on_stack or sites
    if special:
        raised = [Section("Raised at", (_raised(sources, sites[0].place),))] if sites else []
        return special._replace(sections=(*special.sections, *raised))
    if not sites:
        return None
    sections = site_sections(sources, sites)
    if called := _ARGUMENTS.match(message):
        sections = _with_signatures(sources, called[1], sections)
    if (wrapper := _WRAPPER.search(message)) and (
        named := locate(sources.store, Symbol(f"at::{wrapper[0]}"))
    ):
        sections.insert(1, definitions(named[:1], "Named in the message"))
    for name in dict.fromkeys(_GRAD_FN.findall(message)):
        for node in backward_nodes(sources, name)[:1]:
            sections += formula_sections(sources, node, brief=True)
    place = sites[0].place
    verb = "raised at" if sites[0].is_exact else "not spelled this way here; the closest wording is at"
    return Explanation("error", f"{verb} {place}", tuple(sections))


def _raised(sources: Sources, place: Place) -> Entry:
    node = next((node for _, node, _ in raisers(sources, place)), None)
    return Entry(full_name(node) if node else "the message", "", place, node)


def _with_signatures(sources: Sources, name: str, sections: list[Section]) -> list[Section]:
    """Every binding reaches the argument parser, so the function that was called says more than a route."""
    store = sources.store
    overloads = torch_symbols(store.symbols).overloads(terms.OPERATOR_NAMESPACE, name)
    nodes = [store.node(operator_id(operator.schema.qualified)) for operator in overloads]
    nodes = [n for n in store.by_name(terms.BINDING_PREFIX + name) if not n.generated] + nodes
    return [sections[0], definitions(nodes, f"What {name} accepts")] if nodes else sections


def _missing_backend(sources: Sources, name: str, key: str) -> Explanation | None:
    store = sources.store
    namespace, _, local = name.partition("::")
    overloads = [
        overload.schema.qualified for overload in torch_symbols(store.symbols).overloads(namespace, local)
    ]
    operator = store.node(operator_id(name if name in overloads or not overloads else overloads[0]))
    if operator.kind != NodeKind.OPERATOR:
        entry = Entry(f"{name} is not defined in the indexed trees; add its source with --src")
        return Explanation("error", f"{name} has no kernel for {key}", (Section("Operator", (entry,)),))
    table = backend_table(store, operator, key)
    served = list(dict.fromkeys(row.key for row in table.rows if row.kernel and row.reason != "fallback"))
    summary = f"{operator.qualified} has no kernel for {key}"
    summary += f"; it has one for {listed(served, 8)}" if served else ""
    if key in served:
        summary = f"in this tree {operator.qualified} has a kernel for {key}: the build that raised lacks it"
    sections = (
        Section("Dispatch table", table=table),
        Section("Reached from", tuple(name_entries(reaching(store, [operator])))),
    )
    return Explanation("error", summary, tuple(s for s in sections if s.entries or s.table))
