"""Source trees small enough to read beside the chain that a test expects of them.

A tree is one string, cut into files at `//- path` or `#- path` lines. Line 1 of a file is the line
after its marker. In a path, `native/` is short for `aten/src/ATen/native/`.
"""

import re
from pathlib import Path
from textwrap import dedent

from opwalk.query import names
from opwalk.view.chains import chains

_MARKER = re.compile(r"^(?://|#)- (\S.*)\n?", re.MULTILINE)

# What every tiny framework starts from. A test's file of the same path replaces one of these.
SKELETON = """
#- native/native_functions.yaml
- func: nothing() -> ()
  manual_kernel_registration: True
#- torch/__init__.py
from torch._tensor import Tensor
#- torch/_tensor.py
import torch
class Tensor(torch._C.TensorBase):
    pass
//- aten/src/ATen/core/TensorBase.h
namespace at {
class TensorBase {};
class Tensor : public TensorBase {};
}
"""

# A whole small framework: torch.blend and Tensor.blend, through a stub, to a CPU and a CUDA kernel.
BLEND = """
#- version.txt
1.2.3
#- native/native_functions.yaml
- func: blend(Tensor self, Tensor other) -> Tensor
  variants: function, method
  dispatch:
    CPU, CUDA: blend
- func: smooth(Tensor self) -> Tensor
#- tools/autograd/derivatives.yaml
- name: blend(Tensor self, Tensor other) -> Tensor
  self: at::smooth(grad)
//- native/Blend.h
namespace at::native {
DECLARE_DISPATCH(void (*)(const Tensor&), blend_stub);
}
//- native/Blend.cpp
#include <ATen/native/Blend.h>
namespace at::native {
DEFINE_DISPATCH(blend_stub);
Tensor blend(const Tensor& self, const Tensor& other) {
  if (self.numel() > 0) {
    blend_stub(self.device().type(), self);
  }
  return self;
}
Tensor smooth(const Tensor& self) {
  return self.blend(self);
}
}
//- native/cpu/BlendKernel.cpp
#include <ATen/native/Blend.h>
namespace at::native {
static void blend_kernel(const Tensor& self) {
  for (int i = 0; i < 4; ++i) {}
}
REGISTER_DISPATCH(blend_stub, &blend_kernel);
}
//- native/cuda/BlendKernel.cu
#include <ATen/native/Blend.h>
namespace at::native {
__global__ void blend_elements(float* data) {
  data[0] = 1;
}
static void blend_kernel(const Tensor& self) {
  blend_elements<<<1, 32>>>(nullptr);
}
REGISTER_DISPATCH(blend_stub, &blend_kernel);
}
"""


def split(source):
    """Path to text."""
    preamble, *parts = _MARKER.split(dedent(source))
    assert not preamble.strip(), "a tree starts with a marker such as `//- path`"
    paths = [re.sub(r"^native/", "aten/src/ATen/native/", path.strip()) for path in parts[::2]]
    assert len(set(paths)) == len(paths), "a path is given twice"
    return dict(zip(paths, parts[1::2], strict=True))


def write_tree(root, source):
    """Writes just these files: an extension, or an edit to a tree that exists."""
    for path, text in split(source).items():
        file = Path(root, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
    return Path(root)


def write_framework(root, source=""):
    """Writes a tree in PyTorch's layout."""
    return write_tree(write_tree(root, SKELETON), source)


def describe(node):
    """`blend_kernel BlendKernel.cu:6`; a node with no source shows its kind instead."""
    return f"{node.name} {Path(node.file).name}:{node.line}" if node.file else f"{node.name} ({node.kind})"


def main_route(graph):
    """The names along an answer's main route."""
    return [node.name for _, node in chains(graph)[0].steps]


def links(index, start, *, hops=None, plumbing=False, guards=False):
    """Every stored edge that can be reached from `start`, one to a line and indented, whatever its rank.

    `hops` limits how far they are followed.
    Generated Autograd, ADInplaceOrView, BackendSelect and Meta kernels are listed only with `plumbing`.
    """
    store, seen, lines = index._store, set(), []

    def visit(node, depth):
        if node.id in seen or depth > (hops or depth):
            return
        seen.add(node.id)
        for edge in store.out_edges(node.id):
            target = store.node(edge.target)
            if not plumbing and target.generated and target.plumbing and edge.key not in ("CPU", "CUDA"):
                continue
            words = [edge.kind, edge.key, "" if edge.confidence == "exact" else f"({edge.confidence})"]
            guard = f"  [{edge.guard}]" if guards and edge.guard else ""
            lines.append(f"{'  ' * depth}{' '.join(filter(None, words))} {describe(target)}{guard}")
            visit(target, depth + 1)

    for root in names.candidates(store, start):
        lines.append(describe(root))
        visit(root, 1)
    return "\n".join(lines)


def check(index, start, expected, **options):
    """Asserts that the edges from `start` are exactly `expected`, which is laid out as `links` prints it."""
    __tracebackhide__ = True
    actual = links(index, start, **options)
    assert actual == dedent(expected).strip(), f"\nThe edges from {start} are:\n\n{actual}\n"
