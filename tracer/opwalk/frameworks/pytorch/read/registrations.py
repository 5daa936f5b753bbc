"""Finds, in a body's steps, where functions are handed to the dispatcher or to Python."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.read.schema import SchemaError, parse_schema
from opwalk.read.cpp.directives import Directives
from opwalk.read.facts import Body, Facts, Operand, Operator, Registration, StepCode

LIBRARY_TYPE = "torch::Library"
MODULE_TYPE = "py::module"
CATCH_ALL_KEY = "CompositeImplicitAutograd"

_LIBRARY_METHODS = frozenset({"def", "impl", "fallback"})
_KEY_ALIASES = {"Autocast": "AutocastCUDA", "CatchAll": CATCH_ALL_KEY}
_MODULE_TYPES = ("module", "module_")
_PYTHON_TABLE_TYPES = ("PyMethodDef", "PyGetSetDef", "PyMappingMethods")


class Library(NamedTuple):
    """What the enclosing TORCH_LIBRARY block says; nothing, in a helper that is handed the library."""

    namespace: str = ""
    key: str | None = None


def _built_name(namespace: str) -> str:
    """A namespace made from the module name that the build defines: `CONCAT(TORCH_EXTENSION_NAME, _ops)`."""
    macro, usual = terms.EXTENSION_NAME
    return re.sub(r"\w*\(|\W", "", namespace).replace(macro, usual) if macro in namespace else namespace


class RegistrationReader:
    def __init__(self, body: Body, directives: Directives, facts: Facts) -> None:
        self._steps = body.steps
        self._directives = directives
        self._facts = facts

    def calls(self, library: Library, module: str) -> Iterator[Registration]:
        """`m.def`, `m.impl`, `m.fallback` and `RegisterOperators().op`; `def` may also be pybind11's."""
        library = library._replace(namespace=_built_name(library.namespace))
        for code, line, method, subject, arguments, _, _ in self._steps:
            if (
                code != StepCode.METHOD
                or not arguments
                or (method not in _LIBRARY_METHODS and method != "op")
            ):
                continue
            receiver, name = self._receiver(subject), self._string(arguments[0])
            target = arguments[1] if len(arguments) > 1 else None
            if receiver.endswith(_MODULE_TYPES) and method == "def" and name and target is not None:
                bound = ".".join([module, *self._submodules(subject), name])
                yield self._registration("python", bound, None, line, target)
            elif receiver.endswith("Library") and method == "fallback":
                yield self._registration("fallback", library.namespace, library.key, line, arguments[0])
            elif not name and receiver.endswith("Library") and method == "def":
                self._facts.open_namespaces.append((library.namespace, line))
            elif name and receiver.endswith(("Library", "RegisterOperators")):
                operator = name.partition("(")[0].strip()
                if "::" in operator and library.namespace not in ("", "_", operator.partition("::")[0]):
                    self._facts.misplaced.append((operator, line, library.namespace))
                if method == "impl":
                    qualified = name if "::" in name else f"{library.namespace}::{name}"
                    key = self._key(arguments[1]) if len(arguments) > 2 else library.key
                    yield self._registration("operator", qualified, key, line, arguments[-1])
                elif (defined := self._define(name, library, line)) and self._is_kernel(target):
                    yield self._registration("operator", defined, CATCH_ALL_KEY, line, target)

    def table(self, type_name: str, name: str) -> Iterator[Registration]:
        """A C array of Python methods or properties."""
        owner = terms.BINDING_TABLES.get(name)
        if owner is None or not any(table in type_name for table in _PYTHON_TABLE_TYPES):
            return
        for code, line, _, _, arguments, _, _ in self._steps:
            if code != StepCode.BRACES or len(arguments) < 2:
                continue
            if "Mapping" in type_name:
                for slot, target in zip(terms.MAPPING_SLOTS, arguments, strict=False):
                    yield self._registration("python", f".{owner}.{slot}", None, line, target)
            elif isinstance(first := arguments[0], int) and self._steps[first][0] == StepCode.STRING:
                yield self._registration(
                    "python", f".{owner}.{self._steps[first][2]}", None, line, arguments[1]
                )

    def name_pairs(self) -> Iterator[tuple[str, str, int]]:
        """`{"old", "new"}` pairs in a function that copies method table entries under a second name."""
        if not any(step[0] == StepCode.FIELD and step[2] == "ml_name" for step in self._steps):
            return
        for code, line, _, _, arguments, _, _ in self._steps:
            pair = [self._string(argument) for argument in arguments] if code == StepCode.BRACES else []
            if len(pair) == 2 and pair[0] and pair[1]:
                yield pair[1], pair[0], line

    def _define(self, text: str, library: Library, line: int) -> str | None:
        try:
            schema = parse_schema(text, library.namespace)
        except SchemaError as error:
            self._facts.warnings.append((line, f"schema {text[:60]!r} was skipped: {error}"))
            return None
        if not schema.namespace:
            return None
        self._facts.operators.append(
            Operator(schema, line, line, condition=self._directives.condition_at(line))
        )
        return schema.qualified

    def _registration(
        self, table: str, name: str, key: str | None, line: int, target: Operand
    ) -> Registration:
        fallthrough = False
        # Wrappers such as `torch::dispatch(key, f)` and `makeFromUnboxedFunction(f)` stand for f.
        while isinstance(target, int):
            code, _, wrapper, _, arguments, _, _ = self._steps[target]
            fallthrough |= wrapper.endswith("makeFallthrough")
            if code not in (StepCode.CALL, StepCode.METHOD) or not arguments:
                break
            if wrapper.endswith("dispatch") and len(arguments) == 2:
                key = self._key(arguments[0])
            target = arguments[-1]
        condition = self._directives.condition_at(line)
        return Registration(
            table, name, _KEY_ALIASES.get(key or "", key), line, target, condition, fallthrough
        )

    def _receiver(self, operand: Operand) -> str:
        """The type at the head of a chain such as `m.def(...).def(...)`."""
        while isinstance(operand, int):
            code, _, name, operand, _, template_arguments, _ = self._steps[operand]
            if name == "cast" and template_arguments:
                return template_arguments[0]
            if code != StepCode.METHOD or name in ("def_submodule", "class_"):
                return name
        return operand or ""

    def _submodules(self, operand: Operand) -> list[str]:
        """The names that `m.def_submodule("a").def_submodule("b")` adds to its module's."""
        names: list[str] = []
        while isinstance(operand, int) and self._steps[operand][0] == StepCode.METHOD:
            _, _, method, operand, arguments, _, _ = self._steps[operand]
            if method == "def_submodule" and arguments:
                names.insert(0, self._string(arguments[0]) or "?")
        return names

    def _string(self, operand: Operand) -> str | None:
        while isinstance(operand, int):
            code, _, name, _, arguments, _, _ = self._steps[operand]
            if code == StepCode.STRING:
                return name
            operand = (
                arguments[0] if code == StepCode.CALL and name.endswith("schema") and arguments else None
            )
        return None

    def _key(self, operand: Operand) -> str | None:
        if not isinstance(operand, int) or self._steps[operand][0] != StepCode.NAME:
            return None
        key = self._steps[operand][2].rpartition("::")[2].removeprefix("k")
        return key if key[:1].isupper() else None

    def _is_kernel(self, operand: Operand) -> bool:
        """`def` takes either a kernel or tags after the schema."""
        if not isinstance(operand, int):
            return False
        code, _, name, *_ = self._steps[operand]
        return code != StepCode.BRACES and "tag" not in name.lower()
