"""What PyTorch's readers are shown first, and what they need not be told."""

from opwalk.base.guide import Guide, Start
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS
from opwalk.frameworks.pytorch.query.vocabulary import is_special_case

_NOTATION = """\
Names: F.softmax, Tensor.to, aten::add.Tensor, copy_impl, FILE:LINE.
Calls: F.softmax(f32[32, 512], dim=-1)    f16[8, 64] @ f16[4, 64].t()    nn.Linear(8, 4)(f32[2, 8])
f32[32, 512] is a contiguous tensor on `device`. Also f64 f16 bf16 c64 c128 i64 i32 i16 i8 u8 b8. Methods
such as .t(), .to_sparse() and .requires_grad_() change it, and f32[n, 512] has an unknown size.
`under` takes autocast, no_grad, inference_mode or vmap. An example of `assume`: {"cudnn.enabled": false}."""

RULES = Guide(
    # The engine's package answers to `torch` too.
    starts=(
        Start("Tensor.to", "how a tensor gets to the GPU", "cuda"),
        Start("torch.add", "an elementwise operator, down to its loop", "cpu"),
        Start("torch.mm", "a matrix product on the GPU", "cuda"),
        Start("F.conv2d", "how a convolution picks its backend"),
        Start("torch.mul", "what backward() runs for it", backward=True),
        Start("copy_kernel_cuda", "which Python calls end up here", callers=True),
    ),
    examples="Tensor.to, f32[2, 3] @ f32[3, 4], Copy.cpp:140",
    notation=_NOTATION,
    offered_devices=("cpu", "cuda", "meta"),
    any_device_keys=ALIAS_KEYS,
    derivative_reason="Recorded by autograd, run in backward()",
    is_special_case=is_special_case,
)
