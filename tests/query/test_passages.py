"""Which lines a described call skips, and the values beside its conditions."""

import pytest

import opwalk

YAML = """
#- native/native_functions.yaml
- func: mix(Tensor self, int mode=0) -> Tensor
"""


def marked(index, passage, node):
    """The function's body, with `-` before each skipped line and each verdict after its own."""
    lines = index.text(node.tree, node.file).split("\n")
    return "\n".join(
        "".join(
            [
                "-" if number in passage.skipped else " ",
                lines[number - 1],
                *(f" // {' '.join([v.outcome, *v.values])}" for v in passage.verdicts if v.line == number),
            ]
        )
        for number in range(node.line + 1, node.end_line)
    )


def tree_of(expected):
    body = "\n".join(line[1:].partition(" // ")[0] for line in expected.strip("\n").split("\n"))
    return f"""{YAML}//- native/Mix.cpp
namespace at::native {{
template <typename F> void twice(const F& f) {{ f(0); f(1); }}
bool is_small(const Tensor& self) {{ return self.size(0) < 4; }}
Tensor mix(const Tensor& self, int64_t mode) {{
{body}
}}
}}
"""


CASES = {
    "branches": """
 if (self.size(0) < 4 || mode == 7) { // false self.size(0) is 8 mode is 1
-  cblas_saxpy(1);
 } else {
   cblas_sgemm(1);
 }
 if (!is_small(self)) // true
   return self;
-cblas_sdot(1);
-return self;
""",
    "a case that is fallen into": """
 switch (mode) { // case 1
-  case 0:
-    break;
   case 1:
     mode = 5;
   case 2:
     mode = 6;
     break;
-  default:
-    mode = 7;
 }
 cblas_sgemm(1);
 return self;
""",
    "a lambda that is called both ways, and returns": """
 twice([&](int round) {
   if (round == 0) { // varies
     cblas_saxpy(1);
     return;
   }
   cblas_sgemm(1);
 });
 return self;
""",
    "an open condition": """
 if (mystery()) { // open
   cblas_saxpy(1);
   return self;
 }
 return self;
""",
    "another build": """
 #if AT_ROCM_ENABLED()
-cblas_saxpy(1);
 #else
 cblas_sgemm(1);
 #endif
 return self;
""",
    "a failure": """
 TORCH_CHECK(mode == 0, "no"); // false mode is 1
-cblas_sgemm(1);
-return self;
""",
}


@pytest.mark.parametrize("expected", CASES.values(), ids=CASES)
def test_a_function_is_marked_as_the_call_goes_through_it(index_of, expected):
    index = index_of(tree_of(expected))
    route = index.trace("torch.mix(f32[8], 1)").evaluated.route
    call = next(call for call in route.walk() if call.node.name == "mix")
    assert marked(index, call.passage, call.node) == expected.strip("\n")


def test_a_place_that_is_not_reached_has_its_obstacles_innermost_first(index_of):
    index = index_of(tree_of(" if (is_small(self)) {\n cblas_saxpy(1);\n }\n return self;"))
    with pytest.raises(opwalk.NotReachedError) as caught:
        index.trace("torch.mix(f32[8])", to="cblas_saxpy")
    inner, outer = caught.value.obstacles
    assert (inner.node.name, inner.line, inner.text) == ("is_small", 3, "self.size(0) >= 4 (8)")
    assert (outer.node.name, outer.line, sorted(outer.passage.skipped)) == ("mix", 5, [6, 7])
