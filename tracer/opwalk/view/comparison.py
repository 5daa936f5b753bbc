"""Where a run differs from its prediction, as sentences and as JSON."""

from collections.abc import Iterator

from opwalk.base.comparison import Comparison, Difference
from opwalk.base.model import Result
from opwalk.base.text import counted
from opwalk.view.json_format import JsonObject, node_json
from opwalk.view.labels import place
from opwalk.view.terminal import Terminal
from opwalk.view.text import TextView


def summary(comparison: Comparison) -> str:
    count = len(comparison.differences) + (comparison.ends_alike is False)
    verdict = f"differs from the prediction in {counted(count, 'place')}" if count else "fits the prediction"
    seen = f"{comparison.confirmed} predicted steps were seen"
    unseen = f", and {comparison.unseen} may leave no frame" * bool(comparison.unseen)
    return f"the run {verdict}: {seen}{unseen}"


def difference_text(difference: Difference) -> str:
    kind = "predicted, but did not run" if difference.was_predicted else "ran, but was not predicted"
    caller = f" from {difference.caller.name}" if difference.caller else ""
    because = f", since {difference.because}" if difference.because else ""
    return f"{kind}: {difference.node.name}{caller}{because}"


def ending_text(comparison: Comparison) -> str:
    """Empty if there is nothing to compare."""
    prediction, recording, result, _ = comparison.trial
    ran = (
        "raised" if recording.status == "raised" else f"returned {_tensor(result)}" if result else "returned"
    )
    if comparison.ends_alike is False:
        failure = prediction.raises and " ".join(prediction.raises.message.split())
        expected = _tensor(prediction.result) if prediction.result else "a result"
        return f"it {ran}, but the prediction was {f'an error: {failure}' if failure else expected}"
    return f"it {ran}, as predicted" if comparison.ends_alike else ""


def _tensor(result: Result) -> str:
    return f"{result.dtype or 'a tensor'} of shape {'?' if result.shape is None else list(result.shape)}"


def comparison_lines(comparison: Comparison, terminal: Terminal) -> Iterator[str]:
    view = TextView(terminal, comparison.trial.prediction.trees)
    yield terminal.paint(summary(comparison), "bold")
    for difference in comparison.differences:
        where = view.location(*place(difference.node, None))
        yield f"  {terminal.paint(difference_text(difference), 'yellow')}  {where}".rstrip()
    if ending := ending_text(comparison):
        yield f"  {terminal.paint(ending, '' if comparison.ends_alike else 'yellow')}"


def comparison_json(comparison: Comparison) -> JsonObject:
    prediction, _, result, _ = comparison.trial
    differences = [
        {
            "kind": "missing" if each.was_predicted else "unpredicted",
            "node": node_json(each.node),
            "caller": each.caller and each.caller.name,
            "because": each.because,
        }
        for each in comparison.differences
    ]
    return {
        "confirmed": comparison.confirmed,
        "unseen": comparison.unseen,
        "differences": differences,
        "ends_alike": comparison.ends_alike,
        "result": result and result._asdict(),
        "predicted_result": prediction.result and prediction.result._asdict(),
        "predicted_raises": prediction.raises and prediction.raises._asdict(),
    }
