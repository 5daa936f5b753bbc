"""Gradients beside finite differences, and the rules that keep them right."""

import numpy as np
import pytest

import reftensor as rt
from engine_cases import DEVICES, random_array, scattered


def write_through_a_view(x, y):
    base = x.clone()
    earlier_view = base.transpose(0, 1)
    base[1:, ::2].mul_(y[1:, ::2])
    return earlier_view * earlier_view


def write_to_the_base_of_an_expanded_view(x, y):
    base = x.clone()
    view = base[1].expand(2, 3)
    base.mul_(y)
    return view


def write_into_a_constant(x, y):
    base = rt.zeros(4, 3, dtype=x.dtype, device=x.device)
    row = base[0]
    base[:3].copy_(x)
    base[1:].add_(y)
    return base * row


CASES = {
    "add": lambda x, y: x.add(y, alpha=2.5) + x.add(1),
    "add_ and mul_": lambda x, y: x.clone().add_(y, alpha=-2).mul_(y).mul_(3).add_(1),
    "broadcast": lambda x, y: x[:, :1] * y[0] + y[1, 1],
    "mul": lambda x, y: x * x * y * 0.5,
    "mm": lambda x, y: x[:2].mm(y),
    "sum": lambda x, y: x.sum(0) * y.sum(-1, keepdim=True) * x.sum(),
    "views": lambda x, y: x.alias().transpose(0, 1).reshape(9) * y.contiguous().view(-1),
    "expand": lambda x, y: x[:1].expand(2, 3, 3) * y,
    "empty": lambda x, y: (x[:0] * y[:0]).sum() + y,
    "to": lambda x, y: (x.to("cpu") * y.to("cuda").to("cpu")).to(x.device, copy=True),
    "copy_": lambda x, y: (x * y).copy_(y[0].cpu()) * x,
    "fill_": lambda x, y: (x * y).fill_(2) * x + y,
    "triangles": lambda x, y: x.clone().tril_(-1) + (x * y).triu_(),
    "write through a view": write_through_a_view,
    "write to a base": write_to_the_base_of_an_expanded_view,
    "write into a constant": write_into_a_constant,
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", CASES)
def test_gradients_match_finite_differences(case, seed, device):
    def evaluate(values):
        return CASES[case](*(rt.tensor(value, device=device) for value in values)).cpu().numpy()

    point = random_array(seed, (2, 3, 3), "float64")
    weights = random_array(seed + 10, evaluate(point).shape, "float64")
    expected = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        step = np.zeros_like(point)
        step[index] = 1e-6
        expected[index] = np.sum(weights * (evaluate(point + step) - evaluate(point - step))) / 2e-6

    leaves = [scattered(value, device, step=seed + 1).detach().requires_grad_() for value in point]
    CASES[case](*leaves).backward(rt.tensor(weights, device=device))
    assert [leaf.grad.device for leaf in leaves] == [rt.device(device)] * 2
    np.testing.assert_allclose([leaf.grad.tolist() for leaf in leaves], expected, rtol=1e-5, atol=1e-5)


@pytest.fixture
def x():
    return rt.tensor([1.0, 2.0], requires_grad=True)


def test_a_gradient_has_its_leafs_dtype(x):
    (x.to(rt.float64) * 3 + x * rt.ones(2, dtype=rt.float64)).sum().backward()
    assert (x.grad.dtype, x.grad.tolist()) == (rt.float32, [4, 4])
    assert not x.to(rt.int64).requires_grad


def test_gradients_accumulate_and_leaves_do_not_share_them(x):
    y = rt.zeros(2, requires_grad=True)
    (x + y).sum().backward()
    x.sum().backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([2, 2], [1, 1])
    x.grad = None
    assert x.grad is None


def test_nodes_have_pytorchs_names(x):
    node = (x.to("cuda") * 2).sum().grad_fn
    names = []
    while node:
        names.append(node.name())
        node = node.next_functions[0][0] if node.next_functions else None
    assert names == ["SumBackward0", "MulBackward1", "ToCopyBackward0", "AccumulateGrad"]


def test_detach_and_no_grad_record_nothing(x):
    assert not x.detach().requires_grad
    with rt.no_grad():
        assert (x * 2).grad_fn is None
        x -= 1
    assert (x.tolist(), x.is_leaf, rt.is_grad_enabled()) == ([0, 1], True, True)


def test_a_write_through_detach_is_noticed(x):
    y = (x * x).sum()
    x.detach().add_(1)
    with pytest.raises(RuntimeError, match="is at version 1; expected version 0"):
        y.backward()


def test_saved_tensors_are_freed_unless_retained(x):
    y = (x * x).sum()
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.tolist() == [4, 8]
    with pytest.raises(RuntimeError, match="a second time"):
        y.backward()


@pytest.mark.parametrize("step", [lambda y: y + 1, lambda y: y[:].add_(1)])
def test_a_long_graph_does_not_overflow_the_stack(x, step):
    y = x.clone()
    for _ in range(30_000):
        y = step(y)
    del y
    assert x._use_count() == 1


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda x: x.add_(1), "a leaf Variable that requires grad"),
        (lambda x: x[0].fill_(1), "a view of a leaf"),
        (lambda x: x.backward(), "only for scalar outputs"),
        (lambda x: x.backward(rt.ones(3)), r"gradient has shape \[3\]"),
        (lambda x: x.detach().sum().backward(), "does not require grad"),
        (lambda x: (x * 2).requires_grad_(False), "leaf variables"),
        (lambda x: rt.tensor([1], requires_grad=True), "floating point"),
        (lambda x: rt.add(x, x, out=rt.empty(2)), "out= arguments"),
        (lambda x: setattr(x, "grad", rt.ones(3)), "shape, dtype and device"),
        (lambda x: x.numpy(), "requires grad"),
        (
            lambda x: x[:1].view(1, 1).cholesky().backward(),
            "derivative for aten::cholesky is not implemented",
        ),
    ],
)
def test_misuse_is_refused(x, misuse, message):
    with pytest.raises(RuntimeError, match=message):
        misuse(x)
