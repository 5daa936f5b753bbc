"""What is particular to a framework: folders, namespaces, macro and library names. Data, not rules."""

from typing import NamedTuple


class Layout(NamedTuple):
    """Where one kind of tree keeps its source."""

    name: str
    package: str  # the framework's Python package
    marker: str | None  # the file whose presence identifies the layout
    folders: tuple[str, ...] = ("",)
    excluded: tuple[str, ...] = ()
    # Keys, besides the backends', for which its generator writes kernels.
    generated_keys: tuple[str, ...] = ("Autograd", "ADInplaceOrView", "BackendSelect", "Meta")
    compiled: bool = False  # its kernels are in a binary, so only their names can be known


SCHEMA_FILE = "native_functions.yaml"
DERIVATIVES_FILE = "derivatives.yaml"
BINDING_GENERATOR = "autograd/gen_python_functions.py"
BINDING_RECORD = "torch/testing/_internal/generated/annotated_fn_args.py"  # what that generator bound

PYTORCH = Layout(
    "pytorch",
    "torch",
    f"aten/src/ATen/native/{SCHEMA_FILE}",
    ("aten/src/ATen", "c10", "caffe2/core", "tools/autograd", "torch"),
    ("aten/src/ATen/native/quantized/cpu/qnnpack", "torch/include", "torch/lib", "torch/testing/_internal"),
)
ENGINE = Layout(
    "reftensor", "reftensor", f"ATen/native/{SCHEMA_FILE}", excluded=("codegen", "emulation", "recorder")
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
EXTENSION = Layout("extension", "torch", None)
FRAMEWORKS = (PYTORCH, ENGINE, WHEEL)
# Devices whose kernels are in the framework's own tree, not in a separate backend's.
IN_TREE_DEVICES = ("cpu", "cuda", "mps", "meta")

REPOSITORY = "https://github.com/pytorch/pytorch"
# A fork's wheel usually has a label of its own after the "+".
OFFICIAL_VERSION = r"[^+]+(\+(cpu|cu\d+|rocm[\d.]+|xpu))?"
# A wheel's folders, and where each comes from in the repository. The first match decides.
WHEEL_ORIGINS = {
    "torchgen/packaged/ATen/": "aten/src/ATen/",
    "torchgen/packaged/autograd/": "tools/autograd/",
    "torch/include/ATen/": "aten/src/ATen/",
    "torch/include/": "",
}
# Newer wheels wrap each header in this `#if`, on a line that the repository's copy lacks.
INSTALLED_HEADER_GUARD = "!defined(TORCH_STABLE_ONLY) && !defined(TORCH_TARGET_VERSION)"

# --- C++ macros -------------------------------------------------------------------------------------

# Decoration, dropped along with any arguments.
ERASED_MACROS = (
    r"\w+_API(_ENUM)?|\w+_EXPORT|C10_(IMPORT|HIDDEN|HOST|DEVICE|HOST_DEVICE|HOST_CONSTEXPR\w*|ALWAYS_INLINE\w*"
    r"|NOINLINE|UNUSED\w*|USED|NODISCARD|RESTRICT|ERASE|NOEXCEPT|FALLTHROUGH|DEPRECATED\w*|\w*DIAGNOSTIC\w*)"
    r"|(END_)?HANDLE_TH_ERRORS\w*|__(host|device|shared|constant|forceinline|inline|noinline|restrict)__|__restrict"
    r"|__ubsan_ignore_\w+|__block"
)
ERASED_CALLS = (
    r"C10_(LAUNCH_BOUNDS_\d|DEPRECATED_MESSAGE|\w*DIAGNOSTIC\w*|DISABLE_COPY_AND_ASSIGN)|API_AVAILABLE"
    r"|__(attribute|launch_bounds|align)__|__declspec|alignas|_Pragma"
)
# Their arguments are not code of the function they stand in.
STRING_MACROS = r"jiterator_\w*stringify|jiterator_code|jiterator_also_stringify_as"
CHECK_MACROS = (
    r"\w*(CHECK|ASSERT|ERROR|WARN|THROW|ENFORCE|EXPECT|LOG_|GRAPH_D|GRAPH_U|RECORD_)\w*|[DV]?LOG"
    r"|static_assert|assert"
)
DTYPE_SWITCH_MACROS = r"_?AT_(DISPATCH|PRIVATE|WRAP|EXPAND)\w*"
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
# Each stands for its one argument.
TRANSPARENT_MACROS = frozenset(
    {"TORCH_FN", "TORCH_BOX", "TORCH_SELECTIVE_NAME", "TORCH_SELECTIVE_SCHEMA", "C10_LIKELY", "C10_UNLIKELY"}
)
OPERATOR_MACROS = frozenset({"ATEN_FN", "ATEN_FN2"})
PYBIND_MODULE_MACRO = "PYBIND11_MODULE"
# The names that the compiler gives to structured kernels: parameters, then replacement.
BUILTIN_MACROS = {
    "TORCH_IMPL_FUNC": (("k",), "void structured_##k::impl"),
    "TORCH_META_FUNC": (("k",), "void structured_##k::meta"),
    "TORCH_META_FUNC2": (("k", "o"), "void structured_##k##_##o::meta"),
    "TORCH_PRECOMPUTE_META_FUNC": (("k",), "void structured_##k::meta"),
    "TORCH_PRECOMPUTE_META_FUNC2": (("k", "o"), "void structured_##k##_##o::meta"),
}

# --- C++ names --------------------------------------------------------------------------------------

OPERATOR_NAMESPACE = "aten"
TENSOR = "at::Tensor"
TENSOR_BASE = "at::TensorBase"
MEMORY_OWNER = "DataPtr"  # the class at the end of a tensor's chain of ownership
ARGUMENT_PARSER, PARSED_ARGUMENTS = "PythonArgParser", "PythonArgs"
NATIVE_SCOPE = "at::native"
META_SCOPE = "at::meta"
BINDING_SCOPE = "torch::autograd"
BINDING_PREFIX = "THPVariable_"
FORMULA_SCOPE = "torch::autograd::generated::details"
# Namespaces that re-export others through `using namespace` in a header.
REEXPORTS = {"torch": ("at", "c10"), "at": ("c10",), "at::cuda": ("c10::cuda",), "caffe2": ("c10",)}
# Namespaces that hold one generated function for each kernel of a dispatch key.
KEY_SCOPES = {
    "at::cpu": "CPU",
    "at::cuda": "CUDA",
    "at::mps": "MPS",
    "at::meta": "Meta",
    "at::compositeexplicitautograd": "CompositeExplicitAutograd",
    "at::compositeimplicitautograd": "CompositeImplicitAutograd",
}
DISPATCHING_SCOPES = frozenset({"at", "at::symint", "at::redispatch"})
# Using one of these namespaces leaves the meaning of the framework's type names as it was.
ORDINARY_NAMESPACES = frozenset({"std", "at", "c10", "vec", "at::vec", "at::sparse", "at::sparse_csr", "mps"})
# SIMD wrappers, defined once for each processor and dtype: no single definition is the callee.
OPAQUE_TYPES = frozenset({"Vectorized", "VectorizedN", "VecMask"})
CAPABILITY_NAMESPACES = frozenset({"CPU_CAPABILITY", "DEFAULT", "AVX2", "AVX512"})
# Tensor methods that standard and vendor classes have too.
CONTAINER_METHODS = frozenset(
    {
        "size",
        "data",
        "max",
        "min",
        "abs",
        "real",
        "imag",
        "flip",
        "any",
        "all",
        "count",
        "sort",
        "unique",
        "values",
    }
    | {
        "indices",
        "slice",
        "reshape",
        "resize",
        "add",
        "sum",
        "to",
        "clone",
        "item",
        "transpose",
        "stride",
        "select",
    }
    | {
        "exp",
        "log",
        "sqrt",
        "neg",
        "pow",
        "floor",
        "ceil",
        "round",
        "trunc",
        "conj",
        "reciprocal",
        "tanh",
        "erf",
    }
)
# A tensor that is made only to have its number read, as in `x.max().item()`, steers the work.
READOUT_METHODS = frozenset({"item", "const_data_ptr", "data_ptr"})
# These give a kernel a tensor's elements.
DATA_METHODS = frozenset({"data_ptr", "const_data_ptr", "mutable_data_ptr", "accessor"})
SCHEMA_LOOKUPS = frozenset({"findSchemaOrThrow", "findOp", "findSchema"})
SHADER_LOOKUPS = frozenset({"getPipelineStateForFunc", "getMTLFunction"})
PLUMBING_SCOPES = (
    r"c10::(impl|detail|guts|util|Dispatcher|\w*OperatorHandle|KernelFunction|BoxedKernel|DispatchKey\w*"
    r"|intrusive_ptr\w*|ArrayRef|SmallVector\w*|function_ref)\b|at::native::DispatchStub|pybind11\b|std\b"
)

# `a * b` and `t[i]` only forward to an operator.
TENSOR_OPERATORS = r"at::(Tensor::)?operator\W+"

# Calls that leave the tree: a pattern over the name as written, and the library it belongs to.
VENDORS = (
    (r"cublas[A-Z]\w+", "cuBLAS"),
    (r"cudnn[A-Z]\w+|cudnn_frontend::.+|fe::.+", "cuDNN"),
    (r"cusolver[A-Z]\w+", "cuSOLVER"),
    (r"cusparse[A-Z]\w+", "cuSPARSE"),
    (r"cufft[A-Z]\w+", "cuFFT"),
    (r"curand(_\w+|[A-Z]\w+)?", "cuRAND"),
    (r"cuda[A-Z]\w+", "CUDA runtime"),
    (r"(cu|nvrtc)[A-Z]\w+", "CUDA driver"),
    (r"magma(blas)?_\w+", "MAGMA"),
    (r"nccl[A-Z]\w+", "NCCL"),
    (r"thrust::.+", "Thrust"),
    (r"(at_cuda_detail::)?cub::.+", "CUB"),
    (r"cutlass::.+", "CUTLASS"),
    (r"(hip|miopen|rocblas_|hipblas|hipsparse|hipsolver)[A-Za-z]\w+", "ROCm"),
    (r"(ideep|dnnl)::.+|dnnl_\w+", "oneDNN"),
    (r"fbgemm::.+", "FBGEMM"),
    (r"(xnn|nnp|pytorch_qnnp)_\w+|qnnpack::.+", "NNPACK family"),
    (r"cblas_\w+", "BLAS"),
    (r"mkl_\w+|Dfti[A-Z]\w+|v[sdmi][sd]?[A-Z]\w+|vsl[A-Z]\w+", "MKL"),
    (r"pocketfft::.+", "PocketFFT"),
    (r"Sleef_\w+", "SLEEF"),
    (r"sycl::.+", "SYCL"),
    (r"objc::\w+", "Objective-C"),
    (r"(sb|[sdczi])[a-z][a-z0-9]{1,6}_", "BLAS/LAPACK"),
)

# The methods by which a vendor's object does its work.
VENDOR_METHODS = frozenset({"execute", "run", "compute", "reorder_to", "feed_from", "to_public"})

# Calls that are part of the language, its libraries or the processor, and get no node.
BUILTIN_CALLS = (
    r"(std|py|fmt|\?)::.*|\?|__\w+|_?Py\w+|_mm\d*_\w+|vec_\w+|s?v\w+_([fsupb]|bf)\d+\w*|atomic[A-Z]\w+"
    r"|\w*printf|mem(cpy|set|move|cmp)|str[a-z]{3,4}|malloc|free|typeid|dim3|objc_array"
    r"|f?(abs|min|max|mod|ma)f?|(r?sqrt|exp|expm1|log|log1p|pow|floor|ceil|round|a?(sin|cos|tan)h?|erfc?)f?"
    r"|is(nan|inf|finite)"
)

# --- Python names, relative to the framework's package -------------------------------------------------

FUNCTION_TABLE = "_C._VariableFunctions"
METHOD_TABLE = "_C.TensorBase"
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
# Names that are bound at run time, by a loop or a module's `__getattr__`.
DYNAMIC_ALIASES = {
    "_VF": FUNCTION_TABLE,
    "_C._TensorBase": METHOD_TABLE,
    "_C._ImperativeEngine": "_C._EngineBase",
}
ABBREVIATIONS = {
    "F": "nn.functional",
    "nn": "nn",
    "_VF": FUNCTION_TABLE,
    "Tensor": "Tensor",
    "aten": "ops.aten",
}
OVERRIDE_HOOKS = frozenset({"handle_torch_function", "handle_torch_function_indexing"})
# Without an annotation, a parameter of one of these names is taken for a tensor.
TENSOR_PARAMETERS = frozenset(
    {"input", "input1", "input2", "tensor", "weight", "bias", "grad", "grad_output", "target", "other"}
    | {"x", "query", "logits", "boxes", "mat1", "mat2"}
)
# Decorators and calls that give an operator a Python implementation, and the key to file it under.
PYTHON_REGISTRARS = {
    "custom_op": "CompositeExplicitAutograd",
    "triton_op": "CompositeExplicitAutograd",
    "register_fake": "Fake",
    "impl_abstract": "Fake",
    "register_meta": "Fake",
    "register_decomposition": "Decomposition",
    "register_lowering": "Lowering",
    "register_autograd": "Autograd",
    "register_kernel": "CompositeExplicitAutograd",
    "register_op_override": "Override",
    "implements": "Subclass",
}
# Decorators that make a Python function a device kernel, and calls that stand for the kernel they are given.
KERNEL_DECORATORS = r"(triton\.|gluon\.|cuda\.)?jit|(cute|helion)\.kernel"
KERNEL_WRAPPERS = frozenset({"wrap_triton", "capture_triton"})
# What the build defines for an extension's module name, and the name that it has by convention.
EXTENSION_NAME = ("TORCH_EXTENSION_NAME", "_C")
EXTENSION_LOADERS = frozenset({"torch.utils.cpp_extension.load", "torch.utils.cpp_extension.load_inline"})
# With the standard library, the modules that are surely not an extension's compiled one.
THIRD_PARTY_MODULES = frozenset({"numpy", "scipy", "sympy", "triton", "cutlass", "einops", "transformers"})
NOT_EAGER_KEYS = frozenset({"Fake", "Decomposition", "Lowering", "Subclass", "Override"})

# --- Checking ---------------------------------------------------------------------------------------

# Operator namespaces that belong to the framework, and the C++ namespaces that hold its functions.
FRAMEWORK_NAMESPACES = frozenset({"aten", "prim", "prims", "quantized", "_quantized", "c10d", "symm_mem"})
FRAMEWORK_SCOPES = frozenset({"at", "c10", "torch", "native"})
# A file that holds this declares operators for TorchScript alone.
SCRIPT_OPERATOR_MARK = r"Operator(?<!\wOperator)(Generator\w*)?\("
USUAL_DEVICES = ("cpu", "cuda")
STUB_DEVICES = (*USUAL_DEVICES, "mps")
OUT_OF_TREE_DEVICES = frozenset({"xpu", "hpu", "mtia", "privateuse1"})
# Calls that register the function they are handed as it is.
KERNEL_TAKERS = frozenset({"impl", "def", "op", "dispatch", "makeFromUnboxedFunction", "CppFunction"})
# Questions about a tensor's shape, dtype or presence, whose answers do not depend on its device.
DATA_QUERIES = (
    r"(sym_)?(numel|sizes?|strides?)|n?dim(ension)?|empty|defined|has_value|value|is_contiguous|equals|is_same"
    r"|scalar_type|(common_)?dtype|is_complex|is_floating_point|is(Complex|Floating|Integral)Type|is_conj|is_neg"
)
# `+` and its kind, as the Tensor methods that Python calls for them.
OPERATOR_SIGNS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "@": "matmul",
    "&": "and",
    "|": "or",
    "^": "xor",
    "~": "invert",
    "<<": "lshift",
    ">>": "rshift",
    "[]": "getitem",
    "[]=": "setitem",
    "==": "eq",
    "!=": "ne",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
}
