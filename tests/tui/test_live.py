import pytest
from textual import events

import reftensor as rt


async def test_a_run_lights_what_ran_and_dims_the_rest(browse, tmp_path):
    async with browse("Tensor.to", size=(160, 70)) as reader:
        await reader.run('x.to("cuda"); print("done")')
        assert "emulated" in reader.details or "GPU" in reader.details
        assert "  done" in reader.details
        assert "●" in reader.line_with("copy_kernel_cuda")
        assert "○" in reader.line_with("copy_kernel ")
        stepped = []
        while reader.current != "copy_kernel_cuda" and len(stepped) < 40:
            await reader.press("n")
            stepped.append(reader.current)
        assert stepped.index("aten::empty") < stepped.index("aten::copy_") < stepped.index("copy_stub")
        assert "copy_kernel" not in stepped
        assert "void copy_kernel_cuda(" in reader.source
        await reader.press("N")
        assert reader.current == "copy_stub"

        await reader.press("s")
        await reader.fill(str(tmp_path / "saved.json"))
        await reader.press("enter")
        recorded = reader.names

        await reader.press("left_square_bracket")
        assert "●" in reader.line_with("Tensor.to")
        assert "●" in reader.line_with("copy_kernel_cuda")
        assert "○" in reader.line_with("copy_kernel ")
        await reader.press("u")
        assert "○" not in reader.drawn(reader.explorer.chain)

    async with browse(recording=tmp_path / "saved.json") as reader:
        assert reader.names == recorded
        await reader.press("s")
        await reader.fill(str(tmp_path / "saved.json"))
        await reader.press("enter")
        assert "exists; choose another name" in reader.messages


async def test_failed_runs_are_messages_and_keep_what_ran(browse, tmp_path):
    (tmp_path / "broken.json").write_text("{")
    async with browse("Tensor.to") as reader:
        await reader.run(tmp_path / "broken.json")
        assert "is cut short or damaged" in reader.messages
        assert reader.current == "Tensor.to"
        await reader.run("x.mm(x)")
        assert "RuntimeError" in reader.line_with("the code raised")
        assert "raised" in reader.line_with("Tensor.mm")
        assert "●" in reader.line_with("meta::mm")
        await reader.run("x.mm(")
        await reader.press("escape")
        assert "syntax error" in reader.drawn(reader.explorer.chain)
        assert "x.mm(" in reader.source


async def test_a_search_finds_the_next_call_in_a_recording(browse):
    async with browse("Tensor.to") as reader:
        await reader.run("x + x; x.sum(); x + x")
        steps = []
        for _ in range(3):
            await reader.press("slash")
            await reader.fill("aten::add")
            await reader.press("enter")
            assert reader.current.startswith("aten::add")
            steps.append(reader.explorer.chain.cursor)
        assert steps[0] == steps[2] < steps[1]


async def test_a_run_can_be_cancelled(browse, tmp_path):
    started = tmp_path / "started"
    async with browse("Tensor.to") as reader:
        await reader.press("r")
        await reader.fill(f"x + x; open({str(started)!r}, 'w').close(); import time; time.sleep(100)")
        await reader.pilot.press("enter")
        await reader.until(started.exists)
        await reader.press("escape")
        assert reader.current == "interrupted"
        assert "aten::add.Tensor" in reader.names


async def test_handles_are_drawn_at_each_statement(browse, tmp_path):
    snippet = tmp_path / "share.cpp"
    snippet.write_text(
        "auto t = torch::ones({2});\nauto a = t;\nauto b = t.alias();\nauto c = std::move(a);\n"
    )
    async with browse("Tensor.to") as reader:
        await reader.run(snippet)
        await reader.press("n")
        assert reader.marked == "auto a = t;"
        assert "* t, a ──▶ TensorImpl #1 ×2 ───▶ Storage #1 ×1" in reader.details
        await reader.press("n")
        first, second = (line for line in reader.details.split("\n") if "──▶ TensorImpl" in line)
        assert first.endswith("─┬─▶ Storage #1 ×2")
        assert second.endswith("b ──▶ TensorImpl #2 ×1 ─╯")
        await reader.press("n")
        assert "a ──▶ nothing" in reader.details


async def test_a_pasted_error_is_explained_at_the_line_that_raises_it(browse):

    with pytest.raises(RuntimeError) as raised:
        rt.ones(2, 3).mm(rt.ones(2, 3))
    async with browse() as reader:
        pasted = f'Traceback (most recent call last):\n  File "a.py", line 1\nRuntimeError: {raised.value}\n'
        reader.app.post_message(events.Paste(pasted))
        await reader.settle()
        await reader.press("enter")
        assert "LinearAlgebra.cpp" in reader.source
        assert "TORCH_CHECK" in reader.source


async def test_a_type_and_a_source_line_are_explained(browse):
    async with browse() as reader:
        await reader.fill("Tensor")
        await reader.press("enter")
        assert reader.marked.startswith("class Tensor : public TensorBase")
        await reader.press("slash")
        await reader.fill("copy_impl")
        await reader.press("enter", "x")
        assert reader.explorer.outline.title.startswith("ATen/native/Copy.cpp:")
        assert "copy_stub" in reader.drawn(reader.explorer.chain)


async def test_the_tour_runs_on_the_engine_whatever_tree_is_open(browse, blend_tree):
    async with browse(src=blend_tree) as reader:
        choices = reader.app.screen.list
        while choices.choices[choices.cursor].kind != "1":
            assert choices.cursor < len(choices.choices) - 1
            await reader.press("down")
        await reader.press("enter")
        assert "dispatch_to" in reader.current
        await reader.walk_to("to_impl")
        assert "_to_copy(" in reader.marked
        assert any(f"--src {blend_tree}" in name for name in reader.names)
        await reader.walk_to(next(name for name in reader.names if "▸ Run" in name))
        await reader.press("enter")
        assert "●" in reader.line_with("to_impl")
        await reader.press("backspace", "G", "enter")
        assert reader.explorer.outline.title == "Tour 2 of 5"
