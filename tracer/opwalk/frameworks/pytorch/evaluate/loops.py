"""The loops of a TensorIterator: its dimensions from the innermost outwards, merged where they can be."""

import math
from typing import NamedTuple

from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import Items, Value, is_known
from opwalk.frameworks.pytorch.evaluate import values as v

LOOPS = Primitives()
_LARGEST_INDEX = 2**31 - 1


class Loop(NamedTuple):
    size: int
    steps: tuple[int, ...]  # in bytes, for each operand


def _steps(operand: v.Tensor, whole: tuple[Value, ...], *, stretches: bool) -> list[Value]:
    known, width = operand.value, v.facts(operand.value.dtype).size
    added = len(whole) - operand.dim
    if added and not stretches:
        raise ValueError
    own = zip(known.shape, whole[added:], known.strides, strict=True)
    return [*[0] * added, *(0 if stretches and have != want else step * width for have, want, step in own)]


def _loops(use: Use) -> list[Loop]:
    whole = use.this["whole"]
    steps = [_steps(each, whole, stretches=not use.this["is_static"]) for each in use.this["operands"]]
    order = v.stride_order(whole, *steps)
    if use.this["is_reduction"]:
        order.sort(key=lambda dim: bool(steps[0][dim]))
    loops: list[Loop] = []
    for outer in (Loop(int(whole[dim]), tuple(int(each[dim]) for each in steps)) for dim in order):
        inner = loops[-1] if loops else None
        if inner and inner.size == 1:
            loops[-1] = outer
        elif inner and (outer.size == 1 or outer.steps == tuple(inner.size * step for step in inner.steps)):
            loops[-1] = Loop(inner.size * outer.size, inner.steps)
        else:
            loops.append(outer)
    return loops


def _is_packed(use: Use, loop: Loop) -> bool:
    return loop.steps == tuple(v.facts(each.value.dtype).size for each in use.this["operands"])


def _is_contiguous(use: Use) -> bool:
    whole = use.this["whole"]
    if all(v.is_contiguous(each) and each.value.shape is whole for each in use.this["operands"]):
        return True  # whatever sizes are unknown
    loops = _loops(use)
    return math.prod(whole) == 1 or (len(loops) == 1 and _is_packed(use, loops[0]))


def _fits_32_bits(use: Use) -> Value:
    if not is_known(loops := v.attempt(lambda: _loops(use))):
        return use.machine.assume("unknown_sizes_fit_32_bits")
    ends = (
        sum((each.size - 1) * each.steps[at] for each in loops) for at in range(len(use.this["operands"]))
    )
    return math.prod(each.size for each in loops) <= _LARGEST_INDEX and max(ends) < _LARGEST_INDEX


def _is_reduced(use: Use, dim: int) -> bool:
    loop = _loops(use)[dim]
    return loop.size > 1 and 0 in loop.steps[: len(use.this["made"])]


LOOPS.table(
    "at::TensorIteratorBase::",
    {
        "ndim": lambda use: len(_loops(use)),
        "shape": lambda use: Items(tuple(each.size for each in _loops(use)), v.INTS),
        "strides": lambda use, at: Items(tuple(each.steps[at] for each in _loops(use)), v.INTS),
        "is_trivial_1d": lambda use: len(_loops(use)) == 1,
        "num_reduce_dims": lambda use: sum(not each.steps[0] for each in _loops(use)),
        "has_contiguous_first_dim": lambda use: all(_is_packed(use, each) for each in _loops(use)[:1]),
        "is_dim_reduced": _is_reduced,
        "is_contiguous": _is_contiguous,
        "can_use_32bit_indexing": _fits_32_bits,
        # Only the parts of an iterator that was split answer otherwise.
        "should_accumulate": lambda use: False,
        "is_final_output": lambda use: True,
    },
)
