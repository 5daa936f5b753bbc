"""A run as an indented tree."""

from collections.abc import Iterator
from pathlib import Path

from opwalk.live.join import Run
from opwalk.live.steps import Step, walk
from opwalk.model import NodeKind
from opwalk.view.terminal import Style, Terminal, shorten

_METHODS = {
    "python": "Python frames only",
    "native": "native calls",
    "profiler": "operators, from the profiler",
    "engine": "instrumented calls",
}
_STYLES: dict[NodeKind, Style] = {
    "python": "blue",
    "binding": "cyan",
    "operator": "bold",
    "stub": "magenta",
    "kernel": "green",
    "derivative": "magenta",
    "external": "yellow",
}
_LABEL_COLUMNS = 46
# Deeper rows restart at the margin, and say how deep they are.
_MAX_INDENT = 32


def run_text(run: Run, terminal: Terminal, unfold: bool = False) -> str:
    def shown(step: Step) -> bool:
        return unfold or not (step.node.plumbing or step.incidental)

    steps = [step for _, step in walk(run.roots, shown)]
    lines = [
        terminal.paint(_heading(run), "dim"),
        *(terminal.paint(note, "yellow") for note in run.recording.notes),
    ]
    rows = _rows(
        [root for root in run.roots if shown(root)], {step: [*filter(shown, step.children)] for step in steps}
    )
    lines += [_line(run, terminal, *row) for row in rows] or ["no calls were recorded"]
    if summary := _summary(run, steps):
        lines.append(terminal.paint(summary, "dim"))
    if run.recording.message:
        lines.append(terminal.paint(run.recording.message, "red"))
    return "\n".join(lines) + "\n"


def _heading(run: Run) -> str:
    recording = run.recording
    trees = ", ".join(
        " ".join(filter(None, [tree.name, tree.version, f"({tree.root})"])) for tree in run.trees
    )
    ran = " ".join(filter(None, [recording.framework, recording.version])) or "Python"
    return f"{trees or 'no source tree'}; ran {ran}: {_METHODS[recording.method]}"


def _rows(roots: list[Step], children: dict[Step, list[Step]]) -> Iterator[tuple[str, Step, int, list[Step]]]:
    """Each step's tree guides, the step, its parent's thread, and the children shown."""
    todo = [("", "", 0, root) for root in reversed(roots)]
    while todo:
        guides, branch, thread, step = todo.pop()
        cut = len(guides) // (2 * _MAX_INDENT) * 2 * _MAX_INDENT
        yield (f"[+{cut // 2}] " if cut else "") + guides[cut:] + branch, step, thread, children[step]
        below = guides + {"": "", "├ ": "│ ", "└ ": "  "}[branch]
        for position, child in enumerate(reversed(children[step])):
            todo.append((below, "├ " if position else "└ ", step.thread if step.observed else thread, child))


def _line(run: Run, terminal: Terminal, guides: str, step: Step, thread: int, shown: list[Step]) -> str:
    node = step.node
    name = shorten(_label(step), 80)
    repeats = f" ×{step.count:,}{'+' if step.looped else ''}" if step.count > 1 or step.looped else ""
    padding = " " * max(_LABEL_COLUMNS - len(guides + name + repeats), 0)
    style = "dim" if node.plumbing or not step.observed else _STYLES.get(node.kind, "")
    parts = [terminal.paint(guides, "dim") + terminal.paint(name, style) + repeats + padding]
    parts += [terminal.paint(text) for text in (_role(step), step.detail) if text]
    if location := _location(run, terminal, step):
        parts.append(location)
    if step.observed and step.thread != thread:
        parts.append(terminal.paint(f"thread {step.thread}", "dim"))
    if step.predicted is False:
        parts.append(terminal.paint("not predicted", "yellow"))
    if _is_where_it_ended(step, shown):
        parts.append(terminal.paint("raised here" if step.ending == "raised" else "stopped here", "red"))
    if folded := sum(not child.node.plumbing for child in step.children) - sum(
        not c.node.plumbing for c in shown
    ):
        parts.append(terminal.paint(f"(+{folded})", "dim"))
    return "  ".join(parts).rstrip()


def _is_where_it_ended(step: Step, shown: list[Step]) -> bool:
    # A binding catches the C++ exception and returns, so the next frame that raised may be further down.
    below = [*shown, *(inner for child in shown if child.node.kind == "binding" for inner in child.children)]
    return step.ending != "returned" and all(child.ending != step.ending for child in below)


def _label(step: Step) -> str:
    node = step.node
    if node.kind in ("operator", "python", "external") or node.plumbing:
        return node.qualified
    if node.kind == "derivative":
        return step.frame.name if step.frame else node.name
    scopes = node.qualified.removesuffix(node.name).split("::")
    owner = scopes[-2] if len(scopes) > 1 else ""
    is_class = owner[:1].isupper() or owner.startswith("structured_") or node.name.startswith("operator")
    return f"{owner}::{node.name}" if is_class else node.name


def _role(step: Step) -> str:
    node = step.node
    if not step.observed:
        stub_key = (
            next((child.key for child in step.children if child.key), "") if node.kind == "stub" else ""
        )
        return f"{'' if node.kind == 'function' else node.kind} {stub_key} (not observed)".strip().replace(
            "  ", " "
        )
    if node.kind == "operator":
        return " → ".join(step.keys) or "operator"
    if node.kind == "stub":
        return f"stub {step.frame.key if step.frame else ''}"
    if node.kind == "external":
        return node.signature
    return "" if node.kind in ("function", "python") else node.kind


def _location(run: Run, terminal: Terminal, step: Step) -> str:
    node, frame = step.node, step.frame
    if node.file:
        return terminal.link(f"{node.file}:{node.line}", run.trees[node.tree].root / node.file, node.line)
    if frame and frame.line:
        text = frame.file.rpartition("site-packages/")[2].removeprefix(f"{Path.cwd()}/")
        return terminal.link(f"{text}:{frame.line}", Path(frame.file), frame.line)
    return terminal.paint(frame.file, "dim") if frame and node.kind != "external" else ""


def _summary(run: Run, shown: list[Step]) -> str:
    verdicts = [step.predicted for step in shown if step.predicted is not None]
    parts = [f"{len(run.recording.calls):,} calls recorded"] if run.recording.calls else []
    if verdicts:
        parts.append(f"the index predicted {sum(verdicts):,} of the {len(verdicts):,} hops shown")
    if len(shown) < sum(1 for _ in walk(run.roots)):
        parts.append("--all unfolds helpers (+n) and plumbing")
    return "; ".join(parts)
