"""An operator's arguments, as the profiler records them."""

import re
from itertools import zip_longest
from typing import Any

import msgspec

from opwalk.features.profile.events import Input
from opwalk.frameworks.pytorch.live.dtypes import SHORT_DTYPES

_RECORDED_TENSOR = re.compile(r"(\w+)\[([\d, ]*)\]")


def read_inputs(types: bytes, sizes: bytes, strides: bytes, values: bytes) -> tuple[Input, ...]:
    """Each is a JSON list with an item for each argument, or is empty."""
    columns = [
        msgspec.json.decode(column or b"[]", type=list[Any]) for column in (types, sizes, strides, values)
    ]
    return tuple(_input(*each) for each in zip_longest(*columns))


def _input(kind: object, sizes: object, strides: object, value: object) -> Input:
    name, shape = str(kind or ""), _numbers(sizes)
    if name not in SHORT_DTYPES or shape is None:
        return Input(name, value=str(value or ""))
    steps = _numbers(strides)
    return Input(name, SHORT_DTYPES[name], shape, steps if steps and len(steps) == len(shape) else None)


def _numbers(listed: object) -> tuple[int, ...] | None:
    return tuple(listed) if type(listed) is list and all(type(each) is int for each in listed) else None


def recorded_inputs(detail: str) -> tuple[Input, ...]:
    tensors = [found for found in _RECORDED_TENSOR.findall(detail) if found[0] in SHORT_DTYPES]
    return tuple(
        Input(dtype, SHORT_DTYPES[dtype], tuple(map(int, re.findall(r"\d{1,18}", sizes))))
        for dtype, sizes in tensors
    )


def is_contiguous(tensor: Input) -> bool | None:
    """None if its strides were not recorded."""
    if tensor.strides is None:
        return None
    expected = 1
    for size, stride in zip(reversed(tensor.shape), reversed(tensor.strides), strict=True):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return True
