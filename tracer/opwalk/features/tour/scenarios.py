"""The tour's scenarios, read from fixtures/tour."""

import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path

from opwalk.base.errors import InputError
from opwalk.base.tour import Action, Part, TourStep


def read_steps(framework: str, checkout: str) -> Iterator[TourStep]:
    """`checkout` is the folder to name in the closing commands."""
    # In the repository, or else where the build installs them.
    folders = [Path(__file__).parents[4] / "fixtures" / "tour", Path(__file__).with_name("data")]
    paths = next(filter(None, (sorted(folder.glob("*.toml")) for folder in folders)), None)
    if not paths:
        raise InputError("the tour's scenarios are missing; reinstall opwalk")
    for number, path in enumerate(paths, 1):
        scenario = tomllib.loads(path.read_text("utf-8"))
        parts = tuple(_part(path.parent, **fields) for fields in scenario["part"])
        closing = tuple(shlex.join(["opwalk", *words, "--src", checkout]) for words in scenario["closing"])
        yield TourStep(number, scenario["question"], parts, framework, closing)


def _part(folder: Path, text: str, action: str, subject: str, **options: str) -> Part:
    subject = str(folder / subject) if action == Action.HANDLES else subject
    return Part(" ".join(text.split()), Action(action), subject, **options)
