"""Each statement as (line, raiser or variable, condition, fixed texts)."""

import pytest

from opwalk.read.raises.files import read_raises

CPP = r"""
void f() {
  // MY_CHECK(a, "in a comment");
  MY_CHECK(a.dim() == max(1, 2), "rank ", a.dim(), " is "
      "too high\n");
  throw std::invalid_argument("[sum] Bad axis %d here");
  std::ostringstream msg;
  msg << "the grid has " << n;
  if (n) msg << " axes too many";
  PyErr_SetString(PyExc_TypeError, "not a number");
  m.def("sum(array a, int b)");
  MY_DISPATCH_ALL(type, "sum_cpu", [&] { assert(t >= 0); });
  MY_CHECK_WITH(MemoryError, ok, "it is full");
  static_assert(N > 0, "never at run time");
}
"""
PYTHON = '''
def f(x):
    """Will raise an error "like this"."""
    assert x in (1, "a b"), "x is odd"
    msg = "first part"
    msg += f" and {x!r} more"  # "no part"
    raise ValueError(
        "it's " 'wrong: '
        + name
    )
    print("no error")
    if x[1:]: raise KeyError("no such key")
    if x: pass  # or: raise KeyError("in a comment")
'''


def read(path, text):
    return [(s.line, s.raiser or s.kept_in, s.condition, s.parts[1::2]) for s in read_raises(path, text)]


def test_cpp():
    assert read("a.cu", CPP) == [
        (4, "MY_CHECK", "a.dim() == max(1, 2)", ("rank ", " is too high ")),
        (6, "std::invalid_argument", "", ("[sum] Bad axis ", " here")),
        (8, "msg", "", ("the grid has ", " axes too many")),
        (10, "PyErr_SetString PyExc_TypeError", "", ("not a number",)),
        (12, "MY_DISPATCH_ALL", "", ("sum_cpu",)),
        (12, "assert", "t >= 0", ()),
        (13, "MY_CHECK_WITH MemoryError", "ok", ("it is full",)),
    ]


@pytest.mark.parametrize("margin", ["    ", "\t"])
def test_python(margin):
    assert read("a.py", PYTHON.replace("    ", margin)) == [
        (4, "assert", 'x in (1, "a b")', ("x is odd",)),
        (5, "msg", "", ("first part", " and ", " more")),
        (7, "ValueError", "", ("it's wrong: ",)),
        (12, "KeyError", "", ("no such key",)),
    ]


@pytest.mark.parametrize("path", ["a.cpp", "a.py"])
@pytest.mark.parametrize(
    "unit", ["MY_CHECK(", "throw ", "\nraise E(", '\nmsg = "a b', 'x << "a b" ', "\nerr("]
)
def test_what_is_never_closed_does_not_hide_an_earlier_site(path, unit):
    first = 'assert(x, "it failed");' if path == "a.cpp" else 'assert x, "it failed"'
    assert read(path, f"{first}\n{unit * 5000}")[0] == (1, "assert", "x", ("it failed",))
