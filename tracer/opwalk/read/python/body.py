"""The calls in a Python function, each as an absolute dotted path."""

import ast
from collections.abc import Sequence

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
            self._statement(statement)
        self._clauses = outer

    def _statement(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Expr):
            self._value(node.value, EdgeTrait.STATEMENT)
        elif isinstance(node, ast.Assign):
            self._assign(node.targets, node.value)
        elif isinstance(node, ast.If):
            self._if(node)
        elif isinstance(node, ast.Return):
            self._return(node.value)
        elif isinstance(node, ast.AnnAssign):
            self._assign([node.target], node.value)
        elif isinstance(node, ast.AugAssign):
            self._value(node.value, EdgeTrait.ARGUMENT)
            self._operator(
                node,
                self._value(node.target, 0),
                f"i{OPERATOR_METHODS.get(type(node.op))}",
                EdgeTrait.STATEMENT,
            )
        elif isinstance(node, ast.With):
            self._with(node)
        elif isinstance(node, ast.Raise | ast.Assert):
            self._context, outer = self._context | EdgeTrait.CHECK, self._context
            self._children(node)
            self._context = outer
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.locals.update(self._module.imports(node))
        elif isinstance(node, Definition):
            self.locals[node.name] = None
            self.registrars += [node] if node.decorator_list else []
            self._nested(node.args, node.body)
        elif isinstance(node, ast.ClassDef):
            self.locals[node.name] = None
        else:
            self._children(node)

    def _nested(self, arguments: ast.arguments, body: Sequence[ast.stmt]) -> None:
        outer = (self.locals, self._context)
        self.locals, self._context = self.locals.copy(), self._context | EdgeTrait.LAMBDA
        self._declare(arguments, guess=False)
        self._block(body)
        self.locals, self._context = outer

    def _if(self, node: ast.If) -> None:
        self._value(node.test, EdgeTrait.CONDITION)
        text, outer = self._module.source(node.test), self._context
        exits = isinstance(node.body[-1], ast.Return | ast.Continue)
        self._context |= EdgeTrait.EARLY_EXIT if exits and not node.orelse else 0
        self._block(node.body, WHEN + text)
        self._context = outer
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

    def _return(self, value: ast.expr | None) -> None:
        for part in value.elts if isinstance(value, ast.Tuple) else [value] if value else []:
            self._value(part, EdgeTrait.RESULT)
            while isinstance(part, ast.Subscript | ast.Attribute | ast.Call):
                part = part.func if isinstance(part, ast.Call) else part.value
            for at in self._assigned.get(part.id, ()) if isinstance(part, ast.Name) else ():
                path, line, clauses, traits, kind = self.uses[at]
                self.uses[at] = (path, line, clauses, traits | EdgeTrait.RESULT, kind)

    def _assign(self, targets: Sequence[ast.expr], value: ast.expr | None) -> None:
        first = targets[0]
        pairs = [(targets, value)]
        if len(targets) == 1 and isinstance(first, ast.Tuple) and isinstance(value, ast.Tuple):
            has_star = any(isinstance(item, ast.Starred) for item in (*first.elts, *value.elts))
            if len(first.elts) == len(value.elts) and not has_star:
                pairs = [([name], part) for name, part in zip(first.elts, value.elts, strict=True)]
        # Every value is read before any name is bound, as in `a, b = b, a`.
        bindings = [(names, self._assigned_value(names, part)) for names, part in pairs]
        for names, path in bindings:
            for name in names:
                self._bind(name, path)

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
        for field in node._fields:
            value = getattr(node, field, None)
            for child in value if isinstance(value, list) else (value,):
                if isinstance(child, ast.expr):
                    self._value(child, role)
                elif isinstance(child, ast.stmt):
                    self._statement(child)
                elif isinstance(child, ast.AST) and child._fields:
                    self._children(child, role)

    def _value(self, node: ast.expr, role: int) -> PythonPath | None:
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store):
                self.locals[node.id] = None
            return self.locals[node.id] if node.id in self.locals else self._module.path(node)
        if isinstance(node, ast.Constant):
            return None
        if isinstance(node, ast.Attribute):
            owner = self._value(node.value, _inner(role))
            return (*owner, node.attr) if owner and len(owner) < _LONGEST_PATH else None
        if isinstance(node, ast.Call):
            return self._call(node, role)
        if isinstance(node, ast.BinOp):
            left, right = self._value(node.left, _inner(role)), self._value(node.right, _inner(role))
            method = OPERATOR_METHODS.get(type(node.op))
            if isinstance(node.left, ast.Constant):
                return self._operator(node, right, f"r{method}", role)
            return self._operator(node, left, f"{method}", role)
        if isinstance(node, ast.UnaryOp) and type(node.op) in OPERATOR_METHODS:
            return self._operator(
                node, self._value(node.operand, _inner(role)), OPERATOR_METHODS[type(node.op)], role
            )
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in OPERATOR_METHODS:
            left, _ = (self._value(side, _inner(role)) for side in (node.left, *node.comparators))
            return self._operator(node, left, OPERATOR_METHODS[type(node.ops[0])], role)
        if isinstance(node, ast.Subscript):
            self._value(node.slice, EdgeTrait.ARGUMENT)
            return self._operator(node, self._value(node.value, role), "getitem", role)
        if isinstance(node, ast.IfExp):
            return self._either(node, role)
        if isinstance(node, ast.Lambda):
            self._nested(node.args, [ast.Expr(node.body)])
        elif isinstance(node, ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp):
            for generator in node.generators:
                self._children(generator, EdgeTrait.CONDITION)
            self._value(node.value if isinstance(node, ast.DictComp) else node.elt, role)
        else:
            self._children(node, role)
        return None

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
        arguments = (*node.args, *(keyword.value for keyword in node.keywords))
        passed = [self._passed(argument, _inner(role)) for argument in arguments]
        if path:
            self.uses.append((path, line, self._clauses, self._context | role, kind))
        if name == "compile" and node.args and passed[0] and passed[0][-1] == CALLED:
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
        if path and isinstance(node, ast.Name | ast.Attribute) and CALLED not in path and path[-1].islower():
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


def _inner(role: int) -> int:
    """The role of an operand, given that of the expression that uses it."""
    feeds = EdgeTrait.FEEDS_RESULT if role & (EdgeTrait.RESULT | EdgeTrait.FEEDS_RESULT) else 0
    return EdgeTrait.ARGUMENT | feeds | (role & EdgeTrait.CONDITION)
