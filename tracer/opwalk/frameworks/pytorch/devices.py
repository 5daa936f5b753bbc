"""Devices and dispatch keys: which code belongs to which device, and which key serves it."""

import re
from functools import cache

IMPLICIT = "CompositeImplicitAutograd"
EXPLICIT = "CompositeExplicitAutograd"
NON_FUNCTIONAL = "CompositeExplicitAutogradNonFunctional"
IMPLICIT_NESTED = "CompositeImplicitAutogradNestedTensor"
AUTOCAST = "Autocast"  # and then a device's key
# Keys that stand for every backend, in the order the dispatcher tries them.
ALIAS_KEYS = (NON_FUNCTIONAL, EXPLICIT, IMPLICIT)
DEVICE_KEYS = {
    "cpu": "CPU",
    "cuda": "CUDA",
    "mps": "MPS",
    "xpu": "XPU",
    "hip": "HIP",
    "hpu": "HPU",
    "mtia": "MTIA",
    "meta": "Meta",
    "vulkan": "Vulkan",
    "metal": "Metal",
    "privateuse1": "PrivateUse1",
}
LAYOUT_PREFIXES = ("SparseCsr", "Sparse", "Quantized", "NestedTensor", "Mkldnn")

_DEVICE_BY_KEY = {key: device for device, key in DEVICE_KEYS.items()}
# The first match decides, so `mkldnn/xpu/` is XPU code.
_DEVICE_PATHS = [
    (re.compile(pattern), device)
    for pattern, device in (
        (r"(^|/)(xpu|sycl)/|\.sycl$", "xpu"),
        (r"(^|/)(hip|miopen)/|\.hip$", "hip"),
        (r"\.cuh?$|(^|/)(cuda|cudnn)/|/\w*NCCL\w*\.[ch]pp$", "cuda"),
        (r"(^|/)mps/", "mps"),
        (r"(^|/)vulkan/", "vulkan"),
        (r"(^|/)metal/", "metal"),
        (r"(^|/)(cpu|mkl|mkldnn|xnnpack)/", "cpu"),
    )
]


@cache
def device_of_file(path: str) -> str | None:
    """The device whose build a C++ file belongs to; None for code that all devices share."""
    if path.endswith(".py"):
        return None
    return next((device for pattern, device in _DEVICE_PATHS if pattern.search(path)), None)


def stub_key_for_file(path: str) -> str:
    """A plain REGISTER_DISPATCH registers for whichever compiler reads the file."""
    device = "mps" if path.endswith(".mm") else device_of_file(path)
    return DEVICE_KEYS[device or "cpu"]


@cache
def device_of_key(key: str) -> str | None:
    """The device of a backend key such as CUDA or SparseCUDA; None for any other key."""
    prefix = next((prefix for prefix in LAYOUT_PREFIXES if key.startswith(prefix)), "")
    return _DEVICE_BY_KEY.get(key.removeprefix(prefix))
