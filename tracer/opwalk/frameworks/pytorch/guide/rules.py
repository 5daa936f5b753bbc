"""What PyTorch's readers are shown first, and what they need not be told."""

from opwalk.base.guide import Guide, Start
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS
from opwalk.frameworks.pytorch.query.vocabulary import is_special_case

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
    usual_devices=("cpu", "cuda", "meta"),
    any_device_keys=ALIAS_KEYS,
    derivative_reason="Recorded by autograd, run in backward()",
    is_special_case=is_special_case,
)
