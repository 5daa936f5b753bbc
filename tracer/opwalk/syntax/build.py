"""Applies an assumed build to a C++ file: of each `#if`, only the arm that it would compile is kept."""

import operator
import re
from collections.abc import Callable
from typing import Any

from opwalk.read.facts import Macro
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import lower_expression

_DIRECTIVE = re.compile(
    r"^ *# *(if|ifdef|ifndef|elif|else|endif|define|undef)\b((?:[^\n\\]++|\\.)*+)", re.M | re.S
)
_FLAG = re.compile(r"\s*# *define\s+(\w+)\s*\n")
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_WORD = re.compile(r"\b([A-Za-z_]\w*)(\s*\([^()]*\))?")
_SIGNS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda a, b: a << (b % 64),
    ">>": lambda a, b: a >> (b % 64),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "/": lambda a, b: b and a // b,
    "%": lambda a, b: b and a % b,
}
_PREFIXES: dict[str, Callable[[Any], Any]] = {"-": operator.neg, "+": operator.pos, "~": operator.invert}
_DEEPEST = 16

Macros = Callable[[str], Macro | None]


def as_built(masked: str, outer: Macros) -> str:
    """Lines stay where they were. `outer` gives the macros of the build and of the headers."""
    own: dict[str, Macro | None] = {}

    def macros(name: str) -> Macro | None:
        return own[name] if name in own else outer(name)

    pieces, copied = [], 0
    # For each open `#if`: True while its arm is live, False until one has been, and None after that.
    arms: list[bool | None] = []
    for found in _DIRECTIVE.finditer(masked):
        word, rest, is_live = found[1], found[2].replace("\\\n", " "), all(arms)
        is_kept = is_live and word in ("define", "undef")
        code = masked[copied : found.start()]
        pieces += [
            code if is_live else "\n" * code.count("\n"),
            found[0] if is_kept else "\n" * found[0].count("\n"),
        ]
        copied = found.end()
        if is_kept and (defined := re.match(r"\s*(\w+)(\([^)]*\))?(.*)", rest, re.S)):
            own[defined[1]] = (
                Macro(() if defined[2] else None, defined[3].strip()) if word == "define" else None
            )
        elif word.startswith("if"):
            flag = _FLAG.match(masked, copied) if word == "ifndef" else None
            is_guard = flag and flag[1] == rest.strip()
            test = rest if word == "if" else f"{'!' * (word == 'ifndef')}defined({rest})"
            arms.append((bool(is_guard) or holds(test, macros)) if is_live else None)
        elif arms and word == "endif":
            arms.pop()
        elif arms and word in ("elif", "else"):
            arms[-1] = (word == "else" or holds(rest, macros)) if arms[-1] is False else None
    return "".join(pieces) + masked[copied:]


def holds(condition: str, macros: Macros) -> bool:
    return bool(_number(lower_expression(_expanded(condition, macros, 0))))


def _expanded(text: str, macros: Macros, depth: int) -> str:
    def replaced(word: re.Match[str]) -> str:
        macro = macros(word[1]) if depth < _DEEPEST else None
        return (
            f"(0+{_expanded(macro.replacement or '0', macros, depth + 1)})"
            if macro
            else str(int(word[1] == "true"))
        )

    return _WORD.sub(replaced, _DEFINED.sub(lambda name: str(int(bool(macros(name[1] or name[2])))), text))


def _number(syntax: t.Syntax) -> int:
    match syntax:
        case t.Constant(value=int(value)):
            return value
        case t.Unary(sign=sign, operand=operand):
            return int(_PREFIXES.get(sign, operator.not_)(_number(operand)))
        case t.Choice(test=test, if_true=if_true, if_false=if_false):
            return _number(if_true if _number(test) else if_false)
        case t.Binary(sign="and" | "or" as sign, left=left, right=right):
            return (all if sign == "and" else any)(_number(side) for side in (left, right))
        case t.Binary(sign=sign, left=left, right=right) if sign in _SIGNS:
            return int(_SIGNS[sign](_number(left), _number(right)))
    return 0
