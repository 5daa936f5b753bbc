"""Operators that Python defines or implements: `torch.library` and the decorators built on it."""

import ast
import re
from collections.abc import Iterable
from copy import copy

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import AUTOCAST, DEVICE_KEYS, EXPLICIT, IMPLICIT
from opwalk.frameworks.pytorch.read.definitions import define
from opwalk.frameworks.pytorch.read.facts import (
    CAST_INPUTS,
    CUSTOM_OP,
    MetaRole,
    PythonRegistration,
    Remark,
    Remarked,
    TorchFacts,
)
from opwalk.read.facts import PythonPath
from opwalk.read.python.lowering import Definition, last_name
from opwalk.read.python.module import Module

_DEFINING = ("custom_op", "triton_op")
_ENDINGS = [
    name for name in terms.PYTHON_REGISTRARS if name not in _DEFINING
]  # a prefix may stand before them
# These are also methods of the object that a defining decorator returns.
_METHODS = ("register_kernel", "register_fake", "register_autograd", "register_vmap", "register_autocast")
_OVERRIDE = "register_op_override"
# Stands for the part of a string that is only known at run time.
_UNKNOWN = "\0"
# Their tables become Meta kernels once, while `import torch` runs, so only these modules' entries do.
_TABLE_REGISTRARS = ("register_meta", "register_decomposition")
_ACTIVATED_MODULES = re.compile(r"torch\.(_meta_registrations|_decomp\.decompositions|_refs(\..+)?)")
# Keywords that keep a registration from the Meta key, unless they have these values.
_META_KEYWORDS = {"registry": None, "disable_meta": False, "register_dispatcher": True}


class LibraryReader:
    def __init__(self, module: Module, facts: TorchFacts) -> None:
        self._module = module
        self._facts = facts
        self._libraries: dict[str, tuple[str, str]] = {}  # variable: namespace, key
        self._for_kernels: frozenset[str] = frozenset()  # the libraries that may not define operators
        self._strings: dict[str, str] = {}
        self._custom_ops: dict[str, str] = {}  # decorated function: operator
        # A module's own name for a registrar: the registrar, and how it spells the operator it is given.
        self._renamed: dict[str, tuple[str, str]] = {}
        self._from_framework: set[str] = set()
        self._on_import = True

    def inside(self, local_names: Iterable[str]) -> "LibraryReader":
        """A reader for a function's body, where its locals hide the module's constants."""
        inner, hidden = copy(self), set(local_names)
        inner._libraries, inner._custom_ops = dict(self._libraries), dict(self._custom_ops)
        inner._strings = {name: text for name, text in self._strings.items() if name not in hidden}
        inner._on_import = False
        return inner

    def assignment(self, name: str, value: ast.expr) -> None:
        if _UNKNOWN not in (text := self._spelled(value)):
            self._strings[name] = text
        elif not isinstance(value, ast.Call):
            self.renaming(name, last_name(value))
        elif last_name(value.func) == "partial" and value.args:
            self.renaming(name, last_name(value.args[0]))
        elif last_name(value.func) == "Library" and (namespace := self._text(value, 0, "ns")):
            self._libraries[name] = (namespace, self._text(value, 2, "dispatch_key") or IMPLICIT)
            kind = self._text(value, 1, "kind")
            self._for_kernels = self._for_kernels | {name} if kind == "IMPL" else self._for_kernels - {name}
            if kind == "DEF":
                self._remark(Remarked.CLAIM, namespace, value)

    def loop(self, node: ast.For) -> None:
        """Over strings that are written out, each round is read. Otherwise its variables are unknown."""
        variables = [each.id for each in ast.walk(node.target) if isinstance(each, ast.Name)]
        calls = [each.value for each in node.body if isinstance(each, ast.Expr)]
        is_written = isinstance(node.target, ast.Name) and isinstance(node.iter, ast.List | ast.Tuple)
        for item in _items(node.iter) if is_written else [node.iter]:
            inner = self.inside(variables)
            inner._on_import = self._on_import
            if is_written:
                inner.assignment(variables[0], item)
            for call in calls:
                if isinstance(call, ast.Call) and last_name(call.func) in ("define", "impl"):
                    inner.call(call)

    def imported(self, name: str, path: PythonPath) -> None:
        self.renaming(name, path[-1])
        if path[0].partition(".")[0] == terms.PYTORCH.package:
            self._from_framework.add(name)

    def renaming(self, name: str, original: str) -> None:
        if original in terms.PYTHON_REGISTRARS:
            self._renamed[name] = (original, _UNKNOWN)

    def wrapper(self, function: Definition, calls: list[ast.Call]) -> None:
        """A function that hands its first parameter to a registrar is one too."""
        if len(calls) != 1 or not function.positional or function.name in terms.PYTHON_REGISTRARS:
            return
        registrar, given = last_name(calls[0].func), _argument(calls[0], 0, "name")
        used = [node.id for node in ast.walk(given) if isinstance(node, ast.Name)] if given else []
        if registrar in terms.PYTHON_REGISTRARS and function.positional[0] in used:
            self._renamed[function.name] = (registrar, self._spelled(given))

    def is_registrar(self, name: str) -> bool:
        return name in self._renamed or name in terms.PYTHON_REGISTRARS

    def operator_arguments(self, call: ast.Call) -> list[ast.expr]:
        """Those that name the operator, if the call files a function apart from the eager kernels."""
        registrar = self._registrar(call)
        if terms.PYTHON_REGISTRARS.get(registrar) not in terms.NOT_EAGER_KEYS:
            return []
        given = _override_arguments(call)[:2] if registrar == _OVERRIDE else [_argument(call, 0, "op")]
        return [argument for argument in given if argument]

    def is_registered(self, function: Definition) -> bool:
        return any(self._registrar(_as_call(decorator)) for decorator in function.decorator_list)

    def defined_by(self, function: Definition) -> str | None:
        """The operator that a decorator such as `custom_op` turns the function into."""
        calls = (_as_call(decorator) for decorator in function.decorator_list)
        return next((self._name(call) for call in calls if self._registrar(call) in _DEFINING), None)

    def decorators(self, function: Definition, target: PythonPath) -> None:
        for decorator in function.decorator_list:
            self.register(_as_call(decorator), target, function.end_lineno)
        if operator := self.defined_by(function):
            self._custom_ops[function.name] = operator

    def call(self, call: ast.Call) -> None:
        if isinstance(call.func, ast.Call) and len(call.args) == 1:
            self.register(call.func, self._module.path(call.args[0]), call.end_lineno)  # decorator(...)(f)
        else:
            self.register(call, None, None)

    def _registrar(self, call: ast.Call) -> str:
        name = last_name(call.func)
        if name in self._renamed:
            return self._renamed[name][0]
        if name in ("define", "impl", *_DEFINING):
            return name
        return next(filter(name.endswith, _ENDINGS), "")

    def register(self, call: ast.Call, target: PythonPath | None, decorated_end: int | None) -> None:
        """`decorated_end` is the last line of what the call decorates; None when it is handed the kernel."""
        registrar = self._registrar(call)
        if registrar in ("define", "impl"):
            self._define_or_impl(call, registrar, target)
        elif registrar == _OVERRIDE:
            namespace, name, kernel = _override_arguments(call)
            operator = f"{self._spelled(namespace)}::{self._spelled(name)}"
            if _UNKNOWN not in operator:
                self._add(operator, terms.PYTHON_REGISTRARS[registrar], call, self._module.path(kernel))
        elif registrar:
            self._implementation(call, registrar, target, decorated_end)

    def _implementation(
        self, call: ast.Call, registrar: str, target: PythonPath | None, decorated_end: int | None
    ) -> None:
        name, owner = self._name(call), _owner(call)
        is_method = registrar in _METHODS and bool(owner) and "library" not in last_name(owner)
        if name and "::" not in name and (library := self._libraries.get(last_name(owner))):
            name = f"{library[0]}::{name}"
        is_method &= "::" not in (name or "")
        position = 0 if is_method else 1  # of the argument after the operator
        key = terms.PYTHON_REGISTRARS[registrar]
        if registrar == terms.FALLBACK_REGISTRAR:
            target = self._module.path(call.func)
        elif key == AUTOCAST:
            key += DEVICE_KEYS.get(self._text(call, position, "device_type") or "", "")
            target = (CAST_INPUTS, last_name(_argument(call, position + 1, "cast_inputs")) or "?")
        elif decorated_end is None:
            kernel_at = position + (registrar == "register_kernel")
            kernel = _argument(call, kernel_at, "fn", "func", "backward")
            if kernel is None:
                return
            target = self._module.path(kernel)
        if registrar in _DEFINING and not self._custom_op(call, registrar, name, decorated_end):
            return
        if is_method:
            name = self._custom_ops.get(last_name(owner))
        given = owner if is_method else _argument(call, 0, "op")
        operators = [name] if name else [path for item in _items(given) if (path := self._module.path(item))]
        if not operators and registrar in _METHODS and self._on_import:
            self._unread(call, given)
        devices = _argument(call, -1 if registrar in _DEFINING else position, "device_types")
        for chosen in (self._keys(devices) if key == EXPLICIT else []) or [key]:
            for operator in operators:
                self._add(operator, chosen, call, target)

    def _custom_op(self, call: ast.Call, registrar: str, name: str | None, end_line: int | None) -> bool:
        if not name:
            self._computed_name(call, "")
            self._unread(call, _argument(call, 0, "name"))
            return False
        lines, tags = (call.lineno, end_line or call.lineno), tuple(sorted({CUSTOM_OP, registrar}))
        return bool(define(self._facts, name, "", lines, may_be_name=True, tags=tags))

    def _define_or_impl(self, call: ast.Call, registrar: str, target: PythonPath | None) -> None:
        """As `lib.impl(name, kernel, key)`, `impl(lib, name, key)` or `impl(name, devices, kernel)`."""
        library, position = self._libraries.get(last_name(_owner(call))), 0
        kernel_at = 1 if library else 2
        if library is None and call.args and last_name(call.args[0]) in self._libraries:
            library, position, kernel_at = self._libraries[last_name(call.args[0])], 1, -1
        given = _argument(call, position, "qualname", "op_name", "schema")
        name = self._text(call, position, "qualname", "op_name", "schema")
        if not name and registrar == "define":
            self._computed_name(call, library[0] if library else "")
        if not name or not (library or "::" in name):
            if library or "lib" in last_name(_owner(call)).lower():
                self._unread(call, given, *(["its library is not known"] if name else []))
            return
        namespace, key = library or ("", EXPLICIT)
        if registrar == "define":
            rest = "" if library or "(" in name else self._text(call, 1, "schema")
            define(
                self._facts,
                name + (rest or ""),
                namespace,
                (call.lineno, call.lineno),
                may_be_name=rest is None,
            )
            if last_name(_owner(call)) in self._for_kernels:
                reason = 'a library of the kind "IMPL" cannot define it; use "DEF" or "FRAGMENT"'
                self._remark(Remarked.REFUSED, name.partition("(")[0], call, reason)
            return
        qualified = name if "::" in name else f"{namespace}::{name}"
        if namespace not in ("", "_", qualified.partition("::")[0]):
            self._facts.misplaced.append((qualified, call.lineno, namespace))
        target = target or self._module.path(_argument(call, kernel_at, "fn", "func"))
        for chosen in self._keys(_argument(call, 2 if library else 1, "dispatch_key", "types")) or [key]:
            self._add(qualified, chosen, call, target)

    def _add(self, operator: str | PythonPath, key: str, call: ast.Call, target: PythonPath | None) -> None:
        is_builtin = isinstance(operator, str) and operator.startswith(f"{terms.OPERATOR_NAMESPACE}::")
        # The framework's own kernel runs until someone calls the function that replaces it.
        if is_builtin and not self._on_import and key not in terms.NOT_EAGER_KEYS:
            key = terms.PYTHON_REGISTRARS[_OVERRIDE]
        meta = self._meta_role(call, key) if self._on_import or not is_builtin else None
        self._facts.python_registrations.append(PythonRegistration(operator, key, call.lineno, target, meta))

    def _meta_role(self, call: ast.Call, key: str) -> MetaRole | None:
        if self._registrar(call) not in _TABLE_REGISTRARS:
            return MetaRole.REGISTERED if key in ("Fake", "Meta") else None
        if not _ACTIVATED_MODULES.fullmatch(self._module.name):
            # A project's own `register_meta` has a library of its own.
            named = (self._module.path(call.func) or ("", ""))[1]
            is_own = named != terms.PYTORCH.package and named not in self._from_framework
            return MetaRole.REGISTERED if key == "Fake" and is_own else None
        opts_out = len(call.args) > 1 or any(
            getattr(keyword.value, "value", ...) is not _META_KEYWORDS[keyword.arg]
            for keyword in call.keywords
            if keyword.arg in _META_KEYWORDS
        )
        return MetaRole.ACTIVATED if self._on_import and not opts_out else None

    def _computed_name(self, call: ast.Call, namespace: str) -> None:
        """`f"ns::{name}"` still tells its namespace."""
        start = self._spelled(_argument(call, 0)).partition(_UNKNOWN)[0]
        if namespace := start.partition("::")[0] if "::" in start else namespace:
            self._facts.open_namespaces.append((namespace, call.lineno))

    def _remark(self, kind: Remarked, symbol: str, call: ast.Call, reason: str = "") -> None:
        self._facts.remarks.append(Remark(kind, symbol, call.lineno, reason))

    def _unread(self, call: ast.Call, given: ast.expr | None, reason: str = "its name is computed") -> None:
        spelled = self._spelled(given)
        shown = last_name(given) or spelled.replace(_UNKNOWN, "…").partition("(")[0]
        self._remark(Remarked.UNREAD, shown, call, reason)

    def _name(self, call: ast.Call) -> str | None:
        """The operator that a registrar is given as a string."""
        name = self._text(call, 0, "name", "op")
        spelling = self._renamed.get(last_name(call.func), ("", _UNKNOWN))[1]
        return spelling.replace(_UNKNOWN, name) if name and spelling.count(_UNKNOWN) == 1 else None

    def _keys(self, devices: ast.expr | None) -> list[str]:
        written = [text for text in map(self._spelled, _items(devices)) if text and _UNKNOWN not in text]
        return [EXPLICIT if text == "default" else DEVICE_KEYS.get(text, text) for text in written]

    def _text(self, call: ast.Call, position: int, *keywords: str) -> str | None:
        text = self._spelled(_argument(call, position, *keywords))
        return None if _UNKNOWN in text else text

    def _spelled(self, node: ast.expr | None) -> str:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value.encode(errors="replace").decode()  # "\ud800" cannot be stored
        if isinstance(node, ast.JoinedStr):
            return "".join(map(self._spelled, node.values))
        if isinstance(node, ast.FormattedValue):
            return self._spelled(node.value)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return self._spelled(node.left) + self._spelled(node.right)
        return self._strings.get(node.id, _UNKNOWN) if isinstance(node, ast.Name) else _UNKNOWN


def _as_call(decorator: ast.expr) -> ast.Call:
    if isinstance(decorator, ast.Call):
        return decorator
    return ast.copy_location(ast.Call(decorator, [], []), decorator)


def _override_arguments(call: ast.Call) -> list[ast.expr | None]:
    """The namespace, the operator and the kernel. The registry's own function takes a backend first."""
    names = ("lib_symbol", "op_symbol", "dispatch_key", "cond", "impl")
    shift = len(call.args) + sum(keyword.arg in names for keyword in call.keywords) > len(names)
    return [_argument(call, names.index(name) + shift, name) for name in (*names[:2], "impl")]


def _owner(call: ast.Call) -> ast.expr | None:
    return call.func.value if isinstance(call.func, ast.Attribute) else None


def _argument(call: ast.Call, position: int, *keywords: str) -> ast.expr | None:
    """A negative position is for an argument that can only be given by keyword."""
    if 0 <= position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in keywords), None)


def _items(node: ast.expr | None) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node] if node else []
