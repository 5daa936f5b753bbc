"""Preprocessor lines: includes, macro definitions and the `#if` condition over each line."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field

from opwalk.base import limits
from opwalk.read.cpp.lexical import readable, string_value
from opwalk.read.facts import Macro

_DIRECTIVE = re.compile(r"\n(?: ++|\\\n){0,20}+# *(\w*)((?:[^\n\\]++|\\.)*+)", re.S)
_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.S)
_SIMPLE = re.compile(r"!?\w+(\(\w*\))?")


@dataclass
class Directives:
    text: str = ""  # the code, with directives and dead arms blanked
    includes: list[str] = field(default_factory=list)
    # For each name, the lines at which it is defined or, with None, undefined.
    macros: dict[str, list[tuple[int, Macro | None]]] = field(default_factory=dict)
    lines: list[int] = field(default_factory=lambda: [0])
    conditions: list[tuple[str, ...]] = field(default_factory=lambda: [()])
    unclosed_line: int = 0  # of an `#if` that is never closed, and whose arm is left out

    def conditions_at(self, line: int) -> tuple[str, ...]:
        return self.conditions[bisect_right(self.lines, line) - 1]

    def condition_at(self, line: int) -> str | None:
        return " && ".join(self.conditions_at(line)) or None

    def exported_macros(self) -> dict[str, Macro]:
        """What including this file defines. Of several `#if` arms, the first that is not empty speaks."""
        exported = {}
        for name, history in self.macros.items():
            if history[-1][1] is not None:
                definitions = [macro for _, macro in history if macro]
                exported[name] = max(definitions, key=lambda macro: bool(macro.replacement))
        return exported


@dataclass
class _Conditional:
    condition: str | None  # None for an include guard
    first_piece: int
    line: int
    earlier: list[str] = field(default_factory=list)
    dead: bool = False
    unbalanced: bool = False


def read_directives(cleaned: str, header_guard: str | None = None) -> Directives:
    found, text = Directives(), "\n" + cleaned
    pieces: list[str] = []
    stack: list[_Conditional] = []
    position = line = 0
    for match in _DIRECTIVE.finditer(text):
        code = text[position : match.start()]
        dead = any(conditional.dead for conditional in stack)
        pieces += ["\n" * code.count("\n") if dead else code, "\n" * match[0].count("\n")]
        line += code.count("\n") + len(pieces[-1])
        position = match.end()
        word, rest = match[1], match[2].replace("\\\n", " ")
        if line == 1 and rest.strip() == header_guard:
            continue
        if word.startswith(("if", "el", "endif")):
            _branch(word, readable(rest), line, stack, pieces)
            found.lines.append(line)
            found.conditions.append(tuple(c.condition for c in stack[: limits.SCOPE_DEPTH] if c.condition))
        elif dead:
            continue
        elif word in ("include", "import"):
            found.includes.append(string_value(rest) or rest.strip(" <>"))
        elif word in ("define", "undef") and (definition := _DEFINITION.match(rest)):
            name, listed = definition[1], definition[2]
            parameters = None if listed is None else tuple(p.strip() for p in listed.split(",") if p.strip())
            macro = Macro(parameters, " ".join(definition[3].split())) if word == "define" else None
            found.macros.setdefault(name, []).append((line, macro))
            if len(stack) == 1 and stack[0].condition == f"!defined({name})" and not code.strip():
                stack[0].condition, found.conditions[-1] = None, ()
    found.unclosed_line = next((conditional.line for conditional in stack if conditional.dead), 0)
    rest = "\n" * text.count("\n", position) if found.unclosed_line else text[position:]
    found.text = ("".join(pieces) + rest).replace("\\\n", " \n")[1:]
    return found


def _branch(word: str, expression: str, line: int, stack: list[_Conditional], pieces: list[str]) -> None:
    if word.endswith("def"):
        expression = f"{'!' * word.endswith('ndef')}defined({expression})"
    if word.startswith("if"):
        if len(stack) >= limits.SCOPE_DEPTH:
            raise RecursionError
        stack.append(_Conditional(expression, len(pieces), line, dead=expression == "0"))
    elif stack and word == "endif":
        stack.pop()
    elif stack:
        conditional = stack[-1]
        arm = "".join(pieces[conditional.first_piece :])
        # Arms that each open the same brace cannot both be kept.
        conditional.unbalanced |= arm.count("{") != arm.count("}") or arm.count("(") != arm.count(")")
        conditional.first_piece = len(pieces)
        if conditional.condition and conditional.condition != "0":
            conditional.earlier = (
                [negate(conditional.condition)] if not conditional.earlier else conditional.earlier
            )
        conditional.dead = conditional.unbalanced
        conditional.condition = expression if word != "else" else " && ".join(conditional.earlier) or None
        if word != "else":
            conditional.earlier.append(negate(expression))


def negate(condition: str) -> str:
    if not _SIMPLE.fullmatch(condition):
        return f"!({condition})"
    return condition[1:] if condition.startswith("!") else f"!{condition}"
