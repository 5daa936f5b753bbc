"""Turns tree-sitter's C++ expressions into steps, with local names already replaced."""

import re
from collections.abc import Callable
from functools import cache
from typing import ClassVar

from tree_sitter import Node

from opwalk import profile
from opwalk.guards import OTHERWISE, WHEN, Clauses
from opwalk.read.cpp.dialects import LAUNCH_MARK
from opwalk.read.cpp.heads import type_text
from opwalk.read.cpp.lexical import blank_angles, readable, split_commas, string_value
from opwalk.read.facts import Operand, Step, StepCode
from opwalk.traits import EdgeTrait

PRIMITIVE = re.compile(
    r"(?:(?:std::)?(?:u?int\d*(?:_t)?|s?size_t|ptrdiff_t|unsigned|long|short|char|bool|float|double|void"
    r"|scalar_t|accscalar_t|opmath_t|index_t|\?) ?)+\**"
)
_CHECK = re.compile(profile.CHECK_MACROS)
_DTYPE_SWITCH = re.compile(profile.DTYPE_SWITCH_MACROS)
_WORD = re.compile(r"(?<![\w:])\w+")
_CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"})
IDENTITIES = frozenset({"std::move", "std::forward", "std::as_const", "std::ref", "std::cref"})
_COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!="})
_CLAUSE_CHARS = 200


@cache
def is_primitive(operand: str) -> bool:
    return PRIMITIVE.fullmatch(operand) is not None


@cache
def _macro_role(name: str) -> str:
    return "check" if _CHECK.fullmatch(name) else "dtypes" if _DTYPE_SWITCH.fullmatch(name) else ""


class Local:
    """A variable: what it holds, the steps that gave it a value, and the statements that were handed it."""

    __slots__ = ("assigned", "handed_to", "operand")

    def __init__(self, operand: Operand) -> None:
        self.operand = operand
        self.assigned: list[int] = []
        self.handed_to: list[int] = []


class ExpressionReader:
    def __init__(self, source: str, first_line: int) -> None:
        self.source = source
        self.first_line = first_line
        self.steps: list[Step] = []
        self.traits: list[int] = []
        self.locals: dict[str, Local] = {}
        self.type_aliases: dict[str, str] = {}
        self.mentioned: list[Local] = []
        self.clauses: Clauses = ()
        self.context = 0
        self.computes = False

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte]

    def clause_text(self, node: Node) -> str:
        text = readable(self.text(node))
        return text if len(text) <= _CLAUSE_CHARS else text[:_CLAUSE_CHARS] + "…"

    def type_of(self, written: str) -> str:
        text = type_text(written)
        aliases = self.type_aliases
        return _WORD.sub(lambda word: aliases.get(word[0], word[0]), text) if aliases else text

    def emit(
        self,
        code: int,
        node: Node,
        name: str = "",
        subject: Operand = None,
        arguments: tuple[Operand, ...] = (),
        template_arguments: tuple[str, ...] = (),
    ) -> int:
        line = self.first_line + node.start_point[0]
        self.steps.append((code, line, name, subject, arguments, template_arguments, self.clauses))
        self.traits.append(self.context)
        return len(self.traits) - 1

    def value(self, node: Node | None) -> Operand:
        if node is None:
            return None
        handler = self.HANDLERS.get(node.type)
        return handler(self, node) if handler else self.other(node)

    def other(self, node: Node) -> Operand:
        """Whatever is not understood, syntax errors included, may still hold calls."""
        result = None
        for child in node.named_children:
            result = self.value(child)
        return (
            result
            if node.type in ("parenthesized_expression", "comma_expression", "condition_clause")
            else None
        )

    def within(self, trait: int, node: Node | None) -> Operand:
        outer = self.context
        self.context |= trait
        result = self.value(node)
        self.context = outer
        return result

    def arguments(self, listed: Node | None, trait: int = EdgeTrait.ARGUMENT) -> tuple[Operand, ...]:
        if listed is None:
            return ()
        outer = self.context
        self.context |= trait
        operands = tuple([self.value(child) for child in listed.named_children])
        self.context = outer
        return operands

    def split_name(self, written: str) -> tuple[str, tuple[str, ...]]:
        """A name without template arguments, and the arguments of its last part that has some."""
        if "<" not in written:
            name, listed = "".join(written.split()), ""
        else:
            flat = blank_angles(written)
            name = "".join(re.sub(r"< *>|\btemplate\b", "", flat).split())
            listed = written[flat.rfind("<") + 1 : flat.rfind(">")]
        first, separator, rest = name.partition("::")
        if first in self.type_aliases:
            name = self.type_aliases[first].partition("<")[0] + separator + rest
        return name, tuple(map(self.type_of, split_commas(listed))) if listed else ()

    def _identifier(self, node: Node) -> Operand:
        name = self.source[node.start_byte : node.end_byte]
        local = self.locals.get(name)
        if local is not None:
            self.mentioned.append(local)
            return local.operand
        if name == LAUNCH_MARK:
            return LAUNCH_MARK
        return None if name in self.type_aliases else self.emit(StepCode.NAME, node, name)

    def _qualified(self, node: Node) -> Operand:
        name, template_arguments = self.split_name(self.text(node))
        return self.emit(StepCode.NAME, node, name, None, (), template_arguments)

    def _call(self, node: Node) -> Operand:
        children = node.named_children
        callee, listed = children[0], children[-1]
        kind = callee.type
        if kind == "field_expression":
            first_step = len(self.steps)
            subject, field = self._receiver(callee)
            name, template_arguments = self.split_name(self.text(field))
            if name in profile.READOUT_METHODS:
                for at in range(first_step, len(self.steps)):
                    self.traits[at] |= EdgeTrait.CONDITION
            arguments = self.arguments(listed)
            return self.emit(StepCode.METHOD, field, name, subject, arguments, template_arguments)
        written = self.text(callee)
        if kind == "primitive_type":
            self.arguments(listed)
            return written
        if kind not in ("identifier", "qualified_identifier", "template_function") or written in self.locals:
            subject = self.value(callee)
            return self._emit_call(StepCode.INVOKE, node, "", subject, self.arguments(listed), ())
        name, template_arguments = (written, ()) if kind == "identifier" else self.split_name(written)
        if name in self.type_aliases:
            return self.construct(node, self.type_aliases[name], listed)
        if name in IDENTITIES or name in profile.TRANSPARENT_MACROS or name in _CASTS:
            operands = self.arguments(listed, 0)
            is_cast = name in _CASTS and template_arguments and "(" not in template_arguments[0]
            return template_arguments[0] if is_cast else operands[0] if operands else None
        if name in profile.OPERATOR_MACROS:
            flat_name = "_".join(self.text(part) for part in listed.named_children)
            return self.emit(StepCode.NAME, node, f"at::_ops::{flat_name}::call")
        if role := _macro_role(name):
            self.computes |= role == "dtypes"
            return self._macro(name, role, listed)
        return self._emit_call(StepCode.CALL, node, name, None, self.arguments(listed), template_arguments)

    def _macro(self, name: str, role: str, listed: Node) -> Operand:
        if role == "dtypes":
            self.arguments(listed, 0)
        elif listed.named_child_count == 1 and name.endswith("CHECK"):
            # A status check around one call, as in `CUDA_CHECK(cudaMemcpy(...))`: that call is the work.
            if (
                isinstance(checked := self.arguments(listed, 0)[0], int)
                and self.steps[checked][0] == StepCode.CALL
            ):
                self.traits[checked] |= EdgeTrait.STATEMENT
        elif name.isupper() or name.islower():
            self.arguments(listed, EdgeTrait.CHECK)
        else:
            self.arguments(listed)
        return None

    def _emit_call(
        self,
        code: int,
        node: Node,
        name: str,
        subject: Operand,
        arguments: tuple[Operand, ...],
        template_arguments: tuple[str, ...],
    ) -> int:
        launched = bool(arguments) and arguments[0] == LAUNCH_MARK
        step = self.emit(code, node, name, subject, arguments[launched:], template_arguments)
        if launched:
            self.traits[step] |= EdgeTrait.LAUNCH
        return step

    def _receiver(self, node: Node) -> tuple[Operand, Node]:
        children = node.children
        subject = self.within(EdgeTrait.ARGUMENT, children[0])
        if children[1].type == "->" and subject is not None:
            subject = self.emit(StepCode.POINTEE, node, "", subject)
        return subject, children[-1]

    def _field(self, node: Node) -> Operand:
        subject, field = self._receiver(node)
        return None if subject is None else self.emit(StepCode.FIELD, field, self.text(field), subject)

    def construct(self, node: Node, type_name: str, listed: Node | None) -> Operand:
        arguments = self.arguments(listed)
        if is_primitive(type_name):
            return type_name
        return self.emit(StepCode.CONSTRUCT, node, type_name, None, arguments)

    def _literal_object(self, node: Node) -> Operand:
        named = node.child_by_field_name("type")
        listed = node.child_by_field_name("value") or node.child_by_field_name("arguments")
        if named is None:
            return self.other(node)
        type_name = self.type_of(self.text(named))
        made = self.construct(node, type_name, listed)
        return f"{type_name}*" if node.type == "new_expression" else made

    def _cast(self, node: Node) -> Operand:
        children = node.named_children
        operand = self.value(children[-1])
        is_name = isinstance(operand, int) and self.steps[operand][0] == StepCode.NAME
        is_text = isinstance(operand, int) and self.steps[operand][0] == StepCode.STRING
        target = self.type_of(self.text(children[0]))
        return operand if is_text or (is_name and not is_primitive(target)) else target

    def _operator(self, node: Node, sign: str, *operands: Operand) -> Operand:
        """Built-in arithmetic calls nothing, so it needs no step."""
        for operand in operands:
            if operand.__class__ is int or (isinstance(operand, str) and not is_primitive(operand)):
                return self.emit(StepCode.OPERATOR, node, sign, None, operands)
        if None in operands:
            return None
        if sign == "[]":
            return str(operands[0]).removesuffix("*")
        return "bool" if sign in _COMPARISONS else "double" if "double" in operands else operands[0]

    def _binary(self, node: Node) -> Operand:
        children = node.children
        if len(children) != 3:
            return self.other(node)
        left, sign, right = self.value(children[0]), children[1].type, self.value(children[2])
        return "bool" if sign in ("&&", "||", "and", "or") else self._operator(children[1], sign, left, right)

    def _unary(self, node: Node) -> Operand:
        children = node.children
        sign, operand = children[0].type, self.value(children[-1])
        if sign in ("!", "not"):
            return "bool"
        if sign == "&":
            return f"{operand}*" if isinstance(operand, str) else operand
        if sign == "*":
            return None if operand is None else self.emit(StepCode.POINTEE, node, "", operand)
        return self._operator(node, sign, operand)

    def _subscript(self, node: Node) -> Operand:
        children = node.named_children
        return self._operator(node, "[]", self.value(children[0]), *self.arguments(children[-1]))

    def _assignment(self, node: Node) -> Operand:
        children = node.children
        if len(children) != 3:
            return self.other(node)
        first_mention = len(self.mentioned)
        left = self.value(children[0])
        targets = self.mentioned[first_mention:]
        right = self.value(children[2])
        if children[1].type != "=":
            return self._operator(node, children[1].type, left, right)
        if isinstance(right, int):
            for local in targets:
                local.assigned.append(right)
        return left

    def _conditional(self, node: Node) -> Operand:
        children, outer = node.named_children, self.clauses
        self.within(EdgeTrait.CONDITION, children[0])
        condition, arms = self.clause_text(children[0]), []
        for mark, arm in zip((WHEN, OTHERWISE), children[1:], strict=False):
            self.clauses = (*outer, mark + condition)
            arms.append(self.value(arm))
        self.clauses = outer
        return self.emit(StepCode.EITHER, node, "", None, tuple(arms))

    def _braces(self, node: Node) -> Operand:
        return self.emit(StepCode.BRACES, node, "", None, self.arguments(node, 0))

    def _string(self, node: Node) -> Operand:
        if self.context & EdgeTrait.CHECK:
            return "std::string"
        return self.emit(StepCode.STRING, node, string_value(self.text(node))[:2000])

    def _number(self, node: Node) -> Operand:
        written = self.text(node)
        return "double" if "." in written or "e-" in written else "int"

    HANDLERS: ClassVar[dict[str, Callable[..., Operand]]] = {
        "identifier": _identifier,
        "qualified_identifier": _qualified,
        "template_function": _qualified,
        "call_expression": _call,
        "field_expression": _field,
        "compound_literal_expression": _literal_object,
        "new_expression": _literal_object,
        "cast_expression": _cast,
        "binary_expression": _binary,
        "unary_expression": _unary,
        "pointer_expression": _unary,
        "subscript_expression": _subscript,
        "assignment_expression": _assignment,
        "conditional_expression": _conditional,
        "initializer_list": _braces,
        "string_literal": _string,
        "concatenated_string": _string,
        "number_literal": _number,
        "this": lambda self, node: "this",
        "true": lambda self, node: "bool",
        "false": lambda self, node: "bool",
        "null": lambda self, node: "nullptr_t",
        "char_literal": lambda self, node: "char",
        "sizeof_expression": lambda self, node: "size_t",
        "update_expression": lambda self, node: None,
        "decltype": lambda self, node: None,
        "static_assert_declaration": lambda self, node: None,
    }
