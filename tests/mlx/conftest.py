"""A small tree in MLX's layout: `mx.spread`, `mx.fast.level` and `nn.Spread`, on three backends."""

import pytest

import tiny
from opwalk import open_index

TREE = """
//- mlx/version.h
#define MLX_VERSION_MAJOR 9
#define MLX_VERSION_MINOR 1
//- mlx/array.h
namespace mlx::core {
struct Dtype { enum class Val { int32, float16, bfloat16, float32 }; };
using Shape = SmallVector<int>;
struct Stream {};
class array {};
}
//- mlx/primitives.h
#include "mlx/array.h"
#define EVALUATES \\
  void eval_cpu(const std::vector<array>& inputs, array& out) override; \\
  void eval_gpu(const std::vector<array>& inputs, array& out) override;
namespace mlx::core {
class Primitive {
 public:
  explicit Primitive(Stream stream) : stream_(stream) {}
  virtual const char* name() const = 0;
  std::string label() const { return name(); }
  Stream stream_;
};
class UnaryPrimitive : public Primitive {
 public:
  explicit UnaryPrimitive(Stream stream) : Primitive(stream) {}
};
class Spread : public UnaryPrimitive {
 public:
  explicit Spread(Stream stream, int by) : UnaryPrimitive(stream), by_(by) {}
  EVALUATES
  std::vector<array> vjp(Arrays primals, Arrays cotangents, Numbers argnums, Arrays outputs) override;
  const char* name() const override { return "spread"; }
  int by_;
};
class Level : public UnaryPrimitive {
 public:
  explicit Level(Stream stream) : UnaryPrimitive(stream) {}
  static bool use_fallback(Stream stream);
  EVALUATES
};
}
//- mlx/ops.h
#include "mlx/primitives.h"
namespace mlx::core {
array spread(const array& a, int by = 1, StreamOrDevice s = {});
array level(const array& a, StreamOrDevice s = {});
}
//- mlx/ops.cpp
#include "mlx/ops.h"
namespace mlx::core {
array spread(const array& a, int by, StreamOrDevice s) {
  if (a.ndim() < 2) {
    std::ostringstream msg;
    msg << "[spread] Needs a matrix, but was given the shape " << a.shape() << ".";
    throw std::invalid_argument(msg.str());
  }
  Shape shape = a.shape();
  shape.back() *= by;
  return array(shape, a.dtype(), std::make_shared<Spread>(to_stream(s), by), {a});
}
array level(const array& a, StreamOrDevice s) {
  auto fallback = [s](const std::vector<array>& inputs) { return spread(inputs[0], 1, s); };
  if (Level::use_fallback(to_stream(s))) {
    return fallback({a});
  }
  return array(a.shape(), a.dtype(), std::make_shared<Level>(to_stream(s)), {a});
}
std::vector<array> Spread::vjp(Arrays primals, Arrays cotangents, Numbers argnums, Arrays outputs) {
  return {level(cotangents[0])};
}
}
//- mlx/backend/cpu/encoder.h
namespace mlx::core::cpu {
struct CommandEncoder { template <class F> void dispatch(F&& f) { enqueue(f); } };
CommandEncoder& get_command_encoder(Stream s);
}
//- mlx/backend/cpu/spread.cpp
#include "mlx/backend/cpu/encoder.h"
#include "mlx/primitives.h"
namespace mlx::core {
void spread_halves(const float16_t* in, int n) { for (int i = 0; i < n; ++i) { touch(in[i]); } }
void Spread::eval_cpu(const std::vector<array>& inputs, array& out) {
  cpu::get_command_encoder(stream_).dispatch([in = inputs[0], by = by_]() {
    if (in.dtype() == float32) {
      cblas_scopy(in.data<float>(), by);
    } else {
      spread_halves(in.data<float16_t>(), 2);
    }
  });
}
void Level::eval_cpu(const std::vector<array>& inputs, array& out) { throw std::runtime_error("NYI"); }
}
//- mlx/backend/no_gpu/primitives.cpp
#include "mlx/primitives.h"
#define NO_GPU(f) void f::eval_gpu(const std::vector<array>& in, array& out) { throw std::runtime_error(#f); }
namespace mlx::core {
NO_GPU(Spread)
NO_GPU(Level)
bool Level::use_fallback(Stream stream) { return true; }
}
//- mlx/backend/metal/device.h
namespace mlx::core::metal {
struct Device { Pipeline* get_kernel(const std::string& name); };
Device& device(int which);
}
//- mlx/backend/metal/spread.cpp
#include "mlx/backend/metal/device.h"
#include "mlx/primitives.h"
namespace mlx::core {
std::string type_to_name(const array& a) {
  return a.dtype() == float32 ? "float32" : a.dtype() == float16 ? "float16" : "bfloat16";
}
void Spread::eval_gpu(const std::vector<array>& inputs, array& out) {
  std::string kernel = out.shape(-1) > 64 ? "wide_" : "narrow_";
  concatenate(kernel, label(), "_", type_to_name(out));
  metal::device(0).get_kernel(kernel);
}
void Level::eval_gpu(const std::vector<array>& inputs, array& out) { metal::device(0).get_kernel("level"); }
bool Level::use_fallback(Stream stream) { return false; }
}
//- mlx/backend/metal/kernels/defines.h
#define instantiate_kernel(name, f, T) template [[host_name(name)]] [[kernel]] decltype(f<T>) f<T>;
//- mlx/backend/metal/kernels/spread.metal
#include "mlx/backend/metal/kernels/defines.h"
template <typename T> [[kernel]] void spread_row(device T* out) {}
template <typename T> [[kernel]] void spread_looped(device T* out) {}
[[kernel]] void level(device float* out) {}
#define instantiate_spread(name, T) \\
  instantiate_kernel("narrow_spread_" #name, spread_row, T) \\
  instantiate_kernel("wide_spread_" #name, spread_looped, T)
instantiate_spread(float32, float)
instantiate_spread(float16, half)
instantiate_spread(bfloat16, bfloat)
//- mlx/backend/cuda/device.h
namespace mlx::core::cu {
struct CommandEncoder { template <class F> void add_kernel_node(F* f, int blocks) {} };
CommandEncoder& get_command_encoder(Stream s);
}
//- mlx/backend/cuda/spread.cu
#include "mlx/backend/cuda/device.h"
#include "mlx/primitives.h"
namespace mlx::core {
namespace cu {
template <int N> __global__ void spread_once(float* out) {}
template <int N> __global__ void spread_many(float* out) {}
}
template <class F>
void dispatch_bool(bool b, F&& f) { if (b) { f(std::true_type{}); } else { f(std::false_type{}); } }
void Spread::eval_gpu(const std::vector<array>& inputs, array& out) {
  dispatch_bool(by_ > 1, [&](auto many) {
    auto kernel = cu::spread_once<4>;
    if (many()) {
      kernel = cu::spread_many<4>;
    }
    cu::get_command_encoder(stream_).add_kernel_node(kernel, 1);
  });
}
void Level::eval_gpu(const std::vector<array>& inputs, array& out) {
  throw std::runtime_error("Level has no CUDA implementation.");
}
bool Level::use_fallback(Stream stream) { return false; }
}
//- python/src/mlx.cpp
#include <nanobind/nanobind.h>
#include "mlx/ops.h"
namespace mx = mlx::core;
void init_fast(nb::module_& parent) {
  auto m = parent.def_submodule("fast", "Fused ops.");
  m.def("level", &mx::level, nb::arg(), nb::kw_only(), "stream"_a = nb::none());
}
NB_MODULE(core, m) {
  m.def(
      "spread",
      [](const mx::array& a, std::variant<std::monostate, int> by) {
        auto given = std::get_if<int>(&by);
        return mx::spread(a, given ? *given : 1);
      },
      nb::arg(),
      "by"_a = nb::none());
  m.attr("widen") = m.attr("spread");
  nb::class_<mx::array>(m, "array")
    .def("__mul__", [](const mx::array& a, int n) { return mx::spread(a, n); });
}
#- python/mlx/nn/__init__.py
from mlx.nn.layers.base import Flat, Spread
#- python/mlx/nn/layers/base.py
import mlx.core as mx
class Module(dict):
    pass
def flat(x):
    return mx.fast.level(x)
@layer_of(flat)
class Flat(Module):
    pass
class Spread(Module):
    def __init__(self, dims: int):
        self.by = dims
    def __call__(self, x):
        return x * self["by"] if "by" in self else x
#- python/tests/test_ops.py
import mlx.core as mx
def test_spread():
    mx.spread(mx.ones((2, 2)))
"""


@pytest.fixture(scope="session")
def mlx_tree(tmp_path_factory):
    return tiny.write_tree(tmp_path_factory.mktemp("mlx"), TREE)


@pytest.fixture(scope="session")
def mlx(mlx_tree):
    with open_index(mlx_tree) as index:
        yield index


@pytest.fixture
def edited(tmp_path):
    """`edited(old, new)` is the tree with one change."""

    def write(old, new):
        assert TREE.count(old) == 1
        return tiny.write_tree(tmp_path / "edited", TREE.replace(old, new))

    return write
