"""Bad input gets one clear line and exit 2; a file that will not parse costs only its own edges."""

import pytest

import tiny


def complaint(outcome):
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome
    return outcome.err


@pytest.mark.parametrize(
    "command", ["index", "export", "trace x", "callers x", "table x", "search x", "show x"]
)
def test_a_missing_folder(cli, tmp_path, command):
    assert f"{tmp_path}/absent: no such folder" in complaint(
        cli(*command.split(), "--src", tmp_path / "absent")
    )


def test_a_file_given_as_a_folder(cli, blend_tree):
    assert "version.txt: not a folder" in complaint(cli("index", "--src", blend_tree / "version.txt"))


@pytest.mark.parametrize("source", ["#- README\n", "//- main.cpp\nint main() {}\n#- app.py\nprint(1)\n"])
def test_a_folder_with_no_framework(cli, tmp_path, source):
    root = tiny.write_tree(tmp_path, source)
    assert f"{root}: no tensor framework" in complaint(cli("trace", "main", "--src", root))


@pytest.mark.parametrize("folder", ["torch", "aten", "aten/src", "aten/src/ATen/native"])
def test_a_folder_of_a_frameworks_source_stands_for_it(cli, blend_tree, monkeypatch, folder):
    whole = cli("search", "blend", "--src", blend_tree)
    assert whole.code == 0 and cli("search", "blend", "--src", blend_tree / folder).out == whole.out
    monkeypatch.chdir(blend_tree / folder)
    assert cli("search", "blend").out == whole.out


def test_finding_nothing_in_the_bundled_engine_says_how_to_choose_a_source(cli, blend_tree, monkeypatch):
    monkeypatch.chdir(blend_tree.parent)
    assert "only the bundled engine was read" in cli("trace", "torch.absent").err
    assert "bundled" not in cli("trace", "torch.absent", "--src", blend_tree).err


def test_two_frameworks(cli, blend_tree, tmp_path):
    other = tiny.write_framework(tmp_path)
    assert "are both frameworks" in complaint(cli("index", "--src", blend_tree, "--src", other))


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("native/native_functions.yaml", "- func: a() -> ()\n  dispatch: [CPU\n- func: b() -> ()\n", 3),
        ("native/native_functions.yaml", "- func: a() -> ()\n\tvariants: method\n", 2),
        ("native/native_functions.yaml", "func: a() -> ()\n", 1),
        ("tools/autograd/derivatives.yaml", "- name: a() -> ()\n  self: grad: grad\n", 2),
    ],
)
def test_broken_yaml_is_cited_and_mending_it_is_enough(cli, tmp_path, path, text, line):
    root = tiny.write_tree(tiny.write_framework(tmp_path, tiny.BLEND), f"#- {path}\n{text}")
    assert f"{path}:{line}:" in complaint(cli("trace", "torch.blend", "--src", root))
    tiny.write_tree(root, tiny.BLEND)
    assert cli("trace", "torch.blend", "--src", root).code == 0


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("native/Broken.cpp", "namespace at { void f( { ((( \x00 'x"),
        ("native/Broken.cu", "}}} /* never closed"),
        ("torch/broken.py", "def f(:"),
    ],
)
def test_a_file_that_will_not_parse_costs_only_its_own_edges(cli, tmp_path, path, text):
    root = tiny.write_framework(tmp_path, f"{tiny.BLEND}//- {path}\n{text}")
    assert "blend_elements" in cli("trace", "torch.blend", "--src", root).out
    (warning,) = cli("index", "--src", root, "--format", "json").json()["warnings"]
    assert warning["file"].endswith(path)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["trace", " "], "the name is empty"),
        (["trace", "blend", "--device", "gpu0"], "unknown device 'gpu0'; choose from cpu, cuda"),
        (["search", "blend", "--limit", "0"], "--limit must be at least 1"),
    ],
)
def test_bad_arguments(cli, blend_tree, words, expected):
    assert expected in complaint(cli(*words, "--src", blend_tree))


def test_a_name_is_echoed_as_inert_text(cli, blend_tree):
    code, _, err = cli("trace", "\x1b[2Jx.cpp:1", "--src", blend_tree)
    assert (code, err) == (1, "opwalk: \\x1b[2Jx.cpp is not among the indexed files\n")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("trase x", "'trase' is not a command; did you mean trace?"),
        ("help", "`opwalk --help` lists them"),
        ("torch.add --device cpu", "opwalk trace torch.add --device cpu"),
        ("--src . table add", "before its options: opwalk table --src"),
    ],
)
def test_a_missing_or_misspelt_command(cli, words, advice):
    assert advice in complaint(cli(*words.split()))


def test_a_misspelt_option_gets_its_commands_usage(cli):
    code, out, err = cli("trace", "x", "--devce", "cuda")
    assert (code, out) == (2, "")
    assert "[--device DEVICE]" in err
    assert "opwalk trace: error: unrecognized arguments: --devce cuda" in err


@pytest.mark.parametrize(
    "command", ["trace", "callers", "table", "show", "search", "explain", "trace blend --to"]
)
@pytest.mark.parametrize(
    "name",
    [
        *(f"{prefix}caf\udce9{suffix}" for prefix in ("", "torch.", "at::") for suffix in ("", ".cpp:3")),
        "\ud800",
        "torch" + ".q" * 5_000,
        "q::" * 5_000 + "q",
        "(" * 100_000 + ")" * 100_000,
        "a.cpp:" + "9" * 5_000,
    ],
    ids=lambda name: ascii(name[:12]),
)
def test_an_impossible_name_is_not_found(cli, blend_tree, command, name):
    outcome = cli(*command.split(), name, "--src", blend_tree)
    assert outcome.code in (1, 2) and outcome.err.startswith("opwalk: ")
