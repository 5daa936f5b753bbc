"""What is particular to PyTorch's tests: tables of OpInfo and ModuleInfo entries, and generic classes."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from opwalk.features.changes.reading_tests import Entry, SuiteReader, lines_of
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS

TABLE_FILES = tuple(
    f"torch/testing/_internal/{name}"
    for name in ("common_methods_invocations.py", "common_modules.py", "common_optimizers.py", "opinfo")
)
_PACKAGE = terms.PYTORCH.package
_QUOTED = re.compile(r"""["']([\w.]+)["']""")
_ONLY = {f"only{key}": device for device, key in DEVICE_KEYS.items()}
_ENTRY_KIND = re.compile(r"(?!Decorate)\w+Info")
_OPTION = re.compile("supports_sparse")  # off unless an entry says otherwise


class TorchSuiteReader(SuiteReader):
    def global_expression(self, expression: Node) -> None:
        super().global_expression(expression)
        if self._callee(expression) == "instantiate_device_type_tests":
            self._device_generic(*self._arguments(expression))

    def _callee(self, expression: Node) -> str:
        return self.text(expression.child_by_field_name("function")).rpartition(".")[2]

    def _arguments(self, call: Node) -> tuple[list[Node], dict[str, Node]]:
        positional, named = [], {}
        listed = call.child_by_field_name("arguments")
        for argument in listed.named_children if listed else ():
            if value := argument.type == "keyword_argument" and argument.child_by_field_name("value"):
                named[self.text(argument.child_by_field_name("name"))] = value
            elif argument.type != "comment":
                positional.append(argument)
        return positional, named

    def _strings(self, node: Node | None) -> list[str]:
        return _QUOTED.findall(self.text(node))

    def _device_generic(self, positional: list[Node], named: dict[str, Node]) -> None:
        owner = f"{self.text(positional[0])}." if positional else "."
        for function in self.found.functions:
            if function.name.startswith(owner):
                only_on = [_ONLY[name] for name in function.decorations if name in _ONLY]
                function.is_generic = True
                function.only_on = tuple(only_on or self._strings(named.get("only_for")))
                function.never_on = tuple(self._strings(named.get("except_for")))

    def assignment(self, name: str, value: Node) -> None:
        rows = value.named_children if value.type == "list" else []
        if entries := [entry for row in rows for entry in self._entry(name, row)]:
            self.found.entries += entries
        else:
            super().assignment(name, value)

    def _entry(self, table: str, row: Node) -> Iterator[Entry]:
        kind = self._callee(row)
        positional, named = self._arguments(row) if _ENTRY_KIND.fullmatch(kind) else ([], {})
        subject = positional[0] if positional else named.get("name")
        if subject is None:
            return
        if subject.type != "string":  # a module's or an optimiser's class
            label = self.text(subject).removeprefix(f"{_PACKAGE}.").replace(".", "_")
            yield Entry(table, kind, label, *lines_of(row), self.uses(subject))
            return
        for written in self._strings(subject):
            name = f"_foreach_{written}" if kind.startswith("Foreach") else written
            variant = self._strings(named.get("variant_test_name") or named.get("torch_opinfo_variant_name"))
            label = ".".join([name, *variant]).replace(".", "_")
            options = [key for key, value in named.items() if _OPTION.match(key) and value.type != "false"]
            yield Entry(table, kind, label, *lines_of(row), tuple(self._tested(name, named)), tuple(options))

    def _tested(self, name: str, named: dict[str, Node]) -> Iterator[str]:
        """An entry's tests call the function of its name, the method and the in-place method."""
        for each in (name, *self._strings(named.get("aliases"))):
            yield f"{_PACKAGE}.{each}"
            yield from () if "." in each else (f".{each}", f".{each}_")
        yield from (f"{terms.OPERATOR_NAMESPACE}::{each}" for each in self._strings(named.get("aten_name")))
        if wrapper := named.get("op"):
            yield from (use for use in self.uses(wrapper) if use.startswith(f"{_PACKAGE}."))
