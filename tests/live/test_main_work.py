"""What the default view shows of a call that reaches no operator."""

from opwalk.api.running import join
from opwalk.base.recording import Frame, Recording
from opwalk.base.run import walk
from opwalk.features.live.calls import Event, build_calls


def shown(*calls):
    """Each call is a depth and a frame."""
    events, open_calls = [], 0
    for depth, frame in calls:
        events += [Event(len(events), 0, "returned")] * (open_calls - depth)
        events.append(Event(len(events), 0, "enter", frame))
        open_calls = depth + 1
    events += [Event(len(events), 0, "returned")] * open_calls
    frames, nested = build_calls(events, len(events))
    roots = join(Recording("", "native", frames=frames, calls=nested)).roots
    return [step.node.name for _, step in walk(roots, lambda s: not (s.node.plumbing or s.incidental))]


def python(name):
    module = "torch.distributed"
    return Frame("python", name, f"{module}.{name}", "", module, "/site-packages/torch/distributed.py", 1)


def native(name, **fields):
    return Frame("function", name, f"c10d::{name}", **fields)


def test_the_way_goes_on_through_the_call_that_holds_most_of_the_work():
    assert shown(
        (0, python("wrapper")),
        (1, python("send")),
        (2, python("check")),
        (2, native("dispatcher", plumbing=True)),
        (3, native("enqueue")),
        (4, native("lock")),
        (4, native("notify")),
    ) == ["wrapper", "send", "enqueue"]


def test_a_kernel_is_shown_though_no_frame_names_its_operator():
    assert shown(
        (0, python("send")),
        *((1, python(f"check{number}")) for number in range(5)),
        (1, native("submit")),
        (2, native("adapter", plumbing=True, key="")),
        (3, native("send_cpu")),
    ) == ["send", "submit", "send_cpu"]
