"""Stubs, and kernels registered by hand."""

import pytest

from tiny import check

STUB = """
        //- native/Unary.h
        namespace at::native { DECLARE_DISPATCH(void (*)(), abs_stub); }"""
SCHEMA = """
        #- native/native_functions.yaml
        - func: abs(Tensor self) -> Tensor
          manual_kernel_registration: True"""


def test_three_things_of_one_name_stay_apart(index_of):
    index = index_of("""
        //- native/Copy.h
        namespace at::native { DECLARE_DISPATCH(copy_fn, copy_stub); }
        //- native/Blas.h
        namespace at::native::cpublas { DECLARE_DISPATCH(copy_fn, copy_stub); }
        //- native/Copy.cpp
        #include <ATen/native/Copy.h>
        namespace at::native {
        void copy() { copy_stub(kCPU); }
        namespace cpublas { void blas_copy() { copy_stub(kCPU); } }
        }
        //- native/cpu/Padding.cpp
        namespace at::native {
        static inline void copy_stub(int n) {}
        void pad() { copy_stub(1); }
        }
        """)
    check(index, "copy", "copy Copy.cpp:3\n  call copy_stub Copy.h:1")
    check(index, "blas_copy", "blas_copy Copy.cpp:4\n  call copy_stub Blas.h:1")
    check(index, "pad", "pad Padding.cpp:3\n  call copy_stub Padding.cpp:2")


def test_a_stub_passed_as_a_value_is_an_edge_from_the_function_that_passes_it(index_of):
    index = index_of(f"""{STUB}
        //- native/Unary.cpp
        #include <ATen/native/Unary.h>
        namespace at::native {{
        template <typename Stub> static void unary(Stub& stub) {{ stub(kCPU); }}
        void abs_out() {{ unary(abs_stub); }}
        }}
        """)
    check(
        index,
        "abs_out",
        """
        abs_out Unary.cpp:4
          reference abs_stub Unary.h:1
          call unary Unary.cpp:3
        """,
    )


@pytest.mark.parametrize(
    ("file", "registration", "key"),
    [
        ("cpu/Abs.cpp", "REGISTER_DISPATCH(abs_stub, &kernel)", "CPU"),
        ("cuda/Abs.cu", "REGISTER_DISPATCH(abs_stub, &kernel);", "CUDA"),
        ("mps/Abs.mm", "REGISTER_DISPATCH(abs_stub, kernel)", "MPS"),
        ("Abs.cpp", "REGISTER_CUDA_DISPATCH(abs_stub, &kernel)", "CUDA"),
        ("Abs.cpp", "REGISTER_ALL_CPU_DISPATCH(abs_stub, &kernel)", "CPU"),
        ("Abs.cpp", "REGISTER_ARCH_DISPATCH(abs_stub, DEFAULT, &kernel)", "CPU"),
        ("Abs.cpp", "REGISTER_SVE256_DISPATCH(abs_stub, &kernel)", "CPU"),
        ("cpu/Abs.cpp", "ALSO_REGISTER_AVX512_DISPATCH(abs_stub, &kernel)", "CPU"),
        ("Abs.cpp", "REGISTER_PRIVATEUSE1_DISPATCH(abs_stub, &kernel)", "PrivateUse1"),
        ("Abs.cpp", "REGISTER_NO_CPU_DISPATCH(abs_stub)", None),
        ("cpu/Abs.cpp", "REGISTER_NO_AVX512_DISPATCH(abs_stub);", None),
        ("cpu/Abs.cpp", "PASTED(abs)", "CPU"),
    ],
)
def test_a_stubs_device_comes_from_the_macro_or_else_the_file(index_of, file, registration, key):
    index = index_of(f"""{STUB}
        //- native/{file}
        #define PASTED(op) REGISTER_DISPATCH(op##_stub, &kernel)
        namespace at::native {{
        static void kernel() {{}}
        {registration}
        }}
        """)
    edge = f"\n  dispatch {key} kernel {file.rpartition('/')[2]}:3" if key else ""
    check(index, "abs_stub", f"abs_stub Unary.h:1{edge}")


def test_a_route_skips_the_loader_of_a_lazy_library(index_of):
    index = index_of(f"""{STUB}
        //- native/cuda/Lazy.cpp
        #include <ATen/native/Unary.h>
        namespace at::native {{
        static void lazy_abs() {{ load_library(); abs_stub(kCUDA); }}
        REGISTER_CUDA_DISPATCH(abs_stub, &lazy_abs)
        }}
        //- native/cuda/linalg/Real.cpp
        namespace at::native {{
        static void real_abs() {{}}
        REGISTER_CUDA_DISPATCH(abs_stub, &real_abs)
        }}
        """)
    assert [n.name for n in index.trace("abs_stub", device="cuda").nodes.values()] == ["abs_stub", "real_abs"]


def test_a_library_block_supplies_namespace_key_and_variable(index_of):
    index = index_of("""
        //- native/quantized/Library.cpp
        TORCH_LIBRARY(quantized, m) {
          m.def(TORCH_SELECTIVE_SCHEMA("quantized::relu(Tensor qx, "
                                       "bool inplace) -> Tensor"));
        }
        TORCH_LIBRARY_FRAGMENT(quantized, more) { more.def("relu.six(Tensor qx) -> Tensor"); }
        //- native/quantized/cpu/Relu.cpp
        namespace {
        struct Relu { static Tensor run(Tensor qx, bool inplace) { return qx; } };
        void shared() {}
        TORCH_LIBRARY_IMPL(quantized, QuantizedCPU, lib) {
          lib.impl(TORCH_SELECTIVE_NAME("quantized::relu"), TORCH_FN(Relu::run));
          lib.impl("relu.six", [](Tensor qx) { shared(); });
        }
        }
        """)
    check(
        index,
        "quantized::relu",
        """
        quantized::relu Library.cpp:2
          dispatch QuantizedCPU Relu::run Relu.cpp:2
        quantized::relu.six Library.cpp:5
          dispatch QuantizedCPU lambda for quantized::relu.six Relu.cpp:6
            call shared Relu.cpp:3
        """,
    )


def test_a_stable_library_reads_the_same(index_of):
    index = index_of("""
        //- native/Stable.cpp
        Tensor twice(Tensor x) { return x; }
        STABLE_TORCH_LIBRARY(mine, m) { m.def("twice(Tensor x) -> Tensor"); }
        STABLE_TORCH_LIBRARY_IMPL(mine, CUDA, m) { m.impl("twice", TORCH_BOX(&twice)); }
        """)
    check(index, "mine::twice", "mine::twice Stable.cpp:2\n  dispatch CUDA twice Stable.cpp:1")


def test_a_fallback_covers_a_key_and_a_fallthrough_is_no_kernel(index_of):
    index = index_of(f"""{SCHEMA}
        //- aten/src/ATen/Fallback.cpp
        static void on_cpu(const OperatorHandle& op, Stack* stack) {{}}
        TORCH_LIBRARY_IMPL(_, MPS, m) {{ m.fallback(torch::CppFunction::makeFromBoxedFunction<&on_cpu>()); }}
        TORCH_LIBRARY_IMPL(aten, Conjugate, m) {{ m.impl("abs", torch::CppFunction::makeFallthrough()); }}
        """)
    rows = {row.key: row for row in index.table("abs")[0].rows}
    assert (rows["MPS"].reason, rows["MPS"].kernel.name) == ("fallback", "on_cpu")
    assert rows["Conjugate"].kernel.kind == "fallthrough"
    assert rows["CPU"].reason == "none"


def test_a_headers_macro_may_hide_the_impl_call(index_of):
    index = index_of(f"""{SCHEMA}
        //- aten/src/ATen/functorch/Helper.h
        #define VMAP_SUPPORT(op, rule) m.impl(#op, rule);
        //- aten/src/ATen/functorch/Rules.cpp
        #include <ATen/functorch/Helper.h>
        static Tensor abs_rule(const Tensor& self) {{ return self; }}
        TORCH_LIBRARY_IMPL(aten, FuncTorchBatched, m) {{ VMAP_SUPPORT(abs, abs_rule); }}
        """)
    check(
        index,
        "aten::abs",
        """
        aten::abs native_functions.yaml:1
          dispatch FuncTorchBatched abs_rule Rules.cpp:2
        """,
    )
