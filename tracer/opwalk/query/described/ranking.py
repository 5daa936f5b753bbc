"""Which of a function's calls the main route takes."""

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.query.described.work import Kept
from opwalk.query.hops import is_minor
from opwalk.query.rules import rules_of
from opwalk.store.graph import Store

_OTHER_PACKAGE, _OWN_WORK = 1, 2


def main_call(store: Store, caller: Kept) -> Kept | None:
    """The call that does most of its caller's work."""

    def share(call: Kept) -> tuple[int, ...]:
        edges = [e for e in store.out_edges(caller.visit.node.id) if e.target == call.visit.node.id]
        is_aside = bool(edges) and all(is_minor(rules_of(store), e, call.visit.node) for e in edges)
        return (
            call.is_goal,
            _ownership(store, call),
            not is_aside,
            call.visit.kind == EdgeKind.LAUNCH,  # its own kernel, before those of its helpers
            call.weight,
            call.is_certain,
            call.size * call.does_work,
        )

    # What a loop over data asks of other operators only prepares for it.
    is_a_loop = caller.visit.node.traits & NodeTrait.LOOPS_OVER_DATA and not caller.is_goal
    calls = [each for each in caller.calls if not (is_a_loop and each.visit.node.kind == NodeKind.OPERATOR)]
    if len(calls) < 2:
        return next(iter(calls), None)
    # What an extension does before its trail is lost most often only prepares for that call.
    own = [each for each in calls if _ownership(store, each) == _OWN_WORK]
    if own and not caller.is_goal and _ends_in_loss(own[-1]):
        return own[-1]
    return max(reversed(calls), key=share)


def _ownership(store: Store, call: Kept) -> int:
    """An extension's own work comes first, then what it asks of other packages, then the framework's."""
    visit, sources = call.visit, store.sources
    if not visit.site or sources[visit.site.tree].layout.marker:
        return 0
    if call.calls:
        return max(_ownership(store, each) for each in call.calls)
    if visit.node.kind == NodeKind.UNRESOLVED:
        return _OWN_WORK if visit.is_own_loss else _OTHER_PACKAGE
    node = visit.node
    if node.kind == NodeKind.EXTERNAL:
        is_frameworks = node.signature == store.rules.files.title
    else:
        is_frameworks = node.kind == NodeKind.OPERATOR or bool(sources[node.tree].layout.marker)
    return _OWN_WORK if call.does_work and not is_frameworks else 0


def _ends_in_loss(call: Kept) -> bool:
    return _ends_in_loss(call.calls[-1]) if call.calls else call.visit.is_own_loss
