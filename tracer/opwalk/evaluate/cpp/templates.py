"""Class templates: default arguments, the choice of a specialization, and static members."""

import re
from typing import Any, NamedTuple

from opwalk.base.model import EdgeKind
from opwalk.evaluate.cpp.library import Home
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Value, is_known, same
from opwalk.evaluate.visits import Visit
from opwalk.link.symbols import TypeSymbol
from opwalk.read.facts import TypeDeclaration, TypeKind
from opwalk.syntax.cpp import split_template

_DEEPEST = 16
_CONSTANT = re.compile(r"std::(?:(true|false)_type|(?:bool_constant<|integral_constant<\w+,)(.*)>)")


class Instantiation(NamedTuple):
    """The definition that a class's arguments select, and what its parameters stand for."""

    home: Home
    declared: TypeDeclaration
    bound: dict[str, Value]

    def holds(self, line: int) -> bool:
        return self.declared.line <= line <= self.declared.end_line


class Templates:
    def __init__(self, language: Any) -> None:
        self._language = language
        self._definitions: dict[str, list[tuple[Home, TypeDeclaration]]] = {}
        self._depth = 0

    def definitions(self, qualified: str) -> list[tuple[Home, TypeDeclaration]]:
        """The class and its specializations."""
        if qualified not in self._definitions:
            scope, _, name = qualified.rpartition("::")
            symbols = self._language.machine.store.symbols.types_by_scope(name).get(scope, ())
            homes = [self._language.library.home(path, qualified) for path in {s.path: 0 for s in symbols}]
            self._definitions[qualified] = [
                (home, each)
                for home in homes
                for each in home.file.facts.types
                if (each.scope, each.name, each.kind) == (scope, name, TypeKind.CLASS)
                and home.file.built.is_built(each.line)
            ]
        return self._definitions[qualified]

    def frame(self, home: Home, bound: dict[str, Value]) -> Frame:
        visit = Visit(self._language.machine.top.node, EdgeKind.CALL, None)
        return Frame(self._language, visit, home, [{name: Cell(value) for name, value in bound.items()}])

    def instantiated(self, made: CppType, frame: Frame) -> Instantiation | None:
        """None when the arguments that are known do not tell."""
        definitions = self.definitions(made.name)
        # Files may each have a class of one name.
        definitions = [each for each in definitions if each[0].path == frame.home.path] or definitions
        patterns = [home.file.built.specialized_for(each.name, each.line) for home, each in definitions]
        general = next((each for each, its in zip(definitions, patterns, strict=True) if not its), None)
        arguments, found = made.arguments, None
        if general:
            home, declared = general
            bound = dict(zip(declared.template_parameters, arguments, strict=False))
            for name in declared.template_parameters[len(bound) :]:
                bound[name] = self.default(name, declared.line, self.frame(home, bound))
            found = Instantiation(home, declared, bound)
            arguments = (*arguments, *[*bound.values()][len(arguments) :])
        fitting = []
        for (home, declared), pattern in zip(definitions, patterns, strict=True):
            bound = dict.fromkeys(declared.template_parameters, NotImplemented)
            matches = [self.matches(*pair, bound, home) for pair in zip(pattern, arguments, strict=False)]
            if pattern and False not in matches:
                if None in matches:
                    return None
                bound = {name: UNKNOWN if each is NotImplemented else each for name, each in bound.items()}
                fitting.append(Instantiation(home, declared, bound))
        return min(fitting, key=lambda each: len(each.bound), default=found)

    def default(self, parameter: str, line: int, frame: Frame) -> Value:
        """Of the template that is declared on that line of the frame's file."""
        text = frame.home.file.built.template_default(parameter, line)
        return self._language.template_argument(text, frame) if text else UNKNOWN

    def matches(self, pattern: str, value: Value, bound: dict[str, Value], home: Home) -> bool | None:
        """Gives values to the parameters in `bound` that are still `NotImplemented`."""
        if bound.get(pattern) is NotImplemented:
            bound[pattern] = value
            return True
        if not is_known(value):
            return None
        name, inner = split_template(pattern)
        if any(bound.get(each) is NotImplemented for each in inner) and pattern.endswith(">"):
            if type(value) is not CppType or value.name.rpartition("::")[2] != name.rpartition("::")[2]:
                return False
            parts = [self.matches(*pair, bound, home) for pair in zip(inner, value.arguments, strict=False)]
            return False not in parts and (None not in parts or None)
        known = {name: UNKNOWN if each is NotImplemented else each for name, each in bound.items()}
        wanted = self._language.template_argument(pattern, self.frame(home, known))
        if type(wanted) in (int, bool) and type(value) in (int, bool):
            return bool(wanted == value)
        return same(wanted, value) if is_known(wanted) and type(wanted) is type(value) else None

    def aliased(self, alias: TypeSymbol, arguments: tuple[Value, ...]) -> CppType | None:
        """What an alias template stands for."""
        if self._depth > _DEEPEST or len(arguments) != len(alias.template_parameters):
            return None
        bound = dict(zip(alias.template_parameters, arguments, strict=True))
        inside = self.frame(self._language.library.home(alias.path, alias.scope), bound)
        self._depth += 1
        try:
            found: CppType | None = self._language.type_of(alias.bases[0], inside)
        finally:
            self._depth -= 1
        return found

    def member(self, owner: CppType, name: str, frame: Frame) -> Value:
        """A class's alias or static constant, or `NotImplemented`."""
        if self._depth > _DEEPEST or (found := self.instantiated(owner, frame)) is None:
            return NotImplemented
        self._depth += 1
        try:
            return self._member(found, owner.name, name)
        finally:
            self._depth -= 1

    def _member(self, found: Instantiation, owner: str, name: str) -> Value:
        file, inside = found.home.file, self.frame(found.home, found.bound)
        for alias in file.facts.types:
            is_meant = (alias.scope, alias.name, alias.kind) == (owner, name, TypeKind.ALIAS)
            if is_meant and found.holds(alias.line) and file.built.is_built(alias.line):
                return self._language.type_of(alias.bases[0], inside) or UNKNOWN
        for each in file.facts.variables:
            if (each.scope, each.name) == (owner, name) and found.holds(each.line):
                written = file.built.is_constant(each.line) and file.built.variable(name, each.line)
                if written and written.value:
                    return self._language.variable(written, inside).value
        for text in found.declared.bases:
            if name == "value" and (constant := _CONSTANT.fullmatch(text)):
                return self._language.template_argument(constant[1] or constant[2], inside)
            base = self._language.type_of(text, inside)
            if base and (value := self.member(base, name, inside)) is not NotImplemented:
                return value
        return NotImplemented
