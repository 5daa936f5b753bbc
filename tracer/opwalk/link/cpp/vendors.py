"""The calls that leave the indexed trees, whatever the framework."""

import re
from functools import cache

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
    (r"gloo::[a-z_]+", "Gloo"),
    (r"MPI_[A-Z][a-z_]+", "MPI"),
    (r"thrust::.+", "Thrust"),
    (r"cub::.+", "CUB"),
    (r"cutlass::.+", "CUTLASS"),
    (r"(hip|miopen|rocblas_|hipblas|hipsparse|hipsolver)[A-Za-z]\w+", "ROCm"),
    (r"(ideep|dnnl)::.+|dnnl_\w+", "oneDNN"),
    (r"fbgemm::.+", "FBGEMM"),
    (r"(xnn|nnp)_\w+|qnnpack::.+", "NNPACK family"),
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
_BUILTIN_CALLS = (
    r"(std|py|nb|fmt|\?)::.*|\?|__\w+|_?Py\w+|_mm\d*_\w+|vec_\w+|s?v\w+_([fsupb]|bf)\d+\w*|atomic[A-Z]\w+"
    r"|\w*printf|mem(cpy|set|move|cmp)|str[a-z]{3,4}|malloc|free|typeid|dim3|objc_array"
    r"|f?(abs|min|max|mod|ma)f?|(r?sqrt|exp|expm1|log|log1p|pow|floor|ceil|round|a?(sin|cos|tan)h?|erfc?)f?"
    r"|is(nan|inf|finite)|(metal|precise)::.*|simd(group)?_\w+|threadgroup_barrier|as_type"
)


@cache
def is_builtin(name: str) -> bool:
    return re.fullmatch(_BUILTIN_CALLS, name) is not None
