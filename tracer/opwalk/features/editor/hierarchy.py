"""Callers and callees across languages, one hop at a time, and where each stands in its file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from opwalk.base.editing import Cursor, Link, Spot, Symbol
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, Place, place_of
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk.features.editor.mentions import WORD, mention_at
from opwalk.features.editor.texts import Texts
from opwalk.store.graph import Store


def _is_glue(node: Node) -> bool:
    """Generated code with nothing to read, between an operator and its Python name or its kernel."""
    return node.generated and (node.plumbing or node.kind == NodeKind.BINDING)


def arriving(store: Store, node: Node) -> Iterator[tuple[Edge, Node]]:
    """Each caller, with the edge that leaves it."""
    edges = store.in_edges(node.id)
    store.load(edge.source for edge in edges)
    for edge in edges:
        caller = store.node(edge.source)
        if _is_glue(caller):
            yield from ((above, store.node(above.source)) for above in store.in_edges(caller.id))
        else:
            yield edge, caller


def leaving(store: Store, node: Node) -> Iterator[tuple[Edge, Node]]:
    """Each callee, with the edge that leaves `node`. What only works out shapes is left out."""
    for edge in store.out_edges(node.id):
        callee = store.node(edge.target)
        if _is_glue(callee):
            inner = (store.node(below.target) for below in store.out_edges(callee.id))
            yield from (
                (edge, each) for each in inner if not (_is_glue(each) or each.traits & NodeTrait.META)
            )
        else:
            yield edge, callee


def spot_of(texts: Texts, node: Node) -> Spot | None:
    place = place_of(node)
    return place and texts.spot(place, [last_part(node.name)])


def site_of(texts: Texts, edge: Edge, target: Node) -> Spot | None:
    place, name = place_of(edge), last_part(target.name)
    return place and texts.spot(place, [name, f"{name}_out", f"{name}_symint"])


def symbol_of(texts: Texts, node: Node) -> Symbol | None:
    if not (node.file and (spot := spot_of(texts, node))):
        return None
    last = texts.line_now(Place(node.tree, node.file, node.end_line or node.line or 1))
    return Symbol(node, spot, max(last, spot.line))


def callers(texts: Texts, node: Node) -> list[Link]:
    """The user's open files come first, then public names and dispatchers, then other code."""

    def rank(caller: Node) -> tuple[bool, bool, bool, str]:
        is_way_up = caller.generated or caller.kind in (NodeKind.OPERATOR, NodeKind.STUB, NodeKind.BINDING)
        return caller.plumbing, not is_way_up, not caller.traits & NodeTrait.PUBLIC, caller.name

    links = []
    grouped = _grouped(arriving(texts.indexed.store, node))
    for caller in sorted(grouped, key=rank):
        if symbol := symbol_of(texts, caller):
            links.append(_link(texts, symbol, symbol, grouped[caller], node))
    # A generated Python name has no place but its operator's, so its uses count as the operator's too.
    names = [node, *(caller for caller in grouped if caller.generated and caller.kind == NodeKind.PYTHON)]
    scripts = (_uses_in(texts, path, names) for path in texts.documents if path.suffix == ".py")
    return [*(link for link in scripts if link), *links]


def callees(texts: Texts, node: Node) -> list[Link]:
    """One with no source, such as a vendor's function, stands at its call."""
    own, links = symbol_of(texts, node), []
    for callee, edges in _grouped(leaving(texts.indexed.store, node)).items():
        site = site_of(texts, edges[0], callee) if callee.kind != NodeKind.UNRESOLVED else None
        symbol = symbol_of(texts, callee) or (site and Symbol(callee, site, site.line))
        if own and symbol and not callee.plumbing and callee.kind != NodeKind.FALLTHROUGH:
            links.append(_link(texts, symbol, own, edges, callee))
    return links


def _grouped(hops: Iterator[tuple[Edge, Node]]) -> dict[Node, list[Edge]]:
    grouped: dict[Node, list[Edge]] = {}
    for edge, node in hops:
        grouped.setdefault(node, []).append(edge)
    return grouped


def _link(texts: Texts, symbol: Symbol, caller: Symbol, edges: Sequence[Edge], callee: Node) -> Link:
    """A registration in another file has no site in the caller's, so the caller's name stands for it."""
    sites = (site_of(texts, edge, callee) for edge in edges)
    own = tuple(dict.fromkeys(site for site in sites if site and site.path == caller.spot.path))
    if caller.node and caller.node.kind == NodeKind.OPERATOR:  # its entry may only point to another's
        own = tuple(site for site in own if site.word == last_part(callee.name))
    keys = (edge.key or "backward" * (edge.kind == EdgeKind.BACKWARD) for edge in edges)
    return Link(symbol, own or (caller.spot,), tuple(dict.fromkeys(filter(None, keys))))


def _uses_in(texts: Texts, path: Path, names: Sequence[Node]) -> Link | None:
    """In an open script, which the index knows nothing of."""
    if names[0].kind not in (NodeKind.PYTHON, NodeKind.OPERATOR) or texts.indexed.find(path):
        return None
    name, lines = last_part(names[0].name), texts.lines(path)
    cursors = (
        Cursor(path, number, word.start())
        for number, line in enumerate(lines, 1)
        if name in line
        for word in WORD.finditer(line)
        if word[0] == name
    )
    mentions = filter(None, (mention_at(texts, cursor) for cursor in cursors))
    sites = tuple(found.spot for found in mentions if any(each in found.nodes for each in names))
    return Link(Symbol(None, Spot(path, 1, 0, 0, lines[0]), len(lines)), sites) if sites else None
