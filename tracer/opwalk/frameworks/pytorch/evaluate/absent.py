"""What stands in for PyTorch when an extension is read alone.

A tensor keeps its description through the calls that only allocate, copy or view. Other results are unknown.
"""

import re
from functools import partial

from opwalk.evaluate.python.builtins import abstract_class
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Enumerator, Unknown, Value, is_known
from opwalk.frameworks.pytorch.evaluate import python
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.layers import LAYERS
from opwalk.frameworks.pytorch.evaluate.scalars import SCALARS
from opwalk.frameworks.pytorch.evaluate.tensors import plain, with_option
from opwalk.frameworks.pytorch.evaluate.views import VIEWS

ABSENT = Primitives()
# The positional parameters that come before any options. A starred one may be given its items one by one.
_PARAMETERS = {
    name: listed.split()
    for names, listed in {
        "empty zeros ones rand randn": "*size",
        "full": "size fill_value",
        "new_empty new_zeros new_ones view expand resize_": "self *size",
        "new_full": "self size fill_value",
        "empty_like zeros_like ones_like rand_like randn_like clone contiguous detach t zero_ to": "self",
        "full_like": "self fill_value",
        "reshape": "self *shape",
        "permute": "self *dims",
        "transpose": "self dim0 dim1",
        "squeeze unsqueeze": "self dim",
        "select": "self dim index",
        "slice": "self dim start end step",
        "type_as view_as reshape_as expand_as": "self other",
        "copy_": "self src",
        "fill_": "self value",
    }.items()
    for name in names.split()
}
_AUGMENTED = ("__iadd__", "__isub__", "__imul__", "__itruediv__")
_RANDOM = {"rand": "empty", "randn": "empty", "rand_like": "empty_like", "randn_like": "empty_like"}
_SLICE = {"dim": 0, "start": None, "end": None, "step": 1}
# Python's names for what the primitives know by where it is defined.
_EXPORTED = {"torch.nn.modules.module.Module.": "torch.nn.Module.", "torch.nn.parameter.": "torch.nn."}
# The C++ front end's names for dtypes.
DTYPE_NAMES = {
    f"k{spelled}": v.dtype(name)
    for name, known in v.DTYPES.items()
    for spelled in (
        known.python.replace("uint", "UInt").replace("int", "Int").replace("float", "Float"),
        known.short.upper(),
    )
}
_INTEGRAL, _FLOATING, _COMPLEX = "Byte Char Short Int Long", "Float Double", "ComplexFloat ComplexDouble"
# The standard switches, by the middle of their names.
_SWITCHES = {
    "INTEGRAL_TYPES": _INTEGRAL,
    "FLOATING_TYPES": _FLOATING,
    "FLOATING_TYPES_AND_HALF": f"{_FLOATING} Half",
    "REDUCED_FLOATING_TYPES": "Half BFloat16",
    "COMPLEX_TYPES": _COMPLEX,
    "FLOATING_AND_COMPLEX_TYPES": f"{_FLOATING} {_COMPLEX}",
    "ALL_TYPES": f"{_INTEGRAL} {_FLOATING}",
    "ALL_TYPES_AND_COMPLEX": f"{_INTEGRAL} {_FLOATING} {_COMPLEX}",
}


def dtypes_by_name(switch: str) -> set[str] | None:
    """Those that a standard switch takes besides any that it is given. None for another switch."""
    listed = _SWITCHES.get(re.sub(r"^AT_DISPATCH_(CASE_)?|_AND\d?$", "", switch))
    return set(listed.split()) if listed else None


def call_method(name: str, values: list[Value]) -> Value:
    """A tensor's method in Python that no primitive stands for."""
    if not values or type(values[0]) is not v.Tensor:
        return UNKNOWN
    is_in_place = (name.endswith("_") and not name.endswith("__")) or name in _AUGMENTED
    return values[0] if is_in_place else Unknown("what PyTorch computes")


def call_view(name: str, use: Use, *values: Value, **keywords: Value) -> Value:
    """Unknown for an operator that is none of those above."""
    if name not in _PARAMETERS:
        return UNKNOWN
    left = [*[use.this] * (type(use.this) is v.Tensor), *map(plain, values)]
    given: dict[str, Value] = dict(_SLICE) if name == "slice" else {}
    for parameter in _PARAMETERS[name]:
        if parameter.startswith("*") and left and _is_size(left):
            count = next(
                (at for at, each in enumerate(left) if is_known(each) and type(each) is not int), None
            )
            given[parameter[1:]], left = tuple(left[:count]), left[count:] if count else []
        elif left:
            given[parameter.lstrip("*")] = left.pop(0)
    if "self" in given:
        given["self"] = use.machine.as_tensor(given["self"])
    if type(given.get("size")) is Enumerator:
        given["dtype"] = given.pop("size")
    requires_grad = keywords.pop("requires_grad", False)
    given |= {key: plain(each) for key, each in keywords.items() if key not in ("device", "pin_memory")}
    given |= _options(use, [*left, keywords.get("device")], is_factory="self" not in given)
    made = VIEWS[_RANDOM.get(name, name)](use, **given)
    return made if requires_grad is False else made.but(requires_grad=requires_grad)


def _is_size(given: list[Value]) -> bool:
    """One unknown value may be a size or all of them."""
    return type(given[0]) is int or (not is_known(given[0]) and any(type(each) is int for each in given))


def _options(use: Use, given: list[Value], *, is_factory: bool) -> dict[str, Value]:
    options = v.Options(device=use.machine.default_device().type if is_factory else None)
    for each in given:
        if not is_known(each):
            options = options._replace(dtype=UNKNOWN, device=UNKNOWN)
        elif type(each) is v.Tensor:
            options = options._replace(dtype=each.value.dtype, device=each.value.device)
        elif each is not None and type(each) is not bool:
            options = with_option(options, each)
    return {name: each for name, each in options._asdict().items() if each is not None}


ABSENT.table(
    "torch. torch:: at:: Tensor. at::Tensor::", {name: partial(call_view, name) for name in _PARAMETERS}
)
ABSENT.table("torch::", {name: SCALARS[f"at::{name}"] for name in ("dtype", "device")})
ABSENT.update(
    (name.replace(inner, outer), primitive)
    for inner, outer in _EXPORTED.items()
    for name, primitive in LAYERS.items()
    if name.startswith(inner)
)
ABSENT.table(
    "",
    {
        "torch.Tensor": abstract_class((v.Tensor,)),
        "torch.is_tensor": lambda use, value: type(value) is v.Tensor if is_known(value) else value,
        "torch.jit.is_scripting torch.jit.is_tracing": lambda use: False,
        "Tensor.grad= Tensor.grad_fn=": lambda use: UNKNOWN,
        "Tensor.__getitem__": lambda use, index: python.get_item(use, use.this, index),
        "Tensor.__setitem__": lambda use, index, value: python.set_item(use, use.this, index, value),
        # Its deprecated class answers what a tensor does.
        "at::Tensor::type": lambda use: use.this,
        "at::Tensor::scalarType": lambda use: use.this.value.dtype,
    },
)
