"""Reads derivatives.yaml. A formula is C++, so it goes through the C++ body reader."""

from collections import Counter

from opwalk.frameworks.pytorch.read.dialect import DIALECT
from opwalk.frameworks.pytorch.read.facts import Derivative, TorchFacts
from opwalk.frameworks.pytorch.read.native_functions import entry_schema
from opwalk.frameworks.pytorch.read.schema import Schema
from opwalk.frameworks.pytorch.read.schema_types import cpp_type
from opwalk.read.cpp.body import read_body
from opwalk.read.cpp.lexical import clean
from opwalk.read.facts import Parameter
from opwalk.read.yaml_source import Item, read_entries

_PROVIDED = (
    Parameter("at::Tensor", "grad"),
    Parameter("at::TensorList", "grads"),
    Parameter("std::array<bool,3>", "grad_input_mask"),
    Parameter("bool", "retain_variables"),
)


def read_derivatives(path: str, text: str) -> TorchFacts:
    facts = TorchFacts(path)
    taken: Counter[str] = Counter()
    for entry in read_entries(path, text):
        schema = entry_schema(entry, "name", facts)
        if schema is None:
            continue
        by_key = entry.fields["dispatch"].fields if "dispatch" in entry.fields else {"Default": entry}
        for key, holder in by_key.items():
            formulas = _formulas(holder, [argument.name for argument in schema.arguments or ()])
            node_name = ""
            if formulas:
                prefix = _node_prefix(schema.name) + ("" if key == "Default" else key)
                node_name = f"{prefix}{taken[prefix]}"
                taken[prefix] += 1
            outputs = [n for at, r in enumerate(schema.returns) for n in ("result", f"result{at}", r.name)]
            bodies = [
                read_body(DIALECT, _as_function(listed, entry.line), entry.line, _parameters(schema))
                for listed in (formulas, _formulas(holder, outputs))
            ]
            facts.derivatives.append(Derivative(schema, node_name, key, entry.line, entry.end_line, *bodies))
    return facts


def _formulas(holder: Item, wanted: list[str]) -> list[Item]:
    """A key that names inputs holds a backward formula; one that names outputs is for forward mode."""
    return [
        formula
        for names, formula in holder.fields.items()
        if names.split(",")[0].strip() in wanted and formula.text.strip() != "non_differentiable"
    ]


def _node_prefix(name: str) -> str:
    return ("".join(part.title() for part in name.split("_")) + "Backward").replace(
        "ForwardBackward", "Backward"
    )


def _as_function(formulas: list[Item], first_line: int) -> str:
    code, line = "{", first_line
    for formula in formulas:
        code += "\n" * (formula.line - line) + f"return {clean(' '.join(formula.text.split()))};"
        line = max(line, formula.line)
    return code + "}"


def _parameters(schema: Schema) -> list[Parameter]:
    parameters = list(_PROVIDED)
    for position, result in enumerate(schema.returns):
        names = ("result", f"result{position}", result.name, f"grad_{result.name}")
        parameters += [Parameter(cpp_type(result.type), name) for name in names]
    return parameters + [
        Parameter(cpp_type(argument.type), argument.name) for argument in schema.arguments or ()
    ]
