"""Puts a node, and the hop that leaves it, into words and excerpts."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from opwalk.api.index import Index
from opwalk.base.errors import ChangedError
from opwalk.base.guards import BUILT_WITH, OTHERWISE, UNLESS_RETURNED, WHEN
from opwalk.base.model import Edge, Node, Place
from opwalk.base.names import last_part
from opwalk.base.recording import PROGRAM_SUFFIXES
from opwalk.base.text import decode
from opwalk.base.traits import NodeTrait
from opwalk_tui.document import Document
from opwalk_tui.look import KINDS, styled
from opwalk_tui.outlines.model import Details, Excerpt, Remark, kind_of, whole

BLANK = Remark(styled())
_MOST_RETURNS = 2
_CLAUSE_WORDS = {WHEN: "if", OTHERWISE: "unless", UNLESS_RETURNED: "unless", BUILT_WITH: "#if"}
_CONFIDENCE = {
    "exact": ("exact", "muted"),
    "inferred": ("inferred, not certain", "warning"),
    "ambiguous": ("ambiguous: one of several overloads", "warning"),
}
_REASONS = {
    "call": "A direct call",
    "alias": "Another name for it",
    "launch": "Launched on the GPU",
    "reference": "Handed to a helper, which calls it",
}


@lru_cache(maxsize=64)
def document(index: Index, tree: int, file: str) -> Document:
    try:
        return Document(file, index.text(tree, file).split("\n"), index.trees[tree].root / file)
    except ChangedError as error:
        return Document(file, [str(error)], is_outdated=True)


def loose_document(name: str) -> Document | None:
    """A file that is in no indexed tree, such as the user's script."""
    with suppress(OSError, ValueError):
        if (path := Path(name)).is_file():
            return Document(name, decode(path.read_bytes()).split("\n"), path.absolute())
    return None


def program_document(code: str) -> Document:
    """What was run: the file that `code` names, or else the code itself."""
    file = loose_document(code) if code.endswith(PROGRAM_SUFFIXES) else None
    return file or Document("statement.py", code.split("\n"))


def output_remarks(failure: str, output: str) -> Iterator[Remark]:
    yield from (Remark(styled((line, "error"))) for line in failure.splitlines())
    if output:
        yield from (BLANK, Remark(styled(("It printed", "heading"))))
        yield from (Remark(styled(f"  {line}")) for line in output.splitlines())


def cited(index: Index, edge: Edge) -> Excerpt | None:
    """The line that justifies a hop, within the definition that holds it."""
    if edge.file is None or edge.line is None:
        return None
    source, word = index.node(edge.source), last_part(index.node(edge.target).name)
    own = definition(index, source)
    if own and (source.tree, source.file) == (edge.tree, edge.file) and own.first <= edge.line <= own.last:
        return own._replace(mark=edge.line, word=word)
    return Excerpt(document(index, edge.tree, edge.file), edge.line, edge.line, edge.line, word)


def definition(index: Index, node: Node) -> Excerpt | None:
    if node.file is None or node.line is None:
        return None
    calls: dict[int, list[str]] = {}
    for edge in index.edges_from(node):
        if edge.line and (edge.tree, edge.file) == (node.tree, node.file):
            calls.setdefault(edge.line, []).append(edge.target)
    return Excerpt(document(index, node.tree, node.file), node.line, node.end_line or node.line, calls=calls)


def around(index: Index, place: Place) -> Excerpt:
    """The line, within the definition that holds it or else in its file."""
    holders = index.nodes_at(place)
    if holders and (holder := definition(index, holders[0])):
        return holder._replace(mark=place.line)
    return whole(document(index, place.tree, place.file), place.line)


def details(index: Index, node: Node, arriving: Edge | None, leaving: Edge | None) -> Details:
    """The hop that leaves comes first, since a small screen shows little else."""
    excerpt, evidence = definition(index, node), None
    remarks: list[Remark] = []
    if leaving:
        evidence = cited(index, leaving)
        remarks += [*_hop(index, "Leads to", index.node(leaving.target), leaving), BLANK]
        if excerpt and evidence and (evidence.document, evidence.first) == (excerpt.document, excerpt.first):
            excerpt = evidence
        elif node.kind == "stub" and evidence:
            # Its definition is one line that says nothing; the registration is what leads on.
            excerpt, evidence = evidence, excerpt
    if arriving:
        call_site = cited(index, arriving)
        excerpt, evidence = excerpt or call_site, evidence or call_site
        remarks += [*_hop(index, "Reached from", index.node(arriving.source), arriving), BLANK]
    remarks += _about(node)
    if node.kind == "operator" and node.file:
        remarks += [BLANK, *_table(index, node)]
    return Details(node.name, remarks, excerpt, evidence)


def quote(excerpt: Excerpt) -> Iterator[Remark]:
    """The marked line, and where it is."""
    number = excerpt.mark or excerpt.first
    code = excerpt.document.line(number)
    code = code[len(code) - len(code.plain.lstrip()) :]
    yield Remark(
        styled("  ", (f"{excerpt.document.name.rpartition('/')[2]}:{number}", "place"), " ", code), excerpt
    )


def _hop(index: Index, heading: str, other: Node, edge: Edge) -> Iterator[Remark]:
    yield Remark(styled((f"{heading} ", "heading"), (other.name, kind_of(other))), other)
    reason = _reason(index, edge)
    yield Remark(styled("  ", reason, (" · ", "muted"), _CONFIDENCE[edge.confidence]))
    if evidence := cited(index, edge):
        yield from quote(evidence)
    # An evaluated hop knows only the conditions that decided it; the index has all that stand around it.
    known = index.edges_from(index.node(edge.source))
    alike = (each for each in known if (each.target, each.line) == (edge.target, edge.line))
    clauses = edge.clauses or next(alike, edge).clauses
    returns = [clause for clause in clauses if clause[0] == UNLESS_RETURNED]
    summarised = returns if len(returns) > _MOST_RETURNS else []
    for clause in clauses:
        if clause not in summarised:
            yield Remark(styled((f"  {_CLAUSE_WORDS[clause[0]]} ", "keyword"), clause[1:]))
    if summarised:
        yield Remark(styled(("  unless ", "keyword"), f"one of {len(returns)} earlier cases returns"))


def _reason(index: Index, edge: Edge) -> str:
    source, target = index.node(edge.source), index.node(edge.target)
    in_yaml = (edge.file or "").endswith(".yaml")
    if edge.kind == "bind":
        return "Binding generated from the YAML entry" if in_yaml else "Bound to its Python name"
    if edge.kind == "dispatch":
        if source.kind == "stub":
            return f"Registered with the stub for {edge.key}"
        scope = " (any device)" if edge.key in index.guide.any_device_keys else ""
        return f"{'The YAML entry’s kernel' if in_yaml else 'Registered as the kernel'} for {edge.key}{scope}"
    if edge.kind == "call" and source.generated:
        return "Called by code generated from this entry"
    if edge.kind == "call" and target.kind == "operator":
        return "Called through the dispatcher"
    return index.guide.derivative_reason if edge.kind == "backward" else _REASONS[edge.kind]


def _about(node: Node) -> Iterator[Remark]:
    kind = kind_of(node)
    name = node.name if node.kind == "python" else node.qualified
    signature = "" if node.kind == "external" else node.signature
    # Outside the index, the signature is a whole demangled symbol.
    name, signature = (signature, "") if signature and not node.id else (name, signature)
    yield Remark(styled((name, kind), (signature, "" if node.kind == "operator" else "muted")))
    meaning = (
        f"a call into {node.signature}" if node.kind == "external" and node.signature else KINDS[kind].meaning
    )
    yield Remark(styled((f"  {meaning}", "muted")))
    if node.condition:
        yield Remark(styled(("  #if ", "keyword"), node.condition))
    if node.traits & NodeTrait.PLACEHOLDER:
        yield Remark(styled(("  It only throws: a stand-in for builds without the real one", "warning")))


def _table(index: Index, operator: Node) -> Iterator[Remark]:
    yield Remark(styled(("Dispatch table", "heading")))
    rows = index.table(operator)[0].rows
    width = max(len(row.key) for row in rows)
    for row in rows:
        kernel = (row.kernel.name, kind_of(row.kernel)) if row.kernel else ("no kernel", "faint")
        why = "" if row.reason in ("direct", "none") else f"  {row.via or row.reason}"
        yield Remark(styled(f"  {row.key:<{width}}  ", kernel, (why, "muted")), row.kernel)
