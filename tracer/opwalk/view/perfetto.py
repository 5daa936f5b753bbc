"""A run in the Trace Event format, which ui.perfetto.dev and chrome://tracing open."""

import json

from opwalk.base.run import Run, walk
from opwalk.view.json_format import JsonObject


def perfetto_json(run: Run, unfold: bool = False) -> str:
    """Every call at its own time, repeats included; plumbing only if `unfold`."""
    recording = run.recording
    nodes = {step.frame: step.node for _, step in walk(run.roots) if not step.node.plumbing}
    events: list[JsonObject] = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": recording.code}}
    ]
    for call in recording.calls:
        frame = recording.frames[call.frame]
        node = nodes.get(frame)
        if node is None and not unfold and not frame.key:
            continue
        facts = {
            "source": f"{node.file}:{node.line}" if node and node.file else frame.file,
            "key": frame.key,
            "detail": call.detail,
            "ending": call.ending if call.ending != "returned" else None,
        }
        events.append(
            {
                "ph": "X",
                "name": frame.key if frame.key and frame.plumbing else frame.qualified,
                "cat": frame.kind if node else "plumbing",
                "pid": 1,
                "tid": call.thread + 1,
                "ts": call.start / 1000,
                "dur": (call.end - call.start) / 1000,
                "args": {name: value for name, value in facts.items() if value},
            }
        )
    return json.dumps({"traceEvents": events, "otherData": {"notes": recording.notes}}) + "\n"
