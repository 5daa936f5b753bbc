"""A real wheel, named by OPWALK_TORCH_PYTHON, against what its own dispatcher says."""

import json
import subprocess

import pytest

from opwalk import installed_source, open_index, profile
from opwalk.devices import EXPLICIT, IMPLICIT, NON_FUNCTIONAL
from tiny import main_route

DUMP = """
import json, sys, torch
tables = {name: torch._C._dispatch_dump_table(name) for name in json.load(sys.stdin)}
print(json.dumps({n: [r for r in t.splitlines() if r.startswith("CPU:")] for n, t in tables.items()}))
"""
# How the dispatcher's dump words each of our reasons.
DUMPED_AS = {
    "direct": "kernel",
    "delegate": "kernel",
    IMPLICIT: "math kernel",
    EXPLICIT: "default backend kernel",
    NON_FUNCTIONAL: "default backend kernel",
    "fallback": "backend fallback",
    "none": None,
}


@pytest.fixture(scope="module")
def wheel(torch_python, lasting_cache):
    with pytest.MonkeyPatch.context() as patch:
        root = installed_source(torch_python)
        patch.setenv("OPWALK_CACHE", str(lasting_cache))
        with open_index(root) as index:
            yield index


def test_tables_agree_with_the_dispatcher_on_how_cpu_is_served(wheel, torch_python):
    ours = {}
    for operator in wheel.store.nodes("operator"):
        if (operator.file or "").endswith(profile.SCHEMA_FILE):
            row = next(row for row in wheel.table(operator)[0].rows if row.key == "CPU")
            ours[operator.qualified] = DUMPED_AS[row.via if row.reason == "alias" else row.reason]
    dumped = subprocess.check_output([torch_python, "-c", DUMP], input=json.dumps(list(ours)), text=True)
    theirs = {
        name: rows[0].rpartition("[")[2].rstrip("]") if rows else None
        for name, rows in json.loads(dumped).items()
    }
    differing = {name: (ours[name], theirs[name]) for name in ours if ours[name] != theirs[name]}
    print(f"{len(ours) - len(differing)} of {len(ours)} operators agree; ours, theirs: {differing}")
    assert len(ours) > 2500
    assert len(differing) <= 0.02 * len(ours)


def test_a_trace_ends_at_the_kernels_name(wheel):
    graph = wheel.trace("torch.mm", device="cuda")
    assert main_route(graph)[-1] == "mm_out_cuda"
    assert "opwalk source get" in graph.notes[-1]
