"""Reads native_functions.yaml."""

from collections.abc import Iterator

from opwalk.base.errors import InputError
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import IMPLICIT
from opwalk.frameworks.pytorch.read.facts import Operator, TorchFacts
from opwalk.frameworks.pytorch.read.schema import Argument, Schema, SchemaError, parse_schema
from opwalk.read.yaml_source import Item, read_entries

_KNOWN_KEYS = frozenset(
    [
        "func",
        "variants",
        "dispatch",
        "structured",
        "structured_delegate",
        "structured_inherits",
        "precomputed",
        "ufunc_inner_loop",
        "autogen",
        "tags",
        "python_module",
        "device_check",
        "device_guard",
        "manual_cpp_binding",
        "manual_kernel_registration",
        "category_override",
        "cpp_no_default_args",
        "use_const_ref_for_mutable_tensors",
    ]
)


def read_native_functions(path: str, text: str) -> TorchFacts:
    facts = TorchFacts(path)
    unknown_keys: dict[str, int] = {}
    for entry in read_entries(path, text):
        for key in entry.fields.keys() - _KNOWN_KEYS:
            unknown_keys.setdefault(key, entry.fields[key].line)
        if schema := entry_schema(entry, "func", facts):
            operator = _operator(entry, schema)
            facts.operators += [operator, *_autogen(entry, operator)]
    facts.warnings += sorted((line, f"unknown key {key!r} was ignored") for key, line in unknown_keys.items())
    return facts


def entry_schema(entry: Item, key: str, facts: TorchFacts) -> Schema | None:
    written = entry.get(key)
    if written is None:
        raise InputError(f"{facts.path}:{entry.line}: this entry has no '{key}:' line")
    try:
        return parse_schema(written, terms.OPERATOR_NAMESPACE)
    except SchemaError as error:
        facts.warnings.append((entry.line, f"schema {written[:60]!r} was skipped: {error}"))
        return None


def _operator(entry: Item, schema: Schema) -> Operator:
    listed = entry.fields["dispatch"].fields if "dispatch" in entry.fields else {}
    dispatch = [
        (key.strip(), kernel.text, kernel.line) for keys, kernel in listed.items() for key in keys.split(",")
    ]
    structured, delegate = entry.flag("structured"), entry.get("structured_delegate")
    manual_registration = entry.flag("manual_kernel_registration")
    if "dispatch" not in entry.fields and not (structured or delegate):
        dispatch = [(IMPLICIT, schema.name + "_out" * schema.is_out, entry.line)]
    loops = (
        list(entry.fields["ufunc_inner_loop"].fields.values()) if "ufunc_inner_loop" in entry.fields else []
    )
    return Operator(
        schema,
        entry.line,
        entry.end_line,
        native=True,
        variants=entry.words("variants") or ("function",),
        python_module=entry.get("python_module"),
        dispatch=tuple(dispatch),
        structured=structured,
        structured_delegate=delegate,
        structured_inherits=entry.get("structured_inherits"),
        ufunc=(loops[0].text.partition(" ")[0], loops[0].line) if loops else None,
        manual_binding=entry.flag("manual_cpp_binding"),
        manual_registration=manual_registration,
        tags=entry.words("tags"),
    )


def _autogen(entry: Item, base: Operator) -> Iterator[Operator]:
    """The out and functional variants that the generator derives from an entry."""
    # The generator passes over an operator that only decomposes, whatever its entry asks for.
    if [key for key, _, _ in base.dispatch] == [IMPLICIT] and "core" not in base.tags:
        return
    schema = base.schema
    inputs = tuple(a._replace(alias=None) for a in schema.arguments or () if not a.is_output)
    written = [a for a in schema.arguments or () if a.is_mutable]
    results = tuple(Argument(r.type, "") for r in schema.returns or written[:1])
    for local_name in entry.words("autogen"):
        name, _, overload = local_name.partition(".")
        arguments, returns = inputs, results
        if "out" in overload.split("_"):
            if (start := schema.options_position) is not None:
                arguments = inputs[:start] + inputs[start + 4 :]
            outputs = [
                Argument(r.type, f"out{n if len(results) > 1 else ''}", None, "a!", True)
                for n, r in enumerate(results)
            ]
            arguments += tuple(outputs)
            returns = tuple(output for output in outputs if output.type == "Tensor")
        line = entry.fields["autogen"].line
        derived = Schema(schema.namespace, name, overload, arguments, returns)
        tags = tuple(tag for tag in base.tags if tag == "view_copy")
        yield Operator(
            derived,
            line,
            line,
            native=True,
            variants=("function",),
            tags=tags,
            generated_from=schema.qualified,
        )
