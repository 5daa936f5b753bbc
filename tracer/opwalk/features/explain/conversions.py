"""`Derived d = makes_a_base();`: the converting constructor that lets one class stand for another."""

import re
from collections.abc import Iterator

from opwalk.base.explanation import Entry, Section
from opwalk.base.model import Node
from opwalk.features.explain.classes import Classes, Declared, heading, takes_rvalue
from opwalk.features.explain.entries import place_of
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import Body
from opwalk.read import _native
from opwalk.read.facts import Function

_TYPE = r"[A-Za-z_][\w:]*"
_RETURN = re.compile(r"\breturn\s+(?P<value>[^;]+);")
_INITIALISE = re.compile(
    rf"(?P<type>{_TYPE})(?:\s+|\s*&+\s*)\w+\s*(?:=\s*(?P<value>[^;]+)|[({{](?P<direct>[^;]+)[)}}])\s*;"
)
_CONSTRUCT = re.compile(rf"(?<![\w:.>])(?P<type>{_TYPE})\s*\((?=(?P<direct>[^;]+?)\)\s*;)")
_MOVED = re.compile(r"std::move\((\w+)\)")
_CALLED = re.compile(r"(\w+)\s*(?:<[^();]*>)?\s*\(")


class _Values(Body):
    """The classes of one function's expressions, as far as declarations and resolved calls tell."""

    def __init__(self, context: Context, node: Node, function: Function) -> None:
        super().__init__(context, node, function)
        self.classes = Classes(context)

    def named(self, text: str) -> Declared | None:
        return self.classes.resolve(text, self.start, self.function.scope)

    def value(self, text: str, offset: int, *, returned: bool) -> tuple[Declared, bool, Entry] | None:
        """Its class, whether it may be moved from, and the evidence."""
        moved = _MOVED.fullmatch(text)
        name = moved[1] if moved else text
        if not name.isidentifier():
            return self._result(text, offset)
        declarations = list(
            re.finditer(rf"({_TYPE})(\s+|\s*&+\s*){name}\b\s*(?:=\s*([^;]+);)?", self.code[:offset])
        )
        declaration = next((d for d in reversed(declarations) if d[1] not in ("return", "else")), None)
        if declaration is None:
            return None
        if declaration[1] == "auto":
            inner = self._result(declaration[3], declaration.start(3)) if declaration[3] else None
            found = inner and inner[0]
        else:
            found = self.named(declaration[1])
        if found is None:
            return None
        where = self.start._replace(line=self.line(declaration.start()))
        movable = bool(moved) or (returned and "&" not in declaration[2])
        return found, movable, Entry(name, f"is a {found.qualified}", where, depth=1)

    def _result(self, text: str, offset: int) -> tuple[Declared, bool, Entry] | None:
        call = next(
            (c for c in _CALLED.finditer(text) if _native.closing(text, c.end() - 1) == len(text) - 1), None
        )
        if call is None:
            return None
        store, lines = self.sources.store, range(self.line(offset), self.line(offset + call.end()) + 1)
        for edge in store.out_edges(self.node.id):
            callee = store.node(edge.target)
            function = self.sources.function(callee) if edge.line in lines else None
            place = place_of(callee)
            if function and place and function.name == call[1]:
                found = self.classes.resolve(function.returns, place, function.scope)
                head = self.sources.code_between(self.sources.statement(place)[0], place.line)
                by_value = not re.search(rf"&\s*[\w:]*{function.name}\s*\(", head)
                note = f"returns {found.qualified}" if found else ""
                return found and (found, by_value, Entry(callee.qualified, note, place, callee, 1))
        return None


def conversion_section(context: Context, node: Node, first: int, last: int) -> Section:
    function = context.function(node)
    entries = _conversions(_Values(context, node, function), first, last) if function else ()
    return Section("Converting constructor", tuple(entries))


def _conversions(values: _Values, first: int, last: int) -> Iterator[Entry]:
    body = values.code.find("{")
    found = [m for pattern in (_RETURN, _INITIALISE, _CONSTRUCT) for m in pattern.finditer(values.code, body)]
    for match in sorted(found, key=lambda match: match.start()):
        parts = match.groupdict()
        part = "value" if parts.get("value") else "direct"
        if values.line(match.start()) > last or values.line(match.end(part)) < first:
            continue
        is_return = "type" not in parts
        target = values.named(parts.get("type") or values.function.returns)
        given = target and values.value(match[part].strip(), match.start(part), returned=is_return)
        if not target or not given or given[0] == target:
            continue
        source, movable, evidence = given
        usable = [
            constructor
            for constructor in values.classes.taking(target, target.type.name, source)
            if (movable or not takes_rvalue(constructor)) and "delete" not in constructor.specifiers
            if part == "direct" or "explicit" not in constructor.specifiers
        ]
        if not usable:
            continue
        chosen = max(usable, key=takes_rvalue)
        action = f"{source.qualified} {'is returned as' if is_return else 'initialises'} {target.qualified}"
        yield Entry(action, "", values.start._replace(line=values.line(match.start())))
        yield evidence
        how = "moves from it" if takes_rvalue(chosen) else "copies it"
        how += "" if "explicit" in chosen.specifiers else "; not explicit, so no cast is needed"
        yield Entry(heading(chosen), how, target.place._replace(line=chosen.line), depth=1)
