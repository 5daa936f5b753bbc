"""The build and the hardware that are assumed: those of the wheels on PyPI."""

import re
from collections.abc import Mapping

from opwalk.base.model import Assumption
from opwalk.frameworks.mlx.devices import CPU, CUDA, EITHER_GPU, METAL, NO_GPU, backend_of

PLATFORM_MACROS = {
    CPU: {"__linux__": "1", "__x86_64__": "1"},
    CUDA: {"__linux__": "1", "__x86_64__": "1", "MLX_USE_CUDA": "1", "MLX_CUDA_SM_80_ENABLED": "1"},
    METAL: {"__APPLE__": "1", "__aarch64__": "1", "_METAL_": "1"},
}
COMPILER_MACROS = {"NDEBUG": "1", "__GNUC__": "13", "__cplusplus": "202002L"}
_BACKENDS = {
    CPU: (CPU, NO_GPU, "no_metal", "no_cuda"),
    METAL: (CPU, METAL, EITHER_GPU, "no_cuda"),
    CUDA: (CPU, CUDA, EITHER_GPU, "no_metal"),
}
# Files that are compiled instead of one another: the switch, and whether it is on for each.
_ALTERNATIVES = (
    (r"/jit_kernels\.cpp$", "MLX_METAL_JIT", True),
    (r"/nojit_kernels\.cpp$", "MLX_METAL_JIT", False),
    (r"/gemms/bnns\.cpp$|/simd/(accelerate|neon)_\w+\.h$", "MLX_USE_ACCELERATE", True),
    (r"/gemms/simd_\w+\.cpp$", "MLX_USE_ACCELERATE", False),
)


def defaults(device: str) -> dict[str, Assumption]:
    common: dict[str, Assumption] = {"MLX_USE_ACCELERATE": device == METAL, "MLX_DISABLE_COMPILE": False}
    own: dict[str, dict[str, Assumption]] = {
        CPU: {},
        METAL: {"MLX_METAL_JIT": False, "metal_architecture": "applegpu_g15s", "metal_nax": False},
        CUDA: {
            "compute_capability": 9.0,
            "CUDART_VERSION": 12090,
            "CUDNN_VERSION": 91000,
            "cudnn_accepts": True,
        },
    }
    return common | own[device] | ({"MLX_ENABLE_TF32": True} if device != CPU else {})


def compiles(path: str, device: str, assumptions: Mapping[str, object]) -> bool:
    if backend_of(path) not in (None, *_BACKENDS[device]):
        return False
    return all(
        bool(assumptions.get(name)) is on for pattern, name, on in _ALTERNATIVES if re.search(pattern, path)
    )
