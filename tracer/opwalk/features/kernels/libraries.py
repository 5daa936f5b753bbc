"""Vendors' kernels, which have no source here, by their names."""

import re

_GPU = r"(?:maxwell|pascal|volta|turing|ampere|ada|hopper|blackwell|sm\d+)"
# Searched for in the kernel's own name, and in that of a CUTLASS kernel's first argument. The first wins.
_LIBRARIES = (
    ("NCCL", r"^nccl[A-Z]"),
    ("RCCL", r"^(rccl|msccl)"),
    ("rocBLAS or hipBLASLt", r"(^|_)Cijk_|^(rocblas|hipblas)"),
    ("rocSOLVER", r"^rocsolver"),
    ("rocSPARSE", r"^rocsparse"),
    ("rocFFT", r"^fft_rtc_|^rocfft"),
    ("rocPRIM", r"^(rocprim|hipcub)::"),
    ("Composable Kernel", r"^ck(_tile)?::"),
    ("AITER", r"^aiter::"),
    ("HIP runtime", r"^__amd_rocclr_"),
    (
        "MIOpen",
        r"(?i:^miopen)|^(naive_conv_|igemm_(fwd|bwd|wrw)_|SubTensorOpWith|batched_transpose_\d|Im\dd2Col"
        r"|Col2Im\dd|Op\ddTensor|OpTensor|mloPooling|sp3AsmConv|gfx\d+_fp\d+_)",
    ),
    (
        "cuDNN",
        rf"cudnn|^({_GPU}|xmma|cutlass).*(fprop|dgrad|wgrad|implicit_gemm)|^cask_|^DSE::"
        r"|^(implicit|explicit|precomputed)_convolve|^(dgrad|wgrad)(2d)?_|^convolve_common_engine|^winograd"
        r"|^(nchwToNhwc|nhwcToNchw|nchwAddPadding|nhwcAddPadding|nhwcToFoldedNhwc|foldedNhwcToNhwc)Kernel"
        r"|^fft[123]d_[rc]2[rc]|^flip_filter|^pointwise_mult_and_sum_complex|^tensorTransformGeneric"
        r"|^conv2d_(grouped_direct|c1_k1)|^bn_[fb]w_|^(nhwc_batch_norm::)?batchnorm_[fb]wtr"
        r"|^(RNN|LSTM|GRU|GENERIC)_(blockPersist|elementWise)|^elemWiseRNNcell",
    ),
    ("cuSPARSE", r"(?i:cusparse)|^(csr|coo)(mv|mm)|^load_balancing_kernel"),
    (
        "cuBLAS",
        rf"cublas|^nvjet_|^{_GPU}_\w*gem[mv]|^cutlass(3x_sm|_)\d+_\w*gemm|^(internal::)?gemvx::"
        r"|^(gemv(2[NT]|NSP)|gemm(SN_[NT]{2}|k1)|splitKreduce|reduce_1Block)_kernel|^epilogue::impl::"
        r"|^[sdczh]gemm_(\d|largek)|^magma_[sdcz]gemmEx_kernel|^(batch_)?trs[mv]_\w*kernel",
    ),
    ("cuSOLVER", r"(?i:cusolver)|^(getrf|potrf|geqr2|gesvd|syev[dj])\w*$"),
    ("cuFFT", r"(?i:cufft)|^(regular|vector)_fft|^[sd]pRadix\d+|^[sd]pVector\d+"),
    ("MAGMA", r"^magma"),
    ("CUB", r"(^|::)cub::"),
    ("Thrust", r"^thrust::"),
    ("CUTLASS", r"^cutlass"),
    ("FBGEMM", r"^fbgemm(_gpu)?::|^(split|dense)_embedding_\w*codegen_"),
    ("Transformer Engine", r"^transformer_engine::"),
    ("FlashAttention", r"^flash::|^flash_[fb]wd_"),
    ("FlashInfer", r"^flashinfer::"),
    ("vLLM", r"^vllm::"),
    ("TensorRT-LLM", r"^tensorrt_llm::"),
)
# A kernel with a plain name may still take a library's own types.
_TYPES = (("cuBLAS", r"\bcublas[A-Z]\w+<"), ("cuDNN", r"\bcudnn[A-Z]\w+|\bcudnn::"))
_FIRST_ARGUMENT = re.compile(r"\bcutlass::\w+<(cutlass\w+)")


def instance_in(text: str) -> str | None:
    """CUTLASS has one kernel for all, whose first argument says what it computes."""
    found = _FIRST_ARGUMENT.search(text)
    return found[1] if found else None


def library_of(name: str, text: str) -> str | None:
    """`name` is the kernel's qualified name, and `text` all that was printed of it."""
    name = instance_in(text) or name
    by_name = (library for library, pattern in _LIBRARIES if re.search(pattern, name))
    by_type = (library for library, pattern in _TYPES if re.search(pattern, text))
    return next(by_name, None) or next(by_type, None)
