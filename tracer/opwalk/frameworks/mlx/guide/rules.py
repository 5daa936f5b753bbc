"""What MLX's readers are shown first."""

from opwalk.base.guide import Guide, Start

_NOTATION = """\
Names: mx.softmax, array.sum, nn.Linear, Softmax::eval_gpu, softmax_single_row, FILE:LINE.
Calls: mx.softmax(f32[32, 512], axis=-1)    f16[8, 64] @ f16[4, 64].T    nn.Linear(8, 4)(f32[2, 8])
f32[32, 512] is an array on `device`: cpu, metal or cuda. Also f64 f16 bf16 c64, i8 to i64, u8 to u64 and b8.
`under` does not apply. An example of `assume`: {"MLX_ENABLE_TF32": false}."""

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
    notation=_NOTATION,
    offered_devices=("cpu", "metal", "cuda"),
    derivative_reason="Its vjp, which mx.grad calls",
)
