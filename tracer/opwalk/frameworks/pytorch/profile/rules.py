"""PyTorch's profiler, and what wastes time in PyTorch."""

from collections.abc import Iterator

from opwalk.features.profile.events import Timeline
from opwalk.features.profile.rules import ProfileRules, Suspect
from opwalk.frameworks.pytorch.kernels.rules import RULES as KERNEL_RULES
from opwalk.frameworks.pytorch.profile import calls, chrome, copies, fallbacks, frames, inputs, syncs


class TorchProfileRules(ProfileRules):
    kernels = KERNEL_RULES
    exported = "profile.json"
    own_operators = ("profiler::",)
    no_events = "A profiler with a schedule records only its active steps, so check that they were reached."

    read = staticmethod(chrome.read_trace)
    recorded_inputs = staticmethod(inputs.recorded_inputs)
    library_file = staticmethod(frames.library_file)
    described = staticmethod(calls.described)

    def suspects(self, timeline: Timeline) -> Iterator[Suspect]:
        yield from fallbacks.fallbacks(timeline)
        yield from (syncs.seen_syncs if timeline.work else syncs.foreseen_syncs)(timeline)
        yield from copies.implicit_casts(timeline)
        yield from copies.hidden_copies(timeline)


RULES = TorchProfileRules()
