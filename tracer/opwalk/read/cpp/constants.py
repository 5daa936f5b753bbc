"""Strings that C++ keeps in a constant or a macro."""

import re
from functools import cached_property

from opwalk.read.cpp.lexical import mask_string, string_value
from opwalk.read.cpp.macros import HeaderMacros
from opwalk.read.facts import Macro

# A header's constants travel with its macros, under names that no macro can have.
_CONSTANT_MARK = "="
_LITERALS = r'(?:"0[0-9a-f]*+"\s*+)++'
_CONSTANT = re.compile(
    r"(?:char|string|string_view|auto)\b[\s*&]*+(?:const\b[\s*&]*+){0,2}(\w++)\s*+(?:\[\w*\]\s*+)?"
    rf"[={{(][\s{{]*+({_LITERALS})[\s}})]*+;"
)
_BESIDE_LITERAL = re.compile(r'\b[A-Z]\w*+(?=\s*"0)|(?<=")\s*+[A-Z]\w*+(?!\s*\()')
_FIRST_ARGUMENT = re.compile(r"(\.\s*+\w++\s*+\(\s*+)(\w++)(?=\s*[,).])")
_ONLY_LITERALS = re.compile(_LITERALS)


def exported_constants(masked: str) -> dict[str, Macro]:
    return {_CONSTANT_MARK + name: Macro(None, text) for name, text in _constants(masked).items() if text}


def _constants(masked: str) -> dict[str, str]:
    """A name that has several values has the empty one."""
    found: dict[str, str] = {}
    for name, literals in _CONSTANT.findall(masked):
        text = mask_string(string_value(literals))
        found[name] = text if found.get(name, text) == text else ""
    return found


class Constants:
    """Of one file, whose own macros have been expanded, and of the headers."""

    def __init__(self, code: str, macros: HeaderMacros) -> None:
        self._code = code
        self._macros = macros

    @cached_property
    def _own(self) -> dict[str, str]:
        return _constants(self._code)

    def value(self, written: str) -> str | None:
        name = written.rpartition("::")[2]
        if name in self._own:
            return string_value(self._own[name]) or None
        macro = self._macros(_CONSTANT_MARK + name) or self._macros(name)
        is_text = macro and macro.parameters is None and _ONLY_LITERALS.fullmatch(macro.replacement)
        return string_value(macro.replacement) if macro and is_text else None

    def joined(self, code: str) -> str:
        """Spells out what a body's steps lose: a local constant, and a macro as in `PREFIX "name"`."""

        def spelled(word: re.Match[str]) -> str:
            value = self.value(word[0].strip())
            return word[0] if value is None else word[0].replace(word[0].strip(), f" {mask_string(value)} ")

        local = _constants(code)
        code = _FIRST_ARGUMENT.sub(lambda word: word[1] + (local.get(word[2]) or word[2]), code)
        return _BESIDE_LITERAL.sub(spelled, code)
