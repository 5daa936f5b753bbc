"""A described call in the explorer."""

import sys

from opwalk_tui.screens.call_form import CallForm

TREE = """
#- native/native_functions.yaml
- func: attend(Tensor self) -> Tensor
//- native/Attend.cpp
namespace at::native {
void fast(const Tensor& self) { cblas_sgemm(1); }
void slow(const Tensor& self) { cblas_saxpy(1); }
bool fits(const Tensor& self) {
  if (self.size(0) > 64) {
    return false;
  }
  return true;
}
Tensor attend(const Tensor& self) {
  int64_t the_number_of_rows_in_the_first_dimension = self.size(0);
  if (fits(self) && the_number_of_rows_in_the_first_dimension > 2 && AT_MKL_ENABLED()) {
    fast(self);
  } else {
    slow(self);
  }
  return self;
}
}
"""


def roles(reader, code):
    """Of the source line that holds `code`."""
    source = reader.explorer.source
    line = source.line_text(next(at for at, text in enumerate(source.lines) if code in text))
    return {str(span.style) for span in line.spans}


async def test_a_described_call_opens_on_its_own_route(browse):
    async with browse("f32[2, 3] @ f32[3, 4]", device="cuda") as reader:
        assert reader.names[0] == "Tensor.__matmul__" and reader.names[-1] == "gemm_kernel"
        assert "returns f32[2, 4]" in reader.drawn(reader.explorer.chain)


async def test_a_name_opens_on_its_ordinary_call_which_can_be_edited(browse):
    async with browse("Tensor.to", device="cuda") as reader:
        assert "copy_kernel_cuda" in reader.names
        await reader.press("a")
        assert (
            reader.app.focused.value == reader.explorer.outline.title and "f32[" in reader.app.focused.value
        )
        await reader.fill("f32[3].to('cuda')")
        await reader.press("enter")
        assert "aten::_to_copy" not in reader.names


async def test_a_bad_call_is_explained(browse):
    async with browse("f32[2, 3] @ f32[3") as reader:
        assert "never closed" in reader.messages


async def test_a_small_screen_shows_whole_conditions_and_what_is_skipped(browse, root):
    async with browse(src=root, size=(80, 24)) as reader:
        await reader.fill("torch.attend(f32[8])")
        await reader.press("enter")
        await reader.walk_to("attend")
        explorer = reader.explorer
        assert explorer.chain.outer_size.width == 80 and explorer.chain.outer_size.height > 12
        assert "the_number_of_rows_in_the_first_dimension > 2 (8)" in reader.drawn(explorer.chain)
        assert roles(reader, "    slow(self)") == {"faint"} != roles(reader, "    fast(self)")
        assert "◂ true: fits(self), the_number_of_rows_in_the_first_dimension is 8" in "".join(
            explorer.source.lines
        )
        await reader.press("tab")
        assert explorer.remarks.size.height > 4 and not explorer.source.size.height


async def test_editing_the_call_or_an_assumption_redraws_the_route(browse, root):
    async with browse("torch.attend(f32[8])", src=root) as reader:
        await reader.press("a")
        await reader.fill("torch.attend(f32[100")
        await reader.press("enter")
        assert isinstance(reader.app.screen, CallForm) and reader.app.focused.value.endswith("100")
        assert "never closed" in str(reader.app.screen.query_one("#problem").content)
        await reader.press("end", *"])", "enter")
        assert "slow" in reader.names and "fast" not in reader.names
        await reader.press("backspace", "a")
        assert "fast" in reader.names
        next(box for box in reader.app.screen.query("Input") if box.name == "AT_MKL_ENABLED").value = "0"
        await reader.press("enter", "d")
        assert "slow" in reader.names and "AT_MKL_ENABLED=0" in reader.drawn(reader.explorer.chain)


async def test_why_a_call_is_skipped_leads_to_the_innermost_condition(browse, root):
    async with browse("torch.attend(f32[100])", src=root) as reader:
        await reader.walk_to("attend")
        await reader.press("tab", "tab", "up", "up", "W")
        assert reader.names == ["fast is not reached:", "fits", "attend"]
        assert reader.marked == "if (self.size(0) > 64) {  ◂ true: self.size(0) is 100"
        assert "- **`fast is not reached:`**" in reader.explorer.outline.markdown()
        await reader.press("a")
        await reader.fill("torch.attend(f32[64])")
        await reader.press("enter")
        assert reader.names[-1] == "fast"


async def test_a_call_that_fails_ends_at_its_check(browse):
    async with browse("f32[2, 3] @ f32[2, 3]") as reader:
        await reader.press("G")
        assert reader.current.startswith("raises: mat1 and mat2") and "TORCH_CHECK" in reader.source


async def test_the_call_on_view_is_run_and_compared(browse):
    async with browse("f32[2, 3] @ f32[3, 4]", device="cuda") as reader:
        await reader.press("r")
        assert reader.app.screen.query("Input").last().value == sys.executable
        await reader.press("enter")
        assert reader.current.startswith("the run fits the prediction")
        assert next(row for row in reader.explorer.chain.rows if row.name == "gemm_kernel").ran
        await reader.press("n")
        assert reader.current == "Tensor.__matmul__"
