"""tree-sitter's nodes as `ast` objects, which are easier to write rules against.

Only what rules tell apart is kept, and a function's insides are not lowered until they are asked for.
"""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from tree_sitter import Node

from opwalk.read.python.parsing import parse

_SINGLETONS: dict[str, Any] = {"true": True, "false": False, "none": None, "ellipsis": ...}
_COMPOUND = (
    "_definition",
    "block",
    "_clause",
    *(f"{word}_statement" for word in ("if", "for", "while", "try", "with", "match")),
)
_ESCAPE = re.compile(r"\\(?:[\n\\'\"abfnrtv]|[0-3]?[0-7]{1,2}|x\w\w|u\w{4}|U\w{8}|N\{[\w -]+\})", re.ASCII)


def parts(node: Node) -> list[Node]:
    """Its named children, without comments."""
    children = node.named_children
    for child in children:
        if child.is_extra:
            return [child for child in children if not child.is_extra]
    return children


def field(node: Node, name: str) -> Node:
    """A child that the grammar requires."""
    if child := node.child_by_field_name(name):
        return child
    raise SyntaxError("invalid syntax", (None, node.start_point[0] + 1, None, None))


def bare(node: Node) -> Node:
    """Without the parentheses around it."""
    while node.type == "parenthesized_expression":
        node = parts(node)[0]
    return node


def last_name(node: ast.expr | None) -> str:
    """`c` for `a.b.c` or `c`; empty for any other expression."""
    return node.attr if type(node) is ast.Attribute else node.id if type(node) is ast.Name else ""


class ParameterKind(Enum):
    POSITIONAL = auto()
    KEYWORD = auto()  # only
    REST = auto()  # `*args` or `**kwargs`


class Parameter(NamedTuple):
    name: str
    kind: ParameterKind
    annotation: Node | None = None
    default: Node | None = None


class Other(ast.expr):
    """Any expression that is not told apart. `ast.walk` still finds what is inside."""

    _fields = ("inside",)

    def __init__(self, source: "Source", node: Node) -> None:
        self._source, self._node = source, node

    @property
    def inside(self) -> list[ast.expr]:
        return self._source.expressions(parts(self._node))

    @property
    def keys(self) -> list[ast.expr]:
        """Of a dictionary."""
        pairs = (part for part in parts(self._node) if part.type == "pair")
        return self._source.expressions(field(pair, "key") for pair in pairs)


class Definition(ast.stmt):
    """A `def` or an `async def`."""

    _fields = ("body",)

    def __init__(self, source: "Source", node: Node, decorators: list[ast.expr]) -> None:
        self.source, self.node, self.decorator_list = source, node, decorators
        self.name = source.text(field(node, "name"))
        self.parameters = source.parameters(node.child_by_field_name("parameters"))
        positional = ParameterKind.POSITIONAL
        self.positional = tuple([each.name for each in self.parameters if each.kind is positional])

    @cached_property
    def body(self) -> list[ast.stmt]:
        return self.source.block(field(self.node, "body"))

    @property
    def returns(self) -> ast.expr | None:
        return self.source.annotation(self.node.child_by_field_name("return_type"))


class Source:
    """One parsed text."""

    def __init__(self, text: str) -> None:
        self._root, self.code, self.warnings = parse(text)
        self._bytewise = self.code.decode("latin-1")  # has the nodes' offsets, and is right where it is ASCII
        self.assigned_nodes: dict[ast.expr, Node] = {}  # what each assigned value was lowered from
        self._annotations: dict[str, ast.expr] = {}

    def text(self, node: Node) -> str:
        text = self._bytewise[node.start_byte : node.end_byte]
        return text if text.isascii() else text.encode("latin-1").decode(errors="replace")

    def enclosing(self, offset: int, kind: str) -> Node | None:
        """The innermost node of a kind around a byte of `code`."""
        node = self._root.descendant_for_byte_range(offset, offset + 1)
        while node and node.type != kind:
            node = node.parent
        return node

    def statements(self) -> list[ast.stmt]:
        return self.block(self._root)

    def block(self, node: Node | None) -> list[ast.stmt]:
        return [self.statement(child) for child in parts(node)] if node else []

    def statement(self, node: Node) -> ast.stmt:
        decorators = []
        if node.type == "decorated_definition":
            for decorator in parts(node)[:-1]:
                decorators.append(self.expression(parts(decorator)[0]))
                decorators[-1].lineno = decorator.start_point[0] + 1
            node = field(node, "definition")
        lowered = self._statement(node, decorators)
        lowered.lineno = node.start_point[0] + 1
        lowered.end_lineno = self._last_row(node) + 1
        return lowered

    def _last_row(self, node: Node) -> int:
        """A block runs on over the comments and backslashes after it, which do not count."""
        while node.type.endswith(_COMPOUND) and self._may_run_on(node) and (children := node.children):
            node = parts(node)[-1] if children[-1].is_extra and parts(node) else children[-1]
        return node.end_point[0]

    def _may_run_on(self, node: Node) -> bool:
        end = node.end_byte
        last_line = self._bytewise[self._bytewise.rfind("\n", 0, end) + 1 : end]
        return "#" in last_line or not last_line

    def _statement(self, node: Node, decorators: list[ast.expr]) -> ast.stmt:
        child = node.child_by_field_name
        match node.type:
            case "function_definition":
                return Definition(self, node, decorators)
            case "class_definition":
                bases, keywords = self._arguments(child("superclasses"))
                return ast.ClassDef(
                    self.text(field(node, "name")), bases, keywords, self.block(child("body")), decorators
                )
            case "expression_statement" if len(inside := parts(node)) == 1 and inside[0].type != "string":
                return self._assignment(inside[0])
            case "import_statement":
                return ast.Import(self._aliases(node))
            case "import_from_statement" | "future_import_statement":
                origin = self._dotted(named) if (named := child("module_name")) else "__future__"
                module = origin.lstrip(".")
                return ast.ImportFrom(
                    module, self._aliases(node) or [ast.alias("*")], len(origin) - len(module)
                )
            case "return_statement":
                return ast.Return(next(map(self.expression, parts(node)), None))
            case "if_statement":
                rest: list[ast.stmt] = []
                for arm in reversed([node, *node.children_by_field_name("alternative")]):
                    body = self.block(arm.child_by_field_name("consequence") or field(arm, "body"))
                    test = arm.child_by_field_name("condition")
                    rest = [ast.If(self.expression(test), body, rest)] if test else body
                return rest[0]
            case "for_statement":
                target, items = self.expressions([field(node, "left"), field(node, "right")])
                return ast.For(target, items, self.block(child("body")), [])
            case "with_statement":
                return ast.With([], self.block(child("body")))
            case "try_statement":
                arms = [(arm.type, self.block(parts(arm)[-1])) for arm in parts(node)[1:]]
                handlers = [ast.ExceptHandler(None, None, body) for kind, body in arms if "except" in kind]
                last = (dict(arms).get(kind, []) for kind in ("else_clause", "finally_clause"))
                return ast.Try(self.block(child("body")), handlers, *last)
        return ast.Expr(Other(self, node))

    def _assignment(self, node: Node) -> ast.stmt:
        """Or an expression on its own."""
        targets: list[Any] = []
        if node.type == "augmented_assignment" and field(node, "operator").type == "+=":
            targets.append(self.expression(field(node, "left")))
            return ast.AugAssign(targets[0], ast.Add(), self.expression(field(node, "right")))
        while node.type == "assignment":
            targets.append(self.expression(field(node, "left")))
            if annotation := self.annotation(node.child_by_field_name("type")):
                value = node.child_by_field_name("right")
                return ast.AnnAssign(targets[0], annotation, self._assigned(value) if value else None, 1)
            node = field(node, "right")
        return ast.Assign(targets, self._assigned(node)) if targets else ast.Expr(self.expression(node))

    def _assigned(self, node: Node) -> ast.expr:
        self.assigned_nodes[value := self.expression(node)] = node
        return value

    def _dotted(self, node: Node) -> str:
        return re.sub(r"[\s\\]", "", self.text(node))

    def _aliases(self, node: Node) -> list[ast.alias]:
        return [
            ast.alias(self._dotted(field(name, "name")), self.text(field(name, "alias")))
            if name.type == "aliased_import"
            else ast.alias(self._dotted(name))
            for name in node.children_by_field_name("name")
        ]

    def parameters(self, node: Node | None) -> list[Parameter]:
        found, kind = [], ParameterKind.POSITIONAL
        for written in node.named_children if node else ():
            form, name, annotation, default = written.type, written, None, None
            if form.endswith("_parameter"):
                annotation, default = (
                    written.child_by_field_name("type"),
                    written.child_by_field_name("value"),
                )
                name = written.children[0]
                form = name.type
            if form == "identifier":
                found.append(Parameter(self.text(name), kind, annotation, default))
            elif form.endswith("_splat_pattern"):
                found.append(Parameter(self.text(name.children[-1]), ParameterKind.REST))
            if form in ("list_splat_pattern", "keyword_separator"):
                kind = ParameterKind.KEYWORD
        return found

    def annotation(self, node: Node | None) -> ast.expr | None:
        """Most are written many times in a file, and lowered once."""
        if node is None:
            return None
        written = self._bytewise[node.start_byte : node.end_byte]
        if written not in self._annotations:
            self._annotations[written] = self.expression(node)
        return self._annotations[written]

    def expressions(self, nodes: Iterable[Node]) -> list[ast.expr]:
        return [self.expression(node) for node in nodes]

    def expression(self, node: Node) -> ast.expr:
        match kind := node.type:
            case "identifier":
                return ast.Name(self.text(node))
            case "type" | "parenthesized_expression":
                return self.expression(parts(node)[0])
            case "attribute" | "member_type":
                owner, name = parts(node)
                return ast.Attribute(self.expression(owner), self.text(name))
            case "call":
                return self.call(node)
            case "string" | "concatenated_string":
                return self._string(node)
            case "subscript" | "generic_type":
                owner, *indices = parts(node)
                inside = self.expressions(indices if kind == "subscript" else parts(indices[0]))
                return ast.Subscript(self.expression(owner), ast.Tuple(inside) if inside[1:] else inside[0])
            case "list" | "list_pattern":
                return ast.List(self.expressions(parts(node)))
            case "tuple" | "tuple_pattern" | "expression_list" | "pattern_list":
                return ast.Tuple(self.expressions(parts(node)))
            case "set":
                return ast.Set(self.expressions(parts(node)))
            case "list_splat":
                return ast.Starred(self.expression(parts(node)[0]))
            case "not_operator":
                return ast.UnaryOp(ast.Not(), self.expression(parts(node)[0]))
            case "binary_operator" | "union_type" | "boolean_operator" | "comparison_operator":
                return self._operation(node)
            case "true" | "false" | "none" | "ellipsis":
                return ast.Constant(_SINGLETONS[kind])
            case "integer" | "float":
                with suppress(ValueError):
                    return ast.Constant(
                        int(self.text(node), 0) if kind == "integer" else float(self.text(node))
                    )
        return Other(self, node)

    def call(self, node: Node) -> ast.Call:
        call = ast.Call(self.expression(node.children[0]), *self._arguments(node.children[-1]))
        call.lineno, call.end_lineno = node.start_point[0] + 1, node.end_point[0] + 1
        return call

    def _operation(self, node: Node) -> ast.expr:
        sign = next(child.type for child in node.children if not child.is_named)
        if sign not in ("+", "|", "and", "or", "is", "is not") or len(operands := parts(node)) > 2:
            return Other(self, node)
        left, right = self.expressions(operands)
        if sign in ("+", "|"):
            return ast.BinOp(left, ast.Add() if sign == "+" else ast.BitOr(), right)
        if sign in ("and", "or"):
            return ast.BoolOp(ast.And() if sign == "and" else ast.Or(), [left, right])
        return ast.Compare(left, [ast.Is() if sign == "is" else ast.IsNot()], [right])

    def _arguments(self, node: Node | None) -> tuple[list[ast.expr], list[ast.keyword]]:
        positional, keywords = [], []
        for given in [] if not node else parts(node) if node.type == "argument_list" else [node]:
            if given.type in ("keyword_argument", "dictionary_splat"):
                name = self.text(given.children[0]).strip("*")
                keywords.append(ast.keyword(name or None, self.expression(given.children[-1])))
            else:
                positional.append(self.expression(given))
        return positional, keywords

    def _string(self, node: Node) -> ast.expr:
        pieces: list[str | ast.expr] = []
        for string in [node] if node.type == "string" else parts(node):
            opener, *inside, closer = string.children
            prefix = self.text(opener).lower()
            if "b" in prefix or "t" in prefix:
                return Other(self, node)
            done = opener.end_byte
            for stop in [*(child for child in inside if child.type == "interpolation"), closer]:
                # In a raw string, the closer takes in the backslashes before it.
                end = stop.end_byte - len(prefix.lstrip("rfu")) if stop is closer else stop.start_byte
                text, done = self.code[done:end].decode(errors="replace"), stop.end_byte
                text = text.replace("{{", "{").replace("}}", "}") if "f" in prefix else text
                pieces.append(text if "r" in prefix else _ESCAPE.sub(_unescaped, text))
                if stop is not closer:
                    pieces.append(ast.FormattedValue(self.expression(field(stop, "expression")), -1))
        texts = [piece for piece in pieces if isinstance(piece, str)]
        if len(texts) == len(pieces):
            return ast.Constant("".join(texts))
        return ast.JoinedStr([ast.Constant(piece) if isinstance(piece, str) else piece for piece in pieces])


def _unescaped(escape: re.Match[str]) -> str:
    return escape[0].encode().decode("unicode_escape", "replace")


def parameters_of(function: str) -> list[Parameter] | None:
    """Those of the function that the text starts with; None if there is none that can be read."""
    with suppress(SyntaxError, RecursionError, TimeoutError):
        first = next(iter(Source(function).statements()), None)
        return first.parameters if isinstance(first, Definition) else None
    return None
