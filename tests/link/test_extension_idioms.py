"""Each idiom of a real extension, as the index links it and as a call is evaluated through it."""

from textwrap import dedent

import pytest

from tiny import BLEND, links, main_route

# `ext.go` and `ext.other` each launch a kernel of their own.
EXTENSION = """
//- ext.cu
__global__ void go_kernel() {}
__global__ void other_kernel() {}
void run(at::Tensor x) { go_kernel<<<1, 1>>>(); }
void run_other(at::Tensor x) { other_kernel<<<1, 1>>>(); }
extern "C" void crun(float* x) { go_kernel<<<1, 1>>>(); }
extern "C" void cother(float* x) { other_kernel<<<1, 1>>>(); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("go", &run); m.def("other", &run_other); }
TORCH_LIBRARY(my, m) { m.def("go(Tensor x) -> ()"); }
TORCH_LIBRARY_IMPL(my, CUDA, m) { m.impl("go", &run); }
#- app.py
import ctypes, functools, importlib, torch
import ext
"""
GO, BOTH = {"go_kernel"}, {"go_kernel", "other_kernel"}
# The code, and the kernels that the index finds below `f`. A float tensor reaches only `go_kernel`.
PYTHON = {
    "ctypes": ("lib = ctypes.CDLL('a.so')\ndef f(x): lib.crun(ctypes.c_void_p(x.data_ptr()))", GO),
    "a variable": (
        """
        lib = ctypes.cdll.LoadLibrary('a.so')
        def f(x):
            if x.dtype == torch.float32:
                fn = lib.crun
            else:
                fn = lib.cother
            fn(x.data_ptr())
        """,
        BOTH,
    ),
    "a table": ("T = {torch.float32: ext.go, torch.half: ext.other}\ndef f(x): T[x.dtype](x)", BOTH),
    "a table of tuples": ("T = {'a': (ext.other, ext.go)}\ndef f(x): T.get('a')[1](x)", BOTH),
    "a wrapped library": (
        """
        class Library:
            def __init__(self): self._lib = ctypes.CDLL('a.so')
            def __getattr__(self, name): return getattr(self._lib, name)
        def load(): return Library()
        lib = load()
        def f(x): lib.crun(x.data_ptr())
        """,
        GO,
    ),
    "a stopgap under else": (
        """
        if found():
            def f(x): ext.go(x)
        else:
            def f(x): raise RuntimeError('not built')
        """,
        GO,
    ),
    "a def in both arms": (
        """
        if torch.version.hip is None:
            def g(x): ext.go(x)
        else:
            def g(x): ext.other(x)
        def f(x): g(x)
        """,
        BOTH,
    ),
    "kept on self, then passed": (
        """
        def apply(op, *rest): op(*rest)
        class Step:
            def __init__(self): self.op = ext.go
            def __call__(self, x): apply(self.op, x)
        def f(x): Step()(x)
        """,
        GO,
    ),
    "importlib into a global": (
        """
        e = None
        def start():
            global e
            e = importlib.import_module('ext')
        def f(x): e.go(x)
        """,
        GO,
    ),
    "an override": (
        """
        class Base:
            def step(self, x): self.update(x)
            def update(self, x): raise NotImplementedError
        class Sub(Base):
            def update(self, x): ext.go(x)
        class Other(Base):
            def update(self, x): ext.other(x)
        def f(x): Sub().step(x)
        """,
        BOTH,
    ),
    "an operator from a helper": (
        """
        def op(n): return getattr(torch.ops.my, n)
        class Go: OP = op('go')
        def f(x): Go.OP(x)
        """,
        GO,
    ),
    "a class picked by a conditional": (
        """
        class A:
            def run(self, x): ext.go(x)
        class B:
            def run(self, x): ext.other(x)
        def f(x): (A if x.dim() == 1 else B)().run(x)
        """,
        BOTH,
    ),
    "partial": ("g = functools.partial(ext.go)\ndef f(x): g(x)", GO),
    "an autograd Function": (
        """
        class Go(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x): ext.go(x)
        f = Go.apply
        """,
        GO,
    ),
    "a Function with its context apart": (
        """
        class Go(torch.autograd.Function):
            @staticmethod
            def forward(x): ext.go(x)
            @staticmethod
            def setup_context(ctx, inputs, output): pass
        def f(x): Go.apply(x)
        """,
        GO,
    ),
    "custom_op": (
        """
        @torch.library.custom_op('app::go', mutates_args=())
        def go(x: torch.Tensor) -> None: ext.go(x)
        def f(x): go(x)
        """,
        GO,
    ),
    "views without PyTorch": (
        """
        def f(x):
            y = torch.empty((2, *x.shape), device=x.device).to(torch.half).transpose(0, 1)[1:].contiguous()
            (ext.go if y.shape == (3, 2) and y.dtype == torch.half and y.is_cuda else ext.other)(y)
        """,
        BOTH,
    ),
}
LAUNCHES = "__global__ void go_kernel() {}\n__global__ void other_kernel() {}\n"
BIND = '\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("go", &run); }\n'
CALLER = "#- app.py\nimport ext\ndef f(x): ext.go(x)\n"
SWITCH = """
#define SWITCH(test, NAME, ...) [&] { if (test) { constexpr bool NAME = true; return __VA_ARGS__(); } \\
  else { constexpr bool NAME = false; return __VA_ARGS__(); } }()
"""


def linked(index, start):
    lines = [line.split() for line in links(index, start).splitlines()]
    return {words[-2] for words in lines if words[0] == "launch"}


def launched(index, call, **options):
    graph = index.trace(call, device="cuda", **options)
    return {node.name for node in graph.nodes.values() if node.kind == "kernel"}


@pytest.mark.parametrize("idiom", PYTHON)
def test_python(index_of, idiom):
    code, candidates = PYTHON[idiom]
    index = index_of(None, EXTENSION + dedent(code))
    assert linked(index, "app.f") == candidates
    assert launched(index, "app.f(f32[4])") == GO


def test_an_unknown_key_may_mean_any_function_of_a_table(index_of):
    index = index_of(None, EXTENSION + PYTHON["a table"][0])
    assert launched(index, "app.f(f32[4].to(dtype=d))") == BOTH
    assert "(ambiguous) go" in links(index, "app.f")


def test_a_table_that_is_filled_later_is_not_taken_for_empty(index_of):
    code = "T = {}\nT['a'] = ext.go\ndef f(x):\n    if T.get('a') is None: raise KeyError('a')\n    T['a'](x)"
    index = index_of(None, EXTENSION + code)
    assert linked(index, "app.f") == GO
    assert index.trace("app.f(f32[4])", device="cuda").raises is None


def two_modules(script):
    sources = [
        f"//- {name}.cu\n__global__ void {name}_kernel() {{}}\n"
        f"static void run(at::Tensor x) {{ {name}_kernel<<<1, 1>>>(); }}{BIND}"
        for name in "ab"
    ]
    return "".join(sources) + "#- app.py\nimport ext_b\ndef f(x): ext_b.go(x)\n" + script


@pytest.mark.parametrize(
    "script",
    [
        "#- setup.py\nCUDAExtension('ext_a', ['a.cu'])\nCUDAExtension('ext_b', ['b.cu'])",
        "#- CMakeLists.txt\npybind11_add_module(ext_a a.cu)\npybind11_add_module(ext_b b.cu)",
    ],
)
def test_the_build_keeps_equal_names_apart(index_of, script):
    index = index_of(None, two_modules(script))
    assert links(index, "app.f", hops=1) == "app.f app.py:2\n  call ext_b.go b.cu:3"
    assert launched(index, "app.f(f32[4])") == {"b_kernel"}


def test_without_a_build_equal_names_are_ambiguous(index_of):
    index = index_of(None, two_modules(""))
    assert links(index, "app.f", hops=1).count("(ambiguous)") == 2
    assert launched(index, "app.f(f32[4])") == {"a_kernel", "b_kernel"}


def test_another_packages_name_is_not_taken_for_a_module_that_is_built_here(index_of):
    index = index_of(
        None, two_modules("#- setup.py\nsetup(ext_modules=[CUDAExtension('x', ['a.cu', 'b.cu'])])")
    )
    assert linked(index, "app.f") == set()


def test_load_names_its_sources(index_of):
    loading = "#- jit.py\nfrom torch.utils.cpp_extension import load\n"
    loading += "m = load(name='j', sources=[here + '/a.cu'])\n"
    index = index_of(None, two_modules(loading + "def f(x): m.go(x)"))
    assert linked(index, "jit.f") == launched(index, "jit.f(f32[4])") == {"a_kernel"}


def test_load_inline_is_read_from_its_strings(index_of):
    source = '''
    #- app.py
    from torch.utils.cpp_extension import load_inline
    cuda = """
    __global__ void go_kernel() {}
    __global__ void other_kernel() {}
    void go(torch::Tensor x) {
      if (x.dim() == 1) go_kernel<<<1, 1>>>(); else other_kernel<<<1, 1>>>();
    }
    """
    m = load_inline("j", "void go(torch::Tensor x);", cuda_sources=[cuda], functions=["go"])
    def f(x): m.go(x)
    '''
    index = index_of(None, source)
    assert "launch go_kernel app.py:3" in links(index, "app.f")
    assert launched(index, "app.f(f32[4])") == GO


def test_triton(index_of):
    source = """
    #- app.py
    import torch, triton
    @triton.jit
    def small(x): pass
    @triton.jit
    def large(x): pass
    tuned = triton.autotune(configs=[], key=[])(large)
    def f(x):
        kernel = small if x.numel() < 10 else tuned
        kernel[(1,)](x)
    """
    index = index_of(None, source)
    assert linked(index, "app.f") == {"app.small", "app.large"}
    assert launched(index, "app.f(f32[4])") == {"app.small"}
    assert launched(index, "app.f(f32[40])") == {"app.large"}


def test_many_specializations(index_of):
    files = [
        f'//- k{n}.cu\n#include "run.h"\n__global__ void k{n}() {{}}\n'
        f"template<> void run_<{n}>(int* p) {{ k{n}<<<1, 1>>>(); }}\n"
        for n in range(14)
    ]
    cases = " else ".join(
        f"if (x.size(0) == {n}) {{ constexpr int N = {n}; run_<N>(nullptr); }}" for n in range(14)
    )
    api = f'//- api.cpp\n#include "run.h"\nvoid run(at::Tensor x) {{ {cases} }}{BIND}'
    index = index_of(None, "//- run.h\ntemplate<int N> void run_(int* p);\n" + "".join(files) + api + CALLER)
    assert linked(index, "app.f") == launched(index, "app.f(f32[n])") == {f"k{n}" for n in range(14)}
    assert launched(index, "app.f(f32[3])") == {"k3"}
    assert "specialized for <3>" in [edge.because for edge in index.trace("app.f(f32[3])").edges]


def test_nested_switches_on_unknown_values_are_not_run_for_each_outcome(index_of, monkeypatch):
    monkeypatch.setattr("opwalk.base.limits.EVALUATION_STEPS", 600)
    body = "if constexpr (F0) go_kernel<<<1, 1>>>(); else other_kernel<<<1, 1>>>();"
    for n in range(7):
        body = f"SWITCH(x.size({n}) > 1, F{n}, [&] {{ {body} }});"
    index = index_of(None, f"//- a.cu\n{LAUNCHES}{SWITCH}void run(at::Tensor x) {{ {body} }}{BIND}{CALLER}")
    unknown = "app.f(f32[n, n, n, n, n, n, n])"
    assert not any("steps" in note for note in index.trace(unknown, device="cuda").notes)
    assert launched(index, unknown) == BOTH
    assert launched(index, "app.f(f32[2, 1, 1, 1, 1, 1, 1])") == GO


def test_a_dtype_switch_is_understood_without_its_definition(index_of):
    run = """
    template <class T>
    void launch() { if (sizeof(T) == 2) other_kernel<<<1, 1>>>(); else go_kernel<<<1, 1>>>(); }
    void run(at::Tensor x) {
      AT_DISPATCH_FLOATING_TYPES_AND(at::kHalf, x.scalar_type(), "run", [&] { launch<scalar_t>(); });
    }"""
    index = index_of(None, f"//- a.cu\n{LAUNCHES}{run}{BIND}{CALLER}")
    assert launched(index, "app.f(f32[4])") == GO


def test_the_build_is_for_the_device(index_of):
    run = "void run(at::Tensor x) {\n#if defined(WITH_CUDA) && FAST\ngo_kernel<<<1, 1>>>();\n#endif\n}"
    script = (
        "#- setup.py\nsetup(ext_modules=[CUDAExtension('ext', ['a.cu'], define_macros=[('FAST', '1')])])\n"
    )
    assert launched(index_of(None, f"//- a.cu\n{LAUNCHES}{run}{BIND}{CALLER}{script}"), "app.f(f32[4])") == GO


def test_a_function_of_cpp_autograd(index_of):
    run = """
    struct Go : torch::autograd::Function<Go> {
      static void forward(torch::autograd::AutogradContext* ctx, at::Tensor x) {
        if (x.dim() == 1) go_kernel<<<1, 1>>>(); else other_kernel<<<1, 1>>>();
      }
    };
    void run(at::Tensor x) { Go::apply(x); }"""
    assert launched(index_of(None, f"//- a.cu\n{LAUNCHES}{run}{BIND}{CALLER}"), "app.f(f32[4])") == GO


def test_a_launch_is_not_of_a_static_member_of_the_same_name(index_of):
    code = """
    //- a.cu
    template <class T> __global__ void k(int* p) {}
    struct Op {
      static __device__ void k(int* p) {}
      static void start(int* p) { k<Op><<<1, 1>>>(p); }
    };
    template <class T> void launch(int* p) { k<T><<<1, 1>>>(p); }
    void run(at::Tensor x) { launch<Op>(nullptr); Op::start(nullptr); }
    """
    index = index_of(None, dedent(code) + BIND + CALLER)
    assert [line.strip() for line in links(index, "run").splitlines() if "launch k" in line] == [
        "launch k a.cu:1"
    ] * 2
    assert launched(index, "app.f(f32[4])") == {"k"}


@pytest.mark.parametrize("where", ["//- a.cu\n", '//- p.h\n{}//- a.cu\n#include "p.h"\n', "//- p.h\n"])
def test_an_empty_macro_before_a_qualified_call(index_of, where):
    define = "#ifdef WRAPPED\n#define PREFIX wrapped::\n#else\n#define PREFIX\n#endif\n"
    head = where.format(define) if "{}" in where else where + define if "a.cu" in where else "//- a.cu\n"
    run = "void run(int* p) { CUDA_CHECK(PREFIX cub::DeviceScan::InclusiveSum(p)); }"
    assert "cub::DeviceScan::InclusiveSum" in links(index_of(None, head + run + BIND), "run")


def test_a_long_else_if_chain_is_read(index_of):
    arms = " else ".join(f"if (n == {n}) {{ go_kernel<<<1, 1>>>(); }}" for n in range(300))
    index = index_of(None, f"//- a.cu\n{LAUNCHES}void run(int n) {{ {arms} }}{BIND}{CALLER}")
    assert index.contents().warnings == []
    assert linked(index, "app.f") == launched(index, "app.f(299)") == GO


def test_a_project_with_only_ctypes_is_a_tree(index_of):
    source = (
        "//- a.c\nvoid crun(float* p) {}\n#- app.py\nimport ctypes\ndef f(): ctypes.CDLL('a.so').crun(0)\n"
    )
    assert links(index_of(None, source), "app.f") == "app.f app.py:2\n  call crun a.c:1"


def main_of(index, name, **options):
    graph = index.trace(name, device="cuda", **options)
    return main_route(graph), " ".join(graph.notes)


@pytest.mark.parametrize(
    ("call", "lost", "why"),
    [
        ("invokers.invoke(x)", "invokers.invoke", "pkg.invokers.invoke has no source here"),
        ("getattr(ext, kind)(x)", "getattr(…)", "its name is computed"),
        (
            "importlib.import_module(kind).start(x)",
            "importlib.import_module(…).start",
            "its name is computed",
        ),
    ],
)
def test_a_lost_trail_ends_the_route_and_no_side_call_takes_its_place(index_of, call, lost, why):
    code = "#- pkg/__init__.py\nimport ext, importlib\nfrom . import invokers\n"
    code += f"def f(x, kind):\n    ext.go(x)\n    return {call}\n"
    route, notes = main_of(index_of(None, EXTENSION + code), "pkg.f")
    assert route == ["pkg.f", lost] and why in notes


def test_an_extensions_own_work_comes_before_pytorchs(index_of):
    code = """
    import einops, elsewhere
    def own(x: torch.Tensor):
        ext.go(x)
        return einops.rearrange(torch.blend(x, x), "a -> a")
    def borrowed(x: torch.Tensor):
        elsewhere.scan(x)
        return torch.blend(x, x)
    """
    index = index_of(BLEND, EXTENSION + dedent(code))
    assert main_of(index, "app.own") == (["app.own", "go", "run", "go_kernel"], "")
    route, notes = main_of(index, "app.borrowed")
    assert route[-1] == "elsewhere.scan" and "elsewhere is not in these trees" in notes


def test_a_name_also_shows_the_kernels_that_its_options_select(index_of):
    index = index_of(None, EXTENSION + "def f(x, kind='a'): (ext.go if kind == 'a' else ext.other)(x)")
    graph = index.trace("app.f", device="cuda")
    assert main_route(graph)[-1] == "go_kernel"
    assert [graph.nodes[e.target].name for e in graph.edges if e.because == "with other arguments"] == [
        "other"
    ]
    assert launched(index, "app.f(f32[4])") == GO


def test_an_inherited_method_calls_the_override_of_the_class_that_was_named(index_of):
    assert launched(index_of(None, EXTENSION + dedent(PYTHON["an override"][0])), "app.Sub.step") == GO


def test_backward_is_given_what_forward_saved(index_of):
    code = """
    class Go(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x
        @staticmethod
        def backward(ctx, grad):
            (ext.go if ctx.saved_tensors[0].dim() == 1 else ext.other)(grad)
    def f(x): return Go.apply(x)
    """
    index = index_of(None, EXTENSION + dedent(code))
    assert launched(index, "app.f(f32[4])", backward=True) == GO
    assert launched(index, "app.f", backward=True) == BOTH


def test_arguments_of_unknown_number_still_reach_the_callee(index_of):
    code = "def apply(op, rest): op(1, *rest)\ndef f(x): apply(ext.go, x.tolist())"
    assert launched(index_of(None, EXTENSION + code), "app.f(f32[4])") == GO


def test_a_header_runs_the_functor_that_it_is_given_as_a_template(index_of):
    source = """
    //- pick.h
    template <template <int> class Kernel, int N>
    struct Pick {
      static void run(int n) { if (n == N) Kernel<N>::run(); else Pick<Kernel, N + 1>::run(n); }
    };
    //- a.cu
    #include "pick.h"
    __global__ void go_kernel() {}
    template <int N> struct Go { static void run() { go_kernel<<<1, 1>>>(); } };
    void run(at::Tensor x) { Pick<Go, 0>::run(x.dim()); }
    """
    index = index_of(None, dedent(source) + BIND + CALLER)
    assert launched(index, "app.f(f32[4, 4])") == launched(index, "app.f") == GO


def test_a_backend_that_declares_an_operator_again_is_followed_once(index_of):
    backend = """
    #- yaml/native/native_functions.yaml
    - func: blend(Tensor self, Tensor other) -> Tensor
      variants: function, method
      dispatch:
        XPU: blend_xpu
    //- Blend.cpp
    namespace at::native { Tensor blend_xpu(const Tensor& self, const Tensor& other) { return self; } }
    """
    graph = index_of(BLEND, backend).trace("torch.blend(f32[2], f32[2])", device="xpu")
    assert main_route(graph)[-1] == "blend_xpu" and all(edge.certain for edge in graph.edges)
