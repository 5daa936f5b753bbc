"""Answers to described calls on PyTorch 2.6.0."""

import pytest

from opwalk import NotReachedError
from tiny import main_route


def test_why_not_flash_attention_names_the_dtype_check(corpus):
    call = f"F.scaled_dot_product_attention({', '.join(['f32[4, 8, 256, 64]'] * 3)})"
    with pytest.raises(NotReachedError, match=r"\[Half, BFloat16\], query_dtype is Float") as caught:
        corpus.index().trace(call, device="cuda", to="mha_fwd")
    assert (
        "check_dtypes_low_precision  aten/src/ATen/native/transformers/cuda/sdp_utils"
        in caught.value.details[0]
    )


def test_a_call_that_only_copies_shows_the_copy(corpus):
    route = main_route(corpus.index().trace('f32[8].to("cuda")'))
    steps = ["aten::_to_copy", "aten::copy_", "copy_kernel_cuda"]
    assert [name for name in route if name in steps] == steps
