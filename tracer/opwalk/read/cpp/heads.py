"""Parses the part of a declaration that stands before its `{` or `;`."""

import re
from typing import NamedTuple

from opwalk.read import _native
from opwalk.read.facts import Parameter

_TEMPLATE = re.compile(r"\s*template\s*<( *)>")
_TEMPLATE_NAME = re.compile(r"\b(\w++)\s*+(?:=.*)?$", re.S)


class FunctionHead(NamedTuple):
    qualifier: str  # the `Class` of `Class::name`
    name: str
    name_offset: int
    specialization: str
    returns: str
    parameters: list[tuple[str, str, bool]]
    parameter_text: str
    specifiers: set[str]
    initializers_offset: int | None  # just past a constructor's `:`


def split_template(head: str) -> tuple[tuple[str, ...], str]:
    """The names of its template parameters, and `head` with their declaration blanked."""
    names: list[str] = []
    while "template" in head and (match := _TEMPLATE.match(_native.blank_angles(head))):
        for parameter in _native.split_commas(head[match.start(1) : match.end(1)]):
            if named := _TEMPLATE_NAME.search(parameter.partition("=")[0].strip()):
                names.append(named[1])
        head = " " * match.end() + head[match.end() :]
    return tuple(names), head


def parse_function_head(head: str) -> FunctionHead | None:
    fields = _native.function_head(head)
    return fields and FunctionHead(*fields)


def parse_declarator(text: str) -> Parameter:
    """A parameter, field or variable."""
    return Parameter(*_native.declarator(text))
