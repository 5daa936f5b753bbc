"""The declarations by which PyTorch's C++ registers things: stubs, libraries, modules and method tables."""

import re
from functools import cached_property

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import stub_key_for_file
from opwalk.frameworks.pytorch.read.facts import Remark, Remarked, TorchFacts
from opwalk.frameworks.pytorch.read.registrations import (
    CATCH_ALL_KEY,
    LIBRARY_TYPE,
    MODULE_TYPE,
    Library,
    RegistrationReader,
)
from opwalk.read import _native
from opwalk.read.cpp.constants import Constants
from opwalk.read.cpp.reader import CppReader
from opwalk.read.cpp.scanner import Declaration
from opwalk.read.facts import Body, Parameter, Registration, Registry, Stub

_STUB_REGISTRATION = re.compile(terms.STUB_REGISTRATION_MACRO)
_LIBRARY = re.compile(terms.LIBRARY_MACRO)
_MAY_REGISTER = re.compile(r"\.\s*(?:def|impl|fallback|op|ml_name)\b")

_LIBRARY_BLOCK = re.compile(rf"{terms.LIBRARY_MACRO}\s*\((?P<arguments>[^(){{}};]*)\)\s*\{{")
_FUNCTION_NAME = re.compile(r"\b(\w+)\s*\(")


def _library(macro: str, arguments: list[str]) -> Library:
    key = arguments[1].rpartition("::")[2] if len(arguments) > 2 else CATCH_ALL_KEY
    return Library(arguments[0], key, macro.endswith("_IMPL"))


def _handed_to(variable: str, code: str) -> list[str]:
    return re.findall(rf"\b(\w+)\s*(?:<[^;()]*>\s*)?\(\s*{re.escape(variable)}\s*[,)]", code)


class TorchCppReader(CppReader):
    _facts: TorchFacts
    _library = Library()  # that the function being read is handed

    def _reader(self, body: Body) -> RegistrationReader:
        return RegistrationReader(body, self._directives, self._constants, self._facts)

    @cached_property
    def _constants(self) -> Constants:
        return Constants(self._code, self._macros)

    @cached_property
    def _helpers(self) -> dict[str, Library]:
        """The functions that exactly one of this file's libraries is handed to."""
        handed: dict[str, set[Library]] = {}
        for block in _LIBRARY_BLOCK.finditer(self._code) if "_LIBRARY" in self._code else ():
            arguments = [argument.strip() for argument in _native.split_commas(block["arguments"])]
            code = self._code[block.end() : _native.closing(self._code, block.end() - 1)]
            for name in _handed_to(arguments[-1], code):
                handed.setdefault(name, set()).add(_library(block[0].partition("(")[0].strip(), arguments))
        return {name: libraries.pop() for name, libraries in handed.items() if len(libraries) == 1}

    def _function(self, found: Declaration) -> bool:
        named = _FUNCTION_NAME.search(found.head) if "Library" in found.head else None
        self._library = self._helpers.get(named[1], Library()) if named else Library()
        return super()._function(found)

    def _registrations(self, body: Body, code: str) -> tuple[Registration, ...]:
        if not _MAY_REGISTER.search(code):
            return ()
        reader = self._reader(body)
        self._facts.binding_aliases += reader.name_pairs()
        return tuple(reader.calls(self._library))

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
                self._library_block(found, arguments, code, line)
            elif found.head == terms.PYBIND_MODULE_MACRO:
                named = None if arguments[0].isupper() else arguments[0]
                code = self._without_classes(code, found.brace, found.scope.name, named)
                body = self._body(code, line, (Parameter(MODULE_TYPE, arguments[-1]),))
                self._add_block(found, body, self._reader(body).calls(Library(), f"*.{named or '*'}"))

    def _library_block(self, found: Declaration, arguments: list[str], code: str, line: int) -> None:
        library, facts = _library(found.head, arguments), self._facts
        body = self._body(self._constants.joined(code), line, (Parameter(LIBRARY_TYPE, arguments[-1]),))
        self._add_block(found, body, self._reader(body).calls(library))
        if not found.head.endswith(("_IMPL", "_FRAGMENT")):
            start = self._line(found.start)
            condition = self._directives.condition_at(start)
            facts.remarks.append(Remark(Remarked.CLAIM, arguments[0], start, condition=condition))
        elsewhere = [
            name for name in dict.fromkeys(_handed_to(arguments[-1], code)) if not self._defines(name)
        ]
        for macro in filter(str.isupper, elsewhere):
            facts.remarks.append(Remark(Remarked.UNREAD, macro, line, "that macro is not in the trees"))
        if not library.is_for_kernels and elsewhere:
            facts.open_namespaces.append((library.namespace, line))

    def _defines(self, function: str) -> bool:
        return bool(re.search(rf"\b{function}\s*\([^;{{]*\{{", self._code))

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
