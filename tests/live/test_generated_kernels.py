"""The kernels in a module that Inductor writes, with stand-ins for what it would compile."""

from opwalk.api.running import record
from opwalk.base.recording import Request

MODULE = """
class Launcher:
    def run(self): pass
class AsyncCompile:
    def cpp_pybinding(self): return abs
    def triton(self): return Launcher()
async_compile = AsyncCompile()
cpp_fused_exp_0 = async_compile.cpp_pybinding()
triton_poi_fused_add_1 = async_compile.triton()
def call():
    cpp_fused_exp_0(1)
    len(())
    triton_poi_fused_add_1.run()
    Launcher().run()
"""


def test_they_are_recorded_under_their_names(tmp_path):
    (tmp_path / "written.py").write_text(MODULE)
    setup = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import written"
    frames = record(Request("written.call()", setup=setup)).frames
    kernels = [(frame.name, frame.line) for frame in frames if frame.kind == "kernel"]
    assert kernels == [("cpp_fused_exp_0", 8), ("triton_poi_fused_add_1", 9)]
