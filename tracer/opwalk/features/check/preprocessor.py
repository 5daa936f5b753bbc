"""An `#if` as a condition on the build. A macro that no build script defines is a switch of its own."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from opwalk.base.logic import EQUALS, Condition, constant, switch
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import lower_expression

MACRO_MARK = "#"  # starts the name of such a switch
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_BOUND = re.compile(r"(.*) < (\d+)")


def condition_of(text: str, defined: Callable[[str], Condition | None]) -> Condition:
    """`X` and `defined(X)` are taken to agree, as they do in nearly every build."""

    def holds(syntax: t.Syntax) -> Condition:
        match syntax:
            case t.Constant(value=value):
                return constant(bool(value))
            case t.Name(name=name):
                return defined(name) or switch(MACRO_MARK + name)
            case t.Unary(sign="not", operand=operand):
                return ~holds(operand)
            case t.Binary(sign="and", left=left, right=right):
                return holds(left) & holds(right)
            case t.Binary(sign="or", left=left, right=right):
                return holds(left) | holds(right)
            case t.Binary(sign="==" | "!=" as sign, left=left, right=t.Constant(value=int(number))):
                is_flag = isinstance(left, t.Name) and number in (0, 1)
                equal = holds(left) if is_flag else switch(f"{MACRO_MARK}{left.text}{EQUALS}{number}")
                return ~equal if (sign == "!=") != (is_flag and number == 0) else equal
            case t.Binary(
                sign="<" | "<=" | ">" | ">=" as sign, left=left, right=t.Constant(value=int(number))
            ):
                below = switch(f"{MACRO_MARK}{left.text} < {number + (sign in ('<=', '>'))}")
                return below if sign[0] == "<" else ~below
        return switch(MACRO_MARK + (syntax.text if syntax.origin.type != "compound_statement" else text))

    return holds(lower_expression(_DEFINED.sub(lambda found: found[1] or found[2], text)))


def contradictions(names: Iterable[str]) -> Iterator[Condition]:
    """No macro is below one version and not below a later one, or both undefined and above a version."""
    bounds = sorted((found[1], int(found[2])) for name in names if (found := _BOUND.fullmatch(name)))
    for (macro, low), (other, high) in pairwise(bounds):
        if macro == other:
            yield switch(f"{macro} < {low}") & ~switch(f"{macro} < {high}")
    yield from (~switch(macro) & ~switch(f"{macro} < {bound}") for macro, bound in bounds)
