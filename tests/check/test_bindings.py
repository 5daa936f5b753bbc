"""Projects with only pybind11 or ctypes, and the idioms of real extensions that are no faults."""

import pytest

from tiny import BLEND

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


OPERATOR = """
//- ops.cpp
void go_fast(const at::Tensor& a);
TORCH_LIBRARY(my, m) { m.def("go(Tensor a) -> ()"); }
TORCH_LIBRARY_IMPL(my, CPU, m) { m.impl("go", &go_fast); }
"""
KERNEL = "//- go.cpp\nvoid go_fast(const at::Tensor& a) {}\n"


def test_a_template_is_not_read_and_hides_no_fault(index_of):
    template = "//- go.cu\n{%- if dense %}\nvoid go_{{ kind }}(const at::Tensor& a) {\n{%- endif %}\n"
    report = index_of(None, OPERATOR + template).check()
    assert (report.findings, report.notes) == (
        (),
        ("not checked: the code that is generated from 1 template",),
    )
    broken = OPERATOR.replace("&go_fast", "&run_fast") + template
    assert findings(index_of(None, broken)) == ["error unknown-function run_fast"]


def test_braces_and_strings_do_not_make_a_template(index_of):
    code = 'void f() { std::array<int, 1> a{{ n }}; render("{% if x %}go_{{ kind }}"); }\n'
    report = index_of(None, OPERATOR + KERNEL + code).check()
    assert (report.findings, report.notes) == ((), ())


def test_a_registration_in_a_file_named_as_a_test(index_of):
    assert findings(index_of(None, OPERATOR.replace("ops.cpp", "pack_test.cu") + KERNEL)) == []


def test_registrations_in_exclusive_branches(index_of):
    code = "#- a.py\nimport torch\ndef f(a): pass\nif fast():\n    {0}\nelse:\n    {0}\n"
    register = 'torch.library.register_kernel("my::go", "cuda", f)'
    assert findings(index_of(None, OPERATOR + KERNEL + code.format(register))) == []


@pytest.mark.parametrize("use", ["op = torch.ops.my.later", "def f(a): torch.ops.my.later(a)"])
def test_a_projects_own_version_test_leaves_a_doubt(index_of, use):
    code = f'#- a.py\nimport torch\nif torch_version_at_least("2.11"):\n    {use}\n'
    assert findings(index_of(None, OPERATOR + KERNEL + code)) == ["warning unknown-python-name my::later"]


@pytest.mark.parametrize(
    ("spelled", "expected"),
    [
        (None, ["warning wrong-namespace NS"]),
        ("#ns", ["error wrong-namespace NS"]),
        ("C10_STRINGIZE(ns)", []),
    ],
)
def test_a_library_may_not_expand_the_macro_that_names_it(index_of, spelled, expected):
    framework = (
        spelled and f"//- torch/library.h\n#define TORCH_LIBRARY(ns, m) static Init init({spelled});\n"
    )
    source = OPERATOR.replace("(my,", "(NS,").replace("void go", "#define NS my\nvoid go") + KERNEL
    assert [each for each in findings(index_of(framework, source)) if "NS" in each] == expected


@pytest.mark.parametrize(
    ("names", "requirement", "expected"),
    [
        ("quux zork", "", ["unknown-python-name"] * 2),
        ("quux zork frob", "", ["framework-version"]),
        ("quux zork frob blnd", "", ["framework-version", "unknown-python-name"]),
        ("quux", "torch >= 1.3", ["framework-version"]),
        ("quux", "torch >= 1.2", ["unknown-python-name"]),
    ],
)
def test_a_newer_pytorch_is_named_once(index_of, names, requirement, expected):
    uses = "".join(f"    torch.ops.aten.{name}(a)\n" for name in names.split())
    source = f"{OPERATOR}{KERNEL}#- a.py\nimport torch\ndef f(a):\n{uses}#- requirements.txt\n{requirement}\n"
    found = index_of(BLEND, source).check().errors
    assert [each.rule for each in found] == expected
    assert all(any(name in each.message for each in found) for name in names.split())


def test_a_name_that_an_unknown_library_defines_is_not_missed(index_of):
    code = "#- a.py\nimport torch\nlib = Own('my')\n"
    code += "lib.define('late(Tensor a) -> ()')\ndef f(a): torch.ops.my.late(a)\n"
    assert findings(index_of(None, OPERATOR + KERNEL + code)) == ["warning unread-registration late"]


def test_a_library_that_shares_only_a_name_with_the_source_may_be_anothers(index_of):
    source = PROJECT.replace("system.malloc(8)", "system.malloc(system.getpid(system.c_wipe(a)))")
    assert {each.split()[0] for each in findings(index_of(None, source))} == {"warning"}
