"""A run in the Trace Event format, which ui.perfetto.dev and chrome://tracing open."""

import json

from opwalk.base.run import Run, walk
from opwalk.view.json_format import JsonObject


def perfetto_json(run: Run, unfold: bool = False) -> str:
    """Every call at its own time, repeats included; plumbing only if `unfold`."""
    recording = run.recording
    nodes = {step.frame: step.node for _, step in walk(run.roots) if not step.node.plumbing}
    events: list[JsonObject] = []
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
        name = frame.key if frame.key and frame.plumbing else frame.qualified
        event: JsonObject = {"ph": "X", "name": name, "cat": frame.kind if node else "plumbing", "pid": 1}
        event |= {"tid": call.thread + 1, "ts": call.start / 1000, "dur": (call.end - call.start) / 1000}
        events.append(event | {"args": {name: value for name, value in facts.items() if value}})
    process = {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": recording.code}}
    return json.dumps({"traceEvents": [process, *events], "otherData": {"notes": recording.notes}}) + "\n"
