"""Chooses the reader for a build script."""

from opwalk.read.builds.cmake import read_cmake
from opwalk.read.builds.facts import BuildScript
from opwalk.read.builds.setup_extensions import read_setup


def read_build_script(path: str, text: str) -> tuple[BuildScript | None, list[tuple[int, str]]]:
    """With the warnings. A script that is read in part would mislead, so a broken one gives nothing."""
    try:
        return (read_setup if path.endswith(".py") else read_cmake)(path, text), []
    except SyntaxError as error:
        return None, [(error.lineno or 1, "skipped: invalid syntax")]
