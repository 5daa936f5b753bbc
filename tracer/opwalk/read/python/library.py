"""Operators that Python defines or implements: `torch.library` and the decorators built on it."""

import ast

from opwalk import profile
from opwalk.devices import DEVICE_KEYS, EXPLICIT, IMPLICIT
from opwalk.read.facts import Facts, Operator, PythonPath, PythonRegistration
from opwalk.read.python.body import Definition, Module
from opwalk.read.schema import SchemaError, parse_schema

_DEFINING = ("custom_op", "triton_op")


class LibraryReader:
    def __init__(self, module: Module, facts: Facts) -> None:
        self._module = module
        self._facts = facts
        self._libraries: dict[str, tuple[str, str]] = {}  # variable: namespace, key
        self._custom_ops: dict[str, str] = {}  # decorated function: operator

    def assignment(self, name: str, value: ast.expr) -> None:
        if (
            isinstance(value, ast.Call)
            and _called(value) == "Library"
            and (namespace := _text(value, 0, "ns"))
        ):
            self._libraries[name] = (namespace, _text(value, 2, "dispatch_key") or IMPLICIT)

    def decorators(self, function: Definition, target: PythonPath | None) -> None:
        for decorator in function.decorator_list:
            call = (
                decorator
                if isinstance(decorator, ast.Call)
                else ast.copy_location(ast.Call(decorator, [], []), decorator)
            )
            if (operator := self.call(call, target, decorating=True)) and _called(call) in _DEFINING:
                self._custom_ops[function.name] = operator

    def call(
        self, call: ast.Call, target: PythonPath | None = None, *, decorating: bool = False
    ) -> str | None:
        """Records what the call registers, and returns the operator's name if it gives one."""
        registrar = _called(call)
        owner = _called(ast.Call(call.func.value, [], [])) if isinstance(call.func, ast.Attribute) else ""
        if registrar in ("define", "impl"):
            self._define_or_impl(call, registrar, owner, target, decorating)
            return None
        registrar = next((known for known in profile.PYTHON_REGISTRARS if registrar.endswith(known)), "")
        if not registrar or not (decorating or len(call.args) > 1 or owner in self._custom_ops):
            return None
        key = profile.PYTHON_REGISTRARS[registrar]
        if key == EXPLICIT:
            key = _key(_text(call, 0 if owner in self._custom_ops else 1, "device_types")) or key
        target = target if decorating else self._module.path(call.args[-1]) if call.args else None
        name = self._custom_ops.get(owner) or _text(call, 0, "name")
        if name and registrar in _DEFINING and not self._define(name, "", call.lineno):
            return None
        for operator in [name] if name else self._expressions(call.args[:1]):
            self._facts.python_registrations.append(PythonRegistration(operator, key, call.lineno, target))
        return name

    def _define_or_impl(
        self, call: ast.Call, registrar: str, owner: str, target: PythonPath | None, decorating: bool
    ) -> None:
        first = call.args[0] if call.args else None
        library, position = self._libraries.get(owner), 0
        if library is None and isinstance(first, ast.Name) and first.id in self._libraries:
            library, position = self._libraries[first.id], 1
        name = _text(call, position, "qualname")
        if not name or not (library or "::" in name):
            return
        namespace, key = library or ("", EXPLICIT)
        if registrar == "define":
            self._define(name + ("" if library else _text(call, 1, "schema") or ""), namespace, call.lineno)
            return
        is_method = owner in self._libraries
        if not decorating and len(call.args) > (kernel_at := 1 if is_method else 2):
            target = self._module.path(call.args[kernel_at])
        key = _key(_text(call, 2 if library else 1, "dispatch_key")) or key
        qualified = name if "::" in name else f"{namespace}::{name}"
        self._facts.python_registrations.append(PythonRegistration(qualified, key, call.lineno, target))

    def _define(self, text: str, namespace: str, line: int) -> bool:
        try:
            schema = parse_schema(text, namespace)
        except SchemaError as error:
            self._facts.warnings.append((line, f"schema {text[:60]!r} was skipped: {error}"))
            return False
        if schema.namespace:
            self._facts.operators.append(Operator(schema, line, line))
        return bool(schema.namespace)

    def _expressions(self, nodes: list[ast.expr]) -> list[str | PythonPath]:
        listed = [
            item
            for node in nodes
            for item in (node.elts if isinstance(node, ast.List | ast.Tuple) else [node])
        ]
        return [path for item in listed if (path := self._module.path(item))]


def _called(call: ast.Call) -> str:
    callee = call.func
    return (
        callee.attr
        if isinstance(callee, ast.Attribute)
        else callee.id
        if isinstance(callee, ast.Name)
        else ""
    )


def _text(call: ast.Call, position: int, keyword: str) -> str | None:
    given = [*call.args[position : position + 1], *(k.value for k in call.keywords if k.arg == keyword)]
    return next((n.value for n in given if isinstance(n, ast.Constant) and isinstance(n.value, str)), None)


def _key(written: str | None) -> str | None:
    return EXPLICIT if written == "default" else DEVICE_KEYS.get(written or "", written)
