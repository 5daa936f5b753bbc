"""What PyTorch's Python takes from its compiled module, beyond operators."""

from opwalk.evaluate.python.builtins import abstract_class
from opwalk.evaluate.rules import Primitive, Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Cell, Instance, Items, Maybe, Value, is_known
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import device_named, plain

PYTHON = Primitives()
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


def _moving(**given: Value) -> Primitive:
    return lambda use, *_, **__: use.machine.call_native(
        use.frame, ("torch", "Tensor", "()", "to"), [use.this], given
    )


def _keep(use: Use, name: str, value: Value, *_: Value, **__: Value) -> None:
    use.machine.set(use.this.fields.setdefault(name, Cell(UNKNOWN)), value)


def _tensor(
    use: Use, data: Value, dtype: Value = None, device: Value = None, requires_grad: Value = False
) -> Value:
    shape, first = [], plain(data)
    while type(first) is tuple:
        shape.append(len(first))
        first = max(map(plain, first), key=lambda each: isinstance(each, float), default=0.0)
    like = first if type(first) is v.Tensor else v.wrapped(first)
    where = device_named(device) if type(device) is str else device or use.machine.default_device()
    made = v.fresh(dtype or v.result_type([like]), (*shape, *like.value.shape), where.type)
    return made.but(requires_grad=requires_grad, number=UNKNOWN if shape else like.value.number)


def _indexed(use: Use, tensor: v.Tensor, index: Value) -> tuple[Value, list[Value]]:
    """The view that integers and slices make, and the tensors to index it with."""
    indices = index if type(index) is tuple else (index,)
    used = sum(each.dim if _is_mask(each) else each is not None and each is not ... for each in indices)
    dim, spare, tensors = 0, tensor.dim - used, list[Value]()
    for each in indices:
        each = _tensor(use, each, device=v.Device(tensor.value.device)) if type(each) is Items else each
        if type(each) is v.Tensor:
            tensors += [Maybe()] * (dim - len(tensors)) + [Maybe(each)]
            dim += each.dim if _is_mask(each) else 1
        elif type(each) is slice:
            step = 1 if each.step is None else each.step
            tensor, dim = (
                use.machine.call_operator(
                    use.frame, "slice.Tensor", tensor, dim, each.start, each.stop, step
                ),
                dim + 1,
            )
        elif each is None or each is ...:
            tensor, dim = (
                (tensor, dim + spare)
                if each
                else (use.machine.call_operator(use.frame, "unsqueeze", tensor, dim), dim + 1)
            )
        else:
            tensor = use.machine.call_operator(use.frame, "select.int", tensor, dim, int(each))
    return tensor, tensors


def _is_mask(index: Value) -> bool:
    return type(index) is v.Tensor and v.name_of(index.value.dtype) in ("Bool", "Byte")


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


def _module_call(use: Use, *values: Value, **keywords: Value) -> Value:
    python = use.machine.python
    return python.call(python.attribute(use.this, "forward", use.frame), list(values), keywords, use.frame)


def _module_to(use: Use, *values: Value, **keywords: Value) -> Value:
    for cell in use.this.fields.values():
        if type(cell.value) is Instance:
            _module_to(use._replace(this=cell.value), *values, **keywords)
        elif type(cell.value) is v.Tensor and v.facts(cell.value.value.dtype).sort >= v.REALS:
            use.machine.set(
                cell,
                use.machine.call_native(
                    use.frame, ("torch", "Tensor", "()", "to"), [cell.value, *values], keywords
                ),
            )
    return use.this


PYTHON.table(
    "Tensor.",
    {
        name: _moving(dtype=v.dtype(of))
        for name, of in (
            ALIASES | {"bool": "Bool", "bfloat16": "BFloat16", "byte": "Byte", "char": "Char"}
        ).items()
    },
)
PYTHON.table("Tensor.", {name: _moving(device=name) for name in ("cpu", "cuda", "xpu")})
PYTHON.table(
    "torch.nn.modules.module.Module.",
    {
        "__init__": lambda use, *_, **__: _keep(use, "training", True),
        "register_parameter register_buffer add_module": _keep,
        "__call__": _module_call,
        "train": lambda use, mode=True: _keep(use, "training", mode) or use.this,  # type: ignore[func-returns-value]
        "eval": lambda use: _keep(use, "training", False) or use.this,  # type: ignore[func-returns-value]
        "to": _module_to,
        **{
            name: lambda use, of=of: _module_to(use, v.dtype(of))
            for name, of in {
                "half": "Half",
                "float": "Float",
                "double": "Double",
                "bfloat16": "BFloat16",
            }.items()
        },
    },
)
PYTHON.table(
    "torch.",
    {
        "_C._add_docstr": lambda use, function, *_: function,
        "_C._log_api_usage_once _check _check_is_size _assert": lambda use, *_: None,
        "tensor as_tensor": _tensor,
        "Size": lambda use, sizes: plain(sizes),
        "SymInt SymFloat SymBool": abstract_class(()),
        "get_default_dtype": lambda use: v.FLOAT,
        "numel": lambda use, tensor: tensor.numel,
        "nn.parameter.Parameter": lambda use, data, requires_grad=True: data.but(requires_grad=requires_grad),
        "_C._infer_size": lambda use, a, b: v.broadcast(plain(a), plain(b)),
    },
)
