"""Projects with only pybind11 or ctypes, and the idioms of real extensions that are no faults."""

import pytest

PROJECT = """
#- setup.py
setup(ext_modules=[CUDAExtension("paint._C", ["paint.cpp"]), CUDAExtension("other", ["other.cpp"])])
//- paint.cpp
void blend(at::Tensor a, at::Tensor b, int mode = 0) {}
void smooth(at::Tensor a, int radius) {}
extern "C" void c_fill(float* data, int count) {}
extern "C" void c_wipe(float* data) {}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("blend", &blend, "mixes two tensors, with (any) mode");
  m.def("smooth", &smooth, py::arg("a"), py::arg("radius") = 1);
  m.attr("level") = 3;
}
//- other.cpp
void erase(at::Tensor a) {}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("erase", &erase); }
#- paint/__init__.py
import ctypes
import elsewhere
from paint import _C
from paint._C import smooth
lib, libc = ctypes.CDLL("paint.so"), None
own = ctypes.CDLL("paint.so")
system = ctypes.CDLL("libc.so.6")
def f(a):
    _C.blend(a, a, _C.level)
    smooth(a)
    smooth(a, radius=2)
    _C.smooth(*a)
    own.c_fill(a, 3)
    own.c_wipe(a)
    system.malloc(8)
    elsewhere.anything(a)
    if hasattr(_C, "later"):
        _C.later(a)
"""


def findings(index):
    return [f"{found.severity} {found.rule} {found.symbol}" for found in index.check().findings]


def test_a_correct_project_is_checked_and_silent(index_of):
    report = index_of(None, PROJECT).check()
    assert (report.findings, report.covered.bindings) == ((), 5)


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("_C.blend(", "_C.blnd(", "error unknown-binding paint._C.blnd"),
        ('m.def("blend"', 'm.def("blnd"', "error unknown-binding paint._C.blend"),
        ("_C.blend(a, a, _C.level)", "_C.erase(a)", "error unknown-binding paint._C.erase"),
        ("import smooth", "import smooth, smoth", "error unknown-binding paint._C.smoth"),
        ("own.c_fill", "own.c_fil", "error unknown-binding c_fil"),
        # A binding ignores the function's own default.
        ("(a, a, _C.level)", "(a, a)", "error binding-arguments paint._C.blend"),
        ("(a, a, _C.level)", "(a, a, mode=1)", "error binding-arguments paint._C.blend"),
        ("radius=2", "width=2", "error binding-arguments paint._C.smooth"),
        ("smooth(a)", "smooth()", "error binding-arguments paint._C.smooth"),
        ("c_fill(a, 3)", "c_fill(a)", "error binding-arguments c_fill"),
        ("c_fill(a, 3)", "c_fill(a, 3, 4)", "warning binding-arguments c_fill"),
    ],
)
def test_a_fault(index_of, old, new, found):
    assert PROJECT.count(old) == 1
    assert findings(index_of(None, PROJECT.replace(old, new))) == [found]


def test_computed_names_leave_a_doubt(index_of):
    source = PROJECT.replace('m.attr("level") = 3', "m.def(name.c_str(), &blend)")
    assert findings(index_of(None, source)) == ["warning unknown-binding paint._C.level"]


def test_without_a_build_script_a_near_miss_is_a_warning(index_of):
    source = "//-" + PROJECT.split("//-", 1)[1].replace("_C.blend(", "_C.blnd(")
    assert findings(index_of(None, source)) == ["warning unknown-binding paint._C.blnd"]
