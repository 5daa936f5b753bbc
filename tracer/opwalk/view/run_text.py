"""A run as an indented tree."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from opwalk.base.recording import GAP, Recording
from opwalk.base.run import Nouns, Run, Step, walk
from opwalk.base.text import shorten
from opwalk.view.labels import kind_label, trees_line
from opwalk.view.run_folding import Children, Folded, folded
from opwalk.view.terminal import Style, Terminal
from opwalk.view.text import TextView

_METHODS = {
    "python": "Python frames only",
    "native": "native calls",
    "profiler": "operators, from the profiler",
    "engine": "instrumented calls",
}
_LABEL_COLUMNS = 44
_LONGEST_NAME = 80
# Deeper rows restart at the margin, and say how deep they are.
_MAX_INDENT = 32


def run_text(run: Run, terminal: Terminal, unfold: bool = False) -> str:
    def shown(step: Step) -> bool:
        return unfold or step.is_main

    steps = [step for _, step in walk(run.roots, shown)]
    trees = trees_line(run.trees) or "no source tree (--src names one)"
    heading = f"{trees} · ran {what_ran(run.recording)} · {_METHODS[run.recording.method]}"
    lines = [terminal.paint(heading, "dim"), *(terminal.paint(n, "yellow") for n in run.recording.notes)]
    children: Children = {step: [*filter(shown, step.children)] for step in steps}
    children[None] = [*filter(shown, run.roots)]
    tree = Folded(children, {}, set()) if unfold else folded(steps, children)
    rows = 0
    for part, roots in groupby(tree.children[None], key=lambda root: root.part):
        drawn = [_line(run, terminal, tree, *row) for row in _rows(list(roots), tree.children)]
        lines += [terminal.paint(f"{part}:", "bold")] * bool(part) + drawn
        rows += len(drawn)
    lines += ["no calls were recorded"] * (not steps)
    if summary := _summary(run, steps, rows):
        lines.append(terminal.paint(summary, "dim"))
    if rows < len(steps):
        folding = f"{len(steps):,} steps are folded to {rows:,}, each repeat shown once"
        lines.append(
            terminal.paint(f"{folding}; `opwalk profile` adds up their times by module and line", "yellow")
        )
    if run.recording.message:
        lines.append(terminal.paint(run.recording.message, "red"))
    return "\n".join(lines) + "\n"


def what_ran(recording: Recording) -> str:
    return " ".join(filter(None, [recording.framework, recording.version])) or "Python"


def repeats(step: Step, count: int = 0) -> str:
    count = count or step.count
    return f"×{count:,}{'+' * step.looped}" if count > 1 or step.looped else ""


def _rows(roots: list[Step], children: Children) -> Iterator[tuple[str, Step, int]]:
    """Each step's tree guides, the step, and its parent's thread."""
    todo = [("", "", 0, root) for root in reversed(roots)]
    while todo:
        guides, branch, thread, step = todo.pop()
        cut = len(guides) // (2 * _MAX_INDENT) * 2 * _MAX_INDENT
        yield (f"[+{cut // 2}] " if cut else "") + guides[cut:] + branch, step, thread
        below = guides + {"": "", "├ ": "│ ", "└ ": "  "}[branch]
        for position, child in enumerate(reversed(children[step])):
            todo.append((below, "├ " if position else "└ ", step.thread, child))


def _line(run: Run, terminal: Terminal, tree: Folded, guides: str, step: Step, thread: int) -> str:
    name, shown = shorten(_label(step, run.nouns), _LONGEST_NAME), tree.children[step]
    faint = step.node.plumbing or not step.observed
    painted = terminal.paint(name, "dim") if faint else TextView(terminal, run.trees).name(step.node, name)
    hidden = sum(not child.node.plumbing for child in step.children) - sum(not c.node.plumbing for c in shown)
    counts = f" {repeats(step, tree.times.get(step, 0))}".rstrip() + (f" +{hidden}" if hidden else "")
    counts = counts.ljust(_LABEL_COLUMNS - len(guides + name))
    ended = "raised here" if step.ending == "raised" else "stopped here"
    remarks: list[tuple[str, Style]] = [
        (_role(step), ""),
        ("" if step in tree.times else step.detail, ""),
        ("as above" if step in tree.as_above else "", "dim"),
        (_other_names(step), "dim"),
        ("" if step.frame else "not observed", "dim"),
        (f"thread {step.thread}" if step.thread != thread else "", "dim"),
        ("not predicted" if step.predicted is False else "", "yellow"),
        (ended if _is_where_it_ended(step, shown) else "", "red"),
    ]
    parts = [terminal.paint(guides, "dim") + painted + terminal.paint(counts, "dim")]
    parts += [terminal.paint(text, style) for text, style in remarks if text]
    used = len(guides + name + counts) + sum(len(text) + 2 for text, _ in remarks if text)
    return "  ".join([*parts, _location(run, terminal, step, terminal.width - used - 2)]).rstrip()


def _other_names(step: Step) -> str:
    first, *more = step.aliases or [""]
    return first and f"or {shorten(first, _LONGEST_NAME)}" + f" or {len(more):,} more" * bool(more)


def _is_where_it_ended(step: Step, shown: list[Step]) -> bool:
    # A binding catches the C++ exception and returns, so the next frame that raised may be further down.
    below = [*shown, *(inner for child in shown if child.node.kind == "binding" for inner in child.children)]
    return step.ending != "returned" and all(child.ending != step.ending for child in below)


def _label(step: Step, nouns: Nouns) -> str:
    node = step.node
    if node.id or node.kind == "derivative":
        return node.name
    if node.kind in ("operator", "python", "external") or node.plumbing:
        return node.qualified
    scopes = node.qualified.removesuffix(node.name).split("::")
    owner = scopes[-2] if len(scopes) > 1 else ""
    is_class = (
        owner[:1].isupper() or owner.startswith(nouns.class_prefixes) or node.name.startswith("operator")
    )
    return f"{owner}::{node.name}" if is_class else node.name


def _role(step: Step) -> str:
    node = step.node
    if node.kind == "operator":
        return " → ".join(step.keys) or "operator"
    if node.kind == "stub":
        return " ".join(["stub", *dict.fromkeys(child.key for child in step.children if child.key)])
    return "" if node.kind == "python" or step.frame == GAP else kind_label(node)


def _location(run: Run, terminal: Terminal, step: Step, room: int) -> str:
    """A path that does not fit is cut down to its last part."""
    node, frame = step.node, step.frame
    if node.file:
        path, text, line = run.trees[node.tree].root / node.file, node.file, node.line
    elif frame and frame.line:
        path, line = Path(frame.file), frame.line
        text = frame.file.rpartition("-packages/")[2].removeprefix(f"{Path.cwd()}/")
    elif node.kind == "external" and step.edge and step.edge.file:  # no source, so show the call
        path, text, line = run.trees[step.edge.tree].root / step.edge.file, step.edge.file, step.edge.line
    else:
        return terminal.paint(frame.file, "dim") if frame and node.kind != "external" else ""
    if len(f"{text}:{line}") > room and "/" in text:
        text = f"…/{path.name}"
    return terminal.link(f"{text}:{line}", path, line)


def _summary(run: Run, shown: list[Step], rows: int) -> str:
    verdicts = [step.predicted for step in shown if step.predicted is not None]
    parts = [f"{len(run.recording.calls):,} calls recorded"] if run.recording.calls else []
    if verdicts:
        hops = "hops shown" if rows == len(shown) else "hops"
        parts.append(f"the index predicted {sum(verdicts):,} of the {len(verdicts):,} {hops}")
    if rows < sum(1 for _ in walk(run.roots)):
        parts.append("--all unfolds helpers (+N) and plumbing")
    return "; ".join(parts)
