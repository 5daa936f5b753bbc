"""Finds, in a body's steps, where functions are handed to the dispatcher or to Python."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.read.definitions import define
from opwalk.frameworks.pytorch.read.facts import Remark, Remarked, TorchFacts
from opwalk.read.cpp.constants import Constants
from opwalk.read.cpp.directives import Directives
from opwalk.read.facts import Body, Operand, Registration, Registry, Step, StepCode

LIBRARY_TYPE = "torch::Library"
MODULE_TYPE = "py::module"
CATCH_ALL_KEY = "CompositeImplicitAutograd"

_REGISTERING_METHODS = frozenset({"def", "impl", "fallback", "op"})
_KEY_ALIASES = {"Autocast": "AutocastCUDA", "CatchAll": CATCH_ALL_KEY}
_ESCAPE = re.compile(r"\\(.)")
_TAGS = re.compile(r"(?<![a-z])[tT]ags?(?![a-z])|(?<=[a-z])Tags?(?![a-z])|TAGS?\b")
_MODULE_TYPES = ("module", "module_")
_PYTHON_TABLE_TYPES = ("PyMethodDef", "PyGetSetDef", "PyMappingMethods")


class Library(NamedTuple):
    """What the enclosing TORCH_LIBRARY block says; nothing, in a helper that is handed the library."""

    namespace: str = ""
    key: str | None = None
    is_for_kernels: bool = False  # it may not define operators


def _built_name(namespace: str) -> str:
    """A namespace made from the module name that the build defines: `CONCAT(TORCH_EXTENSION_NAME, _ops)`."""
    macro, usual = terms.EXTENSION_NAME
    return re.sub(r"\w*\(|\W", "", namespace).replace(macro, usual) if macro in namespace else namespace


class RegistrationReader:
    def __init__(self, body: Body, directives: Directives, constants: Constants, facts: TorchFacts) -> None:
        self._constants = constants
        self._steps = body.steps
        self._directives = directives
        self._facts = facts

    def calls(self, library: Library, module: str = "._C") -> Iterator[Registration]:
        """`m.def`, `m.impl`, `m.fallback` and `RegisterOperators().op`; `def` may also be pybind11's."""
        library = library._replace(namespace=_built_name(library.namespace))
        for step in self._steps:
            line, method, subject, arguments = step.line, step.name, step.subject, step.arguments
            if step.code != StepCode.METHOD or not arguments or method not in _REGISTERING_METHODS:
                continue
            receiver, name = self._receiver(subject), self._string(arguments[0])
            target = arguments[1] if len(arguments) > 1 else None
            if receiver.endswith(_MODULE_TYPES) and method == "def" and name and target is not None:
                bound = ".".join([module, *self._submodules(subject), name])
                yield self._registration(Registry.PYTHON, bound, None, line, target)
            elif receiver.endswith("Library") and method == "fallback":
                yield self._registration(
                    Registry.FALLBACK, library.namespace, library.key, line, arguments[0]
                )
            elif receiver.endswith(("Library", "RegisterOperators")):
                for each in [name] if name else self._looped_strings(arguments[0]) or [None]:
                    yield from self._operator(step, each, library)

    def _looped_strings(self, operand: Operand) -> list[str | None]:
        """Every value of a loop's variable, if it goes over the body's one list of literal strings."""
        while (step := self._step(operand)) and step.code == StepCode.METHOD and step.name == "c_str":
            operand = step.subject
        if step is None or step.code != StepCode.ELEMENT or step.name:
            return []
        # A local's steps are not kept with it, only its type.
        made = [each for each in self._steps if each.code == StepCode.CONSTRUCT and each.name == step.subject]
        names = [self._string(argument) for argument in made[0].arguments] if len(made) == 1 else []
        return [] if None in names else names

    def _operator(self, step: Step, name: str | None, library: Library) -> Iterator[Registration]:
        line, arguments = step.line, step.arguments
        if not name:
            written = (self._step(arguments[0]) or step).name
            self._remark(Remarked.UNREAD, written, line, "its name is computed", library.key)
            self._facts.open_namespaces += [(library.namespace, line)] * (step.name == "def")
            return
        operator = name.partition("(")[0].strip()
        if "::" in operator and library.namespace not in ("", "_", operator.partition("::")[0]):
            self._facts.misplaced.append((operator, line, library.namespace))
        if step.name == "impl":
            yield from self._implementation(step, name, library)
            return
        if library.is_for_kernels:
            reason = "a TORCH_LIBRARY_IMPL block cannot define it; move the def to TORCH_LIBRARY"
            self._remark(Remarked.REFUSED, operator, line, reason)
        kernel = arguments[1] if len(arguments) > 1 and self._is_kernel(arguments[1]) else None
        text, condition = _ESCAPE.sub(_unescaped, name), self._directives.condition_at(line)
        may_be_name = step.name == "op" or (len(arguments) > 1 and not self._is_tags(arguments[1]))
        defined = define(
            self._facts, text, library.namespace, (line, line), may_be_name=may_be_name, condition=condition
        )
        if defined and kernel is not None:
            yield self._registration(Registry.OPERATOR, defined, CATCH_ALL_KEY, line, kernel)

    def _implementation(self, step: Step, name: str, library: Library) -> Iterator[Registration]:
        line, arguments = step.line, step.arguments
        is_schema = "(" in name and "->" in name
        operator = name.partition("(")[0].strip() if is_schema else name
        qualified = operator if "::" in operator else f"{library.namespace}::{operator}"
        key = self._key(arguments[1]) if len(arguments) > 2 else library.key
        found = self._registration(Registry.OPERATOR, qualified, key, line, arguments[-1])
        if is_schema:
            self._remark(
                Remarked.REFUSED, qualified, line, "impl takes its name, not its schema; cut it short"
            )
        elif not library.namespace and (qualified.startswith("::") or found.key is None):
            self._remark(Remarked.UNREAD, qualified.removeprefix("::"), line, "its library is not known")
        elif found.key is None:
            self._remark(Remarked.UNREAD, qualified, line, "its dispatch key is computed")
        elif library.is_for_kernels and _KEY_ALIASES.get(library.key or "", library.key) not in (
            found.key,
            CATCH_ALL_KEY,
        ):
            reason = f"its key {found.key} is not its block's, {library.key}; give it a block of its own"
            self._remark(Remarked.REFUSED, qualified, line, reason, found.key)
        yield found

    def _remark(self, kind: Remarked, symbol: str, line: int, reason: str, key: str | None = None) -> None:
        self._facts.remarks.append(
            Remark(kind, symbol, line, reason, key, self._directives.condition_at(line))
        )

    def table(self, type_name: str, name: str) -> Iterator[Registration]:
        """A C array of Python methods or properties."""
        owner = terms.BINDING_TABLES.get(name)
        if owner is None or not any(table in type_name for table in _PYTHON_TABLE_TYPES):
            return
        for step in self._steps:
            if step.code != StepCode.BRACES or len(step.arguments) < 2:
                continue
            entries: Iterable[tuple[str, Operand]] = ()
            if "Mapping" in type_name:
                entries = zip(terms.MAPPING_SLOTS, step.arguments, strict=False)
            elif (first := self._step(step.arguments[0])) and first.code == StepCode.STRING:
                entries = [(first.name, step.arguments[1])]
            for slot, target in entries:
                yield self._registration(Registry.PYTHON, f".{owner}.{slot}", None, step.line, target)

    def name_pairs(self) -> Iterator[tuple[str, str, int]]:
        """`{"old", "new"}` pairs in a function that copies method table entries under a second name."""
        if not any(step.code == StepCode.FIELD and step.name == "ml_name" for step in self._steps):
            return
        for step in self._steps:
            pair = (
                [self._string(argument) for argument in step.arguments]
                if step.code == StepCode.BRACES
                else []
            )
            if len(pair) == 2 and pair[0] and pair[1]:
                yield pair[1], pair[0], step.line

    def _registration(
        self, table: Registry, name: str, key: str | None, line: int, target: Operand
    ) -> Registration:
        fallthrough = False
        # Wrappers such as `torch::dispatch(key, f)` and `makeFromUnboxedFunction(f)` stand for f.
        while wrapper := self._step(target):
            fallthrough |= wrapper.name.endswith("makeFallthrough")
            if wrapper.code not in (StepCode.CALL, StepCode.METHOD) or not wrapper.arguments:
                break
            if wrapper.name.endswith("dispatch") and len(wrapper.arguments) == 2:
                key = self._key(wrapper.arguments[0])
            target = wrapper.arguments[-1]
        condition = self._directives.condition_at(line)
        return Registration(
            table, name, _KEY_ALIASES.get(key or "", key), line, target, condition, fallthrough
        )

    def _step(self, operand: Operand) -> Step | None:
        return self._steps[operand] if isinstance(operand, int) else None

    def _receiver(self, operand: Operand) -> str:
        """The type at the head of a chain such as `m.def(...).def(...)`."""
        while step := self._step(operand):
            if step.name == "cast" and step.template_arguments:
                return step.template_arguments[0]
            if step.code != StepCode.METHOD or step.name in ("def_submodule", "class_"):
                return step.name
            operand = step.subject
        return str(operand or "")

    def _submodules(self, operand: Operand) -> list[str]:
        """The names that `m.def_submodule("a").def_submodule("b")` adds to its module's."""
        names: list[str] = []
        while (step := self._step(operand)) and step.code == StepCode.METHOD:
            if step.name == "def_submodule" and step.arguments:
                names.insert(0, self._string(step.arguments[0]) or "?")
            operand = step.subject
        return names

    def _string(self, operand: Operand) -> str | None:
        if (step := self._step(operand)) is None:
            return None
        if step.code == StepCode.STRING:
            return step.name
        if step.code == StepCode.NAME:
            return self._constants.value(step.name)
        if step.code == StepCode.METHOD:
            return self._string(step.subject) if step.name in ("c_str", "data") else None
        if step.code == StepCode.OPERATOR and step.name == "+":
            parts = [self._string(argument) for argument in step.arguments]
            return None if None in parts else "".join(map(str, parts))
        is_kept = step.name.endswith("schema") or (step.name.endswith("string") and len(step.arguments) == 1)
        return self._string(step.arguments[0]) if is_kept and step.arguments else None

    def _key(self, operand: Operand) -> str | None:
        step = self._step(operand)
        key = step.name.rpartition("::")[2].removeprefix("k") if step and step.code == StepCode.NAME else ""
        return key if key[:1].isupper() else None

    def _is_kernel(self, operand: Operand) -> bool:
        return isinstance(operand, int) and not self._is_tags(operand)

    def _is_tags(self, operand: Operand) -> bool:
        """`def` takes either a kernel or tags after the schema."""
        step = self._step(operand)
        return step is not None and (step.code == StepCode.BRACES or bool(_TAGS.search(step.name)))


def _unescaped(escape: re.Match[str]) -> str:
    return " " if escape[1] in "nrt" else escape[1]
