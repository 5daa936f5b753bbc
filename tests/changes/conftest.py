import os
import subprocess

import pytest

import tiny


class Checkout:
    """A git repository of a tiny framework, with everything committed."""

    def __init__(self, root, source):
        self.root = tiny.write_framework(root, source)
        self.git("init", "--quiet")
        self.commit()

    def git(self, *words):
        return subprocess.check_output(["git", "-C", self.root, *words], text=True).strip()

    def commit(self):
        self.git("add", "--all")
        self.git(
            "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "--quiet", "-m", "Change"
        )

    def file(self, name):
        (found,) = (path for path in self.root.rglob(name) if ".git" not in path.parts)
        return found

    def edit(self, name, old, new):
        text = self.file(name).read_text()
        assert text.count(old) == 1, old
        self.file(name).write_text(text.replace(old, new))


@pytest.fixture
def checkout_of(tmp_path, monkeypatch):
    """Neither the tests' git nor opwalk's reads the user's settings."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(tmp_path)
    return lambda source: Checkout(tmp_path / "checkout", source)
