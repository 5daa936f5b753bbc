"""Finds where a function asks for a kernel by name, and the ways in which it may spell that name."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce

from tree_sitter import Node

from opwalk.read.cpp.body import parse_body
from opwalk.read.cpp.dialect import Dialect
from opwalk.read.cpp.lexical import string_value
from opwalk.read.facts import KernelRequest, Parameter, Spelling
from opwalk.read.trees import text_of

Spellings = tuple[Spelling, ...]

_MOST_SPELLINGS = 64
_UNKNOWN: Spellings = ((None,),)
_EMPTY: Spellings = ((),)
_TEXT_TYPE = re.compile(r"string|String|\bchar\b")
_PASSES_ON = frozenset({"c_str", "str", "data", "string", "move", "stringWithUTF8String"})
_LEAVING = frozenset({"return_statement", "throw_statement", "continue_statement"})


def kernel_requests(
    dialect: Dialect, braced: str, first_line: int, parameters: Sequence[Parameter]
) -> tuple[KernelRequest, ...]:
    speller = _Speller(dialect, first_line, parameters)
    speller.value(parse_body(braced))
    return tuple(speller.requests)


def _joined(start: Spelling, end: Spelling) -> Spelling:
    if start and end and isinstance(last := start[-1], str) and isinstance(end[0], str):
        return (*start[:-1], last + end[0], *end[1:])
    return (*start, *end[1:]) if start[-1:] == end[:1] == (None,) else (*start, *end)


def _concatenated(starts: Spellings, ends: Spellings) -> Spellings:
    if len(starts) * len(ends) > _MOST_SPELLINGS:
        ends = _UNKNOWN
    return tuple(dict.fromkeys(_joined(start, end) for start in starts for end in ends))


def _either(choices: Iterable[Spellings]) -> Spellings:
    found = tuple(dict.fromkeys(spelling for choice in choices for spelling in choice))
    if len(found) <= _MOST_SPELLINGS:
        return found
    starts = dict.fromkeys(_joined(each[:1], (None,)) for each in found)
    return tuple(starts) if len(starts) <= _MOST_SPELLINGS else _UNKNOWN


def _leaves(statement: Node | None) -> bool:
    while statement and statement.type in ("compound_statement", "else_clause") and statement.named_children:
        statement = statement.named_children[-1]
    return statement is not None and statement.type in _LEAVING


class _Speller:
    """Runs a body for its strings alone. Every branch may be taken."""

    def __init__(self, dialect: Dialect, first_line: int, parameters: Sequence[Parameter]) -> None:
        self.requests: list[KernelRequest] = []
        self._dialect = dialect
        self._first_line = first_line
        self._texts: dict[str, Spellings] = {
            parameter.name: ((at,),)
            for at, parameter in enumerate(parameters)
            if _TEXT_TYPE.search(parameter.type)
        }

    def value(self, node: Node | None) -> Spellings:
        if node is None:
            return _UNKNOWN
        if rule := getattr(self, f"_{node.type}", None):
            spellings: Spellings = rule(node)
            return spellings
        parts = [self.value(child) for child in node.named_children]
        return parts[0] if node.type == "parenthesized_expression" and len(parts) == 1 else _UNKNOWN

    def _of(self, node: Node, field: str) -> Spellings:
        return self.value(node.child_by_field_name(field))

    def _identifier(self, node: Node) -> Spellings:
        return self._texts.get(text_of(node), _UNKNOWN)

    def _string_literal(self, node: Node) -> Spellings:
        text = string_value(text_of(node))
        return ((text,),) if text else _EMPTY

    _concatenated_string = _string_literal

    def _conditional_expression(self, node: Node) -> Spellings:
        self._of(node, "condition")
        return _either([self._of(node, "consequence"), self._of(node, "alternative")])

    def _binary_expression(self, node: Node) -> Spellings:
        left, right = self._of(node, "left"), self._of(node, "right")
        sign = text_of(node.child_by_field_name("operator"))
        if sign == "<<":
            stream: Node | None = node
            while stream and stream.type == "binary_expression":
                stream = stream.child_by_field_name("left")
            self._append(stream, [right])
        return _concatenated(left, right) if sign == "+" else _UNKNOWN

    def _assignment_expression(self, node: Node) -> Spellings:
        target, value = node.child_by_field_name("left"), self._of(node, "right")
        if text_of(node.child_by_field_name("operator")) != "=":
            self._append(target, [value])
        elif text_of(target) in self._texts:
            self._texts[text_of(target)] = value
        return value

    def _append(self, target: Node | None, parts: Iterable[Spellings]) -> None:
        if (name := text_of(target)) in self._texts:
            self._texts[name] = reduce(_concatenated, parts, self._texts[name])

    def _declaration(self, node: Node) -> Spellings:
        written = text_of(node.child_by_field_name("type"))
        for declarator in node.children_by_field_name("declarator"):
            given = declarator.child_by_field_name("value")
            if given and given.type in ("argument_list", "initializer_list") and given.named_child_count == 1:
                given = given.named_children[0]
            value = self.value(given) if given else _EMPTY if declarator.type == "identifier" else _UNKNOWN
            name = "".join(re.findall(r"\w+", text_of(declarator).replace("const", ""))[:1])
            if _TEXT_TYPE.search(written) or (written == "auto" and value != _UNKNOWN):
                self._texts[name] = value
            else:
                self._texts.pop(name, None)
        return _UNKNOWN

    def _expression_statement(self, node: Node) -> Spellings:
        for child in node.named_children:
            self.value(child)
            if child.type == "call_expression" and not self._is_understood(self._callee(child)):
                for argument in self._arguments(child):  # it may take the string by reference
                    if self._texts.get(text_of(argument)) == _EMPTY:
                        self._append(argument, [_UNKNOWN])
        return _UNKNOWN

    def _is_understood(self, name: str) -> bool:
        return bool(re.fullmatch(f"{self._dialect.appenders}|{self._dialect.kernel_lookups}", name))

    def _callee(self, call: Node) -> str:
        function = call.child_by_field_name("function")
        named = (function and function.child_by_field_name("field")) or function
        return text_of(named).partition("<")[0].rpartition("::")[2].strip()

    def _arguments(self, call: Node) -> list[Node]:
        listed = call.child_by_field_name("arguments")
        return listed.named_children if listed else []

    def _call_expression(self, node: Node) -> Spellings:
        name, listed = self._callee(node), self._arguments(node)
        function = node.child_by_field_name("function")
        subject = function and function.child_by_field_name("argument")
        own, arguments = self.value(subject or function), [*map(self.value, listed)]
        if re.fullmatch(self._dialect.kernel_lookups, name):
            self._request(name, node, arguments)
        elif listed and re.fullmatch(self._dialect.appenders, name):
            self._append(listed[0], arguments[1:])
        elif subject and name == "append":
            self._append(subject, arguments[:1])
        elif subject and text_of(subject) in self._texts and (name == "clear" or (name == "str" and listed)):
            is_stream_reset = name == "clear" and self._texts[text_of(subject)] != _UNKNOWN
            self._texts[text_of(subject)] = _EMPTY if is_stream_reset or not listed else arguments[0]
        elif name == "format" and arguments:
            return self._formatted(arguments[0], arguments[1:])
        elif name in _PASSES_ON:
            return own if subject else arguments[-1] if arguments else _EMPTY
        return _UNKNOWN

    def _request(self, lookup: str, call: Node, arguments: Sequence[Spellings]) -> None:
        name = next((each for each in arguments if each != _UNKNOWN), _UNKNOWN)
        function = call.child_by_field_name("function") or call
        self.requests.append(KernelRequest(lookup, self._first_line + function.end_point.row, name))

    def _formatted(self, forms: Spellings, arguments: Sequence[Spellings]) -> Spellings:
        if len(forms) != 1 or len(forms[0]) != 1 or not isinstance(form := forms[0][0], str):
            return _UNKNOWN
        parts: list[Spellings] = []
        for at, piece in enumerate(re.split(r"\{([^{}]*)\}", form)):
            if at % 2 == 0:
                parts.append(((piece,),) if piece else _EMPTY)
            else:
                position = int(piece) if piece.isdigit() else len(arguments) if piece else at // 2
                parts.append(arguments[position] if position < len(arguments) else _UNKNOWN)
        return reduce(_concatenated, parts)

    def _if_statement(self, node: Node) -> Spellings:
        self._of(node, "condition")
        return self._fork([[node.child_by_field_name(side)] for side in ("consequence", "alternative")])

    def _switch_statement(self, node: Node) -> Spellings:
        body = node.child_by_field_name("body")
        cases = [case.named_children for case in (body.named_children if body else ())]
        return self._fork([case for case in cases if case and case[-1].type.endswith("statement")])

    def _lambda_expression(self, node: Node) -> Spellings:
        """It may run at any time, or never."""
        outer = self._texts
        hidden = re.findall(r"(\w+)\s*[,)]", text_of(node.child_by_field_name("declarator")))
        self._texts = {name: value for name, value in outer.items() if name not in hidden}
        self._of(node, "body")
        self._texts = {name: _either([old, self._texts.get(name, old)]) for name, old in outer.items()}
        return _UNKNOWN

    def _fork(self, sides: Sequence[Sequence[Node | None]]) -> Spellings:
        before, ends = self._texts, []
        for side in sides:
            self._texts = dict(before)
            for statement in side:
                self.value(statement)
            if not _leaves(side[-1]):
                ends.append(self._texts)
        self._texts = {
            name: _either(end.get(name, old) for end in ends) or old for name, old in before.items()
        }
        return _UNKNOWN
