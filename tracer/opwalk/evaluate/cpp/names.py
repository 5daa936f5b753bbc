"""What a name stands for in C++: a variable, a constant, an enumerator, a macro or some functions."""

import math
from collections.abc import Iterator

from opwalk.evaluate import operators
from opwalk.evaluate.cpp.calls import Functions
from opwalk.evaluate.cpp.objects import Objects
from opwalk.evaluate.rules import Machine, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Enumerator, Instance, Maybe, Unknown, Value
from opwalk.link.symbols import VariableSymbol
from opwalk.read.facts import TypeKind, made_by
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import lower_expression

STANDARD_CONSTANTS = {
    "nullopt": Maybe(),
    "NULL": None,
    "npos": 2**64 - 1,
    "ignore": UNKNOWN,
    "INFINITY": math.inf,
    "NAN": math.nan,
    "M_PI": math.pi,
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
    "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "FP_ZERO": 2,
    **dict.fromkeys(("INT_MAX", "INT32_MAX"), 2**31 - 1),
    **dict.fromkeys(("INT_MIN", "INT32_MIN"), -(2**31)),
    **dict.fromkeys(("UINT_MAX", "UINT32_MAX"), 2**32 - 1),
    "INT64_MAX": 2**63 - 1,
}


class Names(Objects):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._constants: dict[tuple[str, str], Value] = {}
        self._enums: dict[str, dict[str, Enumerator]] = {}

    def _variable_named(self, name: str, frame: Frame) -> Cell | None:
        return frame.find(name) or (frame.this.fields.get(name) if type(frame.this) is Instance else None)

    def _name(self, syntax: t.Name, frame: Frame) -> Value:
        name = syntax.name
        if cell := self._variable_named(name, frame):
            return cell.value
        if name == "this":
            return frame.this
        qualifier, _, simple = name.rpartition("::")
        if simple in STANDARD_CONSTANTS:
            return STANDARD_CONSTANTS[simple]
        if (own := self.machine.constant(name)) is not NotImplemented:
            return own
        if qualifier and (member := self.dependent(syntax.text, frame)) is not NotImplemented:
            return member
        given = self._given(syntax, frame)
        template = (qualifier if simple == "value" else name).rpartition("::")[2].removesuffix("_v")
        if given and (trait := self.machine.type_traits.get(template)):
            return self.machine.apply(trait, Use(self.machine, frame), *given)
        macro = self.library.macro(name) if not qualifier and name.isupper() else None
        if macro and macro.parameters is None and macro.replacement != name:
            return self.machine.run(lower_expression(macro.replacement, frame.line), frame)
        return self._global(self._unaliased(name, frame), given, frame)

    def _given(self, syntax: t.Name | t.Member, frame: Frame) -> tuple[Value, ...]:
        return tuple(self.template_argument(text, frame) for text in syntax.template_arguments)

    def _unaliased(self, name: str, frame: Frame) -> str:
        first, separator, rest = name.partition("::")
        cell = frame.find(first) if separator else None
        return f"{getattr(cell.value, 'name', '?')}::{rest}" if cell else name

    def _global(self, name: str, given: tuple[Value, ...], frame: Frame) -> Value:
        callees, scope = frame.home.file.callees, frame.home.scope
        qualifier, simple = callees.scopes.conventions.split_name(name)
        owner = callees.scopes.type(qualifier, scope) if qualifier and qualifier != "std" else None
        if owner and self.is_enum(owner.name):
            return self.enumerators(owner.name).get(simple) or Enumerator(owner.name, simple)
        meaning = callees.meaning(name, scope)
        if meaning.stub:
            return self.machine.store.node(meaning.stub)
        if meaning.candidates:
            return Functions(name, meaning.candidates, given)
        variables = self.machine.store.symbols.variables(simple) if meaning.is_variable else ()
        for level in callees.scopes.levels(scope, qualifier, simple) if variables else ():
            seen = [each for each in variables if each.scope in level and callees.scopes.can_see(each.path)]
            if seen:
                nearest = min(
                    seen, key=lambda v: (v.path != frame.home.path, v.path not in callees.scopes.included)
                )
                return self._constant(nearest, simple)
        return UNKNOWN

    def _constant(self, symbol: VariableSymbol, name: str) -> Value:
        if (key := (symbol.path, f"{symbol.scope}::{name}")) not in self._constants:
            self._constants[key] = UNKNOWN  # it may name itself
            self._constants[key] = self._first_value(symbol, name)
        return self._constants[key]

    def _first_value(self, symbol: VariableSymbol, name: str) -> Value:
        """Of a global, if nothing can change it."""
        home = self.library.home(symbol.path, symbol.scope)
        facts, built = home.file.facts, home.file.built
        lines = (each.line for each in facts.variables if (each.scope, each.name) == (symbol.scope, name))
        if (line := next(filter(built.is_built, lines), None)) is None:
            return UNKNOWN
        if enum := next((e for e in facts.types if e.kind == TypeKind.ENUM and e.line == line), None):
            return self.enumerators(f"{enum.scope}::{enum.name}".lstrip(":")).get(name, UNKNOWN)
        if (written := built.variable(name, line)) is None:
            return UNKNOWN
        if built.is_constant(line):
            return self.variable(written, self.templates.frame(home, {})).value
        declared = self.type_of(written.type, self.templates.frame(home, {}))
        if made_by(symbol.type) and (made := home.file.callees.meaning(name, symbol.scope).type):
            declared = CppType(made.name)
        return Unknown(type=declared)

    def enumerators(self, qualified: str) -> dict[str, Enumerator]:
        if qualified not in self._enums:
            self._enums[qualified] = {}  # filled one by one, since each may name those before it
            self._enums[qualified].update((each.name, each) for each in self._read_enum(qualified))
        return self._enums[qualified]

    def _read_enum(self, qualified: str) -> Iterator[Enumerator]:
        scope, _, simple = qualified.rpartition("::")
        if not (symbols := self.machine.store.symbols.types_by_scope(simple).get(scope)):
            return
        home = self.library.home(symbols[0].path, scope)
        frame, number = self.templates.frame(home, {}), -1
        enums = (
            e for e in home.file.facts.types if (e.scope, e.name, e.kind) == (scope, simple, TypeKind.ENUM)
        )
        for name, code in (each for e in enums for each in home.file.built.enumerators(e.line, e.end_line)):
            written = self.machine.run(lower_expression(code), frame) if code else number + 1
            number = operators.binary("+", written, 0) if name.isidentifier() else UNKNOWN
            frame.scopes[-1][name] = Cell(number)
            yield Enumerator(qualified, name, number)
