"""Chooses between the two builds of `reftensor._C`, which differ only in how the .cu files were compiled.

The one beside this file runs them on the host emulation. The one in build/gpu/ exists if nvcc did.
"""

import ctypes
import importlib.machinery
import importlib.util
import os
import sys


def _has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


def _prefer_gpu_build() -> None:
    wanted = os.environ.get("REFTENSOR_CUDA") or "auto"
    if wanted not in ("auto", "real", "emulated"):
        raise ImportError(f"REFTENSOR_CUDA must be auto, real or emulated, not {wanted!r}")
    folders = [os.path.join(folder, "build", "gpu") for folder in sys.modules["reftensor"].__path__]
    spec = importlib.machinery.PathFinder.find_spec("reftensor._C", folders)
    if wanted != "emulated" and spec and spec.loader and _has_gpu():
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


_prefer_gpu_build()
