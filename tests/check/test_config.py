import json

import pytest

import tiny


def configure(project, text, name="opwalk.toml"):
    (project.extension / "opwalk.toml").unlink()
    (project.extension / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def tree_names(cli, *words):
    return [tree["name"] for tree in cli("index", "--format", "json", *words).json()["trees"]]


def test_the_order_in_which_trees_are_chosen(project, cli, monkeypatch):
    configure(project, '[tool.opwalk]\ntrees = ["../pytorch", "."]', "pyproject.toml")
    monkeypatch.chdir(project.extension / "csrc")
    assert tree_names(cli) == ["pytorch", "paint"]
    monkeypatch.setenv("OPWALK_SRC", str(project.framework))
    assert tree_names(cli) == ["pytorch"]
    assert tree_names(cli, "--src", project.extension) == ["paint"]


def test_a_pyproject_that_does_not_mention_us_is_not_read(project, cli, monkeypatch):
    configure(project, "[broken", "pyproject.toml")
    monkeypatch.chdir(project.extension)
    assert tree_names(cli) == ["reftensor"]


def test_plain_check_in_a_project_checks_that_project(project, monkeypatch):
    configure(project, "[project]", "pyproject.toml")
    project.edit(project.extension, "csrc/cpu/mix.cpp", "&mix_cpu", "&mix_cpy")
    monkeypatch.chdir(project.extension / "csrc")
    assert ("error", "unknown-function", "mix_cpy") in project.verdicts()


def test_checking_the_engine_for_want_of_a_project_says_so(project):
    assert "checking opwalk's own engine" in project.run().err
    assert project.run(project.extension).err == ""


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("opwalk.toml", 'trees = ["csrc"]\ncheck.devices = ["mps"]'),
        ("pyproject.toml", '[tool]\nopwalk = { check = { devices = ["mps"] } }'),
        ("pyproject.toml", '[ tool . "opwalk" . check ]\ndevices = ["mps"]'),
    ],
)
def test_a_configuration_applies_however_it_is_written(project, monkeypatch, file, text):
    (project.extension / "opwalk.toml").unlink()
    (project.extension / file).write_text(text)
    monkeypatch.chdir(project.extension)
    assert project.verdicts(".") == [("error", "missing-device", "paint::mix")]


def test_a_configuration_for_other_trees_is_named(project, monkeypatch):
    monkeypatch.chdir(project.extension)
    assert "opwalk.toml was not applied" in project.run("csrc").out


def test_a_configuration_does_not_apply_to_other_trees(project, monkeypatch):
    monkeypatch.chdir(project.framework)
    report = json.loads(project.run(project.extension, options=["--format", "json"]).out)
    assert report["covered"]["pinned_routes"] == 0


@pytest.mark.parametrize(
    "pattern", ["old", "./old/", "old/ops.cpp", "old/*.cpp", "*/ops.cpp", "old\\ops.cpp"]
)
def test_excludes(project, pattern):
    tiny.write_tree(
        project.extension, '//- old/ops.cpp\nTORCH_LIBRARY_IMPL(paint, CPU, m) { m.impl("gone", f); }'
    )
    assert project.run(project.extension).code == 1
    configure(project, f"exclude = ['{pattern}']")
    assert project.findings(project.extension) == []


@pytest.mark.parametrize("level", ["error", "warning", "off"])
def test_a_rules_level(project, level):
    project.edit(project.extension, "csrc/schemas.cpp", "m.class_", 'm.def("idle() -> ()"); m.class_')
    configure(project, f'[check.rules]\nno-implementation = "{level}"')
    assert project.verdicts(project.extension) == [(level, "no-implementation", "paint::idle")] * (
        level != "off"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_as_an_editor_saves_it(project, encoding):
    configure(project, '# réglages\r\n[check]\r\ndevices = ["MPS"]\r\nbaseline = "ok.json"'.encode(encoding))
    entry = '{"rule": "missing-device", "symbol": "paint::mix", "key": "MPS"}'
    (project.extension / "ok.json").write_bytes(
        f'{{"version": 1,\r\n"accepted": [{entry}]}}'.encode(encoding)
    )
    assert "0 errors, 0 warnings, 1 in the baseline" in project.run(project.extension).out


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("version = 2\nnovelty = 1", "version 2 needs a newer opwalk"),
        ('version = "1"', "version: Expected `int`, got `str`"),
        ('[tool.opwalk]\nexclude = ["a", " "]', "tool.opwalk.exclude[1]: Expected some text"),
        ('trees = ["a\\u0000"]', "trees[0]: Expected some text"),
        ("trees = [", "broken TOML"),
        ('trees = "."', "trees: Expected `array`, got `str`"),
        ('python = "./evil"', "unknown field `python`"),
        ('[check]\ndevices = ["gpu"]', "check.devices: 'gpu' is not known; choose from cpu, "),
        ('[check]\nbaseline = "../outside.json"', "check.baseline must be inside"),
        ('[check.rules]\nmissing-kernal = "off"', "check.rules: 'missing-kernal' is not known"),
        ("[check.rules]\nmissing-kernel = false", "missing-kernel: 'False' is not known; choose from error"),
        ('[check.routes]\nname = "mix"', "check.routes: Expected `array`"),
        ('[[check.routes]]\nname = "mix"', "check.routes[0]: a pin needs `through` or `never`"),
    ],
)
def test_a_bad_configuration_is_refused(project, text, says):
    configure(project, text)
    outcome = project.run(project.extension)
    assert outcome.code == 2 and "opwalk.toml" in outcome.err and says in outcome.err
