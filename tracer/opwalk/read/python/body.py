"""The calls in a Python function, each as an absolute dotted path."""

import ast
import builtins
from collections.abc import Sequence

from opwalk import profile
from opwalk.guards import OTHERWISE, UNLESS_RETURNED, WHEN, Clauses
from opwalk.read.facts import CALLED, GUESSED_TENSOR, SUPER, PythonPath, PythonUse
from opwalk.traits import EdgeTrait

Definition = ast.FunctionDef | ast.AsyncFunctionDef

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
}
_BUILTINS = frozenset(dir(builtins))
_LONGEST_PATH = 12
_CLAUSE_CHARS = 200


class Module:
    """What reading any part of a module needs to know about the whole."""

    def __init__(self, name: str, is_package: bool, text: str) -> None:
        self.name = name
        self.package = name if is_package else name.rpartition(".")[0]
        self.lines = text.split("\n")
        self.bound: set[str] = set()

    def imports(self, node: ast.Import | ast.ImportFrom) -> list[tuple[str, PythonPath]]:
        if isinstance(node, ast.Import):
            return [
                (a.asname, (a.name,)) if a.asname else (top := a.name.split(".")[0], (top,))
                for a in node.names
            ]
        parents = self.package.split(".")
        base = parents[: max(len(parents) - node.level + 1, 0)] if node.level else []
        origin = ".".join(filter(None, [*base, node.module]))
        return [(alias.asname or alias.name, (origin, alias.name)) for alias in node.names]

    def path(self, node: ast.expr | None) -> PythonPath | None:
        """For an expression outside any function."""
        if isinstance(node, ast.Name):
            return (self.name, node.id) if node.id in self.bound or node.id not in _BUILTINS else None
        if isinstance(node, ast.Attribute) and (owner := self.path(node.value)):
            return (*owner, node.attr)
        return None

    def annotated(self, node: ast.expr | None) -> PythonPath | None:
        """An instance of the class that an annotation names; `Optional[X]` and `X | None` count as X."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return (self.name, *node.value.split("."), CALLED)
        if (
            isinstance(node, ast.Subscript)
            and (generic := self.path(node.value))
            and generic[-1] == "Optional"
        ):
            return self.annotated(node.slice)
        if isinstance(node, ast.BinOp) and isinstance(node.right, ast.Constant):
            return self.annotated(node.left)
        path = self.path(node)
        return path and (*path, CALLED)

    def source(self, node: ast.expr) -> str:
        lines = [line.encode() for line in self.lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        text = " ".join(b" ".join(lines).decode(errors="replace").split())
        return text if len(text) <= _CLAUSE_CHARS else text[:_CLAUSE_CHARS] + "…"


class BodyReader:
    def __init__(self, module: Module, owner: PythonPath | None = None) -> None:
        self.uses: list[PythonUse] = []
        self.attributes: dict[str, tuple[PythonPath, int]] = {}  # what it sets on self
        self.registrars: list[ast.Call | Definition] = []
        self._module = module
        self._owner = owner
        self._locals: dict[str, PythonPath | None] = {}
        self._clauses: Clauses = ()
        self._context = 0
        self._assigned: dict[str, list[int]] = {}

    def read(self, function: Definition, first_argument: PythonPath | None = None) -> None:
        self._declare(function.args)
        if first_argument and (positional := function.args.posonlyargs + function.args.args):
            self._locals[positional[0].arg] = first_argument
        self._block(function.body)

    def _declare(self, arguments: ast.arguments) -> None:
        for argument in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
            guessed = argument.annotation is None and argument.arg in profile.TENSOR_PARAMETERS
            self._locals[argument.arg] = (
                (GUESSED_TENSOR,) if guessed else self._module.annotated(argument.annotation)
            )
        for rest in (arguments.vararg, arguments.kwarg):
            if rest:
                self._locals[rest.arg] = None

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
        elif isinstance(node, ast.Raise | ast.Assert):
            self._context, outer = self._context | EdgeTrait.CHECK, self._context
            self._children(node)
            self._context = outer
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self._locals.update(self._module.imports(node))
        elif isinstance(node, Definition):
            self._locals[node.name] = None
            self.registrars += [node] if node.decorator_list else []
            self._nested(node.args, node.body)
        elif isinstance(node, ast.ClassDef):
            self._locals[node.name] = None
        else:
            self._children(node)

    def _nested(self, arguments: ast.arguments, body: Sequence[ast.stmt]) -> None:
        outer = (self._locals, self._context)
        self._locals, self._context = self._locals.copy(), self._context | EdgeTrait.LAMBDA
        self._declare(arguments)
        self._block(body)
        self._locals, self._context = outer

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

    def _return(self, value: ast.expr | None) -> None:
        for part in value.elts if isinstance(value, ast.Tuple) else [value] if value else []:
            self._value(part, EdgeTrait.RESULT)
            while isinstance(part, ast.Subscript | ast.Attribute | ast.Call):
                part = part.func if isinstance(part, ast.Call) else part.value
            for at in self._assigned.get(part.id, ()) if isinstance(part, ast.Name) else ():
                path, line, clauses, traits, kind = self.uses[at]
                self.uses[at] = (path, line, clauses, traits | EdgeTrait.RESULT, kind)

    def _assign(self, targets: Sequence[ast.expr], value: ast.expr | None) -> None:
        first_use = len(self.uses)
        path = self._passed(value, 0) if value else None
        for target in targets:
            names = target.elts if isinstance(target, ast.Tuple) else [target]
            for name in names:
                if isinstance(name, ast.Name) and len(self.uses) > first_use:
                    self._assigned.setdefault(name.id, []).append(len(self.uses) - 1)
            if isinstance(target, ast.Name):
                # A name that takes different functions in different branches is told by its references.
                rebound = self._locals.get(target.id) and path and path[-1] != CALLED and self._clauses
                self._locals[target.id] = None if rebound else path
            elif (
                isinstance(target, ast.Attribute)
                and isinstance(target.value, ast.Name)
                and target.value.id == "self"
            ):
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
                self._locals[node.id] = None
            return self._locals[node.id] if node.id in self._locals else self._module.path(node)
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

    def _call(self, node: ast.Call, role: int) -> PythonPath | None:
        callee = node.func
        name = (
            callee.attr
            if isinstance(callee, ast.Attribute)
            else callee.id
            if isinstance(callee, ast.Name)
            else ""
        )
        if name in profile.OVERRIDE_HOOKS:
            return None
        if name == "super" and self._owner:
            return (*self._owner, SUPER)
        if name in ("define", "impl") or name in profile.PYTHON_REGISTRARS:
            self.registrars.append(node)
        # `kernel[grid](...)` launches a Triton kernel.
        is_launch = isinstance(callee, ast.Subscript)
        path = self._value(callee.value if isinstance(callee, ast.Subscript) else callee, role)
        for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
            self._passed(argument, _inner(role))
        if not path:
            return None
        self.uses.append(
            (
                path,
                callee.end_lineno or node.lineno,
                self._clauses,
                self._context | role,
                "launch" if is_launch else "call",
            )
        )
        return (*path, CALLED)

    def _passed(self, node: ast.expr, role: int) -> PythonPath | None:
        """A value that is stored or handed on, and so may be a function that runs later."""
        path = self._value(node, role)
        if path and isinstance(node, ast.Name | ast.Attribute) and CALLED not in path and path[-1].islower():
            is_local = isinstance(node, ast.Name) and node.id in self._locals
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
