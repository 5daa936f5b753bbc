"""Reads a file of Python tests: its functions, and the names that each one uses."""

import re
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from opwalk.read.python.parsing import parse

# Comments and strings are matched only to be passed over.
_NAME = re.compile(
    rb"""\#.*|'''[\s\S]*?'''|\"\"\"[\s\S]*?\"\"\"|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|\d\w*"""
    rb"""|(\.?[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)"""
)
_HOLDS_STATEMENTS = re.compile(r"block|(if|try|with)_statement|(elif|else|except|finally)_clause")
_DEVICE = re.compile(rb"device|cuda|gpu|mps|xpu", re.IGNORECASE)
OWN = "@"  # marks a use of one of the file's own functions


class Function(Struct, array_like=True, gc=False):
    name: str  # with its class
    line: int
    end_line: int
    # Imported names in full, `.name` for a method of some value, and OWN before a helper's name.
    uses: tuple[str, ...]
    decorations: tuple[str, ...]  # the last part of each name in its decorators
    names_device: bool  # its text speaks of a device
    is_generic: bool = False  # a copy is made for each device, with the device in its name
    only_on: tuple[str, ...] = ()
    never_on: tuple[str, ...] = ()

    @property
    def own_name(self) -> str:
        return self.name.rpartition(".")[2]


class Entry(Struct, array_like=True):
    """A row of a table. Each test that is decorated with the table runs once for it, under `label`."""

    table: str
    kind: str
    label: str
    line: int
    end_line: int
    uses: tuple[str, ...]
    options: tuple[str, ...] = ()  # flags that it turns on, and by which some tests pick their entries


class ReadTests(Struct, array_like=True):
    functions: list[Function] = []
    entries: list[Entry] = []
    # For each global, the last part of each name that it is made from.
    made_from: dict[str, list[str]] = {}


class SuiteReader:
    """A framework's subclass adds its tables and its device-generic classes."""

    def __init__(self, text: str) -> None:
        self._root, self._code, _ = parse(text)
        self._imported: dict[str, str] = {}
        self._helpers: set[str] = set()
        self.found = ReadTests()

    def read(self) -> ReadTests:
        statements = list(_statements(self._root))
        for statement in statements:
            self._note_bindings(statement)
        for statement in statements:
            self._definition(statement, "")
        for statement in statements:
            for expression in statement.named_children if statement.type == "expression_statement" else ():
                self.global_expression(expression)
        return self.found

    def global_expression(self, expression: Node) -> None:
        target, value = expression.child_by_field_name("left"), expression.child_by_field_name("right")
        if expression.type.endswith("assignment") and target and value:
            self.assignment(self.text(target), value)

    def assignment(self, name: str, value: Node) -> None:
        self.found.made_from.setdefault(name, []).extend(self._last_parts(value.start_byte, value.end_byte))

    def text(self, node: Node | None) -> str:
        return self._code[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def uses(self, node: Node) -> tuple[str, ...]:
        names = self._names(node.start_byte, node.end_byte)
        return tuple(sorted(filter(None, set(map(self._use, names)))))

    def _names(self, start: int, end: int) -> list[str]:
        return [name.decode() for name in set(_NAME.findall(self._code, start, end)) if name]

    def _last_parts(self, start: int, end: int) -> list[str]:
        return sorted({name.rpartition(".")[2] for name in self._names(start, end)})

    def _use(self, name: str) -> str | None:
        head, dot, rest = name.partition(".")
        if head in self._imported:
            return self._imported[head] + dot + rest
        if head in ("self", "cls") and "." not in rest:
            return rest and OWN + rest
        if not dot:
            return OWN + name if name in self._helpers else None
        return "." + name.rpartition(".")[2]

    def _note_bindings(self, statement: Node) -> None:
        if statement.type in ("import_statement", "import_from_statement"):
            module = self.text(statement.child_by_field_name("module_name"))
            for imported in statement.children_by_field_name("name"):
                name = self.text(imported.child_by_field_name("name") or imported)
                alias = self.text(imported.child_by_field_name("alias"))
                name = name if alias or module else name.partition(".")[0]
                self._imported[alias or name] = f"{module}.{name}" if module else name
        elif statement.type == "expression_statement":
            if alias_of := re.fullmatch(r"(\w+) = (\w+)((?:\.\w+)+)", self.text(statement)):
                alias, head, rest = alias_of.groups()
                self._imported |= {alias: self._imported[head] + rest} if head in self._imported else {}
        elif (defined := _defined(statement)).type == "function_definition":
            self._helpers.add(self.text(defined.child_by_field_name("name")))

    def _definition(self, statement: Node, owner: str) -> None:
        defined = _defined(statement)
        if defined.type not in ("function_definition", "class_definition"):
            return
        name = owner + self.text(defined.child_by_field_name("name"))
        if defined.type == "function_definition":
            decorations = tuple(self._last_parts(statement.start_byte, defined.start_byte))
            names_device = bool(_DEVICE.search(self._code, statement.start_byte, statement.end_byte))
            function = Function(name, *lines_of(statement), self.uses(statement), decorations, names_device)
            self.found.functions.append(function)
        elif not owner and (body := defined.child_by_field_name("body")):
            for member in _statements(body):
                self._definition(member, f"{name}.")


def lines_of(node: Node) -> tuple[int, int]:
    return node.start_point[0] + 1, node.end_point[0] + 1


def _defined(statement: Node) -> Node:
    return statement.child_by_field_name("definition") or statement


def _statements(holder: Node) -> Iterator[Node]:
    """With those under `if`, `try` and `with`."""
    for child in holder.named_children:
        if _HOLDS_STATEMENTS.fullmatch(child.type):
            yield from _statements(child)
        else:
            yield child
