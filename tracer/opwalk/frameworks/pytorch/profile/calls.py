"""A recorded call as a described one. The profiler names no overload, so the arguments choose."""

import re
from collections.abc import Sequence

from opwalk.features.profile.events import Input, Span
from opwalk.features.profile.rules import Described
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.live.dtypes import DTYPE_BY_NUMBER, PYTHON_DTYPES
from opwalk.frameworks.pytorch.profile.inputs import is_contiguous
from opwalk.frameworks.pytorch.read.schema import Argument, Schema
from opwalk.link.symbols import operator_id
from opwalk.store.graph import Store

_UNKNOWN = "unknown()"  # as a bare word, it could make the whole call read as a name
_UNRECORDED = Input("?")
_LITERAL = r"-?\d+(\.\d*)?(e[-+]?\d+)?|True|False"
_VALUE = re.compile(rf"{_LITERAL}|\[(({_LITERAL})(, |(?=\])))*\]")
_ENUMS = {
    "ScalarType": {number: PYTHON_DTYPES[dtype] for number, dtype in DTYPE_BY_NUMBER.items()},
    "MemoryFormat": {"0": "contiguous_format", "1": "preserve_format", "2": "channels_last"},
    "Layout": {"0": "strided"},
}
# The profiler writes these as it writes None.
_NEVER_RECORDED = ("str", "Device", "Dimname", "Generator", "Storage", "Stream", "Tensor?[")
_NUMBER_TYPES = ("Scalar", "Int", "Double", "Bool")
# The dtypes of the tensors that Python's numbers are wrapped in.
_WRAPPED = ("f64", "i64")


def described(store: Store, call: Span) -> Described:
    namespace, _, name = call.name.partition("::")
    schemas = [each.schema for each in torch_symbols(store.symbols).overloads(namespace, name)]
    schemas.sort(key=lambda schema: "Dimname" in schema.text)
    inputs = call.inputs or ()
    fitting = [schema for schema in schemas if _fits(schema, inputs)]
    nodes = tuple(store.node(operator_id(schema.qualified)) for schema in fitting or schemas)
    if fitting:
        return Described(nodes, _text(fitting[0], inputs), is_whole=True)
    # A recording keeps only the tensors, and another release may have had other arguments.
    tensors = [each for each in inputs if each.dtype]
    usual = [each for each in schemas if each.arguments and not any(a.is_output for a in each.arguments)]
    usual.sort(key=lambda schema: _tensor_count(schema) != len(tensors) if tensors else False)
    return Described(nodes, _text(usual[0], _placed(usual[0], tensors)) if usual else None)


def _fits(schema: Schema, inputs: Sequence[Input]) -> bool:
    arguments = schema.arguments or ()
    return len(arguments) == len(inputs) > 0 and all(map(_takes, arguments, inputs))


def _takes(argument: Argument, given: Input) -> bool:
    declared = argument.type.removesuffix("?")
    if given.type in ("", "None"):
        return argument.type.endswith("?") or declared.startswith(_NEVER_RECORDED) or "[" in declared
    if given.type in _NUMBER_TYPES:
        return "[" not in declared and not declared.startswith(("Tensor", *_NEVER_RECORDED))
    if given.type.endswith("List"):
        return "[" in declared and (given.type == "TensorList") == declared.startswith("Tensor")
    return declared == "Tensor" or given.type in ("Device", "String")


def _tensor_count(schema: Schema) -> int:
    return sum(argument.type == "Tensor" for argument in schema.arguments or ())


def _placed(schema: Schema, tensors: list[Input]) -> list[Input]:
    left = iter(tensors if _tensor_count(schema) == len(tensors) else ())
    return [next(left, _UNRECORDED) if a.type == "Tensor" else _UNRECORDED for a in schema.arguments or ()]


def _text(schema: Schema, inputs: Sequence[Input]) -> str:
    has_dimensions = any(each.shape for each in inputs)
    words = []
    for argument, given in zip(schema.arguments or (), inputs, strict=True):
        value = _tensor(given, has_dimensions) if given.dtype else _value(argument, given)
        words.append(f"{argument.name}={value}" if argument.keyword_only else value)
    return f"torch.ops.{schema.namespace}.{schema.name}.{schema.overload or 'default'}({', '.join(words)})"


def _tensor(tensor: Input, beside_dimensions: bool) -> str:
    if tensor.strides and not is_contiguous(tensor):
        dtype = PYTHON_DTYPES[tensor.dtype or ""]
        return f"torch.empty_strided({list(tensor.shape)}, {list(tensor.strides)}, dtype=torch.{dtype})"
    is_number = beside_dimensions and not tensor.shape and tensor.dtype in _WRAPPED
    return f"{tensor}.cpu()" if is_number else str(tensor)


def _value(argument: Argument, given: Input) -> str:
    """Only literals come from the trace, so that it cannot write the call."""
    declared = argument.type.removesuffix("?")
    if given.type in ("", "None") and argument.type.endswith("?"):
        return _UNKNOWN if declared in ("str", "Device") else "None"
    if declared in _ENUMS:
        member = _ENUMS[declared].get(given.value)
        return f"torch.{member}" if member else _UNKNOWN
    return given.value if _VALUE.fullmatch(given.value) else _UNKNOWN
