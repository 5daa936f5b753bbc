"""Parses the part of a declaration that stands before its `{` or `;`."""

import re
from functools import lru_cache
from typing import NamedTuple

from opwalk.read.cpp._native import blank_angles, closing, split_commas, type_text
from opwalk.read.facts import Parameter

_TEMPLATE = re.compile(r"\s*template\s*<( *)>")
_TEMPLATE_NAME = re.compile(r"\b(\w++)\s*+(?:=.*)?$", re.S)
_OPERATOR = re.compile(r"\boperator\b\s*(\(\s*\)|[^\s\w(]+|[\w:\s<>*&]+?)\s*\(")
_NOT_A_NAME = re.compile(r"\b(?:decltype|noexcept|sizeof|alignof|requires|explicit)\s*$")
_NAME = re.compile(
    r"(?<![\w:~])((?:::\s*)?(?:\w++\s*+(?:< *+>\s*+)?::\s*+)*+)(~?[A-Za-z_]\w*+)\s*+(< *+>)?\s*+$"
)
_SPECIFIER = re.compile(r"\b(?:static|virtual|explicit|friend|__global__)\b")
_DECLARATOR = re.compile(r"(.*?[\w>.][\s*&]++|.*>|.*\.\.\.)(\w+)\s*((?:\[[^\]]*\]\s*)*)(?::\s*\d+\s*)?", re.S)
_POINTER_TO_FUNCTION = re.compile(r"\(\s*[\w:]*[*&]\s*(\w*)\s*\)")
_INITIALIZERS = re.compile(r"(?<!:):(?!:)")
_TRAILING_RETURN = re.compile(r"->(.*?)(?:\boverride\b|\bfinal\b|=|$)", re.S)
_DEFINED_AS = re.compile(r"=\s*(default|delete|0)\b")
_KEYWORDS = frozenset({"if", "for", "while", "switch", "catch", "return", "void", "int", "static_assert"})
_TYPE_WORDS = frozenset({"int", "long", "short", "char", "double", "float", "unsigned", "const"})


class FunctionHead(NamedTuple):
    qualifier: str  # the `Class` of `Class::name`
    name: str
    name_offset: int
    specialization: str
    returns: str
    parameter_text: str
    specifiers: frozenset[str]
    initializers_offset: int | None  # just past a constructor's `:`


def split_template(head: str) -> tuple[tuple[str, ...], str]:
    """The names of its template parameters, and `head` with their declaration blanked."""
    names: list[str] = []
    while "template" in head and (match := _TEMPLATE.match(blank_angles(head))):
        for parameter in split_commas(head[match.start(1) : match.end(1)]):
            if named := _TEMPLATE_NAME.search(parameter.partition("=")[0].strip()):
                names.append(named[1])
        head = " " * match.end() + head[match.end() :]
    return tuple(names), head


def parse_function_head(head: str) -> FunctionHead | None:
    operator = _OPERATOR.search(head) if "operator" in head else None
    # An operator's own sign would be taken for a bracket.
    flat = blank_angles(head[: operator.start()] + "o" if operator else head)
    opening = operator.end() - 1 if operator else _parameter_list(flat)
    if opening < 0 or (close := closing(head, opening)) < 0:
        return None
    before = flat if operator else flat[:opening]
    named = _NAME.search(before)
    if not named or "=" in before or named[2] in _KEYWORDS or head[opening + 1 : close].lstrip()[:1] == "*":
        return None
    name = named[2]
    if operator:
        sign = type_text(operator[1]) if operator[1][0].isalpha() else "".join(operator[1].split())
        name = f"operator{' ' * sign[:1].isalpha()}{sign}"
    lead, tail = head[: named.start()], head[close + 1 :]
    initializers = _INITIALIZERS.search(tail)
    tail = tail[: initializers.start()] if initializers else tail
    specifiers = set(_SPECIFIER.findall(lead))
    if "override" in tail or "final" in tail:
        specifiers.add("virtual")
    if defined_as := _DEFINED_AS.search(tail):
        specifiers.add("virtual" if defined_as[1] == "0" else defined_as[1])
    trailing = _TRAILING_RETURN.search(tail)
    return FunctionHead(
        re.sub(r"[\s<>]+", "", named[1]).strip(":"),
        name,
        named.start(2),
        type_text(head[named.start(3) + 1 : named.end(3) - 1]) if named[3] else "",
        type_text(trailing[1] if trailing else lead),
        " ".join(head[opening + 1 : close].split()),
        frozenset(specifiers),
        close + 1 + initializers.end() if initializers else None,
    )


def _parameter_list(flat: str) -> int:
    opening = flat.find("(")
    while opening > 0 and _NOT_A_NAME.search(flat, max(opening - 20, 0), opening):
        close = closing(flat, opening)
        opening = flat.find("(", close) if close > 0 else -1
    return opening


def parse_parameters(text: str) -> tuple[Parameter, ...]:
    if text in ("", "void"):
        return ()
    return tuple(map(parse_declarator, split_commas(text)))


@lru_cache(maxsize=65536)
def parse_declarator(text: str) -> Parameter:
    """A parameter, field or variable."""
    equals = blank_angles(text).find("=")
    declared = (text if equals < 0 else text[:equals]).strip()
    if "(" in declared and (pointer := _POINTER_TO_FUNCTION.search(blank_angles(declared))):
        return Parameter("?", pointer[1], equals >= 0)
    match = _DECLARATOR.fullmatch(declared) if len(declared) < 1000 else None
    if not match or match[2] in _TYPE_WORDS or not type_text(match[1]):
        return Parameter(type_text(declared), "", equals >= 0)
    return Parameter(type_text(match[1]) + "*" * match[3].count("["), match[2], equals >= 0)
