"""The rules of dtypes, shapes and strides, on seeded random tensors, against NumPy and PyTorch."""

import itertools
import json
import random
import subprocess

import numpy as np
import pytest

from opwalk.evaluate.rules import Use
from opwalk.evaluate.state import State
from opwalk.evaluate.values import UNKNOWN, CppType, Instance, is_known, shown
from opwalk.evaluate.visits import RaisedError
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.iterator import ITERATOR
from opwalk.frameworks.pytorch.evaluate.views import VIEWS


class Bare(State):
    """All that these primitives ask of a machine."""

    def fail(self, frame, parts):
        return RaisedError("".join(map(shown, parts)), None)

    def as_tensor(self, value):
        return value

    def forget_elements(self, tensor):
        pass


USE = Use(Bare(), None)
NAMES = {known.python: v.dtype(name) for name, known in v.DTYPES.items() if name != "ComplexHalf"}


def some_shape(rng):
    return tuple(rng.choice([1, 2, 2, 3, 4]) for _ in range(rng.choice([0, 1, 2, 3, 4, 4, 4, 5])))


def some_view(rng, shape):
    """An operator and its arguments, which now and then do not fit."""

    def dim():
        return rng.randint(-len(shape) - (rng.random() < 0.1), max(len(shape) - 1, 0))

    def bound():
        return rng.choice([None, None, -1, 0, 1, 3])

    merged = rng.randrange(len(shape) or 1)
    return rng.choice(
        [
            ("permute", {"dims": tuple(rng.sample(range(len(shape)), len(shape)))}),
            ("permute", {"dims": (0, len(shape) - 1, *range(1, len(shape) - 1))}),
            ("transpose", {"dim0": dim(), "dim1": dim()}),
            ("select", {"dim": dim(), "index": rng.randint(-2, 2)}),
            ("slice", {"dim": dim(), "start": bound(), "end": bound(), "step": rng.randint(1, 2)}),
            ("unsqueeze", {"dim": dim()}),
            ("squeeze", {"dim": dim()}),
            ("expand", {"size": tuple(3 if size == 1 or rng.random() < 0.1 else -1 for size in shape)}),
            ("view", {"size": (*shape[:merged], -1, *shape[merged + 2 :])}),
            ("view", {"size": (2, -1, rng.randint(1, 3))}),
            ("reshape", {"shape": (-1, *shape[merged + 1 :])}),
            ("clone", {}),
        ]
    )


def some_chain(rng):
    """A shape, the views taken of it, and what comes of them: None if the last is refused."""
    shape, steps = some_shape(rng), []
    tensor = v.fresh(v.FLOAT, shape, v.CPU)
    for _ in range(rng.randint(1, 3)):
        steps.append(step := some_view(rng, tensor.value.shape))
        try:
            tensor = VIEWS[step[0]](USE, self=tensor, **step[1])
        except RaisedError:
            return shape, steps, None
    return shape, steps, tensor


def added(a, b):
    def configured(name, this, *given):
        return ITERATOR[f"at::TensorIteratorConfig::{name}"](USE._replace(this=this), *given)

    config = configured("TensorIteratorConfig", None)
    for name, given in [("add_output", v.undefined()), ("add_input", a), ("add_input", b)]:
        configured(name, config, given)
    configured("promote_inputs_to_common_dtype", config, True)
    iterator = Instance(CppType("at::TensorIterator"))
    return ITERATOR["at::TensorIteratorBase::build"](USE._replace(this=iterator), config)["made"][0]


def telling(shape, strides):
    """The stride of a dimension that is never stepped along means nothing."""
    return [stride for size, stride in zip(shape, strides, strict=True) if size > 1 and 0 not in shape]


def test_broadcasting_agrees_with_numpy():
    rng, refused = random.Random(1), 0
    for a, b in ((some_shape(rng), some_shape(rng)) for _ in range(500)):
        if isinstance(shape := v.broadcast(a, b), str):
            refused += 1
            with pytest.raises(ValueError, match="mismatch"):
                np.broadcast_shapes(a, b)
        else:
            assert shape == np.broadcast_shapes(a, b)
    assert 50 < refused < 450


def test_permuted_and_sliced_tensors_agree_with_numpy():
    rng = random.Random(2)
    for shape in filter(None, (some_shape(rng) for _ in range(500))):
        order, step = tuple(rng.sample(range(len(shape)), len(shape))), rng.randint(1, 2)
        array = np.empty(shape, np.uint8).transpose(order)[::step]
        tensor = VIEWS["permute"](USE, self=v.fresh(v.FLOAT, shape, v.CPU), dims=order)
        tensor = VIEWS["slice"](USE, self=tensor, dim=0, start=None, end=None, step=step)
        assert tensor.value.shape == array.shape
        assert telling(*tensor.value[1:3]) == telling(array.shape, array.strides)
        assert v.is_contiguous(tensor) == array.flags.c_contiguous
        if np.shares_memory(array, array.reshape(-1)):
            assert VIEWS["view"](USE, self=tensor, size=(-1,)).value.shape == (array.size,)
        else:
            with pytest.raises(RaisedError):
                VIEWS["view"](USE, self=tensor, size=(-1,))


def test_an_unknown_size_is_never_guessed():
    rng, compared = random.Random(3), 0
    for shape, steps, whole in (some_chain(rng) for _ in range(1500)):
        if not shape or whole is None:
            continue
        hidden = rng.randrange(len(shape))
        tensor = v.fresh(v.FLOAT, (*shape[:hidden], UNKNOWN, *shape[hidden + 1 :]), v.CPU)
        for name, given in steps:
            tensor = VIEWS[name](USE, self=tensor, **given)
        if is_known(tensor.value.shape):
            compared += 1
            for size, real in zip(tensor.value.shape, whole.value.shape, strict=True):
                assert not is_known(size) or size == real, (shape, hidden, steps)
    assert compared > 300


REAL = """
import json, sys, torch
def made(shape, steps):
    tensor = torch.empty(shape)
    for name, given in steps:
        tensor = getattr(torch.ops.aten, name)(tensor, *given.values())
    return tensor
def told(shape, steps):
    try:
        tensor = made(shape, steps)
    except (RuntimeError, IndexError):
        return None
    mixed = tensor + torch.empty(tensor.shape[-2:])
    last = {4: torch.channels_last, 5: torch.channels_last_3d}.get(tensor.dim(), torch.contiguous_format)
    return {
        "layouts": [(each.shape, each.stride()) for each in (tensor, tensor + tensor, mixed)],
        "contiguous": [tensor.is_contiguous(), tensor.is_contiguous(memory_format=last)],
        "suggests_last": torch.ops.aten.is_strides_like_format(tensor, last) if tensor.dim() > 3 else False,
    }
def operand(dtype, shape):
    return torch.ones(shape, dtype=getattr(torch, dtype)) if isinstance(dtype, str) else dtype
chains, pairs = json.load(sys.stdin)
types = [str(torch.result_type(operand(*a), operand(*b))).removeprefix("torch.") for a, b in pairs]
json.dump([[told(*chain) for chain in chains], types], sys.stdout)
"""
OPERANDS = [*itertools.product(NAMES, [(), (2,)]), *((number, ()) for number in (True, 1, 1.5))]
PAIRS = [*itertools.product(OPERANDS, repeat=2)]


@pytest.fixture(scope="module")
def chains():
    rng = random.Random(4)
    return [some_chain(rng) for _ in range(1500)]


@pytest.fixture(scope="module")
def real(torch_python, chains):
    asked = json.dumps([[chain[:2] for chain in chains], PAIRS])
    done = subprocess.run(
        [torch_python, "-c", REAL], input=asked, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_views_and_elementwise_outputs_agree_with_pytorch(chains, real):
    for (*chain, tensor), truth in zip(chains, real[0], strict=True):
        assert (tensor is None) == (truth is None), chain
        if tensor is None:
            continue
        mixed = added(tensor, v.fresh(v.FLOAT, tensor.value.shape[-2:], v.CPU))
        for made, (shape, strides) in zip(
            (tensor, added(tensor, tensor), mixed), truth["layouts"], strict=True
        ):
            assert [*made.value.shape] == shape, chain
            assert telling(*made.value[1:3]) == telling(shape, strides), chain
        last = {4: v.CHANNELS_LAST, 5: v.CHANNELS_LAST_3D}.get(tensor.dim, v.CONTIGUOUS)
        if 0 not in tensor.value.shape:
            assert [v.is_contiguous(tensor), v.is_contiguous(tensor, last)] == truth["contiguous"], chain
            assert (v.suggested_format(tensor) is not v.CONTIGUOUS) == truth["suggests_last"], chain


def test_promotion_agrees_with_pytorch(real):
    def operand(dtype, shape):
        return v.fresh(NAMES[dtype], shape, v.CPU) if isinstance(dtype, str) else v.wrapped(dtype)

    for pair, truth in zip(PAIRS, real[1], strict=True):
        assert v.facts(v.result_type(operand(*each) for each in pair)).python == truth, pair
