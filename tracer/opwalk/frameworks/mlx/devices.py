"""Which backend a file belongs to. The backends define the same functions, each in its own folder."""

import re
from functools import lru_cache

from opwalk.frameworks.mlx import terms

CPU, METAL, CUDA = "cpu", "metal", "cuda"
DEVICE_KEYS = {CPU: "CPU", METAL: "Metal", CUDA: "CUDA"}
GPUS = (METAL, CUDA)
# The folders that are no one device's: what both GPUs share, and what a build without a device compiles.
EITHER_GPU, NO_GPU, NO_CPU = "gpu", "no_gpu", "no_cpu"

_BACKEND = re.compile(r"(?:^|/)backend/(cpu|metal|cuda|gpu|no_gpu|no_cpu)/")
# `metal/no_metal.cpp` is compiled where that backend is not.
_STAND_IN = re.compile(r"/(\w+)/no_\1\.cpp$")
_BY_SUFFIX = {".metal": METAL, ".cu": CUDA, ".cuh": CUDA}


@lru_cache(maxsize=4096)
def backend_of(path: str) -> str | None:
    if stand_in := _STAND_IN.search(path):
        return f"no_{stand_in[1]}"
    found = _BACKEND.search(path)
    return found[1] if found else _BY_SUFFIX.get(path[path.rfind(".") :])


def device_of_file(path: str) -> str | None:
    """A stand-in's is none that can be asked for, so no route for a device enters it."""
    return None if (backend := backend_of(path)) == EITHER_GPU else backend


def devices_served(method: str, path: str) -> tuple[str, ...]:
    """By a primitive's `eval_cpu` or `eval_gpu` in that file."""
    backend = backend_of(path)
    if backend and backend.startswith("no_"):
        return ()
    if method == terms.EVAL_CPU:
        return (CPU,)
    return (backend,) if backend in GPUS else GPUS
