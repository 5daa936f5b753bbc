"""The native recorder, on a small library that stands in for PyTorch."""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from opwalk.live import plan
from opwalk.live.elf import ElfError, ElfFile
from opwalk.live.join import join
from opwalk.live.session import Request, record
from opwalk.live.steps import walk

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


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "torch"
    folder.mkdir()
    (folder / "__init__.py").write_text(PACKAGE)
    source = Path(__file__).with_name("miniature.cpp")
    flags = ["-std=c++17", "-O2", "-shared", "-fPIC", "-pthread"]
    subprocess.run(["g++", *flags, source, "-o", folder / "libtorch_cpu.so"], check=True)
    return folder


@pytest.fixture
def trace(package):
    """The library is imported by the traced code itself, so it is loaded in mid-run."""

    def run(code, **options):
        setup = f"import sys; sys.path.insert(0, {str(package.parent)!r})"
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
    (library,) = plan.load_libraries({str(package / "libtorch_cpu.so"): 0x10000})
    fresh = plan.breakpoints(library).tolist()
    (cached,) = tmp_path.iterdir()
    whole = cached.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole, whole[:middle], b"", whole[:middle] + b"\xff" + whole[middle + 1 :]):
        cached.write_bytes(damaged)
        assert plan.breakpoints(library).tolist() == fresh
    assert len(fresh) > 15


def test_symbols_agree_with_nm(package):
    library = package / "libtorch_cpu.so"
    rows = [line.split() for line in subprocess.check_output(["nm", library], text=True).splitlines()]
    functions = [
        (int(row[0], 16), row[2]) for row in rows if len(row) == 3 and row[1] in "TtW" and "2at" in row[2]
    ]
    elf = ElfFile(library)
    assert len(functions) > 15
    assert all(name in elf.function_at(address + 1).names for address, name in functions)
    assert "__cxa_throw" in elf.imports().values()
    assert any(name.startswith("libstdc++") for name in elf.needed())
    with pytest.raises(ElfError):
        ElfFile(package / "__init__.py")
