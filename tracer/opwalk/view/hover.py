"""A name's schema and short routes, as Markdown for an editor."""

from collections.abc import Iterator

from opwalk.base.editing import Route, Summary
from opwalk.base.model import Node, NodeKind, is_wrapper
from opwalk.base.traits import NodeTrait
from opwalk.view.markdown import code_span

_MOST_SCHEMAS = 4
_MOST_STEPS = 7


def hover_markdown(summary: Summary) -> str:
    return "\n\n".join(_paragraphs(summary))


def _paragraphs(summary: Summary) -> Iterator[str]:
    operators = summary.operators
    yield from (code_span(operator.name + operator.signature) for operator in operators[:_MOST_SCHEMAS])
    if len(operators) > _MOST_SCHEMAS:
        yield f"and {len(operators) - _MOST_SCHEMAS} more overloads"
    routes = [route for route in summary.routes if route.steps]
    calls = dict.fromkeys(route.call for route in routes)
    for call in calls:
        if call:
            yield f"The route of {code_span(call)}:"
        yield "\n".join(f"- {_route(route)}" for route in routes if route.call == call)
    if any(route.steps[-1].traits & NodeTrait.COMPILED for route in routes):
        yield "The wheel has only its name. `opwalk source get` fetches the source."
    if summary.registrations:
        listed = dict.fromkeys(
            f"- {code_span(key) or 'bound'}: {_placed(node)}" for key, node in summary.registrations
        )
        yield "\n".join(listed)


def _route(route: Route) -> str:
    """From its first operator on. A long one keeps its ends."""
    steps = [step for step in route.steps if not is_wrapper(step)]
    first = next((at for at, step in enumerate(steps) if step.kind == NodeKind.OPERATOR), 0)
    *before, last = steps[first:] or route.steps
    names = [code_span(step.name) for step in before]
    if len(names) > _MOST_STEPS:
        names[_MOST_STEPS // 2 : -(_MOST_STEPS // 2)] = ["…"]
    return f"**{route.device}**: {' → '.join([*names, _placed(last)])}"


def _placed(node: Node) -> str:
    where = f"{node.file.rpartition('/')[2]}:{node.line}" if node.file else node.signature
    return f"{code_span(node.name)} ({code_span(where)})" if where else code_span(node.name)
