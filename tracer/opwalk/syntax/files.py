"""A C++ file as one build compiles it, from which functions, constants and enums are read when wanted."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from opwalk.read import _native
from opwalk.read.cpp.dialect import Dialect
from opwalk.read.cpp.directives import read_directives
from opwalk.read.cpp.lexical import clean
from opwalk.read.cpp.macros import Expander, ExpansionLimitError
from opwalk.read.facts import LAMBDA, Function, Macro
from opwalk.syntax import tree as t
from opwalk.syntax.build import Macros, as_built
from opwalk.syntax.cpp import lower_function, lower_parameters, lower_statements, spell_characters

_QUALIFIER = re.compile(r"(\w+)\s*::\s*$")
_WORD_PART = re.compile(r"[\w~]")
_OPENING = re.compile(r"\s*(?:<[^;{}()]*>\s*)?\(")
_AFTER_PARAMETERS = re.compile(r"[^;{:]*+(?:::[^;{:]*+)*+([;{:])")
# The parser takes neither in an expression, and neither changes its value.
_UNPARSED = re.compile(r"\btypename (?=[\w:<>, ]+[{(])|\bdecltype\(\w+\) ?\{(\w+)\}")
_LAMBDA = re.compile(r"(?<![\w\])])\[[^\[\]]*\]\s*(?=[({])")
_LONGEST_STATEMENT, _LONGEST_HEAD = 60, 24  # in lines


def _listed(code: str) -> list[str]:
    """What is between the `<` that the code starts with and its `>`."""
    end = _native.blank_angles(code).find(">")
    return [" ".join(part.split()) for part in _native.split_commas(code[1:end])] if end > 0 else []


class BuiltFile:
    def __init__(self, path: str, text: str, dialect: Dialect, macros: Macros) -> None:
        self._path = path
        self._dialect = dialect
        self._macros = macros
        self._directives = read_directives(as_built(clean(spell_characters(text)), macros))

    @cached_property
    def _lines(self) -> list[str]:
        return self._directives.text.split("\n")

    @cached_property
    def _expander(self) -> Expander:
        return Expander(self._directives, self._macros, self._dialect)

    def macro(self, name: str) -> Macro | None:
        """As the file leaves it."""
        return self._directives.macros.get(name, [(0, None)])[-1][1]

    @property
    def includes(self) -> Sequence[str]:
        return self._directives.includes

    def is_built(self, line: int) -> bool:
        return bool("".join(self._lines[line - 1 : line]).strip())

    def _code(self, first: int, last: int) -> str:
        code = "\n".join(self._lines[first - 1 : last])
        # A macro's use may go on after the definition that it makes.
        while code.count("(") > code.count(")") and last < min(len(self._lines), first + 2000):
            code, last = f"{code}\n{self._lines[last]}", last + 1
        with suppress(ExpansionLimitError):
            code = self._expander.expand(code, first)
        return self._dialect.as_plain_cpp(_UNPARSED.sub(r"\1", code), self._path)

    def function(self, function: Function) -> t.Function | None:
        code = self._code(function.line, function.end_line)
        found = list(_lambdas(code) if LAMBDA in function.specifiers else _definitions(code, function))
        if not found:
            return None
        # One use of a macro can define several overloads, and an `#if` can stand among the parameters.
        wanted = [parameter.type for parameter in function.parameters]
        listed, start = max(found, key=lambda each: _likeness(each[0], wanted))
        if LAMBDA in function.specifiers:  # what follows it on its last line is no part of it
            code = code[: _native.closing(code, start) + 1]
        lowered = lower_function(listed, code[start:], function.line + code.count("\n", 0, start))
        if lowered:
            lowered.returns = function.returns
        return lowered

    def variable(self, name: str, line: int) -> t.Declaration | None:
        """A constant's or a field's declaration."""
        last = line
        while last < min(len(self._lines), line + _LONGEST_STATEMENT) and ";" not in self._lines[last - 1]:
            last += 1
        code = re.sub(
            r"\b(mutable|public:|private:|protected:)|(?<=\w) *: *\d+ *(?=;)", "", self._code(line, last)
        )
        if opening := re.match(r"[^;=\n]*\b(?:struct|class)\b[^;={\n]*\{", code):  # a class on one line
            code = code[opening.end() :].rpartition("}")[0] or code[opening.end() :]
        for statement in lower_statements(code, line).statements:
            for part in statement.parts if isinstance(statement, t.Sequence) else [statement]:
                if isinstance(part, t.Declaration) and part.names == [name]:
                    return part
        return None

    def _template_parameters(self, line: int) -> Iterator[str]:
        """As written, of the template whose head includes the line."""
        before = re.split(r"[;{}]", "\n".join(self._lines[max(line - _LONGEST_HEAD, 0) : line - 1]))[-1]
        rest = re.split(r"[;{]", "\n".join(self._lines[line - 1 : line + _LONGEST_HEAD]))[0]
        for opening in re.finditer(r"\btemplate\s*(?=<)", head := f"{before} {rest}"):
            yield from _listed(head[opening.end() :])

    def template_default(self, parameter: str, line: int) -> str:
        defaults = (
            re.fullmatch(rf"[^=<]*\b{parameter} ?=(.*)", each) for each in self._template_parameters(line)
        )
        return next((found[1].strip() for found in defaults if found), "")

    def template_conditions(self, line: int) -> list[str]:
        """What its `enable_if`s ask for."""
        found = (re.search(r"\benable_if(?:_t)? ?(<.*)", each) for each in self._template_parameters(line))
        return [text for each in found if each for text in _listed(each[1])[:1]]

    def specialized_for(self, name: str, line: int) -> list[str]:
        """`["T", "0"]` for `struct name<T, 0>`."""
        head = "\n".join(self._lines[line - 1 : line + _LONGEST_HEAD]).partition("{")[0]
        found = re.search(rf"\b(?:struct|class)\s+(?:\w+\s+)?(?:\w+::)*{name}\s*(?=<)", head)
        return _listed(head[found.end() :]) if found else []

    def is_constant(self, line: int) -> bool:
        return bool(re.search(r"\bconst(expr)?\b|CONSTEXPR", self._lines[line - 1].partition("=")[0]))

    def enumerators(self, first: int, last: int) -> list[tuple[str, str]]:
        """Each name, with the code for its number or nothing."""
        listed = self._code(first, last).partition("{")[2].partition("}")[0]
        parts = (item.partition("=") for item in _native.split_commas(listed, angles=False))
        return [(name.strip(), code.strip()) for name, _, code in parts if name.strip()]


def _definitions(code: str, function: Function) -> Iterator[tuple[str, int]]:
    """For each that has its name: its parameters, and where the rest of it starts."""
    owner = function.scope.rpartition("::")[2]
    heads = [
        (_QUALIFIER.search(code, max(start - len(owner) - 16, 0), start), opening.end())
        for start, end in _mentions(code, function.name)
        if not _WORD_PART.match(code[start - 1 : start]) and (opening := _OPENING.match(code, end))
    ]
    for _, start in sorted(heads, key=lambda head: not (head[0] and head[0][1] == owner)):
        close = _native.closing(code, start - 1)
        after = _AFTER_PARAMETERS.match(code, close + 1) if close > 0 else None
        listed = code[start:close]
        if after and after[1] != ";":
            yield listed, after.start(1)


def _mentions(code: str, name: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. Compiling a pattern for every function would cost as much as parsing it."""
    if name.isidentifier():
        start = code.find(name)
        while start >= 0:
            yield start, start + len(name)
            start = code.find(name, start + len(name))
    else:
        spaced = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", name)))
        yield from (found.span() for found in re.finditer(spaced, code))


def _lambdas(code: str) -> Iterator[tuple[str, int]]:
    """Likewise, for the first lambda."""
    if head := _LAMBDA.search(code):
        close = _native.closing(code, head.end()) if code[head.end()] == "(" else head.end()
        yield code[head.end() + 1 : close], code.index("{", close)


def _likeness(listed: str, wanted: list[str]) -> tuple[bool, bool]:
    types = [_native.type_text(parameter.type) for parameter in lower_parameters(listed, 0)]
    return types == wanted, len(types) == len(wanted)
