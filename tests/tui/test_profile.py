import pytest

import tiny
from traces import PROFILED, events, op, step, write


@pytest.fixture
def src(tmp_path):
    return tiny.write_framework(tmp_path / "pytorch", PROFILED)


async def test_a_profile_is_sorted_and_searched_and_a_row_opens_its_route(browse, src, tmp_path):
    trace = write(tmp_path / "step.json", events(*step()))
    async with browse(src=src, recording=trace, size=(80, 24)) as reader:
        assert "99.0%" in reader.line_with("Net_0")
        await reader.press("4")
        assert reader.current == "ampere_sgemm_64x64_nn"
        assert "cublasSgemm" in reader.marked
        await reader.press("o")
        assert reader.current == "each_element<SumFunctor>"
        await reader.press("slash")
        await reader.fill("softmax")
        await reader.press("enter")
        assert reader.names[:2] == ["Kernels", "softmax_rows"]
        assert "ampere_sgemm_64x64_nn" not in reader.names
        await reader.press("enter")
        assert reader.names == [
            "model.py:20 forward()",
            "aten::softmax",
            "softmax_cuda",
            "wide_rows",
            "softmax_rows",
        ]
        assert "__global__ void softmax_rows" in reader.marked
        await reader.press("left_square_bracket", "left_square_bracket", "1", "down", "enter")
        assert "700 µs on the GPU" in reader.explorer.outline.title


async def test_a_long_name_keeps_its_end_at_80_columns(browse, tmp_path):
    name = f"{'scaled_dot_product_' * 5}backward"
    src = tiny.write_framework(
        tmp_path / "pytorch", f"#- native/native_functions.yaml\n- func: {name}() -> ()"
    )
    trace = write(tmp_path / "step.json", events([op(name)]))
    async with browse(src=src, recording=trace, size=(80, 24)) as reader:
        assert "product_backward" in reader.line_with("aten::scaled")
        await reader.press("enter")
        assert "product_backward" in reader.line_with("aten::scaled")
