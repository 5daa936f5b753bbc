"""What the source cannot tell: the build, the hardware and global settings."""

import re
from functools import partial, reduce

from opwalk.evaluate.rules import Primitive, Primitives, Use
from opwalk.evaluate.values import CppType, Enumerator, Instance, Items, Maybe, Unknown, Value
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.collectives import BACKEND, DEFAULT_BACKENDS
from opwalk.frameworks.pytorch.evaluate.tensors import device_named, plain, with_option
from opwalk.frameworks.pytorch.evaluate.views import strides_for


def _each(names: str, value: Value) -> dict[str, Value]:
    return dict.fromkeys(names.split(), value)


# The official Linux wheel. A macro that is False is undefined.
_LINUX: dict[str, Value] = {
    **_each("AT_MKLDNN_ENABLED AT_MKL_ENABLED AT_BUILD_WITH_BLAS AT_BUILD_WITH_LAPACK AT_NNPACK_ENABLED", 1),
    **_each("AT_PARALLEL_OPENMP AT_CUDNN_ENABLED AT_MAGMA_ENABLED AT_CUSPARSELT_ENABLED", 1),
    **_each("AT_ROCM_ENABLED AT_POCKETFFT_ENABLED AT_MKLDNN_ACL_ENABLED AT_PARALLEL_NATIVE", 0),
    **_each("AT_BLAS_F2C AT_BLAS_USE_CBLAS_DOT AT_MKL_SEQUENTIAL", 0),
    **_each("USE_CUDA USE_FBGEMM USE_XNNPACK USE_PYTORCH_QNNPACK CPU_CAPABILITY_AVX2", 1),
    **_each("USE_FLASH_ATTENTION USE_MEM_EFF_ATTENTION", 1),
    **_each("USE_ROCM USE_MPS USE_XPU C10_MOBILE C10_IOS FBCODE_CAFFE2 CPU_CAPABILITY_AVX512", False),
    "STRIP_ERROR_MESSAGES": False,
    **_each("USE_DISTRIBUTED USE_C10D_GLOO USE_C10D_NCCL USE_NCCL USE_RPC USE_TENSORPIPE", 1),
    **_each("USE_NUMPY USE_KINETO USE_CUDNN HAVE_MMAP", 1),
    "CUDA_VERSION": 12040,
    "CUDART_VERSION": 12040,
    "CUDNN_VERSION": 90100,
    "CUB_VERSION": 200302,
    "CUBLAS_VERSION": 120405,
    "CUSOLVER_VERSION": 11601,
    "CUSPARSE_VERSION": 12301,
    "INTEL_MKL_VERSION": 20240002,
}
# The wheels of 1.13, which stand for every release before 2.
_OLD_LINUX: dict[str, Value] = {
    "CUDA_VERSION": 11070,
    "CUDART_VERSION": 11070,
    "CUDNN_VERSION": 8500,
    "CUB_VERSION": 101500,
    "CUBLAS_VERSION": 111003,
    "CUSOLVER_VERSION": 11400,
    "CUSPARSE_VERSION": 11704,
    "INTEL_MKL_VERSION": 20200000,
}
_MAC: dict[str, Value] = {
    **_each("AT_MKLDNN_ENABLED AT_MKL_ENABLED AT_CUDNN_ENABLED AT_MAGMA_ENABLED AT_CUSPARSELT_ENABLED", 0),
    **_each("USE_CUDA USE_FBGEMM USE_FLASH_ATTENTION USE_MEM_EFF_ATTENTION CPU_CAPABILITY_AVX2", False),
    **_each("USE_NCCL USE_CUDNN", False),
    **_each("USE_MPS AT_POCKETFFT_ENABLED", 1),
    "macos": 15.2,
}
# What the compiler itself defines, which no answer lists.
COMPILER_MACROS = {
    "__GNUC__": "11",
    "__cplusplus": "201703",
    "NDEBUG": "1",
    "_OPENMP": "201511",
    "__LINE__": "0",
    "__FILE__": '"0"',
}
PLATFORM_MACROS = {False: ("__linux__", "__x86_64__"), True: ("__APPLE__", "__MACH__", "__aarch64__")}
_SETTINGS: dict[str, Value] = {
    "compute_capability": 9.0,
    "multiprocessors": 132,
    "threads": 8,
    "vmap.batch_size": 8,
    "unknown_sizes_fit_32_bits": True,
    "has_gradients": True,
    **_each("grad_enabled mha.fastpath cudnn.enabled mkldnn.enabled nnpack.enabled cudnn.allow_tf32", True),
    **_each("flash_sdp mem_efficient_sdp math_sdp cudnn_sdp reduced_precision_reduction", True),
    **_each("deterministic cudnn.benchmark cudnn.deterministic matmul.allow_tf32 tunable_op", False),
    **_each("mkldnn.bf16 mkldnn.fp16 opt_einsum", False),
}
# By compute capability: threads on a multiprocessor, and the KiB of shared memory that a block may ask for.
_HARDWARE = {50: (2048, 48), 70: (2048, 96), 75: (1024, 64), 80: (2048, 163), 86: (1536, 99), 90: (2048, 227)}
ENVIRONMENT = Primitives()


def defaults(device: str, version: str | None = None) -> dict[str, Value]:
    return (
        _LINUX
        | (_OLD_LINUX if (version or "").startswith("1.") else {})
        | (_MAC if device == "mps" else {})
        | _SETTINGS
        | {"autocast.dtype": "bfloat16" if device == "cpu" else "float16"}
        | {BACKEND: DEFAULT_BACKENDS.get(device, "gloo")}
    )


def _assuming(name: str) -> Primitive:
    return lambda use, *_: use.machine.assume(name)


def _properties(use: Use, *_: Value) -> Instance:
    major, minor = divmod(round(10 * use.machine.assume("compute_capability")), 10)
    threads, shared = _HARDWARE[max(each for each in _HARDWARE if each <= max(10 * major + minor, 50))]
    return Instance(
        CppType("cudaDeviceProp"),
        major=major,
        minor=minor,
        multiProcessorCount=use.machine.assume("multiprocessors"),
        warpSize=32,
        maxThreadsPerBlock=1024,
        maxThreadsPerMultiProcessor=threads,
        sharedMemPerBlockOptin=shared * 1024,
        sharedMemPerMultiprocessor=(shared + (major >= 8)) * 1024,
        regsPerBlock=65536,
        regsPerMultiprocessor=65536,
        sharedMemPerBlock=48 * 1024,
        maxGridSize=Items((2**31 - 1, 65535, 65535)),
        maxThreadsDim=Items((1024, 1024, 64)),
    )


def _vector_width(use: Use, *given: Value) -> Value:
    """How many elements can be loaded at once, which only the addresses decide."""
    pointers = given[-1]
    offsets = [each.offset for each in (pointers if type(pointers) is Items else [pointers])]
    return 4 if all(offset % 64 == 0 for offset in offsets) else Unknown("the data's alignment")


def _empty_on_gpu(device: str, use: Use, sizes: Value, *given: Value) -> Value:
    """Given options, or else their parts one by one."""
    options = reduce(with_option, (each for each in given if plain(each) not in (None, False)), v.Options())
    strides = strides_for(plain(sizes), options.memory_format)
    return v.fresh(options.dtype or v.FLOAT, plain(sizes), device_named(device).type, strides)


def _is_macos(use: Use, least: Value = None) -> Value:
    version = ".".join(re.findall(r"\d+", v.name_of(least))) if least else "13"
    return use.machine.assume("macos") >= float(version)


_CONTEXT = {
    "userEnabledCuDNN": "cudnn.enabled",
    "userEnabledMkldnn": "mkldnn.enabled",
    "userEnabledNNPACK": "nnpack.enabled",
    "benchmarkCuDNN": "cudnn.benchmark",
    "deterministicCuDNN": "cudnn.deterministic",
    "deterministicAlgorithms deterministicMkldnn": "deterministic",
    "allowTF32CuDNN": "cudnn.allow_tf32",
    "allowTF32CuBLAS": "matmul.allow_tf32",
    "allowFP16ReductionCuBLAS allowBF16ReductionCuBLAS": "reduced_precision_reduction",
    "userEnabledFlashSDP": "flash_sdp",
    "userEnabledMemEfficientSDP": "mem_efficient_sdp",
    "userEnabledMathSDP": "math_sdp",
    "userEnabledCuDNNSDP": "cudnn_sdp",
    "hasMPS": "USE_MPS",
    "hasMKL": "AT_MKL_ENABLED",
    "hasMKLDNN": "AT_MKLDNN_ENABLED",
    "hasLAPACK": "AT_BUILD_WITH_LAPACK",
    "hasMAGMA": "AT_MAGMA_ENABLED",
    "hasCUDA hasCuSOLVER hasCuBLASLt": "USE_CUDA",
}
_HOOKS = {
    "compiledWithCuDNN hasCuDNN "
    "supportsDilatedConvolutionWithCuDNN "
    "supportsDepthwiseConvolutionWithCuDNN": "AT_CUDNN_ENABLED",
    "compiledWithMIOpen hasROCM": "AT_ROCM_ENABLED",
    "versionCuDNN": "CUDNN_VERSION",
    "versionCUDART": "CUDART_VERSION",
    "hasCUDA hasCuSOLVER hasCuBLASLt": "USE_CUDA",
    "hasMAGMA": "AT_MAGMA_ENABLED",
}
ENVIRONMENT.table("at::Context::", {names: _assuming(name) for names, name in _CONTEXT.items()})
ENVIRONMENT.table("at::CUDAHooksInterface::", {names: _assuming(name) for names, name in _HOOKS.items()})
# A described call is an eager one, on plain tensors.
_NEVER_TRUE = """
    at::in_parallel_region at::has_names at::impl::has_names at::functionalization::impl::isFunctionalTensor
    torch::jit::tracer::isTracing
    torch::check_has_torch_function torch::PythonArgs::has_torch_function
    c10::impl::dispatch_mode_enabled torch._C._has_torch_function torch._C._has_torch_function_unary
    torch._C._has_torch_function_variadic torch.overrides.has_torch_function
    torch.overrides.has_torch_function_unary torch.overrides.has_torch_function_variadic
    torch._jit_internal.is_scripting torch.jit._trace.is_tracing torch.compiler.is_compiling
"""
ENVIRONMENT.table(
    "",
    {
        "at::globalContext": lambda use: use.machine.context,  # its other settings are as declared
        "at::detail::getCUDAHooks": lambda use: Unknown(type=CppType("at::CUDAHooksInterface")),
        "at::cuda::device_count c10::cuda::device_count at::cuda::getNumGPUs": lambda use: 1,
        **{f"at::detail::empty_{gpu}": partial(_empty_on_gpu, gpu) for gpu in ("cuda", "mps")},
        "at::CUDAHooksInterface::supportsBFloat16ConvolutionWithCuDNNv8": lambda use: (
            use.machine.assume("compute_capability") >= 8
        ),
        "at::CUDAHooksInterface::batchnormMinEpsilonCuDNN": lambda use: 0.0,
        "at::Context::blasPreferredBackend": lambda use: Enumerator("at::BlasBackend", "Cublas"),
        "at::Context::linalgPreferredBackend": lambda use: Enumerator("at::LinalgBackend", "Default"),
        "at::Context::float32MatmulPrecision": lambda use: Enumerator(
            "at::Float32MatmulPrecision", "HIGH" if use.machine.assume("matmul.allow_tf32") else "HIGHEST"
        ),
        "at::cuda::getCurrentDeviceProperties at::cuda::getDeviceProperties": _properties,
        "c10::cuda::current_device at::cuda::current_device": lambda use: 0,
        "at::cuda::currentStreamCaptureStatus c10::cuda::currentStreamCaptureStatusMayInitCtx": lambda use: (
            Enumerator("c10::cuda::CaptureStatus", "None")
        ),
        "at::native::memory::can_vectorize_up_to at::native::memory::jitted_can_vectorize_up_to "
        "at::cuda::jit::can_vectorize_up_to": _vector_width,
        "at::mps::is_macos_13_or_newer": _is_macos,
        "at::cuda::warp_size": lambda use: 32,
        "at::cuda::tunable::getTuningContext": lambda use: Instance(
            CppType("at::cuda::tunable::TuningContext")
        ),
        "at::cuda::tunable::TuningContext::IsTunableOpEnabled": _assuming("tunable_op"),
        "fbgemm::is_radix_sort_accelerated_with_openmp": _assuming("AT_PARALLEL_OPENMP"),
        "at::namedinference::are_names_equal": lambda use, *_: True,
        "torch._C._get_cudnn_enabled": _assuming("cudnn.enabled"),
        "torch.backends.mha.get_fastpath_enabled": _assuming("mha.fastpath"),
        "torch.backends.opt_einsum.is_available": _assuming("opt_einsum"),
        "at::get_num_threads": _assuming("threads"),
        "c10::GradMode::is_enabled torch.is_grad_enabled": lambda use: use.machine.is_grad_enabled(),
        "torch.are_deterministic_algorithms_enabled": _assuming("deterministic"),
        "at::mkldnn_bf16_device_check": _assuming("mkldnn.bf16"),
        "at::mkldnn_fp16_device_check": _assuming("mkldnn.fp16"),
        "at::native::_nnpack_available": _assuming("AT_NNPACK_ENABLED"),
        "c10::utils::check_env c10::utils::get_env": lambda use, name: Maybe(),
        "c10::utils::has_env": lambda use, name: False,
        _NEVER_TRUE: lambda use, *_: False,
        "torch._C._get_tracing_state": lambda use: None,
    },
)
