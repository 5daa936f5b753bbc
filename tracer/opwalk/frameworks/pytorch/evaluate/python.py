"""What PyTorch's Python takes from its compiled module, beyond operators."""

from opwalk.evaluate.operators import truth_of
from opwalk.evaluate.python.builtins import abstract_class
from opwalk.evaluate.rules import Primitive, Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Items, Maybe, Pairs, Value, is_known
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import call_bound_method, device_named, plain
from opwalk.frameworks.pytorch.evaluate.views import refuse
from opwalk.frameworks.pytorch.evaluate.vmap import mark_batched

PYTHON = Primitives()
NOTATION = CppType("described")  # `f32`, before its sizes are given
ALIASES = {
    "half": "Half",
    "float": "Float",
    "double": "Double",
    "short": "Short",
    "int": "Int",
    "long": "Long",
    "cfloat": "ComplexFloat",
    "cdouble": "ComplexDouble",
}


@PYTHON.add(f"{NOTATION.name}.", "__getitem__")
def _described(use: Use, sizes: Value) -> v.Tensor:
    shape = use.machine.described_shape(use.frame, sizes)
    mark_batched(use, made := v.fresh(use.this["dtype"], shape, use.machine.default_device().type))
    return made


def _moving(name: str, **given: Value) -> Primitive:
    def method(use: Use, *_: Value, memory_format: Value = None, **__: Value) -> Value:
        keywords = given if memory_format is None else given | {"memory_format": memory_format}
        return call_bound_method(use, name, use.this, **keywords)

    return method


def _tensor(
    use: Use, data: Value, dtype: Value = None, device: Value = None, requires_grad: Value = False
) -> Value:
    shape, leaves = [], [plain(data)]
    while leaves and type(leaves[0]) is tuple:
        shape.append(length := len(leaves[0]))
        for other in (len(each) for each in leaves if type(each) is tuple and len(each) != length):
            fault = f"expected sequence of length {length} at dim {len(shape) - 1} (got {other})"
            raise use.machine.fail(use.frame, [fault])
        leaves = [plain(item) for each in leaves for item in each]
    likes = [each if type(each) is v.Tensor else v.wrapped(each) for each in leaves or [0.0]]
    is_sure = all(map(is_known, leaves))
    where = device_named(device) if type(device) is str else device or use.machine.default_device()
    made = v.fresh(
        v.attempt(lambda: v.result_type(likes)) if dtype is None else dtype,
        (*shape, *likes[0].value.shape) if is_sure else UNKNOWN,
        likes[0].value.device if device is None and type(data) is v.Tensor else where.type,
    )
    return made.but(requires_grad=requires_grad, number=UNKNOWN if shape else likes[0].number)


def _indices(use: Use, tensor: v.Tensor, index: Value) -> list[Value]:
    """A short list that holds more than numbers stands for a tuple."""
    is_spread = type(index) is tuple or (
        type(index) is Items and len(index) < 32 and any(not isinstance(each, int) for each in index)
    )
    where = v.Device(tensor.value.device)
    return [
        _tensor(use, each, None if len(each) else v.LONG, where) if type(each) in (Items, tuple) else each
        for each in (index if is_spread else [index])
    ]


def _indexed(use: Use, tensor: v.Tensor, index: Value) -> tuple[Value, list[Value]]:
    """The view that integers and slices make, and the tensors to index it with."""

    def viewed(name: str, *values: Value) -> Value:
        return use.machine.call_operator(use.frame, name, tensor, dim, *values)

    indices, whole = _indices(use, tensor, index), tensor.dim
    used = sum(map(_dims_used, indices))
    refuse(use, lambda: used > whole, f"too many indices for tensor of dimension {whole}")
    dim, tensors = 0, list[Value]()
    for each in indices:
        if type(each) is bool:
            tensor, each = viewed("unsqueeze"), v.fresh(v.LONG, (int(each),), tensor.value.device)
        elif type(each) is v.Tensor and not each.dim and v.facts(each.value.dtype).sort == v.INTEGERS:
            each = each.number
        if type(each) is v.Tensor:
            tensors += [Maybe()] * (dim - sum(_dims_used(plain(t)) or 1 for t in tensors)) + [Maybe(each)]
            dim += _dims_used(each)
        elif type(each) is slice:
            step = 1 if each.step is None else each.step
            refuse(use, lambda step=step: step <= 0, "step must be greater than zero")  # type: ignore[misc]
            tensor, dim = viewed("slice.Tensor", each.start, each.stop, step), dim + 1
        elif each is None:
            tensor, dim = viewed("unsqueeze"), dim + 1
        elif each is ...:
            dim += whole - used
        else:
            size, at = tensor.value.shape[dim], dim + whole - tensor.dim
            fault = ("index ", each, " is out of bounds for dimension ", at, " with size ", size)
            refuse(use, lambda each=each, size=size: not -size <= each < size, *fault)  # type: ignore[misc]
            tensor = viewed("select.int", each)
    return tensor, tensors


def _dims_used(index: Value) -> int:
    if type(index) is v.Tensor:
        return index.dim if v.name_of(index.value.dtype) in ("Bool", "Byte") else 1
    if index is None or index is ... or type(index) is bool:
        return 0
    return 1 if type(index) in (int, slice) else int(UNKNOWN)


def get_item(use: Use, tensor: v.Tensor, index: Value) -> Value:
    view, tensors = _indexed(use, tensor, index)
    return (
        use.machine.call_operator(use.frame, "index.Tensor", view, Items(tuple(tensors))) if tensors else view
    )


def set_item(use: Use, tensor: v.Tensor, index: Value, value: Value) -> None:
    view, tensors = _indexed(use, tensor, index)
    source = (
        value
        if type(value) is v.Tensor or not is_known(value)
        else v.fresh(tensor.value.dtype, (), v.CPU).but(number=value)
    )
    if tensors:
        use.machine.call_operator(use.frame, "index_put_", view, Items(tuple(tensors)), source)
    else:
        use.machine.call_operator(use.frame, "copy_" if source is value else "fill_.Tensor", view, source)


def _check(use: Use, test: Value, message: Value = "Expected cond to be True, but got False.") -> None:
    if truth_of(test) is False:
        text = message if type(message) is str else use.machine.python.call(message, [], {}, use.frame)
        raise use.machine.fail(use.frame, [text])


def _new_tensor(use: Use, data: Value, **given: Value) -> Value:
    own = {"dtype": use.this.value.dtype, "device": v.Device(use.this.value.device)}
    return _tensor(use, data, **own | {name: each for name, each in given.items() if each is not None})


def _gradient(use: Use) -> Value:
    """As after a backward pass, which is when an optimizer asks."""
    known = use.this.value
    if not (known.requires_grad and known.is_leaf and use.machine.assume("has_gradients")):
        return None
    return v.fresh(known.dtype, known.shape, known.device).but(memory=Cell(True))


def _grouped(use: Use, lists: Value, with_indices: Value = False) -> Value:
    """Only where there is one group."""
    (kind,) = {(v.name_of(each.value.device), v.name_of(each.value.dtype)) for each in lists[0]}
    return Pairs({kind: (lists, Items(tuple(range(len(lists[0]) * with_indices))))})


PYTHON.table(
    "Tensor.",
    {
        name: _moving(name, dtype=v.dtype(of))
        for name, of in (
            ALIASES | {"bool": "Bool", "bfloat16": "BFloat16", "byte": "Byte", "char": "Char"}
        ).items()
    },
)
PYTHON.table("Tensor.", {name: _moving(name, device=name) for name in ("cpu", "cuda", "xpu")})
PYTHON.table(
    "torch.",
    {
        "_C._add_docstr": lambda use, function, *_: function,
        "_C._log_api_usage_once _check_is_size": lambda use, *_: None,
        "_check _check_value _check_index _check_type _assert": _check,
        "_C._group_tensors_by_device_and_dtype": _grouped,
        "_C._get_privateuse1_backend_name": lambda use: "privateuseone",
        "tensor as_tensor": _tensor,
        "Size": lambda use, sizes: plain(sizes),
        "SymInt SymFloat SymBool": abstract_class(()),
        "get_default_dtype": lambda use: v.FLOAT,
        "numel": lambda use, tensor: tensor.numel,
        "_C._infer_size": lambda use, a, b: v.broadcast(plain(a), plain(b)),
    },
)
PYTHON.table("Tensor.", {"new_tensor": _new_tensor, "grad=": _gradient})
