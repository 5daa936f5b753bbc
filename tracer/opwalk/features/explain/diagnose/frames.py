"""Finds a stack's frames in the trees, and folds those that are only machinery."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

from opwalk.base.diagnosis import Fold, Frame, Hidden
from opwalk.base.explained import full_name
from opwalk.base.model import NodeKind, Place, lines_in, place_of
from opwalk.binary.demangle import parse_symbol
from opwalk.features.explain.clues import PastedFrame
from opwalk.features.explain.code.symbols import locate
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import File

_INNERMOST, _OUTERMOST = 150, 30  # frames that are looked up
_INSTALLED = re.compile(r"[/\\](?:site-packages|dist-packages|[Ll]ib[/\\]python[\d.]*|Lib)[/\\]|^<frozen ")
_ALWAYS_RUNNING = re.compile(r"(?:^|[/\\])(?:runpy|threading)\.py$")

Located = Frame | Hidden


def python_frames(context: Context, pasted: Sequence[PastedFrame]) -> list[Located]:
    """Innermost first, as they are given."""
    return _each(pasted, cache(partial(_python_frame, context)))


def native_frames(context: Context, pasted: Sequence[PastedFrame]) -> list[Located]:
    return _each(pasted, partial(_native_frame, context))


def _each(pasted: Sequence[PastedFrame], locating: Callable[[PastedFrame], Located]) -> list[Located]:
    skipped = range(_INNERMOST, len(pasted) - _OUTERMOST)
    return [Hidden.SURPLUS if at in skipped else locating(frame) for at, frame in enumerate(pasted)]


def _python_file(context: Context, frame: PastedFrame) -> File | None:
    """A user's `utils.py` is not the framework's, so one path must end in the whole of the other."""
    written = "/" + frame.file.replace("\\", "/")
    for tree, path in context.files_like(written):
        if written.endswith(f"/{path}") or (written.count("/") > 2 and f"/{path}".endswith(written)):
            return tree, path
    return None


def _python_frame(context: Context, pasted: PastedFrame) -> Frame:
    frame = Frame(pasted.function, pasted.file, pasted.line, pasted.code)
    if (file := _python_file(context, pasted)) is None:
        is_frameworks = f"/{context.store.package}/" in "/" + pasted.file.replace("\\", "/")
        is_library = is_frameworks or _INSTALLED.search(pasted.file) or _ALWAYS_RUNNING.search(pasted.file)
        return frame._replace(is_users=not is_library)
    # In another release the code has moved, so its text and its function's name count before its number.
    lines = context.lines(*file)
    numbers = [n for n, line in enumerate(lines, 1) if line.strip() == pasted.code] if pasted.code else []
    defined = [n for n in context.in_file(file[1]) if n.tree == file[0] and n.kind != NodeKind.BINDING]
    named = [node for node in defined if node.qualified.rpartition(".")[2] == pasted.function]
    inside = [n for n in numbers if any(n in lines_in(node) for node in named)] or ([] if named else numbers)
    line = min(inside, key=lambda number: abs(number - pasted.line), default=pasted.line)
    node = min(named, key=lambda n: max((n.line or 0) - line, line - (n.end_line or 0), 0), default=None)
    node = node or (next(iter(context.holders(Place(*file, line))), None) if inside else None)
    is_exact = inside or (node and line in lines_in(node) and not pasted.code)
    place = Place(*file, line) if is_exact else node and place_of(node)
    name = full_name(node) if node else pasted.function
    return frame._replace(
        function=name, place=place, node=node, is_users=file[0] > 0 and not _INSTALLED.search(pasted.file)
    )


def _native_frame(context: Context, pasted: PastedFrame) -> Located:
    if not pasted.function or pasted.function.startswith(("??", "<unknown", "(", "0x", "[")):
        return Hidden.UNNAMED
    symbol = parse_symbol(pasted.function)
    if re.match(context.rules.plumbing_frames, symbol.qualified):
        return Hidden.PLUMBING
    if re.search(r"\w=", pasted.function):
        symbol = symbol._replace(parameters=None)  # a debugger prints values, not types
    frame = Frame(symbol.qualified, pasted.file, pasted.line, "", pasted.number, is_lambda=symbol.local)
    files, nodes = context.files_like(pasted.file), locate(context, symbol)
    if not nodes:
        # Some tools print a function without its scope.
        nodes = [n for n in context.store.by_name(symbol.name) if (n.tree, n.file) in files] if files else []
    if not nodes:
        library = context.rules.conventions.library_of(symbol.qualified, declared=False)
        return frame._replace(library=library) if library or "::" in symbol.qualified else Hidden.FOREIGN
    node = min(
        nodes, key=lambda n: ((n.tree, n.file) not in files, bool(files) and pasted.line not in lines_in(n))
    )
    if re.search(context.rules.plumbing_files, node.file or "") or (node.plumbing and not node.generated):
        return Hidden.PLUMBING
    is_inside = (node.tree, node.file) in files and pasted.line in lines_in(node)
    place = Place(node.tree, node.file or "", pasted.line) if is_inside else place_of(node)
    return frame._replace(function=full_name(node), place=place, node=node)


def folded(frames: Sequence[Located]) -> tuple[Frame | Fold, ...]:
    """The frames of one operator's dispatch, of one function's lambdas, or of a recursion, count once."""
    kept: list[Frame | Fold] = []
    shown: list[Frame] = []
    for frame in frames:
        if isinstance(frame, Frame) and shown and _continues(frame, shown[-1]):
            frame = Hidden.PLUMBING
        elif isinstance(frame, Frame) and any(frame[:3] == earlier[:3] for earlier in shown):
            frame = Hidden.REPEATED
        if isinstance(frame, Frame):
            kept.append(frame)
            shown.append(frame)
        elif kept and isinstance(fold := kept[-1], dict):
            fold[frame] = fold.get(frame, 0) + 1
        else:
            kept.append({frame: 1})
    return tuple(kept)


def _continues(frame: Frame, before: Frame) -> bool:
    return frame.node is not None and frame.node == before.node and not frame.code
