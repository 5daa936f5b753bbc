"""`opwalk run snippet.cpp`, through the command line, with the real compiler and engine."""

import json
from pathlib import Path

import pytest

from opwalk.cli import main
from opwalk.frameworks.pytorch.live.handles import compiler

SNIPPETS = Path(__file__).parents[2] / "fixtures/snippets"
EVERYDAY_CPP = """
#include <map>
torch::Tensor global = torch::zeros({1});
struct Layer {
  torch::Tensor weight;
  int flag : 1;
  Layer(torch::Tensor given) : weight(std::move(given)) {}
  void scale(double by) { weight *= by; }
};
constexpr int twice(int n) { return 2 * n; }
template <typename T> T same(T value) { return value; }
int main() {
  torch::Tensor t = torch::tensor({1.0, 2.0}), u(t);
  Layer layer{same(t)};
  if (auto twin = t.clone(); twin.defined()) twin += 1;
  layer.scale(twice(2));
  std::vector<torch::Tensor> v{t};
  torch::Tensor& first = v[0];
  v.push_back(t.cuda());
  for (auto each : v)
    if (each.is_cuda()) each += 1; else continue;
  std::map<int, std::optional<torch::Tensor>> nested{{7, t}};
  auto [key, value] = *nested.begin();
  auto drop = [&](torch::Tensor given) { u = given; };
  switch (key) { case 7: drop(global); break; default: break; }
  do t = t.contiguous(); while (false);
  std::string text = "no tensor";
}
"""


@pytest.fixture
def run(capfd):
    def invoke(*words):
        code = main(["run", *map(str, words)])
        return code, *capfd.readouterr()

    return invoke


@pytest.fixture
def write(tmp_path):
    def saved(text, encoding="utf-8"):
        path = tmp_path / "my snippet é.cpp"
        path.write_bytes(text.encode(encoding))
        return path

    return saved


@pytest.fixture
def follow(run):
    def steps_of(path, *flags, code=0):
        result = run(path, "--handles", "--format", "json", *flags)
        assert result[0] == code, result[2]
        return json.loads(result[1])["handles"]["steps"]

    return steps_of


def at(steps, source):
    return [step for step in steps if step["source"].startswith(source)]


def held(steps, source):
    """Each variable's tensor once the statement has run."""
    return {name: tensor for tensor in at(steps, source)[-1]["tensors"] for name in tensor["variables"]}


def moves(steps, source):
    events = (event for step in at(steps, source) for event in step["events"])
    return [(e["kind"], e["source"], e["handle"], e["count"]) for e in events if e["handle"]]


def test_writing_through_a_copy_changes_the_original_and_assigning_does_not(follow, run, tmp_path):
    saved = tmp_path / "saved"
    steps = follow(SNIPPETS / "push_back.cpp", "--save", saved)
    assert moves(steps, "v.push_back(t)") == [("copy", "t", "v[0]", 2)]
    written = held(steps, "v[0] += 10")
    assert (written["t"], written["t"]["values"], written["t"]["version"]) == (written["v[0]"], "[11, 11]", 1)
    assert moves(steps, "v[0] = v[0] + 10") == [
        ("move", "a temporary", "v[0]", 1),
        ("release", "", "v[0]", 1),
    ]
    assigned = held(steps, "v[0] = v[0] + 10")
    assert (assigned["t"]["values"], assigned["v[0]"]["values"]) == ("[11, 11]", "[21, 21]")
    freed = [(event["impl"], event["storage"]) for event in steps[-1]["events"] if event["kind"] == "free"]
    assert freed == [(2, 0), (0, 2), (1, 0), (0, 1)]

    code, text, _ = run("--load", saved, "--handles")
    assert code == 0
    assert "copy    t → v[0]: both hold TensorImpl #1, count 1 → 2" in text
    assert "aten::add.Scalar makes TensorImpl #2 on new Storage #2" in text
    assert "* t     TensorImpl #1 count 1  Storage #1 count 1  [11, 11]  version 1" in text

    saved.write_text(saved.read_text().replace('"count":2', '"count":"two"'))
    code, _, errors = run("--load", saved, "--handles")
    assert (code, "damaged" in errors) == (2, True)


def test_a_move_from_a_by_value_parameter_leaves_the_callers_tensor(follow):
    steps = follow(SNIPPETS / "move.cpp")
    assert moves(steps, "torch::Tensor a") == [("copy", "t", "given in keep", 2)]
    assert moves(steps, "torch::Tensor kept")[0] == ("move", "given", "kept", 2)
    assert at(steps, "torch::Tensor kept")[0]["undefined"] == ["given"]
    assert set(held(steps, "torch::Tensor a")) == {"t", "a"}
    assert at(steps, "torch::Tensor b")[-1]["undefined"] == ["t"]


def test_what_a_copy_alias_detach_and_clone_share(follow):
    steps = follow(SNIPPETS / "sharing.cpp")
    rows = {
        name: (tensor["impl"], tensor["storage"], tensor["values"], tensor["requires_grad"], tensor["grad"])
        for name, tensor in held(steps, "cloned.sum()").items()
    }
    assert rows == {
        "t": (1, 1, "[11, 11]", True, "[2, 2]"),
        "a": (1, 1, "[11, 11]", True, "[2, 2]"),
        "aliased": (2, 1, "[11, 11]", True, ""),
        "detached": (3, 1, "[11, 11]", False, ""),
        "cloned": (4, 2, "[1, 1]", True, ""),
    }
    original = held(steps, "auto aliased")["t"]
    assert (original["count"], sorted(original["autograd"])) == (4, ["AccumulateGrad", "the base of #2"])


def test_tensors_are_followed_through_everyday_cpp(follow, write):
    steps = follow(write(EVERYDAY_CPP))
    assert ("move", "given in Layer", "layer.weight", 3) in moves(steps, "Layer layer")
    assert moves(steps, "if (auto twin") == [("release", "", "twin", 0)]
    assert held(steps, "layer.scale")["layer.weight"]["values"] == "[1, 2]"
    assert held(steps, "void scale")["layer.weight in main"]["values"] == "[4, 8]"
    assert at(steps, "torch::Tensor& first")[0]["tensors"][1]["references"] == ["first"]
    assert ("move", "v[0]", "v[0]", 4) in moves(steps, "v.push_back")
    assert [move[:3] for move in moves(steps, "for (auto each")] == [
        *[("copy", "v[0]", "each"), ("release", "", "each")],
        *[("copy", "v[1]", "each"), ("release", "", "each")],
    ]
    last = held(steps, "do t =")
    assert (last["v[1]"]["device"], last["v[1]"]["values"]) == ("cuda:0", "[5, 9]")
    assert last["u"]["variables"] == ["global", "u"]
    assert last["t"]["variables"] == ["t", "layer.weight", "v[0]", "(*nested[0][1])", "(*value)"]
    assert last["t"]["count"] == 5


def test_statements_need_no_main_and_using_a_moved_from_tensor_is_an_error(run, write):
    lines = [
        "Tensor a = torch::ones({2});  // é",
        "void eat(Tensor) {}",
        "eat(std::move(a));",
        "std::cout << a;",
    ]
    code, out, errors = run(write("\r\n".join([*lines, "a.sum();"]), "utf-8-sig"), "--handles")
    assert code == 1
    assert "   3  eat(std::move(a));" in out
    assert "   5  a.sum();  stopped here" in out
    assert "this tensor is undefined: it was moved from" in out
    assert "(undefined)" in errors


def test_a_crash_keeps_the_steps_before_it(follow, write):
    steps = follow(write("auto a = torch::ones({1});\nstd::abort();\n"), code=1)
    assert [(step["line"], step["finished"]) for step in steps] == [(1, True), (2, False)]


def test_a_long_run_is_cut_short(run, write, monkeypatch):
    monkeypatch.setattr(compiler, "MAX_HANDLE_EVENTS", 30)
    path = write("auto a = torch::ones({1});\nfor (int i = 0; i < 99; ++i) { auto b = a; }")
    code, out, _ = run(path, "--handles")
    assert (code, 0 < out.count("copy ") < 30, "follows only its beginning" in out) == (0, True, True)


def test_without_handles_the_calls_are_shown(run, write):
    code, out, _ = run(write("torch::ones({3}).cuda();\nreturn 3;"))
    assert code == 1
    assert out.index("aten::_to_copy") < out.index("copy_kernel_cuda") < out.index("exited with status 3")


def test_a_compile_error_points_at_the_users_line(run, write):
    code, _, errors = run(write("auto a = torch::ones({1});\n\nno_such_function(a);\n"), "--handles")
    assert code == 2
    assert "my snippet é.cpp:3:" in errors
    assert errors.endswith("does not compile\n")


def test_what_only_libtorch_has_is_said_first(run, write):
    code, _, errors = run(
        write("torch::nn::Linear fc(2, 2);\ntorch::randn({2});\ntorch::ones({2}).relu();\n")
    )
    first, *rest = errors.splitlines()
    assert code == 2
    assert "reference engine" in first
    assert "torch::nn (line 1), torch::randn (line 2), Tensor::relu (line 3)" in first
    assert "cholesky" in " ".join(rest)
    assert "error:" not in errors


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-c", "pass", "--handles"], "takes a C++ snippet"),
        (["missing.cpp", "--handles"], "cannot read missing.cpp"),
        (["missing.cpp", "--warmup"], "do not apply to a C++ snippet"),
    ],
)
def test_bad_usage(run, words, message):
    code, _, errors = run(*words)
    assert (code, message in errors) == (2, True)
