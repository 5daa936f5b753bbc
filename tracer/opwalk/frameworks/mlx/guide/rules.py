"""What MLX's readers are shown first."""

from opwalk.base.guide import Guide, Start

RULES = Guide(
    starts=(
        Start("mx.softmax", "from an op to its Metal kernel", "metal"),
        Start("mx.matmul", "a matrix product, down to BLAS", "cpu"),
        Start("mx.add", "an elementwise op on an NVIDIA GPU", "cuda"),
        Start("nn.RMSNorm", "a fast op's fallback", "cpu"),
        Start("mx.multiply", "what mx.grad builds for it", backward=True),
        Start("softmax_single_row", "which Python calls end up here", callers=True),
    ),
    examples="mx.sort, f32[2, 3] @ f32[3, 4], block_softmax_float16",
    usual_devices=("cpu", "metal", "cuda"),
    derivative_reason="Its vjp, which mx.grad calls",
)
