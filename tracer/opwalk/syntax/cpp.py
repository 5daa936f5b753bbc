"""Lowers masked and expanded C++ to the small tree."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from tree_sitter import Node

from opwalk.read import _native
from opwalk.read.cpp.lexical import string_value
from opwalk.read.trees import parse_cpp, text_of
from opwalk.syntax import tree as t

_CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"})
_LOGIC = {"&&": "and", "||": "or", "!": "not"}
_CONSTANTS = {"true": True, "false": False, "null": None}
_JUMPS = {
    "return_statement": t.Jump.RETURN,
    "break_statement": t.Jump.BREAK,
    "continue_statement": t.Jump.CONTINUE,
}
_ESCAPED = {"\\n": "\n", "\\t": "\t", "\\0": "\0"}
_QUOTED = re.compile(r""""(?:\\.|[^"\\\n])*+"|'[^\W_]'|'([^\\'\n]|\\[nt0])'""")
_SIGN = re.compile(r"'(?:[^\w\\'\n]|_|\\[nt0])'")
_PARAMETER = re.compile(r"(.*?[\s*&>.])(\w+)\s*((?:\[[^\]]*\]\s*)*)", re.S)


def _parsed(code: str) -> Node:
    return parse_cpp(code.encode())


def _text(node: Node | None) -> str:
    return " ".join(text_of(node).split())


def _field(node: Node, name: str) -> Node:
    if (found := node.child_by_field_name(name)) is None:
        raise SyntaxError(name)
    return found


@lru_cache(maxsize=8192)
def split_template(written: str) -> tuple[str, tuple[str, ...]]:
    """`a::b::c` and `(T,)` for `a::b<T>::c`."""
    written = re.sub(r"\b(template|typename) ", "", written)
    if written.startswith("operator()<"):
        return "operator()", split_template(written.replace("operator()", "call", 1))[1]
    flat = _native.blank_angles(written) if "operator" not in written else ""
    if "<" not in flat or ">" not in flat:
        return written.replace(" ", ""), ()
    listed = written[flat.rfind("<") + 1 : flat.rfind(">")]
    return re.sub(r"< *>| ", "", flat), tuple(
        part.strip() for part in _native.split_commas(listed) if part.strip()
    )


def spell_characters(text: str) -> str:
    """Masking keeps only the letters and digits of a character literal, so `','` becomes `'x2c'`."""
    if not _SIGN.search(text):
        return text
    return _QUOTED.sub(lambda m: f"'x{ord(_ESCAPED.get(m[1], m[1])):x}'" if m[1] else m[0], text)


def lower_function(parameters: str, rest: str, line: int) -> t.Function | None:
    """`rest` runs from the parameters' `)`, which is on `line`, to the end of the body."""
    lowering = _Lowering(line)
    root = _parsed(f"F::F(){rest}")
    definition = next((n for n in root.children if n.type == "function_definition"), None)
    if definition is None:
        return None
    listed = next((n.named_children for n in definition.children if n.type == "field_initializer_list"), [])
    initializers = [
        (split_template(_text(n.children[0]))[0], lowering.each(n.children[-1].named_children))
        for n in listed
    ]
    body = lowering.any(definition.child_by_field_name("body") or definition.children[-1])
    return t.Function(line, definition, lower_parameters(parameters, line), body, "", initializers)


def lower_parameters(listed: str, line: int) -> list[t.Parameter]:
    parameters = []
    for written in _native.split_commas(listed) if listed.strip() not in ("", "void") else ():
        at = _native.blank_angles(written).find("=")
        declared = " ".join((written if at < 0 else written[:at]).split())
        named = _PARAMETER.fullmatch(declared)
        if named and named[1].strip() in ("const", "unsigned", "struct"):
            named = None
        type_text, name = (
            (named[1].strip() + "*" * named[3].count("["), named[2]) if named else (declared, "")
        )
        default = lower_expression(written[at + 1 :], line) if at >= 0 else None
        parameters.append(t.Parameter("*" * ("..." in type_text) + name, type_text, default))
    return parameters


@lru_cache(maxsize=4096)
def lower_expression(code: str, line: int = 0) -> t.Syntax:
    (lowered, *_) = _arguments(code, line) or [lower_statements("", line)]
    return lowered


def _arguments(code: str, line: int) -> list[t.Syntax]:
    match lower_statements(f"return f({code});", line).statements:
        case [t.Leave(value=t.Call(arguments=arguments))]:
            return arguments
    return [t.Opaque(line, lower_statements("", line).origin, [])]


def lower_statements(code: str, line: int) -> t.Block:
    root = _parsed(f"void f(){{{code}}}")
    body = root.children[0].child_by_field_name("body") or root
    return _Lowering(line).compound_statement(line, body)


class _Lowering:
    """A method for each kind of tree-sitter node, given its line and the node."""

    def __init__(self, first_line: int) -> None:
        self._first_line = first_line

    def any(self, node: Node) -> t.Syntax:
        line, kind = self._first_line + node.start_point.row, node.type
        lower: Callable[[int, Node], t.Syntax] | None = getattr(self, kind, None)
        if kind in _CONSTANTS:
            return t.Constant(line, node, _CONSTANTS[kind])
        if kind in _JUMPS:
            return t.Leave(line, node, _JUMPS[kind], *self.each(node.named_children[:1]))
        with suppress(SyntaxError, IndexError, ValueError):
            if lower and (kind.endswith("statement") or not any(child.is_error for child in node.children)):
                return lower(line, node)
        return t.Opaque(line, node, self.each(node.named_children))

    def each(self, nodes: list[Node]) -> list[t.Syntax]:
        return [self.any(node) for node in nodes]

    def _of(self, node: Node, field: str) -> t.Syntax:
        return self.any(_field(node, field))

    def _maybe(self, node: Node, field: str) -> t.Syntax | None:
        return (found := node.child_by_field_name(field)) and self.any(found)

    def identifier(self, line: int, node: Node) -> t.Syntax:
        return t.Name(line, node, _text(node))

    def qualified_identifier(self, line: int, node: Node) -> t.Syntax:
        return t.Name(line, node, *split_template(_text(node)))

    this = primitive_type = type_identifier = identifier
    template_function = qualified_identifier

    def number_literal(self, line: int, node: Node) -> t.Syntax:
        written = _text(node).lower().replace("'", "")
        if re.fullmatch(r"[-+]?(0x[\da-f]+|0b[01]+|\d+)[ulz]*", written):
            digits = written.rstrip("ulz")
            return t.Constant(line, node, int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0))
        return t.Constant(line, node, float(written.rstrip("fl")))

    def string_literal(self, line: int, node: Node) -> t.Syntax:
        text = re.sub(
            r"\\(.)",
            lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]),
            string_value(_text(node)),
        )
        return t.Constant(line, node, text)

    concatenated_string = string_literal

    def char_literal(self, line: int, node: Node) -> t.Syntax:
        character = _text(node)[1:-1]
        if not character.isalnum():
            return t.Opaque(line, node, [])
        return t.Character(line, node, int(character[1:], 16) if character[1:] else ord(character))

    def parenthesized_expression(self, line: int, node: Node) -> t.Syntax:
        parts = self.each(node.named_children)
        return parts[0] if len(parts) == 1 else t.Sequence(line, node, parts)

    expression_statement = comma_expression = condition_clause = parenthesized_expression
    else_clause = init_statement = parenthesized_expression

    def attributed_statement(self, line: int, node: Node) -> t.Syntax:
        return self.any(node.named_children[-1])

    labeled_statement = attributed_statement

    def field_expression(self, line: int, node: Node) -> t.Syntax:
        subject, sign, name = node.children[0], node.children[1], node.children[-1]
        owner = self.any(subject)
        owner = t.Unary(owner.line, subject, "*", owner) if sign.type == "->" else owner
        return t.Member(self._first_line + name.start_point.row, node, owner, *split_template(_text(name)))

    def call_expression(self, line: int, node: Node) -> t.Syntax:
        callee, arguments = self._of(node, "function"), self.each(_field(node, "arguments").named_children)
        if isinstance(callee, t.Name) and callee.name in _CASTS and callee.template_arguments:
            return t.Conversion(line, node, callee.template_arguments[0], arguments)
        return t.Call(line, node, callee, arguments)

    def cast_expression(self, line: int, node: Node) -> t.Syntax:
        written, value = _field(node, "type"), self._of(node, "value")
        is_plain_name = [child.type for child in written.children] == ["type_identifier"]
        if is_plain_name and isinstance(value, t.Unary) and not _text(written).endswith("_t"):
            return t.Opaque(line, node, [value])  # as likely `(a) - b`
        return t.Conversion(line, node, _text(written), [value])

    def compound_literal_expression(self, line: int, node: Node) -> t.Syntax:
        return t.Conversion(line, node, _text(_field(node, "type")), [self._of(node, "value")])

    def sizeof_expression(self, line: int, node: Node) -> t.Syntax:
        measured = re.sub(r"^sizeof ?\(?|\)$", "", _text(node))
        return t.Call(line, node, t.Name(line, node, "sizeof", (measured,)), [])

    def alignof_expression(self, line: int, node: Node) -> t.Syntax:
        return t.Call(line, node, t.Name(line, node, "alignof", (_text(_field(node, "type")),)), [])

    def subscript_expression(self, line: int, node: Node) -> t.Syntax:
        index = node.children[-1].named_children
        return t.Item(line, node, self._of(node, "argument"), self.any(index[0]))

    def unary_expression(self, line: int, node: Node) -> t.Syntax:
        sign = node.children[0].type
        return t.Unary(line, node, _LOGIC.get(sign, sign), self._of(node, "argument"))

    pointer_expression = unary_expression

    def binary_expression(self, line: int, node: Node) -> t.Syntax:
        left, sign, right = node.children
        return t.Binary(line, node, _LOGIC.get(sign.type, sign.type), self.any(left), self.any(right))

    def update_expression(self, line: int, node: Node) -> t.Syntax:
        sign = _field(node, "operator")
        one = t.Constant(line, node, 1)
        return t.Assignment(
            line, node, self._of(node, "argument"), one, sign.type[0], sign == node.children[-1]
        )

    def assignment_expression(self, line: int, node: Node) -> t.Syntax:
        left, sign, right = node.children
        return t.Assignment(line, node, self.any(left), self.any(right), sign.type[:-1])

    def conditional_expression(self, line: int, node: Node) -> t.Syntax:
        return t.Choice(line, node, *(self._of(node, f) for f in ("condition", "consequence", "alternative")))

    def initializer_list(self, line: int, node: Node) -> t.Syntax:
        return t.Group(line, node, t.Shape.BRACES, self.each(node.named_children))

    def initializer_pair(self, line: int, node: Node) -> t.Syntax:
        return t.Keyword(line, node, _text(node.children[0]).lstrip("."), self._of(node, "value"))

    def parameter_pack_expansion(self, line: int, node: Node) -> t.Syntax:
        return t.Spread(line, node, self._of(node, "pattern"))

    def lambda_expression(self, line: int, node: Node) -> t.Syntax:
        head = node.child_by_field_name("declarator")
        parameters = lower_parameters(_text(head and head.child_by_field_name("parameters"))[1:-1], line)
        returns = next(
            (_text(n)[2:] for n in (head.children if head else ()) if n.type == "trailing_return_type"), ""
        )
        captures = re.findall(r"(\w+) ?= ?([^,\]]+)", _text(node.children[0]))
        parameters += [t.Parameter(name, "auto", lower_expression(code, line)) for name, code in captures]
        return t.Function(line, node, parameters, self._of(node, "body"), returns.strip())

    def compound_statement(self, line: int, node: Node) -> t.Block:
        return t.Block(line, node, lambda: self.each(node.named_children))

    def declaration(self, line: int, node: Node) -> t.Syntax:
        written = _text(_field(node, "type"))
        value = node.child_by_field_name("value")  # as a condition, it has its own
        declared = [
            self._declared(line, written, each, value) for each in node.children_by_field_name("declarator")
        ]
        return declared[0] if len(declared) == 1 else t.Sequence(line, node, [*declared])

    def _declared(self, line: int, written: str, node: Node, value: Node | None = None) -> t.Declaration:
        origin, arguments = node, None
        if node.type == "init_declarator":
            node, value = _field(node, "declarator"), _field(node, "value")
        while node.type not in ("identifier", "structured_binding_declarator"):
            if node.type == "function_declarator":  # `T object(a, b);` looks like a prototype
                arguments = _arguments(_text(_field(node, "parameters"))[1:-1], line)
            elif node.type == "array_declarator":
                size = _text(node.child_by_field_name("size"))
                written = f"std::array<{written}, {size}>" if size else f"std::vector<{written}>"
            written += {"pointer_declarator": "*", "reference_declarator": "&"}.get(node.type, "")
            node = node.child_by_field_name("declarator") or node.named_children[-1]
        names = [_text(name) for name in node.named_children] or [_text(node)]
        if value and value.type == "argument_list":
            arguments, value = self.each(value.named_children), None
        return t.Declaration(line, origin, written, names, value and self.any(value), arguments)

    def alias_declaration(self, line: int, node: Node) -> t.Syntax:
        return t.Alias(line, node, _text(_field(node, "name")), _text(_field(node, "type")))

    def type_definition(self, line: int, node: Node) -> t.Syntax:
        return t.Alias(line, node, _text(_field(node, "declarator")), _text(_field(node, "type")))

    def static_assert_declaration(self, line: int, node: Node) -> t.Syntax:
        return t.Requirement(line, node, self._of(node, "condition"))

    def using_declaration(self, line: int, node: Node) -> t.Syntax:
        return t.Opaque(line, node, [])

    struct_specifier = class_specifier = using_declaration

    def enum_specifier(self, line: int, node: Node) -> t.Syntax:
        """A local one with no name only numbers its constants."""
        constants: list[t.Syntax] = []
        following: t.Syntax = t.Constant(line, node, 0)
        for each in [] if node.child_by_field_name("name") else _field(node, "body").named_children:
            name = _text(_field(each, "name"))
            constants.append(
                t.Declaration(line, each, "int", [name], self._maybe(each, "value") or following)
            )
            following = t.Binary(line, each, "+", t.Name(line, each, name), t.Constant(line, each, 1))
        return t.Sequence(line, node, constants)

    def if_statement(self, line: int, node: Node) -> t.Syntax:
        *before, test = self.each(_field(node, "condition").named_children)
        if isinstance(test, t.Declaration):
            before, test = [*before, test], t.Name(line, test.origin, test.names[0])
        branch = t.If(line, node, test, self._of(node, "consequence"), self._maybe(node, "alternative"))
        return t.Block(line, node, lambda: [*before, branch]) if before else branch

    def while_statement(self, line: int, node: Node) -> t.Syntax:
        test, body = self._of(node, "condition"), self._of(node, "body")
        return t.Loop(line, node, test, body, tests_first=node.type == "while_statement")

    do_statement = while_statement

    def for_statement(self, line: int, node: Node) -> t.Syntax:
        loop = t.Loop(
            line, node, self._maybe(node, "condition"), self._of(node, "body"), self._maybe(node, "update")
        )
        start = self._maybe(node, "initializer")
        return t.Block(line, node, lambda: [start, loop]) if start else loop

    def for_range_loop(self, line: int, node: Node) -> t.Syntax:
        target = self._declared(line, _text(_field(node, "type")), _field(node, "declarator"))
        return t.Each(line, node, target, self._of(node, "right"), self._of(node, "body"))

    def switch_statement(self, line: int, node: Node) -> t.Syntax:
        cases = [case for case in self.each(_field(node, "body").named_children) if isinstance(case, t.Case)]
        return t.Switch(line, node, self._of(node, "condition"), cases)

    def case_statement(self, line: int, node: Node) -> t.Syntax:
        label = self._maybe(node, "value")
        return t.Case(
            line, node, label, t.Block(line, node, lambda: self.each(node.named_children[bool(label) :]))
        )

    def throw_statement(self, line: int, node: Node) -> t.Syntax:
        thrown = self.each(node.named_children)
        return t.Throw(line, node, thrown[0].arguments if thrown and isinstance(thrown[0], t.Call) else [])

    def try_statement(self, line: int, node: Node) -> t.Syntax:
        handlers = [self._of(each, "body") for each in node.children if each.type == "catch_clause"]
        return t.Try(line, node, self._of(node, "body"), handlers)
