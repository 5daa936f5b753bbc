"""`nn.Module` and its parameters. A module's attributes are its fields, with no hooks or tables between."""

from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import Instance, Pairs, Value, latent
from opwalk.frameworks.pytorch.evaluate import values as v

LAYERS = Primitives()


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
    return python.call(python.attribute(use.this, "forward", use.frame), list(values), keywords, use.frame)


def _module_to(use: Use, *values: Value, **keywords: Value) -> Value:
    for cell in use.this.fields.values():
        if type(cell.value) is Instance:
            _module_to(use._replace(this=cell.value), *values, **keywords)
        elif type(cell.value) is v.Tensor and v.facts(cell.value.value.dtype).sort >= v.REALS:
            path = (use.machine.store.package, "Tensor", "()", "to")
            moved = use.machine.call_native(use.frame, path, [cell.value, *values], keywords)
            use.machine.set(cell, use.machine.as_tensor(moved).but(is_leaf=True))
    return use.this


@LAYERS.add("torch.nn.parameter.", "Parameter")
def _parameter(use: Use, data: v.Tensor, requires_grad: Value = True) -> v.Tensor:
    return data.but(requires_grad=requires_grad, is_leaf=True)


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
