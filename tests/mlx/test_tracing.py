"""Routes through a tree in MLX's layout."""

import pytest

import tiny
from opwalk import open_index
from opwalk.base.errors import InputError

TO_SPREAD = ["mx.spread", "lambda for spread", "spread", "Spread"]


@pytest.mark.parametrize(
    ("call", "device", "rest"),
    [
        ("mx.spread(f32[2, 8])", "cpu", ["Spread::eval_cpu", "cblas_scopy"]),
        ("mx.spread(f16[2, 8])", "cpu", ["Spread::eval_cpu", "spread_halves"]),
        ("mx.spread(f16[2, 8])", "metal", ["Spread::eval_gpu", "spread_row"]),
        ("mx.spread(f32[2, 8], by=16)", "metal", ["Spread::eval_gpu", "spread_looped"]),
        ("mx.spread(f32[2, 8])", "cuda", ["Spread::eval_gpu", "spread_once"]),
        ("mx.spread(f32[2, 8], 2)", "cuda", ["Spread::eval_gpu", "spread_many"]),
        ("mx.spread", "metal", ["Spread::eval_gpu", "spread_row"]),
        ("Spread", "cpu", ["Spread::eval_cpu", "cblas_scopy"]),
    ],
)
def test_values_choose_the_one_kernel(mlx, call, device, rest):
    graph = mlx.trace(call, device=device)
    assert [node.name for node in graph.nodes.values()] == TO_SPREAD + rest
    assert all(edge.certain for edge in graph.edges)


def test_the_tree_is_recognised(mlx):
    assert [(tree.name, tree.version) for tree in mlx.trees] == [("mlx", "9.1")]


def test_a_call_gives_its_result_or_its_error(mlx):
    assert mlx.trace("f16[2, 8] * 3").result == ("float16", (2, 24))
    failure = mlx.trace("mx.widen(f32[8])").raises
    assert failure[::2] == ("[spread] Needs a matrix, but was given the shape (8).", "mlx/ops.cpp")
    with pytest.raises(InputError, match="fit no signature"):
        mlx.trace("mx.spread(f32[2, 2], times=2)")


def test_a_fast_op_falls_back_only_where_its_backend_says_so(mlx):
    routes = {
        device: mlx.trace("mx.fast.level(f32[2, 2])", device=device) for device in ("cpu", "metal", "cuda")
    }
    assert tiny.main_route(routes["cpu"])[:4] == ["mx.fast.level", "level", "spread", "Spread"]
    assert tiny.main_route(routes["metal"])[2:] == ["Level", "Level::eval_gpu", "level"]
    assert routes["cuda"].raises.message == "Level has no CUDA implementation."


def test_layers_are_called(mlx):
    spread = mlx.trace("nn.Spread", device="metal")
    assert spread.evaluated.text == "nn.Spread(32)(f32[32, 32])"
    assert tiny.main_route(spread)[-1] == "spread_looped"
    assert tiny.main_route(mlx.trace("nn.Flat", device="metal"))[-3:] == ["Level", "Level::eval_gpu", "level"]


def test_backward_follows_the_vjp(mlx):
    route = tiny.main_route(mlx.trace("mx.spread", device="metal", backward=True))
    assert route == [*TO_SPREAD, "Spread::vjp", "level", "Level", "Level::eval_gpu", "level"]


def test_callers_and_tables_go_by_backend(mlx):
    above = mlx.callers("spread_looped")
    assert "mx.spread" in [above.nodes[root].name for root in above.roots]
    (table,) = mlx.table("mx.spread")
    assert [(row.key, row.kernel.file) for row in table.rows] == [
        ("CPU", "mlx/backend/cpu/spread.cpp"),
        ("Metal", "mlx/backend/metal/spread.cpp"),
        ("CUDA", "mlx/backend/cuda/spread.cu"),
        ("vjp", "mlx/ops.cpp"),
    ]


def test_an_extension_is_traced_beside_the_checkout(mlx_tree, tmp_path):
    extension = """
    //- twice.cpp
    #include <nanobind/nanobind.h>
    #include "mlx/backend/metal/device.h"
    #include "mlx/ops.h"
    namespace mine {
    class Twice : public mx::UnaryPrimitive {
     public:
      explicit Twice(mx::Stream stream) : mx::UnaryPrimitive(stream) {}
      void eval_gpu(const std::vector<mx::array>& inputs, mx::array& out) override {
        mx::metal::device(0).get_kernel("twice");
      }
    };
    mx::array twice(const mx::array& a) {
      return mx::array(a.shape(), a.dtype(), std::make_shared<Twice>(mx::to_stream({})), {a});
    }
    }
    NB_MODULE(_ext, m) { m.def("twice", &mine::twice, "a"_a); }
    //- twice.metal
    [[kernel]] void twice(device float* out) {}
    #- mine/__init__.py
    from ._ext import twice
    """
    with open_index(mlx_tree, tiny.write_tree(tmp_path / "mine", extension)) as index:
        route = tiny.main_route(index.trace("mine.twice", device="metal"))
        assert route == ["_ext.twice", "twice", "Twice", "Twice::eval_gpu", "twice"]
        assert [(f.symbol, f.key) for f in index.check().findings] == [("Twice", "CPU")]
