"""The rule that says which registrations could not be followed, and so were not checked."""

from collections.abc import Iterator
from operator import itemgetter

from opwalk.base.findings import Finding
from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, Place, cited
from opwalk.base.text import listed
from opwalk.features.check.findings import warning
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.check.kernels import is_from_schema_file
from opwalk.frameworks.pytorch.check.wording import FAKE
from opwalk.frameworks.pytorch.link.table import Missing
from opwalk.frameworks.pytorch.read.facts import Remarked
from opwalk.link.unit import Gap

_MOST_LINES = 8


def unread_registrations(context: TorchContext) -> Iterator[Finding]:
    by_file: dict[tuple[int, str], list[tuple[Place, Gap]]] = {}
    for place, gap in sorted(context.gaps(Remarked.UNREAD), key=itemgetter(0)):
        by_file.setdefault((place.tree, place.file), []).append((place, gap))
    # They come in runs, from a helper that registers whatever it is given.
    for (place, gap), *others in by_file.values():
        message = f"the registration of {gap.symbol} is not checked, as {gap.owner}"
        if lines := [*dict.fromkeys(str(other.line) for other, _ in others if other.line != place.line)]:
            message += f"; the same goes for {'lines' if lines[1:] else 'line'} {listed(lines, _MOST_LINES)}"
        yield warning(place, "unread-registration", gap.symbol, message, key=gap.key)
    yield from _unfollowed_kernels(context)


def _unfollowed_kernels(context: TorchContext) -> Iterator[Finding]:
    store = context.store
    reported = {place for place, _ in context.gaps(Missing.REGISTERED_KERNEL, Missing.STUB_KERNEL)}
    for owner in (*context.operators, *store.nodes(NodeKind.STUB)):
        for edge in (each for each in store.out_edges(owner.id) if each.kind == EdgeKind.DISPATCH):
            kernel, place = store.node(edge.target), cited(edge)
            if (
                kernel.kind == NodeKind.UNRESOLVED
                and place not in reported
                and _is_due(context, edge, kernel)
            ):
                what = "an expression" if kernel.name == "?" else kernel.name
                message = (
                    f"the {edge.key} kernel of {owner.name} is not checked, as opwalk cannot follow {what}"
                )
                yield warning(place, "unread-registration", owner.name, message, key=edge.key)


def _is_due(context: TorchContext, edge: Edge, kernel: Node) -> bool:
    """Whether it ought to have been found: the YAML has rules of its own, and a lambda is read in place."""
    if not (edge.file or "").endswith(".py"):
        return not is_from_schema_file(edge)
    if edge.key in terms.NOT_EAGER_KEYS - {FAKE} or kernel.name == "fallthrough_kernel":
        return False
    return context.python_file(edge.tree, edge.file or "").lambda_at(edge.line or 1) is None
