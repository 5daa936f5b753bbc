"""A described call as it was predicted, beside the same call as it ran."""

from typing import NamedTuple

from opwalk.base.model import Graph, Node, Result
from opwalk.base.recording import Recording


class Trial(NamedTuple):
    prediction: Graph
    recording: Recording
    result: Result | None  # None unless the run returned one tensor
    unfolded: Graph  # the prediction with its allocations, copies and views, which are not judged


class Difference(NamedTuple):
    node: Node
    caller: Node | None
    was_predicted: bool  # and did not run; otherwise it ran and was not predicted
    because: str | None = None  # the condition behind the prediction


class Comparison(NamedTuple):
    trial: Trial
    confirmed: int  # of the steps that were sure to run
    unseen: int  # such steps that a recording cannot show, as when they are inlined
    differences: tuple[Difference, ...]  # the outermost only
    ends_alike: bool | None  # in its result or its failure; None if either end is unknown
