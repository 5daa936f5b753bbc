"""Operator schemas: `add.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)`."""

import re
from functools import lru_cache
from typing import NamedTuple

_HEAD = re.compile(r"\s*(?:(\w+)::)?(\w+)(?:\.(\w+))?\s*")
_ARGUMENT = re.compile(
    r"(\((?:[^()]|\([^()]*\))*\)[?\[\]\d]*|[\w.]+(?:\s*\([^=]*\))?[?\[\]\d\s]*?)(?:\s*\b(\w+))?", re.S
)
_ANNOTATION = re.compile(r"(?<=[\w\]])\(([a-z*][\w|!*>\- ]*)\)|(!)")
_PUNCTUATION = re.compile(r"""[()\[\],]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_OPTIONS = ("dtype", "layout", "device", "pin_memory")


class SchemaError(ValueError):
    pass


class Argument(NamedTuple):
    type: str  # without its alias mark
    name: str
    default: str | None = None
    alias: str | None = None  # "a" for a view, "a!" when written to
    keyword_only: bool = False

    @property
    def is_mutable(self) -> bool:
        return self.alias is not None and "!" in self.alias

    @property
    def is_output(self) -> bool:
        return self.keyword_only and self.is_mutable


class Schema(NamedTuple):
    namespace: str
    name: str
    overload: str = ""
    # None when the schema is only a name, to be inferred from its kernel.
    arguments: tuple[Argument, ...] | None = None
    returns: tuple[Argument, ...] = ()
    text: str = ""

    @property
    def local_name(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def qualified(self) -> str:
        return f"{self.namespace}::{self.local_name}"

    @property
    def flat_name(self) -> str:
        return self.local_name.replace(".", "_")

    @property
    def is_out(self) -> bool:
        return any(argument.is_output for argument in self.arguments or ())

    @property
    def is_inplace(self) -> bool:
        return bool(self.arguments and self.arguments[0].is_mutable and not self.is_out)

    @property
    def is_view(self) -> bool:
        return any(result.alias and not result.is_mutable for result in self.returns)

    @property
    def options_position(self) -> int | None:
        """Where dtype, layout, device and pin_memory start, which C++ takes as one TensorOptions."""
        names = tuple(argument.name for argument in self.arguments or ())
        if "pin_memory" not in names:
            return None
        start = names.index("pin_memory") - 3
        return start if start >= 0 and names[start : start + 4] == _OPTIONS else None


def parse_schema(text: str, namespace: str) -> Schema:
    """`namespace` applies when the text names none."""
    text = " ".join(text.split())
    head = _HEAD.match(text)
    if not head:
        raise SchemaError("it does not start with an operator's name")
    schema = Schema(head[1] or namespace, head[2], head[3] or "")
    rest = text[head.end() :]
    if not rest:
        return schema
    if not rest.startswith("("):
        raise SchemaError("expected ( after the name")
    listed, after = _split_list(rest)
    if not after.startswith("->") or not after[2:].strip():
        raise SchemaError("expected -> and a return type after the arguments")
    returned = after[2:].strip()
    results, trailing = _split_list(returned) if returned.startswith("(") else ([returned], "")
    if trailing:
        results = [returned]
    keywords_from = listed.index("*") if "*" in listed else len(listed)
    arguments = [_argument(item, at > keywords_from) for at, item in enumerate(listed) if item != "*"]
    returns = tuple(_argument(item, False) for item in results)
    return schema._replace(arguments=tuple(arguments), returns=returns, text=rest)


def _split_list(text: str) -> tuple[list[str], str]:
    """The items of the parenthesised list that `text` starts with, and what follows it."""
    items, depth, start = [], 0, 1
    for mark in _PUNCTUATION.finditer(text):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if depth == 0 or (depth == 1 and mark[0] == ","):
            items.append(text[start : mark.start()].strip())
            start = mark.end()
        if depth == 0:
            return ([] if items == [""] else items), text[start:].strip()
    raise SchemaError("a bracket is never closed")


@lru_cache(maxsize=8192)
def _argument(text: str, keyword_only: bool) -> Argument:
    if text == "...":
        return Argument("...", "")
    declared, equals, default = text.partition("=")
    mark = _ANNOTATION.search(declared)
    if mark:
        declared = declared[: mark.start()] + declared[mark.end() :]
    match = _ARGUMENT.fullmatch(declared.strip()) if len(declared) < 500 else None
    if not match:
        raise SchemaError(f"cannot read the argument {text!r}")
    alias = (mark[1] or mark[2]) if mark else None
    return Argument(
        match[1].strip(), match[2] or "", default.strip() if equals else None, alias, keyword_only
    )
