"""Results and errors of described calls on PyTorch 2.6.0, as real runs of its wheel gave them."""

import pytest


@pytest.mark.parametrize(
    ("call", "dtype", "shape"),
    [
        ("torch.sum(u8[3, 4], 1)", "int64", (3,)),
        ("torch.linalg.solve(f32[6, 6], f32[6, 2])", "float32", (6, 2)),
        ("nn.Conv2d(3, 8, 3, stride=2)(f32[2, 3, 16, 16])", "float32", (2, 8, 7, 7)),
        ("nn.Sequential(nn.Linear(8, 4), nn.ReLU()).half()(f16[2, 8])", "float16", (2, 4)),
        ("f32[8, 4, 5][i64[2], :, i64[2]]", "float32", (2, 4)),
        ("torch.diag(bf16[10, 10], 2)", "bfloat16", (8,)),
        ("torch.nonzero(b8[8])", "int64", None),
        ("torch.relu(f32[n, 4])", "float32", None),
    ],
)
def test_result(corpus, call, dtype, shape):
    graph = corpus.index().trace(call)
    assert (graph.raises, graph.result) == (None, (dtype, shape))


@pytest.mark.parametrize(
    ("call", "ending"),
    [
        ("torch.mm(b8[2, 2], b8[2, 2])", "not implemented for 'Bool'"),
        ("f32[8, 8] @ f64[8, 4]", "but got: float != double"),
        ("f32[3].add_(f32[2, 3])", "doesn't match the broadcast shape [2, 3]"),
        ("f32[3, 4].view(-1, -1)", "only one dimension can be inferred"),
        ("f32[8, 4][9]", "out of bounds for dimension 0 with size 8"),
        ("f16[3].masked_fill(b8[3], -1e9)", "to type at::Half without overflow"),
        ("f32[3].requires_grad_().add_(1)", "is being used in an in-place operation."),
        ("F.batch_norm(f32[1, 3], None, None, training=True)", "got input size torch.Size([1, 3])"),
    ],
)
def test_error(corpus, call, ending):
    assert corpus.index().trace(call).raises.message.endswith(ending)
