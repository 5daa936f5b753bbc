"""A line, a name, a symbol or a table's rows, in words."""

from collections.abc import Iterator, Sequence

from opwalk.base.explained import (
    Conversion,
    Derivative,
    Function,
    Line,
    Name,
    Operator,
    Rows,
    Signature,
    Symbol,
    Type,
    Worker,
    full_name,
)
from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import Confidence, Edge, EdgeKind, Node, NodeKind
from opwalk.base.text import shorten
from opwalk.features.explain.sentences.entries import (
    entry,
    formula_entries,
    listed,
    quoted,
    reach_entries,
    reach_section,
    some,
)
from opwalk.features.explain.sentences.types import type_words

_MOST_DEFINITIONS, _MOST_CALLS, _MOST_PLACES, _MOST_USERS = 8, 12, 5, 4
_KINDS = {"python": "Python name", "external": "call out of the tree", "stub": "dispatch stub"}
_NOTES: dict[str, str] = {
    NodeKind.UNRESOLVED: "not resolved",
    NodeKind.FUNCTION: "",
    EdgeKind.REFERENCE: "passed on",
    EdgeKind.LAUNCH: "launched",
    Confidence.AMBIGUOUS: "one of several overloads",
    Confidence.INFERRED: "inferred",
}


def code_words(found: Line | Name | Type | Symbol | Rows) -> Explanation:
    match found:
        case Line():
            return _line(found)
        case Function():
            return _function(found)
        case Operator():
            return _operator(found)
        case Derivative():
            return _derivative(found)
        case Type():
            return type_words(found)
        case Symbol():
            return _symbol(found)
        case Rows():
            return _rows(found)


def definitions(nodes: Sequence[Node]) -> tuple[Entry, ...]:
    signed = (NodeKind.OPERATOR, NodeKind.EXTERNAL)
    entries = [
        entry(n, shorten(n.signature, 160) if n.kind in signed else "generated" * n.generated) for n in nodes
    ]
    return some(entries, _MOST_DEFINITIONS)


def _what_it_is(node: Node) -> str:
    kind = _KINDS.get(node.kind, node.kind)
    return f"{full_name(node)} is {'an' if kind[0] in 'aeiou' else 'a'} {kind}"


def _first_node(found: Name) -> Node:
    if isinstance(found, Function):
        return found.nodes[0]
    return found.table.operator if isinstance(found, Operator) else found.formulas[0].node


def _function(found: Function) -> Explanation:
    sections = (
        Section("Definition", definitions(found.nodes)),
        Section("Main route", graph=found.onward),
        *_meanings(found.signatures, found.conversions),
        reach_section(found.reach),
    )
    return Explanation(ExplanationKind.NAME, _what_it_is(found.nodes[0]), sections)


def _operator(found: Operator) -> Explanation:
    sections = (
        Section("Dispatch table", table=found.table),
        Section("Other overloads", definitions(found.overloads)),
        Section("Reached from", tuple(reach_entries(found.reach._replace(operators=(), derivatives=())))),
    )
    return Explanation(ExplanationKind.NAME, _what_it_is(found.table.operator), sections)


def _derivative(found: Derivative) -> Explanation:
    title = "Backward" if found.is_written else "Formula"
    public = reach_entries(found.reach and found.reach._replace(operators=(), derivatives=()))
    sections = (
        *(Section(title, tuple(formula_entries(formula))) for formula in found.formulas),
        Section("It calls", tuple(map(entry, found.helpers))),
        Section("Recorded by", (*map(entry, found.recorders), *public)),
    )
    summary = f"{found.formulas[0].node.name} is the backward of {found.owner}"
    if found.is_written:
        summary = f"{found.owner} has a hand-written backward"
    return Explanation(ExplanationKind.DERIVATIVE, summary, sections)


def _meanings(signatures: Sequence[Signature], conversions: Sequence[Conversion]) -> Iterator[Section]:
    entries = [line for signature in signatures[:_MOST_PLACES] for line in _signature(signature)]
    entries += [Entry(f"… {len(signatures) - _MOST_PLACES} more")] * (len(signatures) > _MOST_PLACES)
    yield Section("The number is a position in the parser's signature, counting from 0", tuple(entries))
    yield Section("Converting constructor", tuple(line for each in conversions for line in _conversion(each)))


def _signature(signature: Signature) -> Iterator[Entry]:
    yield Entry(signature.holder.name, f"signature {signature.number}", signature.place, signature.holder)
    yield Entry(signature.text, "", signature.place, None, 1, is_source=True)
    for use in signature.uses:
        passed = f", passed on by {use.helper.name}" if use.helper else ""
        yield Entry(use.call, f"position {use.position}{passed}: {use.parameter}", use.place, use.helper, 1)


def _conversion(found: Conversion) -> Iterator[Entry]:
    yield Entry(
        f"{found.source} {'is returned as' if found.is_returned else 'initialises'} {found.target}",
        "",
        found.place,
    )
    yield entry(found.evidence, f"{'returns' if found.evidence.node else 'is a'} {found.source}", 1)
    how = "moves from it" if found.moves else "copies it"
    yield entry(found.constructor, how + "; not explicit, so no cast is needed" * (not found.is_explicit), 1)


def _call(edge: Edge, target: Node) -> Entry:
    what = target.signature if target.kind == NodeKind.EXTERNAL else _NOTES.get(target.kind, target.kind)
    return entry(target, ", ".join(filter(None, [what, _NOTES.get(edge.kind), _NOTES.get(edge.confidence)])))


def _line(found: Line) -> Explanation:
    place, subject = found.quote.place, found.subject
    if found.holder and subject:
        return code_words(subject)._replace(kind=ExplanationKind.LINE)
    if found.holder:
        summary = f"{place} is in {full_name(found.holder)}"
        title = "Calls on lines {}-{}".format(*found.calls_span) if found.calls_span else "Calls on this line"
        sections = [
            Section("Line", (entry(found.holder, "encloses it"), *quoted(found.quote, 1))),
            Section(title, some([_call(*call) for call in found.calls], _MOST_CALLS)),
            *_meanings(found.signatures, found.conversions),
            reach_section(found.reach),
        ]
    else:
        summary = f"{place} is outside any function or type"
        if isinstance(subject, Type):
            summary = f"{place} is in the declaration of {subject.asked}"
        elif subject:
            summary = (
                f"{place} {'declares' if found.is_prototype else 'names'} {full_name(_first_node(subject))}"
            )
        sections = [Section("Line", tuple(quoted(found.quote)) or (Entry("an empty line", "", place),))]
        sections += code_words(subject).sections if subject else ()
    twins = [entry(twin._replace(name=twin.name or "outside any function")) for twin in found.twins]
    sections.append(Section("The same text stands elsewhere", some(twins, _MOST_PLACES)))
    return Explanation(ExplanationKind.LINE, summary, tuple(sections))


def _worker(worker: Worker) -> tuple[Entry, ...]:
    role = "the generator wraps it" if worker.is_generated else "the functor"
    return (
        entry(worker.code, "holds the lambda" if worker.is_lambda else role),
        *some([entry(user, "passes it", 1) for user in worker.users], _MOST_USERS),
    )


def _launchers(found: Symbol) -> tuple[Entry, ...]:
    return some(
        [entry(caller, f"calls {function}") for caller, function in found.launchers], _MOST_DEFINITIONS
    )


def _symbol_summary(found: Symbol) -> str:
    name = shorten(found.qualified.rpartition("::")[2], 100)
    if found.worker:
        return f"{name} runs {found.worker.code.name}"
    if found.missing:
        return (
            f"{name} runs {found.missing}, which is not in this tree: it is from another release or project"
        )
    if found.meaning is None and found.is_generated:
        fused = f", fusing {', '.join(each.name for each in found.fused)}" if found.fused else ""
        return f"{name} was generated by {found.library} while the program ran{fused}"
    if found.meaning is None:
        return f"{shorten(found.qualified, 100)} is {found.library}'s, outside this tree"
    node = _first_node(found.meaning)
    if found.is_lambda:
        return f"a lambda inside {full_name(node)}"
    if node.kind == NodeKind.OPERATOR and node.qualified != found.qualified:
        return f"{found.qualified} is generated from {node.qualified}"
    is_open = found.is_cut and isinstance(found.meaning, Function) and _is_shared(found.meaning)
    return (
        _what_it_is(node) + "; the name is cut short, and its end would tell which operator ran it" * is_open
    )


def _is_shared(found: Function) -> bool:
    return found.reach is not None and found.reach.route is None


def _symbol(found: Symbol) -> Explanation:
    is_kernel = any(node.kind == NodeKind.KERNEL for node in found.shared)
    is_outside = found.library and not (found.worker or found.meaning)
    sections = (
        Section("Demangled", (Entry(found.demangled),) if found.demangled else ()),
        Section("Does the work", _worker(found.worker) if found.worker else ()),
        Section("Shared kernel" if is_kernel else "Template", definitions(found.shared)),
        Section(
            "Definition",
            (Entry(shorten(found.qualified, 100), f"from {found.library}"),) if is_outside else (),
        ),
        Section("Fused operators", tuple(map(entry, found.fused))),
        Section("Calls that can launch it", _launchers(found)),
        *(code_words(found.meaning).sections if found.meaning else ()),
        reach_section(found.reach),
    )
    return Explanation(ExplanationKind.SYMBOL, _symbol_summary(found), sections)


def in_brief(found: Name | Symbol, depth: int = 0) -> list[Entry]:
    """Where it is, and which operators or public names it serves."""
    match found:
        case Derivative():
            owners = ", ".join(recorder.name for recorder in found.recorders[:2]) or found.owner
            return [entry(found.formulas[0].node, f"the backward of {owners}", depth)]
        case Operator():
            return [entry(found.table.operator, "", depth), *_served(found.reach.public, depth)]
        case Function():
            operators = found.reach.operators if found.reach and not _is_shared(found) else ()
            return [*(entry(node, "", depth) for node in found.nodes[:2]), *_served(operators, depth)]
        case Symbol(meaning=None):
            code = [entry(found.worker.code, "does the work", depth)] if found.worker else []
            code = code or [
                Entry(_symbol_summary(found), depth=depth),
                *(entry(n, "", depth) for n in found.shared),
            ]
            code += [each._replace(depth=depth) for each in _launchers(found)[:2]]
            return [*code, *_served(found.reach.operators if found.reach else (), depth)]
    return in_brief(found.meaning, depth) if found.meaning else []


def _served(names: Sequence[str], depth: int) -> list[Entry]:
    return [Entry(f"for {listed(names, _MOST_USERS)}", depth=depth + 1)] if names else []


def _rows(found: Rows) -> Explanation:
    known = [(name, meaning) for name, meaning in found.rows if meaning]
    entries = [line for name, meaning in known for line in (Entry(shorten(name, 100)), *in_brief(meaning, 1))]
    entries += [Entry(f"… {found.more} more rows were not read")] * bool(found.more)
    summary = f"{len(known)} of the rows are known here; explain one alone for more"
    return Explanation(ExplanationKind.SYMBOL, summary, (Section("Rows", tuple(entries)),))
