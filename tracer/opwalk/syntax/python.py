"""Lowers Python to the small tree."""

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import reduce

from tree_sitter import Node

from opwalk.read.trees import parse_python, text_of
from opwalk.syntax import tree as t

_CONSTANTS = {"true": True, "false": False, "none": None, "ellipsis": ...}
_JUMPS = {
    "return_statement": t.Jump.RETURN,
    "break_statement": t.Jump.BREAK,
    "continue_statement": t.Jump.CONTINUE,
}
_TUPLES = ("tuple", "expression_list", "pattern_list", "tuple_pattern", "list_pattern")
_SHAPES = {**dict.fromkeys(_TUPLES, t.Shape.TUPLE), "list": t.Shape.LIST, "set": t.Shape.LIST}


def lower_statement(code: str, line: int) -> t.Syntax:
    """The first statement of `code`, which may be indented."""
    is_indented = code[:1].isspace()
    whole = ("if 1:\n" * is_indented + code).encode(errors="replace")
    first = parse_python(whole).named_children[0]
    lowered = _Lowering(line - is_indented).any(first)
    if is_indented and isinstance(lowered, t.If) and isinstance(lowered.then, t.Block):
        return lowered.then.statements[0]
    return lowered


def lower_module(code: str) -> t.Syntax:
    """As the index read it: a statement with a syntax error is left out."""
    from opwalk.read.python.parsing import parse  # most traces need no whole module

    return _Lowering(1).block(1, parse(code).root)


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def _field(node: Node, name: str) -> Node:
    if (found := node.child_by_field_name(name)) is None:
        raise SyntaxError(name)
    return found


class _Lowering:
    """A method for each kind of tree-sitter node, given its line and the node."""

    def __init__(self, first_line: int) -> None:
        self._first_line = first_line

    def any(self, node: Node) -> t.Syntax:
        line, kind = self._first_line + node.start_point.row, node.type
        if kind in _CONSTANTS:
            return t.Constant(line, node, _CONSTANTS[kind])
        if kind in _SHAPES:
            return t.Group(line, node, _SHAPES[kind], self._each(node))
        if kind in _JUMPS:
            return t.Leave(line, node, _JUMPS[kind], next(iter(self._each(node)), None))
        lower: Callable[[int, Node], t.Syntax] | None = getattr(self, kind, None)
        with suppress(SyntaxError, IndexError, ValueError):
            if lower:
                return lower(line, node)
        return t.Opaque(line, node, [])

    def _each(self, node: Node) -> list[t.Syntax]:
        return [self.any(child) for child in _parts(node)]

    def _of(self, node: Node, field: str) -> t.Syntax:
        return self.any(_field(node, field))

    def identifier(self, line: int, node: Node) -> t.Syntax:
        return t.Name(line, node, text_of(node))

    def integer(self, line: int, node: Node) -> t.Syntax:
        return t.Constant(line, node, ast.literal_eval(text_of(node)))

    float = integer

    def string(self, line: int, node: Node) -> t.Syntax:
        if not any(child.type == "interpolation" for child in node.children):
            return t.Constant(line, node, ast.literal_eval(text_of(node).lstrip("fF")))
        pieces = [
            self._of(part, "expression")
            if part.type == "interpolation"
            else t.Constant(line, part, text_of(part))
            for part in node.children[1:-1]
        ]
        return t.Group(line, node, t.Shape.TEXT, pieces)

    def concatenated_string(self, line: int, node: Node) -> t.Syntax:
        return t.Group(line, node, t.Shape.TEXT, self._each(node))

    def dictionary(self, line: int, node: Node) -> t.Syntax:
        items = [self._of(pair, side) for pair in _parts(node) for side in ("key", "value")]
        return t.Group(line, node, t.Shape.PAIRS, items)

    def parenthesized_expression(self, line: int, node: Node) -> t.Syntax:
        parts = self._each(node)
        return parts[0] if len(parts) == 1 else t.Group(line, node, t.Shape.TUPLE, parts)

    def expression_statement(self, line: int, node: Node) -> t.Syntax:
        is_docstring = node.children[0].type == "string"
        return t.Opaque(line, node, []) if is_docstring else self.parenthesized_expression(line, node)

    def attribute(self, line: int, node: Node) -> t.Syntax:
        name = _field(node, "attribute")
        return t.Member(
            self._first_line + name.start_point.row, node, self._of(node, "object"), text_of(name)
        )

    def call(self, line: int, node: Node) -> t.Syntax:
        listed = _field(node, "arguments")
        arguments = self._each(listed) if listed.type == "argument_list" else [self.any(listed)]
        return t.Call(line, node, self._of(node, "function"), arguments)

    def keyword_argument(self, line: int, node: Node) -> t.Syntax:
        return t.Keyword(line, node, text_of(_field(node, "name")), self._of(node, "value"))

    def list_splat(self, line: int, node: Node) -> t.Syntax:
        return t.Spread(line, node, self._each(node)[0])

    dictionary_splat = list_splat_pattern = list_splat

    def subscript(self, line: int, node: Node) -> t.Syntax:
        subject, *indices = self._each(node)
        index = indices[0] if len(indices) == 1 else t.Group(line, node, t.Shape.TUPLE, indices)
        return t.Item(line, node, subject, index)

    def slice(self, line: int, node: Node) -> t.Syntax:
        bounds: list[t.Syntax] = [t.Constant(line, node, None)] * 3
        for at, child in enumerate(node.children):
            if child.is_named:
                bounds[sum(before.type == ":" for before in node.children[:at])] = self.any(child)
        return t.Group(line, node, t.Shape.SLICE, bounds)

    def unary_operator(self, line: int, node: Node) -> t.Syntax:
        return t.Unary(line, node, node.children[0].type, self._of(node, "argument"))

    not_operator = unary_operator

    def binary_operator(self, line: int, node: Node) -> t.Syntax:
        return t.Binary(
            line, node, _field(node, "operator").type, self._of(node, "left"), self._of(node, "right")
        )

    boolean_operator = binary_operator

    def comparison_operator(self, line: int, node: Node) -> t.Syntax:
        operands, signs = self._each(node), [sign.type for sign in node.children_by_field_name("operators")]
        pairs = [t.Binary(line, node, *parts) for parts in zip(signs, operands, operands[1:], strict=False)]
        return reduce(lambda left, right: t.Binary(line, node, "and", left, right), pairs)

    def conditional_expression(self, line: int, node: Node) -> t.Syntax:
        if_true, test, if_false = self._each(node)
        return t.Choice(line, node, test, if_true, if_false)

    def assignment(self, line: int, node: Node) -> t.Syntax:
        sign = _field(node, "operator").type[:-1] if node.type == "augmented_assignment" else ""
        return t.Assignment(line, node, self._of(node, "left"), self._of(node, "right"), sign)

    augmented_assignment = assignment

    def named_expression(self, line: int, node: Node) -> t.Syntax:
        return t.Assignment(line, node, self._of(node, "name"), self._of(node, "value"))

    def list_comprehension(self, line: int, node: Node) -> t.Syntax:
        item, *clauses = _parts(node)
        made, tests, flattens = self.any(item), list[t.Syntax](), False
        for clause in reversed(clauses):
            if clause.type == "if_clause":
                tests.insert(0, self._each(clause)[0])
                continue
            target, items = self._of(clause, "left"), self._of(clause, "right")
            makes_pairs = item.type == "pair" and clause == clauses[0]
            made = t.Comprehension(line, node, made, target, items, tests, flattens, makes_pairs)
            tests, flattens = [], True
        return made

    generator_expression = set_comprehension = dictionary_comprehension = list_comprehension

    def pair(self, line: int, node: Node) -> t.Syntax:
        return t.Group(line, node, t.Shape.TUPLE, self._each(node))

    def _parameters(self, node: Node) -> list[t.Parameter]:
        listed = node.child_by_field_name("parameters")
        parameters = []
        for each in _parts(listed) if listed else ():
            name = each if "splat" in each.type else (each.named_children or [each])[0]
            default = each.child_by_field_name("value")
            annotation = each.child_by_field_name("type")
            if not each.type.endswith("separator"):
                written = text_of(annotation) if annotation else ""
                parameters.append(t.Parameter(text_of(name), written, default and self.any(default)))
        return parameters

    def function_definition(self, line: int, node: Node) -> t.Syntax:
        function = t.Function(line, node, self._parameters(node), self._of(node, "body"))
        return t.Assignment(line, node, self._of(node, "name"), function)

    def decorated_definition(self, line: int, node: Node) -> t.Syntax:
        return self._of(node, "definition")

    def block(self, line: int, node: Node) -> t.Syntax:
        return t.Block(line, node, lambda: self._each(node))

    def if_statement(self, line: int, node: Node) -> t.Syntax:
        otherwise: t.Syntax | None = None
        for clause in reversed([node, *node.children_by_field_name("alternative")]):
            if clause.type == "else_clause":
                otherwise = self._of(clause, "body")
            else:
                test = self._of(clause, "condition")
                otherwise = t.If(test.line, clause, test, self._of(clause, "consequence"), otherwise)
        return otherwise or t.Opaque(line, node, [])

    def while_statement(self, line: int, node: Node) -> t.Syntax:
        return t.Loop(line, node, self._of(node, "condition"), self._of(node, "body"))

    def for_statement(self, line: int, node: Node) -> t.Syntax:
        return t.Each(line, node, *(self._of(node, field) for field in ("left", "right", "body")))

    def with_statement(self, line: int, node: Node) -> t.Syntax:
        return self._of(node, "body")

    def try_statement(self, line: int, node: Node) -> t.Syntax:
        def clauses(kind: str) -> list[t.Syntax]:
            return [self.any(each.children[-1]) for each in node.children if each.type == f"{kind}_clause"]

        return t.Try(
            line, node, self._of(node, "body"), clauses("except"), clauses("else"), clauses("finally")
        )

    def match_statement(self, line: int, node: Node) -> t.Syntax:
        """Patterns are not understood, so any case may run."""
        return t.Opaque(line, node, [self._of(case, "consequence") for case in _parts(_field(node, "body"))])

    def raise_statement(self, line: int, node: Node) -> t.Syntax:
        thrown = self._each(node)
        return t.Throw(
            line, node, thrown[0].arguments[:1] if thrown and isinstance(thrown[0], t.Call) else []
        )

    def assert_statement(self, line: int, node: Node) -> t.Syntax:
        test, *message = self._each(node)
        return t.If(line, node, t.Unary(line, node, "not", test), t.Throw(line, node, message))

    def global_statement(self, line: int, node: Node) -> t.Syntax:
        """A local that starts as the global does."""
        return t.Sequence(line, node, [t.Assignment(line, node, name, name) for name in self._each(node)])

    def import_statement(self, line: int, node: Node) -> t.Syntax:
        origin = node.child_by_field_name("module_name")
        imports: list[t.Syntax] = []
        for each in node.children_by_field_name("name"):
            name, _, alias = (part.strip() for part in text_of(each).partition(" as "))
            path = (text_of(origin), name) if origin else (name if alias else name.partition(".")[0],)
            imports.append(t.Import(line, each, alias or path[-1], path))
        return t.Sequence(line, node, imports)

    import_from_statement = import_statement


def _lambda(self: _Lowering, line: int, node: Node) -> t.Syntax:
    return t.Function(
        line, node, self._parameters(node), t.Leave(line, node, t.Jump.RETURN, self._of(node, "body"))
    )


setattr(_Lowering, "lambda", _lambda)  # a keyword, so it cannot be written as a method
