"""The calls in a Python function, each as an absolute dotted path."""

import ast
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from opwalk import profile
from opwalk.guards import OTHERWISE, UNLESS_RETURNED, WHEN, Clauses
from opwalk.read.facts import CALLED, GUESSED_TENSOR, SUPER, PythonPath, PythonUse
from opwalk.read.python.module import Definition, Module, last_name
from opwalk.traits import EdgeTrait

OPERATOR_METHODS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.USub: "neg",
    ast.Invert: "invert",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_LIBRARY_CALLS = frozenset({"define", "impl", *profile.PYTHON_REGISTRARS})
_LONGEST_PATH = 12
_EXITS = (ast.Return, ast.Continue)
_CHAINED = (ast.Subscript, ast.Attribute, ast.Call)
_NAMES = (ast.Name, ast.Attribute)
_FIELDS_WITHOUT_CODE = frozenset({"ctx", "op", "ops", "conversion", "type_comment", "is_async"})


class BodyReader:
    def __init__(
        self, module: Module, owner: PythonPath | None = None, outer: "BodyReader | None" = None
    ) -> None:
        """`owner` is a method's class, and `outer` has read the function around this one."""
        self.uses: list[PythonUse] = []
        self.attributes: dict[str, tuple[PythonPath, int]] = {}  # what it sets on self
        # What may make a library or register with one, in source order.
        self.registrars: list[ast.Call | Definition | tuple[str, ast.Call]] = []
        self._module = module
        self._owner = owner
        self.locals: dict[str, PythonPath | None] = dict(outer.locals) if outer else {}
        self._clauses: Clauses = ()
        self._context = 0
        self._assigned: dict[str, list[int]] = {}

    def read(self, function: Definition, first_argument: PythonPath | None = None) -> None:
        self._declare(function.args)
        if first_argument and (positional := function.args.posonlyargs + function.args.args):
            self.locals[positional[0].arg] = first_argument
        self._block(function.body)

    def _declare(self, arguments: ast.arguments, *, guess: bool = True) -> None:
        for argument in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
            guessed = guess and argument.annotation is None and argument.arg in profile.TENSOR_PARAMETERS
            self.locals[argument.arg] = (
                (GUESSED_TENSOR,) if guessed else self._module.annotated(argument.annotation)
            )
        for rest in (arguments.vararg, arguments.kwarg):
            if rest:
                self.locals[rest.arg] = None

    def _block(self, statements: Sequence[ast.stmt], *clauses: str) -> None:
        outer = self._clauses
        self._clauses += clauses
        for statement in statements:
            _STATEMENTS.get(type(statement), BodyReader._children)(self, statement)
        self._clauses = outer

    def _statement(self, node: ast.stmt) -> None:
        _STATEMENTS.get(type(node), BodyReader._children)(self, node)

    def _expression(self, node: ast.Expr) -> None:
        self._value(node.value, EdgeTrait.STATEMENT)

    def _augmented(self, node: ast.AugAssign) -> None:
        self._value(node.value, EdgeTrait.ARGUMENT)
        method = f"i{OPERATOR_METHODS.get(type(node.op))}"
        self._operator(node, self._value(node.target, 0), method, EdgeTrait.STATEMENT)

    def _check(self, node: ast.Raise | ast.Assert) -> None:
        self._context, outer = self._context | EdgeTrait.CHECK, self._context
        self._children(node)
        self._context = outer

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.locals.update(self._module.imports(node))

    def _definition(self, node: Definition | ast.ClassDef) -> None:
        self.locals[node.name] = None
        if not isinstance(node, ast.ClassDef):
            self.registrars += [node] if node.decorator_list else []
            self._nested(node.args, node.body)

    def _nested(self, arguments: ast.arguments, body: Sequence[ast.stmt]) -> None:
        outer = (self.locals, self._context)
        self.locals, self._context = self.locals.copy(), self._context | EdgeTrait.LAMBDA
        self._declare(arguments, guess=False)
        self._block(body)
        self.locals, self._context = outer

    def _if(self, node: ast.If) -> None:
        self._value(node.test, EdgeTrait.CONDITION)
        text, outer = self._module.source(node.test), self._context
        exits = isinstance(node.body[-1], _EXITS)
        self._context |= EdgeTrait.EARLY_EXIT if exits and not node.orelse else 0
        self._block(node.body, WHEN + text)
        self._context = outer
        if node.orelse:
            self._block(node.orelse, OTHERWISE + text)
        if exits and "torch_function" not in text:
            self._clauses += (UNLESS_RETURNED + text,)

    def _with(self, node: ast.With) -> None:
        for item in node.items:
            manager = self._value(item.context_expr, EdgeTrait.ARGUMENT)
            entered = self._operator(item.context_expr, manager, "enter", EdgeTrait.ARGUMENT)
            self._operator(item.context_expr, manager, "exit", EdgeTrait.ARGUMENT)
            if isinstance(item.optional_vars, ast.Name):
                self.locals[item.optional_vars.id] = entered
            elif item.optional_vars:
                self._value(item.optional_vars, 0)
        for statement in node.body:
            self._statement(statement)

    def _return(self, node: ast.Return) -> None:
        value = node.value
        for part in value.elts if isinstance(value, ast.Tuple) else [value] if value else []:
            self._value(part, EdgeTrait.RESULT)
            while isinstance(part, _CHAINED):
                part = part.func if isinstance(part, ast.Call) else part.value
            for at in self._assigned.get(part.id, ()) if isinstance(part, ast.Name) else ():
                path, line, clauses, traits, kind = self.uses[at]
                self.uses[at] = (path, line, clauses, traits | EdgeTrait.RESULT, kind)

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        targets: Sequence[ast.expr] = node.targets if isinstance(node, ast.Assign) else [node.target]
        first, value = targets[0], node.value
        if len(targets) == 1 and isinstance(first, ast.Tuple) and isinstance(value, ast.Tuple):
            has_star = any(isinstance(item, ast.Starred) for item in (*first.elts, *value.elts))
            if len(first.elts) == len(value.elts) and not has_star:
                # Every value is read before any name is bound, as in `a, b = b, a`.
                pairs = zip(first.elts, value.elts, strict=True)
                for name, path in [(name, self._assigned_value([name], part)) for name, part in pairs]:
                    self._bind(name, path)
                return
        path = self._assigned_value(targets, value)
        for target in targets:
            self._bind(target, path)

    def _assigned_value(self, targets: Sequence[ast.expr], value: ast.expr | None) -> PythonPath | None:
        first_use = len(self.uses)
        path = self._passed(value, 0) if value else None
        if isinstance(value, ast.Call) and last_name(value.func) == "Library":
            self.registrars.append((last_name(targets[0]), value))
        for target in targets if len(self.uses) > first_use else ():
            for name in target.elts if isinstance(target, ast.Tuple) else [target]:
                if isinstance(name, ast.Name):
                    self._assigned.setdefault(name.id, []).append(len(self.uses) - 1)
        return path

    def _bind(self, target: ast.expr, path: PythonPath | None) -> None:
        if isinstance(target, ast.Name):
            # A name that takes different functions in different branches is told by its references.
            rebound = self.locals.get(target.id) and path and path[-1] != CALLED and self._clauses
            self.locals[target.id] = None if rebound else path
        elif isinstance(target, ast.Attribute) and getattr(target.value, "id", "") == "self":
            if path:
                self.attributes.setdefault(target.attr, (path, target.lineno))
        elif isinstance(target, ast.Subscript):
            self._operator(target, self._value(target.value, 0), "setitem", EdgeTrait.STATEMENT)
        else:
            self._children(target)

    def _children(self, node: ast.AST, role: int = 0) -> None:
        for field in _fields_with_code(type(node)):
            value = getattr(node, field, None)
            for child in value if type(value) is list else (value,):
                if isinstance(child, ast.expr):
                    self._value(child, role)
                elif isinstance(child, ast.stmt):
                    self._statement(child)
                elif isinstance(child, ast.AST):
                    self._children(child, role)

    def _value(self, node: ast.expr, role: int) -> PythonPath | None:
        # Most expressions are these two, which are not worth a second call.
        if type(node) is ast.Name:
            name = node.id
            if type(node.ctx) is ast.Store:
                self.locals[name] = None
            return self.locals[name] if name in self.locals else self._module.global_path(name)
        if type(node) is ast.Constant:
            return None
        return _EXPRESSIONS.get(type(node), BodyReader._children)(self, node, role)

    def _attribute(self, node: ast.Attribute, role: int) -> PythonPath | None:
        owner = self._value(node.value, _inner(role))
        return (*owner, node.attr) if owner and len(owner) < _LONGEST_PATH else None

    def _binary(self, node: ast.BinOp, role: int) -> PythonPath | None:
        left, right = self._value(node.left, _inner(role)), self._value(node.right, _inner(role))
        method = OPERATOR_METHODS.get(type(node.op))
        if isinstance(node.left, ast.Constant):
            return self._operator(node, right, f"r{method}", role)
        return self._operator(node, left, f"{method}", role)

    def _unary(self, node: ast.UnaryOp, role: int) -> PythonPath | None:
        method = OPERATOR_METHODS.get(type(node.op))
        operand = self._value(node.operand, _inner(role) if method else role)
        return self._operator(node, operand, method, role) if method else None

    def _compare(self, node: ast.Compare, role: int) -> PythonPath | None:
        method = OPERATOR_METHODS.get(type(node.ops[0])) if len(node.ops) == 1 else None
        side_role = _inner(role) if method else role
        left = self._value(node.left, side_role)
        for side in node.comparators:
            self._value(side, side_role)
        return self._operator(node, left, method, role) if method else None

    def _subscript(self, node: ast.Subscript, role: int) -> PythonPath | None:
        self._value(node.slice, EdgeTrait.ARGUMENT)
        return self._operator(node, self._value(node.value, role), "getitem", role)

    def _items(self, node: ast.Tuple | ast.List, role: int) -> None:
        for item in node.elts:
            self._value(item, role)

    def _lambda(self, node: ast.Lambda, role: int) -> None:
        self._nested(node.args, [ast.Expr(node.body)])

    def _comprehension(
        self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp, role: int
    ) -> None:
        for generator in node.generators:
            self._children(generator, EdgeTrait.CONDITION)
        self._value(node.value if isinstance(node, ast.DictComp) else node.elt, role)

    def _either(self, node: ast.IfExp, role: int) -> PythonPath | None:
        self._value(node.test, EdgeTrait.CONDITION)
        text, outer, paths = self._module.source(node.test), self._clauses, []
        for mark, arm in ((WHEN, node.body), (OTHERWISE, node.orelse)):
            self._clauses = (*outer, mark + text)
            paths.append(self._passed(arm, role))
        self._clauses = outer
        return next((path for path in paths if path and path[-1] == CALLED), None)

    def _call(self, node: ast.Call, role: int, kind: str = "call") -> PythonPath | None:
        callee, name = node.func, last_name(node.func)
        line = callee.end_lineno or node.lineno
        if name in profile.OVERRIDE_HOOKS:
            return None
        if name == "super" and self._owner:
            return (*self._owner, SUPER)
        if (last_name(callee.func) if isinstance(callee, ast.Call) else name) in _LIBRARY_CALLS:
            self.registrars.append(node)
        if isinstance(callee, ast.Subscript):
            # `kernel[grid](...)` launches a Triton kernel.
            callee, kind = callee.value, "launch"
            if isinstance(callee, ast.Call) and last_name(callee.func) in profile.KERNEL_WRAPPERS:
                callee = callee.args[0] if callee.args else callee
        if name == "launch" and isinstance(callee, ast.Attribute) and isinstance(callee.value, ast.Call):
            # `kernel(...).launch(...)` launches a CuTe one.
            path = (made := self._call(callee.value, role, "launch")) and (*made, name)
        else:
            path = self._value(callee, role)
        inner = _inner(role)
        passed = [self._passed(argument, inner) for argument in node.args] if node.args else ()
        for keyword in node.keywords:
            self._passed(keyword.value, inner)
        if path:
            self.uses.append((path, line, self._clauses, self._context | role, kind))
        if name == "compile" and passed and passed[0] and passed[0][-1] == CALLED:
            self._compiled(node.args[0], passed[0], line, role)
        return path and (*path, CALLED)

    def _compiled(self, node: ast.expr, path: PythonPath, line: int, role: int) -> None:
        """Compiling a callable object is how its code comes to run. Each branch may have made its own."""
        made = [self.uses[at] for at in self._assigned.get(node.id, ())] if isinstance(node, ast.Name) else []
        for instance, clauses in [((*use[0], CALLED), use[2]) for use in made] or [(path, self._clauses)]:
            self.uses.append((instance, line, clauses, self._context | role, "call"))

    def _passed(self, node: ast.expr, role: int) -> PythonPath | None:
        """A value that is stored or handed on, and so may be a function that runs later."""
        path = self._value(node, role)
        if path and CALLED not in path and isinstance(node, _NAMES) and path[-1].islower():
            is_local = isinstance(node, ast.Name) and node.id in self.locals
            if not is_local:
                self.uses.append((path, node.lineno, self._clauses, self._context | role, "reference"))
        return path

    def _operator(
        self, node: ast.expr | ast.stmt, operand: PythonPath | None, method: str, role: int
    ) -> PythonPath | None:
        if not operand or operand[-1] not in (CALLED, GUESSED_TENSOR) or len(operand) >= _LONGEST_PATH:
            return None
        path = (*operand, f"__{method}__")
        self.uses.append((path, node.lineno, self._clauses, self._context | role, "call"))
        return (*path, CALLED)


_STATEMENTS: dict[type, Callable[[BodyReader, Any], None]] = {
    ast.Expr: BodyReader._expression,
    ast.If: BodyReader._if,
    ast.Return: BodyReader._return,
    ast.AugAssign: BodyReader._augmented,
    ast.With: BodyReader._with,
    **dict.fromkeys((ast.Assign, ast.AnnAssign), BodyReader._assign),
    **dict.fromkeys((ast.Raise, ast.Assert), BodyReader._check),
    **dict.fromkeys((ast.Import, ast.ImportFrom), BodyReader._import),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), BodyReader._definition),
}
_EXPRESSIONS: dict[type, Callable[[BodyReader, Any, int], PythonPath | None]] = {
    ast.Attribute: BodyReader._attribute,
    ast.Call: BodyReader._call,
    ast.BinOp: BodyReader._binary,
    ast.UnaryOp: BodyReader._unary,
    ast.Compare: BodyReader._compare,
    ast.Subscript: BodyReader._subscript,
    ast.IfExp: BodyReader._either,
    ast.Lambda: BodyReader._lambda,
    **dict.fromkeys((ast.Tuple, ast.List), BodyReader._items),
    **dict.fromkeys((ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp), BodyReader._comprehension),
}


@cache
def _fields_with_code(kind: type[ast.AST]) -> list[str]:
    return [field for field in kind._fields if field not in _FIELDS_WITHOUT_CODE]


@cache
def _inner(role: int) -> int:
    """The role of an operand, given that of the expression that uses it."""
    feeds = EdgeTrait.FEEDS_RESULT if role & (EdgeTrait.RESULT | EdgeTrait.FEEDS_RESULT) else 0
    return EdgeTrait.ARGUMENT | feeds | (role & EdgeTrait.CONDITION)
