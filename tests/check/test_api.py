"""`Index.check`."""

import pytest

import opwalk
import tiny
from opwalk.base.findings import Coverage, Severity


def test_a_report(project):
    project.edit(project.extension, "csrc/cpu/mix.cpp", "&mix_cpu", "&mix_cpy")
    report = opwalk.open_index(project.extension).check()
    (found,) = report.findings
    assert isinstance(report, opwalk.Report) and isinstance(found, opwalk.Finding)
    assert (found.rule, found.symbol, found.file, found.line) == (
        "unknown-function",
        "mix_cpy",
        "csrc/cpu/mix.cpp",
        5,
    )
    assert found.severity is Severity.ERROR and (report.errors, report.warnings) == ([found], [])
    assert found.excerpt == ("TORCH_LIBRARY_IMPL(paint, CPU, m) {", '  m.impl("mix", &mix_cpy);')
    assert report.covered == Coverage(2, 0, 0, paths=7, paths_resolved=6, pinned_routes=0)


def test_a_baseline(project, tmp_path):
    project.edit(project.extension, "csrc/cpu/mix.cpp", "&mix_cpu", "&mix_cpy")
    index = opwalk.open_index(project.extension)
    with pytest.raises(opwalk.InputError, match="no such baseline"):
        index.check(baseline="known.json")
    index.check(baseline="known.json", write_baseline=True)
    report = index.check(baseline=tmp_path / "known.json")
    assert (report.findings, report.baselined, report.accepted) == ((), 1, 1)
    assert report.baseline == tmp_path / "known.json"


def test_it_checks_the_files_that_the_command_would_and_leaves_the_index_as_it_is(project):
    for folder, name in (("old", "excluded"), ("third_party", "added")):
        text = f'//- {folder}/ops.cpp\nTORCH_LIBRARY_IMPL(paint, CPU, m) {{ m.impl("{name}", [] {{}}); }}'
        tiny.write_tree(project.extension, text)
    (project.extension / "opwalk.toml").write_text('exclude = ["old"]')
    index = opwalk.open_index(project.extension)
    before = index.export()
    assert [found.symbol for found in index.check().findings] == ["paint::added"]
    assert index.export() == before
    assert project.verdicts(project.extension) == [("error", "unknown-schema", "paint::added")]


def test_a_file_that_was_edited_since_is_not_taken_for_empty(project):
    project.edit(project.extension, "csrc/cpu/mix.cpp", "&mix_cpu", "&mix_cpy")
    index = opwalk.open_index(project.extension)
    project.edit(project.extension, "csrc/cpu/mix.cpp", "&mix_cpy", "&mix_cpu")
    with pytest.raises(opwalk.InputError, match=r"mix\.cpp has changed"):
        index.check()
