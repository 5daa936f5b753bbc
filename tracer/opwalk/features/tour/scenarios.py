"""The tour's scenarios, read from fixtures/tour."""

import shlex
import tomllib
from pathlib import Path
from typing import Literal, NamedTuple

import opwalk
from opwalk.base.errors import InputError

Action = Literal["trace", "table", "explain", "run", "handles"]


class Part(NamedTuple):
    """A few sentences, and the query or the code that bears them out."""

    text: str
    action: Action
    subject: str  # a name, text to explain, Python code, or a C++ snippet's path
    device: str | None = None
    to: str | None = None
    setup: str = ""

    @property
    def command(self) -> str:
        """What to type to do the same."""
        if self.action == "handles":
            return shlex.join(["opwalk", "run", "--handles", self.subject])
        options = {"--device": self.device, "--to": self.to, "--setup": self.setup}
        flags = [word for flag, value in options.items() if value for word in (flag, value)]
        words = [*flags, "-c", self.subject] if self.action == "run" else [self.subject, *flags]
        return shlex.join(["opwalk", self.action, *words])


class TourStep(NamedTuple):
    number: int
    question: str
    parts: tuple[Part, ...]
    # The arguments of each command that asks the same of PyTorch, less --src.
    on_pytorch: tuple[tuple[str, ...], ...]

    def pytorch_commands(self, checkout: str = "PYTORCH") -> list[str]:
        return [shlex.join(["opwalk", *words, "--src", checkout]) for words in self.on_pytorch]


def _folder() -> Path:
    """In a checkout, or else where the build installs it."""
    places = [Path(__file__).parents[4] / "fixtures" / "tour"]
    places += [Path(package, "features", "tour", "data") for package in opwalk.__path__]
    found = next((place for place in places if any(place.glob("*.toml"))), None)
    if found is None:
        raise InputError("the tour's scenarios are missing; reinstall opwalk")
    return found


def tour_steps() -> list[TourStep]:
    folder, steps = _folder(), []
    for number, path in enumerate(sorted(folder.glob("*.toml")), 1):
        scenario = tomllib.loads(path.read_text("utf-8"))
        parts = [Part(**fields) for fields in scenario["part"]]
        parts = [part._replace(text=" ".join(part.text.split())) for part in parts]
        parts = [p._replace(subject=str(folder / p.subject)) if p.action == "handles" else p for p in parts]
        on_pytorch = tuple(map(tuple, scenario["on_pytorch"]))
        steps.append(TourStep(number, scenario["question"], tuple(parts), on_pytorch))
    return steps
