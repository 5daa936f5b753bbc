"""Pins on described calls, and pins that forbid."""

import json

import pytest

import tiny
from opwalk import open_index

FAST_OR_SLOW = """
//- native/Blend.cpp
#include <ATen/native/Blend.h>
namespace at::native {
DEFINE_DISPATCH(blend_stub);
Tensor blend_slowly(const Tensor& self) { return self; }
Tensor blend(const Tensor& self, const Tensor& other) {
  TORCH_CHECK(self.dim() == 1, "one dimension only");
  if (self.numel() > 64) {
    return blend_slowly(self);
  }
  blend_stub(self.device().type(), self);
  return self;
}
Tensor smooth(const Tensor& self) { return self.blend(self); }
}
"""


@pytest.fixture
def broken(tmp_path):
    root = tiny.write_tree(tiny.write_framework(tmp_path, tiny.BLEND), FAST_OR_SLOW)

    def findings(name, **more):
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in more.items())
        (root / "opwalk.toml").write_text(f'[[check.routes]]\nname = "{name}"\ndevice = "cuda"\n{keys}')
        with open_index(root) as index:
            return [f"{found.severity} {found.line}: {found.message}" for found in index.check().findings]

    return findings


def test_a_call_that_keeps_to_its_fast_path_passes(broken):
    assert broken("torch.smooth(f32[64])", through=["blend", "blend_elements"], never=["blend_slowly"]) == []


def test_a_name_passes_if_some_route_exists(broken):
    assert broken("torch.smooth", through=["blend_slowly"]) == []
    assert broken("torch.blend", through=["blend_elements"], never=["smooth"]) == []


@pytest.mark.parametrize(
    ("name", "pin", "start", "says"),
    [
        ("torch.smooth(f32[65])", {"through": ["blend_elements"]}, "error 10", "self.numel() > 64"),
        (
            "torch.smooth(f32[65])",
            {"never": ["blend_slowly"]},
            "error 8",
            "never reach blend_slowly, but does",
        ),
        ("torch.smooth(f32[n])", {"never": ["blend_slowly"]}, "error 8", "but may"),
        ("torch.smooth(f32[n])", {"through": ["blend_slowly"]}, "error 8", "depends on `self.numel() > 64`"),
        ("torch.smooth(f32[8])", {"through": ["blend_stub", "smooth"]}, "error", "by another way"),
        ("torch.smooth(f32[8, 8])", {"never": ["blend_slowly"]}, "error 6", "raises: one dimension only"),
        ("torch.smooth(f32[8])", {"never": ["blend_slowyl"]}, "error 2", "native::blend_slowly"),
        ("torch.smoth(f32[8])", {"never": ["blend_slowly"]}, "error 2", "no attribute smoth"),
        ("torch.smooth", {"never": ["blend_slowly"]}, "error 2", "some route does"),
    ],
)
def test_a_pin_that_does_not_hold(broken, name, pin, start, says):
    (found,) = broken(name, **pin)
    assert found.startswith(start) and says in found
