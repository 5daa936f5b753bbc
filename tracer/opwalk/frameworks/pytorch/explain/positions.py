"""The 2 in `r.device(2)`: a position in the signature that an argument parser matched."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from opwalk.base.explanation import Entry, Section
from opwalk.base.guards import Clauses, is_negated
from opwalk.base.model import Node, Place
from opwalk.features.explain.entries import more
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import Body, Sources
from opwalk.read import _native
from opwalk.read.facts import Function, Step, StepCode

_CALL = re.compile(r"(?:(\w+)\s*(?:\.|->)\s*)?(?:template\s+)?(\w+)\s*(?:<[^<>();]*>)?\s*\(")
_PARSE = re.compile(r"(\w+)\s*=\s*\w+\s*\.\s*parse\b")
_CAST = re.compile(r"static_cast<[^<>]*>\((.*)\)", re.S)
_CONSTANT = re.compile(r"\bconst\w*\s+\w+\s+(\w+)\s*=\s*(\d+)\s*;")
_MOST_HOPS = 4
_MOST_SIGNATURES = 5


class Signature(NamedTuple):
    number: int
    text: str
    place: Place
    holder: Node

    def parameter(self, position: int) -> str | None:
        inside = self.text[self.text.find("(") + 1 : self.text.rfind(")")]
        parameters = [part.strip() for part in _native.split_commas(inside) if part.strip() not in ("", "*")]
        return parameters[position] if position < len(parameters) else None


class _Call(NamedTuple):
    line: int
    receiver: str | None
    name: str
    arguments: list[str]
    argument_lines: list[int]


class _Body(Body):
    def __init__(self, sources: Sources, node: Node, function: Function) -> None:
        super().__init__(sources, node, function)
        self.given = [parameter.name for parameter in function.parameters if "PythonArgs" in parameter.type]
        self.parsed = {*self.given, *(found[1] for found in _PARSE.finditer(self.code))}

    def calls(self) -> Iterator[_Call]:
        for found in _CALL.finditer(self.code, self.code.find("{")):
            parts = _native.split_commas(
                self.code[found.end() : max(_native.closing(self.code, found.end() - 1), 0)]
            )
            offset, lines = found.end(), []
            for part in parts:
                lines.append(self.line(offset + len(part.rstrip())))
                offset += len(part) + 1
            arguments = [_CAST.sub(r"\1", part.strip()) for part in parts]
            yield _Call(self.line(found.start(2)), found[1], found[2], arguments, lines)

    def positional(self, call: _Call, hops: int = _MOST_HOPS) -> dict[int, Node | None]:
        """Which of a call's arguments are positions, each with the helper that passes it on."""
        if call.receiver in self.parsed:
            return {0: None}
        found: dict[int, Node | None] = {}
        if hops and self.parsed & set(call.arguments):
            for callee in self._callees(call):
                passed = {c.arguments[at] for c in callee.calls() for at in callee.positional(c, hops - 1)}
                names = [parameter.name for parameter in callee.function.parameters][: len(call.arguments)]
                found |= {at: callee.node for at, name in enumerate(names) if name and name in passed}
        return found

    def _callees(self, call: _Call) -> Iterator["_Body"]:
        store = self.sources.store
        for edge in store.out_edges(self.node.id):
            target = store.node(edge.target)
            is_meant = edge.line == call.line and target.qualified.rpartition("::")[2] == call.name
            if is_meant and (body := _body(self.sources, target)) and body.given:
                yield body

    def _callers(self) -> Iterator[tuple["_Body", int]]:
        store = self.sources.store
        for edge in store.in_edges(self.node.id):
            if edge.line and (body := _body(self.sources, store.node(edge.source))):
                yield body, edge.line

    def number(self, text: str, line: int) -> int | None:
        """A literal, or a constant or enumerator that this function declares."""
        if text.isdecimal():
            return int(text)
        before = "\n".join(self.code.split("\n")[: line - self.start.line + 1])
        known = {name: int(value) for name, value in _CONSTANT.findall(before)}
        for enumeration in re.findall(r"\benum\b[^{};]*\{([^{}]*)\}", before):
            value = -1
            for name, given in re.findall(r"(\w+)\s*(?:=\s*([^,]*[^,\s]))?", enumeration):
                if given and not given.isdecimal() and given not in known:
                    break
                known[name] = value = known[given] if given in known else int(given or value + 1)
        return known.get(text)

    def signatures(self, line: int, hops: int = _MOST_HOPS) -> list[Signature]:
        """Those that can have matched by the time `line` runs."""
        steps = self.function.body.steps if self.function.body else []
        constructed = [step for step in steps if step.code == StepCode.CONSTRUCT and step.line <= line]
        parsers = [step for step in constructed if step.name.endswith("PythonArgParser")]
        found: list[Signature] = []
        if parsers:
            earlier = [s for s in steps[: steps.index(parsers[-1])] if s.code == StepCode.STRING]
            # A signature may first be put in a std::string, which steps do not see through.
            spelled = [step for step in earlier if re.fullmatch(r"\w+\(.*\)", step.name)]
            texts = enumerate([*_strings(steps, parsers[-1])] or spelled)
            found = [Signature(n, s.name, self.start._replace(line=s.line), self.node) for n, s in texts]
        elif self.given and hops:
            nearest_first = sorted(self._callers(), key=lambda entry: bool(entry[0].given))
            found = [s for caller, at in nearest_first for s in caller.signatures(at, hops - 1)]
        clauses = next((step.clauses for step in steps if step.line == line), ())
        return [signature for signature in dict.fromkeys(found) if _admits(clauses, signature.number)]

    def passed_in(self, name: str) -> Iterator[tuple["_Body", _Call, int]]:
        """The callers' calls, and which argument of each becomes the parameter `name`."""
        names = [parameter.name for parameter in self.function.parameters]
        for caller, line in dict.fromkeys(self._callers()) if name in names else ():
            at = names.index(name)
            for call in caller.calls():
                if (call.line, call.name) == (line, self.function.name) and at < len(call.arguments):
                    yield caller, call, at


def _body(sources: Sources, node: Node) -> _Body | None:
    function = sources.function(node)
    return _Body(sources, node, function) if function else None


def _strings(steps: list[Step], step: Step) -> Iterator[Step]:
    """The literals that a value is made from. Steps see through macros."""
    if step.code == StepCode.STRING:
        yield step
    for operand in step.arguments:
        if isinstance(operand, int):
            yield from _strings(steps, steps[operand])


def _admits(clauses: Clauses, number: int) -> bool:
    """Whether tests such as `r.idx == 1` let that signature through."""
    for clause in clauses:
        arms = [
            re.fullmatch(r"\(?\s*\w+\.idx\s*==\s*(\d+)\s*\)?", arm.strip()) for arm in clause[1:].split("||")
        ]
        if all(arms) and any(arm and int(arm[1]) == number for arm in arms) == is_negated(clause):
            return False
    return True


def position_sections(context: Context, function: Node, lines: range) -> list[Section]:
    body = _body(context, function)
    if body is None or not body.parsed:
        return []
    meanings: dict[Signature | None, dict[Entry, None]] = {}
    for user, call, at, helper in _uses(body, lines):
        position = user.number(call.arguments[at], call.line)
        if position is None:
            continue
        arguments = ", ".join(text if re.fullmatch(r"\w+", text) else "…" for text in call.arguments)
        text = f"{call.receiver}.{call.name}({arguments})" if call.receiver else f"{call.name}({arguments})"
        place = user.start._replace(line=call.line)
        passed = f", passed on by {helper.name}" if helper else ""
        matching: list[Signature | None] = [s for s in user.signatures(call.line) if s.parameter(position)]
        for signature in matching or [None]:
            parameter = signature.parameter(position) if signature else "no parser was found"
            entry = Entry(text, f"position {position}{passed}: {parameter}", place, helper, 1)
            meanings.setdefault(signature, {})[entry] = None
    entries = []
    for signature, uses in list(meanings.items())[:_MOST_SIGNATURES]:
        if signature:
            holder = signature.holder
            entries.append(Entry(holder.name, f"signature {signature.number}", signature.place, holder))
            entries.append(Entry(signature.text, "", signature.place, None, 1, is_source=True))
        entries += [use._replace(depth=int(bool(signature))) for use in uses]
    entries += more(len(meanings), _MOST_SIGNATURES)
    title = "The number is a position in the parser's signature, counting from 0"
    return [Section(title, tuple(entries))] if entries else []


def _uses(body: _Body, lines: range) -> Iterator[tuple[_Body, _Call, int, Node | None]]:
    """Each call that gives a position, and which argument it is. In a helper, the callers give it."""
    for call in body.calls():
        for at, helper in body.positional(call).items():
            if call.line in lines or call.argument_lines[at] in lines:
                yield body, call, at, helper
                yield from ((*use, body.node) for use in body.passed_in(call.arguments[at]))
