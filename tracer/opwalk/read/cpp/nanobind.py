"""The Python names that a function binds with nanobind, and the lambdas that it binds them to.

pybind11 spells a class and its methods in the same way.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from opwalk.read.cpp.body import BODY_START, parse_body
from opwalk.read.cpp.lexical import readable, string_value
from opwalk.read.facts import Binding, BindingKind, BoundParameter
from opwalk.read.trees import text_of

MODULE_MACRO = "NB_MODULE"
MODULE_TYPE = re.compile(r"(?:nb|nanobind)::module_")
BINDS_CLASS = re.compile(r"(?:\bpy::|\bpybind11::|\w_)class_\s*<")

_KINDS = {
    **dict.fromkeys(("def", "def_static"), BindingKind.FUNCTION),
    **dict.fromkeys(("def_prop_ro", "def_prop_rw", "def_prop_ro_static"), BindingKind.PROPERTY),
    **dict.fromkeys(("def_property", "def_property_readonly"), BindingKind.PROPERTY),
}
# A project may have its own alias of the template, such as `shared_ptr_class_`.
_CLASS = re.compile(r"(?:\w*::)*(?:\w*class|enum)_\s*<\s*([\w:]+)")
_SAME_MODULE = re.compile(r"(?:\w+::)*handle\((\w+)\)")
_INIT = re.compile(r"(?:py|pybind11)::init\b")
_ARGUMENT = re.compile(r'(?:\w+::)*arg\s*\(\s*("\w*")?\s*\)|("\w*")_a\b')
_DEFAULT = re.compile(r"[^=]*=(.*)", re.S)
_ADDRESS = re.compile(r"(?:.*[&(])?\s*((?:::)?[A-Za-z_][\w:]*)\s*(?:<[^()]*>)?\s*(?:,[^()]*)?\)?", re.S)
_MARKER = re.compile(r"(?:\w+::)*(sig|kw_only)\s*\(")


class Lambda(NamedTuple):
    """Its place in the code that was read."""

    name: str
    start: int
    parameters: str
    returns: str
    brace: int
    end: int


class NanobindReader:
    """Reads one body. `modules` gives the dotted name that each of its parameters stands for.

    With `any_module`, only classes are read, and a variable of unknown origin stands for that module.
    """

    def __init__(
        self, braced: str, first_line: int, modules: dict[str, str], any_module: str | None = None
    ) -> None:
        self._any_module = any_module
        self._classes: dict[str, str] = {}  # the C++ name of each
        self.bindings: list[Binding] = []
        self.lambdas: list[Lambda] = []
        self._first_line = first_line
        self._owners = dict(modules)
        self._locals: dict[str, Node] = {}  # lambdas that are bound by a variable's name
        for statement in self._statements(parse_body(braced)):
            self._statement(statement)

    def _statements(self, node: Node) -> Iterator[Node]:
        for child in node.named_children:
            if child.type in ("declaration", "expression_statement"):
                yield child
            else:
                yield from self._statements(child)

    def _statement(self, node: Node) -> None:
        for declarator in node.children_by_field_name("declarator"):
            self._declared(text_of(node.child_by_field_name("type")), declarator)
        for expression in node.named_children if node.type == "expression_statement" else ():
            if expression.type == "assignment_expression":
                self._assigned(expression)
            else:
                self._owner(expression)

    def _declared(self, written: str, declarator: Node) -> None:
        name, value = (
            text_of(declarator.child_by_field_name("declarator")),
            declarator.child_by_field_name("value"),
        )
        if value is None:
            return
        if value.type == "lambda_expression":
            self._locals[name] = value
        elif owner := self._class(written, value) if value.type == "argument_list" else self._owner(value):
            self._owners[name.lstrip("& ")] = owner

    def _assigned(self, node: Node) -> None:
        """`m.attr("name") = value`, where the value may be another such attribute."""
        value = node.child_by_field_name("right")
        if not self._any_module and (name := self._attribute(node.child_by_field_name("left"))):
            other = self._attribute(value)
            kind = BindingKind.ALIAS if other else BindingKind.CONSTANT
            self._add(kind, name, node, other or readable(text_of(value)))

    def _attribute(self, node: Node | None) -> str | None:
        subject, method, arguments = _method_call(node)
        owner = self._owners.get(text_of(subject)) if method == "attr" and arguments else None
        return owner and f"{owner}.{string_value(text_of(arguments[0]))}"

    def _owner(self, node: Node) -> str | None:
        """The module or class that a chain of calls leaves, once all that it binds is noted."""
        chain = []
        while (call := _method_call(node))[0]:
            chain.append((node, *call[1:]))
            node = call[0]
        listed = node.child_by_field_name("arguments")
        passed = _SAME_MODULE.fullmatch(text_of(node))
        owner = self._class(text_of(node), listed) if listed else None
        owner = owner or self._owners.get(passed[1] if passed else text_of(node))
        for site, method, arguments in reversed(chain):
            name = (
                string_value(text_of(arguments[0])) if arguments and "string" in arguments[0].type else None
            )
            if self._any_module and name and method == "def_submodule":
                owner = f"{owner or self._any_module}.{name}"
            elif owner and name and method == "def_submodule":
                self._add(BindingKind.MODULE, owner := f"{owner}.{name}", arguments[0])
            elif self._any_module and owner not in self._classes:
                continue
            elif owner and name and method in _KINDS and len(arguments) > 1:
                self._function(_KINDS[method], f"{owner}.{name}", site, arguments)
            elif (
                owner
                and owner in self._classes
                and method == "def"
                and arguments
                and _INIT.match(text_of(arguments[0]))
            ):
                self._constructor(owner, site, arguments)
        return owner

    def _constructor(self, owner: str, site: Node, arguments: list[Node]) -> None:
        """`init<int>()` names one of the class's own, and `init(f)` a function that makes the object."""
        given = arguments[0].child_by_field_name("arguments")
        if given and given.named_children:
            self._function(
                BindingKind.FUNCTION,
                f"{owner}.__init__",
                site,
                [given, given.named_children[0], *arguments[1:]],
            )
        else:
            made = self._classes[owner]
            self._add(
                BindingKind.FUNCTION, f"{owner}.__init__", arguments[0], f"{made}::{made.rpartition('::')[2]}"
            )

    def _class(self, written: str, listed: Node) -> str | None:
        made, arguments = _CLASS.match(written), listed.named_children
        if not made or len(arguments) < 2 or "string" not in arguments[1].type:
            return None
        if not (module := self._owners.get(text_of(arguments[0]), self._any_module)):
            return None
        name = f"{module}.{string_value(text_of(arguments[1]))}"
        self._classes[name] = made[1]
        self._add(BindingKind.CLASS, name, arguments[1], made[1])
        return name

    def _function(self, kind: BindingKind, name: str, site: Node, arguments: list[Node]) -> None:
        given = self._locals.get(text_of(arguments[1]), arguments[1])
        if given.type == "lambda_expression":
            target = self._lambda(name.rpartition(".")[2], given)
        else:
            target = found[1] if (found := _ADDRESS.fullmatch(text_of(given))) else ""
        parameters, signature, is_keyword = [], "", False
        for extra in map(text_of, arguments[2:]):
            if argument := _ARGUMENT.match(extra):
                default = readable(found[1]) if (found := _DEFAULT.match(extra)) else ""
                parameters.append(BoundParameter(string_value(argument[0]), default, is_keyword))
            elif marker := _MARKER.match(extra):
                is_keyword |= marker[1] == "kw_only"
                signature = string_value(extra) if marker[1] == "sig" else signature
        lines = self._line(arguments[0]), self._first_line + site.end_point.row
        self.bindings.append(Binding(kind, name, *lines, target, tuple(parameters), signature))

    def _lambda(self, name: str, node: Node) -> str:
        """Gives the name of the function that it becomes."""
        start = node.start_byte - BODY_START
        if earlier := next((each for each in self.lambdas if each.start == start), None):
            return earlier.name
        head, body = node.child_by_field_name("declarator"), node.child_by_field_name("body") or node
        listed = text_of(head and head.child_by_field_name("parameters"))[1:-1]
        returns = text_of(head).partition("->")[2].strip() or "auto"
        span = body.start_byte - BODY_START, node.end_byte - BODY_START
        self.lambdas.append(Lambda(f"lambda for {name}", start, listed, returns, *span))
        return self.lambdas[-1].name

    def _line(self, node: Node) -> int:
        return self._first_line + node.start_point.row

    def _add(self, kind: BindingKind, name: str, node: Node, target: str = "") -> None:
        self.bindings.append(Binding(kind, name, self._line(node), self._line(node), target))


def _method_call(node: Node | None) -> tuple[Node | None, str, list[Node]]:
    """Its subject, which is None for anything else, its name and its arguments."""
    callee = node.child_by_field_name("function") if node and node.type == "call_expression" else None
    listed = node and node.child_by_field_name("arguments")
    if callee is None or listed is None or callee.type != "field_expression":
        return None, "", []
    method = text_of(callee.child_by_field_name("field"))
    return callee.child_by_field_name("argument"), method, listed.named_children
