import os
import sys

import pytest
from filelock import FileLock
from textual import events

import tiny
from opwalk.api.workspace import Workspace
from opwalk.store.database import index_path
from opwalk_tui.screens.search import SearchScreen


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_a_newcomer_gets_from_tensor_to_to_the_cuda_kernel(browse, size):
    async with browse(size=size) as reader:
        await reader.press("enter")
        assert reader.current == "Tensor.to"
        assert '"to"' in reader.marked
        await reader.walk_to("copy_impl")
        assert reader.marked.startswith("copy_stub(")
        await reader.walk_to("copy_stub")
        assert "Registered with the stub for CUDA · exact" in reader.details
        assert "REGISTER_DISPATCH(copy_stub, &copy_kernel_cuda)" in reader.details
        await reader.walk_to("copy_kernel_cuda")
        assert "ATen/native/cuda/Copy.cu:" in reader.source
        assert "void copy_kernel_cuda(" in reader.source
        assert "cudaMemcpyAsync(" in reader.marked


async def test_the_same_walk_on_pytorch(browse, corpus, monkeypatch):
    monkeypatch.setenv("OPWALK_CACHE", str(corpus.cache))
    corpus.index()
    async with browse(src=corpus.path(), size=(80, 24)) as reader:
        await reader.press("enter")
        await reader.walk_to("copy_impl")
        assert reader.marked == "copy_stub(device_type, iter, non_blocking);"
        # The call is 170 lines into the function, whose first line stays on view.
        assert "static Tensor & copy_impl(" in reader.source
        await reader.walk_to("copy_kernel_cuda")
        assert "static void copy_kernel_cuda(" in reader.source


async def test_search_forgives_a_typo_and_history_returns(browse):
    async with browse("Tensor.to") as reader:
        await reader.press("j", "slash", *"cholseky")
        listed = reader.drawn(reader.app.screen.list)
        assert "cholesky" in next(line for line in listed.split("\n") if "▌" in line)
        await reader.press("enter")
        assert "cholesky" in reader.current
        await reader.press("left_square_bracket")
        assert reader.current == "THPVariable_to"
        await reader.press("right_square_bracket")
        assert "cholesky" in reader.current


async def test_an_unknown_name_opens_the_search_with_the_nearest(browse, blend_tree):
    async with browse("blendd", src=blend_tree) as reader:
        assert isinstance(reader.app.screen, SearchScreen)
        assert "aten::blend" in reader.drawn(reader.app.screen.list)


async def test_switching_device_changes_the_kernel_and_keeps_the_place(browse, blend_tree):
    async with browse("torch.blend", src=blend_tree) as reader:
        await reader.walk_to("blend_stub")
        await reader.press("d")
        assert (reader.current, reader.names[-1]) == ("blend_stub", "blend_kernel")
        assert "BlendKernel.cpp:6" in reader.details
        await reader.press("d")
        assert (reader.current, reader.names[-1]) == ("blend_stub", "blend_elements")
        assert reader.marked == "REGISTER_DISPATCH(blend_stub, &blend_kernel);"
        assert "cuda/BlendKernel.cu:9" in reader.source
        await reader.press("w")
        assert "DEFINE_DISPATCH(blend_stub);" in reader.source


async def test_details_give_the_condition_the_schema_and_the_table(browse, blend_tree):
    async with browse("torch.blend", src=blend_tree) as reader:
        await reader.walk_to("aten::blend")
        assert "aten::blend(Tensor self, Tensor other) -> Tensor" in reader.details
        assert ["CUDA", "blend"] in [line.split() for line in reader.details.split("\n")]
        assert reader.marked == "CPU, CUDA: blend"
        await reader.walk_to("blend")
        assert "if self.numel() > 0" in reader.details


async def test_callers_lead_up_to_python_and_flip_back(browse, blend_tree):
    async with browse("blend_elements", src=blend_tree) as reader:
        await reader.press("c")
        assert reader.names[:4] == ["blend_elements", "blend_kernel", "blend_stub", "blend"]
        assert {"Tensor.blend", "torch.blend"} <= set(reader.names) | await _opened(reader)
        await reader.press("g")
        await reader.walk_to("blend")
        assert reader.marked == "blend_stub(self.device().type(), self);"
        await reader.press("c")
        assert reader.names[:2] == ["blend", "blend_stub"]


async def _opened(reader):
    """The names on view once the first closed branch is open."""
    closed = next(at for at, row in enumerate(reader.explorer.chain.rows) if not row.is_grown)
    await reader.press(*["down"] * closed, "right")
    return set(reader.names)


async def test_backward_goes_through_the_formula_and_on(browse, blend_tree):
    async with browse("torch.blend", src=blend_tree, device="cuda") as reader:
        await reader.press("b")
        assert reader.names[2:7] == ["aten::blend", "BlendBackward0", "aten::smooth", "smooth", "aten::blend"]
        assert reader.names[-1] == "blend_elements"
        await reader.press("b")
        assert "BlendBackward0" not in reader.names


async def test_a_failed_question_is_a_message_and_leaves_the_view(browse, blend_tree):
    async with browse("blend_elements", src=blend_tree) as reader:
        await reader.press("b")
        assert "blend_elements records no derivative" in reader.messages
        assert (reader.names, reader.explorer.settings.backward) == (["blend_elements"], False)


async def test_an_unexpected_failure_does_not_close_the_app(browse, blend_tree, monkeypatch):
    async with browse("torch.blend", src=blend_tree) as reader:
        monkeypatch.setattr("opwalk.api.walk.callers", lambda *_, **__: {}["[/bold]"])
        await reader.press("c", "j")
        assert "unexpected KeyError: '[/bold]'" in reader.messages
        assert reader.current == "THPVariable_blend"


async def test_side_calls_and_plumbing_unfold_and_fold(browse):
    async with browse("reftensor.mm", device="cpu") as reader:
        assert not any("wrapper_" in name for name in reader.names)
        await reader.press("p")
        assert any("wrapper_CPU" in name for name in reader.names)
        await reader.press("slash")
        await reader.fill("Tensor.to")
        await reader.press("enter", "p")
        await reader.walk_to("_to_copy")
        folded = reader.names
        await reader.press("right")
        assert "aten::empty" in set(reader.names) - set(folded)
        await reader.walk_to("aten::empty")
        await reader.press("enter")
        assert reader.names[reader.explorer.chain.cursor + 1] == "empty_cpu"
        await reader.press("left", "left", "left")
        assert (reader.current, reader.names) == ("_to_copy", folded)


async def test_the_mouse_walks_the_chain_and_follows_a_call_in_the_source(browse, blend_tree):
    async with browse("torch.blend", src=blend_tree) as reader:
        await reader.pilot.click(reader.explorer.chain, offset=(12, 1 + reader.names.index("blend")))
        await reader.settle()
        assert reader.current == "blend"
        row = next(at for at, line in enumerate(reader.source.split("\n")) if "▶" in line)
        await reader.pilot.click(reader.explorer.source, offset=(20, row))
        await reader.settle()
        assert reader.current == "blend_stub"
        status = reader.explorer.query_one("StatusBar")
        await reader.pilot.click(status, offset=(reader.drawn(status).index("any device"), 0))
        await reader.settle()
        assert reader.explorer.settings.device == "cpu"


async def test_the_wheel_and_the_scrollbar_move_the_source(browse):
    async with browse("THPVariable_to", size=(80, 24)) as reader:
        source = reader.explorer.source
        top = source.scroll_y
        source.post_message(events.MouseScrollDown(source, 5, 5, 0, 0, 0, False, False, False))
        await reader.until(lambda: source.scroll_y > top)
        await reader.pilot.click(source, offset=(source.size.width, 1))
        assert "▐" in reader.source.split("\n")[1]
        assert reader.source.split("\n")[1].split()[1] == "1"


async def test_copying_the_location_and_the_chain(browse, blend_tree):
    async with browse("blend_stub", src=blend_tree, device="cuda") as reader:
        await reader.press("j", "y")
        assert reader.app.clipboard == "aten/src/ATen/native/cuda/BlendKernel.cu:7"
        await reader.press("Y")
        assert reader.app.clipboard.split("\n")[2:] == [
            "- `blend_stub` `aten/src/ATen/native/Blend.cpp:3`",
            "- `blend_kernel` (`CUDA`) `aten/src/ATen/native/cuda/BlendKernel.cu:6`",
            "- `blend_elements` `aten/src/ATen/native/cuda/BlendKernel.cu:3`",
            "",
        ]


async def test_the_editor_gets_the_line_and_its_edit_is_indexed(browse, tmp_path, monkeypatch):
    tree = tiny.write_framework(tmp_path / "a tree", tiny.BLEND)
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import sys, pathlib; file = pathlib.Path(sys.argv[2])\n"
        "file.write_text(f'// opened at {sys.argv[1]}\\n' + file.read_text())"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "no-such-editor")
    async with browse("at::native::blend", src=tree) as reader:
        await reader.press("e")
        assert "'no-such-editor' was not found" in reader.messages
        monkeypatch.setenv("EDITOR", f"{sys.executable} {editor}")
        await reader.press("e")
        assert (tree / "aten/src/ATen/native/Blend.cpp").read_text().startswith("// opened at +6\n")
        assert "Blend.cpp:7" in reader.source
        assert reader.marked == "blend_stub(self.device().type(), self);"


async def test_the_palette_the_help_and_the_theme(browse, blend_tree):
    async with browse("torch.blend", src=blend_tree) as reader:
        await reader.press("colon")
        await reader.fill("Device: cuda")
        await reader.press("enter")
        await reader.until(lambda: reader.names[-1] == "blend_elements")
        await reader.press("question_mark")
        assert "Switch device" in reader.drawn(reader.app.focused)
        await reader.press("escape", "t")
        assert not reader.app.current_theme.dark


async def test_markup_and_escapes_in_source_stay_text(browse, tmp_path):
    source = tiny.BLEND.replace("self.numel() > 0", 'flag[bold] == "[/]\x1b[31m"')
    async with browse("at::native::blend", src=tiny.write_framework(tmp_path / "[red]", source)) as reader:
        shown = 'flag[bold] == "[/]\\x1b[31m"'
        assert shown in reader.source
        assert "if flag[bold]" in reader.drawn(reader.explorer.remarks)
        assert "\x1b" not in reader.source + reader.details
        await reader.press("slash")
        await reader.fill("[/bold] \x1b[2J")
        await reader.press("enter")
        assert "[/bold]" in reader.messages
        assert "\x1b" not in reader.messages


async def test_a_file_that_changed_or_vanished_refreshes_the_index(browse, tmp_path):
    tree = tiny.write_framework(tmp_path, tiny.BLEND)
    kernel = tree / "aten/src/ATen/native/cpu/BlendKernel.cpp"
    async with browse("at::native::smooth", src=tree, device="cpu") as reader:
        kernel.write_text(f"// pushed down\n{kernel.read_text()}")
        await reader.press("G")
        assert reader.explorer.chain.row.node.line == 4 and "static void blend_kernel" in reader.source
    async with browse("at::native::smooth", src=tree, device="cpu") as reader:
        os.remove(kernel)
        await reader.press("G")
        assert "blend_kernel" not in reader.names and "cannot be read" not in reader.source


async def test_a_file_that_vanished_says_so_in_its_place_if_the_refresh_fails(browse, tmp_path):
    tree = tiny.write_framework(tmp_path, tiny.BLEND)
    async with browse("at::native::smooth", src=tree, device="cpu") as reader:
        os.remove(tree / "aten/src/ATen/native/cpu/BlendKernel.cpp")
        tiny.write_tree(tree, "#- native/native_functions.yaml\n- func: [")
        await reader.press("G")
        assert "BlendKernel.cpp: cannot be read" in reader.source
        assert reader.messages.count("native_functions.yaml") == 1


async def test_a_folder_with_no_framework_is_a_message(browse, tmp_path):
    async with browse(src=tmp_path) as reader:
        assert "no tensor framework" in " ".join(reader.app.screen.list.lines)
        tiny.write_tree(
            tmp_path, '//- op.cpp\nTORCH_LIBRARY(mine, m) { m.def("twice(Tensor x) -> Tensor"); }\n'
        )
        await reader.press("ctrl+r", *"twice", "enter")
        assert reader.current == "mine::twice"


async def test_indexing_in_several_processes_can_be_cancelled_and_redone(browse, tmp_path, monkeypatch):

    monkeypatch.setenv("OPWALK_JOBS", "2")
    tree = tiny.write_framework(tmp_path, tiny.BLEND)
    # Holding the lock keeps the app indexing for as long as the test needs.
    with FileLock(index_path(Workspace.of(tree).sources).with_suffix(".lock")) as lock:
        async with browse("torch.blend", src=tree, settle=False) as reader:
            await reader.until(lambda: "Waiting for another opwalk" in reader.app.jobs.activity)
            assert "esc cancels" in reader.drawn(reader.app.screen.query_one("StatusBar"))
            await reader.press("escape")
            assert "Indexing was cancelled" in reader.drawn(reader.app.screen.list)
            lock.release()
            await reader.press("ctrl+r")
            assert reader.current == "torch.blend"
