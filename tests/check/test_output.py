"""The four formats, and the baseline."""

import json

import pytest

SCOPE = {"file": "csrc/cpu/mix.cpp", "severity": "error", "about": "paint::mix on CPU"}


@pytest.fixture
def broken(project):
    project.edit(project.extension, "csrc/cpu/mix.cpp", "&mix_cpu", "&mix_cpy")
    return project


def test_text_shows_the_source_and_what_was_covered(broken):
    assert broken.run(broken.extension).out.splitlines()[2:] == [
        "paint/csrc/cpu/mix.cpp:5: error: mix_cpy is registered for paint::mix on CPU, but no such function "
        "is defined; define it or correct the name; the nearest name is mix_cpu [unknown-function]",
        "     4 │ TORCH_LIBRARY_IMPL(paint, CPU, m) {",
        '     5 │   m.impl("mix", &mix_cpy);',
        "       │                  ^^^^^^^",
        "",
        "note: not checked, as they are defined elsewhere or at run time: unknown operators in aten, canvas",
        "checked 2 operators, 6 of 7 dispatch paths resolved",
        "1 error, 0 warnings",
    ]


def test_sarif(broken, tmp_path):
    outcome = broken.run(broken.extension, options=["--format", "sarif"])
    log = json.loads(outcome.out)
    (run,) = log["runs"]
    (result,) = run["results"]
    assert (outcome.code, log["version"], result["level"]) == (1, "2.1.0", "error")
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "unknown-function"
    assert run["originalUriBaseIds"]["%SRCROOT%"]["uri"] == f"{tmp_path.as_uri()}/"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "paint/csrc/cpu/mix.cpp", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 5, "startColumn": 18, "endLine": 5, "endColumn": 25},
    }
    for rule in run["tool"]["driver"]["rules"]:
        assert all(rule[part]["text"] for part in ("shortDescription", "fullDescription", "help"))


def test_sarif_fingerprints_outlive_moved_lines_and_differ(broken):
    def fingerprints():
        (run,) = json.loads(broken.run(broken.extension, options=["--format", "sarif"]).out)["runs"]
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]]

    broken.edit(broken.extension, "csrc/cpu/mix.cpp", "TORCH_FN(mix_autocast)", "&mix_cpy")
    before = fingerprints()
    broken.edit(broken.extension, "csrc/cpu/mix.cpp", "at::Tensor", "\n\nat::Tensor")
    assert fingerprints() == before and len(set(before)) == 2


def test_github_annotations(broken):
    outcome = broken.run(broken.extension, options=["--format", "github"])
    assert outcome.code == 1
    assert outcome.out.startswith(
        "::error file=paint/csrc/cpu/mix.cpp,line=5,title=unknown-function::"
        "paint/csrc/cpu/mix.cpp:5: mix_cpy is"
    )


def test_a_baseline_outlives_moved_lines_and_hides_nothing_new(broken, tmp_path):
    use = ["--baseline", tmp_path / "opwalk-baseline.json"]
    assert broken.run(broken.extension, options=["--write-baseline"]).code == 0
    assert json.loads(use[1].read_text()) == {
        "version": 2,
        "accepted": [{"rule": "unknown-function", "symbol": "mix_cpy", "applies_to": SCOPE}],
    }
    broken.edit(broken.extension, "csrc/cpu/mix.cpp", "at::Tensor", "\n\n\nat::Tensor")
    assert "0 errors, 0 warnings, 1 in the baseline" in broken.run(broken.extension, options=use).out
    broken.edit(broken.extension, "csrc/cpu/mix.cpp", "&mix_cpy", "&mix_gpu")
    assert broken.verdicts(broken.extension, options=use) == [("error", "unknown-function", "mix_gpu")]
    assert "no longer occur: 1" in broken.run(broken.extension, options=use).out


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("csrc/cpu/mix.cpp", "&mix_cpu", "&nope"),
        ("csrc/cuda/mix.cu", "#ifdef FAST", 'm.impl("dry", &nope);\n#ifdef FAST'),
        ("csrc/cuda/mix.cu", "#ifdef FAST", 'm.impl("mix", &nope);\n#ifdef FAST'),
    ],
)
def test_an_accepted_warning_hides_no_new_error_about_its_name(project, file, old, new):
    project.edit(project.extension, "csrc/cuda/mix.cu", "&mix_cuda", "&nope")
    project.run(project.extension, options=["--write-baseline"])
    project.edit(project.extension, file, old, new)
    verdicts = project.verdicts(project.extension, options=["--baseline", "opwalk-baseline.json"])
    assert ("error", "unknown-function", "nope") in verdicts
    assert ("warning", "unknown-function", "nope") not in verdicts


def test_writing_a_baseline_keeps_what_people_added(broken, tmp_path):
    file = tmp_path / "opwalk-baseline.json"
    known = {"reason": "für später", "rule": "unknown-function", "symbol": "mix_cpy", "tickets": [7]}
    mended = {"rule": "unknown-function", "symbol": "gone"}
    file.write_text(json.dumps({"owner": "kernels", "version": 1, "accepted": [mended, known]}))
    file.chmod(0o640)
    assert broken.run(broken.extension, options=["--write-baseline"]).code == 0
    assert json.loads(file.read_bytes()) == {
        "owner": "kernels",
        "version": 2,
        "accepted": [known | {"applies_to": SCOPE}],
    }
    assert "für später" in file.read_text("utf-8") and file.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ('{"version": 3, "accepted": []}', "needs a newer opwalk"),
        (
            '{"version": 1, "accepted": [{"rule": "x"}]}',
            "accepted[0]: Object missing required field `symbol`",
        ),
        ('{"name": "something else"}', "missing required field `version`"),
        ("{", "broken JSON"),
        ("[" * 100_000, "broken JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_baseline_is_refused_and_never_overwritten(broken, tmp_path, content, says):
    file = tmp_path / "accepted.json"
    file.write_text(content)
    for extra in ([], ["--write-baseline"]):
        outcome = broken.run(broken.extension, options=["--baseline", file, *extra])
        assert outcome.code == 2 and says in outcome.err
    assert file.read_text() == content


def test_a_missing_baseline_is_refused(broken):
    outcome = broken.run(broken.extension, options=["--baseline", "absent.json"])
    assert outcome.code == 2 and "no such baseline" in outcome.err
