"""The 2 in `r.device(2)`: a position in the signature that an argument parser matched.

Each binding above the function is evaluated once for each of its signatures, with unknown arguments.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from opwalk.base.explained import PositionUse, Signature
from opwalk.base.model import EdgeKind, Node, Place
from opwalk.evaluate.call import ready
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.stack import deep_stack
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Enumerator, Instance, Value
from opwalk.evaluate.visits import RaisedError, Visit
from opwalk.features.explain.rules import Context
from opwalk.features.walks import all_parts, chains
from opwalk.frameworks.pytorch.evaluate.rules import TorchMachine
from opwalk.read import _native
from opwalk.read.facts import StepCode
from opwalk.syntax import tree as t

_PARSER, _PARSED = "PythonArgParser", "PythonArgs"
_MATCHED = CppType("matched arguments")
_MOST_ABOVE, _MOST_BINDINGS, _MOST_SIGNATURES = 24, 6, 12
_STEPS = 20_000


class _Read(NamedTuple):
    """An accessor's call. `chain` has each function on the way there, and its line that leads on."""

    accessor: str
    position: int
    chain: list[tuple[Node, int]]


class _Accessors(Primitives):
    """Any method of the parsed arguments notes its position."""

    def get(self, name: str, default: Any = None) -> Any:
        owner, _, accessor = name.rpartition("::")
        if owner == _MATCHED.name:
            return lambda use, *given: use.machine.note_read(use, accessor, given)
        return super().get(name, default)


class _Parsing(TorchMachine):
    """Enters only the functions that are handed the parsed arguments."""

    def __init__(self, context: Context) -> None:
        super().__init__(context.store, "cpu", {})
        self.primitives = _Accessors(self.primitives)
        self.primitives.update(
            {name: self._parse for name in self.primitives if name.endswith(f"{_PARSER}::parse")}
        )
        ready(self)
        self._number, self._texts, self._reads = 0, list[Value](), list[_Read]()

    def is_idle(self, qualified: str) -> bool:
        overloads = self.store.symbols.functions(qualified.rpartition("::")[2])
        return not any(_PARSED in written for symbol in overloads for written in symbol.parameters)

    def call_generated(self, *_: Any) -> Value:
        return UNKNOWN

    def _parse(self, use: Use, *_: Value) -> Value:
        self._texts = list(use.this["signatures"])
        return Instance(_MATCHED, idx=self._number)

    def note_read(self, use: Use, accessor: str, given: tuple[Value, ...]) -> Value:
        position = given[0].number if given and type(given[0]) is Enumerator else next(iter(given), None)
        if type(position) is int:
            visits = next(chain for chain in chains(self.top) if chain[-1] is use.frame.visit)
            lines = [*(visit.site.line if visit.site else 0 for visit in visits[1:]), use.frame.line]
            self._reads.append(
                _Read(accessor, position, [(v.node, n) for v, n in zip(visits, lines, strict=True)])
            )
        return UNKNOWN if given else False

    @deep_stack()
    def matching(self, binding: Node, number: int) -> tuple[list[Value], list[_Read]]:
        """The parser's signatures, and what is read once that one has matched."""
        self._number, self._texts, self._reads = number, [], []
        self.top = Visit(binding, EdgeKind.CALL, None)
        with suppress(RaisedError), self.allowing(self.top, _STEPS):
            self.cpp.enter(self.top, [Cell(UNKNOWN) for _ in range(3)])
        return self._texts, self._reads


def _bindings(context: Context, function: Node) -> list[Node]:
    """The function, or the nearest that make the parser whose result it is handed."""
    reached, found = [function], []
    for node in reached:
        facts = context.function(node)
        steps = facts.body.steps if facts and facts.body else []
        if any(step.code == StepCode.CONSTRUCT and step.name.endswith(_PARSER) for step in steps):
            found.append(node)
        elif facts and _PARSED in facts.parameter_text and len(reached) < _MOST_ABOVE:
            callers = (context.store.node(edge.source) for edge in context.store.in_edges(node.id))
            reached += [caller for caller in dict.fromkeys(callers) if caller not in reached]
    return found[:_MOST_BINDINGS]


def signatures(context: Context, function: Node, lines: range) -> tuple[Signature, ...]:
    found = []
    bindings = _bindings(context, function)
    if not bindings:
        return ()
    machine = _Parsing(context)
    for binding in bindings:
        for number in range(_MOST_SIGNATURES):
            texts, reads = machine.matching(binding, number)
            if number >= len(texts):
                break
            if isinstance(text := texts[number], str):
                uses = (use for read in reads for use in _uses(context, read, text, function, lines))
                if distinct := tuple(dict.fromkeys(uses)):
                    found.append(
                        Signature(number, text, _written_at(context, binding, text), binding, distinct)
                    )
    return tuple(found)


def _written_at(context: Context, binding: Node, signature: str) -> Place:
    facts = context.function(binding)
    strings = [
        step for step in (facts.body.steps if facts and facts.body else ()) if step.code == StepCode.STRING
    ]
    starts = [step for step in strings if step.name and signature.startswith(step.name)]
    line = max(starts, key=lambda step: len(step.name)).line if starts else binding.line
    return Place(binding.tree, binding.file or "", line or 1)


def _uses(
    context: Context, read: _Read, signature: str, function: Node, lines: range
) -> Iterator[PositionUse]:
    """The read is cited where its number is written, which may be in a caller."""
    listed = _native.split_commas(signature[signature.find("(") + 1 : signature.rfind(")")])
    parameters = [part.strip() for part in listed if part.strip() not in ("", "*")]
    name, helper, argument, is_asked = read.accessor, None, 0, False
    for node, line in reversed(read.chain) if read.position < len(parameters) else ():
        call, facts = _call_at(context, node, line, name), context.function(node)
        if not call or not facts or argument >= len(call.arguments):
            return
        given = call.arguments[argument]
        is_asked |= node.id == function.id and (line in lines or given.line in lines)
        names = [parameter.name for parameter in facts.parameters]
        given = given.arguments[0] if isinstance(given, t.Conversion) and given.arguments else given
        if given.text not in names:
            arguments = ", ".join(a.text if re.fullmatch(r"\w+", a.text) else "…" for a in call.arguments)
            place, text = Place(node.tree, node.file or "", line), f"{call.callee.text}({arguments})"
            yield from [PositionUse(text, place, read.position, parameters[read.position], helper)] * is_asked
            return
        name, helper, argument = facts.name, node, names.index(given.text)


def _call_at(context: Context, function: Node, line: int, name: str) -> t.Call | None:
    calls = (part for part in all_parts(context.body(function)) if isinstance(part, t.Call))
    named = (call for call in calls if getattr(call.callee, "name", "").rpartition("::")[2] == name)
    here = [call for call in named if call.callee.line == line]
    return here[-1] if here else None  # the innermost, as in `options.device(r.device(2))`
