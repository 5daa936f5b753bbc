"""The GPU kernels that the 2.6.0 source launches. They were found by reading it, not by running it."""

import pytest

ATTENTION = "F.scaled_dot_product_attention({0}[4, 8, 256, 64], {0}[4, 8, 256, 64], {0}[4, 8, 256, 64])"


@pytest.mark.parametrize(
    ("call", "assume", "runs", "never"),
    [
        (ATTENTION.format("f16"), {}, "flash_fwd_kernel", "_efficient_attention_forward"),
        (ATTENTION.format("f32"), {}, "_efficient_attention_forward", "mha_fwd"),
        (ATTENTION.format("f16"), {"compute_capability": 7.5}, "_efficient_attention_forward", "mha_fwd"),
        ("F.conv2d(f32[8, 4, 9, 9], f32[4, 4, 3, 3])", {}, "cudnn_convolution", "_slow_conv2d_forward"),
        ("f32[8, 16] + 2", {}, "vectorized_elementwise_kernel", "elementwise_kernel"),
        ("f32[8, 16] + f32[16]", {}, "elementwise_kernel", "vectorized_elementwise_kernel"),
        ("f32[8, 16] * f16[8, 16]", {}, "unrolled_elementwise_kernel", "vectorized_elementwise_kernel"),
        ("torch.erfinv(f32[8])", {}, "cuLaunchKernel", "vectorized_elementwise_kernel"),
        ("torch.argmax(f32[64, 512], dim=1)", {}, "reduce_kernel", "cudaMemsetAsync"),
        (
            "torch.cat([f32[8, 16], f32[8, 16]])",
            {},
            "CatArrayBatchedCopy_aligned16_contig",
            "CatArrayBatchedCopy",
        ),
        ("f32[9, 8].scatter_add_(1, i64[9, 4], f32[9, 4])", {}, "_scatter_gather_elementwise_kernel", "fill"),
        ("torch.linalg.lu_factor_ex(f64[4, 8, 8])", {}, "cublasDgetrfBatched", "cublasSgetrfBatched"),
    ],
)
def test_the_kernel_that_is_launched_is_certain(corpus, call, assume, runs, never):
    graph = corpus.index().trace(call, device="cuda", assume=assume)
    names = {id: node.name.removeprefix("aten::") for id, node in graph.nodes.items()}
    assert graph.raises is None
    assert runs in {names[edge.target] for edge in graph.edges if edge.certain}
    assert never not in names.values()


@pytest.mark.parametrize(
    ("device", "last"), [("mps", "additionWithPrimaryTensor"), ("meta", "torch._refs.add")]
)
def test_other_devices_end_at_their_own_kernels(corpus, device, last):
    graph = corpus.index().trace("f32[8, 8] + f32[8]", device=device)
    assert graph.raises is None
    assert last in {node.name for node in graph.nodes.values()}
