"""The names in PyTorch that more than one stage must know."""

from opwalk.files.rules import Layout

TITLE = "PyTorch"
REPOSITORY = "https://github.com/pytorch/pytorch"
SCHEMA_FILE = "native_functions.yaml"
DERIVATIVES_FILE = "derivatives.yaml"
DEPRECATED_FILE = "autograd/deprecated.yaml"  # old argument orders that Python's parser still takes
BINDING_GENERATOR = "autograd/gen_python_functions.py"
BINDING_RECORD = "torch/testing/_internal/generated/annotated_fn_args.py"  # what that generator bound

PYTORCH = Layout(
    "pytorch",
    "pytorch",
    "torch",
    f"aten/src/ATen/native/{SCHEMA_FILE}",
    ("aten/src/ATen", "c10", "caffe2/core", "tools/autograd", "torch"),
    ("aten/src/ATen/native/quantized/cpu/qnnpack", "torch/include", "torch/lib", "torch/testing/_internal"),
    REPOSITORY,
)
ENGINE = Layout(
    PYTORCH.framework,
    "reftensor",
    "reftensor",
    f"ATen/native/{SCHEMA_FILE}",
    excluded=("codegen", "emulation", "recorder"),
)
_GENERATED_HEADERS = (
    "ops",
    "core/TensorBody.h",
    "core/aten_interned_strings.h",
    *(f"{name}.h" for name in ("Functions", "Operators", "MethodOperators", "RedispatchFunctions")),
    *(f"{name}.h" for name in ("NativeFunctions", "NativeMetaFunctions")),
    *(f"{name}.h" for name in ("RegistrationDeclarations", "VmapGeneratedPlumbing")),
)
# Its root is site-packages. Generated headers are left out: the YAML and the templates stand for them.
WHEEL = Layout(
    PYTORCH.framework,
    "pytorch wheel",
    "torch",
    f"torchgen/packaged/ATen/native/{SCHEMA_FILE}",
    (
        "torchgen/packaged",
        "torch",
        *(f"torch/include/{folder}" for folder in ("ATen", "c10", "torch")),
        BINDING_RECORD.rpartition("/")[0],
    ),
    (
        *PYTORCH.excluded,
        *(f"torch/include/ATen/{name}" for name in _GENERATED_HEADERS),
        "torch/include/torch/csrc/autograd/generated",
    ),
    compiled=True,
)
EXTENSION = Layout(PYTORCH.framework, "extension", "torch", None)
# Devices whose kernels are in the framework's own tree, not in a separate backend's.
IN_TREE_DEVICES = ("cpu", "cuda", "mps", "meta")


# Newer wheels wrap each header in this `#if`, on a line that the repository's copy lacks.
INSTALLED_HEADER_GUARD = "!defined(TORCH_STABLE_ONLY) && !defined(TORCH_TARGET_VERSION)"

# --- C++ macros -------------------------------------------------------------------------------------

STUB_DECLARATION = "DECLARE_DISPATCH"
STUB_DEFINITION = "DEFINE_DISPATCH"
# The middle of REGISTER_<middle>_DISPATCH, and the device it registers for. None registers nothing.
STUB_REGISTRATIONS: dict[str, str | None] = {
    **dict.fromkeys(("ARCH", "ALL_CPU", "AVX2", "AVX512", "VSX", "ZVECTOR", "SVE128", "SVE256"), "CPU"),
    **{device: device for device in ("CUDA", "HIP", "MPS", "XPU", "HPU", "MTIA")},
    "PRIVATEUSE1": "PrivateUse1",
    "NO_CPU": None,
    "NO_AVX512": None,
}
STUB_REGISTRATION_MACRO = rf"(?:ALSO_)?REGISTER_(?:({'|'.join(STUB_REGISTRATIONS)})_)?DISPATCH"
LIBRARY_MACRO = r"(?:STABLE_)?TORCH_LIBRARY(_IMPL|_FRAGMENT|_EXPAND)?"
PYBIND_MODULE_MACRO = "PYBIND11_MODULE"

# --- C++ names --------------------------------------------------------------------------------------

OPERATOR_NAMESPACE = "aten"
TENSOR = "at::Tensor"
TENSOR_BASE = "at::TensorBase"
MODULE_HOLDER = "torch::nn::ModuleHolder"
BACKEND_LOOKUP = "getBackend"  # of a process group
DISPATCHER_SHIMS = ("torch_call_dispatcher", "aoti_torch_call_dispatcher")
NATIVE_SCOPE = "at::native"
META_SCOPE = "at::meta"
BINDING_SCOPE = "torch::autograd"
BINDING_PREFIX = "THPVariable_"
FORMULA_SCOPE = "torch::autograd::generated::details"
# Namespaces that re-export others through `using namespace` in a header.
REEXPORTS = {"torch": ("at", "c10"), "at": ("c10",), "at::cuda": ("c10::cuda",), "caffe2": ("c10",)}
# SIMD wrappers, defined once for each processor and dtype: no single definition is the callee.
OPAQUE_TYPES = frozenset({"Vectorized", "VectorizedN", "VecMask"})
CAPABILITY_NAMESPACES = frozenset({"CPU_CAPABILITY", "DEFAULT", "AVX2", "AVX512"})
PLUMBING_SCOPES = (
    r"c10::(impl|detail|guts|util|Dispatcher|\w*OperatorHandle|KernelFunction|BoxedKernel|DispatchKey\w*"
    r"|intrusive_ptr\w*|ArrayRef|SmallVector\w*|function_ref)\b|at::native::DispatchStub|pybind11\b|std\b"
)


# --- Python names, relative to the framework's package -------------------------------------------------

FUNCTION_TABLE = "_C._VariableFunctions"
METHOD_TABLE = "_C.TensorBase"
METHOD_TEMPLATE = "/python_variable_methods.cpp"
# C tables of hand-written bindings, and the Python object that each fills.
BINDING_TABLES = {
    "variable_methods": METHOD_TABLE,
    "extra_methods": METHOD_TABLE,
    "THPVariable_properties": METHOD_TABLE,
    "THPVariable_as_mapping": METHOD_TABLE,
    "torch_functions_manual": FUNCTION_TABLE,
    "nn_functions": "_C._nn",
    "nested_functions_manual": "_C._nested",
    "THPEngine_methods": "_C._EngineBase",
    "TorchMethods": "_C",
    "methods": "_C",
}
MAPPING_SLOTS = ("__len__", "__getitem__", "__setitem__")
ABBREVIATIONS = {
    "F": "nn.functional",
    "nn": "nn",
    "_VF": FUNCTION_TABLE,
    "Tensor": "Tensor",
    "aten": "ops.aten",
}
PREFIXES = ABBREVIATIONS | {"dist": "distributed"}  # those that are understood, if not all shown
FALLBACK_REGISTRAR = "make_fallback"  # has Inductor call the eager kernel
POINTWISE_ENTRY = "OverridesData"  # an entry of a table from which Inductor makes lowerings
# Decorators and calls that give an operator a Python implementation, and the key to file it under.
PYTHON_REGISTRARS = {
    "custom_op": "CompositeExplicitAutograd",
    "triton_op": "CompositeExplicitAutograd",
    "register_fake": "Fake",
    "impl_abstract": "Fake",
    "register_meta": "Fake",
    "register_decomposition": "Decomposition",
    **dict.fromkeys(("register_lowering", "_register_foreach_lowering", FALLBACK_REGISTRAR), "Lowering"),
    **dict.fromkeys(("register_op_strategy", "register_single_dim_strategy"), "DTensor"),
    **dict.fromkeys(("register_prop_rule", "register_sharding"), "DTensor"),
    "register_vmap": "FuncTorchBatched",
    "register_autocast": "Autocast",
    "register_autograd": "Autograd",
    "register_kernel": "CompositeExplicitAutograd",
    "register_op_override": "Override",
    "implements": "Subclass",
}
# What the build defines for an extension's module name, and the name that it has by convention.
EXTENSION_NAME = ("TORCH_EXTENSION_NAME", "_C")
NOT_EAGER_KEYS = frozenset({"Fake", "Decomposition", "Lowering", "DTensor", "Subclass", "Override"})
