import json
from pathlib import Path

import pytest

import tiny

FIXTURES = Path(__file__).parents[2] / "fixtures" / "check"


class Project:
    """The two correct trees of fixtures/check, for a test to break."""

    def __init__(self, folder, cli):
        self.framework = tiny.write_framework(folder / "pytorch", (FIXTURES / "framework.tree").read_text())
        self.extension = tiny.write_tree(folder / "paint", (FIXTURES / "extension.tree").read_text())
        self._cli = cli

    def edit(self, root, path, old, new):
        (path,) = tiny.split(f"#- {path}\n")
        text = (root / path).read_text()
        assert old in text
        (root / path).write_text(text.replace(old, new, 1))

    def run(self, *roots, options=()):
        return self._cli("check", *options, *(word for root in roots for word in ("--src", root)))

    def findings(self, *roots, options=()):
        outcome = self.run(*roots, options=("--format", "json", *options))
        found = json.loads(outcome.out)["findings"]
        assert outcome.code == any(finding["severity"] == "error" for finding in found)
        return found

    def verdicts(self, *roots, options=()):
        return [(f["severity"], f["rule"], f["symbol"]) for f in self.findings(*roots, options=options)]


@pytest.fixture
def project(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, cli)
