"""Chooses between the two builds of `reftensor._C`, which differ only in how the .cu files were compiled.

The one beside this file runs them on the host emulation. The one in build/gpu/ exists if nvcc did.
"""

import ctypes
import importlib.machinery
import importlib.util
import os
import sys
import warnings

from reftensor import _gpus


def _can_launch(build: str) -> bool:
    try:
        probe = ctypes.CDLL(build).reftensor_launch_error
        probe.restype = ctypes.c_char_p
        reason = (probe() or b"").decode()
    except OSError as error:
        reason = str(error)
    if reason:
        message = f"CUDA is emulated, because reftensor's GPU build cannot launch a kernel here: {reason}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return not reason


def _prefer_gpu_build() -> None:
    wanted = os.environ.get("REFTENSOR_CUDA") or "auto"
    if wanted not in ("auto", "real", "emulated"):
        raise ImportError(f"REFTENSOR_CUDA must be auto, real or emulated, not {wanted!r}")
    folders = [os.path.join(folder, "build", "gpu") for folder in sys.modules["reftensor"].__path__]
    spec = importlib.machinery.PathFinder.find_spec("reftensor._C", folders)
    if wanted == "emulated" or not (spec and spec.loader and spec.origin and _gpus.capabilities()):
        return
    if wanted == "real" or _can_launch(spec.origin):
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


_prefer_gpu_build()
