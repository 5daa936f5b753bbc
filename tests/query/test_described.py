"""The answer to a described call: what it keeps, why, and how it refuses."""

import sys

import pytest

import opwalk
import tiny
from opwalk.syntax.cpp import lower_statements

TREE = """
#- native/native_functions.yaml
- func: mix(Tensor self, int rounds=1) -> Tensor
  variants: function, method
  dispatch:
    CPU: mix_cpu
    CUDA: mix_cuda
- func: attend(Tensor self) -> Tensor
- func: pack(Tensor self) -> Tensor
- func: many(Tensor self) -> Tensor
- func: t(Tensor(a) self) -> Tensor(a)
  variants: function, method
STEPS
//- native/Mix.cpp
namespace at::native {
Tensor t(const Tensor& self) { return self; }
template <typename F> void run_twice(const F& f) { f(); f(); }
void small(const Tensor& self) { cblas_saxpy(1); }
void large(const Tensor& self) { cblas_sgemm(1); }
bool is_ready(const Tensor& self) { return self.dim() > 0; }
Tensor mix_cpu(const Tensor& self, int64_t rounds) {
  TORCH_CHECK(is_ready(self), "expected at least 1 dimension, got ", self.dim());
  auto size = self.t().size(0);
  if (size <= 64) {
    run_twice([&] { small(self); });
  } else {
    large(self);
  }
#if AT_MKL_ENABLED()
  cblas_sdot(1);
#endif
  return self;
}
Tensor mix_cuda(const Tensor& self, int64_t rounds) { cublasSgemm(1); return self; }
Tensor pack(const Tensor& self) {
#ifdef USE_FBGEMM
  large(self);
#endif
  return self;
}
enum class Backend { fast, plain };
bool has_low_precision(const Tensor& self) {
  auto kind = self.scalar_type();
  if (kind != kHalf) {
    return false;
  }
  return true;
}
bool can_use_fast(const Tensor& self) { return self.dim() == 2 && has_low_precision(self); }
Backend select_backend(const Tensor& self) {
  if (can_use_fast(self)) {
    return Backend::fast;
  }
  return Backend::plain;
}
Tensor attend(const Tensor& self) {
  switch (select_backend(self)) {
    case Backend::fast:
      small(self);
      break;
    case Backend::plain:
      large(self);
      break;
  }
  return self;
}
Tensor many(const Tensor& self) {
CALLS
  return self;
}
BODIES
}
"""
STEPS = range(30)
TREE = (
    TREE.replace("STEPS", "".join(f"- func: step{n}(Tensor self) -> Tensor\n" for n in STEPS))
    .replace("CALLS", "".join(f"  at::step{n}(self);\n" for n in STEPS))
    .replace("BODIES", "".join(f"Tensor step{n}(const Tensor& x) {{ return at::mix(x); }}\n" for n in STEPS))
)


def hops(graph):
    return {(graph.nodes[edge.source].name, graph.nodes[edge.target].name): edge for edge in graph.edges}


def names(graph):
    return {node.name for node in graph.nodes.values()}


@pytest.mark.parametrize("text", ["x.mix(rounds)", "torch.Tensor.mix()", "torch.mix(...)", "x.mix(2)"])
def test_text_that_describes_nothing_is_a_name(index, text):
    graph = index.trace(text)
    assert graph.evaluated.arguments == "ordinary" and {"mix_cpu", "mix_cuda"} <= names(graph)


def test_only_work_is_kept_and_a_lambdas_calls_belong_to_its_author(index):
    graph = index.trace("torch.mix(f32[8])")
    assert not names(graph) & {"large", "mix_cuda", "is_ready", "run_twice", "aten::t"}
    assert hops(graph)["mix_cpu", "small"].because == "size <= 64 (8)"
    assert all(edge.certain for edge in graph.edges)
    assert (graph.raises, graph.result) == (None, ("float32", (8,)))


def test_an_open_fork_shows_both_sides_and_what_would_decide_it(index):
    graph = index.trace("torch.mix(f32[n])")
    found = hops(graph)
    assert found["mix_cpu", "small"].because == "if size <= 64; depends on n"
    assert found["mix_cpu", "large"].because == "unless size <= 64; depends on n"
    assert [found[hop].certain for hop in (("aten::mix", "mix_cpu"), ("large", "cblas_sgemm"))] == [
        True,
        False,
    ]
    assert graph.result == ("float32", None)


def test_a_failing_check_ends_the_route(index):
    graph = index.trace("torch.mix(f32[])")
    assert graph.raises == ("expected at least 1 dimension, got 0", 0, "aten/src/ATen/native/Mix.cpp", 8)
    assert tiny.main_route(graph)[-1] == "mix_cpu" and graph.result is None


@pytest.mark.parametrize(
    ("call", "given", "device"),
    [
        ("torch.join([torch.empty(2, device='cuda')], torch.empty(2, device='cuda'))", None, "cuda"),
        ("torch.join([f32[2]], torch.empty(2, device='cuda'))", None, "cpu"),
        ("f32[2].join([torch.empty(2, device='cuda')])", None, "cpu"),
        ("torch.join([], torch.empty(2, device='cuda'))", "cpu", "cpu"),
    ],
)
def test_a_call_that_puts_all_its_tensors_on_a_device_is_traced_for_it(index_of, call, given, device):
    index = index_of("""
#- native/native_functions.yaml
- func: empty.memory_format(SymInt[] size, *, Device? device=None) -> Tensor
- func: join(Tensor[] others, Tensor self) -> Tensor
  variants: function, method
""")
    assert index.trace(call, device=given).evaluated.device == device


def test_an_overload_that_was_not_chosen_is_no_other_way(index_of):
    index = index_of("""
#- native/native_functions.yaml
- func: pool.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dispatch:
    CPU: pool_out
- func: pool(Tensor self) -> Tensor
//- native/Pool.cpp
namespace at::native {
void general() { cblas_sgemm(1); }
Tensor& pool_out(const Tensor& self, Tensor& out) { general(); return out; }
Tensor pool(const Tensor& self) {
  if (self.dim() > 1) general();
  return self;
}
}
""")
    with pytest.raises(opwalk.NotFoundError, match=r"is not reached: self.dim\(\) <= 1") as refused:
        index.trace("torch.pool(f32[8])", to="general")
    assert refused.value.details == ()
    with pytest.raises(opwalk.NotFoundError, match="is not reached: the arguments select aten::pool"):
        index.trace("torch.pool(f32[8])", to="pool_out")


@pytest.mark.parametrize(
    ("switch", "taken", "refused"),
    [
        ("AT_DISPATCH_FLOATING_TYPES_AND_HALF(", "f16", "bf16"),
        ("AT_DISPATCH_FLOATING_TYPES_AND(at::kBFloat16, ", "bf16", "f16"),
        ("AT_DISPATCH_ALL_TYPES_AND2(at::ScalarType::Half, torch::kBool, ", "b8", "c64"),
        ("AT_DISPATCH_OF_ANOTHER_LIBRARY(", "c64", None),
    ],
)
def test_an_extension_alone_knows_the_standard_dtype_switches(index_of, switch, taken, refused):
    source = f"""
//- wave.cpp
at::Tensor wave(const at::Tensor& x) {{
  {switch}x.scalar_type(), "wave", [&] {{ cblas_saxpy(1); }});
  return x;
}}
TORCH_LIBRARY(sea, m) {{ m.def("wave(Tensor x) -> Tensor"); m.impl("wave", torch::kCPU, &wave); }}
"""
    index = index_of(None, source)
    assert index.trace(f"torch.ops.sea.wave({taken}[4])").raises is None
    if refused:
        assert '"wave" not implemented for' in index.trace(f"torch.ops.sea.wave({refused}[4])").raises.message


def test_a_call_that_only_views_shows_its_view(index):
    assert tiny.main_route(index.trace("f32[2, 3].t()"))[-2:] == ["aten::t", "t"]


def test_only_assumptions_on_the_route_are_listed_and_each_can_be_changed(index):
    assert index.trace("torch.mix(f32[8])", device="cuda").assumed == {}
    usual, changed = (
        index.trace("torch.mix(f32[8])", assume=each) for each in ({}, {"AT_MKL_ENABLED": "off"})
    )
    assert (usual.assumed, changed.assumed) == ({"AT_MKL_ENABLED": 1}, {"AT_MKL_ENABLED": 0})
    assert names(usual) - names(changed) == {"cblas_sdot"}


def test_a_macro_that_is_turned_off_is_undefined(index):
    assert "large" in names(index.trace("torch.pack(f32[8])"))
    assert "large" not in names(index.trace("torch.pack(f32[8])", assume={"USE_FBGEMM": False}))


def test_to_gives_the_route_even_to_what_is_usually_folded(index):
    assert tiny.main_route(index.trace("torch.mix(f32[8])", to="is_ready"))[-2:] == ["mix_cpu", "is_ready"]


@pytest.mark.parametrize(
    ("call", "target", "options", "reason"),
    [
        (
            "torch.mix(f32[8])",
            "cblas_sgemm",
            [],
            "size <= 64 (8), in mix_cpu  aten/src/ATen/native/Mix.cpp:10",
        ),
        ("torch.attend(f32[2, 2])", "small", [], "kind != kHalf (Float), in has_low_precision"),
        ("torch.attend(f16[2])", "small", [], "self.dim() != 2 (1), in can_use_fast"),
        ("torch.mix(f32[8])", "cublasSgemm", [], "mix_cpu serves CPU, and mix_cuda is for CUDA"),
        ("torch.mix(f32[()])", "small", [], "the call fails first (expected at least 1"),
        (
            "torch.mix(f32[8])",
            "cblas_sdot",
            ["--assume=AT_MKL_ENABLED=0"],
            "the assumed build does not meet #if",
        ),
        ("torch.mix(f32[8])", "select_backend", [], "nothing that runs leads to it"),
    ],
)
def test_why_not_names_the_innermost_condition(cli, root, call, target, options, reason):
    code, out, err = cli("trace", call, "--to", target, *options, "--src", root)
    assert (code, out) == (1, "") and err.startswith(f"opwalk: {target} is not reached: {reason}")


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["torch.mix(f32[8]"], 2, "'(' was never closed"),
        (["torch.mix(f32[8], 'a')"], 2, "aten::mix(Tensor self, int rounds=1)"),
        (["torch.mix(f23[8])"], 2, "f23 is no dtype"),
        (["torch.mix(f32(8, 2))"], 2, "square brackets: f32[8, 2]"),
        (["torch.mixx(f32[8])"], 1, "  torch.mix\n"),
        (["mix(f32[8])"], 2, "as in torch.mix"),
        (["small(f32[8])"], 2, "with its module, or as a tensor's method"),
        (["x.mix(f32[8])"], 2, "nothing is known of x"),
        (["torch.mix(f32[8])", "--backward"], 1, "records no derivative"),
        (["torch.mix(f32[8])", "--assume", "thread=1"], 2, " threads"),
        (["torch.mix(f32[8])", "--assume", "threads=many"], 2, "whole number"),
        (["torch.mix(f32[8])", "--assume", "deterministic=2"], 2, "true or false"),
        (["torch.mix(f32[8])", "--assume", "threads"], 2, "threads=VALUE"),
        (["torch.mix", "--assume", "thread=1"], 2, " threads"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(cli, root, words, code, cause):
    outcome = cli("trace", *words, "--src", root)
    assert (outcome.code, outcome.out) == (code, "") and cause in outcome.err


def test_the_text_is_a_tree_in_order_of_execution(cli, root):
    heading, *lines = cli("trace", "torch.mix(f32[8])", "--src", root).out.splitlines()
    assert heading.endswith("cpu (no --device given)")
    assert [" ".join(line.split()) for line in lines] == [
        "torch.mix → aten::mix → mix_cpu native/Mix.cpp:7",
        "┊ size <= 64 (8)",
        "├ small ×2 → cblas_saxpy [BLAS] native/Mix.cpp:4",
        "└ cblas_sdot [BLAS] native/Mix.cpp:16",
        "returns f32[8]",
        "assumes AT_MKL_ENABLED=1",
    ]


def test_a_long_composite_is_folded_to_one_screen_in_text_only(cli, root):
    words = ("trace", "torch.many(f32[8])", "--src", root)
    text = cli(*words).out
    assert len(text.splitlines()) <= 40 and max(map(len, text.splitlines()[1:])) <= 120
    assert all(f"aten::step{n} " in text for n in STEPS)
    assert len(cli(*words, "--all").out.splitlines()) > 100
    assert {f"step{n}" for n in STEPS} <= {
        node["name"] for node in cli(*words, "--format=json").json()["nodes"]
    }


@pytest.mark.parametrize(
    ("form", "doubt"), [("dot", "dashed"), ("mermaid", "-.->"), ("markdown", "depends on n")]
)
def test_other_formats_mark_open_forks_and_give_the_result(cli, root, form, doubt):
    text = cli("trace", "torch.mix(f32[n])", "--format", form, "--src", root).out
    assert doubt in text and "returns f32" in text


def test_a_long_body_keeps_its_text_after_the_time_to_parse_it(monkeypatch):
    first, *_ = lower_statements("use(x);" * 1000, 1).statements
    monkeypatch.setattr("time.thread_time", lambda: 1e12)
    assert first.text.startswith("use(x)")


def test_evaluating_leaves_the_programs_recursion_limit_as_it_was(root):
    with opwalk.open_index(root) as index:
        before = sys.getrecursionlimit()
        index.trace("torch.mix(f32[n])")
    assert sys.getrecursionlimit() == before < 5000


def test_a_vendors_call_is_the_same_node_as_in_the_index(index):
    route = index.trace("torch.mix(f32[8])", device="cuda", to="cublasSgemm")
    assert route.edges[-1].target == index.resolve("cublasSgemm")[0].id
