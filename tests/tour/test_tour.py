"""Each step's prose makes claims; these tests check them against what the step really finds."""

import shlex

import pytest

import tiny
from opwalk import InputError, open_index
from opwalk.api.tour import run_step, tour_steps
from opwalk.base.run import walk
from opwalk.frameworks.pytorch.live.handles import compiler


@pytest.fixture(scope="module")
def engine():
    with open_index() as index:
        yield index


def results(engine, number):
    answers = list(run_step(engine, tour_steps()[number - 1]))
    assert [answer.problem for answer in answers] == [""] * len(answers)
    return [answer.result for answer in answers]


def ran(run):
    return [step.node.name for _, step in walk(run.roots)]


def in_order(names, *wanted):
    remaining = iter(names)
    return all(name in remaining for name in wanted)


def notes(explanation):
    return {entry.text: entry.note for section in explanation.sections for entry in section.entries}


def holders(run, source):
    """Each variable's tensor, after the statement that holds `source`."""
    step = next(step for step in run.recording.handles.steps if source in step.source)
    return {name: tensor for tensor in step.tensors for name in tensor.variables}


def test_to_meets_copy(engine):
    graph, unchanged, run = results(engine, 1)
    chain = (
        "aten::to.dtype_layout",
        "aten::_to_copy",
        "aten::copy_",
        "copy_stub",
        "copy_kernel_cuda",
        "cudaMemcpyAsync",
    )
    assert in_order(tiny.main_route(graph), *chain)
    assert in_order(ran(run), "dispatch_to", *chain[:2], "cudaMalloc", *chain[2:])
    assert "aten::_to_copy" not in {node.name for node in unchanged.nodes.values()}


def test_the_2_is_a_position_and_the_data_starts_on_the_cpu(engine):
    explanation, run = results(engine, 2)
    assert notes(explanation)["r.deviceOptional(2)"] == "position 2: Device device=None"
    assert in_order(ran(run), "tensor_ctor", "empty_cpu", "to", "empty_cuda", "copy_")


def test_a_tensor_base_converts_by_moving(engine):
    explanation, run = results(engine, 3)
    assert "not explicit" in notes(explanation)["Tensor(TensorBase&& base)"]
    assert holders(run, "copied(base)")["base"].count == 2
    after = holders(run, "std::move")
    assert after["moved"].count == 2 and "base" not in after


def test_cholesky_is_found_by_key_and_then_by_device(engine):
    table, graph, run = results(engine, 4)
    kernels = {row.key: row.kernel for row in table.rows}
    assert kernels["CPU"] == kernels["CUDA"] and kernels["CPU"].qualified == "at::native::cholesky"
    chain = ("aten::cholesky", "cholesky", "cholesky_stub", "cholesky_kernel", "apply_cholesky")
    assert in_order([call.node.name for call in graph.evaluated.route.walk()], *chain, "aten::tril_")
    assert in_order(ran(run), *chain)


def test_what_each_kind_of_second_tensor_shares(engine):
    explanation, run = results(engine, 5)
    assert any(text.startswith("a copy shares the TensorImpl") for text in notes(explanation))
    assert [holders(run, source)["t"].count for source in ("copied = t", "std::move", "push_back")] == [
        2,
        2,
        3,
    ]
    end = holders(run, "+= 10")
    assert end["t"] == end["moved"] == end["v[0]"] and "copied" not in end
    made = [end[name] for name in ("aliased", "detached", "cloned")]
    assert len({tensor.impl for tensor in (end["t"], *made)}) == 4
    assert [tensor.storage == end["t"].storage for tensor in made] == [True, True, False]
    assert [bool(tensor.grad_fn) for tensor in made] == [True, False, True]
    assert [tensor.values for tensor in made] == ["[11, 11]", "[11, 11]", "[1, 1]"]


def test_the_command_shows_prose_commands_and_results(cli):
    outcome = cli("tour", 1, "--src", "my pytorch")
    assert outcome.code == 0
    assert in_order(
        map(str.strip, outcome.out.splitlines()),
        "returns f32[3]",
        "cuda:0",
        "$ opwalk trace 'f32[3].to(0)' --src 'my pytorch'",
    )
    (step,) = cli("tour", 4, "--format", "json").json()["steps"]
    assert [part["action"] for part in step["parts"]] == ["table", "trace", "run"]
    assert any(node["observed"] for node in step["parts"][2]["result"]["nodes"])


def test_the_commands_that_it_prints_work(cli):
    for part in (part for step in tour_steps()[:2] for part in step.parts):
        assert cli(*shlex.split(part.command)[1:]).code == 0, part.command


def test_listing_and_a_step_that_does_not_exist(cli):
    assert [line[:2] for line in cli("tour", "--list").out.splitlines()[2:]] == ["1.", "2.", "3.", "4.", "5."]
    outcome = cli("tour", 6)
    assert outcome.code == 2 and "steps 1 to 5" in outcome.err


def test_without_a_compiler_the_rest_of_a_step_is_still_shown(cli, monkeypatch):
    def refuse(*_, **__):
        raise InputError("no C++ compiler was found")

    monkeypatch.setattr(compiler, "compile_snippet", refuse)
    outcome = cli("tour", 5)
    assert outcome.code == 1
    assert "a move steals" in outcome.out and "did not run: no C++ compiler was found" in outcome.out


@pytest.mark.parametrize(
    ("number", "fact"),
    [
        (1, "copy_kernel_cuda"),
        (2, "Device? device=None"),
        (3, "TensorBase &&"),
        (4, "cholesky_stub"),
        (5, "a move steals"),
    ],
)
def test_the_closing_commands_answer_on_pytorch(cli, corpus, monkeypatch, number, fact):
    monkeypatch.setenv("OPWALK_CACHE", str(corpus.cache))
    commands = tour_steps(str(corpus.path()))[number - 1].closing
    outcomes = [cli(*shlex.split(command)[1:]) for command in commands]
    assert [outcome.code for outcome in outcomes] == [0] * len(commands)
    assert any(fact in outcome.out for outcome in outcomes)
