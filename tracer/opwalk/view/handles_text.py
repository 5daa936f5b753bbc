"""The text view of --handles: each line of the snippet, what it did, and what the variables then hold."""

from collections.abc import Iterator

from msgspec.structs import replace

from opwalk.base.handles import HandleEvent, Handles, Statement, TensorState
from opwalk.base.run import Nouns, Run
from opwalk.view.terminal import Style, Terminal

# With more tensors than this, the unchanged ones are left out.
_FEW_TENSORS = 6
_STYLES: dict[str, Style] = {"copy": "green", "move": "yellow", "release": "magenta", "free": "red"}


def handles_text(run: Run, terminal: Terminal, unfold: bool = False) -> str:
    recording, handles = run.recording, run.recording.handles or Handles([], False)
    heading = f"{recording.code}; ran {recording.framework}: handles, line by line (* marks a change)"
    lines = [terminal.paint(heading, "dim")]
    if any(tensor.device != "cpu" for step in handles.steps for tensor in step.tensors):
        lines += [terminal.paint(note, "yellow") for note in recording.notes]
    previous: dict[int, TensorState] = {}
    for step in handles.steps:
        margin = "  " * min(max(step.depth - 1, 0), 16)
        lines += ["", f"{step.line or '':>4}  {margin}{_heading(step, terminal)}"]
        words = (event_words(event, run.nouns) for event in step.events)
        body = [terminal.paint(f"{w:8}", _STYLES.get(w, "cyan")) + terminal.paint(text) for w, text in words]
        body += _table(step, previous, run.nouns, terminal, unfold)
        lines += [f"        {margin}{line}" for line in body]
        previous = {tensor.impl: tensor for tensor in step.tensors}
    if not handles.steps:
        lines.append("no tensors were made")
    if handles.truncated:
        went_on = "The program went on, but --handles follows only its beginning."
        lines.append(terminal.paint(went_on, "yellow"))
    if recording.message:
        lines.append(terminal.paint(recording.message, "red"))
    return "\n".join(lines) + "\n"


def statement_text(step: Statement) -> str:
    return step.source or ("(end of the snippet)" if step.line else "(outside main)")


def _heading(step: Statement, terminal: Terminal) -> str:
    heading = terminal.paint(statement_text(step), "bold")
    if step.resumed and step.line:
        heading += terminal.paint("  (continued)", "dim")
    return heading + ("" if step.finished else terminal.paint("  stopped here", "red"))


def event_words(event: HandleEvent, nouns: Nouns) -> tuple[str, str]:
    """One word for what happened, and then the particulars."""
    impl, storage = f"{nouns.impl} #{event.impl}", f"{nouns.storage} #{event.storage}"
    match event.kind:
        case "copy":
            count = f"count {event.count - 1} → {event.count}"
            text = f"{event.source} → {event.handle}: both hold {impl}, {count}"
        case "move" if event.source == event.handle != "a temporary":
            text = f"{event.handle} to a new address: count stays {event.count}"
        case "move":
            text = f"{event.source} → {event.handle}: {impl} changes hands, count stays {event.count}"
        case "release":
            text = f"{event.handle} lets go of {impl}, count {event.count + 1} → {event.count}"
        case "free":
            text = impl if event.impl else storage
        case "write":
            text = f"{event.operator} changes {storage} in place, through {impl}"
        case "return" if event.new_impl:
            memory = f"new {storage}" if event.new_storage else f"the same {storage}"
            text = f"{event.operator} makes {impl} on {memory}"
        case "return":
            text = f"{event.operator} gives back {impl} itself, count {event.count}"
        case "call":
            text = event.operator
    return event.kind if event.kind in _STYLES else "call", text


def _table(
    step: Statement, previous: dict[int, TensorState], nouns: Nouns, terminal: Terminal, unfold: bool
) -> Iterator[str]:
    def cells_of(tensor: TensorState) -> list[str]:
        impl = f"{nouns.impl} #{tensor.impl} count {tensor.count}"
        storage = f"{nouns.storage} #{tensor.storage} count {tensor.storage_count}"
        return [holders(tensor), impl, storage, tensor_facts(tensor)]

    rows = [(has_changed(tensor, previous.get(tensor.impl)), cells_of(tensor)) for tensor in step.tensors]
    shown = [row for row in rows if row[0] or unfold or len(rows) <= _FEW_TENSORS]
    widths = [max(map(len, column)) for column in zip(*(cells for _, cells in shown), strict=True)]
    for changed, cells in shown:
        text = "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip()
        yield terminal.paint(f"{'*' if changed else '│'} {text}", "" if changed else "dim")
    if len(shown) < len(rows):
        yield terminal.paint(f"│ {len(rows) - len(shown)} unchanged; --all shows them", "dim")
    if step.undefined:
        yield terminal.paint(f"│ {', '.join(step.undefined)}: undefined (moved from, or never set)", "dim")


def has_changed(tensor: TensorState, earlier: TensorState | None) -> bool:
    # The holders' labels depend on which function is running, so the count speaks for them.
    return not earlier or tensor != replace(earlier, variables=tensor.variables, references=tensor.references)


def holders(tensor: TensorState) -> str:
    return ", ".join([*tensor.variables, *(f"&{name}" for name in tensor.references)]) or "(no variable)"


def tensor_facts(tensor: TensorState) -> str:
    unnamed = tensor.count - len(tensor.variables) - len(tensor.autograd)
    others = ", ".join([*tensor.autograd, *([f"{unnamed} unnamed"] if unnamed > 0 else [])])
    facts = [
        tensor.values,
        tensor.device if tensor.device != "cpu" else "",
        f"version {tensor.version}" if tensor.version else "",
        f"view of #{tensor.base}" if tensor.base else "",
        f"grad_fn {tensor.grad_fn}" if tensor.grad_fn else "requires grad" if tensor.requires_grad else "",
        f"grad {tensor.grad}" if tensor.grad else "",
        f"(also held by {others})" if others else "",
    ]
    return "  ".join(filter(None, facts))
