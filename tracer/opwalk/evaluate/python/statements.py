"""Finds, in a module's text, the statements that give a name its value."""

import re
from collections.abc import Iterator

from opwalk.syntax import tree as t

_OPENS_ARM = re.compile(r"(if|elif|else|try|except|with)\b")
_ASSIGNS = re.compile(r" *(?::[^=\n]+)?= ")
_CHANGES = re.compile(r"\[.*\] *= |\.(?:append|extend|update|setdefault|add|insert)\(")
_GLOBAL = re.compile(r"global (?<!\wglobal )(.*)")
_WORD = re.compile(r"\w+")


def _followed_by(text: str, name: str, after: re.Pattern[str]) -> Iterator[int]:
    """Modules are long, and a plain search is many times quicker than a pattern made for each name."""
    at = text.find(name)
    while at >= 0:
        if after.match(text, at + len(name)):
            yield at
        at = text.find(name, at + 1)


def _assignments(text: str, name: str) -> Iterator[tuple[int, str]]:
    """Where each one's line starts, and its indent."""
    for at in _followed_by(text, name, _ASSIGNS):
        start = text.rfind("\n", 0, at) + 1
        if not text[start:at].strip(" "):
            yield start, text[start:at]


def assignments(text: str, name: str, indent: str) -> list[int]:
    """Where each one's line starts."""
    return [start for start, own in _assignments(text, name) if own == indent]


def is_set_in_arm(text: str, name: str) -> bool:
    """Whether an `if` or a `try` of the module itself assigns it."""
    for start in (start for start, indent in _assignments(text, name) if indent):
        while start and text[start] in " \t\n#)]":
            start = text.rfind("\n", 0, start - 1) + 1
        if _OPENS_ARM.match(text, start):
            return True
    return False


def is_own_submodule(text: str, name: str) -> bool:
    """`from . import name` in a package binds nothing new, so the index does not note it."""
    return "from . import" in text and bool(re.search(rf"from \. import .*\b{re.escape(name)}\b", text))


def is_global(text: str, name: str) -> bool:
    return any(name in _WORD.findall(listed) for listed in _GLOBAL.findall(text))


def is_filled_later(text: str, name: str) -> bool:
    return any(not _WORD.match(text[at - 1 : at]) for at in _followed_by(text, name, _CHANGES))


def is_set_on_class(text: str, class_name: str, name: str) -> bool:
    return f"{class_name}.{name} = " in text or f"cls.{name} = " in text


def binds(syntax: t.Syntax | None, name: str) -> bool:
    """Whether running the statement may set the name."""
    if syntax is None or name.encode() not in (syntax.origin.text or b""):
        return False
    match syntax:
        case t.Name() | t.Import():
            return syntax.name == name
        case t.Sequence() if syntax.origin.type == "global_statement":
            return False
        case t.Opaque():
            return bool(re.match(rf"class +{re.escape(name)}\b", syntax.text))
    return any(binds(part, name) for part in _binding_parts(syntax))


def _binding_parts(syntax: t.Syntax) -> Iterator[t.Syntax | None]:
    match syntax:
        case t.Block():
            yield from syntax.statements
        case t.Sequence():
            yield from syntax.parts
        case t.Group():
            yield from syntax.items
        case t.If():
            yield from (syntax.then, syntax.otherwise)
        case t.Try():
            yield from (syntax.body, *syntax.on_success)
        case t.Assignment():
            yield syntax.target
            yield syntax.value if isinstance(syntax.value, t.Assignment) else None
