"""What a traceback's line of code calls, and what the evaluator makes of it. The line is never executed."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from typing import NamedTuple

from opwalk.base.diagnosis import Frame
from opwalk.base.errors import OpwalkError
from opwalk.base.model import Edge, Node, Place
from opwalk.evaluate.call import as_python, evaluate, ready
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.visits import Evaluation, Visit
from opwalk.features.explain.diagnose.wording import squeeze
from opwalk.features.explain.reach import Route
from opwalk.features.explain.rules import Context
from opwalk.features.walks import parsed_quietly
from opwalk.query.described.ordinary import ordinary_call
from opwalk.query.names import candidates
from opwalk.query.rules import new_machine, rules_of

_LONGEST_LINE, _LONGEST_STATEMENT = 600, 12
_MOST_EXPRESSIONS, _MOST_OPERANDS = 3, 3
_STEPS = 30_000  # with unknown arguments a call forks at every turn, and could take ten times as many
# A traceback may show only the first line of a statement. Each ending says whether the line was whole.
_ENDINGS = {"\n": True, "\n)": False, "\n))": False, "\n])": False, "\n]": False, " pass": True}
_CONVERTING = {"bool", "int", "float", "len", "abs"}
_TRIED_AS = ast.Call | ast.BinOp | ast.UnaryOp | ast.Compare | ast.Subscript | ast.AugAssign | ast.Assign


class Operation(NamedTuple):
    """One call, operator or index in the line."""

    syntax: ast.AST
    name: str
    callees: list[Node]
    is_whole: bool  # with all its arguments


class _Parsed(NamedTuple):
    module: ast.Module
    is_whole: bool


class Run(NamedTuple):
    call: str
    evaluation: Evaluation
    is_as_pasted: bool  # no operand was guessed from the message


def _parsed(code: str) -> _Parsed | None:
    code = re.sub(r"^(?:el(?=if )|return\b|yield\b|await\b)", "", code.strip()[:_LONGEST_LINE]).strip()
    for ending, is_whole in _ENDINGS.items():
        if module := parsed_quietly(code + ending):
            return _Parsed(module, is_whole)
    return None


def _names(context: Context, syntax: ast.AST) -> list[str]:
    """As a user would type them to `trace`."""
    array = rules_of(context.store).tensor_class
    a, b = ast.Name("a"), ast.Name("b")
    match syntax:
        case ast.Call(func=ast.Name(id=name)):
            return [f"{array}.__{name}__"] * (name in _CONVERTING)
        case ast.Call(func=ast.Attribute(attr=method) as callee):
            is_of_module = _is_module(context, _root(callee))
            return [ast.unparse(callee) if is_of_module else f"{array}.{method}"]
        case ast.Call(func=ast.Call(func=ast.Attribute() as made)) if _is_module(context, _root(made)):
            return [f"{ast.unparse(made)}.forward"]
        case ast.BinOp(op=sign):
            return [ast.unparse(ast.BinOp(a, sign, b))]
        case ast.AugAssign(op=sign):
            return [ast.unparse(ast.AugAssign(a, sign, b))]
        case ast.UnaryOp(op=ast.USub() | ast.Invert() as sign):
            return [ast.unparse(ast.UnaryOp(sign, a))]
        case ast.Compare(ops=[sign]):
            return [ast.unparse(ast.Compare(a, [sign], [b]))]
        case ast.Subscript(ctx=ast.Load()):
            return ["a[b]"]
        case ast.Assign(targets=[ast.Subscript()]):
            return ["a[b] = b"]
        case ast.If() | ast.While() | ast.Assert():
            return [f"{array}.__bool__"]
    return []


def _root(syntax: ast.expr) -> str:
    while isinstance(syntax, ast.Attribute):
        syntax = syntax.value
    return syntax.id if isinstance(syntax, ast.Name) else ""


def _is_module(context: Context, name: str) -> bool:
    return bool(name) and (name in context.rules.module_names or bool(context.store.symbols.python(name)))


def _statement(context: Context, frame: Frame) -> str:
    """The tree has the rest of a statement that the traceback shows the start of."""
    if not frame.place:
        return frame.code
    lines = context.lines(*frame.place[:2])[frame.place.line - 1 :][:_LONGEST_STATEMENT]
    if frame.code not in ("", lines[0].strip()):
        return frame.code
    wholes = ("\n".join(lines[:count]) for count in range(1, len(lines) + 1))
    return next((code for code in wholes if (parsed := _parsed(code)) and parsed.is_whole), frame.code)


def operations(context: Context, frame: Frame, marked: str = "") -> list[Operation]:
    """Those that name something in the trees, outermost first. Carets pick one."""
    statement, pointed = _parsed(_statement(context, frame)), _parsed(marked) if marked else None
    whole = _named(context, list(ast.walk(statement.module)), statement.is_whole) if statement else []
    if not (pointed and pointed.is_whole):
        return whole
    end = len(marked.encode())
    parts = [p for p in ast.walk(pointed.module) if not isinstance(p, _TRIED_AS) or p.end_col_offset == end]
    picked, spelled = _named(context, parts, is_whole=True)[:1], ast.unparse(pointed.module)
    # Python puts the same carets under an item that is assigned, and under a value whose truth is asked.
    for each in whole:
        match each.syntax:
            case ast.Assign(targets=[target]) if ast.unparse(target) == spelled:
                return [each]
            case ast.If(test=test) | ast.While(test=test) | ast.Assert(test=test):
                picked += [each] * (ast.unparse(test) == spelled)
    return picked


def _named(context: Context, parts: Sequence[ast.AST], is_whole: bool) -> list[Operation]:
    found = []
    for syntax in parts:
        for name in _names(context, syntax):
            with suppress(OpwalkError):
                callees = candidates(context.store, name, suggest=False)
                found.append(Operation(syntax, name, callees, is_whole))
    return found


def called_on(context: Context, place: Place, function: Node) -> list[Node]:
    store = context.store
    return [store.node(edge.target) for edge in store.out_edges(function.id) if edge.line == place.line]


class _Operands(ast.NodeTransformer):
    """Lists the variables that an expression works on, and puts others in their place."""

    def __init__(self, context: Context, described: Sequence[str] = ()) -> None:
        self._context, self._described = context, described
        self.names: list[str] = []

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Attribute):
            node.func.value = self.visit(node.func.value)
        elif not isinstance(node.func, ast.Name):
            node.func = self.visit(node.func)
        node.args, node.keywords = [*map(self.visit, node.args)], [*map(self.visit, node.keywords)]
        return node

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        root, name = _root(node), ast.unparse(node)
        if not root:
            return self.generic_visit(node)
        if _is_module(self._context, root) or (hasattr(builtins, root) and root != "input"):
            return node
        self.names += [name] * (name not in self.names)
        at = self.names.index(name)
        return ast.Name(self._described[at]) if at < len(self._described) else node

    visit_Attribute = visit_Name


class Evaluator:
    """Tries a line's operations on one device."""

    def __init__(self, context: Context, tried: Sequence[Operation], device: str) -> None:
        self._context, self._device = context, device
        whole = [each.syntax for each in tried if each.is_whole and isinstance(each.syntax, _TRIED_AS)]
        self._expressions = whole[:_MOST_EXPRESSIONS]

    @cached_property
    def _machine(self) -> Machine:
        machine = ready(new_machine(self._context.store, self._device, {}))
        machine.most_steps = _STEPS
        return machine

    def _run(self, syntax: ast.AST, described: Sequence[str] = ()) -> Run | None:
        call = ast.unparse(_Operands(self._context, described).visit(deepcopy(syntax)))
        with suppress(OpwalkError):
            return Run(call, evaluate(self._machine, call), not described)
        return None

    def _variables(self, syntax: ast.AST) -> int:
        (operands := _Operands(self._context)).visit(deepcopy(syntax))
        return len(operands.names)

    def reproduction(self, message: str) -> Run | None:
        """A call that raises this very message: the line, with any arrays that the message tells of."""
        described = self._context.rules.operands(message)
        for syntax in self._expressions:
            count = self._variables(syntax)
            if count and not count <= len(described) <= _MOST_OPERANDS:
                continue
            for given in dict.fromkeys([tuple(described[:count]), tuple(described[::-1][:count])]):
                run = self._run(syntax, given)
                if run and run.evaluation.raised and _is_same(run.evaluation.raised.message, message):
                    return run
        return None

    def blind_runs(self) -> list[Run]:
        """With nothing known of the line's variables."""
        return [run for syntax in self._expressions if (run := self._run(self._unbound(syntax)))]

    def _unbound(self, syntax: ast.AST) -> ast.AST:
        """A variable's method is taken for an array's, which the evaluator cannot know."""
        if not (isinstance(syntax, ast.Call) and isinstance(method := syntax.func, ast.Attribute)):
            return syntax
        if _is_module(self._context, _root(method)):
            return syntax
        array = ast.Name(rules_of(self._context.store).tensor_class)
        return ast.Call(ast.Attribute(array, method.attr), [method.value, *syntax.args], syntax.keywords)

    def ordinary_runs(self, tried: Sequence[Operation]) -> list[Run]:
        """With the arguments that most calls of the function have, and the line's own literal keywords."""
        runs = []
        for operation in tried[:_MOST_EXPRESSIONS]:
            with suppress(OpwalkError):
                runs.append(self._ordinary_run(operation))
        return list(filter(None, runs))

    def _ordinary_run(self, operation: Operation) -> Run | None:
        pasted, name, callees = operation.syntax, operation.name, operation.callees
        if not isinstance(pasted, ast.Call):
            usual = None if _literals(pasted) else ordinary_call(self._machine, name, callees)
            return usual and Run(*usual, is_as_pasted=False)
        if any(map(_literals, pasted.args)):
            return None  # a literal by position cannot be put into another call
        if layer := isinstance(pasted.func, ast.Call) and ast.unparse(pasted.func.func):
            name, callees = layer, candidates(self._context.store, layer, suggest=False)
        usual = ordinary_call(self._machine, name, callees)
        statement = usual and ast.parse(as_python(usual.text)).body[0]
        if not isinstance(statement, ast.Expr) or not isinstance(call := statement.value, ast.Call):
            return None
        keywords = (*call.keywords, *filter(_literals, pasted.keywords))
        call.keywords = list({each.arg: each for each in keywords}.values())
        call.func = pasted.func if layer else call.func
        return self._run(call)


def _literals(syntax: ast.AST) -> int:
    return sum(isinstance(part, ast.Constant) for part in ast.walk(syntax))


def _is_same(foreseen: str, message: str) -> bool:
    """The evaluator prints `?` for a value that it does not know."""
    position, pieces = 0, squeeze(foreseen).split("?")
    for piece in pieces:
        position = message.find(piece, position)
        if position < 0:
            return False
    return any(map(str.isalpha, "".join(pieces)))


def visits(root: Visit | None) -> Iterator[tuple[Visit, Route]]:
    """Each with the calls that lead to it."""
    pending = [(root, Route(0, (root.node,)))] if root else []
    for visit, route in pending:
        yield visit, route
        for call in visit.calls:
            tree, file, line = call.site or (0, None, None)
            edge = Edge(visit.node.id, call.node.id, call.kind, tree, file, line, key=call.key)
            pending.append((call, Route(route.cost + 1, (*route.nodes, call.node), (*route.edges, edge))))
