"""Preprocessor lines: includes, macro definitions and the `#if` condition over each line."""

import re
from bisect import bisect_right
from collections.abc import Set

from msgspec import Struct, field

from opwalk.base import limits
from opwalk.read import _native
from opwalk.read.cpp.lexical import readable, string_value
from opwalk.read.facts import Macro

_DIRECTIVE = re.compile(r"\n(?: ++|\\\n){0,20}+# *(\w*)((?:[^\n\\]++|\\.)*+)", re.S)
_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.S)
_SIMPLE = re.compile(r"!?\w+(\(\w*\))?")
_MOST_EARLIER_ARMS = 32


class Directives(Struct):
    text: str = ""  # the code, with directives and dead arms blanked
    includes: list[str] = field(default_factory=list)
    # For each name, the lines at which it is defined or, with None, undefined.
    macros: dict[str, list[tuple[int, Macro | None]]] = field(default_factory=dict)
    lines: list[int] = field(default_factory=lambda: [0])
    conditions: list[tuple[str, ...]] = field(default_factory=lambda: [()])
    unclosed_line: int = 0  # of an `#if` that is never closed, and whose arm is left out
    # Arms that each open the same bracket cannot stand in one text, so the first shuts out the rest.
    # These are the lines of the innermost such arms; a reading `without` them has the next ones.
    blocking: list[int] = field(default_factory=list)

    def conditions_at(self, line: int) -> tuple[str, ...]:
        return self.conditions[bisect_right(self.lines, line) - 1]

    def condition_at(self, line: int) -> str | None:
        parts = self.conditions_at(line)
        if not parts:
            return None
        return " && ".join(f"({p})" if len(parts) > 1 and _has_bare_or(p) else p for p in parts)

    def exported_macros(self) -> dict[str, Macro]:
        """What including this file defines. Of several `#if` arms, the first that is not empty speaks."""
        exported = {}
        for name, history in self.macros.items():
            if history[-1][1] is not None:
                definitions = [macro for _, macro in history if macro]
                exported[name] = max(definitions, key=lambda macro: bool(macro.replacement))
        return exported


def _has_bare_or(condition: str) -> bool:
    return "||" in condition and not (
        condition.startswith("!(") and _native.closing(condition, 1) == len(condition) - 1
    )


class _Conditional(Struct):
    line: int
    # The rest describes its current arm.
    arm_line: int = 0
    first_piece: int = 0
    test: str = ""  # empty for `#else` and for an include guard
    earlier: tuple[str, ...] = ()  # the tests of the arms above, negated
    dead: bool = False
    is_shut_out: bool = False


def read_directives(
    cleaned: str, header_guard: str | None = None, without: Set[int] = frozenset()
) -> Directives:
    found, text = Directives(), "\n" + cleaned
    pieces: list[str] = []
    stack: list[_Conditional] = []
    position, line, dead = 0, 0, False
    for match in _DIRECTIVE.finditer(text):
        code = text[position : match.start()]
        pieces += ["\n" * code.count("\n") if dead else code, "\n" * match[0].count("\n")]
        line += code.count("\n") + len(pieces[-1])
        position = match.end()
        word, rest = match[1], match[2].replace("\\\n", " ")
        if line == 1 and rest.strip() == header_guard:
            continue
        if word.startswith(("if", "el", "endif")):
            if word.startswith("el") and stack and _is_unbalanced(pieces[stack[-1].first_piece :]):
                stack[-1].is_shut_out = True
                if not found.blocking or found.blocking[-1] < stack[-1].arm_line:
                    found.blocking.append(stack[-1].arm_line)
            _branch(word, readable(rest), line, stack, len(pieces), line in without)
            dead = any(conditional.dead for conditional in stack)
            found.lines.append(line)
            found.conditions.append(tuple(part for c in stack for part in (*c.earlier, c.test) if part))
        elif dead and any(conditional.test == "0" for conditional in stack):
            continue
        elif word in ("include", "import"):
            found.includes.append(string_value(rest) or rest.strip(" <>"))
        elif word in ("define", "undef") and (definition := _DEFINITION.match(rest)):
            name, listed = definition[1], definition[2]
            parameters = None if listed is None else tuple(p.strip() for p in listed.split(",") if p.strip())
            macro = Macro(parameters, " ".join(definition[3].split())) if word == "define" else None
            found.macros.setdefault(name, []).append((line, macro))
            if len(stack) == 1 and stack[0].test == f"!defined({name})" and not code.strip():
                stack[0].test, found.conditions[-1] = "", stack[0].earlier
    found.unclosed_line = next((conditional.line for conditional in stack if conditional.dead), 0)
    rest = "\n" * text.count("\n", position) if found.unclosed_line else text[position:]
    found.text = ("".join(pieces) + rest).replace("\\\n", " \n")[1:]
    return found


def _is_unbalanced(pieces: list[str]) -> bool:
    arm = "".join(pieces)
    return arm.count("{") != arm.count("}") or arm.count("(") != arm.count(")")


def _branch(word: str, test: str, line: int, stack: list[_Conditional], piece: int, skip: bool) -> None:
    if word.endswith("def"):
        test = f"{'!' * word.endswith('ndef')}defined({test})"
    if word.startswith("if"):
        if len(stack) >= limits.SCOPE_DEPTH:
            raise RecursionError
        stack.append(_Conditional(line))
    if word == "endif":
        del stack[-1:]
    elif stack:
        arm = stack[-1]
        if arm.test not in ("", "0") and len(arm.earlier) < _MOST_EARLIER_ARMS:
            arm.earlier += (negate(arm.test),)
        arm.arm_line, arm.first_piece, arm.test = line, piece, "" if word == "else" else test
        arm.dead = skip or arm.is_shut_out or arm.test == "0"


def negate(condition: str) -> str:
    if not _SIMPLE.fullmatch(condition):
        return f"!({condition})"
    return condition[1:] if condition.startswith("!") else f"!{condition}"
