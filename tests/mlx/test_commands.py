"""The other commands, on a tree in MLX's layout."""

import re

import pytest

from opwalk import open_index
from opwalk.api.serving import Snapshots
from opwalk.base.errors import InputError
from opwalk.base.recording import Call, Ending, Method, Recording
from opwalk.binary.elf import ElfSymbol
from opwalk.frameworks.mlx.live.frames import MlxSymbolizer
from opwalk.frameworks.mlx.live.naming import UNRECORDED
from opwalk.mcp.server import Server


def test_a_sound_tree_has_no_findings(mlx):
    assert mlx.check().findings == ()


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("NO_GPU(Level)\n", "", ("missing-implementation", "Level", "no_gpu")),
        ("void Spread::eval_cpu(", "void Spread::evaluate(", ("missing-implementation", "Spread", "CPU")),
        ('"wide_" :', '"broad_" :', ("unknown-metal-kernel", "broad_*_*", "Metal")),
        ("void level(device", "void flatten(device", ("unknown-metal-kernel", "level", "Metal")),
        ("instantiate_spread(float16, half)", "", ("unknown-metal-kernel", "narrow_spread_float16", "Metal")),
    ],
)
def test_a_planted_fault_is_the_one_error(edited, old, new, found):
    with open_index(edited(old, new)) as index:
        assert [(each.rule, each.symbol, each.key) for each in index.check().errors] == [found]


@pytest.mark.parametrize(
    ("pasted", "place"),
    [
        ("wide_spread_float16", "spread.metal:3"),
        ("ValueError: [spread] Needs a matrix, but was given the shape (7).", "mlx/ops.cpp:7"),
        ("RuntimeError: Level has no CUDA implementation.", "spread.cu:19"),
    ],
)
def test_explain_finds_kernels_and_errors(cli, mlx_tree, pasted, place):
    assert place in cli("explain", pasted, "--src", mlx_tree).out


def test_coverage_and_affected(cli, mlx_tree):
    covered = cli("coverage", "--device", "cuda", "--src", mlx_tree, "--format", "json").json()["operators"]
    assert {row["operator"]: row["status"] for row in covered} == {
        "mlx::core::Spread": "native",
        "mlx::core::Level": "missing",
    }
    place = "mlx/backend/metal/kernels/spread.metal:2"
    affected = cli("affected", place, "--src", mlx_tree, "--format", "json").json()
    assert affected["operators"][0] == "Spread"
    assert [test["name"] for test in affected["tests"]] == ["test_spread"]


def test_what_makes_no_sense_says_so(cli, mlx, mlx_tree):
    assert "not available for MLX" in cli("profile", "-c", "1", "--src", mlx_tree).err
    assert "not available for MLX" in cli("run", "--operators", "-c", "1", "--src", mlx_tree).err
    with pytest.raises(InputError):
        mlx.trace("mx.spread(f32[2, 2])", under="autocast")


def test_a_run_is_shown_in_two_parts(mlx):
    symbols = [
        "_ZN3mlx4core6spreadERKNS0_5arrayEiSt7variantIJSt9monostateNS0_6StreamEEE",
        "_ZN3mlx4core4evalESt6vectorINS0_5arrayESaIS2_EE",
        "_ZN3mlx4core6Spread8eval_cpuERKSt6vectorINS0_5arrayESaIS3_EERS3_",
        "_ZNSt17_Function_handlerIFvvESt5_BindIFZN3mlx4core6Spread8eval_cpuEvEUlvE_vEEE9_M_invokeERKSt9_Any_data",
    ]
    assert not any(name.startswith(UNRECORDED) for name in symbols)
    assert "_ZNSt6vectorIiSaIiEE7reserveEm".startswith(UNRECORDED)
    frames = [MlxSymbolizer([]).describe(ElfSymbol(0, (name,))) for name in symbols]
    order = [(0, None, 0), (1, None, 0), (2, 1, 0), (3, None, 1), (0, None, 0)]
    calls = [Call(*each, at, at + 1, Ending.RETURNED, False, "") for at, each in enumerate(order)]
    run = mlx.join(Recording("", Method.NATIVE, "mlx", "9.1", frames=frames, calls=calls))
    assert [(step.part, step.node.name, step.thread) for step in run.roots if step.is_main] == [
        ("graph building", "spread", 0),
        ("graph building", "spread", 0),
        ("evaluation", "Spread::eval_cpu", 0),
        ("evaluation", "Spread::eval_cpu", 1),
    ]


async def test_a_coding_agent_is_taught_this_frameworks_calls(mlx_tree):
    tools = await Server(Snapshots([mlx_tree]), "1").list_tools()
    said = " ".join(f"{tool.description} {tool.input_schema}" for tool in tools)
    assert "mx.softmax(f32[32, 512], axis=-1)" in said
    assert not re.search(r"torch|aten::|F\.|Tensor\.|autocast|cudnn", said)
