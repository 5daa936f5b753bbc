"""Registrations whose operator is a parameter or a loop variable, worked out once for each use."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from opwalk.frameworks.pytorch import terms
from opwalk.read.facts import PythonPath
from opwalk.read.python.lowering import Definition, Other, Source, last_name


class Made(ast.expr):
    """What a call of `maker` returns, such as a kernel from a factory."""

    def __init__(self, maker: ast.expr) -> None:
        self.maker = maker


Value = ast.expr | Definition
Scope = dict[str, Value]
_UNKNOWN = ast.Constant(...)
_DEEPEST_CALL = 3
# Names the operator after a reference and its module: `zeta` in `torch._refs.special` is `special_zeta`.
_OPERATOR_OF_REFERENCE = "get_aten_op"

# A reader sees one file, so these say what the helpers that `torch._refs` lends to its submodules register.
_LENDER = "torch._refs"
_LENT_HELPERS = """
def _make_inplace(reference):
    register_decomposition(getattr(torch.ops.aten, reference.__name__ + "_"))(reference)

def _make_elementwise_reference(promotion, aten_op=infer):
    def decorate(reference):
        operator = aten_op
        if aten_op is infer:
            operator = get_aten_op(reference, reference.__name__)
        register_decomposition(operator)(reference)
    return decorate
"""


class Expansion(NamedTuple):
    call: ast.Call  # of a registrar, with the locals in its arguments replaced
    kernel: Value | None  # what it decorates
    scope: Scope


class Helpers:
    """Follows constants, names and functions through a body. Anything else is unknown."""

    def __init__(self, module: str, operator_arguments: Callable[[ast.Call], Sequence[ast.expr]]) -> None:
        self.functions: dict[str, Definition] = {}
        self.used: set[str] = set()
        self._sequences: dict[str, ast.Tuple] = {}
        self._reference_prefix = module.split(".")[2:]
        self._operator_arguments = operator_arguments

    def imported(self, name: str, path: PythonPath) -> None:
        wanted = re.sub("_(unary|binary)_", "_", path[-1]) if path[0] == _LENDER else None
        for function in Source(_LENT_HELPERS).statements() if wanted else ():
            if isinstance(function, Definition) and function.name == wanted:
                self.functions[name] = function
                self.used.add(name)

    def assignment(self, name: str, value: ast.expr) -> None:
        if items := self._items(value):
            self._sequences[name] = ast.Tuple(items)

    def _items(self, node: ast.expr) -> list[ast.expr]:
        """Of a list, a set or a dictionary's keys, however it is put together from the module's others."""
        match node:
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
                return [
                    each
                    for item in items
                    for each in (self._items(item.value) if isinstance(item, ast.Starred) else [item])
                ]
            case ast.Name(id=name) if name in self._sequences:
                return self._sequences[name].elts
            case ast.BinOp(left=left, right=right):
                return [*self._items(left), *self._items(right)]
            case ast.Call(func=ast.Name("list" | "tuple" | "set" | "sorted"), args=[whole]):
                return self._items(whole)
            case ast.Call(func=ast.Attribute(value=whole, attr="keys")):
                return self._items(whole)
            case Other():
                return node.keys
        return []

    def _names(self, call: ast.Call) -> set[str]:
        """Those that a registrar's operator is spelled with."""
        nodes = (node for argument in self._operator_arguments(call) for node in ast.walk(argument))
        return {node.id for node in nodes if isinstance(node, ast.Name)}

    def _lists(self, call: ast.Call, scope: Scope) -> set[str]:
        return (self._names(call) & self._sequences.keys()) - scope.keys()

    def _is_computed(self, call: ast.Call, scope: Scope) -> bool:
        return bool(self._names(call) & scope.keys() or self._lists(call, scope))

    @property
    def has_work(self) -> bool:
        return bool(self.functions or self._sequences)

    def decorating(self, decorator: ast.expr, name: str) -> Iterator[Expansion]:
        """`@helper`, or `@helper(...)` whose result is then given the function."""
        given = ast.Name(name)
        call = ast.Call(decorator, [given], [])
        for expansion in self.block([ast.Expr(call)], {}):
            # What a decorator's own wrapper adds is not worth a hop.
            yield expansion._replace(kernel=given)

    def unprompted(self, function: Definition) -> Iterator[Expansion]:
        """For a function whose caller is elsewhere."""
        return self.block(function.body, {parameter.name: _UNKNOWN for parameter in function.parameters})

    def block(self, statements: Sequence[ast.stmt], scope: Scope, depth: int = 0) -> Iterator[Expansion]:
        for node in statements:
            if isinstance(node, Definition):
                scope[node.name] = node
                for decorator in node.decorator_list:
                    if isinstance(decorator, ast.Call):
                        yield from self._registration(decorator, node, scope)
            elif isinstance(node, ast.If):
                holds = self._truth(node.test, scope)
                arms = [*node.body, *node.orelse] if holds is None else node.body if holds else node.orelse
                yield from self.block(arms, scope, depth)
            elif isinstance(node, ast.For):
                listed = last_name(node.iter) not in scope and self._items(node.iter)
                items = self._value(ast.Tuple(listed) if listed else node.iter, scope)
                for item in items.elts if isinstance(items, ast.Tuple) else [_UNKNOWN]:
                    _assign(node.target, item, scope)
                    yield from self.block(node.body, scope, depth)
            elif isinstance(node, ast.With | ast.Try):
                yield from self.block(node.body, scope, depth)
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return) and node.value:
                if isinstance(node.value, ast.Call):
                    yield from self._call(node.value, scope, depth)
                if isinstance(node, ast.Assign | ast.AnnAssign):
                    value = self._value(node.value, scope)
                    for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                        _assign(target, value, scope)

    def _call(self, call: ast.Call, scope: Scope, depth: int) -> Iterator[Expansion]:
        """`f(...)`, or `f(...)(function)`."""
        first = call.func if isinstance(call.func, ast.Call) and len(call.args) == 1 else call
        helper = self.functions.get(first.func.id) if isinstance(first.func, ast.Name) else None
        if helper is None:
            kernel = self._handed(call, scope) if first is call else self._value(call.args[0], scope)
            yield from self._registration(first, kernel, scope)
        elif depth < _DEEPEST_CALL:
            self.used.add(helper.name)
            inner = self._bound(helper, first, scope)
            yield from self.block(helper.body, inner, depth + 1)
            last = helper.body[-1] if helper.body else None
            returned = self._value(last.value, inner) if isinstance(last, ast.Return) and last.value else None
            if first is not call and isinstance(returned, Definition):
                yield from self.block(returned.body, inner | self._bound(returned, call, scope), depth + 1)

    def _handed(self, call: ast.Call, scope: Scope) -> Value | None:
        """The local function in `register(operator, function)`."""
        given = self._value(call.args[1], scope) if len(call.args) == 2 else None
        return given if isinstance(given, Definition | Made) else None

    def _registration(self, call: ast.Call, kernel: Value | None, scope: Scope) -> Iterator[Expansion]:
        if self._is_computed(call, scope):
            given = call.args
            if given and self._lists(call, scope):
                given = [ast.Tuple(self._items(given[0])), *given[1:]]
            arguments = [self._expression(argument, scope) for argument in given]
            keywords = [ast.keyword(k.arg, self._expression(k.value, scope)) for k in call.keywords]
            yield Expansion(
                ast.copy_location(ast.Call(call.func, arguments, keywords), call), kernel, {**scope}
            )

    def _bound(self, function: Definition, call: ast.Call, scope: Scope) -> Scope:
        names, lower = function.positional, function.source.expression
        given: list[Value] = []
        for argument in call.args:
            if not isinstance(argument, ast.Starred):
                given.append(self._value(argument, scope))
            elif isinstance(spread := self._value(argument.value, scope), ast.Tuple):
                given += spread.elts
            else:
                given += [_UNKNOWN] * len(names)
        return {
            **{
                p.name: self._value(lower(p.default), {}) if p.default else _UNKNOWN
                for p in function.parameters
            },
            **dict(zip(names, given, strict=False)),
            **{keyword.arg or "": self._value(keyword.value, scope) for keyword in call.keywords},
        }

    def _expression(self, node: ast.expr, scope: Scope) -> ast.expr:
        value = self._value(node, scope)
        return _UNKNOWN if isinstance(value, Definition | Made) else value

    def _value(self, node: ast.expr, scope: Scope) -> Value:
        match node:
            case ast.Constant():
                return node
            case ast.Name(id=name):
                return scope.get(name, node)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return ast.Tuple([self._expression(item, scope) for item in items])
            case ast.Attribute(value=owner, attr="__name__"):
                name = last_name(self._expression(owner, scope))
                return ast.Constant(name) if name else _UNKNOWN
            case ast.Attribute(value=owner, attr=name):
                return ast.Attribute(self._expression(owner, scope), name)
            case ast.FormattedValue(value=inner):
                return self._value(inner, scope)
            case ast.JoinedStr(values=parts):
                return self._joined(parts, scope)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._joined([left, right], scope)
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, attribute]):
                text = self._text(attribute, scope)
                return ast.Attribute(self._expression(owner, scope), text) if text else _UNKNOWN
            case ast.Call(func=callee, args=[_, reference]) if last_name(callee) == _OPERATOR_OF_REFERENCE:
                text = self._text(reference, scope)
                name = "_".join([*self._reference_prefix, text or ""])
                operators = ast.Attribute(ast.Name(terms.PYTORCH.package), "ops")
                namespace = ast.Attribute(operators, terms.OPERATOR_NAMESPACE)
                return ast.Attribute(namespace, name) if text else _UNKNOWN
            case ast.Call(func=ast.Call(), args=[decorated]):
                return self._value(decorated, scope)
            case ast.Call(func=ast.Name(id=name) as maker) if name not in scope:
                return Made(maker)
        return _UNKNOWN

    def _text(self, node: ast.expr, scope: Scope) -> str | None:
        value = self._value(node, scope)
        return value.value if isinstance(value, ast.Constant) and isinstance(value.value, str) else None

    def _joined(self, parts: Sequence[ast.expr], scope: Scope) -> ast.expr:
        texts = [self._text(part, scope) for part in parts]
        return _UNKNOWN if None in texts else ast.Constant("".join(filter(None, texts)))

    def _truth(self, test: ast.expr, scope: Scope) -> bool | None:
        match test:
            case ast.BoolOp(op=operator, values=parts):
                deciding, truths = isinstance(operator, ast.Or), [self._truth(part, scope) for part in parts]
                return deciding if deciding in truths else None if None in truths else not deciding
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                holds = self._truth(operand, scope)
                return None if holds is None else not holds
            case ast.Compare(left=left, ops=[ast.Is() | ast.IsNot() as operator], comparators=[right]):
                first, second = self._expression(left, scope), self._expression(right, scope)
                if _UNKNOWN in (first, second):
                    return None
                return (ast.dump(first) == ast.dump(second)) == isinstance(operator, ast.Is)
        value = self._value(test, scope)
        return bool(value.value) if isinstance(value, ast.Constant) and value is not _UNKNOWN else None


def _assign(target: ast.expr, value: Value, scope: Scope) -> None:
    if isinstance(target, ast.Name):
        scope[target.id] = value
    elif isinstance(target, ast.Tuple | ast.List):
        fits = isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts)
        for at, item in enumerate(target.elts):
            _assign(item, value.elts[at] if fits and isinstance(value, ast.Tuple) else _UNKNOWN, scope)
