"""The names that MLX's source gives a meaning to."""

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
