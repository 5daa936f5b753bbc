"""What the reliability tests share: one varied pair of trees, and a way to compare whole indexes."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import tiny
from opwalk import open_index

FIXTURES = Path(__file__).parents[2] / "fixtures" / "check"
# Names and types that reach a file only through headers.
HEADERS = """
//- native/Macros.h
#define DEFINE_HELPER(name) Tensor name##_helper(const Tensor& self) { return self.smooth(); }
#define WRAP_CALL(f, x) f(x)
//- native/Types.h
#include <ATen/native/Macros.h>
namespace at::native {
struct Base { virtual Tensor run(const Tensor& self); Tensor held; };
struct Runner : Base { Tensor run(const Tensor& self) override { return held.blend(self); } };
using Chosen = Runner;
Tensor fade_helper(const Tensor& self);
inline Tensor pick(const Tensor& self, int n = 1) { return fade_helper(self); }
inline Tensor pick(const Tensor& self, double x) { return at::dither(self); }
}
//- native/Fade.cpp
#include <ATen/native/Types.h>
namespace at::native {
DEFINE_HELPER(fade)
Tensor fade(const Tensor& self) {
    // a comment
    Chosen chosen;
#ifdef QUICK
    WRAP_CALL(pick, self);
#endif
    return chosen.run(pick(self, 0.5));
}
}
"""


def write_trees(folder):
    framework = tiny.write_framework(folder / "pytorch", (FIXTURES / "framework.tree").read_text() + HEADERS)
    return framework, tiny.write_tree(folder / "paint", (FIXTURES / "extension.tree").read_text())


def source_files(*roots):
    return sorted(
        path for root in roots for path in root.rglob("*") if path.is_file() and path.suffix != ".toml"
    )


def snapshot(*roots):
    """Everything that an answer can be made from."""
    with open_index(*roots) as index:
        graph, store = index.export(), index._store
        callers = {identifier: store.fan_in(identifier) for identifier in graph.nodes}
        return graph.nodes, graph.edges, callers, store.gaps(), store.warnings()


def fresh_snapshot(*roots):
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, OPWALK_CACHE=cache):
        return snapshot(*roots)


def spelled(snapshot):
    """Its edges by name, for trees whose paths differ."""
    nodes, edges, *_ = snapshot
    return sorted((nodes[e.source].name, nodes[e.target].name, e.line, e.key or "") for e in edges)


def start(*words, prelude="", environment=(), **options):
    """The command line in a process of its own, after the Python statements in `prelude`."""
    code = f"import os, signal, sys\n{prelude}\nfrom opwalk.cli import main\nsys.exit(main())"
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, words)],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        env=os.environ | dict(environment),
        start_new_session=True,
    )


def finish(process):
    out, err = process.communicate(timeout=120)
    assert "Traceback" not in err, err
    return process.returncode, out, err
