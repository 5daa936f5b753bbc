"""Expands the macros that hide definitions and calls, and leaves those that linking rules read."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter

from opwalk.base import limits
from opwalk.read import _native
from opwalk.read.cpp.dialect import Dialect, Treatment
from opwalk.read.cpp.directives import Directives
from opwalk.read.cpp.lexical import mask_string, readable
from opwalk.read.facts import Macro

HeaderMacros = Callable[[str], Macro | None]

_NONE: set[str] = set()
_OPEN = re.compile(r"\s*\(")
_TOKEN = re.compile(r"(\s*##\s*|#\s*\w+|\w+)")
_TRAILING_NAME = re.compile(r"\b\w+$")
_STRUCTURE = re.compile(r"[{};]|\bnamespace\b")


class ExpansionLimitError(Exception):
    pass


class Expander:
    """An expansion stands on the lines of the invocation, so later lines keep their numbers."""

    def __init__(self, directives: Directives, header_macros: HeaderMacros, dialect: Dialect) -> None:
        self._dialect = dialect
        self._local = directives.macros
        self._header_macros = header_macros
        self._characters_left = limits.MACRO_OUTPUT_CHARS
        self._expansions_left = limits.MACRO_EXPANSIONS
        self._unusual = {name for name in self._local if not _native.macro_like_words(name, _NONE)}
        defined = [macro.replacement for history in self._local.values() for _, macro in history if macro]
        for text in (directives.text, *defined):
            for start in dialect.lower_case_macros:
                self._unusual.update(re.findall(rf"{start}\w*", text) if start in text else ())
        self._inert: set[str] = set()  # names that stay as they are anywhere in this file

    def _may_be_macro(self, word: str) -> bool:
        return _native.macro_like_words(word, self._unusual) == [(word, 0)]

    def expand(self, text: str, line: int = 1, active: frozenset[str] = frozenset(), depth: int = 0) -> str:
        if depth > limits.MACRO_DEPTH:
            raise ExpansionLimitError(f"macros nest more than {limits.MACRO_DEPTH} deep")
        pieces, copied, counted = [], 0, 0
        for name, start in _native.macro_like_words(text, self._unusual):
            if start < copied or name in active or name in self._inert:
                continue
            if not depth:
                line, counted = line + text.count("\n", counted, start), start
            replaced = self._replace(
                text, name, start + len(name), self._dialect.treatment(name), line, active, depth
            )
            if replaced is not None:
                expansion, end = replaced
                missing_lines = text.count("\n", start, end) - expansion.count("\n")
                if missing_lines < 0:
                    expansion, missing_lines = expansion.replace("\n", " "), text.count("\n", start, end)
                pieces += [text[copied:start], expansion, "\n" * missing_lines]
                copied = end
        return "".join(pieces) + text[copied:] if pieces else text

    def _replace(
        self,
        text: str,
        name: str,
        end: int,
        treatment: Treatment,
        line: int,
        active: frozenset[str],
        depth: int,
    ) -> tuple[str, int] | None:
        """What stands for the use of `name` that ends at `end`, and where that use stops."""
        if treatment == Treatment.ERASE:
            return " ", end
        macro = (
            Macro((), "")
            if treatment in (Treatment.ERASE_CALL, Treatment.STRING)
            else self._find(name, line, treatment)
        )
        if macro is None:
            if treatment == Treatment.KEEP or name not in self._local:
                self._inert.add(name)
            return None
        arguments: list[str] = []
        if macro.parameters is not None:
            opening = _OPEN.match(text, end)
            close = _native.closing(text, opening.end() - 1) if opening else -1
            if not opening:
                return None
            if close < 0:
                self._spend(len(text) - end)  # the search for its end was work too
                return None
            arguments, end = _native.split_commas(text[opening.end() : close], angles=False), close + 1
        if treatment == Treatment.STRING:
            return mask_string(""), end
        substituted = _substitute(macro, arguments, lambda part: self.expand(part, line, active, depth + 1))
        self._spend(len(substituted))
        expansion = self.expand(substituted, line, active | {name}, depth + 1)
        # A macro may expand to the name of another, whose arguments follow the invocation.
        if _OPEN.match(text, end) and (last := _TRAILING_NAME.search(expansion[-100:])) and last[0] != name:
            again = self._may_be_macro(last[0]) and self._dialect.treatment(last[0]) == Treatment.EXPAND
            more = (
                self._replace(text, last[0], end, Treatment.EXPAND, line, active, depth + 1)
                if again
                else None
            )
            if more:
                return expansion[: -len(last[0])] + more[0], more[1]
        return expansion, end

    def _spend(self, characters: int) -> None:
        self._characters_left -= characters
        self._expansions_left -= 1
        if self._characters_left < 0 or self._expansions_left < 0:
            raise ExpansionLimitError("macros expand to too much text")

    def _find(self, name: str, line: int, treatment: Treatment) -> Macro | None:
        if treatment == Treatment.KEEP:
            return None
        if name in self._dialect.builtin_macros:
            return self._dialect.builtin_macros[name]
        history = self._local.get(name)
        if history and (earlier := bisect_right(history, line, key=itemgetter(0))):
            return history[earlier - 1][1]
        macro = self._header_macros(name) if treatment == Treatment.EXPAND else None
        if macro is None or macro.parameters is not None:
            return macro
        # A header's constant may share its name with an enumerator elsewhere, so it stays as written.
        if "_" in name and self._dialect.is_decoration(macro.replacement):
            return Macro(None, "")
        is_renaming = "_" in name and self._may_be_macro(macro.replacement)
        return macro if is_renaming or _STRUCTURE.search(macro.replacement) else None


@lru_cache(maxsize=4096)
def _tokens(replacement: str) -> list[str]:
    return [token for token in _TOKEN.split(replacement) if token]


def _substitute(macro: Macro, arguments: list[str], expand: Callable[[str], str]) -> str:
    names = macro.parameters or ()
    values = dict.fromkeys(names, "") | dict(zip(names, arguments, strict=False))
    if names and names[-1].endswith("..."):
        values[names[-1][:-3].strip() or "__VA_ARGS__"] = ",".join(arguments[len(names) - 1 :])
    tokens = _tokens(macro.replacement)
    pieces: list[str] = []
    expanded: dict[str, str] = {}
    size = 0
    for at, token in enumerate(tokens):
        if token in values:
            if (at and "##" in tokens[at - 1]) or (at + 1 < len(tokens) and "##" in tokens[at + 1]):
                token = values[token].strip()
                if not token and at > 1 and pieces and pieces[-1].rstrip().endswith(","):
                    pieces[-1] = pieces[-1].rstrip()[:-1]
            else:
                token = expanded[token] = expanded.get(token) or expand(values[token].strip(" "))
        elif "##" in token:
            continue
        elif token[0] == "#" and token[1:].strip() in values:
            token = mask_string(readable(values[token[1:].strip()]))
        size += len(token)
        if size > limits.MACRO_OUTPUT_CHARS:
            raise ExpansionLimitError("macros expand to too much text")
        pieces.append(token)
    return "".join(pieces)
