"""The calls in a Python expression, and what its value may be, each as an absolute dotted path."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, ClassVar, NamedTuple

from tree_sitter import Node

from opwalk.base.guards import OTHERWISE, WHEN, Clauses, shortened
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
from opwalk.read.python.lowering import Parameter, ParameterKind, Source, bare, field, parts
from opwalk.read.python.module import Module
from opwalk.read.python.paths import HELD, ITEM, NAMED, Choices, may_be_code
from opwalk.read.trees import python_grammar

_LONGEST_PATH, _MOST_MAKERS = 12, 16
# An expression's role is a mask of these. They are plain numbers, since enums are slow.
RESULT, ARGUMENT, STATEMENT = int(EdgeTrait.RESULT), int(EdgeTrait.ARGUMENT), int(EdgeTrait.STATEMENT)
_FEEDS_RESULT, _CONDITION = int(EdgeTrait.FEEDS_RESULT), int(EdgeTrait.CONDITION)
TUPLES = {"tuple", "expression_list", "tuple_pattern", "pattern_list"}
STARRED = {"list_splat", "list_splat_pattern"}
_PATTERNS = {*TUPLES, *STARRED, "list", "list_pattern", "as_pattern_target", "parenthesized_expression"}
_CONSTANTS = {"integer", "float", "true", "false", "none", "ellipsis"}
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
_ORDERINGS = ("<", "<=", ">", ">=")
_QUOTED_NAME = re.compile(r"""["']([\w.]{1,99})["']""")
# The calls that `_special_call` knows in any framework.
_SPECIAL_CALLS = frozenset({"super", "compile", "getattr", "import_module", "partial"})
# By number. On the busiest paths this stands in for `Node.type`, which makes a new string each time.
_KINDS = [python_grammar().node_kind_for_id(at) or "" for at in range(python_grammar().node_kind_count)]

Reader = Callable[[Any, Node, int], PythonPath | None]


class Idioms(NamedTuple):
    """The names to which a framework gives a meaning inside a function."""

    tensor_parameters: frozenset[str] = frozenset()  # taken for tensors when they have no annotation
    override_hooks: frozenset[str] = frozenset()  # calls that hand over to the user's code
    override_tests: tuple[str, ...] = ()  # words in the test before such a call, which guards nothing else
    kernel_wrappers: frozenset[str] = frozenset()  # calls that stand for the kernel they are given
    registrars: frozenset[str] = frozenset()  # calls to note
    registries: frozenset[str] = frozenset()  # calls to note, with the variable that keeps the result


class ExpressionReader:
    """In its paths, an empty one means that nothing is known."""

    def __init__(
        self, source: Source, module: Module, idioms: Idioms, outer: Mapping[str, PythonPath]
    ) -> None:
        self.uses: list[PythonUse] = []
        self.locals = {**outer}
        self.choices = Choices()
        # The idioms' calls and assignments, and the decorated functions inside, in source order.
        self.noted: list[ast.Call | ast.stmt] = []
        self._module, self._idioms = module, idioms
        self._special_calls = _special_calls(idioms)
        self._source, self._text = source, source.text
        self._owner: PythonPath = ()
        self._first_parameter = ""
        self._makers: dict[str, list[int]] = {}  # the uses whose result a name was given
        self._clauses: Clauses = ()
        self._context = 0  # traits of all that is being read

    def _declare(self, parameters: Iterable[Parameter], tensors: frozenset[str] = frozenset()) -> None:
        for name, kind, annotation, _ in parameters:
            if annotation:
                self.locals[name] = self._module.annotated(self._source.annotation(annotation)) or ()
            elif name in tensors and kind != ParameterKind.REST:
                self.locals[name] = (GUESSED_TENSOR,)
            else:
                self.locals[name] = ()

    def _use(
        self,
        path: PythonPath,
        row: int,
        role: int,
        kind: EdgeKind = EdgeKind.CALL,
        given: Arguments | None = None,
    ) -> None:
        paths, traits = self.choices.spread(path), self._context | role
        self.uses.append(PythonUse(paths[0], row + 1, self._clauses, traits, kind, (*paths[1:],), given))

    def _value(self, node: Node, role: int) -> PythonPath:
        """Reads any statement or expression."""
        return self.readers.get(_KINDS[node.kind_id], _read_children)(self, node, role) or ()

    def _children(self, node: Node, role: int) -> None:
        for child in node.named_children:
            if (kind := _KINDS[child.kind_id]) not in _INERT:
                self.readers.get(kind, _read_children)(self, child, role)

    def _last_name(self, node: Node) -> str:
        kind = node.type
        if kind == "attribute":
            return self._text(node.children[-1])
        return self._text(node) if kind == "identifier" else ""

    def _test(self, node: Node) -> str:
        self._value(node, _CONDITION)
        return shortened(" ".join(self._text(bare(node)).split()))

    def _nested(self, node: Node, _: int) -> None:
        """A lambda, or a local function."""
        outer = self.locals, self._context, self._clauses
        self.locals = {**self.locals}
        self._context |= int(EdgeTrait.LAMBDA)
        self._declare(self._source.parameters(node.child_by_field_name("parameters")))
        self._value(field(node, "body"), STATEMENT if node.type == "lambda" else 0)
        self.locals, self._context, self._clauses = outer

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

    def _name(self, node: Node, _: int) -> PythonPath | None:
        name = self._text(node)
        return self.locals[name] if name in self.locals else self._module.global_path(name)

    def _dotted(self, written: str) -> PythonPath | None:
        """`a.b.c` from its text, which spares making its nodes. None for anything but a dotted name."""
        if not written.replace(".", "_").isidentifier() or written[0] == ".":
            return None
        first, *rest = written.split(".")
        owner = self.locals[first] if first in self.locals else self._module.global_path(first)
        return (*owner, *rest) if owner and (not rest or len(owner) + len(rest) <= _LONGEST_PATH) else ()

    def _attribute(self, node: Node, role: int) -> PythonPath:
        if (path := self._dotted(self._text(node))) is not None:
            return path
        owner = self._value(node.children[0], _inner(role))
        return (*owner, self._text(node.children[-1])) if 0 < len(owner) < _LONGEST_PATH else ()

    def _string(self, node: Node, role: int) -> None:
        if self._source.code[node.start_byte] not in b"'\"":  # only one with a prefix can hold code
            self._children(node, role)

    def _operand(self, node: Node, role: int) -> PythonPath:
        return self._value(parts(node)[0], role)

    def _subscript(self, node: Node, role: int) -> PythonPath:
        owner, *indices = node.named_children
        for index in indices:
            self._value(index, ARGUMENT)
        subject = self._value(owner, role)
        return self._apply(node, subject, "getitem", role) or item_of(subject)

    def _table(self, node: Node, role: int) -> PythonPath:
        """A list, a tuple or a dictionary, if it holds functions or the like."""
        held = []
        for item in parts(node):
            if item.type == "pair":
                self._value(field(item, "key"), role)
            held.append(self._value(field(item, "value") if item.type == "pair" else item, role))
        return self.choices.among((*path, HELD) for path in held if is_named_code(path))

    def _alternative(self, node: Node, role: int) -> PythonPath:
        """`a or b`."""
        return self.choices.among(filter(is_named_code, [self._value(part, role) for part in parts(node)]))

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
        callee = node.children[0]
        written = self._text(callee)
        path = self._dotted(written)
        if path is None or written.rpartition(".")[2] in self._special_calls:
            return self._special_call(node, role, kind)
        arguments = _arguments(node)
        self._hand_over(arguments, _inner(role))
        if not path:
            return ()
        self._use(path, callee.end_point[0], role, kind, self._given(arguments))
        return self._result(path, arguments)

    def _special_call(self, node: Node, role: int, kind: EdgeKind) -> PythonPath:
        """One whose callee is computed, or has a name that means something."""
        callee, idioms = bare(node.children[0]), self._idioms
        called, row, form = self._last_name(callee), callee.end_point[0], callee.type
        maker = self._last_name(callee.children[0]) if form == "call" else called
        if called in idioms.override_hooks:
            return ()
        if called == "super" and self._owner:
            return (*self._owner, SUPER)
        if maker in idioms.registrars:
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
        first = self._passed(arguments[0], inner) if arguments else ()
        self._hand_over(arguments[1:], inner)
        if path:
            self._use(path, row, role, kind, self._given(arguments))
        if called == "compile" and first != (GUESSED_TENSOR,) and self._is_object(first):
            self._compiled(bare(arguments[0]), first, row, role)
        if arguments and (meant := self._looked_up(maker, arguments, first)) is not None:
            return meant
        return self._result(path, arguments)

    def _hand_over(self, arguments: list[Node], role: int) -> None:
        for argument in arguments:
            self._passed(argument, role)

    def _given(self, arguments: list[Node]) -> Arguments | None:
        keywords = []
        for argument in arguments:
            kind = _KINDS[argument.kind_id]
            if kind == "keyword_argument":
                keywords.append(self._text(argument.children[0]))
            elif kind in ("list_splat", "dictionary_splat"):
                return None
        return Arguments(len(arguments) - len(keywords), (*keywords,))

    def _result(self, path: PythonPath, arguments: list[Node]) -> PythonPath:
        if not 0 < len(path) <= _LONGEST_PATH:
            return ()
        name = self._name_given(arguments)
        return (*path, NAMED + name, CALLED) if name else (*path, CALLED)

    def _is_object(self, path: PythonPath) -> bool:
        return any(each[-1] in (CALLED, GUESSED_TENSOR) for each in self.choices.spread(path))

    def _looked_up(self, called: str, arguments: list[Node], first: PythonPath) -> PythonPath | None:
        """What a call gives that only finds something by its name, or wraps it. None for any other call."""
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
            if _KINDS[argument.kind_id] == "keyword_argument" and self._text(argument.children[0]) == "name":
                argument = argument.children[-1]
            elif at:
                continue
            if _KINDS[argument.kind_id] == "string":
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
        kind = _KINDS[node.kind_id]
        if kind == "identifier":
            name = self._text(node)
            if name in self.locals:
                return self.locals[name]
            path = self._module.global_path(name) or ()
        elif kind == "attribute":
            path = self._attribute(node, role)
        elif kind in ("keyword_argument", "dictionary_splat"):
            self._passed(node.children[-1], role)
            return ()
        elif kind == "parenthesized_expression":
            return self._passed(bare(node), role)
        else:
            return () if kind in _INERT else self.readers.get(kind, _read_children)(self, node, role) or ()
        if path and CALLED not in path and path[-1].islower():
            self._use(path, node.start_point[0], role, EdgeKind.REFERENCE)
        return path

    # By kind of node. Of any other, the children are read in order.
    readers: ClassVar[dict[str, Reader]] = {
        "lambda": _nested,
        "as_pattern_target": _store,
        "named_expression": _binder,
        "for_in_clause": _binder,
        "identifier": _name,
        "parenthesized_expression": _operand,
        "list_splat": _operand,  # the grammar may bind the star of `*a.b()` to `a`
        "string": _string,
        "attribute": _attribute,
        "subscript": _subscript,
        **dict.fromkeys(("list", "tuple", "dictionary"), _table),
        "boolean_operator": _alternative,
        "unary_operator": _unary,
        "binary_operator": _binary,
        "comparison_operator": _comparison,
        "conditional_expression": _either,
        **dict.fromkeys(
            ("list_comprehension", "set_comprehension", "dictionary_comprehension"), _comprehension
        ),
        "generator_expression": _comprehension,
        "call": _call,
    }


_read_children = ExpressionReader._children


class PathReader(ExpressionReader):
    """For an expression outside any function, whose uses lead nowhere."""

    def paths_of(self, expression: Node) -> list[PythonPath]:
        return self.choices.spread(self._value(expression, 0))

    def _hand_over(self, arguments: list[Node], role: int) -> None:
        """A result's path does not depend on them, and tables of test cases are mostly arguments."""


@cache
def _special_calls(idioms: Idioms) -> frozenset[str]:
    return _SPECIAL_CALLS | idioms.override_hooks | idioms.registrars | idioms.kernel_wrappers


def _inner(role: int) -> int:
    """The role of an operand, given that of the expression that uses it."""
    return ARGUMENT | (_FEEDS_RESULT if role & (RESULT | _FEEDS_RESULT) else 0) | (role & _CONDITION)


def is_named_code(path: PythonPath) -> bool:
    return bool(path) and path[0] != GUESSED_TENSOR and (path[-1] != CALLED or path[-2].startswith(NAMED))


def item_of(table: PythonPath) -> PythonPath:
    return (*table, ITEM) if 0 < len(table) < _LONGEST_PATH and table[-1] != GUESSED_TENSOR else ()


def _arguments(call: Node) -> list[Node]:
    listed = call.children[-1]
    return parts(listed) if listed.type == "argument_list" else [listed]
