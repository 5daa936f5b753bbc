"""A framework is one folder: here is one with no operators and no dispatcher, added from outside."""

import json

import pytest

import tiny
from reliability.support import finish, start

# `loom.core` has every C++ function, and `launch_X` stands for `X_cpu` or `X_gpu`, by device.
LOOM = """
#- loom/__init__.py
#- loom/files/__init__.py
#- loom/read/__init__.py
#- loom/link/__init__.py
#- loom/query/__init__.py
#- loom/evaluate/__init__.py
#- loom/files/rules.py
from opwalk.files.rules import FileRules, Layout

class Files(FileRules):
    title = "Loom"
    layouts = (Layout("loom", "loom", "loom", "loom.build"),)
    extension = Layout("loom", "extension", "loom", None)

RULES = Files()
#- loom/read/rules.py
from opwalk.read.cpp.dialect import Dialect
from opwalk.read.cpp.reader import CppReader
from opwalk.read.facts import Facts
from opwalk.read.python.reader import PythonReader
from opwalk.read.rules import ReadRules

class Reading(ReadRules):
    dialect = Dialect()

    def read(self, path, text, module, macros):
        facts = Facts(path)
        if path.endswith(".py"):
            PythonReader(facts, text, module).read()
        else:
            CppReader(facts, self.dialect, text, macros).read()
        return facts

RULES = Reading()
#- loom/link/rules.py
from opwalk.base.model import EdgeKind
from opwalk.link.cpp.callees import Callees
from opwalk.link.cpp.conventions import Conventions
from opwalk.link.cpp.functions import FunctionLinker
from opwalk.link.cpp.signatures import Signatures
from opwalk.link.python.edges import PythonLinker
from opwalk.link.python.names import Names, Sort, Value
from opwalk.link.rules import LinkRules

class LoomNames(Names):
    tensor_class = "Cloth"

    def _is_compiled(self, qualified):
        return qualified == "loom.core"

    def _native(self, owner, name):
        if (owner, name) == ("loom", "core"):
            return Value(Sort.NAMESPACE, "loom.core")
        bound = self._symbols.functions(name) if owner == "loom.core" else ()
        return Value(Sort.CALLABLE, f"{owner}.{name}", (bound[0].id,)) if bound else None

class LoomConventions(Conventions):
    title, own_prefixes = "Loom", ("loom::",)

class Linking(LinkRules):
    def signatures(self, symbols):
        return Signatures(symbols, LoomConventions())

    def link(self, unit, signatures):
        FunctionLinker(unit, Callees(unit, signatures)).link()
        if unit.facts.python_names:
            PythonLinker(unit, LoomNames(unit.symbols, "loom"), "Loom").link()
        for node in [node for node in unit.nodes.values() if node.name.startswith("launch_")]:
            for key in ("cpu", "gpu"):
                for kernel in unit.symbols.functions(f"{node.name.removeprefix('launch_')}_{key}"):
                    unit.connect(node.id, kernel.id, EdgeKind.DISPATCH, node.line, key=key)

RULES = Linking()
#- loom/query/rules.py
from opwalk.base.model import DispatchTable
from opwalk.query.names import cpp_named, python_named
from opwalk.query.rules import QueryRules

class Queries(QueryRules):
    devices, tensor_class = {"cpu": "cpu", "gpu": "gpu"}, "Cloth"

    def named(self, store, name):
        return python_named(store, name) if "." in name else cpp_named(store, name)

    def device_of_file(self, path):
        return next((device for device in self.devices if path.startswith(f"{device}/")), None)

    def table(self, store, operator):
        return DispatchTable(operator, ())

RULES = Queries()
#- loom/evaluate/rules.py
from opwalk.evaluate.rules import Machine
from opwalk.frameworks.loom.link.rules import LoomNames

class Weaving(Machine):
    def python_names(self):
        return LoomNames(self.store.symbols, "loom")

    def stand_in(self, symbol):
        def launch(use, *_):
            self.following.by_edges(use.frame.record(self.store.node(symbol.id)))

        return launch if symbol.name.startswith("launch_") else None

RULES = Weaving
"""
TREE = """
#- loom.build
#- loom/__init__.py
from loom import core
def make(n):
    return core.weave(n)
//- ops.cpp
namespace loom {
void launch_weave(int n) {}
void weave(int n) { launch_weave(n); }
}
//- cpu/weave.cpp
namespace loom { void weave_cpu(int n) { for (int i = 0; i < n; ++i) {} } }
//- gpu/weave.cu
namespace loom {
__global__ void shuttle() {}
void weave_gpu(int n) { shuttle<<<1, n>>>(); }
}
"""


@pytest.fixture
def loom(tmp_path):
    folder, tree = tiny.write_tree(tmp_path / "more", LOOM), tiny.write_tree(tmp_path / "tree", TREE)
    prelude = f"import opwalk.frameworks; opwalk.frameworks.__path__.append({str(folder)!r})"
    cache = {"OPWALK_CACHE": str(tmp_path / "cache")}
    # From inside the tree, which must be recognised unasked.
    return lambda *words: finish(start(*words, prelude=prelude, environment=cache, cwd=tree / "gpu"))


def test_its_tree_is_recognised_indexed_and_traced(loom):
    for device, kernels in {"cpu": ["weave_cpu"], "gpu": ["weave_gpu", "shuttle"]}.items():
        code, out, err = loom("trace", "loom.make", "--device", device, "--format", "json")
        assert code == 0, err
        graph = json.loads(out)
        assert [tree["name"] for tree in graph["trees"]] == ["loom"]
        assert [node["name"] for node in graph["nodes"]] == ["loom.make", "weave", "launch_weave", *kernels]
    assert "weave_cpu" in loom("trace", "loom.make(3)")[1]
    assert "weave_gpu [gpu]" in loom("callers", "shuttle")[1]


def test_its_limits_are_told_in_its_own_words(loom, blend_tree):
    assert "choose from cpu, gpu" in loom("trace", "weave", "--device", "cuda")[2]
    assert "not available for Loom" in loom("check")[2]
    assert "both frameworks" in loom("index", "--src", "..", "--src", blend_tree)[2]
