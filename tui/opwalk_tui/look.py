"""Colours and badges. Text is styled by role, such as "operator", and the theme colours each role."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual.strip import Strip
from textual.theme import Theme

from opwalk.view.terminal import printable


class Kind(NamedTuple):
    badge: str
    meaning: str


KINDS = {
    "python": Kind("py", "a Python name or function"),
    "binding": Kind("bind", "C++ that parses a Python call's arguments"),
    "operator": Kind("op", "an operator: the dispatcher picks its kernel by key"),
    "function": Kind("fn", "a C++ function"),
    "generated": Kind("gen", "generated at build time; shown at the entry that causes it"),
    "stub": Kind("stub", "a function pointer that each device fills in"),
    "kernel": Kind("GPU", "a __global__ function, run on the GPU"),
    "derivative": Kind("grad", "a backward formula"),
    "external": Kind("lib", "a call into another library"),
    "fallthrough": Kind("skip", "passes the call on to the next dispatch key"),
    "unresolved": Kind("?", "a name that the index could not resolve"),
}

# Each role's style in the dark and in the light theme.
_ROLES = {
    "python": ("#8fd18a", "#1a7f37"),
    "binding": ("#7ab8ff", "#0a5cc2"),
    "operator": ("#f2c46d", "#8f5e00"),
    "function": ("#d9dee7", "#24292f"),
    "generated": ("italic #aab3c2", "italic #57606a"),
    "stub": ("#d2a8ff", "#7c3fd6"),
    "kernel": ("#ff8f85", "#c4232e"),
    "derivative": ("#f59bd0", "#b42d80"),
    "external": ("#6fd6d0", "#0b7378"),
    "fallthrough": ("#8a93a3", "#68717c"),
    "unresolved": ("#8a93a3", "#68717c"),
    "text": ("#d9dee7", "#24292f"),
    "muted": ("#8a93a3", "#68717c"),
    "faint": ("#5f6878", "#9098a3"),
    "accent": ("#ff9d5c", "#c2490a"),
    "heading": ("bold #ff9d5c", "bold #c2490a"),
    "ran": ("#6fe08a", "#1a7f37"),
    "warning": ("#f2c46d", "#8f5e00"),
    "error": ("#ff8f85", "#c4232e"),
    "place": ("#7ab8ff", "#0a5cc2"),
    "keyword": ("#d2a8ff", "#7c3fd6"),
    "type": ("#6fd6d0", "#0b7378"),
    "literal": ("#8fd18a", "#1a7f37"),
    "number": ("#f2c46d", "#8f5e00"),
    "defined": ("#7ab8ff", "#0a5cc2"),
    "comment": ("italic #8a93a3", "italic #68717c"),
    "callee": ("bold underline #ffb27d", "bold underline #b03f05"),
    "verdict": ("italic #f2c46d on #2c2a22", "italic #7a5000 on #fff5d6"),
    "bold": ("bold", "bold"),
    "match": ("bold underline", "bold underline"),
    "cursor": ("on #2b3850", "on #d5e4fa"),
    "resting": ("on #232936", "on #e9edf3"),
    "marked": ("on #3a2c20", "on #ffeeda"),
}


def _theme(name: str, *, dark: bool, background: str, panel: str, border: str) -> Theme:
    def colour(role: str) -> str:
        return _ROLES[role][not dark]

    return Theme(
        name,
        primary=colour("place"),
        accent=colour("accent"),
        warning=colour("warning"),
        error=colour("error"),
        success=colour("ran"),
        foreground=colour("function"),
        background=background,
        surface=background,
        panel=panel,
        dark=dark,
        variables={"border-blurred": border, "scrollbar": border},
    )


DARK = _theme("opwalk-dark", dark=True, background="#14171f", panel="#202531", border="#3a4252")
LIGHT = _theme("opwalk-light", dark=False, background="#fdfdfc", panel="#eaedf1", border="#c3cad4")


class Canvas(NamedTuple):
    width: int
    base: Style
    dark: bool


@lru_cache(maxsize=1024)
def paint(canvas: Canvas, text: str, spans: tuple[Span, ...], background: str, has_thumb: bool) -> Strip:
    """One full row of a pane, and the scrollbar's column after it."""
    segments = []
    for start, end in pairwise(sorted({0, len(text), *(edge for span in spans for edge in span[:2])})):
        roles = (str(span.style) for span in spans if span.start <= start < span.end)
        segments.append(Segment(text[start:end], _style(canvas.base, canvas.dark, background, *roles)))
    row = Segment.adjust_line_length(segments, canvas.width, _style(canvas.base, canvas.dark, background))
    thumb = Segment("▐" if has_thumb else " ", _style(canvas.base, canvas.dark, "faint"))
    return Strip([*row, thumb], canvas.width + 1)


@lru_cache(maxsize=1024)
def _style(base: Style, dark: bool, *roles: str) -> Style:
    return Style.chain(base, *(Style.parse(_ROLES[role][not dark]) for role in roles if role))


def styled(*parts: str | Text | tuple[str, str]) -> Text:
    """One line from (text, role) parts. The text stays text: no markup, no escape sequences."""
    line = Text(end="")
    for part in parts:
        if isinstance(part, Text):
            line.append_text(part)
        else:
            words, role = (part, "") if isinstance(part, str) else part
            line.append(printable(words).replace("\t", " "), role)
    return line


def badge(kind: str, role: str = "") -> tuple[str, str]:
    return f"{KINDS[kind].badge if kind in KINDS else kind:>4} ", role or kind


def spread(left: Text, right: Text, width: int) -> Text:
    """`right` goes against the right edge, and `left` gives way to it."""
    left.truncate(max(width - right.cell_len, 1), overflow="ellipsis", pad=True)
    return left.append_text(right)
