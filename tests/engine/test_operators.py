"""Every operator beside NumPy, on both devices, with empty and non-contiguous tensors among the inputs."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import reftensor as rt
from engine_cases import (
    ALL_DEVICES,
    DEVICES,
    DTYPES,
    assert_matches,
    dtypes,
    pairs,
    random_array,
    scattered,
    seeded,
    seeds,
    shapes,
)

pytestmark = pytest.mark.parametrize("device", DEVICES)
sides = st.integers(0, 4)
BINARY = [("add", np.add), ("mul", np.multiply)]


def later(*names):
    return max(names, key=list(DTYPES).index)


@seeded
@given(shape=shapes, dtype=dtypes)
def test_factories(device, shape, dtype):
    options = {"dtype": DTYPES[dtype], "device": device}
    assert_matches(rt.zeros(shape, **options), np.zeros(shape, dtype), device)
    assert_matches(rt.ones(*shape, **options), np.ones(shape, dtype), device)
    assert_matches(rt.empty(shape, **options).fill_(3), np.full(shape, 3, dtype), device)
    strides = tuple(5**dim for dim in range(len(shape)))
    strided = rt.empty_strided(shape, strides, **options)
    assert strided.stride() == strides
    assert_matches(strided.fill_(0), np.zeros(shape, dtype), device)


@seeded
@given(seed=seeds, shape=hnp.array_shapes(min_dims=0), dtype=dtypes)
def test_tensor_from_lists(device, seed, shape, dtype):
    array = random_array(seed, shape, dtype)
    assert_matches(rt.tensor(array.tolist(), dtype=DTYPES[dtype], device=device), array, device)
    inferred = "float32" if array.dtype.kind == "f" else dtype
    assert_matches(rt.tensor(array.tolist(), device=device), array.astype(inferred), device)


@seeded
@given(data=st.data(), dtype=dtypes, target=st.sampled_from(ALL_DEVICES))
def test_to_clone_and_contiguous(device, data, dtype, target):
    tensor, array = data.draw(pairs(device))
    moved = tensor.to(target, DTYPES[dtype])
    assert_matches(moved, array.astype(dtype), target)
    assert (moved is tensor) == (target == device and dtype == array.dtype)
    assert_matches(tensor.to(moved), array.astype(dtype), target)
    assert_matches(tensor.to(DTYPES[dtype]), array.astype(dtype), device)
    assert_matches(tensor.contiguous(), array, device)
    assert tensor.contiguous().is_contiguous()
    for copy in (tensor.clone(), tensor.to(device, copy=True), rt.tensor(tensor)):
        assert_matches(copy, array, device)
        copy.fill_(1)
    assert_matches(tensor, array, device)


@seeded
@given(data=st.data(), shape=shapes, origin=st.sampled_from(ALL_DEVICES))
def test_copy_broadcasts_and_casts_between_devices(device, data, shape, origin):
    tensor, array = data.draw(pairs(device, shape))
    trailing = shape[data.draw(st.integers(0, len(shape))) :]
    source, values = data.draw(pairs(origin, [data.draw(st.sampled_from([size, 1])) for size in trailing]))
    assert tensor.copy_(source) is tensor
    assert_matches(tensor, np.broadcast_to(values, shape).astype(array.dtype), device)


@pytest.mark.parametrize(("name", "reference"), BINARY)
@seeded
@given(
    data=st.data(), both=hnp.mutually_broadcastable_shapes(num_shapes=2, min_dims=1, min_side=0, max_side=3)
)
def test_binary_operators_broadcast_and_promote(device, name, reference, data, both):
    (x, a), (y, b) = (data.draw(pairs(device, shape)) for shape in both.input_shapes)
    dtype = later(a.dtype.name, b.dtype.name)
    expected = reference(a.astype(dtype), b.astype(dtype))
    assert_matches(getattr(x, name)(y), expected, device)
    out, _ = data.draw(pairs(device, both.result_shape, "float64"))
    assert getattr(rt, name)(x, y, out=out) is out
    assert_matches(out.to(DTYPES[dtype]), expected, device)
    assert_matches(
        getattr(rt, name)(x, y, out=rt.empty(0, dtype=DTYPES[dtype], device=device)), expected, device
    )
    target, c = data.draw(pairs(device, both.result_shape, dtype))
    assert getattr(target, name + "_")(y) is target
    assert_matches(target, reference(c, b.astype(dtype)), device)


@pytest.mark.parametrize(("name", "reference"), BINARY)
@seeded
@given(data=st.data(), number=st.sampled_from([True, 3, -2.5]))
def test_binary_operators_take_numbers(device, name, reference, data, number):
    tensor, array = data.draw(pairs(device))
    dtype = later(array.dtype.name, {bool: "bool", int: "int64", float: "float32"}[type(number)])
    expected = reference(array.astype(dtype), np.array(number, dtype))
    assert_matches(getattr(tensor, name)(number), expected, device)
    assert_matches(getattr(tensor.to(DTYPES[dtype]), name + "_")(number), expected, device)


@seeded
@given(
    data=st.data(),
    both=hnp.mutually_broadcastable_shapes(num_shapes=2, min_dims=1, min_side=0, max_side=3),
    number=st.sampled_from([True, 3, -2.5, float("nan")]),
)
def test_comparisons(device, data, both, number):
    (x, a), (y, b) = (data.draw(pairs(device, shape)) for shape in both.input_shapes)
    for compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
        assert_matches(compare(x, y), compare(a, b), device)
        assert_matches(compare(x, x), compare(a, a), device)
        assert_matches(compare(x, number), compare(a, number), device)


def test_any_byte_but_zero_is_true(device):
    raw = np.zeros(4, np.uint8)
    shared = rt.from_numpy(raw.view(bool))
    raw[:] = 255, 0, 2, 128
    for x, truth in [(shared.to(device), raw != 0), (shared.to(device)[::2], raw[::2] != 0)]:
        assert_matches(x.sum(), truth.sum(), device)
        assert_matches(x.to(rt.float32), truth.astype("float32"), device)
        assert_matches(x.eq(True).to(rt.int64), truth.astype("int64"), device)
        assert_matches((x * x[0]).to(rt.int64), truth.astype("int64"), device)
        assert (x[-1].item(), x.sum(dtype=rt.bool).item()) == (True, True)


def test_alpha_and_python_operators(device):
    a, b = random_array(0, (2, 2, 2), "float64")
    x, y = rt.tensor(a, device=device), rt.tensor(b, device=device)
    assert_matches(x.add(y, alpha=0.5), a + 0.5 * b, device)
    assert_matches(np.float32(2) * -(1 - x) - y @ x + np.int64(1), 2 * -(1 - a) - b @ a + 1, device)
    assert_matches(x * rt.tensor(2.0), a * 2, device)
    assert (x.to(rt.float32) + rt.tensor(1.0, dtype=rt.float64)).dtype is rt.float32


def test_int64_wraps_as_in_numpy(device):
    big = np.array([2**63 - 1, -(2**63)])
    tensor = rt.tensor(big, device=device)
    assert_matches(tensor * 3 + tensor, big * 3 + big, device)


def test_overlapping_operands_are_read_before_they_are_written(device):
    array = random_array(0, (4, 4), "float64")
    x = rt.tensor(array, device=device)
    assert_matches(x.add_(x.transpose(0, 1)), array + array.T, device)
    x = rt.tensor(array, device=device)
    x[1:, ::2] = x[:-1, ::2]
    array[1:, ::2] = array[:-1, ::2]
    assert_matches(x, array, device)


@seeded
@given(data=st.data(), keepdim=st.booleans())
def test_sum(device, data, keepdim):
    tensor, array = data.draw(pairs(device))
    assert_matches(tensor.sum(), array.sum(), device)
    assert_matches(tensor.sum(dtype=rt.float64), array.sum(dtype="float64"), device)
    if array.ndim:
        dims = data.draw(hnp.valid_tuple_axes(array.ndim, min_size=1))
        assert_matches(tensor.sum(dims, keepdim), array.sum(dims, keepdims=keepdim), device)


def test_long_sums(device):
    array = random_array(0, (3, 5000), "int64")
    assert_matches(rt.tensor(array, device=device).sum(1), array.sum(1), device)
    assert rt.ones(10**6, device=device).mul_(0.1).sum().item() == pytest.approx(1e5, rel=1e-5)


@seeded
@given(data=st.data(), m=sides, k=sides, n=sides, dtype=st.sampled_from(["int64", "float32", "float64"]))
def test_mm(device, data, m, k, n, dtype):
    (x, a), (y, b), (out, _) = (data.draw(pairs(device, shape, dtype)) for shape in [(m, k), (k, n), (m, n)])
    assert_matches(x.mm(y), a @ b, device)
    assert_matches(rt.mm(x, y, out=out), a @ b, device)


@pytest.mark.parametrize(("name", "reference"), [("tril_", np.tril), ("triu_", np.triu)])
@seeded
@given(data=st.data(), shape=st.lists(sides, min_size=2, max_size=3), diagonal=st.integers(-5, 5))
def test_triangles(device, name, reference, data, shape, diagonal):
    tensor, array = data.draw(pairs(device, shape))
    getattr(tensor, name)(diagonal)
    assert_matches(tensor, reference(array, diagonal), device)


@seeded
@given(seed=seeds, batch=st.lists(sides, max_size=2), n=sides, dtype=st.sampled_from(["float32", "float64"]))
def test_cholesky(device, seed, batch, n, dtype):
    root = random_array(seed, (*batch, n, n), "float64")
    matrix = (root @ root.swapaxes(-1, -2) + 5 * np.eye(n)).astype(dtype)
    lower = np.linalg.cholesky(matrix)
    assert_matches(rt.cholesky(scattered(matrix, device)), lower, device)
    assert_matches(
        rt.tensor(np.triu(matrix), device=device).cholesky(upper=True), lower.swapaxes(-1, -2), device
    )


@seeded
@given(data=st.data())
def test_item(device, data):
    tensor, array = data.draw(pairs(device, (2, 3)))
    assert tensor[1, 2].item() == array[1, 2].item()
    assert type(tensor[1:, 2:].item()) is type(array[1, 2].item())
