"""The declarations by which PyTorch's C++ registers things: stubs, libraries, modules and method tables."""

import re

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import stub_key_for_file
from opwalk.frameworks.pytorch.read.facts import TorchFacts
from opwalk.frameworks.pytorch.read.registrations import (
    CATCH_ALL_KEY,
    LIBRARY_TYPE,
    MODULE_TYPE,
    Library,
    RegistrationReader,
)
from opwalk.read import _native
from opwalk.read.cpp.reader import CppReader
from opwalk.read.cpp.scanner import Declaration
from opwalk.read.facts import Body, Parameter, Registration, Registry, Stub

_STUB_REGISTRATION = re.compile(terms.STUB_REGISTRATION_MACRO)
_LIBRARY = re.compile(terms.LIBRARY_MACRO)
_MAY_REGISTER = re.compile(r"\.\s*(?:def|impl|fallback|op|ml_name)\b")


class TorchCppReader(CppReader):
    _facts: TorchFacts

    def _reader(self, body: Body) -> RegistrationReader:
        return RegistrationReader(body, self._directives, self._facts)

    def _registrations(self, body: Body, code: str) -> tuple[Registration, ...]:
        if not _MAY_REGISTER.search(code):
            return ()
        reader = self._reader(body)
        self._facts.binding_aliases += reader.name_pairs()
        return tuple(reader.calls(Library()))

    def _registering_statement(self, found: Declaration) -> bool:
        if registers := "RegisterOperators" in found.head:
            body = self._body("{" + found.head + ";}", self._line(found.start))
            self._add_block(found, body, self._reader(body).calls(Library()))
        return registers

    def _initialized(self, found: Declaration, variable: Parameter) -> None:
        if variable.name in terms.BINDING_TABLES:
            body = self._body(
                f"{{auto _ = {self._code[found.brace : found.end + 1]};}}", self._line(found.brace)
            )
            self._add_block(found, body, self._reader(body).table(variable.type, variable.name))

    def _macro(self, found: Declaration) -> None:
        arguments = [argument.strip() for argument in _native.split_commas(found.detail)]
        line = self._line(found.start)
        if found.head in (terms.STUB_DECLARATION, terms.STUB_DEFINITION):
            declared = found.head == terms.STUB_DECLARATION
            self._facts.stubs.append(Stub(found.scope.name, arguments[-1], line, declared))
        elif registration := _STUB_REGISTRATION.fullmatch(found.head):
            self._stub_registration(found, registration[1], arguments)
        elif found.brace >= 0:
            code, line = self._code[found.brace : found.end + 1], self._line(found.brace)
            if _LIBRARY.fullmatch(found.head):
                key = arguments[1].rpartition("::")[2] if len(arguments) > 2 else CATCH_ALL_KEY
                body = self._body(code, line, (Parameter(LIBRARY_TYPE, arguments[-1]),))
                self._add_block(found, body, self._reader(body).calls(Library(arguments[0], key)))
            elif found.head == terms.PYBIND_MODULE_MACRO:
                named = None if arguments[0].isupper() else arguments[0]
                code = self._without_classes(code, found.brace, found.scope.name, named)
                body = self._body(code, line, (Parameter(MODULE_TYPE, arguments[-1]),))
                module = f"*.{arguments[0] if not arguments[0].isupper() else '*'}"
                self._add_block(found, body, self._reader(body).calls(Library(), module))

    def _stub_registration(self, found: Declaration, device: str | None, arguments: list[str]) -> None:
        line = self._line(found.start)
        key = terms.STUB_REGISTRATIONS[device] if device else stub_key_for_file(self._facts.path)
        body = self._body(f"{{return {arguments[-1]};}}", line)
        registers_nothing = key is None or not isinstance(body.result, int)
        if device != "NO_AVX512":
            condition = self._directives.condition_at(line)
            target = None if registers_nothing else body.result
            registration = Registration(Registry.STUB, arguments[0], key or "CPU", line, target, condition)
            self._add_block(found, body, [registration])
