"""From a kernel function to the code that does the work."""

from tiny import check


def test_a_functor_belongs_to_the_function_that_passes_it_even_inside_a_dtype_switch(index_of):
    index = index_of("""
        //- native/cuda/Loops.cuh
        template <typename F> __global__ void elementwise(F f) { f(0); }
        template <typename F> void gpu_kernel(F f) { elementwise<F><<<blocks(), 128, 0>>>(f); }
        //- native/cuda/Abs.cu
        #include <ATen/native/cuda/Loops.cuh>
        template <typename T> struct AbsFunctor { __device__ T operator()(T a) const { return a; } };
        void abs_kernel() {
          AT_DISPATCH_ALL_TYPES(dtype, "abs", [&]() { gpu_kernel(AbsFunctor<scalar_t>()); });
        }
        """)
    check(
        index,
        "abs_kernel",
        """
        abs_kernel Abs.cu:3
          reference AbsFunctor::operator() Abs.cu:2
          call gpu_kernel Loops.cuh:2
            launch elementwise Loops.cuh:1
        """,
    )


def test_each_case_of_a_dtype_switch_is_read(index_of):
    index = index_of("""
        //- native/cpu/Abs.cpp
        static void on_floats() {}
        static void on_bools() {}
        static void on_any() {}
        void abs_kernel() {
          AT_DISPATCH_SWITCH(dtype, "abs",
            AT_DISPATCH_CASE_FLOATING_TYPES([&] { on_floats(); })
            AT_DISPATCH_CASE(kBool, [&] { on_bools(); }));
          AT_DISPATCH_V2(dtype, "abs", AT_WRAP([&] { on_any(); }), AT_EXPAND(AT_ALL_TYPES));
        }
        """)
    check(
        index,
        "abs_kernel",
        """
        abs_kernel Abs.cpp:4
          call on_floats Abs.cpp:1
          call on_bools Abs.cpp:2
          call on_any Abs.cpp:3
        """,
    )


def test_jiterator_source_is_a_string_and_both_builds_are_kept(index_of):
    index = index_of("""
        //- native/cuda/Abs.cu
        void helper() {}
        void jitted_gpu_kernel(const char* code) {}
        void gpu_kernel() {}
        void abs_kernel() {
        #if AT_USE_JITERATOR()
          static const auto code = jiterator_stringify(template <typename T> T f(T x) { return helper(); });
          jitted_gpu_kernel(code);
        #else
          gpu_kernel();
        #endif
        }
        """)
    check(
        index,
        "abs_kernel",
        guards=True,
        expected="""
        abs_kernel Abs.cu:4
          call jitted_gpu_kernel Abs.cu:2  [#if AT_USE_JITERATOR()]
          call gpu_kernel Abs.cu:3  [#if !AT_USE_JITERATOR()]
        """,
    )


def test_a_metal_shader_is_named_by_a_string(index_of):
    index = index_of("""
        //- native/mps/operations/Abs.mm
        static void abs_kernel() {
          @autoreleasepool {
            auto state = lib.getPipelineStateForFunc("abs_float");
            [encoder setComputePipelineState:state];
          }
        }
        """)
    check(
        index,
        "abs_kernel",
        """
        abs_kernel Abs.mm:1
          launch abs_float (external)
          call setComputePipelineState (external)
        """,
    )


def test_a_device_hook_leads_to_the_backends_override(index_of):
    index = index_of("""
        //- aten/src/ATen/detail/Hooks.h
        namespace at {
        struct HooksInterface { virtual long version() const { return 0; } };
        inline const HooksInterface& getHooks() { return *hooks; }
        }
        //- aten/src/ATen/cuda/detail/CUDAHooks.cpp
        #include <ATen/detail/Hooks.h>
        namespace at::cuda {
        struct CUDAHooks : public at::HooksInterface { long version() const override { return 9; } };
        }
        //- native/Conv.cpp
        #include <ATen/detail/Hooks.h>
        void choose() { at::getHooks().version(); }
        """)
    check(
        index,
        "choose",
        """
        choose Conv.cpp:2
          call getHooks Hooks.h:3
          call HooksInterface::version Hooks.h:2
          call (inferred) CUDAHooks::version CUDAHooks.cpp:3
        """,
    )


def test_vendor_calls_are_leaves_inside_checks_and_specializations(index_of):
    index = index_of("""
        //- aten/src/ATen/cuda/Blas.cpp
        extern "C" void dgetrf_(int* m);
        void cublasOfOurOwn() {}
        template <typename T> void gemm() {}
        template <> void gemm<float>() { TORCH_CUDABLAS_CHECK(cublasSgemm(handle)); }
        void solve(int* m) {
          gemm<float>();
          cublasOfOurOwn();
          AT_CUDNN_CHECK(cudnnConvolutionForward(handle));
          magma_dgesv(m);
          dgetrf_(m);
          ideep::matmul_forward::compute(m);
        }
        """)
    check(
        index,
        "solve",
        """
        solve Blas.cpp:5
          call gemm Blas.cpp:4
            call cublasSgemm (external)
          call cublasOfOurOwn Blas.cpp:2
          call cudnnConvolutionForward (external)
          call magma_dgesv (external)
          call dgetrf_ (external)
          call ideep::matmul_forward::compute (external)
        """,
    )
    libraries = {node.signature for node in index._store.nodes("external")}
    assert libraries == {"cuBLAS", "cuDNN", "MAGMA", "BLAS/LAPACK", "oneDNN"}


def test_every_arm_of_a_run_time_choice_is_kept_with_its_condition(index_of):
    index = index_of("""
        //- native/Conv.cpp
        void with_cudnn() {}
        void slow() {}
        void convolution(Backend backend, bool empty) {
          if (empty) return;
          switch (backend) {
            case Backend::Cudnn: with_cudnn(); break;
            case Backend::Slow: slow(); break;
          }
        }
        """)
    check(
        index,
        "convolution",
        guards=True,
        expected="""
        convolution Conv.cpp:3
          call with_cudnn Conv.cpp:1  [!(empty) && backend == Backend::Cudnn]
          call slow Conv.cpp:2  [!(empty) && backend == Backend::Slow]
        """,
    )
