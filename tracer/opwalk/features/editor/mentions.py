"""What the word under a cursor stands for."""

import re
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from opwalk.base import limits
from opwalk.base.editing import Cursor, Spot
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, Place, is_wrapper
from opwalk.base.names import last_part
from opwalk.features.editor.script import Script
from opwalk.features.editor.texts import Texts
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

WORD = re.compile(r"\w+")
_QUALIFIER = re.compile(r"(?<![\w:])(?:\w+::)+$")
# How far a word may stand from the line that is cited for its call, registration or definition.
_REACH = 3
_LONGEST_LINE = 2000
_MOST_NAMESAKES = 60
_REGISTERED_WITH = (NodeKind.OPERATOR, NodeKind.STUB, NodeKind.PYTHON, NodeKind.BINDING)
_NAMING_BOTH_ENDS = (EdgeKind.DISPATCH, EdgeKind.BACKWARD)


class Role(Enum):
    DEFINITION = auto()
    REGISTRATION = auto()  # it is named where the language itself makes no call of it
    USE = auto()


class Mention(NamedTuple):
    spot: Spot
    nodes: tuple[Node, ...]
    role: Role


def mention_at(texts: Texts, cursor: Cursor) -> Mention | None:
    path, line, column = cursor
    text = "".join(texts.lines(path)[line - 1 : line])
    words = (found for found in WORD.finditer(text) if found.start() <= column <= found.end())
    if (word := next(words, None)) is None or len(text) > _LONGEST_LINE:
        return None
    spot, place = Spot(path, line, word.start(), word.end(), text), texts.as_indexed(path, line)
    if place and (found := _indexed(texts, spot, place)):
        return found
    is_python = path.suffix in (".py", ".pyi")
    nodes = _in_script(texts, spot) if is_python else _by_spelling(texts, spot)
    return Mention(spot, tuple(nodes), Role.USE) if nodes else None


def _indexed(texts: Texts, spot: Spot, place: Place) -> Mention | None:
    store, word = texts.indexed.store, spot.word
    holders = [node for node in store.at(place.file, place.line) if node.tree == place.tree]
    # A generated name stands at the entry that causes it, and the entry is what is meant there.
    for node in (node for node in holders if not node.generated or node.kind == NodeKind.OPERATOR):
        named_at = Place(node.tree, place.file, node.line or 0)
        if last_part(node.name) == word and texts.spot(named_at, [word])[:3] == spot[:3]:
            return Mention(spot, (node,), Role.DEFINITION)
    fitting = _fitting(store, word, place, holders) or _fitting(
        store, word, place, _named_around(texts, spot)
    )
    return _mention_of(texts, spot, fitting) if fitting else None


def _named_around(texts: Texts, spot: Spot) -> list[Node]:
    """A registration's edge leaves what it registers with, which is defined elsewhere."""
    around = texts.lines(spot.path)[max(spot.line - 1 - _REACH, 0) : spot.line]
    names = dict.fromkeys(WORD.findall(" ".join(line[:_LONGEST_LINE] for line in around)))
    named = (node for name in names for node in texts.indexed.store.by_name(name, most=_MOST_NAMESAKES))
    return [node for node in named if node.kind in _REGISTERED_WITH]


def _fitting(store: Store, word: str, place: Place, sources: Iterable[Node]) -> list[tuple[Edge, Node]]:
    """The ends, called by that word, of their edges that are cited near the place. The nearest come first."""

    def distance(edge: Edge) -> int:
        return abs((edge.line or 0) - place.line)

    edges = [
        edge for source in dict.fromkeys(node.id for node in sources) for edge in store.out_edges(source)
    ]
    near = sorted((e for e in edges if (e.tree, e.file) == place[:2] and distance(e) <= _REACH), key=distance)
    ends = [(edge, store.node(edge.target)) for edge in near]
    ends += [(edge, store.node(edge.source)) for edge in near if edge.kind in _NAMING_BOTH_ENDS]
    ends = [(edge, node) for edge, node in ends if not is_wrapper(node)]
    # An operator's C++ functions add a suffix to its name, such as `_out`.
    return [(edge, node) for edge, node in ends if last_part(node.name) == word] or [
        (edge, node)
        for edge, node in ends
        if node.kind == NodeKind.OPERATOR
        and word.startswith(f"{last_part(node.name)}_")
        and not distance(edge)
    ]


def _mention_of(texts: Texts, spot: Spot, fitting: list[tuple[Edge, Node]]) -> Mention:
    """Of the edges on the nearest line."""
    first, kind = fitting[0][0], fitting[0][1].kind
    nodes = tuple(
        dict.fromkeys(node for edge, node in fitting if (edge.line, node.kind) == (first.line, kind))
    )
    is_call = first.kind in (EdgeKind.CALL, EdgeKind.REFERENCE, EdgeKind.ALIAS)
    is_written = is_call and not texts.indexed.store.node(first.source).generated
    return Mention(spot, nodes, Role.USE if is_written else Role.REGISTRATION)


def _in_script(texts: Texts, spot: Spot) -> list[Node]:
    text = texts.documents.get(spot.path) or "\n".join(texts.lines(spot.path))
    with suppress(RecursionError, TimeoutError):
        return Script(texts.indexed.store, text).nodes(spot) if len(text) <= limits.FILE_BYTES else []
    return []


def _by_spelling(texts: Texts, spot: Spot) -> list[Node]:
    """Where the index has no edge, as on a line just typed: a qualified operator, or a stub."""
    store, word = texts.indexed.store, spot.word
    if qualifier := _QUALIFIER.search(spot.text, 0, spot.start):
        named = rules_of(store).named(store, qualifier[0] + word)
        return [node for node in named if node.kind in (NodeKind.OPERATOR, NodeKind.STUB)]
    return [node for node in store.by_name(word, most=_MOST_NAMESAKES) if node.kind == NodeKind.STUB]
