"""What symbol names mean in PyTorch and in the engine, which shares its layout."""

import re

OPERATOR_SCOPE = "at::_ops::"
# Stands for the library of a profiled range that the code named.
BLOCK_LIBRARY = "record_function"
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
    "Variable": "Tensor",
}


def operator_struct(operator: str) -> str:
    """The generator's name for an operator: `aten::add.Tensor` is `at::_ops::add_Tensor`."""
    return operator.partition("::")[2].replace(".", "_")
