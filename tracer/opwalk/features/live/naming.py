"""What symbol names mean in any framework: vendors' libraries, and the C++ and OpenMP runtimes."""

import re

CUDA_RUNTIME = "CUDA runtime"
# C++ namespaces of bundled third-party code. Every plain C function counts as a vendor's too.
VENDOR_NAMESPACES = {
    **dict.fromkeys(("dnnl", "ideep", "Xbyak"), "oneDNN"),
    **dict.fromkeys(("fbgemm", "asmjit"), "FBGEMM"),
    "pocketfft": "pocketfft",
    "qnnpack": "QNNPACK",
    "gloo": "Gloo",
    "cudnn_frontend": "cuDNN",
    "cutlass": "CUTLASS",
}
# C functions worth showing, in this library or another, and who makes them.
VENDOR_FUNCTIONS = {
    **{n.lower(): n for n in ("cuBLAS", "cuDNN", "cuFFT", "cuSOLVER", "cuSPARSE", "cuRAND", "NCCL")},
    r"cuda(Mem|Launch|Malloc|Free|\w*Synchronize|Graph)|cuLaunch": CUDA_RUNTIME,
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

# Mangled prefixes that are never recorded: the standard library, and the insides of large vendors.
UNRECORDED = (
    *("_ZSt", "_ZNS", "_ZNKS", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx", "_ZN3fmt", "_ZT", "_ZN6google"),
    *("_GLOBAL_", "_Z41__static", "__x86", "__cxx_global", "__do_global", "own"),
    *(f"mkl_{part}" for part in ("blas", "spblas", "lapack", "dft", "vml", "vsl", "serv", "trans")),
    *("_ZN4dnnl4impl", "_ZNK4dnnl4impl", "_ZZN4dnnl4impl", "_ZZNK4dnnl4impl", "_ZN5Xbyak"),
)


def vendor_of(c_function: str) -> str | None:
    if not _VENDOR_FUNCTION.match(c_function):
        return None
    return next(maker for pattern, maker in VENDOR_FUNCTIONS.items() if re.match(pattern, c_function))
