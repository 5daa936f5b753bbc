"""The manual's examples work as written, and print what it shows.

A `console` block has commands after `$ `, each with its output. There, `…` alone on a line stands for any
lines, and the line that names the trees may be left out. An `sh` block has only commands. A block whose
first line is a comment with a path, or a `$ cat FILE`, makes that file for the page's later commands.
Commands below `<!-- not run: REASON -->`, and those with `--src` in an `sh` block, need the reader's own
files, so only their options are checked.
"""

import io
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from opwalk.cli import build_parser
from opwalk.cli.overview import COMMAND_HELP

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
FILE_NAME = re.compile(r"(?:#|//) ([\w./-]+\.\w+)\n")
PYTORCH = "~/pytorch"
INTERACTIVE = ("browse", "lsp", "mcp")


class File(NamedTuple):
    name: str
    text: str


class Command(NamedTuple):
    words: list[str]  # those after `opwalk`
    reads: str | None  # the file on its standard input
    shown: str | None  # None in an `sh` block
    may_run: bool

    @property
    def needs(self):
        """`engine` or `pytorch`, or None if it needs something that a test does not have."""
        outside = {word for word in self.words if word.startswith("~")}
        if not self.may_run or self.words[0] in INTERACTIVE:
            return None
        if self.shown is None:
            return None if "--src" in self.words else "engine"
        assert outside <= {PYTORCH}, f"mark it as not run: {self.words}"
        return "pytorch" if outside else "engine"


def command_in(line, shown, may_run):
    """The opwalk command of a shell line, which may be part of a pipeline."""
    words = shlex.split(line, comments=True)
    if "opwalk" not in words:
        return None
    words = words[words.index("opwalk") + 1 :]
    end = next((at for at, word in enumerate(words) if word in ("|", "<")), len(words))
    reads = words[end + 1] if words[end : end + 1] == ["<"] else None
    if not words or words[0].startswith("--"):
        return Command(["browse", *words], None, shown, may_run)
    return Command(words[:end], reads, shown, may_run)


def examples_on(page):
    for not_run, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "console":
            for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                line, _, shown = entry.partition("\n")
                if line.startswith("cat "):
                    yield File(line.removeprefix("cat "), shown)
                else:
                    yield command_in(line, shown, not not_run)
        elif language == "sh":
            yield from filter(None, (command_in(line, None, not not_run) for line in text.splitlines()))
        elif named := FILE_NAME.match(text):
            yield File(named[1], text)


def commands_on(page):
    return [example for example in examples_on(page) if isinstance(example, Command)]


def pages_that_need(trees):
    return [page for page in PAGES if any(command.needs == trees for command in commands_on(page))]


def plain_lines(text):
    """Columns move with the longest name in an answer, so spacing does not count."""
    return [" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip()]


def shows(shown, printed):
    pattern = "".join("(?:.*\n)*" if line == "…\n" else re.escape(line) for line in plain_lines(shown))
    trees_line = r"(?:.* \(.*\).*\n)?"
    return re.fullmatch(trees_line + pattern, "".join(plain_lines(printed))) is not None


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """`follow(page, trees)` does what a reader would, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(command, pytorch):
        if command.reads:
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(command.reads).read_bytes())))
        words = [ROOT / word if word.startswith("fixtures/") else word for word in command.words]
        outcome = cli(*(pytorch if word == PYTORCH else word for word in words))
        printed = outcome.out or outcome.err
        if pytorch:
            printed = printed.replace(str(pytorch), PYTORCH)
        if command.shown is None:
            assert outcome.code == 0 and outcome.out, (command.words, outcome.err)
        else:
            assert shows(command.shown, printed), f"opwalk {shlex.join(command.words)} prints:\n{printed}"

    def follow_page(page, trees, pytorch=None):
        for example in examples_on(page):
            if isinstance(example, File):
                Path(example.name).parent.mkdir(parents=True, exist_ok=True)
                Path(example.name).write_text(example.text, encoding="utf-8")
            elif example.needs == trees:
                run(example, pytorch)

    return follow_page


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each(pages_that_need("engine"))
def test_examples_that_need_no_pytorch(follow, page):
    follow(page, "engine")


@each(pages_that_need("pytorch"))
def test_examples_on_pytorch(follow, page, corpus, monkeypatch):
    monkeypatch.setenv("OPWALK_CACHE", str(corpus.cache))
    follow(page, "pytorch", corpus.path())


def test_every_command_has_real_options():
    parser = build_parser()
    for page in PAGES:
        for words in (command.words for command in commands_on(page)):
            own = words[: words.index("--")] if "--" in words else words
            assert parser.parse_args(own).command == words[0]
    for name, (_, example) in COMMAND_HELP.items():
        assert parser.parse_args([name, *shlex.split(example)]).command == name


@pytest.mark.parametrize(("name", "prints"), [("api.md", "gemm_kernel"), ("engine.md", "[2., 2.]")])
def test_python_examples(name, prints, capsys):
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    (code,) = [code for _, language, code in BLOCK.findall(text) if language == "python"]
    exec(code, {})
    assert prints in capsys.readouterr().out


def test_make_run_shows_the_engines_chain(cli, tmp_path, monkeypatch):
    """Runs the target's own command, since the set-up before it is what got these tests started."""
    plan = subprocess.run(["make", "-ns", "run"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    program, *words = shlex.split(plan.splitlines()[-1])
    assert program.endswith("opwalk")
    monkeypatch.chdir(tmp_path)
    assert re.search(r"→ to .*→ _to_copy .*→ copy_ .* copy_kernel_cuda ", cli(*words).out, re.DOTALL)


def test_output_that_differs_is_noticed():
    printed = "reftensor (engine)\na  1\nb  2\nc  3\n"
    assert shows("a 1\n…\n", printed) and shows("…\nc 3\n", printed)
    assert not any(shows(shown, printed) for shown in ("a 1\nc 3\n", "a 1\nb 2\n", "…\nb 9\n…\n"))
