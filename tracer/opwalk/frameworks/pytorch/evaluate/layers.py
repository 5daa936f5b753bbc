"""`nn.Module` and its parameters. A module's attributes are its fields, with no hooks or tables between."""

from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import Instance, Pairs, Value, latent, same
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import call_bound_method, device_named, plain
from opwalk.frameworks.pytorch.evaluate.views import changed, strides_for

LAYERS = Primitives()
_SHAPING = "initialize_parameters"
_UNSHAPED = (0,)  # the shape of a lazy module's parameter


def _keep(use: Use, name: str, value: Value, *_: Value, **__: Value) -> None:
    use.machine.set(use.this.fields.setdefault(name, latent()), value)


def _start_module(use: Use, *_: Value, **__: Value) -> None:
    _keep(use, "training", True)
    _keep(use, "_modules", Pairs({}))


def _add_module(use: Use, name: str, module: Value) -> None:
    _keep(use, name, module)
    _keep(use, "_modules", Pairs(use.this["_modules"].value | {name: module}))


def _train(use: Use, mode: Value = True) -> Value:
    _keep(use, "training", mode)
    for cell in use.this.fields.values():
        if type(cell.value) is Instance and "training" in cell.value.fields:
            _train(use._replace(this=cell.value), mode)
    return use.this


def _module_call(use: Use, *values: Value, **keywords: Value) -> Value:
    python = use.machine.python
    if _has_unshaped(use) and python.inherited(use.this.type, _SHAPING) is not NotImplemented:
        _shape_parameters(use, list(values), keywords)
    return python.call(python.attribute(use.this, "forward", use.frame), list(values), keywords, use.frame)


def _shape_parameters(use: Use, values: list[Value], keywords: dict[str, Value]) -> None:
    """A lazy module's first call does this. It counts as making the module, so no route shows it."""
    machine, aside = use.machine, use.frame.aside(use.machine.python)
    was_tracing, machine.is_tracing = machine.is_tracing, False
    try:
        machine.python.call(machine.python.attribute(use.this, _SHAPING, aside), values, keywords, aside)
    finally:
        machine.is_tracing = was_tracing


@LAYERS.add("torch.nn.modules.lazy.LazyModuleMixin.", "has_uninitialized_params")
def _has_unshaped(use: Use) -> bool:
    tensors = (cell.value for cell in use.this.fields.values() if type(cell.value) is v.Tensor)
    return any(same(each.value.shape, _UNSHAPED) for each in tensors)


def _unshaped(
    use: Use, requires_grad: Value, device: Value = None, dtype: Value = None, **_: Value
) -> v.Tensor:
    where = device_named(device) if type(device) is str else device or use.machine.default_device()
    return v.fresh(dtype or v.FLOAT, _UNSHAPED, where.type).but(requires_grad=requires_grad)


@LAYERS.add("Tensor.")
def _materialize(use: Use, shape: Value) -> None:
    changed(use, use.this, shape=plain(shape), strides=strides_for(plain(shape), None))


def _module_to(use: Use, *values: Value, **keywords: Value) -> Value:
    for cell in use.this.fields.values():
        if type(cell.value) is Instance:
            _module_to(use._replace(this=cell.value), *values, **keywords)
        elif type(cell.value) is v.Tensor and v.facts(cell.value.value.dtype).sort >= v.REALS:
            moved = call_bound_method(use, "to", cell.value, *values, **keywords)
            use.machine.set(cell, use.machine.as_tensor(moved).but(is_leaf=True))
    return use.this


LAYERS.table(
    "torch.nn.parameter.",
    {
        "Parameter": lambda use, data, requires_grad=True: data.but(
            requires_grad=requires_grad, is_leaf=True
        ),
        "UninitializedParameter": lambda use, requires_grad=True, **rest: _unshaped(
            use, requires_grad, **rest
        ),
        "UninitializedBuffer": lambda use, requires_grad=False, **rest: _unshaped(use, requires_grad, **rest),
    },
)
LAYERS.table(
    "torch.nn.modules.module.Module.",
    {
        "__init__": _start_module,
        "register_parameter register_buffer": _keep,
        "add_module register_module": _add_module,
        "__call__": _module_call,
        "train": _train,
        "eval": lambda use: _train(use, False),
        **{name: lambda use, *_, name=name: _module_to(use, name) for name in ("cpu", "cuda")},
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
