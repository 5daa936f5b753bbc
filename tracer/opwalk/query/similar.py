"""Fuzzy look-up over every name in the index."""

from rapidfuzz import fuzz, process

from opwalk.base.model import Node, NodeKind
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk.query.rules import QueryRules, rules_of
from opwalk.store.graph import Store

_KIND_BONUS = {"operator": 8, "derivative": 6, "stub": 5, "kernel": 4, "binding": 2, "function": 2}
_CLOSE_ENOUGH = 72


def suggestions(store: Store, text: str, limit: int = 5) -> list[str]:
    nodes = similar(store, text, limit * 3)
    spelled = (node.name if node.kind == NodeKind.PYTHON else node.qualified for node in nodes)
    return list(dict.fromkeys(spelled))[:limit]


def _names(store: Store) -> tuple[list[str], list[str]]:
    """Shortest first, as written and in lower case."""
    names = sorted(store.simple_names(), key=len)
    return names, [name.lower() for name in names]


def _matching_names(store: Store, word: str, limit: int) -> dict[str, float]:
    names, lowered = store.symbols.shared("search", lambda: _names(store))
    holding = [at for at, name in enumerate(lowered) if word in name]
    starting = [at for at in holding if lowered[at].startswith(word)]
    scores = {names[at]: 70 + 10 * len(word) / len(names[at]) for at in holding[:limit]}
    scores |= {names[at]: 80 + 20 * len(word) / len(names[at]) for at in starting[:limit]}
    if len(scores) < limit:
        for _, score, at in process.extract(
            word, lowered, scorer=fuzz.ratio, limit=limit, score_cutoff=_CLOSE_ENOUGH
        ):
            scores.setdefault(names[at], score * 0.85)
    return scores


def similar(store: Store, text: str, limit: int) -> list[Node]:
    text = "_".join(text.partition("(")[0].split())[:200]
    word = last_part(text.rstrip(".:")).lower()
    if not word:
        return []
    qualifier = text.lower().rpartition(word)[0]
    rules, scored = rules_of(store), []
    for name, score in _matching_names(store, word, limit).items():
        for node in store.by_name(name, most=60):
            if node.kind not in (NodeKind.UNRESOLVED, NodeKind.FALLTHROUGH):
                shown = f"{node.name} {node.qualified}".lower()
                bonus = 25 * (bool(qualifier) and qualifier in shown) + 3 * (name in text)
                scored.append((score + bonus + _prominence(rules, node), node))
    scored.sort(key=lambda entry: (-entry[0], len(entry[1].name)))
    first: dict[tuple[str, str | None], Node] = {}
    for _, node in scored:
        first.setdefault((node.qualified, node.file), node)
    return list(first.values())[:limit]


def _prominence(rules: QueryRules, node: Node) -> float:
    if node.kind == NodeKind.PYTHON:
        return 12 - 6 * (node.name.count(".") - 1) if node.traits & NodeTrait.PUBLIC else -12
    is_minor = node.traits & (NodeTrait.METHOD | NodeTrait.PLACEHOLDER | NodeTrait.OUT_VARIANT)
    is_remote = node.kind == NodeKind.FUNCTION and not rules.is_core(node)
    is_made = node.generated and node.kind != NodeKind.BINDING
    return _KIND_BONUS.get(node.kind, 0) - 12 * bool(is_minor or node.plumbing) - 6 * is_remote - 10 * is_made
