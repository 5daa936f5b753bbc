"""A C++ backtrace or a Python traceback: each frame located, with the machinery between them folded."""

import re
from typing import NamedTuple

from opwalk.base.errors import NotFoundError
from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import Node, Place
from opwalk.binary.demangle import parse_symbol
from opwalk.features.explain.entries import full_name, place_of
from opwalk.features.explain.errors import EXCEPTION, explain_error
from opwalk.features.explain.rules import Context
from opwalk.features.explain.symbols import locate

_PYTHON_FRAME = re.compile(
    r'(?:\[rank\d+\]:)?\s*File "(?P<file>.+)", line (?P<line>\d{1,9}), in (?P<name>\S+)'
)
_CPP_FRAMES = (
    # Numbered, as gdb, lldb, the sanitizers and frameworks print them.
    re.compile(r"[\s*]*(?:frame )?#(?P<number>\d+):?\s+(?:0x[0-9a-f]+ (?:in )?)?(?:\S+`)?(?P<rest>.*)"),
    # glibc's backtrace_symbols, then macOS's.
    re.compile(r"\s*\S+\((?P<rest>[\w.$]*)\+0x[0-9a-f]+\)\s*\[0x[0-9a-f]+\]\s*"),
    re.compile(r"\s*(?P<number>\d+)\s+\S+\s+0x[0-9a-f]+\s+(?P<rest>.*)"),
)
_SOURCE = re.compile(r"\s(?:at |from )?(\S+\.(?:cpp|cc|cu|h|hpp|cuh|mm)):(\d{1,9})(?::\d+)?\s*$")
_TRAILER = re.compile(r" \+ (?:0x)?[0-9a-f]+\b.*| from \S+$| \(\S+\+0x[0-9a-f]+\).*")


class _Frame(NamedTuple):
    label: str
    node: Node | None
    place: Place | None = None
    folds_as: str = ""


def explain_backtrace(context: Context, text: str) -> Explanation | None:
    python: list[_Frame] = []
    native: list[_Frame] = []
    prose: list[str] = []
    for line in _unwrapped(text):
        if found := _PYTHON_FRAME.match(line):
            python.append(_python_frame(context, found["file"], int(found["line"]), found["name"]))
            prose.clear()
        elif found := next(filter(None, (pattern.fullmatch(line) for pattern in _CPP_FRAMES)), None):
            number = found.groupdict().get("number") or str(len(native))
            native.append(_cpp_frame(context, number, found["rest"]))
        elif not native:
            prose.append(line)
    message = "\n".join(prose)
    if not native and len(python) < 2 and not (python and EXCEPTION.search(message)):
        return None
    stack = [frame.node for frame in (*python[-1:], *native) if frame.node]
    error = explain_error(context, message, stack) if EXCEPTION.search(message) or not python else None
    sections = [Section("Python frames", _folded(python)), Section("C++ frames", _folded(native))]
    located = sum(frame.place is not None for frame in python + native)
    if not located and not error:
        raise NotFoundError(f"none of the backtrace's {len(python + native)} frames is in the indexed trees")
    summary = f"{located} of {len(python + native)} frames are in this tree"
    if error:
        # The frames show the way that was really taken.
        has_route = any(frame.place for frame in native)
        sections += [s for s in error.sections if not (has_route and s.title == "Reached from")]
        summary = f"{error.summary}; {summary}"
    return Explanation(ExplanationKind.BACKTRACE, summary, tuple(sections))


def _unwrapped(text: str) -> list[str]:
    """gdb continues a long frame on indented lines."""
    lines: list[str] = []
    for line in text.split("\n"):
        if lines and lines[-1].startswith("#") and re.match(r" {2,}[^\s#]", line):
            lines[-1] += f" {line.strip()}"
        else:
            lines.append(line)
    return lines


def _python_frame(context: Context, written: str, line: int, name: str) -> _Frame:
    file = context.find(written) if re.search(r"[/\\]", written) else None
    named = [n for n in context.store.by_name(name) if (n.tree, n.file) == file] if file else []
    if not file or not named:
        return _Frame(f"{name}  ({written}:{line})", None)
    # In another version the function has moved, so the nearest of that name is taken.
    node = min(named, key=lambda n: max((n.line or 0) - line, line - (n.end_line or 0), 0))
    return _Frame(full_name(node), node, _within(node, Place(*file, line)))


def _within(node: Node, place: Place) -> Place | None:
    is_inside = node.file == place.file and (node.line or 0) <= place.line <= (node.end_line or 0)
    return place if is_inside else place_of(node)


def _cpp_frame(context: Context, number: str, rest: str) -> _Frame:
    source = _SOURCE.search(rest)
    text = _TRAILER.sub("", rest[: source.start()] if source else rest).strip()
    if not text or text.startswith(("??", "<unknown", "(")):
        return _Frame("", None, folds_as="unnamed")
    symbol = parse_symbol(text)
    if re.match(context.rules.plumbing_frames, symbol.qualified):
        return _Frame("", None, folds_as="plumbing")
    if re.search(r"\w=", text):
        symbol = symbol._replace(parameters=None)  # a debugger prints values, not types
    nodes = locate(context, symbol)
    file = context.find(source[1]) if source else None
    cited = Place(*file, int(source[2])) if file and source else None
    if cited:
        nodes.sort(key=lambda node: (node.file != cited.file, _within(node, cited) != cited))
    if not nodes:
        is_foreign = "::" not in symbol.qualified and not cited
        return _Frame(f"#{number} {symbol.qualified}", None, cited, "outside the tree" * is_foreign)
    node = nodes[0]
    if re.search(context.rules.plumbing_files, node.file or "") or (node.plumbing and not node.generated):
        return _Frame("", None, folds_as="plumbing")
    label = f"#{number} {'lambda in ' * symbol.local}{full_name(node)}"
    return _Frame(label, node, _within(node, cited) if cited else place_of(node))


def _folded(frames: list[_Frame]) -> tuple[Entry, ...]:
    entries: list[Entry] = []
    hidden: dict[str, int] = {}
    shown: Node | None = None
    for frame in (*frames, None):
        # The frames of one operator's dispatch, or of one function's lambdas, count once.
        reason = frame and (frame.folds_as or "plumbing" * (frame.node is not None and frame.node == shown))
        if reason:
            hidden[reason] = hidden.get(reason, 0) + 1
            continue
        if hidden:
            entries.append(Entry("… " + ", ".join(f"{n} {why}" for why, n in hidden.items()), depth=1))
            hidden = {}
        if frame:
            shown = frame.node
            note = "not in this tree" if not frame.place else "generated" * bool(shown and shown.generated)
            entries.append(Entry(frame.label, note, frame.place, frame.node))
    return tuple(entries)
