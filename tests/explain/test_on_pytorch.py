"""Inputs as PyTorch prints them, on real trees. Expectations are model-labelled from the source."""

import pytest

CASES = {
    "tensor_ctor": ["position 2: Device? device=None", "THPVariable_tensor"],
    "at::native::empty_cpu": ["Tensor(TensorBase &&base)"],
    "Variable": ["a copy shares the TensorImpl", "StorageImpl::data_ptr_"],
    "RuntimeError: shape '[7]' is invalid for input of size 6": ["InferSize.h", "Tensor.view"],
    "RuntimeError: \"bitwise_and_cpu\" not implemented for 'Float'": ["allows Byte, Char, Short, Int, Long"],
    "RuntimeError: derivative for aten::heaviside is not implemented": ["has no entry"],
    "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::MeanOps<float>>>()": [
        "ReduceMomentKernel.cu",
        "torch.mean",
    ],
}


@pytest.mark.parametrize("tree", ["pytorch-2.6.0", "pytorch-1.13.1"])
@pytest.mark.parametrize("text", CASES)
def test_a_real_input(cli, corpus, monkeypatch, tree, text):
    monkeypatch.setenv("OPWALK_CACHE", str(corpus.cache))
    monkeypatch.setenv("COLUMNS", "400")
    answer = cli("explain", text, "--src", corpus.path(tree)).out
    assert [words for words in CASES[text] if words not in answer] == []
