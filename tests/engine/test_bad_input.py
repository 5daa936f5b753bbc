"""Each mistake raises an exception that names its cause."""

import numpy as np
import pytest

import reftensor as rt
from engine_cases import DEVICES

LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: x + x[:, :2], RuntimeError, r"\[2, 3\] and \[2, 2\] cannot be broadcast"),
        (lambda x: x[0].add_(x), RuntimeError, r"output with shape \[3\]"),
        (lambda x: x[0].copy_(x), RuntimeError, "cannot be broadcast to"),
        (lambda x: x.mm(x), RuntimeError, r"cannot be multiplied \(2x3 and 2x3\)"),
        (lambda x: x[0].mm(x), RuntimeError, "two matrices"),
        (lambda x: x[:, :2].mm(x.to(rt.int64)), RuntimeError, "same dtype"),
        (lambda x: rt.mm(x[:, :2], x, out=x), RuntimeError, "must not overlap"),
        (lambda x: x.view(4), RuntimeError, "invalid for input of size 6"),
        (lambda x: x.view(-1, -1), RuntimeError, "only one dimension"),
        (lambda x: x[:0].view(0, -1), RuntimeError, "ambiguous"),
        (lambda x: x.expand(4, 3), RuntimeError, "cannot be broadcast"),
        (lambda x: x.expand(2, 2, 3).add_(1), RuntimeError, "single memory location"),
        (lambda x: x.transpose(0, 2), IndexError, r"range of \[-2, 1\], but got 2"),
        (lambda x: x.sum((0, -2)), RuntimeError, "multiple times"),
        (lambda x: x[2], IndexError, "out of bounds"),
        (lambda x: x[0, 0, 0], IndexError, "too many indices"),
        (lambda x: x[::-1], ValueError, "step must be positive"),
        (lambda x: x[[0]], TypeError, "not list"),
        (lambda x: x.sum().select(0, 0), IndexError, "no dimensions"),
        (lambda x: x.item(), RuntimeError, "6 elements"),
        (lambda x: x[0].tril_(), RuntimeError, "at least 2 dimensions"),
        (lambda x: x.cholesky(), RuntimeError, "square matrix"),
        (
            lambda x: x[:, :2].cholesky(),
            RuntimeError,
            r"not positive-definite \(the leading minor of order 2",
        ),
        (lambda x: (x.view(6, 1, 1) * float("nan")).cholesky(), RuntimeError, "Batch element 0"),
        (lambda x: x[:, :2].to(rt.int64).cholesky(), NotImplementedError, "not implemented for 'Long'"),
        (
            lambda x: x.to(rt.int64).add_(0.5),
            RuntimeError,
            "Float can't be cast to the desired output type Long",
        ),
        (lambda x: x.to(rt.int64).fill_(1e30), RuntimeError, "overflow"),
        (lambda x: x.to(rt.bool) - x.to(rt.bool), RuntimeError, "cannot be subtracted"),
        (lambda x: x + 2**64, RuntimeError, "overflows int64"),
        (lambda x: rt.empty(2**40, 2**40, device=x.device), RuntimeError, "overflow"),
        (lambda x: rt.empty(0, 2**40, 2**40, device=x.device), RuntimeError, "overflow"),
        (lambda x: rt.empty(2**62, device=x.device), RuntimeError, "overflow"),
        (lambda x: rt.empty(2**58, device=x.device), RuntimeError, "tried to allocate"),
        (lambda x: rt.empty(-1, device=x.device), RuntimeError, "negative dimension -1"),
        (lambda x: rt.empty([1] * 26, device=x.device), RuntimeError, "at most 25 dimensions"),
        (lambda x: rt.empty_strided([2], [-1], device=x.device), RuntimeError, "negative strides"),
        (lambda x: x.expand(2**62, 2, 3), RuntimeError, "overflow"),
    ],
)
def test_operators_refuse(device, mistake, error, message):
    x = rt.ones(2, 3, device=device)
    with pytest.raises(error, match=message):
        mistake(x)
    assert (x + 1).tolist() == [[2] * 3] * 2


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: rt.ones(2) + rt.ones(2, device=0), RuntimeError, "same device, but found cpu and cuda:0"),
        (lambda: rt.ones(1, 1, device=0).mm(rt.ones(1, 1)), RuntimeError, "same device"),
        (lambda: rt.ones(()).add_(rt.ones((), device=0)), RuntimeError, "same device"),
        (lambda: rt.ones(1).to(100), RuntimeError, "no device cuda:100"),
        (lambda: rt.ones(1).to(-1), RuntimeError, "must not be negative"),
        (lambda: rt.ones(1).to("gpu"), RuntimeError, "cpu or cuda"),
        (lambda: rt.ones(1).to("cuda:x"), RuntimeError, "Invalid device index"),
        (lambda: rt.ones(1).to(1.5), TypeError, "'device' must be Device, not float"),
        (lambda: rt.ones(1).to(0, device=0), TypeError, "multiple values"),
        (lambda: rt.ones(1).copy_(), TypeError, "missing argument 'other'"),
        (lambda: rt.ones(1).add(None), TypeError, "incompatible function arguments"),
        (lambda: rt.ones(1.5), TypeError, "expected integers"),
        (lambda: rt.ones(1, device=0).numpy(), TypeError, r"Use Tensor.cpu\(\)"),
        (lambda: rt.tensor([1], rt.int64), TypeError, "too many positional"),
        (lambda: rt.tensor([1], colour=1), TypeError, "unexpected keyword argument 'colour'"),
        (lambda: rt.tensor([[1], [1, 2]]), ValueError, "length 1 at dim 1"),
        (lambda: rt.tensor([1, [2]]), ValueError, "expected a number"),
        (lambda: rt.tensor(["a"]), TypeError, "type str"),
        (lambda: rt.tensor(LOOP), ValueError, "nested more than"),
        (lambda: rt.tensor(np.ones(1, "float16")), TypeError, "float16"),
        (lambda: rt.ones(1) == 1j, TypeError, "incompatible function arguments"),
        (lambda: setattr(rt.ones(1), "data", rt.zeros(1)), AttributeError, "no `data`"),
        (lambda: rt.ones(1).__array__("float64", copy=False), ValueError, "copy"),
        (lambda: rt.from_numpy([1]), TypeError, "expected np.ndarray"),
        (lambda: rt.from_numpy(np.ones(2)[::-1]), ValueError, "reversed"),
        (lambda: rt.from_numpy(np.broadcast_to(1.0, 2)), ValueError, "read-only"),
        (lambda: rt.Tensor(), TypeError, "reftensor.tensor"),
    ],
)
def test_bindings_refuse(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


@pytest.mark.skipif(rt.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_two_cuda_devices_do_not_mix():
    with pytest.raises(RuntimeError, match="cuda:0 and cuda:1"):
        rt.ones(1, device=0) * rt.ones(1, device=1)
