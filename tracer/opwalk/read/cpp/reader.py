"""From a C++ file's text to its facts."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Set

from msgspec.structs import replace

from opwalk.base import limits
from opwalk.base.guards import BUILT_WITH
from opwalk.read import _native
from opwalk.read.cpp import metal, nanobind
from opwalk.read.cpp.arms import merge_reading
from opwalk.read.cpp.body import read_body
from opwalk.read.cpp.constants import exported_constants
from opwalk.read.cpp.dialect import Dialect
from opwalk.read.cpp.directives import read_directives
from opwalk.read.cpp.heads import FunctionHead, parse_declarator, parse_function_head
from opwalk.read.cpp.lexical import clean, masked, readable
from opwalk.read.cpp.macros import Expander, ExpansionLimitError, HeaderMacros
from opwalk.read.cpp.requests import kernel_requests
from opwalk.read.cpp.scanner import Declaration, Form, scan
from opwalk.read.cpp.templates import is_template
from opwalk.read.facts import (
    DEPENDENT,
    LAMBDA,
    Binding,
    BindingKind,
    Body,
    Facts,
    Function,
    KernelRequest,
    Macro,
    Parameter,
    Registration,
    ShaderName,
    TypeDeclaration,
    TypeKind,
    Variable,
    result_of,
)

_USING = re.compile(r"\s*+using\s++(namespace\s++)?(?:typename\s++)?([\w:\s]++)(?:=(.*))?", re.S)
_NAMESPACE_ALIAS = re.compile(r"\s*namespace\s+(\w+)\s*=\s*([\w:]+)\s*")
_IGNORED = re.compile(
    r"\s*(?:(?:class|struct|union|enum(?:\s+class)?)\s+[\w:]+\s*$|template\b|static_assert\b|using\b)"
)
_THROWS_AT_ONCE = re.compile(
    r"\{\s*(?:throw\b|\w*(?:ERROR|THROW)\w*\s*\(|\w*(?:CHECK|ASSERT|_assert)\w*\s*\(\s*(?:false\b|0\s*,|!sizeof))"
)
_MEMBER_NAME = re.compile(r"^(\s*)[a-z_]\w*(?=\s*[({])")
_MAY_CALL = re.compile(r"[(\[{]|return[^;]*[-+*/=<>&|~]")
_INHERITED = frozenset({"member", "using"})
_SPECIALIZES = re.compile(r"template\s*<\s*>")
_INITIALIZED = re.compile(r'(?!template\b|.{0,999}\boperator\b)[^(=]{1,999}(?==|\(\s*")', re.S)
_MADE_BY_CALL = re.compile(r"=\s*([\w:]+)\s*\([^()]*\)\s*$")
_ENUMERATOR = re.compile(r"\s*(\w+)")


def header_macros(text: str, dialect: Dialect) -> dict[str, Macro]:
    code = clean(text)
    macros = read_directives(code, dialect.header_guard).exported_macros() if "define" in text else {}
    return macros | exported_constants(code)


def _never_closed(what: str) -> str:
    return f"skipped from here on: this {what} is never closed"


class CppReader:
    """Adds to `facts`. A framework's subclass reads its registrations, in the methods at the end."""

    def __init__(
        self, facts: Facts, dialect: Dialect, text: str, macros: HeaderMacros, without: Set[int] = frozenset()
    ) -> None:
        self._facts = facts
        self._dialect = dialect
        self._text, self._macros = text, macros
        self._position, self._position_line = 0, 1
        self._uses_nanobind = "nanobind" in text
        cleaned, unclosed_line = masked(text)
        if is_template(cleaned):
            facts.is_template, cleaned, unclosed_line = True, "", 0
        self._directives = directives = read_directives(cleaned, dialect.header_guard, without)
        facts.includes = directives.includes
        for line, what in ((unclosed_line, "comment or raw string"), (directives.unclosed_line, "#if")):
            if line:
                facts.warnings.append((line, _never_closed(what)))
        code = directives.text
        try:
            code = Expander(directives, macros, dialect).expand(code)
        except ExpansionLimitError as error:
            facts.warnings.append((1, f"read without expanding macros: {error}"))
        self._is_metal = metal.is_metal(directives.text, facts.path)
        if self._is_metal:
            facts.shader_names += metal.instantiations(code)
            code = metal.as_plain_cpp(code)
        self._code = dialect.as_plain_cpp(code, facts.path)
        facts.may_name_kernels = dialect.may_name_kernels(facts.path)

    def read(self) -> None:
        self._read(scan(self._code, self._dialect.hidden_namespaces))
        is_explained = any(message.endswith("never closed") for _, message in self._facts.warnings)
        if self._code.count("{") != self._code.count("}") and not is_explained:
            self._facts.warnings.append((1, "its braces do not balance, so some definitions may be missing"))
        if self._directives.blocking:
            self._read_later_arms()
        if 'R"' in self._text and "kernel" in self._text:
            self._read_embedded_shaders()

    def _read_embedded_shaders(self) -> None:
        """Metal source in a raw string is compiled on its own, so no other code can call it."""
        source, names = metal.embedded_source(self._text)
        if source:
            inner = Facts(self._facts.path + metal.SUFFIX)
            CppReader(inner, self._dialect, source, lambda name: None).read()
            self._facts.functions += [
                replace(f, specifiers=f.specifiers | {"static"}) for f in inner.functions
            ]
            renamed = {each.function for each in names}
            self._facts.shader_names += [*names, *(n for n in inner.shader_names if n.name not in renamed)]

    def _read_later_arms(self) -> None:
        """Reads the file again with each arm that was shut out, for the declarations that it touches."""
        facts, reader, without = self._facts, self, set[int]()
        seen = self._code_lines()
        for _ in range(limits.ARM_READINGS):
            without.update(reader._directives.blocking)
            reader = type(self)(type(facts)(facts.path), self._dialect, self._text, self._macros, without)
            new = sorted(reader._code_lines() - seen)
            seen.update(new)
            reader._read(
                found
                for found in scan(reader._code, self._dialect.hidden_namespaces)
                if bisect_left(new, reader._line(found.start)) < bisect_right(new, reader._line(found.end))
            )
            merge_reading(facts, reader._facts)
            if not reader._directives.blocking:
                return
        message = "skipped: the arms after this one, since too many of them leave a bracket open"
        facts.warnings += [(line, message) for line in reader._directives.blocking]

    def _code_lines(self) -> set[int]:
        return {line for line, code in enumerate(self._directives.text.split("\n"), 1) if code.strip()}

    def _read(self, declarations: Iterable[Declaration]) -> None:
        readers: dict[Form, Callable[[Declaration], None]] = {
            Form.STATEMENT: self._statement,
            Form.BLOCK: self._block,
            Form.CLASS: self._type,
            Form.ENUM: self._type,
            Form.MACRO: self._any_macro,
            Form.OVERLONG: self._overlong,
            Form.UNCLOSED: lambda found: self._warn(found, _never_closed("declaration's parenthesis")),
        }
        for declaration in declarations:
            try:
                readers[declaration.form](declaration)
            except RecursionError:
                self._warn(declaration, "skipped: it nests too deeply")

    def _warn(self, found: Declaration, message: str) -> None:
        self._facts.warnings.append((self._line(found.start), message))

    def _overlong(self, found: Declaration) -> None:
        """Too long for the patterns that read heads. Only an initialiser can be left out with no loss."""
        if found.brace < 0 and self._registering_statement(found):
            return
        if variable := _INITIALIZED.match(found.head):
            self._variables(replace(found, head=variable[0]))
        else:
            self._warn(
                found, f"skipped: this declaration is over {limits.DECLARATION_CHARS:,} characters long"
            )

    def _line(self, position: int) -> int:
        """Counts from the position last asked about, which is rarely far."""
        known, self._position = self._position, position
        if position >= known:
            self._position_line += self._code.count("\n", known, position)
        else:
            self._position_line -= self._code.count("\n", position, known)
        return self._position_line

    def _has_conditions(self, first_line: int, last_line: int) -> bool:
        lines = self._directives.lines
        return bisect_left(lines, first_line) != bisect_left(lines, last_line)

    def _statement(self, found: Declaration) -> None:
        head, scope, facts = found.head, found.scope.name, self._facts
        line = self._line(found.start)
        if using := _USING.fullmatch(head):
            name = "".join(using[2].split()).removeprefix("::")
            if using[3]:
                self._alias(found, name, _native.type_text(using[3]))
            elif found.scope.class_name:
                inherited = Function(scope, name.rpartition("::")[2], line, line, specifiers=_INHERITED)
                facts.functions.append(inherited)
            else:
                facts.usings.append(f"{name}::*" if using[1] else name)
                if not using[1] and scope and not found.scope.anonymous:
                    self._alias(found, name.rpartition("::")[2], name)
        elif head.startswith("typedef"):
            declared = parse_declarator(head.removeprefix("typedef"))
            self._alias(found, declared.name, declared.type)
        elif renamed := _NAMESPACE_ALIAS.fullmatch(head):
            facts.namespace_aliases[renamed[1]] = renamed[2].removeprefix("::")
        elif _IGNORED.match(head) or self._registering_statement(found):
            return
        elif not ("(" in head and self._function(found)):
            self._variables(found)

    def _alias(self, found: Declaration, name: str, target: str) -> None:
        line, parameters = (
            self._line(found.start),
            found.scope.template_parameters + found.template_parameters,
        )
        self._facts.types.append(
            TypeDeclaration(TypeKind.ALIAS, found.scope.name, name, line, line, (target,), parameters)
        )

    def _variables(self, found: Declaration) -> Parameter:
        head, earlier = found.head, self._facts.variables[-1:]
        if head.lstrip().startswith(",") and earlier:  # after the braces in `T a{1}, b{2};`
            head = f"{earlier[0].type.removeprefix(DEPENDENT)} {head.lstrip()[1:]}"
        first, *others = _native.split_commas(head)
        declared = parse_declarator(first.strip())
        if declared.name and "(" not in declared.type:
            type_name = DEPENDENT * (declared.type in found.scope.template_parameters) + declared.type
            if type_name == "auto" and (call := _MADE_BY_CALL.search(first)):
                type_name = result_of(call[1])
            for name in (declared.name, *(other.strip() for other in others if other.strip().isidentifier())):
                self._facts.variables.append(
                    Variable(found.scope.name, name, type_name, self._line(found.start))
                )
        return declared

    def _block(self, found: Declaration) -> None:
        if not ("(" in found.head and self._function(found)):
            self._initialized(found, self._variables(found))

    def _type(self, found: Declaration) -> None:
        line, scope = self._line(found.start), found.scope
        if found.head:
            listed = (
                _native.split_commas(found.detail)
                if found.form == Form.CLASS and found.detail.strip()
                else []
            )
            bases = tuple(
                _native.type_text(re.sub(r"\b(public|private|protected)\b", "", base)) for base in listed
            )
            outer, _, name = scope.nested(found.head).rpartition("::")
            parameters = scope.template_parameters + found.template_parameters
            declared = TypeDeclaration(
                TypeKind[found.form.name], outer, name, line, self._line(found.end), bases, parameters
            )
            self._facts.types.append(declared)
        if found.detail == "enum":
            for item in _native.split_commas(self._code[found.brace + 1 : found.end], angles=False):
                if constant := _ENUMERATOR.match(item):
                    self._facts.variables.append(Variable(scope.name, constant[1], found.head or "int", line))

    def _function(self, found: Declaration) -> bool:
        head, scope = parse_function_head(found.head), found.scope
        if head is None:
            return False
        line = self._line(found.start + head.name_offset)
        specifiers = head.specifiers
        owner = scope.nested(head.qualifier.removeprefix(f"{scope.name}::"))
        if "friend" in specifiers:
            owner = scope.name.rpartition("::")[0]
            if found.brace < 0:
                return True
        elif scope.class_name:
            specifiers.add("member")
        if scope.anonymous:
            specifiers.add("anonymous")
        if found.brace >= 0 and _THROWS_AT_ONCE.match(self._code, found.brace):
            specifiers |= set() if self._has_conditions(line, self._line(found.end)) else {"placeholder"}
        parameters = tuple(map(Parameter._make, head.parameters))
        template_parameters = scope.template_parameters + found.template_parameters
        specialization = head.specialization
        if not specialization and not parameters and _SPECIALIZES.match(self._code, found.start):
            specialization = head.returns
        body: Body | None = None
        registrations: tuple[Registration, ...] = ()
        requests: tuple[KernelRequest, ...] = ()
        if found.brace >= 0:
            code, start = self._code_of(found, head)
            if self._uses_nanobind and (modules := self._modules_among(parameters)):
                code = self._without_bindings(code, start, scope.name, modules)
            else:
                code = self._without_classes(code, start, scope.name)
            if not _MAY_CALL.search(code, 1) or owner.rpartition("::")[2] in self._dialect.opaque_types:
                body = Body([])
            else:
                body = self._body(code, self._line(start), parameters, template_parameters)
                registrations = self._registrations(body, code)
                if self._facts.may_name_kernels and self._dialect.asks_for_kernel(code):
                    requests = kernel_requests(self._dialect, code, self._line(start), parameters)
            if self._is_metal and "__global__" in specifiers and not template_parameters:
                self._facts.shader_names.append(ShaderName(head.name, head.name, line))
        function = Function(
            owner,
            head.name,
            line,
            self._line(found.end),
            parameters,
            head.returns,
            template_parameters,
            specialization,
            frozenset(specifiers),
            self._directives.condition_at(line),
            body,
            registrations,
            readable(head.parameter_text) if '"' in head.parameter_text else head.parameter_text,
            requests,
        )
        self._facts.functions.append(function)
        return True

    def _any_macro(self, found: Declaration) -> None:
        if found.head != nanobind.MODULE_MACRO or found.brace < 0:
            self._macro(found)
            return
        name, _, variable = (part.strip() for part in found.detail.partition(","))
        module = self._dialect.bound_module(self._facts.path, None if name.isupper() else name)
        line = self._line(found.start)
        self._facts.bindings.append(Binding(BindingKind.MODULE, module, line, line))
        code = self._code[found.brace : found.end + 1]
        self._without_bindings(code, found.brace, found.scope.name, {variable: module})

    def _modules_among(self, parameters: Iterable[Parameter]) -> dict[str, str]:
        module = self._dialect.bound_module(self._facts.path, None)
        return {each.name: module for each in parameters if nanobind.MODULE_TYPE.fullmatch(each.type)}

    def _without_classes(self, code: str, start: int, scope: str, module: str | None = None) -> str:
        """For pybind11, whose other bindings a framework's reader finds among the steps."""
        if "class_" not in code or not nanobind.BINDS_CLASS.search(code):
            return code
        return self._without_bindings(
            code, start, scope, {}, self._dialect.bound_module(self._facts.path, module)
        )

    def _without_bindings(
        self, code: str, start: int, scope: str, modules: dict[str, str], any_module: str | None = None
    ) -> str:
        """Notes what the code binds. A bound lambda is a function in its own right, so it is cut out."""
        first_line = self._line(start)
        reader = nanobind.NanobindReader(code, first_line, modules, any_module)
        self._facts.bindings += [binding._replace(scope=scope) for binding in reader.bindings]
        pieces, copied = [], 0
        for bound in sorted(reader.lambdas, key=lambda each: each.start):
            listed = _native.split_commas(bound.parameters) if bound.parameters.strip() else []
            parameters = tuple(parse_declarator(each.strip()) for each in listed)
            line, body_line, end_line = (
                self._line(start + at) for at in (bound.start, bound.brace, bound.end)
            )
            function = Function(
                scope,
                bound.name,
                line,
                end_line,
                parameters,
                bound.returns,
                specifiers=frozenset({LAMBDA, "static"}),
                condition=self._directives.condition_at(line),
                body=self._body(code[bound.brace : bound.end], body_line, parameters),
                parameter_text=readable(bound.parameters),
            )
            self._facts.functions.append(function)
            pieces += [code[copied : bound.start], "0", "\n" * (end_line - line)]
            copied = bound.end
        return "".join(pieces) + code[copied:]

    def _code_of(self, found: Declaration, head: FunctionHead) -> tuple[str, int]:
        """A function's braces, with a constructor's initialisers inside them, and where that starts."""
        code = self._code[found.brace : found.end + 1]
        if head.initializers_offset is None:
            return code, found.brace
        start = found.start + head.initializers_offset
        # A member's initialiser is not a call of its name; a base class's is.
        listed = _native.split_commas(self._code[start : found.brace])
        return "{" + ";".join(_MEMBER_NAME.sub(r"\1int", item) for item in listed) + ";" + code + "}", start

    def _body(
        self,
        code: str,
        line: int,
        parameters: tuple[Parameter, ...] = (),
        template_parameters: tuple[str, ...] = (),
    ) -> Body:
        body = read_body(self._dialect, code, line, parameters, template_parameters)
        if (
            body.steps
            and self._directives.lines[-1] >= line
            and self._has_conditions(line, line + code.count("\n"))
        ):
            outer = self._directives.conditions_at(line)
            for step in body.steps:
                inner = [each for each in self._directives.conditions_at(step.line) if each not in outer]
                step.clauses = (*(BUILT_WITH + condition for condition in inner), *step.clauses)
        return body

    def _add_block(self, found: Declaration, body: Body, registrations: Iterable[Registration]) -> None:
        lines = self._line(found.start), self._line(found.end)
        self._facts.blocks.append(
            Function(found.scope.name, "", *lines, body=body, registrations=(*registrations,))
        )

    def _macro(self, found: Declaration) -> None:
        """A macro that was left as written, outside any function."""

    def _initialized(self, found: Declaration, variable: Parameter) -> None:
        """A variable with braces, such as a table of functions."""

    def _registering_statement(self, found: Declaration) -> bool:
        """Reads a statement outside any function if it registers something."""
        return False

    def _registrations(self, body: Body, code: str) -> tuple[Registration, ...]:
        """Those in a function."""
        return ()
