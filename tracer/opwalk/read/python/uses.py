"""The calls in a Python function: its statements, with their conditions and the names that they bind."""

import ast
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace
from tree_sitter import Node

from opwalk.base import limits
from opwalk.base.guards import OTHERWISE, UNLESS_RETURNED, WHEN, Clauses
from opwalk.base.traits import EdgeTrait
from opwalk.read.facts import OPERATOR_METHODS, PythonPath
from opwalk.read.python.expressions import (
    ARGUMENT,
    RESULT,
    STARRED,
    STATEMENT,
    TUPLES,
    ExpressionReader,
    Idioms,
    is_named_code,
    item_of,
)
from opwalk.read.python.lowering import Definition, Source, bare, field, parts
from opwalk.read.python.module import Module
from opwalk.read.python.paths import HELD, may_be_code

_MOST_CLAUSES = 100
_EXITS = ("return_statement", "continue_statement")
_LEAVING = (*_EXITS, "raise_statement")


class Stored(NamedTuple):
    """What a function leaves on `self` or in a global."""

    name: str
    is_global: bool
    path: PythonPath
    line: int


def _last_kind(block: Node) -> str:
    statements = parts(block)
    return statements[-1].type if statements else ""


class UseReader(ExpressionReader):
    """Reads one function."""

    def __init__(
        self, source: Source, module: Module, idioms: Idioms, outer: Mapping[str, PythonPath]
    ) -> None:
        super().__init__(source, module, idioms, outer)
        self.returned: list[PythonPath] = []
        self.stored: list[Stored] = []
        self._globals: set[str] = set()

    def read(self, function: Definition, owner: PythonPath, first_argument: PythonPath) -> None:
        """`owner` is a method's class. Raises SyntaxError, or RecursionError."""
        self._owner, given = owner, function.positional
        self._declare(function.parameters, self._idioms.tensor_parameters)
        if first_argument and given:
            self.locals[given[0]], given = first_argument, given[1:]
        self._first_parameter = given[0] if given else ""
        self._children(field(function.node, "body"), 0)

    def _within(self, node: Node, clauses: Clauses = (), context: int = 0) -> None:
        """Reads its children under more conditions, which end with it, as do those that it adds."""
        outer = self._clauses, self._context
        self._clauses += clauses
        self._context |= int(context)
        self._children(node, 0)
        self._clauses, self._context = outer

    def _expression_statement(self, node: Node, _: int) -> None:
        self._children(node, STATEMENT)

    def _check(self, node: Node, _: int) -> None:
        self._within(node, context=EdgeTrait.CHECK)

    def _delete(self, node: Node, _: int) -> None:
        """`del a[i]` does not read `a[i]`."""
        listed = parts(node)[0]
        for target in parts(listed) if listed.type == "expression_list" else [listed]:
            self._children(target, 0)

    def _import(self, node: Node, _: int) -> None:
        if isinstance(statement := self._source.statement(node), ast.Import | ast.ImportFrom):
            for name, path in self._module.imports(statement):
                self._bind_name(name, path, node)

    def _global(self, node: Node, _: int) -> None:
        self._globals.update(map(self._text, parts(node)))

    def _python_2(self, node: Node, _: int) -> None:
        if parts(node)[0].type != "chevron":  # `print >> a, b` is still an expression
            raise SyntaxError("invalid syntax", (None, node.start_point[0] + 1, None, None))
        self._children(node, STATEMENT)

    def _type_alias(self, node: Node, _: int) -> None:
        """The grammar takes `type(a).b = c` for one too."""
        if self._text(left := field(node, "left")).startswith("("):
            self._passed(parts(field(node, "right"))[0], 0)
            self._children(left, 0)

    def _definition(self, node: Node, _: int) -> None:
        """A local class's methods are not the function's own code."""
        defined = node.child_by_field_name("definition") or node
        self.locals[self._text(field(defined, "name"))] = ()
        if defined.type == "function_definition":
            if defined is not node:
                self.noted.append(self._source.statement(node))
            outer, self.returned = self.returned, []
            self._nested(defined, 0)
            self.returned = outer

    def _if(self, node: Node, _: int) -> None:
        arms = [node, *parts(node)[2:]]
        if len(arms) > limits.BODY_DEPTH:
            raise RecursionError
        after, before = self._clauses, self.locals
        ends: list[dict[str, PythonPath]] = []
        for arm in arms:
            self.locals = {**before}
            *condition, block = parts(arm)[:2]
            last = _last_kind(block)
            exits = last in _EXITS
            if condition:
                test = self._test(condition[0])
                self._within(block, (WHEN + test,), EdgeTrait.EARLY_EXIT if exits and arm is arms[-1] else 0)
            else:
                self._within(block)
            if last not in _LEAVING:
                ends.append(self.locals)
            if not condition:
                break
            self._clauses += (OTHERWISE + test,)
            guards_the_rest = exits and arm is node and len(after) < _MOST_CLAUSES
            if guards_the_rest and not any(word in test for word in self._idioms.override_tests):
                after += (UNLESS_RETURNED + test,)
        else:
            ends.append(before)
        self._clauses, self.locals = after, self._merged(before, ends)

    def _except(self, node: Node, _: int) -> None:
        """What it binds is only another possibility, and none if it leaves."""
        before, self.locals = self.locals, {**self.locals}
        self._children(node, 0)
        leaves = _last_kind(parts(node)[-1]) in _LEAVING
        self.locals = before if leaves else self._merged(before, [before, self.locals])

    def _merged(
        self, before: dict[str, PythonPath], ends: list[dict[str, PythonPath]]
    ) -> dict[str, PythonPath]:
        """The locals after an `if` or a `try`, from those at the end of each way through it."""
        merged = {**before}
        for changed in ends:
            for name, path in changed.items() if changed != before else ():
                if before.get(name) != path:
                    paths = [end.get(name, ()) for end in ends]
                    merged[name] = self.choices.among(paths) if any(map(may_be_code, paths)) else path
        return merged

    def _loop(self, node: Node, _: int) -> None:
        outer, rest = self._clauses, parts(node)
        if target := node.child_by_field_name("left"):
            items, rest = self._value(rest[1], 0), rest[2:]
            self._store(target, 0)
            if target.type == "identifier":
                self.locals[self._text(target)] = item_of(items)
        for part in rest:
            self._value(part, 0)
        self._clauses = outer

    def _with(self, node: Node, _: int) -> None:
        clause, block = parts(node)
        if node.children[0].type == "async":
            self._children(clause, 0)
        else:
            for item in parts(clause):
                self._with_item(bare(parts(item)[0]))
        self._children(block, 0)

    def _with_item(self, node: Node) -> None:
        target = None
        if node.type == "as_pattern":
            node, target = bare(parts(node)[0]), parts(parts(node)[1])[0]
        manager = self._value(node, ARGUMENT)
        entered = self._apply(node, manager, "enter", ARGUMENT)
        self._apply(node, manager, "exit", ARGUMENT)
        if target and target.type == "identifier":
            self.locals[self._text(target)] = entered
        elif target:
            self._store(target, 0)

    def _return(self, node: Node, _: int) -> None:
        for returned in map(bare, parts(node)):
            for head in parts(returned) if returned.type in TUPLES else [returned]:
                path = self._value(head, RESULT)
                self.returned += self.choices.spread(path) if head is returned else []
                while (head := bare(head)).type in ("subscript", "attribute", "call"):
                    head = head.children[0]
                for at in self._makers.get(self._text(head), ()) if head.type == "identifier" else ():
                    if not (use := self.uses[at]).traits & RESULT:
                        self.uses[at] = replace(use, traits=use.traits | RESULT)

    # Binding names

    def _assignment(self, node: Node, _: int) -> None:
        targets = []
        while node.type == "assignment":
            targets.append(node.children[0])
            if not (right := node.child_by_field_name("right")):
                self._bind(targets[0], ())
                return
            node = right
        node = bare(node)
        if len(targets) == 1 and targets[0].type in TUPLES and node.type in TUPLES:
            names, values = parts(targets[0]), parts(node)
            if len(names) == len(values) and not any(part.type in STARRED for part in names + values):
                # Every value is read before any name is bound, as in `a, b = b, a`.
                paths = [
                    self._assigned([name], bare(value)) for name, value in zip(names, values, strict=True)
                ]
                for name, path in zip(names, paths, strict=True):
                    self._bind(name, path)
                return
        path = self._assigned(targets, node)
        for target in targets:
            self._bind(target, path)

    def _assigned(self, targets: list[Node], value: Node) -> PythonPath:
        before = len(self.uses)
        path = self._passed(value, 0)
        is_registry = value.type == "call" and self._last_name(value.children[0]) in self._idioms.registries
        if is_registry and (variable := self._last_name(targets[0])):
            self.noted.append(ast.Assign([ast.Name(variable)], self._source.expression(value)))
        for target in targets if len(self.uses) > before else ():
            for name in target.named_children if target.type in TUPLES else [target]:
                if name.type == "identifier":
                    self._makers.setdefault(self._text(name), []).append(len(self.uses) - 1)
        return path

    def _bind(self, target: Node, path: PythonPath) -> None:
        kind = target.type
        if kind == "identifier":
            self._bind_name(self._text(target), path, target)
        elif kind == "subscript":
            table = field(target, "value")
            held = self._value(table, 0)
            self._apply(target, held, "setitem", STATEMENT)
            if table.type == "identifier" and self._text(table) in self.locals and is_named_code(path):
                self.locals[self._text(table)] = self.choices.among([held, (*path, HELD)])
        elif kind != "attribute":
            self._store(target, 0)
        elif self._text(owner := target.children[0]) != "self":
            self._value(owner, 0)
        else:
            self._keep(self._last_name(target), path, target, is_global=False)

    def _bind_name(self, name: str, path: PythonPath, where: Node) -> None:
        if name in self._globals:
            self._keep(name, path, where, is_global=True)
        else:
            self.locals[name] = path

    def _keep(self, name: str, path: PythonPath, where: Node, *, is_global: bool) -> None:
        line = where.start_point[0] + 1
        self.stored += [Stored(name, is_global, each, line) for each in self.choices.spread(path)]

    def _augmented(self, node: Node, _: int) -> None:
        self._value(field(node, "right"), ARGUMENT)
        method = "i" + OPERATOR_METHODS[field(node, "operator").type[:-1]]
        self._apply(node, self._value(field(node, "left"), 0), method, STATEMENT)

    readers = ExpressionReader.readers | {
        "expression_statement": _expression_statement,
        "raise_statement": _check,
        "assert_statement": _check,
        "delete_statement": _delete,
        "import_statement": _import,
        "import_from_statement": _import,
        "global_statement": _global,
        "print_statement": _python_2,
        "exec_statement": _python_2,
        "type_alias_statement": _type_alias,
        **dict.fromkeys(("function_definition", "class_definition", "decorated_definition"), _definition),
        "if_statement": _if,
        "except_clause": _except,
        "for_statement": _loop,
        "while_statement": _loop,
        "with_statement": _with,
        "return_statement": _return,
        "assignment": _assignment,
        "augmented_assignment": _augmented,
    }
