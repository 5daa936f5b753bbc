import os
import subprocess

import pytest

import tiny


@pytest.fixture
def git(monkeypatch):
    """Runs git. Neither it nor opwalk's git reads the user's settings or can reach anything but a folder."""
    for name, value in {"NAME": "Test", "EMAIL": "test@example.org"}.items():
        monkeypatch.setenv(f"GIT_AUTHOR_{name}", value)
        monkeypatch.setenv(f"GIT_COMMITTER_{name}", value)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    return lambda folder, *words: subprocess.check_output(["git", "-C", folder, *words], text=True).strip()


@pytest.fixture
def commit(git):
    """Commits everything in a folder, and returns the hash."""

    def make(folder):
        git(folder, "init", "--quiet")
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--allow-empty", "--message", "Change")
        return git(folder, "rev-parse", "HEAD")

    return make


@pytest.fixture
def repository(tmp_path, commit):
    """A git repository of `tiny.BLEND`."""
    root = tiny.write_framework(tmp_path / "repository", tiny.BLEND)
    commit(root)
    return root
