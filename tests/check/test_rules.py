import tomllib
from pathlib import Path

import pytest

import tiny
from opwalk import open_index

ROOT = Path(__file__).parents[2]
FAULTS = tomllib.loads((ROOT / "fixtures/check/faults.toml").read_text())["fault"]
NEVER_ERRORS = ("no-implementation", "unread-source")


def test_the_correct_twins_are_silent(project):
    assert project.findings(project.framework) == []
    assert project.findings(project.extension) == []
    assert project.findings(project.framework, project.extension) == []


def test_every_rule_has_a_fault_and_an_entry_in_the_docs(project):
    rules = open_index(project.extension).check().rules
    twins = tomllib.loads((ROOT / "fixtures/check/twins.toml").read_text())["case"]
    found = {fault["rule"] for fault in FAULTS} | {case["finds"].split()[1] for case in twins}
    assert found | {"framework-version"} == set(rules)  # that one takes several edits: see test_bindings.py
    page = (ROOT / "docs/check.md").read_text()
    assert [rule for rule in rules if f"| `{rule}` " not in page] == []


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault["name"])
def test_a_fault_is_found(project, fault):
    root = getattr(project, fault["tree"])
    project.edit(root, fault["file"], fault["old"], fault["new"])
    findings = project.findings(root)
    matches = [f for f in findings if (f["rule"], f["symbol"]) == (fault["rule"], fault["symbol"])]
    assert matches, findings
    assert matches[0]["severity"] == ("warning" if fault["rule"] in NEVER_ERRORS else "error")
    assert f"{Path(matches[0]['file']).name}:{matches[0]['line']}" == fault["at"]
    assert fault["says"] in matches[0]["message"]


def test_a_conditional_build_gives_a_warning(project):
    project.edit(project.extension, "csrc/cuda/mix.cu", '"mix", &mix_cuda', '"mixx", &mix_cuda')
    assert project.verdicts(project.extension) == [("warning", "unknown-schema", "paint::mixx")]


def test_a_name_in_source_that_could_not_be_read_gives_a_warning(project):
    project.edit(
        project.framework, "native/Blend.cpp", "Tensor dither_cpu", "void f() { {{ }\nTensor dither_cpu"
    )
    verdicts = project.verdicts(project.framework)
    assert ("warning", "missing-kernel", "dither_cpu") in verdicts
    assert {severity for severity, _, _ in verdicts} == {"warning"}


def test_an_unknown_operator_is_an_error_only_where_its_namespace_is_indexed(project):
    project.edit(project.extension, "csrc/cuda/overrides.cu", '"blend"', '"blent"')
    alone = project.run(project.extension)
    assert alone.code == 0 and "unknown operators in aten, canvas" in alone.out
    assert project.verdicts(project.framework, project.extension) == [
        ("error", "unknown-schema", "aten::blent")
    ]


def test_a_namespace_with_computed_names_gives_no_error(project):
    project.edit(
        project.extension, "paint/__init__.py", "library.impl(", 'library.define(f"{x}()")\nlibrary.impl('
    )
    project.edit(project.extension, "paint/__init__.py", "paint.mix.default", "paint.glaze")
    project.edit(project.extension, "paint/__init__.py", '"paint::mix"', '"paint::glaze"')
    assert project.verdicts(project.extension) == [
        ("warning", "unread-registration", "…"),
        ("warning", "unknown-schema", "paint::glaze"),
    ]


def test_a_stub_behind_an_opaque_condition_gives_a_warning(project):
    old = "self.is_cpu()) {\n    shortcut_stub(kCPU"
    project.edit(
        project.framework, "native/Blend.cpp", old, "suits(self)) {\n    shortcut_stub(self.device().type()"
    )
    assert project.verdicts(project.framework) == [("warning", "missing-stub-kernel", "shortcut_stub")]


@pytest.mark.parametrize(
    ("test", "verdicts"),
    [
        ("is_local(self)", []),
        ("self.device().type() != kCUDA", []),
        ("!is_local(self)", ["error"]),
        ("self.numel() > 1000", ["error"]),
        ("self.scalar_type() == kHalf", ["warning"]),
    ],
)
def test_the_way_to_a_stub_is_evaluated(project, test, verdicts):
    old = "self.is_cpu()) {\n    shortcut_stub(kCPU"
    new = f"{test}) {{\n    shortcut_stub(self.device().type()"
    helper = "bool is_local(const Tensor& t) { return t.is_cpu(); }\nTensor blend("
    project.edit(project.framework, "native/Blend.cpp", old, new)
    project.edit(project.framework, "native/Blend.cpp", "Tensor blend(", helper)
    assert [severity for severity, _, _ in project.verdicts(project.framework)] == verdicts


def test_an_unused_kernel_settles_the_doubt(project):
    call = "  blend_stub(self.device().type(), self);"
    project.edit(project.framework, "native/Blend.cpp", call, f"if (suits(self)) {call}")
    project.edit(
        project.framework, "native/cpu/BlendKernel.cpp", "REGISTER_DISPATCH(blend_stub, &blend_kernel);", ""
    )
    (found,) = project.findings(project.framework)
    assert found["severity"] == "error" and "register blend_kernel, which nothing uses" in found["message"]


def test_a_backend_kept_in_another_tree_counts_once_it_is_required(project):
    project.edit(project.framework, "native/native_functions.yaml", "XPU: dither_cpu", "XPU: dither_xpu")
    assert project.verdicts(project.framework) == [("warning", "missing-kernel", "dither_xpu")]
    project.edit(project.framework, "opwalk.toml", '["cpu"]', '["xpu"]')
    assert ("error", "missing-kernel", "dither_xpu") in project.verdicts(project.framework)


def test_what_a_wheel_does_not_show_is_no_error(project, tmp_path):
    wheel = """
        #- torchgen/packaged/ATen/native/native_functions.yaml
        - func: blend(Tensor self, Tensor other) -> Tensor
        #- torch/__init__.py
        //- torch/include/ATen/native/Blend.h
        namespace at::native { DECLARE_DISPATCH(blend_fn, blend_stub); }
    """
    backend = """
        //- xpu/Blend.cpp
        namespace at::native {
        void blend_xpu(const Tensor& self) { blend_stub(self.device().type(), self); }
        REGISTER_XPU_DISPATCH(private_stub, &blend_xpu);
        }
    """
    roots = tiny.write_tree(tmp_path / "wheel", wheel), tiny.write_tree(tmp_path / "backend", backend)
    assert project.verdicts(*roots) == [("warning", "unknown-stub", "private_stub")]
    assert project.run(roots[0]).code == 2


def test_nothing_to_check_is_not_a_pass(project, tmp_path):
    user = tiny.write_tree(tmp_path / "user", "#- train.py\nimport torch\ndef f():\n    torch.ones(1)\n")
    for roots in ([user], [project.framework, user]):
        outcome = project.run(*roots)
        assert outcome.code == 2 and "nothing to check" in outcome.err


def test_the_meta_fallback_only_raises_so_it_is_no_kernel(project):
    (project.extension / "opwalk.toml").write_text('check.devices = ["meta"]')
    tiny.write_tree(
        project.extension,
        """
//- csrc/meta.cpp
TORCH_LIBRARY_FRAGMENT(paint, m) { m.def("dull(Tensor a) -> Tensor"); m.def("gloss(Tensor a) -> Tensor"); }
at::Tensor same(const at::Tensor& a) { return a; }
TORCH_LIBRARY_IMPL(paint, CPU, m) { m.impl("dull", &same); m.impl("gloss", &same); }
TORCH_LIBRARY_IMPL(paint, Meta, m) { m.impl("gloss", &same); }
""",
    )
    with open_index(project.extension) as index:
        (row,) = [row for row in index.table("paint::dull")[0].rows if row.key == "Meta"]
        assert row.reason == "fallback" and row.kernel
        found = [(f.rule, f.symbol, f.key) for f in index.check().errors]
    assert found == [("missing-device", "paint::dull", "Meta")]


@pytest.mark.parametrize("margin", ["", "\n\n\n"])
def test_a_projects_own_decorator_declares_an_operator_wherever_it_stands(project, margin):
    project.edit(project.extension, "paint/__init__.py", "paint.mix.default", "paint.glaze")
    assert project.verdicts(project.extension) == [("error", "unknown-python-name", "paint::glaze")]
    (project.extension / "paint/glazes.py").write_text(f"{margin}@paint_op\ndef glaze(x):\n    return x\n")
    assert project.verdicts(project.extension) == []
