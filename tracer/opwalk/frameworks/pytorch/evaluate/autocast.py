"""Autocast: an operator's policy casts its arguments, and then calls it again with autocast off."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from opwalk.base.model import Node
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Cell, Items, Maybe, Value, is_known
from opwalk.frameworks.pytorch.devices import AUTOCAST, DEVICE_KEYS
from opwalk.frameworks.pytorch.evaluate import modes
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.evaluate.wrappers import tensors_in
from opwalk.frameworks.pytorch.link.autocast import (
    Policy,
    cast_dtype_of,
    policy_in_words,
    policy_of,
    taking_dtype,
)
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import Operator

CASTS = Primitives()


def autocast(use: Use, operator: Operator, values: Sequence[Value]) -> Value:
    """`NotImplemented` where autocast lets the call through. `use.frame` is the operator's."""
    machine, frame = use.machine, use.frame
    if not modes.is_on(use, modes.AUTOCAST):
        return NotImplemented
    key = AUTOCAST + DEVICE_KEYS[machine.device]
    edges = machine.kernels(frame.visit.node, key)
    if not edges or not any(_is_on_device(use, each) is not False for each in tensors_in(values)):
        if machine.store.sources[0].layout.compiled and not frame.visit.cut:
            frame.visit.cut = "a wheel has autocast's policies only compiled"
            return UNKNOWN
        return NotImplemented
    wrapper = machine.store.node(edges[0].target)
    if not wrapper.file:
        return NotImplemented  # a fallthrough
    inner = machine.dispatched(frame, edges[0])
    inner.visit.because = f"under autocast, it {words}" if (words := policy_in_words(wrapper)) else None
    with _switched_off(use):
        if words is None:
            return machine.cpp.enter(inner.visit, [*map(Cell, values)])
        onward, passed = _applied(use._replace(frame=inner), wrapper, operator, values)
        inner.visit.result = machine.dispatch(inner, onward, passed)
    return inner.visit.result


@contextmanager
def _switched_off(use: Use) -> Iterator[None]:
    outer, use.machine.modes = use.machine.modes, use.machine.modes - {modes.AUTOCAST}
    try:
        yield
    finally:
        use.machine.modes = outer


def _applied(
    use: Use, wrapper: Node, operator: Operator, values: Sequence[Value]
) -> tuple[Operator, list[Value]]:
    """The operator that the wrapper calls, and its arguments."""
    policy, first = policy_of(wrapper), use.machine.as_tensor(values[0])
    if policy == Policy.FP32_SET_OPT_DTYPE:
        asked = _choice(_is_eligible(use, first), Maybe(v.FLOAT), Maybe())
        given = zip(operator.schema.arguments or (), values, strict=True)
        return operator, [
            asked if a.type == "ScalarType?" and plain(each) is None else each for a, each in given
        ]
    if policy == Policy.FP32_APPEND_DTYPE:
        onward = taking_dtype(torch_symbols(use.machine.store.symbols), operator)
        asked = _choice(_is_eligible(use, first), v.FLOAT, first.value.dtype)
        return (onward, [*values, asked]) if onward else (operator, [*values])
    if policy == Policy.PROMOTE:
        wanted = v.attempt(lambda: _widest(use, values))
    elif policy == Policy.LOWER_PRECISION_FP:
        wanted = _own_dtype(use)
    else:
        wanted = v.FLOAT if policy else use.machine.constant(f"torch.{cast_dtype_of(wrapper)}")
    return operator, [_cast(use, UNKNOWN if wanted is NotImplemented else wanted, each) for each in values]


def _choice(holds: Value, then: Value, otherwise: Value) -> Value:
    return UNKNOWN if not is_known(holds) else then if holds else otherwise


def _own_dtype(use: Use) -> Value:
    return use.machine.constant(f"torch.{use.machine.assume(modes.AUTOCAST_DTYPE)}")


def _is_on_device(use: Use, tensor: v.Tensor) -> Value:
    return v.attempt(lambda: v.name_of(tensor.value.device) == DEVICE_KEYS[use.machine.device])


def _is_eligible(use: Use, tensor: v.Tensor) -> Value:
    """Doubles are left alone, and so are integers and tensors on another device."""
    dtype = tensor.value.dtype
    is_real = v.attempt(lambda: v.sort_of(dtype) == v.REALS and dtype.name != v.DOUBLE.name)
    if is_real is False or tensor.value.is_defined is False:
        return False
    return _choice(_is_on_device(use, tensor), is_real, False)


def _widest(use: Use, values: Sequence[Value]) -> Value:
    widest = _own_dtype(use)
    # An optional tensor does not count.
    for tensor in tensors_in([each for each in values if type(each) is not Maybe]):
        if _is_eligible(use, tensor) and widest.name not in (v.FLOAT.name, tensor.value.dtype.name):
            if tensor.value.dtype.name != v.FLOAT.name:
                raise use.machine.fail(
                    use.frame, ["Unexpected floating ScalarType in at::autocast::prioritize"]
                )
            widest = v.FLOAT
    return widest


@CASTS.add("at::autocast::", "cached_cast")
def _cast(use: Use, wanted: Value, value: Value, *_: Value) -> Value:
    if type(value) is Maybe:
        return Maybe(_cast(use, wanted, value.value))
    if type(value) is Items and is_known(value.value) and any(type(each) is v.Tensor for each in value):
        return Items(tuple(_cast(use, wanted, each) for each in value), value.type)
    if type(value) is not v.Tensor or (is_eligible := _is_eligible(use, value)) is False:
        return value
    if not (is_known(is_eligible) and is_known(wanted)):
        return value.but(dtype=UNKNOWN)
    if value.value.dtype.name == wanted.name:
        return value
    made = use.machine.call_operator(use.frame, "to.dtype", value, wanted)
    cast = use.frame.visit.calls[-1]
    cast.because = f"casts to {v.facts(wanted).python}"
    return made
