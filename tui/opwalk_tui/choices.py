"""What the search screen offers: starting points, and the matches for what was typed."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from opwalk.api.index import Index
from opwalk.api.walk import Settings
from opwalk.base.model import Node
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk_tui.outlines.described import Asked, answer, chain_of
from opwalk_tui.outlines.model import Outline, kind_of

_MOST_MATCHES = 20
_WORDS = re.compile(r"[\w.:]+( \w+){0,2}")
# A line number, a mangled name, template arguments, a statement or an exception.
_PASTED = re.compile(r":\d|^_?_Z|\w<|=<|;|Error\b")
_CALL = re.compile(r"[-~(]*[\w.]+[(\[].*")


class Choice(NamedTuple):
    """`open` is given the settings in force. With neither it nor an `action`, the choice is a heading."""

    name: str
    kind: str = "heading"
    hint: str = ""
    open: Callable[[Settings], Outline] | None = None
    action: str = ""
    # The cursor starts on the first choice that is not an aside.
    is_aside: bool = False

    @property
    def is_offered(self) -> bool:
        return bool(self.open or self.action)


def _forward(index: Index, call: str | Node, settings: Settings) -> Outline:
    return answer(index, Asked(call), settings._replace(backward=False))


def starting_points(index: Index, device: str | None) -> Iterator[Choice]:
    yield Choice("Start from")
    for start in index.guide.starts:
        if nodes := index.meanings(start.name):
            settings = Settings(device or start.device, start.backward, start.callers)
            yield Choice(
                nodes[0].name, kind_of(nodes[0]), start.hint, partial(_fixed, index, nodes, settings)
            )
    yield Choice("Run a statement", "run", "see which branches really run", action="app.run_code")


def _fixed(index: Index, nodes: list[Node], settings: Settings, current: Settings) -> Outline:
    return chain_of(index, nodes[0], settings._replace(plumbing=current.plumbing))


def explanation_of(index: Index, text: str, settings: Settings) -> Outline:
    # Loaded on first use, to keep the first screen quick.
    from opwalk_tui.outlines.explanation import ExplanationOutline

    return ExplanationOutline(index, text, settings)


def tour(index: Index) -> Iterator[Choice]:
    from opwalk.api.tour import tour_steps
    from opwalk_tui.outlines.tour import TourOutline

    yield from (Choice(""), Choice("Or take the tour, on the small bundled engine"))
    for step in tour_steps():
        yield Choice(step.question, str(step.number), open=partial(TourOutline, index, step))


def own_matches(outline: Outline, text: str) -> Iterator[Choice]:
    """In the recording or the profile on view."""
    if found := list(outline.search(text)):
        yield Choice(f"In {outline.title}")
        yield from (
            Choice(each.name, each.kind, each.hint, partial(_regardless, each.open)) for each in found
        )
        yield from (Choice(""), Choice("In the source"))


def _regardless(build: Callable[[], Outline], settings: Settings) -> Outline:
    return build()


def matches(index: Index, text: str) -> Iterator[Choice]:
    """Explaining the text is always on offer, and is the default unless the text looks like a name."""
    nodes = [] if "\n" in text else index.search(text, limit=_MOST_MATCHES)
    is_name = bool(nodes) and _is_name(index, text, nodes[0])
    if index.is_described(text) and _CALL.fullmatch(text) and not _PASTED.search(text):
        yield Choice("Trace this call", "call", "the route that it takes", partial(_forward, index, text))
    hint = "a type, a line, an error, a symbol or a backtrace"
    yield Choice("Explain this", "ask", hint, partial(explanation_of, index, text), is_aside=is_name)
    for node in nodes:
        place = f"{node.file}:{node.line}" if node.file else node.signature
        yield Choice(node.name, kind_of(node), place, partial(_forward, index, node))


def _is_name(index: Index, text: str, best: Node) -> bool:
    is_constructor = best.traits & NodeTrait.SPECIAL_MEMBER and text.endswith(best.name)
    is_bare_class = best.traits & NodeTrait.CLASS and not index.edges_from(best)
    if is_constructor or (is_bare_class and text.endswith(last_part(best.name))) or _PASTED.search(text):
        return False
    return bool(_WORDS.fullmatch(text) or index.meanings(text))
