"""`opwalk coverage`: the status of each operator, and whether a recorded run would work."""

import pytest

import opwalk
import tiny
from opwalk.base.recording import Call, Ending, Frame, Method, Recording

TREE = """
#- native/native_functions.yaml
- func: base(Tensor self) -> Tensor
  dispatch:
    CPU: base_cpu
- func: rare(Tensor self) -> Tensor
  dispatch:
    CPU: rare_cpu
- func: everywhere(Tensor self) -> Tensor
  dispatch:
    CPU, CUDA, MPS: everywhere
- func: built(Tensor self) -> Tensor
- func: sometimes(Tensor self) -> Tensor
- func: conv(Tensor self) -> Tensor
- func: cudnn_conv(Tensor self) -> Tensor
  dispatch:
    CUDA: cudnn_conv
- func: values(Tensor self) -> Tensor
  dispatch:
    SparseCPU: everywhere
- func: slow_conv(Tensor self) -> Tensor
  dispatch:
    CPU: slow_conv
//- native/Ops.cpp
namespace at::native {
Tensor base_cpu(const Tensor& self) { return self; }
Tensor rare_cpu(const Tensor& self) { return self; }
Tensor everywhere(const Tensor& self) { return at::rare(self); }
Tensor built(const Tensor& self) { return at::base(self); }
Tensor sometimes(const Tensor& self) {
  if (self.dim() == 7) { return at::rare(self); }
  return self;
}
Tensor cudnn_conv(const Tensor& self) { return self; }
Tensor slow_conv(const Tensor& self) { return self; }
Tensor conv(const Tensor& self) {
  switch (select_backend(self)) {
    case Backend::Cudnn: return at::cudnn_conv(self);
    case Backend::Slow: return at::slow_conv(self);
  }
}
}
"""
BACKEND = """
//- ATen/native/Backend.template
at::Tensor my_base(const at::Tensor& self) { return self; }
void on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) { at::native::cpu_fallback(op, stack); }
void refuse(const c10::OperatorHandle& op, torch::jit::Stack* stack) { TORCH_CHECK(false, "no"); }
TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("base", &my_base);
  std::vector<std::string> on_host = {"rare", "slow_conv"};
  for (auto& name : on_host) { m.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<&on_cpu>()); }
}
TORCH_LIBRARY_IMPL(_, PrivateUse1, m) { m.fallback(torch::CppFunction::makeFromBoxedFunction<&FALLBACK>()); }
"""


def by_name(coverage):
    return {each.operator.name.removeprefix("aten::"): each for each in coverage.operators}


def recording(*chains):
    """Each chain is operators that call one another, such as `built>base`."""
    made = Recording("", Method.NATIVE, "torch")
    for start, chain in zip(range(0, 100, 10), chains, strict=False):
        for depth, name in enumerate(chain.split(">")):
            qualified, at = name if "::" in name else f"aten::{name}", len(made.calls)
            is_step = "Backward" in name
            made.frames.append(
                Frame("derivative", name, name) if is_step else Frame("operator", qualified, qualified)
            )
            made.calls.append(
                Call(
                    at,
                    at - 1 if depth else None,
                    0,
                    start + depth,
                    start + 9 - depth,
                    Ending.RETURNED,
                    False,
                    "",
                )
            )
    return made


def test_missing_operators_come_first_by_how_many_public_names_need_them(index):
    coverage = index.coverage("cuda:0")
    assert coverage.totals == {"native": 2, "composite": 3, "fallback": 0, "missing": 4}
    missing = [(name, each.needed_by) for name, each in by_name(coverage).items()][:3]
    assert missing == [("base", 2), ("rare", 1), ("slow_conv", 1)]
    assert {name: each.needs for name, each in by_name(coverage).items() if each.needs} == {
        "built": ("aten::base",)
    }


def test_what_a_usual_device_or_only_a_library_does_without_comes_last(cli, tmp_path):
    library = """
//- torch/csrc/Collectives.cpp
at::Tensor share(const at::Tensor& self) { return self; }
TORCH_LIBRARY(c10d, m) { m.def("share(Tensor self) -> Tensor"); }
TORCH_LIBRARY_IMPL(c10d, CPU, m) { m.impl("share", &share); }
TORCH_LIBRARY_IMPL(c10d, CUDA, m) { m.impl("share", &share); }
"""
    tree = tiny.write_framework(tmp_path, TREE.replace("CPU: rare_cpu", "CPU, CUDA: rare_cpu") + library)
    listed = cli("coverage", "--device", "mps", "--src", tree, "--format", "json").json()["operators"]
    missing = [(each["operator"], each["specialised"]) for each in listed if each["status"] == "missing"]
    assert missing[:2] == [("aten::rare", False), ("aten::base", True)] and ("c10d::share", True) in missing
    assert "most needed first: 1\n" in cli("coverage", "--device", "mps", "--src", tree).out


@pytest.mark.parametrize(("fallback", "rest"), [("on_cpu", "fallback"), ("refuse", "missing")])
def test_a_backend_in_another_tree_and_a_fallback_that_only_raises(index_of, fallback, rest):
    found = by_name(index_of(TREE, BACKEND.replace("FALLBACK", fallback)).coverage("privateuse1"))
    statuses = [found[name].status for name in ("base", "rare", "slow_conv", "built", "everywhere")]
    assert statuses == ["native", "fallback", "fallback", "composite", rest] and not found["built"].needs


@pytest.mark.parametrize(
    ("chains", "device", "runs", "listed"),
    [
        (["everywhere>rare"], "cuda", True, "everywhere"),  # the CPU's kernel made the inner call
        (["built"], "cuda", False, "base built"),
        (["sometimes"], "cuda", True, "sometimes"),
        (["sometimes>rare"], "cuda", False, "rare sometimes"),
        (["conv>slow_conv"], "cuda", True, "conv"),
        (["conv>slow_conv"], "cpu", True, "conv slow_conv"),
        (["conv>slow_conv"], "mps", None, "slow_conv conv"),
        (["conv>slow_conv", "SlowConvBackward0>rare"], "cuda", True, "conv"),
        (["conv>slow_conv", "OtherBackward0>rare"], "cuda", False, "rare conv"),
        (["values"], "cpu", True, "values"),
        (["values"], "cuda", False, "values"),
        (["other::op", "everywhere"], "cuda", None, "everywhere"),
    ],
)
def test_whether_a_recorded_run_would_work(index, chains, device, runs, listed):
    coverage = index.coverage(device, recording=recording(*chains))
    assert (coverage.runs, list(by_name(coverage))) == (runs, listed.split())


def test_the_command_fails_for_a_model_that_would_not_run(cli, root, tmp_path):
    from opwalk.api.running import save_recording

    save_recording(recording("built>base"), tmp_path / "run.json")
    outcome = cli("coverage", tmp_path / "run.json", "--device", "cuda", "--src", root)
    assert outcome.code == 1 and "No: cuda lacks" in outcome.out and "needs aten::base" in outcome.out
    assert cli(
        "coverage", tmp_path / "run.json", "--device", "cpu", "--src", root, "--format", "json"
    ).json()["runs"]


def test_bad_input_is_refused_by_name(cli, root, index, tmp_path):
    assert "unknown device 'tpu'" in cli("coverage", "--device", "tpu", "--src", root).err
    assert "absent.json" in cli("coverage", tmp_path / "absent.json", "--device", "cpu", "--src", root).err
    with pytest.raises(opwalk.InputError, match="holds no calls of operators"):
        index.coverage("cpu", recording=recording())
