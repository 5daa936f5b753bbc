"""The native recorder, on a small library that stands in for PyTorch."""

import io
import json
import platform
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from opwalk.api.running import join, record
from opwalk.base.recording import GAP, Request
from opwalk.base.run import walk
from opwalk.binary.elf import ElfError, ElfFile
from opwalk.binary.process import load_libraries
from opwalk.features.live import plan
from opwalk.frameworks.pytorch.live.rules import RULES
from opwalk.view.run_json import run_json
from opwalk.view.run_text import run_text
from opwalk.view.terminal import Terminal

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("g++"),
    reason="needs x86-64 Linux and g++",
)
PACKAGE = """
import ctypes, os, types
__version__ = "0"
lib = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libtorch_cpu.so"))
_C = types.SimpleNamespace(_dispatch_get_all_op_names=lambda: ["aten::jumps.Tensor"])
"""


def build(site, *options):
    folder = site / "torch"
    folder.mkdir()
    (folder / "__init__.py").write_text(PACKAGE)
    compiler = ["g++", "-std=c++17", "-O2", "-shared", "-fPIC", "-fopenmp"]
    vendor = folder / "libblas.so"
    subprocess.run([*compiler, "-xc", "-", "-w", "-o", vendor], input=b"void dgemm_(void) {}", check=True)
    source = Path(__file__).with_name("miniature.cpp")
    subprocess.run([*compiler, *options, source, vendor, "-o", folder / "libtorch_cpu.so"], check=True)
    return folder


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return build(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def without_plt(tmp_path_factory):
    """As conda-forge builds PyTorch."""
    return build(tmp_path_factory.mktemp("site"), "-fno-plt")


@pytest.fixture(scope="module")
def from_gold(tmp_path_factory):
    if not shutil.which("ld.gold"):
        pytest.skip("needs the gold linker")
    options = ["-fuse-ld=gold", "-ffunction-sections", "-fno-ipa-icf", "-Wl,--icf=all"]
    return build(tmp_path_factory.mktemp("site"), *options)


@pytest.fixture
def trace(package):
    """The library is imported by the traced code itself, so it is loaded in mid-run."""

    def run(code, package=package, setup="", **options):
        setup = f"import sys; sys.path.insert(0, {str(package.parent)!r})\n{setup}"
        recording = record(Request(f"from torch import lib\n{code}", setup=setup, **options))
        assert recording.method == "native"
        steps = walk(join(recording).roots, lambda step: not step.node.plumbing)
        return recording, [" " * depth + describe(step) for depth, step in steps]

    return run


def describe(step):
    marks = [
        f"x{step.count}" * (step.count > 1),
        "looped" * step.looped,
        step.ending * (step.ending != "returned"),
    ]
    return " ".join(filter(None, [step.node.name, *marks, f"thread{step.thread}" * bool(step.thread)]))


def test_a_tail_call_nests_under_its_caller(trace, package):
    code = subprocess.check_output(["objdump", "-dC", package / "libtorch_cpu.so"], text=True)
    assert "jmp" in code.partition("<at::native::jumps(long)>:")[2].partition("\n\n")[0]
    recording, tree = trace("for _ in range(3): assert lib.run_jumps(1) == 4")
    assert recording.status == "finished"
    assert tree == ["jumps.Tensor x3", " jumps", "  jumped_to", "   leaf"]


def test_recursion(trace):
    recording, _ = trace("assert lib.run_recursive(3) == 14")
    depths = []
    for call in recording.calls:
        depths.append(0 if call.parent is None else depths[call.parent] + 1)
    named = [
        (recording.frames[call.frame].name, depth)
        for call, depth in zip(recording.calls, depths, strict=True)
    ]
    assert recording.status == "finished"
    assert named[-7:] == [*(("recursive", d) for d in (1, 2, 3, 4)), *(("leaf", d) for d in (4, 3, 2))]


def test_an_exception_closes_the_frames_it_leaves(trace):
    recording, tree = trace("assert lib.run_recovers(1) == 7")
    assert recording.status == "finished"
    assert tree == ["recovers_Tensor", " recovers", "  passes_through raised", "   throws raised", "  leaf"]


def test_inner_loops_and_vendor_code_cost_no_steps(trace):
    recording, tree = trace("lib.run_loops(5_000_000); lib.run_jumps(1)", max_steps=100)
    assert recording.status == "finished"
    assert tree[:4] == ["loops_Tensor", " loops", "  leaf x32 looped", "  sgemm_"]
    assert tree[4] == "  jumped_to"
    assert tree[-2:] == ["  jumped_to", "   leaf"]


def test_a_new_thread_is_recorded(trace):
    recording, tree = trace("assert lib.run_spawns(1) == 8")
    assert recording.status == "finished"
    assert tree == ["spawns_Tensor", " spawns", "worker thread1", " leaf thread1"]


def test_threads_in_the_same_functions_get_right_results(trace):
    code = """
from concurrent.futures import ThreadPoolExecutor
work = lambda n: lib.run_recursive(3) + lib.run_recovers(1)
assert set(ThreadPoolExecutor(4).map(work, range(200))) == {21}"""
    recording, _ = trace(code)
    assert recording.status == "finished"
    assert sum(recording.frames[call.frame].kind == "operator" for call in recording.calls) == 400


def edges(recording):
    names = [recording.frames[call.frame].name for call in recording.calls]
    return Counter(
        (None if call.parent is None else names[call.parent], name)
        for call, name in zip(recording.calls, names, strict=True)
    )


def test_threads_that_meet_at_a_breakpoint_miss_nothing(trace):
    recording, _ = trace("for _ in range(25): lib.run_contends(16)")
    native = {frame.name for frame in recording.frames if frame.kind in ("function", "external")}
    assert {edge: count for edge, count in edges(recording).items() if edge[0] in native} == {
        ("contends", "GOMP_parallel"): 25,
        ("GOMP_parallel", "contends"): 50,
        ("contends", "jumps"): 800,
        ("jumps", "jumped_to"): 800,
        ("jumped_to", "leaf"): 800,
    }


def test_any_instruction_can_lie_under_a_breakpoint(trace):
    recording, _ = trace("assert lib.run_awkward(0) == 100 + 1000 + 10 + 20000 + 1 + 20000")
    assert recording.status == "finished"


def test_a_loop_keeps_the_frames_around_a_rare_call(trace):
    _, tree = trace("for way in range(3): lib.run_counts_down(100 + way)")
    assert [line for line in tree if "rare" in line] == [
        line
        for way in ("calls", "jumps_to", "points_to")
        for line in (f"  {way}_rare x32 looped", f"  {way}_rare", "   rare")
    ]


def test_a_call_from_a_function_that_lost_its_breakpoint_is_not_given_to_another(trace):
    recording, tree = trace("for way in range(3): lib.run_counts_down(100_000 + way)")
    assert {edge: count for edge, count in edges(recording).items() if "rare" in edge} == {
        (GAP.name, "rare"): 3
    }
    assert tree[2:5] == ["  calls_rare x32 looped", f"  {GAP.name}", "   rare"]
    graph = json.loads(run_json(join(recording)))
    rare = {node["id"] for node in graph["nodes"] if node["name"] == "rare"}
    assert [edge["observed"] for edge in graph["edges"] if edge["to"] in rare] == [False] * 3


@pytest.mark.parametrize(("rounds", "caller"), [(102, "points_to_rare"), (100_002, GAP.name)])
def test_python_called_from_a_loop_keeps_its_caller_too(trace, rounds, caller):
    recording, _ = trace(f"""
import ctypes
@ctypes.CFUNCTYPE(ctypes.c_long, ctypes.c_long)
def hook(x): return x
pointer = ctypes.c_void_p.in_dll(lib, "_ZN2at6native7pointerE")
pointer.value = ctypes.cast(hook, ctypes.c_void_p).value
lib.run_counts_down({rounds})""")
    assert [edge for edge in edges(recording) if "hook" in edge] == [(caller, "hook")]


def test_a_call_after_a_catch_is_not_inside_the_one_that_threw(trace):
    _, tree = trace("lib.run_retries(2)")
    assert tree[1:] == [" retries", "  passes_through raised", "   throws raised", "  rare"]


def test_a_parallel_region_adopts_only_its_own_workers(trace):
    recording, _ = trace("lib.run_hosts(1)")
    assert (edges(recording)["GOMP_parallel", "hosts"], edges(recording)[None, "worker"]) == (2, 1)


def test_calls_through_the_got_are_seen(trace, without_plt):
    assert "dgemm_" not in ElfFile(without_plt / "libtorch_cpu.so").imports().values()
    recording, tree = trace("lib.run_multiplies(1); lib.run_retries(2); lib.run_contends(1)", without_plt)
    assert tree[:3] == ["multiplies_Tensor", " multiplies", "  dgemm_"]
    assert tree[4:8] == [" retries", "  passes_through raised", "   throws raised", "  rare"]
    assert edges(recording)["GOMP_parallel", "contends"] == 2
    assert GAP not in recording.frames


def test_only_static_functions_are_given_a_file(from_gold):
    elf = ElfFile(from_gold / "libtorch_cpu.so")
    units = {symbol.names[0]: symbol.unit for symbol in map(elf.function_at, elf.addresses.tolist())}
    assert units["_ZL11around_forkv"] == "miniature.cpp"
    assert {unit for name, unit in units.items() if "twin" in name} == {""}


def test_functions_that_the_linker_merged_show_every_name(trace, from_gold):
    recording, _ = trace("lib.run_folds(1)", from_gold)
    lines = run_text(join(recording), Terminal(io.StringIO())).splitlines()
    (line,) = (" ".join(line.split()) for line in lines if "twin" in line)
    assert line == "└ other_twin ×2 or at::native::twin"


def test_operators_are_named_where_the_dispatcher_does_not_list_them(trace):
    setup = """
import torch, types
schema = types.SimpleNamespace(name="aten::jumps", overload_name="Tensor")
torch._C = types.SimpleNamespace(_jit_get_all_schemas=lambda: [schema])"""
    assert trace("lib.run_jumps(1)", setup=setup)[1][0] == "jumps.Tensor"


def test_the_program_may_handle_ignore_or_block_sigtrap(trace):
    recording, _ = trace("""
import signal, subprocess
caught = []
signal.signal(signal.SIGTRAP, lambda *_: caught.append(1))
subprocess.run(["true"])
assert lib.run_jumps(1) == 4 and not caught
signal.raise_signal(signal.SIGTRAP)
assert lib.run_jumps(1) == 4 and caught == [1]
signal.signal(signal.SIGTRAP, signal.SIG_IGN)
signal.raise_signal(signal.SIGTRAP)
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
assert lib.run_jumps(1) == 4 and signal.SIGUSR1 in signal.pthread_sigmask(signal.SIG_BLOCK, [])""")
    assert (recording.status, edges(recording)["jumps", "jumped_to"]) == ("finished", 3)


def test_a_sigtrap_that_the_program_does_not_handle_kills_it(trace):
    recording, _ = trace(
        "import resource, signal; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); signal.raise_signal(5)"
    )
    assert "SIGTRAP" in recording.message


def test_an_import_goes_unrecorded_on_its_own_thread_only(trace, tmp_path):
    (tmp_path / "slow.py").write_text("""
import threading
from torch import lib
lib.run_recursive(3)
lib.run_jumps(1)
other = threading.Thread(target=lib.run_jumps, args=[1])
other.start()
other.join()""")
    recording, _ = trace("import slow", setup=f"sys.path.append({str(tmp_path)!r})")
    assert (edges(recording)["jumped_to", "leaf"], edges(recording)["recursive", "leaf"]) == (1, 0)


def test_a_forked_process_runs_unrecorded(trace):
    code = """
import os
if not os.fork():
    os._exit(lib.run_recovers(1))
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
lib.run_jumps(1)"""
    recording, tree = trace(code)
    assert recording.status == "finished"
    assert tree == ["around_fork x2", "jumps.Tensor", " jumps", "  jumped_to", "   leaf"]


def test_a_crash_shows_where_it_happened(trace):
    recording, tree = trace(
        "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); lib.run_crashes(0)"
    )
    assert "SIGSEGV" in recording.message
    assert tree == ["crashes_Tensor unfinished", " crashes unfinished"]


def test_the_step_budget_covers_native_calls(trace):
    recording, _ = trace("while True: lib.run_jumps(1)", max_steps=102)
    assert (recording.status, len(recording.calls)) == ("budget", 102)


def test_a_damaged_cached_plan_is_made_again(package, tmp_path, monkeypatch):
    monkeypatch.setenv("OPWALK_CACHE", str(tmp_path))
    (library,) = load_libraries({str(package / "libtorch_cpu.so"): 0x10000})
    fresh = plan.breakpoints(library, RULES).tolist()
    (cached,) = tmp_path.iterdir()
    whole = cached.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole, whole[:middle], b"", whole[:middle] + b"\xff" + whole[middle + 1 :]):
        cached.write_bytes(damaged)
        assert plan.breakpoints(library, RULES).tolist() == fresh
    assert len(fresh) > 15


def test_symbols_agree_with_nm(package):
    library = package / "libtorch_cpu.so"
    rows = [line.split() for line in subprocess.check_output(["nm", library], text=True).splitlines()]
    functions = [
        (int(row[0], 16), row[2]) for row in rows if len(row) == 3 and row[1] in "TW" and "2at" in row[2]
    ]
    elf = ElfFile(library)
    assert len(functions) > 15
    assert all(name in elf.function_at(address + 1).names for address, name in functions)
    assert "__cxa_throw" in elf.imports().values()
    assert any(name.startswith("libstdc++") for name in elf.needed())
    with pytest.raises(ElfError):
        ElfFile(package / "__init__.py")
