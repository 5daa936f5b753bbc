"""Engine behaviour that only a C++ program can reach."""

from pathlib import Path

from opwalk.api import running
from opwalk.base.recording import Request

EMULATION = Path(__file__).parents[2] / "engine/emulation/include"


def record(tmp_path, text, **options):
    (tmp_path / "program.cpp").write_text(text)
    return running.record(Request(file=tmp_path / "program.cpp", **options))


def test_a_caught_error_leaves_no_open_frame_and_no_cuda_error_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("CPATH", str(EMULATION))
    text = """
#include <c10/cuda/CUDAGuard.h>
void fail() { C10_CUDA_CHECK(cudaSetDevice(99)); }
void attempt() { fail(); }
void launch() { torch::ones({2}, torch::kCUDA); }
int main() {
  for (int round = 0; round < 2; ++round) {
    try { attempt(); } catch (const c10::Error&) {}
  }
  launch();
}"""
    recording = record(tmp_path, text, handles=False)
    assert recording.status == "finished"
    names = [recording.frames[call.frame].name for call in recording.calls]
    assert [
        (names[call.parent], name)
        for call, name in zip(recording.calls, names, strict=True)
        if name in ("attempt", "fail", "launch")
    ] == [*[("main", "attempt"), ("attempt", "fail")] * 2, ("main", "launch")]


def test_handles_show_a_view_whose_gradient_is_unknown(tmp_path):
    text = """
auto x = torch::ones({2}, torch::requires_grad());
c10::NoGradGuard guard;
auto view = x.alias();
view.mul_(3);
"""
    recording = record(tmp_path, text, handles=True)
    assert recording.status == "finished"
    assert "Invalid" in {tensor.grad_fn for step in recording.handles.steps for tensor in step.tensors}
