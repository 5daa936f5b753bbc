"""The lines of a function that one visit skipped, and the values behind each of its conditions."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from opwalk.base.model import EdgeKind, NodeKind, lines_in
from opwalk.base.passage import Outcome, Passage, Verdict
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.values import Unknown, Value, shown
from opwalk.evaluate.visits import Decision, Fact, Visit
from opwalk.query.described.conditions import code, fact_text, is_name_of, value_text
from opwalk.syntax import tree as t

_ELSE = re.compile(r"\belse\b")
_WORD = re.compile(r"[A-Za-z_]\w*")


def passage_of(machine: Machine, visit: Visit) -> Passage:
    node = visit.node
    if not (visit.ran and node.file and node.line and node.end_line) or node.generated:
        return Passage()
    file = machine.cpp.library.file(node.file)
    span = lines_in(node)
    parts = [visit, *_lambdas(visit, node.id)]
    meetings: dict[t.Syntax, list[Decision]] = {}
    for decision in (decision for part in parts for decision in part.decisions):
        if decision.facts and decision.test.line in span and _is_written(decision.test, file.lines):
            meetings.setdefault(decision.test, []).append(decision)
    skipped = set[int]()
    # Where the evaluator gave up, code that it did not reach may still run.
    if not any(part.cut for part in visit.walk()):
        ran = {syntax for part in parts for syntax in part.ran}
        skipped = _skipped(ran, list(meetings.values()), file.lines)
    if node.kind != NodeKind.PYTHON:
        for is_built, run in groupby(span, file.built.is_built):
            skipped.update(() if is_built else _between_directives(list(run), file.lines))
    verdicts = sorted(map(_verdict, meetings.values()), key=lambda verdict: verdict.line)
    return Passage(frozenset(skipped.intersection(span)), tuple(dict.fromkeys(verdicts)))


def _lambdas(visit: Visit, author: str) -> Iterator[Visit]:
    """Those that helpers call back. If the author calls itself, that call's lambdas are its own."""
    for call in visit.calls:
        is_authors = call.node.id == author
        if is_authors and call.kind != EdgeKind.REFERENCE:
            continue
        if is_authors:
            yield call
        yield from _lambdas(call, author)


def _is_written(test: t.Syntax, lines: Sequence[str]) -> bool:
    """Not so the conditions in a macro, or in a closure from another file."""
    source = "\n".join(lines[test.line - 1 : test.end_line])
    return any(word in source for word in _WORD.findall(test.text)[-1:])


def _lines_of(syntax: t.Syntax) -> range:
    return range(syntax.line, syntax.end_line + 1)


def _skipped(ran: set[t.Syntax], meetings: Sequence[list[Decision]], lines: Sequence[str]) -> set[int]:
    blocks = [syntax for syntax in ran if isinstance(syntax, t.Block)]
    left_behind = (statement for block in blocks for statement in block.statements if statement not in ran)
    skipped = {line for statement in left_behind for line in _lines_of(statement)}
    started = {syntax.line for syntax in ran if not isinstance(syntax, t.Block)}
    tested = {line for met in meetings for line in _lines_of(met[0].test)}
    for met in meetings:
        for first, last in set.intersection(*(set(decision.skipped) for decision in met)):
            # A case that was not chosen may still be fallen into.
            if started.isdisjoint(range(first + 1, last)):
                ends_at_else = met[0].truth is False and _ELSE.search(lines[last - 1])
                skipped.update(range(first, last if ends_at_else else last + 1))
    return skipped - started - tested


def _between_directives(unbuilt: Sequence[int], lines: Sequence[str]) -> range:
    """Of some lines that the compiler does not see, those that are more than comments."""
    directives = [line for line in unbuilt if re.match(r"\s*#\s*(if|el|endif)", lines[line - 1])]
    return range(directives[0] + 1, directives[-1]) if directives else range(0)


def _verdict(met: Sequence[Decision]) -> Verdict:
    lines = met[0].test.line, met[0].test.end_line
    outcomes, values = {*map(_outcome, met)}, {*map(_values, met)}
    if len(outcomes) > 1 or (len(values) > 1 and Outcome.CASE in outcomes):
        return Verdict(*lines, Outcome.VARIES)
    return Verdict(*lines, outcomes.pop(), values.pop() if len(values) == 1 else ())


def _outcome(decision: Decision) -> Outcome:
    if decision.truth is None:
        return Outcome.OPEN
    return Outcome.CASE if decision.cases else Outcome.TRUE if decision.truth else Outcome.FALSE


def _values(decision: Decision) -> tuple[str, ...]:
    if decision.truth is None:
        operands = (value for fact in decision.facts for value in fact.operands)
        return tuple(dict.fromkeys(value.why for value in operands if type(value) is Unknown and value.why))
    if decision.cases:
        return (value_text(decision.facts[0].operands[0]),)
    test = decision.test
    while isinstance(test, t.Unary) and test.sign == "not":
        test = test.operand
    said = (text for fact in decision.facts for text in _fact_values(fact, is_whole=fact.syntax is test))
    return tuple(dict.fromkeys(said))


def _fact_values(fact: Fact, *, is_whole: bool) -> list[str]:
    """What the source does not show by itself. In a longer condition, that includes which part settled it."""
    syntax = fact.syntax
    sides = (syntax.left, syntax.right) if isinstance(syntax, t.Binary) and fact.operands[1:] else (syntax,)
    named = [
        (code(side), value_text(value))
        for side, value in zip(sides, fact.operands, strict=True)
        if type(side) is not t.Constant and (len(sides) > 1 or type(value) is not bool)
    ]
    values = [f"{name} is {value}" for name, value in named if value != "?" and not is_name_of(name, value)]
    variables = [f"{name} is {value_text(value)}" for name, value in fact.names if _tells(value)]
    return values or variables or ([] if is_whole or type(syntax) is t.Constant else [fact_text(fact)])


def _tells(value: Value) -> bool:
    return type(value) is not bool and shown(value) != "?"
