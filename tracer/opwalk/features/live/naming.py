"""What symbol names mean in PyTorch and in frameworks that share its layout."""

import re

# C++ namespaces of bundled third-party code. Every plain C function counts as a vendor's too.
VENDOR_NAMESPACES = {
    "dnnl": "oneDNN",
    "ideep": "oneDNN",
    "Xbyak": "oneDNN",
    "fbgemm": "FBGEMM",
    "asmjit": "FBGEMM",
    "pocketfft": "pocketfft",
    "qnnpack": "QNNPACK",
    "gloo": "Gloo",
    "cudnn_frontend": "cuDNN",
    "cutlass": "CUTLASS",
}
# C functions worth showing, in this library or another, and who makes them.
VENDOR_FUNCTIONS = {
    r"cublas": "cuBLAS",
    r"cudnn": "cuDNN",
    r"cufft": "cuFFT",
    r"cusolver": "cuSOLVER",
    r"cusparse": "cuSPARSE",
    r"curand": "cuRAND",
    r"nccl": "NCCL",
    r"cuda(Mem|Launch|Malloc|Free|\w*Synchronize|Graph)|cuLaunch": "CUDA runtime",
    r"hip(Mem|Launch|blas)|rocblas|miopen": "ROCm",
    r"dnnl_": "oneDNN",
    r"Dfti|mkl_sparse|v[ms]?[sdcz][A-Z]|v[sdi]Rng": "MKL",
    r"cblas_|[sdczi][a-z0-9]{3,7}(_64)?_$|[SDCZ][A-Z0-9]{3,6}$": "BLAS/LAPACK",
    r"Sleef_": "SLEEF",
    r"xnn_": "XNNPACK",
    r"nnp_": "NNPACK",
}
_VENDOR_FUNCTION = re.compile("|".join(f"({pattern})" for pattern in VENDOR_FUNCTIONS))
# Vendor calls that only build or inspect descriptions of the work.
VENDOR_CHORE = re.compile(
    r"(\w+)::\1$|~|destr(uctor|oy)|query|_desc|Descriptor|::(get|set|has|is)_|_[gs]et_|engine|[GS]et[A-Z]"
)
# These hand a function to worker threads, and wait for them. The positions are those of the function
# and its data among their arguments, and of the data among the function's.
PARALLEL_REGIONS = {"GOMP_parallel": (0, 1, 0), "__kmpc_fork_call": (2, 3, 2)}
THROWS = ("__cxa_throw", "__cxa_rethrow")
CATCH = "__cxa_begin_catch"
OPERATOR_NAMESPACE = "at::_ops::"

# Mangled prefixes that are never recorded: the standard library, and the insides of large vendors.
UNRECORDED = (
    *(
        "_ZSt",
        "_ZNS",
        "_ZNKS",
        "_ZN9__gnu_cxx",
        "_ZNK9__gnu_cxx",
        "_ZN3fmt",
        "_ZT",
        "_GLOBAL_",
        "_Z41__static",
    ),
    *(
        "mkl_blas",
        "mkl_spblas",
        "mkl_lapack",
        "mkl_dft",
        "mkl_vml",
        "mkl_vsl",
        "mkl_serv",
        "mkl_trans",
        "own",
    ),
    *("_ZN4dnnl4impl", "_ZNK4dnnl4impl", "_ZZN4dnnl4impl", "_ZZNK4dnnl4impl", "_ZN5Xbyak"),
    *("_ZN6google", "_ZN10onnx_torch", "_ZNK10onnx_torch", "__x86", "__cxx_global", "__do_global"),
)

# Machinery between a caller and the function that does the work.
PLUMBING = re.compile(
    r"(std|__gnu_cxx|pybind11|fmt|c10|caffe2|ska|ska_ordered|libkineto)(::|$)"
    r"|at::(_ops|internal|impl|vec|redispatch|cpu|cuda|symint|namedinference|tracer|sequence_number)::"
    r"|at::(Tensor|TensorBase|RecordFunction|ThreadLocalState|OptionalTensorRef|TensorArg|TensorRef)::"
    r"|at::native::(DispatchStub|get_cpu_capability|compute_cpu_capability)"
    r"|at::(getStepCallbacks\w*|NamesMode::\w+)$|torch::(PyWarningHandler::|handle_torch_function)"
    r"|(torch::(\w+::)*)?TH[CP]\w+_(dealloc|clear|traverse|Wrap\w*)$"
    r"|at::(parallel_for|parallel_reduce|get_num_threads|in_parallel_region|get_thread_num|init_num_threads)$"
    r"|torch::(Python[A-Z]\w+|FunctionSignature|FunctionParameter|profiler|jit::tracer|autograd::(utils|SavedVariable))::"
    r"|torch::autograd::TypeError_to_NotImplemented_$"
    r"|torch::jit::(_get_operation_\w+|invokeOperator\w+|getOpWithStack)$|torch::autograd::\w+Fallback(Impl)?$"
    r"|.*::~|.*Guard::\w+$|THPPointer::|operator (new|delete)"
)
# Generated translation units, and the dispatch key that the kernels in each are registered for.
GENERATED_UNITS = [
    (re.compile(pattern), key)
    for pattern, key in {
        r"VariableType(_\d+|Everything)?\.cpp": "Autograd",
        r"ADInplaceOrViewType(_\d+|Everything)?\.cpp": "ADInplaceOrView",
        r"TraceType(_\d+|Everything)?\.cpp": "Tracer",
        r"RegisterFunctionalization(_\d+|Everything)?\.cpp": "Functionalize",
        r"Register(?P<key>CPU|CUDA|Meta|MPS|XPU|BackendSelect|Composite\w+?|ZeroTensor|"
        r"(?:Sparse|Quantized|Mkldnn|NestedTensor)\w+?)(_\d+|Everything)?\.cpp": "",
        r"(Operators(_\d+|Everything)?|python_bindings|python_(torch|nn|fft|linalg|sparse|special|nested)_functions(_\d+)?"
        r"|Functions|python_functions_\d+)\.cpp": None,
    }.items()
]
# What the generator writes into those units.
GENERATED_NAMES = re.compile(
    r"at::\w+$|at::(structured_\w+|functionalization|backend_select)::"
    r"|torch::(autograd::VariableType|ADInplaceOrView|TraceType)::\w+$|torch::autograd::THPVariable_"
)
# Generated whatever their unit: entry points to one key's kernel, and the parts of a derivative.
GENERATED_SHIMS = re.compile(
    r"at::(cpu|cuda|meta|composite\w+)::\w+$|torch::autograd::generated::\w+Backward\w*(::|$)"
)
SHIM_SUFFIXES = ("", "_symint", "_out", "_outf", "_symint_out", "_symint_outf")
# Hand-written kernels whose namespace tells their key.
KEY_NAMESPACES = {
    "torch::autograd::VariableType::": "Autograd",
    "torch::ADInplaceOrView::": "ADInplaceOrView",
    "at::autocast::": "Autocast",
    "at::functorch::": "FuncTorch",
}
BINDING = re.compile(r"(torch::(\w+::)*)?TH[CP]\w+_\w+$")
PYTHON_OBJECT = re.compile(r"_object\*|void\*|pybind11::")
DERIVATIVE = re.compile(r"torch::autograd::generated::(\w+)::apply$")
# Functions that do an operator's own work, rather than help with it.
ESSENTIAL = re.compile(r"at::native::|at::meta::structured_|torch::autograd::AccumulateGrad::apply$")
# The dispatcher's adapter around a registered function.
KERNEL_ADAPTER = re.compile(r".*c10::impl::\w+<c10::impl::detail::WrapFunctionInto")
# How the demangler spells types that the source names otherwise.
TYPE_ALIASES = {
    **dict.fromkeys(("IntArrayRef", "SymIntArrayRef", "TensorList"), "ArrayRef"),
    **dict.fromkeys(("OptionalIntArrayRef", "OptionalSymIntArrayRef"), "OptionalArrayRef"),
    "int64_t": "long",
    "size_t": "unsigned",
    "PyObject": "_object",
    "string_view": "basic_string_view",
    "Variable": "Tensor",
}


def vendor_of(c_function: str) -> str | None:
    if not _VENDOR_FUNCTION.match(c_function):
        return None
    return next(maker for pattern, maker in VENDOR_FUNCTIONS.items() if re.match(pattern, c_function))


def is_header(path: str) -> bool:
    return path.endswith((".h", ".hpp", ".cuh", ".inc"))


def operator_struct(operator: str) -> str:
    """The generator's name for an operator: `aten::add.Tensor` is `at::_ops::add_Tensor`."""
    return operator.partition("::")[2].replace(".", "_")
