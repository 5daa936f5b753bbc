"""Finds a file's declarations by matching braces.

tree-sitter's error recovery corrupts scopes on whole files that are full of macros, so it is given
one body at a time, and this scanner keeps track of the namespaces and classes around them.
"""

import re
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from opwalk.base import limits
from opwalk.read import _native
from opwalk.read.cpp.heads import split_template

_NEXT = re.compile(r"\s*(.?)", re.S)
_NAMESPACE = re.compile(r"(?:[A-Z_]+\s+)*(inline\s+)?namespace\b([\w:\s]*)")
_LINKAGE = re.compile(r'extern\s*"\w*"\s*')
_CLASS = re.compile(
    r"\s*(?:(?:typedef|static|const|[A-Z_]{4,})\s+)*(class|struct|union|enum(?:\s+class|\s+struct)?)\b\s*+"
    r"(?:[A-Z][A-Z0-9]*_[A-Z0-9_]+\s+(?!final\b)(?=\w))*+"
    r"((?:\w++(?:< *>)?::)*+\w*+)\s*+(?:< *>)?\s*+(?:final\s*+)?(?::([^{]*))?"
)
_MEMBER_INITIALIZER = re.compile(r"\)\s*(?:noexcept\s*)?:(?!:)")
_ENDS_IN_NAME = re.compile(r"[\w>]")


class Form(IntEnum):
    STATEMENT = auto()
    BLOCK = auto()  # a head and braces
    CLASS = auto()
    ENUM = auto()
    MACRO = auto()
    OVERLONG = auto()
    UNCLOSED = auto()


class Scope(NamedTuple):
    name: str = ""  # qualified, without anonymous and hidden namespaces
    anonymous: bool = False
    class_name: str | None = None
    template_parameters: tuple[str, ...] = ()

    def nested(self, name: str) -> str:
        return f"{self.name}::{name}" if self.name and name else name or self.name


class Declaration(Struct, frozen=True, gc=False):
    form: Form
    scope: Scope
    head: str  # with any `template <...>` blanked; a class's or macro's name
    start: int
    end: int
    template_parameters: tuple[str, ...] = ()
    detail: str = ""  # a class's bases, an enum's keywords or a macro's arguments
    brace: int = -1  # where its `{` stands


def scan(text: str, hidden_namespaces: frozenset[str] = frozenset()) -> Iterator[Declaration]:
    scopes, position, start = [Scope()], 0, 0
    is_unbalanced = text.count("{") > text.count("}")
    while True:
        start, at, macro_name = _native.next_mark(text, start, position)
        if at < 0:
            if text.count("(", start) > text.count(")", start):
                yield Declaration(Form.UNCLOSED, scopes[-1], "", start, len(text))
            return
        scope, mark, position = scopes[-1], text[at], at + 1
        if macro_name:
            close = _native.closing(text, at)
            position = close + 1
            macro = _macro_use(text, scope, macro_name, start, at, close)
            if not macro:
                continue
            yield macro
            position = macro.end + 1
        elif mark == "}":
            if len(scopes) > 1:
                scopes.pop()
        elif at - start > limits.DECLARATION_CHARS:
            end, brace = (_block_end(text, at), at) if mark == "{" else (at, -1)
            yield Declaration(Form.OVERLONG, scope, text[start:at], start, end, brace=brace)
            position = end + 1
        elif mark == ";":
            if at > start:
                parameters, head = split_template(text[start:at])
                yield Declaration(Form.STATEMENT, scope, head, start, at, parameters)
        elif inner := _namespace(text[start:at], scope, hidden_namespaces):
            scopes.append(inner)
        else:
            declaration = _braced(text, scope, start, at)
            if declaration.form == Form.CLASS:
                parameters = scope.template_parameters + declaration.template_parameters
                simple_name = declaration.head.rpartition("::")[2]
                scopes.append(Scope(scope.nested(declaration.head), scope.anonymous, simple_name, parameters))
            else:
                if is_unbalanced and (margin := text.find("\n}", at, declaration.end)) > 0:
                    # One stray brace should cost one function: believe the indentation instead.
                    declaration = replace(declaration, end=margin + 1)
                position = declaration.end + 1
                if _next(text, position) in ",{" and _is_member_initializer(declaration.head):
                    continue
            yield declaration
        if len(scopes) > limits.SCOPE_DEPTH:
            raise RecursionError
        start = position


def _is_member_initializer(head: str) -> bool:
    """`Class(...) : member` stands before braces that are not the constructor's body."""
    return bool(_ENDS_IN_NAME.match(head.rstrip()[-1:]) and _MEMBER_INITIALIZER.search(head))


def _next(text: str, position: int) -> str:
    following = _NEXT.match(text, position)
    return following[1] if following else ""


def _macro_use(
    text: str, scope: Scope, name: str, start: int, opening: int, close: int
) -> Declaration | None:
    """An unexpanded macro needs no `;`, and may own a block."""
    if name == scope.class_name or (following := _next(text, close + 1)) == "(":
        return None
    use = Declaration(Form.MACRO, scope, name, start, close, detail=text[opening + 1 : close])
    if following != "{":
        return use
    brace = text.index("{", close)
    return replace(use, brace=brace, end=_block_end(text, brace))


def _namespace(head: str, scope: Scope, hidden: frozenset[str]) -> Scope | None:
    if head.startswith("extern") and _LINKAGE.fullmatch(head):
        return scope
    match = _NAMESPACE.fullmatch(head) if "namespace" in head else None
    if not match:
        return None
    parts = [part.split()[0] for part in match[2].split("::") if part.strip()]
    named = [part for part in parts if part not in hidden and part != "inline"]
    return Scope(scope.nested("" if match[1] else "::".join(named)), scope.anonymous or not parts)


def _braced(text: str, scope: Scope, start: int, brace: int) -> Declaration:
    parameters, head = split_template(text[start:brace])
    declaration = Declaration(
        Form.BLOCK, scope, head, start, _block_end(text, brace), parameters, brace=brace
    )
    is_type = "struct" in head or "class" in head or "enum" in head or "union" in head
    match = _CLASS.fullmatch(_native.blank_angles(head)) if is_type else None
    if not match:
        return declaration
    name = re.sub(r"< *>", "", match[2])
    if match[1].startswith("enum"):
        return replace(declaration, form=Form.ENUM, head=name, detail=match[1], start=start + match.start(2))
    bases = head[match.start(3) : match.end(3)] if match[3] else ""
    return replace(declaration, form=Form.CLASS, head=name, detail=bases, start=start + match.start(2))


def _block_end(text: str, brace: int) -> int:
    end = _native.closing(text, brace)
    return end if end >= 0 else len(text)
