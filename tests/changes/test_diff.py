"""`opwalk diff`, between folders and against git revisions."""

import shutil

import pytest

import opwalk
import tiny

YAML, KERNEL = "native_functions.yaml", "BlendKernel.cu"


@pytest.fixture
def checkout(checkout_of):
    return checkout_of(tiny.BLEND)


def diff(checkout, *arguments, against="HEAD", **options):
    with opwalk.open_index(checkout.root) as index:
        return index.diff(against, *arguments, **options)


def changes(checkout, **options):
    return [(c.kind, c.operator, c.key, c.before, c.after) for c in diff(checkout, **options).changes]


def test_each_kind_of_change_is_reported_once(checkout):
    checkout.edit(YAML, "- func: smooth(Tensor self) -> Tensor", "- func: sharpen(Tensor self) -> Tensor")
    checkout.edit(YAML, "Tensor other) -> Tensor", "Tensor other, int n=1) -> Tensor")
    checkout.edit(YAML, "CPU, CUDA: blend", "CUDA, MPS, XPU: blend")
    checkout.edit("derivatives.yaml", "at::smooth(grad)", "grad * 2")
    checkout.edit(KERNEL, "void blend_elements", "void blend_pairs")
    checkout.edit(KERNEL, "blend_elements<<<", "blend_pairs<<<")
    schema = "blend(Tensor self, Tensor other{}) -> Tensor"
    assert changes(checkout) == [
        ("added", "aten::sharpen", None, None, "sharpen(Tensor self) -> Tensor"),
        ("removed", "aten::smooth", None, "smooth(Tensor self) -> Tensor", None),
        ("schema", "aten::blend", None, schema.format(""), schema.format(", int n=1")),
        ("dispatch", "aten::blend", "CPU", "blend", None),
        ("dispatch", "aten::blend", "MPS, XPU", None, "blend"),
        ("derivative", "aten::blend", "self", "at::smooth(grad)", "grad * 2"),
        ("route", "aten::blend", "CUDA", "blend_elements", "blend_pairs"),
    ]


def test_moved_lines_renamed_files_and_other_line_endings_are_no_change(checkout):
    for file in [path for path in checkout.root.rglob("*.*") if ".git" not in path.parts]:
        if file.suffix != ".txt":
            comment = "# moved\n" if file.suffix in (".py", ".yaml") else "// moved\n"
            file.write_bytes(("\ufeff" + comment * 3 + file.read_text()).replace("\n", "\r\n").encode())
    checkout.file(KERNEL).rename(checkout.file(KERNEL).with_name("Other.cu"))
    assert changes(checkout) == []
    assert diff(checkout, "torch.blend", device="cuda").parting is None


def test_a_registration_by_hand_and_a_generated_variant_are_dispatch_entries(checkout):
    block = 'Tensor fast(const Tensor& x) {}\nTORCH_LIBRARY_IMPL(aten, CPU, m) { m.impl("smooth", &fast); }\n'
    tiny.write_tree(checkout.root, f"//- native/Fast.cpp\n{block}")
    checkout.edit(YAML, "  variants:", "  autogen: blend.out\n  variants:")
    assert changes(checkout) == [
        ("dispatch", "aten::blend", "autogen", None, "blend.out"),
        ("dispatch", "aten::smooth", "CPU", None, "fast"),
    ]


def test_a_revision_is_read_without_touching_the_checkout_and_as_its_folder_would_be(checkout, tmp_path):
    first = shutil.copytree(checkout.root, tmp_path / "first", ignore=shutil.ignore_patterns(".git"))
    checkout.edit(YAML, "smooth(Tensor self)", "smooth(Tensor self, int n)")
    checkout.file(KERNEL).unlink()
    checkout.commit()
    checkout.edit(YAML, "int n", "float n")
    stamps = {path: path.stat().st_mtime_ns for path in checkout.root.rglob("*")}
    for revision, kind in (("HEAD", "int n"), ("HEAD~1", "self)"), ("HEAD", "int n")):
        assert kind in changes(checkout, against=revision)[0][3]
    assert changes(checkout, against="HEAD~1") == changes(checkout, against=first) != changes(checkout)
    assert stamps == {path: path.stat().st_mtime_ns for path in checkout.root.rglob("*")}


def test_a_link_in_a_revision_stands_for_its_file(checkout):
    kernel = checkout.file(KERNEL)
    kernel.rename(checkout.root / "kernel.text")
    kernel.symlink_to("../../../../../kernel.text")
    checkout.commit()
    assert changes(checkout) == []


@pytest.mark.parametrize("name", ["torch.blend", "torch.blend(f32[2], f32[2])"])
def test_two_routes_part_where_the_first_call_differs(checkout, cli, name):
    checkout.edit(KERNEL, "void blend_elements", "void blend_pairs")
    checkout.edit(KERNEL, "blend_elements<<<", "blend_pairs<<<")
    shared, before, after = diff(checkout, name, device="cuda").parting
    assert (shared[-1].name, before.name, after.name) == ("blend_kernel", "blend_elements", "blend_pairs")
    assert diff(checkout, name, device="cpu").parting is None
    words = ("diff", name, "--device", "cuda", "--src", checkout.root, "--against", "HEAD")
    assert "The routes part in blend_kernel" in cli(*words).out
    assert "- After: `blend_pairs" in cli(*words, "--format", "markdown").out
    assert cli(*words, "--format", "json").json()["parting"]["before"]["name"] == "blend_elements"


def test_a_name_may_be_in_one_tree_only_but_not_in_neither(checkout):
    checkout.edit(YAML, "smooth(", "sharpen(")
    found = diff(checkout, "aten::smooth")
    assert found.before and not found.after and found.changes[0].kind == "removed"
    with pytest.raises(opwalk.NotFoundError):
        diff(checkout, "aten::nowhere")


def test_markdown_keeps_a_formula_inside_its_cell(checkout, cli):
    checkout.edit("derivatives.yaml", "at::smooth(grad)", 'f(a || b, "`<b>")')
    out = cli("diff", "--src", checkout.root, "--against", "HEAD", "--format", "markdown").out
    assert '| `self` | `at::smooth(grad)` | `` f(a \\|\\| b, "`<b>") `` |' in out


def test_an_extension_is_compared_with_its_own_past(checkout_of, blend_tree, cli):
    checkout = checkout_of("")
    shutil.rmtree(checkout.root / "aten")
    shutil.rmtree(checkout.root / "torch")
    tiny.write_tree(checkout.root, '//- ops.cpp\nTORCH_LIBRARY(mine, m) { m.def("f(Tensor x) -> Tensor"); }')
    checkout.commit()
    checkout.edit("ops.cpp", "Tensor x", "Tensor y")
    words = ("--src", blend_tree, "--src", checkout.root, "--against", "HEAD", "--format", "json")
    assert [(c["operator"], c["kind"]) for c in cli("diff", *words).json()["changes"]] == [
        ("mine::f", "schema")
    ]


def test_what_cannot_be_compared_is_refused_by_name(checkout, blend_tree, cli, tmp_path):
    extension = tiny.write_tree(tmp_path / "extension", "//- a.cpp\n")
    for source, words, message in (
        (checkout.root, ["--against", "v9"], "no such folder, and 'v9' is not a revision"),
        (checkout.root, ["--against=--output=x"], "is not a revision"),
        (checkout.root, ["--against", "HEAD:version.txt"], "is not a revision"),
        (blend_tree, ["--against", "HEAD"], "is not a git checkout"),
        (checkout.root, ["--against", extension], "is a framework and"),
        (checkout.root, ["--against", "HEAD", "--device", "cpu"], "apply to a name or a call"),
        (checkout.root, ["--against", "HEAD", "blend", "--device", "abacus"], "unknown device"),
    ):
        outcome = cli("diff", "--src", source, *words)
        assert outcome.code == 2 and message in outcome.err, words


def test_a_partial_clone_is_not_made_to_fetch(checkout, cli, tmp_path):
    checkout.edit(YAML, "smooth(", "sharpen(")
    checkout.commit()
    checkout.git("config", "uploadpack.allowFilter", "true")
    checkout.git("clone", "--quiet", "--filter=blob:none", checkout.root.as_uri(), tmp_path / "partial")
    for words in (["diff", "--against"], ["affected", "--since"]):
        outcome = cli(*words, "HEAD~1", "--src", tmp_path / "partial")
        assert outcome.code == 2 and "lacks the old content" in outcome.err


def test_an_older_snapshot_of_the_same_folder_can_be_compared(checkout):
    with opwalk.open_index(checkout.root) as older:
        checkout.edit("derivatives.yaml", "at::smooth(grad)", "grad")
        assert [change.before for change in diff(checkout, against=older).changes] == ["at::smooth(grad)"]


def test_a_renamed_step_does_not_hide_where_the_routes_really_part(checkout):
    checkout.edit(KERNEL, "void blend_kernel", "void launch")
    checkout.edit(KERNEL, "&blend_kernel", "&launch")
    assert diff(checkout, "torch.blend", device="cuda").parting.after.name == "launch"
    checkout.edit("Blend.cpp", "Tensor blend(", "Tensor blend_new(")
    checkout.edit(YAML, "CUDA: blend", "CUDA: blend_new")
    checkout.edit(KERNEL, "void blend_elements", "void blend_pairs")
    checkout.edit(KERNEL, "blend_elements<<<", "blend_pairs<<<")
    assert diff(checkout, "torch.blend", device="cuda").parting.after.name == "launch"
