"""Recordings written by hand, as a wheel's symbols would give them, joined to a tiny tree."""

import io
import json

import pytest

import tiny
from opwalk.api.running import join
from opwalk.base.recording import Recording
from opwalk.base.run import walk
from opwalk.binary.elf import ElfSymbol
from opwalk.features.live.calls import Event, build_calls
from opwalk.features.live.files import save
from opwalk.frameworks.pytorch.live import profiler_log
from opwalk.frameworks.pytorch.live.frames import TorchSymbolizer
from opwalk.view.run_text import run_text
from opwalk.view.terminal import Terminal

TREE = """
#- version.txt
1.2.3
#- native/native_functions.yaml
- func: mix(Tensor self) -> Tensor
  dispatch:
    CPU: mix
//- native/Work.h
namespace at::native {
void work(int n); void either(); void distant(); void elsewhere();
void helper(Body body); void in_lambda(); void optional();
}
//- native/Mix.cpp
#include <ATen/native/Work.h>
namespace at::native {
static void step(int n) { work(n); }
static void step(double x) { work(1); }
static void left() { either(); }
static void right() { either(); }
Tensor mix(const Tensor& self) {
  step(1);
  step(2.0);
  left();
  right();
  elsewhere();
  helper([&] { in_lambda(); });
  optional();
  return self;
}
}
//- native/Work.cpp
#include <ATen/native/Work.h>
namespace at::native {
void work(int n) {}
void either() {}
void distant() {}
void elsewhere() { distant(); }
void helper(Body body) { body(); }
void in_lambda() {}
#if !HAVE_LIBRARY
void optional() {}
#else
void optional() { work(3); }
#endif
}
"""
ADAPTER = "c10::impl::wrap_kernel_functor_unboxed_<c10::impl::detail::WrapFunctionIntoFunctor_<F> >::call(K*)"


def recorded(text, version="1.2.3+cpu"):
    """One call a line, indented by depth: a readable symbol, then `@` and its file if it is static."""
    symbolizer = TorchSymbolizer([], ["aten::mix", "aten::blend"])
    events, depth = [], 0
    for line in [*filter(str.strip, text.splitlines()), "end"]:
        indent = len(line) - len(line.lstrip())
        events += [Event(len(events), 0, "returned")] * (depth - indent)
        symbol, _, unit = line.strip().partition(" @")
        frame = symbolizer.describe(ElfSymbol(0, (symbol,), unit))
        events.append(Event(len(events), 0, "enter", frame))
        depth = indent + 1
    frames, calls = build_calls(events[:-1], len(events))
    return Recording("", "native", "torch", version, frames=frames, calls=calls)


def outline(run):
    def describe(step):
        verdict = {None: "", True: "", False: "unpredicted"}[step.predicted] if step.observed else "filled"
        parts = [f"{step.node.name}:{step.node.line}", step.key, verdict, step.count > 1 and f"x{step.count}"]
        return " ".join(filter(None, parts))

    return [
        " " * depth + describe(step) for depth, step in walk(run.roots, lambda step: not step.node.plumbing)
    ]


@pytest.mark.parametrize(
    ("below_mix", "expected"),
    [
        pytest.param(["step(double) @Mix.cpp"], ["step:4"], id="overload by parameter types"),
        pytest.param(["work(int)"], ["step:3 filled", " work:3"], id="inlined frame"),
        pytest.param(["either()"], ["either:4"], id="no guess between two inlined frames"),
        pytest.param(["distant()"], ["distant:5 unpredicted"], id="no inlining across files"),
        pytest.param(["unknown()"], ["unknown:None unpredicted"], id="not in the source"),
        pytest.param(["helper(Body)", " in_lambda()"], ["helper:7", " in_lambda:8"], id="lambda passed on"),
        pytest.param(
            ["helper(Body)", " either()"], ["helper:7", " either:4 unpredicted"], id="not passed on"
        ),
        pytest.param(
            ["optional()", " work(int)"], ["optional:12", " work:3"], id="arm of an #if by its calls"
        ),
        pytest.param(["left() @Mix.cpp", "right() @Mix.cpp"] * 3, ["left:5 x3", "right:6 x3"], id="loop"),
    ],
)
def test_hops(index, below_mix, expected):
    lines = ["mix(at::Tensor const&)", *(f" {line}" for line in below_mix)]
    text = "\n".join(line.replace(line.lstrip(), f"at::native::{line.lstrip()}") for line in lines)
    assert outline(index.join(recorded(text))) == ["mix:7", *(f" {line}" for line in expected)]


BLEND_ON_CPU = f"""
at::_ops::blend::call(at::Tensor const&, at::Tensor const&)
 {ADAPTER} @RegisterCPU_0.cpp
  at::native::blend(at::Tensor const&, at::Tensor const&)
   at::native::DispatchStubImpl::get_call_ptr(int)
   at::native::AVX2::blend_kernel(at::Tensor const&) @BlendKernel.cpp.AVX2.cpp
"""


def test_a_stub_is_filled_in_and_a_static_kernel_found_by_its_file(index_of):
    run = index_of(tiny.BLEND).join(recorded(BLEND_ON_CPU))
    assert outline(run) == ["aten::blend:1", " blend:4 CPU", "  blend_stub:3 filled", "   blend_kernel:3 CPU"]
    assert run.warnings == ()


def test_another_version_is_joined_with_a_warning(cli, blend_tree, tmp_path):
    save(recorded(BLEND_ON_CPU, "1.3.0a0+git12"), tmp_path / "run")
    result = cli("run", "--load", tmp_path / "run", "--src", blend_tree)
    assert "the source is version 1.2.3 but torch 1.3.0a0+git12 ran" in result.err
    assert "BlendKernel.cpp:3" in result.out


def test_with_no_source_a_torch_run_is_not_joined_to_the_engine(cli, tmp_path):
    save(recorded(BLEND_ON_CPU), tmp_path / "run")
    graph = cli("run", "--load", tmp_path / "run", "--format", "json").json()
    shown = [(node["qualified"], node["file"]) for node in graph["nodes"] if not node["plumbing"]]
    assert graph["trees"] == []
    assert shown == [("aten::blend", None), ("at::native::blend", None), ("at::native::blend_kernel", None)]


def profiled(tmp_path, *rows, plain=(None,)):
    events = [
        {"ph": "X", "tid": 1, "cat": c, "name": n, "ts": t, "dur": d, "args": a} for c, n, t, d, a in rows
    ]
    (tmp_path / "trace").write_text(json.dumps({"traceEvents": events}))
    frames, calls = build_calls(profiler_log.read_events(tmp_path / "trace", {}, plain), 99)
    return Recording("", "profiler", "torch", "1.2.3", frames=frames, calls=calls)


STUB_CALL = "blend_stub(self.device().type(), self);"
GUARDED = f"if (self.numel() > 0) {{\n    {STUB_CALL}\n  }}"


@pytest.mark.parametrize(
    ("body", "is_certain"),
    [
        (f"// no return here\n{STUB_CALL}", True),
        (GUARDED, False),
        (f"if (fast()) {{ vendor(); }} else {{ {STUB_CALL} }}", False),
        (f"if (small()) {{ if (fast()) {{ return self; }} }}\n{STUB_CALL}", False),
        (f"for (auto part : parts) {{ {STUB_CALL} }}", False),
    ],
)
def test_a_profiled_operator_gets_only_the_functions_that_must_have_run(index_of, tmp_path, body, is_certain):
    assert GUARDED in tiny.BLEND
    recording = profiled(tmp_path, ("cpu_op", "aten::smooth", 0, 9, {}), ("cpu_op", "aten::blend", 1, 5, {}))
    run = index_of(tiny.BLEND.replace(GUARDED, body)).join(recording)
    filled = [step.node.name for _, step in walk(run.roots) if not step.observed]
    assert filled == ["smooth", "blend", *(["blend_stub", "blend_kernel"] if is_certain else [])]


def test_no_kernel_is_filled_in_where_the_backend_is_in_doubt(index_of, tmp_path):
    rows = ("cpu_op", "aten::smooth", 0, 9, {}), ("cpu_op", "aten::blend", 1, 5, {})
    run = index_of(tiny.BLEND).join(profiled(tmp_path, *rows, plain=()))
    assert outline(run) == ["aten::smooth:5", " aten::blend:1"]


def test_no_function_is_guessed_between_two_profiled_operators(index_of, tmp_path):
    source = tiny.BLEND.replace(
        "Tensor smooth(const Tensor& self) {\n  return self.blend(self);",
        """Tensor near(const Tensor& self) { return self.blend(self); }
Tensor inner(const Tensor& self) { return self.blend(self); }
Tensor far(const Tensor& self) { return inner(self); }
Tensor smooth(const Tensor& self) {
  if (self.dim()) { return near(self); }
  return far(self);""",
    )
    recording = profiled(tmp_path, ("cpu_op", "aten::smooth", 0, 9, {}), ("cpu_op", "aten::blend", 1, 5, {}))
    assert [s.node.name for _, s in walk(index_of(source).join(recording).roots) if not s.observed] == [
        "blend",
        "smooth",
    ]


def test_a_gpu_kernel_is_listed_under_its_operator_with_its_source(index_of, tmp_path):
    launch = {"correlation": 7, "grid": [2, 1, 1], "block": [32, 1, 1]}
    recording = profiled(
        tmp_path,
        ("cpu_op", "aten::blend", 0, 9, {}),
        ("cuda_runtime", "cudaLaunchKernel", 2, 3, {"correlation": 7}),
        ("kernel", "void at::native::blend_elements<4>(float*)", 50, 1.5, launch),
    )
    run = index_of(tiny.BLEND).join(recording)
    assert outline(run)[1:] == [
        " blend:4 CUDA filled",
        "  blend_stub:3 filled",
        "   blend_kernel:6 CUDA filled",
        "    blend_elements:3",
    ]
    assert "grid 2×1×1, block 32×1×1, 1.5 µs" in run_text(run, Terminal(io.StringIO()))


def test_very_deep_recursion_and_hostile_names_are_shown_as_text():
    text = "\n".join(f"{' ' * depth}at::native::f{depth % 2}()" for depth in range(3000))
    recording = recorded(text)
    recording.frames[0] = recording.frames[0]._replace(name="f\x1b[2J", qualified="at::native::f\x1b[2J")
    assert len(run_text(join(recording), Terminal(io.StringIO())).splitlines()) < 210
    lines = run_text(join(recording), Terminal(io.StringIO()), unfold=True).splitlines()
    assert len(lines) == 3002
    assert max(map(len, lines)) < 120
    assert lines[1] == "f\\x1b[2J"
