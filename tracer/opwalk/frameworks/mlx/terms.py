"""The names that MLX's source gives a meaning to."""

from typing import NamedTuple

from opwalk.files.rules import Layout

TITLE = "MLX"
PACKAGE = "mlx"
CORE_MODULE = "mlx.core"
ABBREVIATIONS = {"mx": "core", "nn": "nn", "optim": "optimizers"}

PYTHON_FOLDER, BINDINGS_FOLDER = "python/", "python/src/"
PRIMITIVES_FILE, VERSION_FILE = "mlx/primitives.h", "mlx/version.h"
CHECKOUT = Layout(
    "mlx",
    "mlx",
    PACKAGE,
    PRIMITIVES_FILE,
    ("mlx", "python/mlx", "python/src"),
    ("mlx/3rdparty",),
    "https://github.com/ml-explore/mlx",
)
EXTENSION = Layout("mlx", "extension", PACKAGE, None)

CORE = "mlx::core"
ARRAY, DTYPE = f"{CORE}::array", f"{CORE}::Dtype"
NUMBER_SIZES = {"float16_t": 2, "bfloat16_t": 2, "complex64_t": 8}
PRIMITIVE = f"{CORE}::Primitive"
ABSTRACT_PRIMITIVES = (PRIMITIVE, f"{CORE}::UnaryPrimitive")
EVAL_CPU, EVAL_GPU, VJP = "eval_cpu", "eval_gpu", "vjp"
COMPILED = f"{CORE}::Compiled"  # the primitive that stands for those which `mx.compile` has fused

# Primitives that an op adds around its own work. The first share their input's memory where they can.
VIEWS = frozenset(
    {
        "AsStrided",
        "Broadcast",
        "BroadcastAxes",
        "Copy",
        "CustomTransforms",
        "Depends",
        "ExpandDims",
        "Flatten",
    }
    | {"Reshape", "Slice", "Split", "Squeeze", "StopGradient", "Transpose", "Unflatten", "View"}
)
COPIES = frozenset({"AsType", "Contiguous", "Full", "NumberOfElements"})


class DtypeFacts(NamedTuple):
    short: str  # as a described call writes it
    size: int
    is_inexact: bool = False


DTYPES = {
    "bool_": DtypeFacts("b8", 1),
    **{f"uint{bits}": DtypeFacts(f"u{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"int{bits}": DtypeFacts(f"i{bits}", bits // 8) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": DtypeFacts(f"f{bits}", bits // 8, True) for bits in (16, 32, 64)},
    "bfloat16": DtypeFacts("bf16", 2, True),
    "complex64": DtypeFacts("c64", 8, True),
}
