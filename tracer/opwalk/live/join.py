"""Joins a recording to an index."""

from typing import NamedTuple

from opwalk.live.recording import Recording
from opwalk.live.steps import Step, build_steps
from opwalk.model import Tree


class Run(NamedTuple):
    """A recording, ready to be shown or stepped through with `steps.walk(run.roots)`."""

    recording: Recording
    trees: tuple[Tree, ...]
    roots: list[Step]
    warnings: tuple[str, ...] = ()


def join(recording: Recording, index: None = None) -> Run:
    return Run(recording, (), build_steps(recording, lambda frame: frame.plumbing))
