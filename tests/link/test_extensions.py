"""The idioms of real extensions, each alone and joined to a framework."""

import pytest

from tiny import BLEND, check, main_route


@pytest.fixture(
    params=[None, f"{BLEND}#- torch/utils/cpp_extension.py\ndef load(): pass\n"], ids=["alone", "joined"]
)
def extension(request, index_of):
    return lambda source: index_of(request.param, source)


def test_pytorchs_operators_are_leaves_alone_and_lead_on_when_joined(index_of):
    source = """
        #- mine/__init__.py
        import torch
        def f(x):
            torch.ops.aten.smooth.default(x)
            torch.smooth(x)
            torch.ops.mine.g(x)
        //- csrc/g.cpp
        at::Tensor g(const at::Tensor& x) { return at::smooth(x); }
        TORCH_LIBRARY(mine, m) { m.def("g", &g); }
        """
    check(
        index_of(None, source),
        "mine.f",
        """
        mine.f __init__.py:2
          call aten::smooth (operator)
          call torch.smooth (external)
          call mine::g g.cpp:2
            dispatch CompositeImplicitAutograd g g.cpp:1
              call at::smooth (external)
        """,
    )
    check(
        index_of(BLEND, source),
        "mine::g",
        hops=3,
        expected="""
        mine::g g.cpp:2
          dispatch CompositeImplicitAutograd g g.cpp:1
            call aten::smooth native_functions.yaml:5
              dispatch CompositeImplicitAutograd smooth Blend.cpp:10
        """,
    )


def test_alone_the_main_route_is_to_the_extensions_own_kernel(index_of):
    source = """
        //- csrc/twice.cu
        __global__ void twice_kernel(float* data) {}
        at::Tensor twice_cuda(const at::Tensor& x) {
          at::Tensor result = at::empty(x.sizes(), x.options());
          twice_kernel<<<1, 32>>>(result.data_ptr<float>());
          return result;
        }
        """
    assert main_route(index_of(None, source).trace("twice_cuda")) == ["twice_cuda", "twice_kernel"]


def test_kernels_that_share_a_name_resolve_within_their_file(extension):
    index = extension("""
        //- csrc/nms.cpp
        TORCH_LIBRARY_FRAGMENT(vision, m) { m.def("vision::nms(Tensor b) -> Tensor"); }
        //- csrc/cpu/nms.cpp
        namespace { at::Tensor nms_kernel(const at::Tensor& b) { return b; } }
        TORCH_LIBRARY_IMPL(vision, CPU, m) { m.impl("vision::nms", TORCH_FN(nms_kernel)); }
        //- csrc/cuda/nms.cu
        namespace { at::Tensor nms_kernel(const at::Tensor& b) { return b; } }
        TORCH_LIBRARY_IMPL(vision, CUDA, m) { m.impl("nms", TORCH_FN(nms_kernel)); }
        #- vision/__init__.py
        def register_meta(name): pass
        @register_meta("nms")
        def meta_nms(b): pass
        """)
    check(
        index,
        "vision::nms",
        """
        vision::nms nms.cpp:1
          dispatch CPU nms_kernel nms.cpp:1
          dispatch CUDA nms_kernel nms.cu:1
          dispatch Fake vision.meta_nms __init__.py:3
        """,
    )


def test_a_legacy_chain_a_cpp_autograd_function_and_a_dispatch_macro_of_its_own(extension):
    index = extension("""
        //- csrc/reducer.h
        #define AT_DISPATCH_MODES(reduce, ...) [&] { switch (reduce) { case 0: return __VA_ARGS__(); } }()
        //- csrc/scatter.cpp
        #include "reducer.h"
        void update() {}
        class Sum : public torch::autograd::Function<Sum> {
          static Variable forward(AutogradContext* ctx, Variable src) {
            AT_DISPATCH_MODES(reduce, [&] { update(); });
          }
          static variable_list backward(AutogradContext* ctx, variable_list grads) { return grads; }
        };
        torch::Tensor scatter_sum(torch::Tensor src) { return Sum::apply(src); }
        static auto registry = torch::RegisterOperators()
                                   .op("scatter::other", &update)
                                   .op("scatter::sum", &scatter_sum);
        """)
    check(
        index,
        "scatter::sum",
        """
        scatter::sum scatter.cpp:12
          dispatch CompositeImplicitAutograd scatter_sum scatter.cpp:9
            call Sum::forward scatter.cpp:4
              call update scatter.cpp:2
              backward Sum::backward scatter.cpp:7
        """,
    )


def test_python_adds_fake_and_autograd_kernels_and_may_call_each_one_underscore(extension):
    index = extension("""
        //- mine/csrc/ops.cpp
        at::Tensor mul_cpu(const at::Tensor& a) { return a; }
        TORCH_LIBRARY(mine, m) { m.def("mul(Tensor a) -> Tensor"); m.def("add(Tensor a) -> Tensor"); }
        TORCH_LIBRARY_IMPL(mine, CPU, m) { m.impl("mul", &mul_cpu); }
        #- mine/__init__.py
        import torch
        @torch.library.register_fake("mine::mul")
        def _(a): pass
        @torch.library.register_fake("mine::add")
        def _(a): pass
        def _backward(ctx, grad): pass
        torch.library.register_autograd("mine::mul", _backward, setup_context=_)
        """)
    check(
        index,
        "mine::mul",
        """
        mine::mul ops.cpp:2
          dispatch Fake mine._ __init__.py:3
          backward mine._backward __init__.py:6
          dispatch Autograd mine._backward __init__.py:6
          dispatch CPU mul_cpu ops.cpp:1
        """,
    )


def test_a_backend_fills_the_frameworks_stubs_and_structured_kernels(index_of):
    framework = """
        #- native/native_functions.yaml
        - func: neg.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
          structured: True
          dispatch:
            XPU: neg_out_xpu
        - func: flip(Tensor self) -> Tensor
          dispatch:
            XPU, CUDA: flip_xpu
        //- native/Unary.h
        namespace at::native { DECLARE_DISPATCH(void (*)(), abs_stub); }
        """
    index = index_of(
        framework,
        """
        //- src/ATen/native/xpu/Unary.cpp
        #include <ATen/native/Unary.h>
        namespace at::native {
        template <typename K> static void sycl_kernel_submit(int range, K kernel) {}
        struct AbsFunctor { void operator()(sycl::nd_item<1> item) const {} };
        static void abs_kernel() { AbsFunctor functor; sycl_kernel_submit(1, functor); }
        REGISTER_XPU_DISPATCH(abs_stub, &abs_kernel);
        TORCH_IMPL_FUNC(neg_out_xpu)(const Tensor& self, const Tensor& out) {}
        Tensor flip_xpu(const Tensor& self) { return self; }
        }
        """,
    )
    check(
        index,
        "abs_stub",
        """
        abs_stub Unary.h:1
          dispatch XPU abs_kernel Unary.cpp:5
            reference AbsFunctor::operator() Unary.cpp:4
            call sycl_kernel_submit Unary.cpp:3
        """,
    )
    for operator, expected in (("neg.out", ("neg_out_xpu", 7)), ("flip", ("flip_xpu", 8))):
        rows = index.table(operator)[0].rows
        assert [(row.kernel.name, row.kernel.line) for row in rows if row.key == "XPU"] == [expected]
    assert [row.kernel.kind for row in rows if row.key == "CUDA"] == ["unresolved"]


def test_a_schema_in_python_or_in_a_stringised_macro_meets_its_kernel(extension):
    index = extension("""
        #- ao/__init__.py
        import torch
        lib = torch.library.Library("ao", "FRAGMENT")
        lib.define("pack.python(Tensor w) -> Tensor")
        def register_custom_op(name):
            def decorator(function):
                return torch.library.register_fake(f"{name}")(function)
            return decorator
        @register_custom_op("ao::pack.python")
        def _(w): pass
        //- csrc/pack.cpp
        template <int bits> Tensor pack(Tensor w) { return w; }
        #define DEFINE_OP(bits) m.def("pack.in" #bits "bits(Tensor w) -> Tensor")
        #define DEFINE_IMPL(bits) m.impl("pack.in" #bits "bits", &pack<bits>)
        TORCH_LIBRARY_FRAGMENT(ao, m) { DEFINE_OP(4); }
        TORCH_LIBRARY_IMPL(ao, CPU, m) { DEFINE_IMPL(4); m.impl("ao::pack.python", &pack<8>); }
        """)
    check(
        index,
        "ao::pack",
        """
        ao::pack.python __init__.py:3
          dispatch Fake ao._ __init__.py:9
          dispatch CPU pack pack.cpp:1
        ao::pack.in4bits pack.cpp:4
          dispatch CPU pack pack.cpp:1
        """,
    )


def test_a_tensor_subclass_implements_operators_with_triton_kernels(extension):
    index = extension("""
        #- ao/__init__.py
        import torch, triton
        from torch.library import wrap_triton
        aten = torch.ops.aten
        implements = Quantized.implements
        @triton.autotune(configs=[])
        @triton.jit
        def kernel(pointer): pass
        @implements([aten.smooth.default])
        def smooth(func, types, args, kwargs):
            kernel[(1,)](args[0])
            wrap_triton(kernel)[(1,)](args[0])
        """)
    edges = [(e.kind, e.key, e.line) for e in index._store.edges() if e.tree == len(index.trees) - 1]
    assert {("dispatch", "Subclass", 8), ("launch", None, 10), ("launch", None, 11)} <= set(edges)
    assert index.show("ao.kernel")[0].node.kind == "kernel"


def test_a_pybind_module_named_by_macros_behind_an_aliased_custom_op(extension):
    index = extension("""
        #- flash/__init__.py
        import math, torch
        import flash_2_cuda as gpu
        if torch.__version__ >= "2.4":
            _wrapper = torch.library.custom_op
        else:
            _wrapper = no_wrapper
        @_wrapper("flash::forward", mutates_args=(), device_types="cuda")
        def forward(q):
            math.fwd(q)
            return gpu.fwd(q)
        //- csrc/config.h
        #ifndef FLASH_NAMESPACE
        #define FLASH_NAMESPACE flash
        #endif
        //- csrc/api.cu
        #include "config.h"
        namespace FLASH_NAMESPACE {
        template <bool causal> __global__ void fwd_kernel(int n) {}
        void mha_fwd(int n) {
          auto kernel = &fwd_kernel<true>;
          kernel<<<1, 128>>>(n);
        }
        }
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("fwd", &FLASH_NAMESPACE::mha_fwd, "Forward"); }
        """)
    check(
        index,
        "flash::forward",
        """
        flash::forward __init__.py:7
          dispatch CUDA flash.forward __init__.py:8
            call fwd api.cu:9
              bind mha_fwd api.cu:4
                reference fwd_kernel api.cu:3
                launch fwd_kernel api.cu:3
        """,
    )


def test_a_module_compiled_on_import_is_a_pybind_module(extension):
    index = extension("""
        #- lltm.py
        from torch.utils.cpp_extension import load
        compiled = load(name="lltm_cpp", sources=["lltm.cpp"])
        def run(x):
            return compiled.forward(x)
        //- lltm.cpp
        void lltm_forward(at::Tensor x) { at::smooth(x); }
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &lltm_forward); }
        """)
    check(
        index,
        "lltm.run",
        hops=2,
        expected="""
        lltm.run lltm.py:3
          call forward lltm.cpp:2
            bind lltm_forward lltm.cpp:1
        """,
    )


def test_a_cute_kernel_is_launched_by_a_method(extension):
    index = extension("""
        #- flash/__init__.py
        import torch
        import cutlass.cute as cute
        class Forward:
            @cute.jit
            def __call__(self, q):
                self.kernel(q).launch(grid=[1])
            @cute.kernel
            def kernel(self, q): pass
        def attend(q):
            torch.smooth(q)
            if q.is_new:
                forward = Forward()
            else:
                forward = Older()
            cute.compile(forward, q)
        """)
    check(
        index,
        "flash.Forward.__call__",
        """
        flash.Forward.__call__ __init__.py:5
          launch flash.Forward.kernel __init__.py:8
        """,
    )
    assert [node.name for node in index._store.nodes("kernel") if node.file.endswith(".py")] == [
        "flash.Forward.kernel"
    ]
    assert index.trace("flash.attend", to="flash.Forward.kernel").edges


def test_a_wrapper_macro_a_split_schema_and_a_kernel_in_another_file(extension):
    index = extension("""
        //- csrc/registration.h
        #define TORCH_LIBRARY_EXPAND(NAME, MODULE) TORCH_LIBRARY(NAME, MODULE)
        //- csrc/ops.h
        void silu(torch::Tensor& out);
        //- csrc/activation.cu
        void silu(torch::Tensor& out) {}
        //- csrc/bindings.cpp
        #include "ops.h"
        #include "registration.h"
        TORCH_LIBRARY_EXPAND(TORCH_EXTENSION_NAME, ops) {
          ops.def("silu(Tensor! out,"
                  "     int n) -> ()");
          ops.impl("silu", torch::kCUDA, &silu);
        }
        TORCH_LIBRARY_EXPAND(CONCAT(TORCH_EXTENSION_NAME, _cache), ops) { ops.def("swap() -> ()"); }
        STABLE_TORCH_LIBRARY_FRAGMENT(_C, ops) { ops.def("gelu(Tensor! out) -> ()"); }
        #- serve/__init__.py
        import torch
        def f(out):
            torch.ops._C.gelu(out)
            torch.ops._C.silu(out)
            torch.ops._C_cache.swap()
        """)
    check(
        index,
        "serve.f",
        """
        serve.f __init__.py:2
          call _C::gelu bindings.cpp:9
          call _C::silu bindings.cpp:4
            dispatch CUDA silu activation.cu:1
          call _C_cache::swap bindings.cpp:8
        """,
    )
