"""The calls in a Python function, each as an absolute dotted path."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from tree_sitter import Node

from opwalk.base import limits
from opwalk.base.guards import OTHERWISE, UNLESS_RETURNED, WHEN, Clauses, shortened
from opwalk.base.model import EdgeKind
from opwalk.base.traits import EdgeTrait
from opwalk.read.facts import (
    CALLED,
    GUESSED_TENSOR,
    OPERATOR_METHODS,
    SUPER,
    Arguments,
    PythonPath,
    PythonUse,
)
from opwalk.read.python.lowering import Definition, Parameter, ParameterKind, Source, bare, field, parts
from opwalk.read.python.module import Module
from opwalk.read.python.paths import HELD, ITEM, NAMED, Choices, may_be_code

_LONGEST_PATH, _MOST_MAKERS, _MOST_CLAUSES = 12, 16, 100
# An expression's role is a mask of these. They are plain numbers, since enums are slow.
_RESULT, _FEEDS_RESULT = int(EdgeTrait.RESULT), int(EdgeTrait.FEEDS_RESULT)
_ARGUMENT, _CONDITION, _STATEMENT = (
    int(EdgeTrait.ARGUMENT),
    int(EdgeTrait.CONDITION),
    int(EdgeTrait.STATEMENT),
)
_TUPLES = {"tuple", "expression_list", "tuple_pattern", "pattern_list"}
_STARRED = {"list_splat", "list_splat_pattern"}
_PATTERNS = {*_TUPLES, *_STARRED, "list", "list_pattern", "as_pattern_target", "parenthesized_expression"}
_CONSTANTS = {"integer", "float", "true", "false", "none", "ellipsis"}
_STRINGS = {"string", "concatenated_string"}
_ORDERINGS = ("<", "<=", ">", ">=")
_QUOTED_NAME = re.compile(r"""["']([\w.]{1,99})["']""")
_LEAVING = ("return_statement", "continue_statement", "raise_statement")


class Idioms(NamedTuple):
    """The names to which a framework gives a meaning inside a function."""

    tensor_parameters: frozenset[str] = frozenset()  # taken for tensors when they have no annotation
    override_hooks: frozenset[str] = frozenset()  # calls that hand over to the user's code
    override_tests: tuple[str, ...] = ()  # words in the test before such a call, which guards nothing else
    kernel_wrappers: frozenset[str] = frozenset()  # calls that stand for the kernel they are given
    registrars: frozenset[str] = frozenset()  # calls to note
    registries: frozenset[str] = frozenset()  # calls to note, with the variable that keeps the result


class Stored(NamedTuple):
    """What a function leaves on `self` or in a global."""

    name: str
    is_global: bool
    path: PythonPath
    line: int


class UseReader:
    """Reads one function. In its paths, an empty one means that nothing is known."""

    def __init__(
        self, source: Source, module: Module, idioms: Idioms, outer: Mapping[str, PythonPath]
    ) -> None:
        self.uses: list[PythonUse] = []
        self.locals = {**outer}
        self.choices = Choices()
        self.returned: list[PythonPath] = []
        self.stored: list[Stored] = []
        self._globals: set[str] = set()
        self._first_parameter = ""
        # The idioms' calls and assignments, and the decorated functions inside, in source order.
        self.noted: list[ast.Call | ast.stmt] = []
        self._module, self._idioms = module, idioms
        self._source, self._text = source, source.text
        self._owner: PythonPath = ()
        self._makers: defaultdict[str, list[int]] = defaultdict(
            list
        )  # the uses whose result a name was given
        self._clauses: Clauses = ()
        self._context = 0  # traits of all that is being read

    def read(self, function: Definition, owner: PythonPath, first_argument: PythonPath) -> None:
        """`owner` is a method's class. Raises SyntaxError, or RecursionError."""
        self._owner, parameters, given = owner, function.parameters, function.positional
        self._declare(parameters, self._idioms.tensor_parameters)
        if first_argument and given:
            self.locals[given.pop(0)] = first_argument
        self._first_parameter = given[0] if given else ""
        self._children(field(function.node, "body"), 0)

    def paths_of(self, expression: Node) -> list[PythonPath]:
        """What an expression outside any function may be."""
        return self.choices.spread(self._value(expression, 0))

    def _declare(self, parameters: Iterable[Parameter], tensors: frozenset[str] = frozenset()) -> None:
        for name, kind, annotation, _ in parameters:
            if annotation:
                self.locals[name] = self._module.annotated(self._source.expression(annotation)) or ()
            else:
                self.locals[name] = (
                    (GUESSED_TENSOR,) if name in tensors and kind != ParameterKind.REST else ()
                )

    def _use(
        self, path: PythonPath, row: int, role: int, kind: EdgeKind = EdgeKind.CALL, call: Node | None = None
    ) -> None:
        first, *others = self.choices.spread(path)
        given = self._given(call) if call else None
        self.uses.append(
            PythonUse(first, row + 1, self._clauses, self._context | role, kind, (*others,), given)
        )

    def _given(self, call: Node) -> Arguments | None:
        arguments = _arguments(call)
        if any(argument.type.endswith("_splat") for argument in arguments):
            return None
        keywords = [self._text(each.children[0]) for each in arguments if each.type == "keyword_argument"]
        return Arguments(len(arguments) - len(keywords), (*keywords,))

    def _value(self, node: Node, role: int) -> PythonPath:
        """Reads any statement or expression."""
        return _READERS.get(node.type, UseReader._children)(self, node, role) or ()

    def _children(self, node: Node, role: int) -> None:
        for child in node.named_children:
            if (kind := child.type) not in _INERT:
                _READERS.get(kind, UseReader._children)(self, child, role)

    def _within(self, node: Node, role: int = 0, clauses: Clauses = (), context: int = 0) -> None:
        """Reads its children under more conditions, which end with it, as do those that it adds."""
        outer = self._clauses, self._context
        self._clauses += clauses
        self._context |= int(context)
        self._children(node, role)
        self._clauses, self._context = outer

    def _last_name(self, node: Node) -> str:
        kind = node.type
        if kind == "attribute":
            return self._text(node.children[-1])
        return self._text(node) if kind == "identifier" else ""

    def _test(self, node: Node) -> str:
        self._value(node, _CONDITION)
        return shortened(" ".join(self._text(bare(node)).split()))

    # Statements

    def _expression_statement(self, node: Node, _: int) -> None:
        self._children(node, _STATEMENT)

    def _check(self, node: Node, _: int) -> None:
        outer = self._context
        self._context |= int(EdgeTrait.CHECK)
        self._children(node, 0)
        self._context = outer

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
        self._children(node, _STATEMENT)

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
            self._nested(defined, 0)

    def _nested(self, node: Node, _: int) -> None:
        outer = self.locals, self._context, self._clauses, self.returned
        self.locals, self.returned = {**self.locals}, []
        self._context |= int(EdgeTrait.LAMBDA)
        self._declare(self._source.parameters(node.child_by_field_name("parameters")))
        self._value(field(node, "body"), _STATEMENT if node.type == "lambda" else 0)
        self.locals, self._context, self._clauses, self.returned = outer

    def _if(self, node: Node, _: int) -> None:
        arms = [node, *node.children_by_field_name("alternative")]
        if len(arms) > limits.BODY_DEPTH:
            raise RecursionError
        after, before, ends = self._clauses, self.locals, list[dict[str, PythonPath]]()
        for arm in arms:
            self.locals = {**before}
            is_last = arm.type == "else_clause"
            block = field(arm, "body" if is_last else "consequence")
            if not any(last.type in _LEAVING for last in parts(block)[-1:]):
                ends.append(self.locals)
            if is_last:
                self._within(arm)
                break
            test = self._test(field(arm, "condition"))
            exits = any(last.type in ("return_statement", "continue_statement") for last in parts(block)[-1:])
            self._within(block, 0, (WHEN + test,), EdgeTrait.EARLY_EXIT if exits and arm is arms[-1] else 0)
            self._clauses += (OTHERWISE + test,)
            guards_the_rest = exits and arm is node and len(after) < _MOST_CLAUSES
            if guards_the_rest and not any(word in test for word in self._idioms.override_tests):
                after += (UNLESS_RETURNED + test,)
        else:
            ends.append(before)
        self._clauses, self.locals = after, self._merged(before, ends)

    def _merged(
        self, before: dict[str, PythonPath], ends: list[dict[str, PythonPath]]
    ) -> dict[str, PythonPath]:
        """The locals after an `if`, from those at the end of each way through it."""
        merged = {**before}
        for name, path in (pair for end in ends if end != before for pair in end.items()):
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
                self.locals[self._text(target)] = _item_of(items)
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
        manager = self._value(node, _ARGUMENT)
        entered = self._apply(node, manager, "enter", _ARGUMENT)
        self._apply(node, manager, "exit", _ARGUMENT)
        if target and target.type == "identifier":
            self.locals[self._text(target)] = entered
        elif target:
            self._store(target, 0)

    def _return(self, node: Node, _: int) -> None:
        for returned in map(bare, parts(node)):
            for head in parts(returned) if returned.type in _TUPLES else [returned]:
                path = self._value(head, _RESULT)
                self.returned += self.choices.spread(path) if head is returned else []
                while (head := bare(head)).type in ("subscript", "attribute", "call"):
                    head = head.children[0]
                for at in self._makers.get(self._text(head), ()) if head.type == "identifier" else ():
                    if not (use := self.uses[at]).traits & _RESULT:
                        self.uses[at] = use._replace(traits=use.traits | _RESULT)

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
        if len(targets) == 1 and targets[0].type in _TUPLES and node.type in _TUPLES:
            names, values = parts(targets[0]), parts(node)
            if len(names) == len(values) and not any(part.type in _STARRED for part in names + values):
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
            for name in target.named_children if target.type in _TUPLES else [target]:
                if name.type == "identifier":
                    self._makers[self._text(name)].append(len(self.uses) - 1)
        return path

    def _bind(self, target: Node, path: PythonPath) -> None:
        kind = target.type
        if kind == "identifier":
            self._bind_name(self._text(target), path, target)
        elif kind == "subscript":
            table = field(target, "value")
            held = self._value(table, 0)
            self._apply(target, held, "setitem", _STATEMENT)
            if table.type == "identifier" and self._text(table) in self.locals and _is_named_code(path):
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

    def _store(self, target: Node, role: int) -> None:
        """Binds the names in a target to nothing known."""
        if target.type == "identifier":
            self.locals[self._text(target)] = ()
        elif target.type in _PATTERNS:
            for part in target.named_children:
                self._store(part, role)
        else:
            self._value(target, role)

    def _binder(self, node: Node, role: int) -> None:
        """`a := b`, or a comprehension's `for a in b`."""
        target, *values = parts(node)
        self._store(target, role)
        for value in values:
            self._value(value, role)

    def _augmented(self, node: Node, _: int) -> None:
        self._value(field(node, "right"), _ARGUMENT)
        method = "i" + OPERATOR_METHODS[field(node, "operator").type[:-1]]
        self._apply(node, self._value(field(node, "left"), 0), method, _STATEMENT)

    # Expressions

    def _name(self, node: Node, _: int) -> PythonPath | None:
        name = self._text(node)
        return self.locals[name] if name in self.locals else self._module.global_path(name)

    def _string(self, node: Node, role: int) -> None:
        if self._source.code[node.start_byte] not in b"'\"":  # only one with a prefix can hold code
            self._children(node, role)

    def _operand(self, node: Node, role: int) -> PythonPath:
        return self._value(parts(node)[0], role)

    def _attribute(self, node: Node, role: int) -> PythonPath:
        owner = self._value(node.children[0], _inner(role))
        return (*owner, self._text(node.children[-1])) if 0 < len(owner) < _LONGEST_PATH else ()

    def _subscript(self, node: Node, role: int) -> PythonPath:
        owner, *indices = node.named_children
        for index in indices:
            self._value(index, _ARGUMENT)
        subject = self._value(owner, role)
        return self._apply(node, subject, "getitem", role) or _item_of(subject)

    def _table(self, node: Node, role: int) -> PythonPath:
        """A list, a tuple or a dictionary, if it holds functions or the like."""
        held = []
        for item in parts(node):
            if item.type == "pair":
                self._value(field(item, "key"), role)
            held.append(self._value(field(item, "value") if item.type == "pair" else item, role))
        return self.choices.among((*path, HELD) for path in held if _is_named_code(path))

    def _alternative(self, node: Node, role: int) -> PythonPath:
        """`a or b`."""
        return self.choices.among(filter(_is_named_code, [self._value(part, role) for part in parts(node)]))

    def _unary(self, node: Node, role: int) -> PythonPath:
        if (sign := node.children[0].type) != "+":
            operand = self._operand(node, _inner(role))
            return self._apply(node, operand, "neg" if sign == "-" else "invert", role)
        self._children(node, role)
        return ()

    def _binary(self, node: Node, role: int) -> PythonPath:
        first, sign = field(node, "left"), field(node, "operator").type
        left, right = self._value(first, _inner(role)), self._value(field(node, "right"), _inner(role))
        if not left and right and self._is_constant(bare(first)):
            return self._apply(node, right, "r" + OPERATOR_METHODS[sign], role)
        return self._apply(node, left, OPERATOR_METHODS[sign], role)

    def _is_constant(self, node: Node) -> bool:
        if node.type == "concatenated_string":
            return all(map(self._is_constant, parts(node)))
        is_plain = node.type == "string" and not {*self._text(node.children[0]).lower()} & {"f", "t"}
        return is_plain or node.type in _CONSTANTS

    def _comparison(self, node: Node, role: int) -> PythonPath:
        """`a < b < c` is one expression, and no method of `a`."""
        if (sign := field(node, "operators").type) not in _ORDERINGS or len(operands := parts(node)) > 2:
            self._children(node, role)
            return ()
        left, _ = (self._value(operand, _inner(role)) for operand in operands)
        return self._apply(node, left, OPERATOR_METHODS[sign], role)

    def _apply(self, node: Node, operand: PythonPath, method: str, role: int) -> PythonPath:
        """An operator, as a call of the method behind it."""
        if not 0 < len(operand) < _LONGEST_PATH or not self._is_object(operand):
            return ()
        path = (*operand, f"__{method}__")
        self._use(path, node.start_point[0], role)
        return (*path, CALLED)

    def _either(self, node: Node, role: int) -> PythonPath:
        if_true, condition, if_false = parts(node)
        test, outer = self._test(condition), self._clauses
        self._clauses = (*outer, WHEN + test)
        first = self._passed(if_true, role)
        self._clauses = (*outer, OTHERWISE + test)
        second = self._passed(if_false, role)
        self._clauses = outer
        if may_be_code(first) or may_be_code(second):
            return self.choices.among([first, second])
        return first or second

    def _comprehension(self, node: Node, role: int) -> None:
        element, *clauses = parts(node)
        for clause in clauses:
            self._value(clause, _CONDITION)
        self._value(element, role)

    def _call(self, node: Node, role: int, kind: EdgeKind = EdgeKind.CALL) -> PythonPath:
        callee, idioms = bare(node.children[0]), self._idioms
        called, row, form = self._last_name(callee), callee.end_point[0], callee.type
        if called in idioms.override_hooks:
            return ()
        if called == "super" and self._owner:
            return (*self._owner, SUPER)
        if (self._last_name(callee.children[0]) if form == "call" else called) in idioms.registrars:
            self.noted.append(self._source.call(node))
        if form == "subscript":  # `kernel[grid](...)` launches a Triton kernel
            path, kind = self._value(callee.children[0], role), EdgeKind.LAUNCH
        elif called == "launch" and form == "attribute" and (made := bare(callee.children[0])).type == "call":
            path = self._call(made, role, EdgeKind.LAUNCH)  # `kernel(...).launch(...)` launches a CuTe one
            path = path and (*path, called)
        else:
            path = self._value(callee, role)
        arguments, inner = _arguments(node), _inner(role)
        if called in idioms.kernel_wrappers and arguments and arguments[0].type != "keyword_argument":
            return self._value(arguments[0], role)
        given = [self._passed(argument, inner) for argument in arguments]
        if path:
            self._use(path, row, role, kind, node)
        if called == "compile" and given and given[0] != (GUESSED_TENSOR,) and self._is_object(given[0]):
            self._compiled(bare(arguments[0]), given[0], row, role)
        if arguments and (meant := self._looked_up(callee, arguments, given[0])) is not None:
            return meant
        if not 0 < len(path) <= _LONGEST_PATH:
            return ()
        name = self._name_given(arguments)
        return (*path, NAMED + name, CALLED) if name else (*path, CALLED)

    def _is_object(self, path: PythonPath) -> bool:
        return any(each[-1] in (CALLED, GUESSED_TENSOR) for each in self.choices.spread(path))

    def _looked_up(self, callee: Node, arguments: list[Node], first: PythonPath) -> PythonPath | None:
        """What a call gives that only finds something by its name, or wraps it. None for any other call."""
        called = self._last_name(callee.children[0] if callee.type == "call" else callee)
        if called == "getattr" and len(arguments) > 1:
            name = self._name_in(arguments[1])
            return (*first, name) if first and name else ()
        if called == "import_module":
            name = self._name_in(arguments[0])
            return (self._module.package * name.startswith(".") + name,) if name else ()
        return first if called == "partial" or called in self._idioms.kernel_wrappers else None

    def _name_in(self, node: Node) -> str:
        if node.type == "identifier":
            return NAMED if self._text(node) == self._first_parameter else ""
        quoted = _QUOTED_NAME.fullmatch(self._text(node)) if node.type == "string" else None
        return quoted[1] if quoted else ""

    def _name_given(self, arguments: list[Node]) -> str:
        """A literal that comes first, or is given as `name`."""
        for at, argument in enumerate(arguments):
            if argument.type == "keyword_argument" and self._text(argument.children[0]) == "name":
                argument = argument.children[-1]
            elif at:
                continue
            if argument.type == "string":
                return self._name_in(argument)
        return ""

    def _compiled(self, node: Node, path: PythonPath, row: int, role: int) -> None:
        """Compiling a callable object is how its code comes to run. Each branch may have made its own."""
        makers = [self.uses[at] for at in self._makers.get(self._text(node), [])[:_MOST_MAKERS]]
        for made in makers:
            self.uses.append(
                PythonUse((*made.path, CALLED), row + 1, made.clauses, self._context | role, EdgeKind.CALL)
            )
        if not makers:
            self._use(path, row, role)

    def _passed(self, node: Node, role: int) -> PythonPath:
        """A value that is stored or handed on, and so may be a function that runs later."""
        kind = node.type
        if kind in _INERT and kind != "identifier":
            return ()
        if kind in ("keyword_argument", "dictionary_splat"):
            self._passed(node.children[-1], role)
            return ()
        if kind == "parenthesized_expression":
            return self._passed(bare(node), role)
        path = _READERS.get(kind, UseReader._children)(self, node, role) or ()
        if path and CALLED not in path and kind in ("identifier", "attribute"):
            name = self._last_name(node)
            if name.islower() and (kind == "attribute" or name not in self.locals):
                self._use(path, node.start_point[0], role, EdgeKind.REFERENCE)
        return path


def _inner(role: int) -> int:
    """The role of an operand, given that of the expression that uses it."""
    return _ARGUMENT | (_FEEDS_RESULT if role & (_RESULT | _FEEDS_RESULT) else 0) | (role & _CONDITION)


def _is_named_code(path: PythonPath) -> bool:
    return bool(path) and path[0] != GUESSED_TENSOR and (path[-1] != CALLED or path[-2].startswith(NAMED))


def _item_of(table: PythonPath) -> PythonPath:
    return (*table, ITEM) if 0 < len(table) < _LONGEST_PATH and table[-1] != GUESSED_TENSOR else ()


def _arguments(call: Node) -> list[Node]:
    listed = call.children[-1]
    return parts(listed) if listed.type == "argument_list" else [listed]


# On their own, these use nothing.
_INERT = {
    *_CONSTANTS,
    "identifier",
    "comment",
    "string_start",
    "string_content",
    "string_end",
    "case_pattern",
}
# Of any other kind of node, the children are read in order.
_READERS: dict[str, Callable[[UseReader, Node, int], PythonPath | None]] = {
    kind: reader
    for kinds, reader in {
        "expression_statement": UseReader._expression_statement,
        "raise_statement assert_statement": UseReader._check,
        "delete_statement": UseReader._delete,
        "import_statement import_from_statement": UseReader._import,
        "global_statement": UseReader._global,
        "print_statement exec_statement": UseReader._python_2,
        "type_alias_statement": UseReader._type_alias,
        "function_definition class_definition decorated_definition": UseReader._definition,
        "lambda": UseReader._nested,
        "if_statement": UseReader._if,
        "for_statement while_statement": UseReader._loop,
        "with_statement": UseReader._with,
        "return_statement": UseReader._return,
        "assignment": UseReader._assignment,
        "augmented_assignment": UseReader._augmented,
        "as_pattern_target": UseReader._store,
        "named_expression for_in_clause": UseReader._binder,
        "identifier": UseReader._name,
        # The grammar may bind the star of `*a.b()` to `a`.
        "parenthesized_expression list_splat": UseReader._operand,
        "string": UseReader._string,
        "attribute": UseReader._attribute,
        "subscript": UseReader._subscript,
        "list tuple dictionary": UseReader._table,
        "boolean_operator": UseReader._alternative,
        "unary_operator": UseReader._unary,
        "binary_operator": UseReader._binary,
        "comparison_operator": UseReader._comparison,
        "conditional_expression": UseReader._either,
        "list_comprehension set_comprehension dictionary_comprehension": UseReader._comprehension,
        "generator_expression": UseReader._comprehension,
        "call": UseReader._call,
    }.items()
    for kind in kinds.split()
}
