"""How nodes, guards and trees are put into words, the same in every view."""

import re
from collections.abc import Iterable, Mapping
from typing import Protocol

from opwalk.base.guards import BUILT_WITH, WHEN
from opwalk.base.model import Arguments, Assumption, Call, Edge, Evaluated, Graph, Node, Tree
from opwalk.base.traits import NodeTrait


class Links(Protocol):
    def url(self, tree: int, file: str | None, line: int | None) -> str | None:
        """The line's address on the web, if it has one."""


def tree_label(tree: Tree) -> str:
    return f"{tree.name} {tree.version}" if tree.version else tree.name


def trees_label(trees: Iterable[Tree]) -> str:
    return " + ".join(map(tree_label, trees))


def trees_line(trees: Iterable[Tree]) -> str:
    return " + ".join(f"{tree_label(tree)} ({tree.root})" for tree in trees)


def kind_label(node: Node) -> str:
    """Empty for a plain function, which needs no introduction."""
    if node.kind == "external":
        return node.signature
    if node.traits & NodeTrait.PLACEHOLDER:
        return "only throws"
    if node.traits & NodeTrait.COMPILED:
        return "compiled"
    if node.kind == "function":
        return "generated" if node.generated else ""
    return node.kind


def assumed_label(assumed: Mapping[str, Assumption]) -> str:
    """As `--assume` takes them."""
    return "assumes " + " ".join(f"{name}={str(value).lower()}" for name, value in assumed.items())


def arguments_label(evaluated: Evaluated) -> str:
    """Which call stands for a bare name."""
    return {
        Arguments.ORDINARY: f"as {evaluated.text}",
        Arguments.UNKNOWN: "for any arguments, with dense tensors",
    }.get(evaluated.arguments, "")


def cut_label(call: Call) -> str:
    return (
        f"{'the trail is lost' if call.node.kind == 'unresolved' else 'not followed to its end'}: {call.cut}"
    )


def notes_beside_route(graph: Graph) -> list[str]:
    """Those that the route's own rows do not already say."""
    calls = graph.evaluated.route.walk() if graph.evaluated else ()
    cuts = tuple(call.cut for call in calls if call.cut)
    return [note for note in graph.notes if not note.endswith(cuts)]


def place(node: Node, edge: Edge | None) -> tuple[int, str | None, int | None]:
    """A node's tree, file and line. One with no source is placed at the edge that leads to it."""
    cited = edge if edge and node.file is None else node
    return cited.tree, cited.file, cited.line


def guard_label(edge: Edge) -> str:
    """The part of a guard that tells this call from its neighbours; `edge.guard` has all of it."""
    words = {WHEN: "if", BUILT_WITH: "#if"}
    required = [f"{words[clause[0]]} {clause[1:]}" for clause in edge.clauses if clause[0] in words]
    if required:
        return ", ".join(required)
    excluded = [clause[1:] for clause in edge.clauses if clause not in edge.obvious]
    if len(excluded) > 2:
        return f"if none of {len(excluded)} earlier cases applies"
    if len(excluded) == 1 and (positive := re.fullmatch(r"(?:!|not )([\w.:()]+)", excluded[0])):
        return f"if {positive[1]}"
    return f"unless {' or '.join(excluded)}" if excluded else ""


def hop_label(edge: Edge, target: Node, *, with_key: bool = True) -> str:
    """Why, or when, a hop is taken; empty for a plain call."""
    if edge.certain is not None:
        return ", ".join(filter(None, [edge.key if with_key else "", edge.because]))
    is_built_with = any(clause[0] == BUILT_WITH for clause in edge.clauses)
    parts = [
        edge.key if with_key else "",
        "passed on" if edge.kind == "reference" else "",
        "one of several overloads" if edge.confidence == "ambiguous" else "",
        guard_label(edge),
        f"#if {target.condition}" if target.condition and not is_built_with else "",
    ]
    return ", ".join(filter(None, parts))


def is_doubtful(edge: Edge) -> bool:
    return edge.confidence != "exact" or edge.certain is False


def remarks(graph: Graph) -> list[str]:
    """Its notes and, for a described call, how it ends."""
    if graph.evaluated is None:
        return list(graph.notes)
    failure, returns = graph.raises, graph.evaluated.returns or "an unknown value"
    ending = (
        f"raises at {failure.file}:{failure.line}: {failure.message}" if failure else f"returns {returns}"
    )
    assumed = [assumed_label(graph.assumed)] if graph.assumed else []
    return [
        *filter(None, [arguments_label(graph.evaluated)]),
        f"on {graph.evaluated.device}, {ending}",
        *assumed,
        *graph.notes,
    ]
