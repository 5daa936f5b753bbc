"""What C++ and Python mean: overloads, places, characters, bindings, and faults of the evaluator's own."""

import pytest

from opwalk.evaluate.cpp.library import Library
from opwalk.evaluate.interpreter import Interpreter

# Each is the body of an operator that must be sure to reach `right`, and must not reach `wrong`.
CPP = {
    "overloads_of_one_macro": "self + 1;",
    "operator_beats_template": "at::right(self);",
    "returned_comparison": "if (differing(self).dim() == 1) self.right(); else self.wrong();",
    "cast_to_base": "by_class(static_cast<const TensorBase&>(self), self);",
    "asserted": "either<false>(self);",
    "hidden_functor": "through<Functor>(self);",
    "reference_to_item": "std::vector<int> a = {1, 2}; auto& b = a[1]; b = 5; CHECKED(a[1] == 5)",
    "swapped_items": "std::vector<int> a = {1, 2}; std::swap(a[0], a.back()); CHECKED(a[0] == 2)",
    "through_iterator": "std::vector<int> a = {1, 2}; *a.begin() = 7; CHECKED(a[0] == 7)",
    "copied": "std::vector<int> a = {1}; std::vector<int> b({a}); b.push_back(2); CHECKED(a.size() == 1)",
    "rows": "std::vector<std::vector<int>> a(2, {1}); a[0].push_back(2); CHECKED(a[1].size() == 1)",
    "deque": "std::deque<int> a; a.push_back(1); a.push_front(2); CHECKED(a.front() == 2)",
    "inside_optional": "std::optional<int> a = 1; doubled(a.value()); doubled(*a); CHECKED(*a == 4)",
    "characters": """
        std::string text = "a,b"; int commas = 0;
        for (size_t i = 0; i < text.size(); ++i) { switch (text[i]) { case ',': ++commas; } }
        CHECKED(commas == 1 && text[2] - 'a' == 1 && text.find('-') == std::string::npos)""",
    "sorted_by_a_test": """
        std::vector<int> a = {2, 1};
        CHECKED(std::is_sorted(a.begin(), a.end(), [](int x, int y) { return x > y; }))""",
    "equal_spans": """
        std::vector<int> a = {1}, b = {1, 2}, c = {5};
        CHECKED(!std::equal(a.begin(), a.end(), b.begin(), b.end()) &&
                std::equal(a.begin(), a.end(), c.begin(), [](int x, int y) { return x < y; }))""",
    "arithmetic_in_a_directive": """
#if (1 << 3) == 8 && +(1) && (0 ? 0 : 2) == 2 && (~1 & 3) == 2
        self.right();
#else
        self.wrong();
#endif""",
    "own_list_of_dtypes": """
        AT_DISPATCH_V2(self.dtype(), "own", AT_WRAP([&] { self.right(); }), AT_EXPAND(AT_OWN_TYPES));""",
    "deduced_number": "CHECKED(twice(1 + 2) == 6)",
    "reference_field": "int a = 1; Counter counter(a); counter.add(); CHECKED(a == 2)",
    "template_argument": "made_of<Box>(self);",
    "converted_items": "CHECKED(first_kind({self}) == 2)",
    "precomputed": "auto made = TORCH_PRECOMPUTE_STRUCT(any)().set_dim(3); CHECKED(made.dim == 3)",
    "on_layout": "AT_DISPATCH_SOME_LAYOUTS(self.layout(), [&] { self.right(); }, [&] { self.wrong(); });",
}
PYTHON = {
    "nested": "[a for a in (1, 2) for _ in range(a) if a > 1] == [2, 2]",
    "pairs": "{k: v + 1 for k, v in {'a': 1, 'b': 2}.items() if k != 'a'}['b'] == 3",
    "popped": "{'a': 1}.pop('a', 2) + [3, 4].pop() + {}.setdefault('b', 5) == 10",
    "named": "callable(replaced) and replaced.__name__ == 'replaced'",
    "formatted": "'w{}{a}'.format(1, a=(2,)) == 'w1(2,)'",
    "clauses_of_try": "tried() == ['body', 'else', 'finally']",
    "extended_in_place": "extended() == [1, 2]",
    "quiet_logger": "logging.getLogger(__name__).getEffectiveLevel() > logging.DEBUG",
}
OPEN = {
    "unknown_row": "std::vector<std::vector<int>> a(2); a[mystery()].push_back(1); CHECKED(a[0].empty())",
    "late_failure": 'if (mystery()) { self.wrong(); TORCH_CHECK(false, "no"); } else { self.right(); }',
    "endless": "if (mystery()) { self.right(); } endless(self);",
}
FAULTY = {"faulty": "unlucky(self); self.right();"}
BODIES = CPP | OPEN | FAULTY
TREE = """
#- native/native_functions.yaml
- func: right(Tensor self) -> Tensor
  variants: function, method
- func: wrong(Tensor self) -> Tensor
  variants: function, method
- func: pick.dims(Tensor self, int[]? dim=None) -> Tensor
- func: pick(Tensor self) -> Tensor
- func: pick.names(Tensor self, *, Dimname[]? names) -> Tensor
OPERATORS
#- torch/_VF.py
import sys
sys.modules[__name__] = object()
#- torch/nn/functional.py
import logging
import torch
from torch import _VF
def tried():
    ran = []
    try:
        ran.append("body")
    except KeyError:
        ran.append("except")
    else:
        ran.append("else")
        return ran
    finally:
        ran.append("finally")
def extended():
    first = other = [1]
    other += [2]
    return first
def matched(x, how):
    match how:
        case "a":
            return x.right()
        case _:
            return x
def replaced(x):
    return _VF.wrong(x) if x.dim() == 2 else _VF.right(x)
FUNCTIONS
//- aten/src/ATen/Helpers.h
#include <ATen/core/TensorBase.h>
namespace c10 { class Scalar {}; }
namespace at {
using c10::Scalar;
#define AT_DISPATCH_V2(TYPE, NAME, BODY, ...)
#define DEFINE_PLUS(a, b) \\
  inline Tensor operator+(const Tensor& x, const Tensor& y) { return a; } \\
  inline Tensor operator+(const Tensor& x, const Scalar& y) { return b; }
DEFINE_PLUS(x.wrong(), x.right())
inline Tensor operator!=(const Tensor& x, const Tensor& y) { return x; }
template <typename T>
T right(T x) { return x; }
template <typename kernel>
void through(const Tensor& x) { kernel()(x); }
}
//- native/Cases.cpp
#include <ATen/Helpers.h>
#define CHECKED(test) if (test) self.right(); else self.wrong();
#define AT_DISPATCH_SOME_LAYOUTS(LAYOUT, A, B) if (LAYOUT == kStrided) (A)(); else (B)();
#define AT_OWN_TYPES AT_EXPAND(kHalf), kFloat
namespace at::native {
Tensor right(const Tensor& self) { return self; }
Tensor wrong(const Tensor& self) { return self; }
Tensor pick(const Tensor& self) { return self; }
Tensor differing(const Tensor& x) { return x != x; }
void by_class(const Tensor& x, const Tensor& y) { y.wrong(); }
void by_class(const TensorBase& x, const Tensor& y) { y.right(); }
template <bool changes>
void either(Tensor& x) { static_assert(changes, ""); x.wrong(); }
template <bool changes>
void either(const Tensor& x) { static_assert(!changes, ""); x.right(); }
struct Functor {
  void operator()(const Tensor& x) { x.right(); }
};
struct Index {
  Index(int at) : kind(1) {}
  Index(const Tensor& at) : kind(2) {}
  int kind;
};
int first_kind(std::vector<Index> indices) { return indices[0].kind; }
template <typename T>
T twice(T a) { return T(a) * 2; }
struct Counter {
  Counter(int& count) : count_(count) {}
  void add() { ++count_; }
  int& count_;
};
template <typename T>
struct Box {
  void operator()(const Tensor& x) { x.right(); }
};
template <template <typename> class Outer>
void made_of(const Tensor& x) { Outer<int> box; box(x); }
void doubled(int& a) { a *= 2; }
void unlucky(const Tensor& x) { x.wrong(); }
KERNELS
}
"""
TREE = (
    TREE.replace("OPERATORS", "\n".join(f"- func: {name}(Tensor self) -> Tensor" for name in BODIES))
    .replace(
        "FUNCTIONS",
        "\n".join(
            f"def {n}(x):\n    return x.right() if {test} else x.wrong()" for n, test in PYTHON.items()
        ),
    )
    .replace(
        "KERNELS",
        "\n".join(
            f"Tensor {name}(const Tensor& self) {{\n{body}\nreturn self; }}" for name, body in BODIES.items()
        ),
    )
)


def reached(graph):
    """Each operator, and whether the call is sure to reach it."""
    targets = ((graph.nodes[edge.target], edge.certain) for edge in graph.edges)
    return {node.name.removeprefix("aten::"): sure for node, sure in targets if node.kind == "operator"}


@pytest.mark.parametrize("name", CPP)
def test_cpp_decides(index, name):
    assert reached(index.trace(f"torch.{name}(f32[3])")) == {name: True, "right": True}


@pytest.mark.parametrize("name", [*PYTHON, "replaced"])
def test_python_decides(index, name):
    assert reached(index.trace(f"F.{name}(f32[3])")) == {"right": True}


@pytest.mark.parametrize("name", OPEN)
def test_what_is_unknown_leaves_doubt(index, name):
    graph = index.trace(f"torch.{name}(f32[3])")
    assert reached(graph)["right"] is False


def test_any_case_of_a_match_may_run(index):
    assert reached(index.trace("F.matched(f32[3], how)")) == {"right": False}


def test_the_parser_takes_the_first_signature_that_fits(index):
    assert reached(index.trace("torch.pick(f32[3])")) == {"pick": True}


def test_a_fault_costs_one_callee_and_tests_see_it(index, monkeypatch):
    read = Library._body
    monkeypatch.setattr(
        Library, "_body", lambda self, node: {}[0] if node.name == "unlucky" else read(self, node)
    )
    with pytest.raises(AssertionError, match="unlucky"):
        index.trace("torch.faulty(f32[3])")
    monkeypatch.setattr(Interpreter, "is_strict", False)
    graph = index.trace("torch.faulty(f32[3])")
    assert reached(graph) == {"faulty": True, "right": True}
    assert any("unlucky" in note and "KeyError" in note for note in graph.notes)
