"""Results and errors: a shape is right or unknown, and an error is sure and in the source's words."""

import pytest

import tiny
from opwalk import open_index

# A kernel's body, and the shape that it gives for f32[2, 3].
SHAPES = {
    "bits": (
        """Mask mask = Mask().flip(); mask.reset(0); std::vector<int64_t> kept;
        for (int i = 0; i < 2; i++) { if (!mask[i]) kept.push_back(self.size(i)); }
        kept.push_back(mask.count());
        return at::empty(kept);""",
        (2, 7),
    ),
    "removed": (
        """std::vector<int64_t> sizes = {4, 0, 5, 5};
        sizes.erase(std::remove(sizes.begin(), sizes.end(), 0), sizes.end());
        sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
        std::rotate(sizes.begin(), sizes.begin() + 1, sizes.end());
        return at::empty(sizes);""",
        (5, 4),
    ),
    "backwards": (
        """std::vector<int64_t> sizes = {1, 2, 3};
        std::fill_n(sizes.rbegin(), 1, 9);
        sizes.erase(std::find(sizes.rbegin(), sizes.rend(), 2).base() - 1);
        return at::empty(sizes);""",
        (1, 9),
    ),
    "counted_unseen": ("int64_t n = 0; unseen([&](int i) { n += i; }); return at::empty({n});", None),
    "only_read_unseen": (
        "int64_t n = 4; unseen([&](int i) { return n == i; }); return at::empty({n});",
        (4,),
    ),
    "filled": ("Tensor n = at::zeros({1}); return at::empty({n.item<int>() + 1});", (1,)),
    "written_by_pointer": (
        "Tensor n = at::zeros({1}); unseen(n.data_ptr()); return at::empty({n.item<int>()});",
        None,
    ),
    "written_by_view": (
        "Tensor n = at::zeros({1}); unseen(at::t(n)); return at::empty({n.item<int>()});",
        None,
    ),
    "filled_unseen": ("std::vector<int64_t> sizes; unseen(sizes); return at::empty(sizes);", None),
    "resized_too_deep": ("Tensor out = at::empty({1}); deep(out, 50); return out;", None),
    "by_vendor": ("return unseen(self);", (3, 3)),
}
ERRORS = {
    "streamed": (
        """std::stringstream text; text << "got " << self.sizes(); text << " for " << Named{7};
        TORCH_CHECK(false, text.str());""",
        "got [2, 3] for number 7",
    ),
    "type_meta": ('TORCH_CHECK(false, self.dtype(), " ", self.scalar_type());', "float Float"),
    "bad_view": ("return at::t(at::empty({1, 2, 3}));", "too many: 3"),
    "other_dtypes": (
        'AT_DISPATCH_SOME(kHalf, kFloat8_e5m2, self.scalar_type(), "some", [&] {}); return self;',
        "\"some\" not implemented for 'Float'",
    ),
}
TREE = """
#- native/native_functions.yaml
{schemas}
- func: empty(int[] size) -> Tensor
- func: zeros(int[] size) -> Tensor
- func: t(Tensor(a) self) -> Tensor(a)
- func: seen_through(Tensor self) -> Tensor
- func: pair(Tensor self, Tensor other) -> Tensor
  dispatch:
    CPU, CUDA: pair
- func: unchecked(Tensor self, Tensor other) -> Tensor
  device_check: NoCheck
  dispatch:
    CUDA: pair
#- tools/autograd/derivatives.yaml
- name: pair(Tensor self, Tensor other) -> Tensor
  self: grad
#- torch/_meta_registrations.py
import torch
aten = torch.ops.aten
@register_meta(aten.by_vendor.default)
def meta_by_vendor(self):
    return torch.empty([self.size(1)] * 2)
//- aten/src/ATen/Dispatch.h
#define AT_DISPATCH_SOME(A, B, TYPE, NAME, ...) switch (TYPE) {{}}
//- native/Cases.cpp
#include <ATen/core/TensorBase.h>
namespace at::native {{
using Mask = std::bitset<8>;
struct Named {{ int number; }};
std::ostream& operator<<(std::ostream& out, const Named& named) {{
  out << "number " << named.number;
  return out;
}}
Tensor t(const Tensor& self) {{ TORCH_CHECK(self.dim() <= 2, "too many: ", self.dim()); return self; }}
Tensor pair(const Tensor& self, const Tensor& other) {{ return at::empty({{1}}); }}
Tensor seen_through(const Tensor& self) {{
  return at::empty({{at::pair(self, self).requires_grad() ? 1 : 2}});
}}
void deep(Tensor& out, int left) {{ if (left) deep(out, left - 1); else out.resize_({{9}}); }}
Tensor opaque(const Tensor& self) {{ return seen_through(self); }}
{bodies}
}}
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    cases = SHAPES | ERRORS
    schemas = [
        f"- func: {name}(Tensor self) -> Tensor\n  dispatch:\n    CPU: {name}" for name in (*cases, "opaque")
    ]
    bodies = [f"Tensor {name}(const Tensor& self) {{\n{body}\n}}" for name, (body, _) in cases.items()]
    source = TREE.format(schemas="\n".join(schemas), bodies="\n".join(bodies))
    with open_index(tiny.write_framework(tmp_path_factory.mktemp("results"), source)) as opened:
        yield opened


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_is_right_or_unknown(index, name):
    graph = index.trace(f"torch.{name}(f32[2, 3])")
    assert (graph.raises, graph.result) == (None, ("float32", SHAPES[name][1]))


@pytest.mark.parametrize("name", ERRORS)
def test_an_error_has_the_words_of_its_source(index, name):
    raised = index.trace(f"torch.{name}(f32[2, 3])").raises
    assert (raised.message, raised.file) == (ERRORS[name][1], "aten/src/ATen/native/Cases.cpp")


@pytest.mark.parametrize(
    ("call", "is_tracked"),
    [
        ("seen_through(f32[2].requires_grad_())", True),
        ("seen_through(torch.t(f32[2].requires_grad_()))", True),
        ("seen_through(f32[2])", False),
        ("opaque(f32[2].requires_grad_())", False),
    ],
)
def test_results_require_grad_only_above_autograd(index, call, is_tracked):
    assert index.trace(f"torch.{call}").result.shape == ((1,) if is_tracked else (2,))


def test_a_cuda_kernel_refuses_mixed_devices_unless_it_is_declared_unchecked(index):
    # The result of `pair` is made with no options, so it is on the CPU.
    raised = index.trace("torch.pair(f32[2], torch.pair(f32[2], f32[2]))", device="cuda").raises
    assert "two devices, cuda:0 and cpu! (when checking argument for argument other" in raised.message
    assert raised.file.endswith("native_functions.yaml")
    assert index.trace("torch.unchecked(f32[2], torch.pair(f32[2], f32[2]))", device="cuda").raises is None
