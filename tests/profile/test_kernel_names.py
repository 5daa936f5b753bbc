"""What a kernel's name says, however a tool prints it."""

import pytest

from opwalk.features.kernels.origins import Origins
from opwalk.frameworks.pytorch.kernels.rules import INDUCTOR, RULES
from traces import EACH


@pytest.fixture
def origin_of(index):
    return Origins(index._store, RULES).of


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("void at::native::(anonymous namespace)::softmax_rows(float*)", "softmax_rows"),
        ("_ZN2at6native12_GLOBAL__N_112softmax_rowsEPf", "softmax_rows"),
        ("softmax_rows", "softmax_rows"),
        ("void at::native::(anonymous namespace)::softmax_r...", "softmax_rows"),
        ("void at::older::softmax_rows<float>(float*)", "softmax_rows"),
        ("void theirs::softmax_rows(float*)", None),
        (EACH.format("PairFunctor<at::native::SumFunctor>"), "SumFunctor::operator()"),
        (EACH.format("PairFunctor<at::native::older::SumFunctor>"), "SumFunctor::operator()"),
        (EACH.format("gelu_cuda(at::Tensor const&)::{lambda(float)#1}"), "gelu_cuda"),
        (EACH.format("MeanOps"), "MeanOps"),
        # The wrapper is here, but not what it wraps.
        (EACH.format("PairFunctor<at::native::GoneFunctor>"), None),
    ],
)
def test_a_name_leads_to_the_code_that_does_the_work(origin_of, name, code):
    origin = origin_of(name)
    assert (origin.code and origin.code.qualified.removeprefix("at::native::")) == code
    assert origin.library is None


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("ampere_sgemm_128x64_tn", "cuBLAS"),
        ("ampere_fp16_s16816gemm_fp16_12...", "cuBLAS"),
        ("nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNT", "cuBLAS"),
        ("void cutlass::Kernel2<cutlass_80_simt_sgemm_64x64_8x5_nn_align1>(Params)", "cuBLAS"),
        ("void dot_kernel<float, 128, 0, cublasDotParams<float> >(cublasDotParams<float>)", "cuBLAS"),
        ("void cutlass::Kernel<cutlass_tensorop_f16_s16816fprop_optimized_f16>(Params)", "cuDNN"),
        ("sm90_xmma_dgrad_implicit_gemm_bf16bf16_bf16f32", "cuDNN"),
        ("volta_scudnn_128x64_relu_small_nn_v1", "cuDNN"),
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)", "NCCL"),
        ("void at_cuda_detail::cub::DeviceScanKernel<long>(long*)", "CUB"),
        ("Cijk_Alik_Bljk_BBS_BH_MT128x128x32.kd", "rocBLAS or hipBLASLt"),
        ("miopenSp3AsmConv_v30_3_1_gfx9_fp32_f2x3_stride1", "MIOpen"),
        ("void my_gemm<cutlass::half_t>(cutlass::half_t*)", None),
    ],
)
def test_a_vendors_kernel_names_its_library(origin_of, name, library):
    assert origin_of(name).library == library


@pytest.mark.parametrize(
    ("name", "fused"),
    [
        ("triton_poi_fused__to_copy_add_gelu_gelu_backward_4", "_to_copy add gelu gelu_backward"),
        ("triton_red_fused_mean_6_0d1d2", "mean"),
        ("cpp_fused_add_gelu_0", "add gelu"),
        ("triton_poi_fused_add_gelu...", "add"),
        ("triton_for_fused_0", ""),
    ],
)
def test_a_generated_kernel_names_the_operators_fused(origin_of, name, fused):
    origin = origin_of(name)
    assert (origin.library, origin.fused) == (INDUCTOR, tuple(f"aten::{word}" for word in fused.split()))


def test_words_that_name_no_operator_are_kept(origin_of):
    assert origin_of("triton_poi_fused_add_made_up_mean_1").fused == ("aten::add", "made_up", "aten::mean")
