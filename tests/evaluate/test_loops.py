"""A TensorIterator's merged dimensions, which choose among the GPU's elementwise kernels."""

import pytest

from opwalk.evaluate.rules import Use
from opwalk.evaluate.values import Instance
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.loops import LOOPS


def tensor(*shape, strides=None):
    return v.fresh(v.FLOAT, shape, v.CPU, strides)


def ask(name, whole, *operands, is_reduction=False):
    this = Instance(None, whole=whole, operands=operands, is_reduction=is_reduction, is_static=False)
    return LOOPS[f"at::TensorIteratorBase::{name}"](Use(None, None, this))


@pytest.mark.parametrize(
    ("operands", "shape", "is_contiguous"),
    [
        ([tensor(2, 3, 4), tensor(2, 3, 4)], (24,), True),
        ([tensor(2, 3, 4, strides=(1, 2, 6))] * 2, (24,), True),
        ([tensor(2, 3, 4), tensor(4)], (4, 6), False),
        ([tensor(2, 3, 4), tensor(2, 3, 4, strides=(24, 8, 2))], (24,), False),
    ],
)
def test_dimensions_merge_where_every_operand_allows(operands, shape, is_contiguous):
    assert tuple(ask("shape", (2, 3, 4), *operands)) == shape
    assert ask("is_contiguous", (2, 3, 4), *operands) is is_contiguous


def test_a_reduction_loops_over_what_it_reduces_first():
    operands = tensor(1, 8), tensor(5, 8)
    assert tuple(ask("shape", (5, 8), *operands, is_reduction=True)) == (5, 8)
    assert ask("num_reduce_dims", (5, 8), *operands, is_reduction=True) == 1


@pytest.mark.parametrize(("size", "fits"), [(2**29, True), (2**29 + 1, False)])
def test_offsets_in_bytes_decide_the_width_of_an_index(size, fits):
    assert ask("can_use_32bit_indexing", (size,), tensor(size)) is fits
