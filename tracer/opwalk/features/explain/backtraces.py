"""A C++ backtrace or a Python traceback: each frame located, with the machinery between them folded."""

import re
from contextlib import suppress
from typing import NamedTuple

from opwalk.base.errors import NotFoundError
from opwalk.base.model import Node, Place
from opwalk.binary.demangle import parse_symbol
from opwalk.features.explain.errors import EXCEPTION, explain_error
from opwalk.features.explain.model import Entry, Explanation, Section, full_name, place_of
from opwalk.features.explain.sources import Sources
from opwalk.features.explain.symbols import locate
from opwalk.frameworks.pytorch import terms
from opwalk.query.names import find_file

_PYTHON_FRAME = re.compile(
    r'(?:\[rank\d+\]:)?\s*File "(?P<file>.+)", line (?P<line>\d{1,9}), in (?P<name>\S+)'
)
_CPP_FRAMES = (
    # c10's own, gdb's, lldb's and the sanitizers'.
    re.compile(r"[\s*]*(?:frame )?#(?P<number>\d+):?\s+(?:0x[0-9a-f]+ (?:in )?)?(?:\S+`)?(?P<rest>.*)"),
    # glibc's backtrace_symbols, then macOS's.
    re.compile(r"\s*\S+\((?P<rest>[\w.$]*)\+0x[0-9a-f]+\)\s*\[0x[0-9a-f]+\]\s*"),
    re.compile(r"\s*(?P<number>\d+)\s+\S+\s+0x[0-9a-f]+\s+(?P<rest>.*)"),
)
_SOURCE = re.compile(r"\s(?:at |from )?(\S+\.(?:cpp|cc|cu|h|hpp|cuh|mm)):(\d{1,9})(?::\d+)?\s*$")
_TRAILER = re.compile(r" \+ (?:0x)?[0-9a-f]+\b.*| from \S+$| \(\S+\+0x[0-9a-f]+\).*")
_PLUMBING = re.compile(
    rf"{terms.PLUMBING_SCOPES}|c10::\w*Error\b|c10::(get_backtrace|ThrowEnforce|function_ref)|__gnu|__cxa"
    r"|torch::autograd::TypeError_to_NotImplemented_|torch::(CapturedTraceback|unwind)"
)
_PLUMBING_FILES = re.compile(r"/core/(boxing|dispatch)/")


class _Frame(NamedTuple):
    label: str
    node: Node | None
    place: Place | None = None
    folds_as: str = ""


def explain_backtrace(sources: Sources, text: str) -> Explanation | None:
    python: list[_Frame] = []
    native: list[_Frame] = []
    prose: list[str] = []
    for line in _unwrapped(text):
        if found := _PYTHON_FRAME.match(line):
            python.append(_python_frame(sources, found["file"], int(found["line"]), found["name"]))
            prose.clear()
        elif found := next(filter(None, (pattern.fullmatch(line) for pattern in _CPP_FRAMES)), None):
            native.append(
                _cpp_frame(sources, found.groupdict().get("number") or str(len(native)), found["rest"])
            )
        elif not native:
            prose.append(line)
    message = "\n".join(prose)
    if not native and len(python) < 2 and not (python and EXCEPTION.search(message)):
        return None
    stack = [frame.node for frame in (*python[-1:], *native) if frame.node]
    error = explain_error(sources, message, stack) if EXCEPTION.search(message) or not python else None
    sections = [
        Section(title, _folded(frames))
        for title, frames in (("Python frames", python), ("C++ frames", native))
        if frames
    ]
    located = sum(frame.place is not None for frame in python + native)
    if not located and not error:
        raise NotFoundError(f"none of the backtrace's {len(python + native)} frames is in the indexed trees")
    summary = f"{located} of {len(python + native)} frames are in this tree"
    if error:
        # The frames show the way that was really taken.
        has_route = any(frame.place for frame in native)
        sections += [s for s in error.sections if not (has_route and s.title == "Reached from")]
        summary = f"{error.summary}; {summary}"
    return Explanation("backtrace", summary, tuple(sections))


def _unwrapped(text: str) -> list[str]:
    """gdb continues a long frame on indented lines."""
    lines: list[str] = []
    for line in text.split("\n"):
        if lines and lines[-1].startswith("#") and re.match(r" {2,}[^\s#]", line):
            lines[-1] += f" {line.strip()}"
        else:
            lines.append(line)
    return lines


def _file(sources: Sources, written: str) -> tuple[int, str] | None:
    with suppress(NotFoundError):
        return find_file(sources.store, written)
    return None


def _python_frame(sources: Sources, written: str, line: int, name: str) -> _Frame:
    file = _file(sources, written) if re.search(r"[/\\]", written) else None
    named = [n for n in sources.store.by_name(name) if (n.tree, n.file) == file] if file else []
    if not file or not named:
        return _Frame(f"{name}  ({written}:{line})", None)
    # In another version the function has moved, so the nearest of that name is taken.
    node = min(named, key=lambda n: max((n.line or 0) - line, line - (n.end_line or 0), 0))
    return _Frame(full_name(node), node, _within(node, Place(*file, line)))


def _within(node: Node, place: Place) -> Place | None:
    is_inside = node.file == place.file and (node.line or 0) <= place.line <= (node.end_line or 0)
    return place if is_inside else place_of(node)


def _cpp_frame(sources: Sources, number: str, rest: str) -> _Frame:
    source = _SOURCE.search(rest)
    text = _TRAILER.sub("", rest[: source.start()] if source else rest).strip()
    if not text or text.startswith(("??", "<unknown", "(")):
        return _Frame("", None, folds_as="unnamed")
    symbol = parse_symbol(text)
    if _PLUMBING.match(symbol.qualified):
        return _Frame("", None, folds_as="plumbing")
    if re.search(r"\w=", text):
        symbol = symbol._replace(parameters=None)  # a debugger prints values, not types
    nodes = locate(sources.store, symbol)
    file = _file(sources, source[1]) if source else None
    cited = Place(*file, int(source[2])) if file and source else None
    nodes.sort(
        key=lambda node: (
            cited is not None and node.file != cited.file,
            not cited or _within(node, cited) != cited,
        )
    )
    if not nodes:
        is_foreign = "::" not in symbol.qualified and not cited
        return _Frame(f"#{number} {symbol.qualified}", None, cited, "outside the tree" * is_foreign)
    node = nodes[0]
    if _PLUMBING_FILES.search(node.file or "") or (node.plumbing and not node.generated):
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
