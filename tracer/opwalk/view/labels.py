"""How nodes, guards and trees are put into words, the same in every view."""

from collections.abc import Iterable

from opwalk.guards import BUILT_WITH, OTHERWISE, UNLESS_RETURNED, WHEN
from opwalk.model import Edge, Node, Tree
from opwalk.traits import NodeTrait


def tree_label(tree: Tree) -> str:
    return f"{tree.name} {tree.version}" if tree.version else tree.name


def trees_line(trees: Iterable[Tree]) -> str:
    return " + ".join(f"{tree_label(tree)} ({tree.root})" for tree in trees)


def kind_label(node: Node) -> str:
    """Empty for a plain function, which needs no introduction."""
    if node.kind == "external":
        return node.signature
    if node.traits & NodeTrait.PLACEHOLDER:
        return "only throws"
    if node.kind == "function":
        return "generated" if node.generated else ""
    return node.kind


def guard_label(edge: Edge) -> str:
    """The branches that enclose a call, innermost last. Earlier returns are told only when they are all there is."""
    words = {WHEN: "if", OTHERWISE: "unless", BUILT_WITH: "#if"}
    enclosing = [f"{words[clause[0]]} {clause[1:]}" for clause in edge.clauses if clause[0] in words]
    positive = [text for text in enclosing if not text.startswith("unless")]
    if enclosing:
        return ", ".join(positive or enclosing)
    returns = [clause[1:] for clause in edge.clauses if clause[0] == UNLESS_RETURNED]
    if len(returns) > 2:
        return f"unless one of {len(returns)} earlier cases returns"
    return f"unless {' or '.join(returns)}" if returns else ""


def hop_label(edge: Edge, target: Node) -> str:
    """Why, or when, a hop is taken; empty for a plain call."""
    parts = [
        edge.key or "",
        {"reference": "passed on", "launch": "launch", "backward": "backward"}.get(edge.kind, ""),
        "one of several overloads" if edge.confidence == "ambiguous" else "",
        guard_label(edge),
        f"#if {target.condition}"
        if target.condition and not any(c[0] == BUILT_WITH for c in edge.clauses)
        else "",
    ]
    return ", ".join(filter(None, parts))
