"""Finds, in a module's text, the statements that give a name its value."""

import re
from collections.abc import Iterator

from opwalk.syntax import tree as t

_OPENS_ARM = re.compile(r"(if|elif|else|try|except|with)\b")
_CHANGES = r"(?:\[.*\] *= |\.(?:append|extend|update|setdefault|add|insert)\()"


def assignments(text: str, name: str, indent: str) -> list[re.Match[str]]:
    is_mentioned = f"{name} " in text or f"{name}:" in text
    return [*re.finditer(rf"^{indent}{re.escape(name)} *(?::[^=\n]+)?= ", text, re.M)] if is_mentioned else []


def is_set_in_arm(text: str, name: str) -> bool:
    """Whether an `if` or a `try` of the module itself assigns it."""
    for found in assignments(text, name, " +"):
        start = found.start()
        while start and text[start] in " \t\n#)]":
            start = text.rfind("\n", 0, start - 1) + 1
        if _OPENS_ARM.match(text, start):
            return True
    return False


def is_own_submodule(text: str, name: str) -> bool:
    """`from . import name` in a package binds nothing new, so the index does not note it."""
    return "from . import" in text and bool(re.search(rf"from \. import .*\b{re.escape(name)}\b", text))


def is_global(text: str, name: str) -> bool:
    return "global " in text and bool(re.search(rf"\bglobal .*\b{re.escape(name)}\b", text))


def is_filled_later(text: str, name: str) -> bool:
    return bool(re.search(rf"\b{re.escape(name)}{_CHANGES}", text))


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
            yield syntax.body
        case t.Assignment():
            yield syntax.target
            yield syntax.value if isinstance(syntax.value, t.Assignment) else None
