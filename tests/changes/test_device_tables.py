"""`table --device`: one device's rows, and the dtypes that its kernel accepts."""

import opwalk
import reftensor

SOURCE = """
#- native/native_functions.yaml
- func: blend(Tensor self) -> Tensor
  dispatch:
    CPU: blend_cpu
    CUDA: blend_cuda
//- native/Blend.cpp
namespace at::native {
Tensor blend_cpu(const Tensor& self) {
  TORCH_CHECK(self.scalar_type() == kFloat || self.scalar_type() == kLong, "not that dtype");
  return self;
}
Tensor blend_cuda(const Tensor& self) { return from_nowhere(self); }
}
"""


def test_the_dtypes_are_those_that_the_engine_really_takes():
    def works(dtype):
        try:
            reftensor.ones(2, 2, dtype=getattr(reftensor, dtype)).mm(
                reftensor.ones(2, 2).to(getattr(reftensor, dtype))
            )
        except RuntimeError:
            return False
        return True

    with opwalk.open_index() as index:
        (table,) = index.table("mm.default", device="cpu")
    dtypes = ("float32", "float64", "int64", "bool")
    assert table.rows[0].dtypes == tuple(filter(works, dtypes)) != dtypes
    assert not [row.key for row in table.rows if "CUDA" in row.key]


def test_a_check_narrows_the_dtypes_a_lost_route_hides_them_and_no_kernel_is_a_row(index_of, cli):
    index = index_of(SOURCE)
    rows = [index.table("blend", device=device)[0].rows[0] for device in ("cpu", "cuda", "xpu")]
    assert [(row.key, row.reason, row.dtypes) for row in rows] == [
        ("CPU", "direct", ("float32", "int64")),
        ("CUDA", "direct", None),
        ("XPU", "none", None),
    ]
    words = ("table", "blend", "--src", index.trees[0].root, "--device")
    assert "accepts float32, int64" in cli(*words, "cpu").out
    assert cli(*words, "cpu", "--format", "json").json()["tables"][0]["rows"][0]["dtypes"] == [
        "float32",
        "int64",
    ]
    assert "unknown device" in cli(*words, "abacus").err
