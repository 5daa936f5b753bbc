"""Hypothesis strategies and comparisons that the engine's tests share."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import reftensor as rt

DTYPES = {"bool": rt.bool, "int64": rt.int64, "float32": rt.float32, "float64": rt.float64}
DEVICES = ("cpu", "cuda:0")
ALL_DEVICES = ("cpu", *(f"cuda:{index}" for index in range(min(rt.cuda.device_count(), 2))))

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
dtypes = st.sampled_from(list(DTYPES))
shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
seeds = st.integers(0, 2**16)


def random_array(seed, shape, dtype):
    values = np.random.default_rng(seed).uniform(-4, 4, shape)
    return np.asarray(values > 0 if dtype == "bool" else values).astype(dtype)


def scattered(array, device, step=2):
    """A tensor equal to `array` that is transposed, offset and has gaps in memory."""
    flipped = array.swapaxes(0, -1) if array.ndim else array
    padded = np.zeros([size * step + 1 for size in flipped.shape], array.dtype)
    part = (slice(1, None, step),) * array.ndim
    padded[part] = flipped
    return rt.tensor(padded, device=device)[part].transpose(0, -1)


@st.composite
def pairs(draw, device, shape=None, dtype=None):
    """A tensor of any layout, and an equal array."""
    shape = draw(shapes) if shape is None else shape
    array = random_array(draw(seeds), shape, dtype or draw(dtypes))
    step = draw(st.sampled_from([0, 1, 2]))
    return scattered(array, device, step) if step else rt.tensor(array, device=device), array


def assert_matches(tensor, expected, device):
    expected = np.asarray(expected)
    assert (tensor.shape, tensor.dtype, str(tensor.device)) == (
        expected.shape,
        DTYPES[expected.dtype.name],
        device,
    )
    actual = tensor.detach().cpu().numpy()
    if expected.dtype.kind == "f":
        tolerance = 1e-4 if expected.dtype == np.float32 else 1e-10
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)


def exercise_every_operator(device):
    """Reaches each entry of native_functions.yaml, which test_recorder.py checks."""
    x = rt.tensor([[4.0, 1.0], [1.0, 3.0]], device=device)
    out = rt.empty(2, 2, device=device)
    rt.empty_strided((2,), (2,), device=device).fill_(1)
    rt.zeros(2, device=device).copy_(rt.ones(2, dtype=rt.int64))
    x.to(rt.float64).to("cpu").to(device, rt.int64)
    x.alias().detach().clone().view(4).reshape(2, 2).transpose(0, 1).contiguous().expand(3, 2, 2)[0, :1]
    (x + x + 1).add_(x).add_(1)
    (x * x * 2).mul_(x).mul_(2)
    for other in (x, 1):
        x.eq(other).ne(other).lt(other).le(other).gt(other).ge(other)
    rt.add(x, x, out=out)
    rt.mul(x, x, out=out)
    rt.mm(x, x, out=out)
    x.mm(x).tril_().triu_().sum(0).sum().item()
    x.cholesky()
    x.cholesky(upper=True)
