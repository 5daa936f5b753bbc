"""Views read the same elements as NumPy's, and share memory and a version counter with their base."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import reftensor as rt
from engine_cases import DEVICES, assert_matches, pairs, seeded

pytestmark = pytest.mark.parametrize("device", DEVICES)
bounds = st.none() | st.integers(-6, 6)


@seeded
@given(data=st.data(), shape=hnp.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=4))
def test_indexing_reads_and_writes_as_numpy_does(device, data, shape):
    tensor, array = data.draw(pairs(device, shape))
    slices = st.builds(slice, bounds, bounds, st.integers(1, 3))
    key = tuple(data.draw(slices | st.integers(-size, size - 1) if size else slices) for size in shape)
    assert_matches(tensor[key], array[key], device)
    assert_matches(tensor[..., key[-1]], array[..., key[-1]], device)
    tensor[key] = array[key] = 1
    assert_matches(tensor, array, device)


@seeded
@given(data=st.data())
def test_alias_detach_transpose_and_expand(device, data):
    tensor, array = data.draw(pairs(device))
    assert_matches(tensor.expand(2, *[-1] * array.ndim), np.broadcast_to(array, (2, *array.shape)), device)
    dim = data.draw(st.integers(-array.ndim, max(array.ndim - 1, 0)))
    assert_matches(tensor.transpose(0, dim), array.swapaxes(0, dim) if array.ndim else array, device)
    for version, view in enumerate([tensor.alias(), tensor.detach(), tensor.transpose(0, dim)], 1):
        assert view is not tensor
        view.fill_(version % 2)
        assert_matches(tensor, np.full_like(array, version % 2), device)
        assert tensor._version == view._version == version


@seeded
@given(data=st.data(), shape=st.permutations([1, 2, 2, 3]), cuts=st.sets(st.integers(1, 3)))
def test_view_succeeds_exactly_when_numpy_need_not_copy(device, data, shape, cuts):
    array = np.arange(24).reshape(*shape[:-1], -1)
    tensor = rt.tensor(array, device=device)
    dim, key = (
        data.draw(st.integers(0, 3)),
        data.draw(st.sampled_from([np.s_[..., ::2], np.s_[..., : shape[-1]]])),
    )
    tensor, array = tensor[key].transpose(0, dim), array[key].swapaxes(0, dim)
    factors, edges = data.draw(st.permutations(shape)), [0, *sorted(cuts), 4]
    target = [math.prod(factors[start:end]) for start, end in pairwise(edges)]
    expected = array.reshape(target)
    assert_matches(tensor.reshape(-1, *target[1:]), expected, device)
    if np.shares_memory(expected, array):
        assert_matches(tensor.view(target), expected, device)
        assert tensor.view(target).data_ptr() == tensor.data_ptr()
    else:
        with pytest.raises(RuntimeError, match="use reshape"):
            tensor.view(target)


def test_geometry(device):
    view = rt.ones(4, 6, device=device)[1:, ::2]
    assert (view.size(), view.size(-1), view.stride(), view.stride(0)) == ((3, 3), 3, (6, 2), 6)
    assert (view.dim(), view.numel(), view.storage_offset(), view.is_contiguous()) == (2, 9, 6, False)


def test_empty_tensors_can_be_viewed(device):
    assert rt.ones(2, 0, 3, device=device).transpose(0, 2).view(0, 7).shape == (0, 7)


def test_the_version_counts_writes_and_the_use_count_counts_handles(device):
    x = rt.tensor([1.0], device=device)
    assert (x._version, x._use_count()) == (0, 1)
    view = x.alias()
    assert (x._version, x._use_count()) == (0, 2)
    view.add_(1)
    del view
    assert (x._version, x._use_count()) == (1, 1)
