"""What stands behind the `cuda` device: GPUs, or the host emulation."""

import os

from reftensor import _C


def is_emulated() -> bool:
    return _C._cuda_isEmulated()


def is_available() -> bool:
    """Always true, unless REFTENSOR_CUDA=real rules out the emulation."""
    return not (is_emulated() and os.environ.get("REFTENSOR_CUDA") == "real")


def device_count() -> int:
    return _C._cuda_getDeviceCount() if is_available() else 0
