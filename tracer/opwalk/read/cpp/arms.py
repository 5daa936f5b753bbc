"""Joins the readings of a file whose `#if` arms cannot all stand in one text."""

from msgspec.structs import astuple, replace

from opwalk.read.facts import Body, Facts, Function, Operand, Step


def merge_reading(facts: Facts, other: Facts) -> None:
    """Adds to `facts` what only `other` has."""
    for known, found in zip(astuple(facts), astuple(other), strict=True):
        if known is facts.functions or known is facts.blocks:
            _merge_functions(known, found)
        elif isinstance(known, list):
            known += [item for item in found if item not in known]
        elif isinstance(known, dict):
            known |= found | known


def _merge_functions(known: list[Function], found: list[Function]) -> None:
    # One macro may define several on a line.
    places = {(f.line, f.name, f.specialization): at for at, f in enumerate(known)}
    for function in found:
        at = places.get((function.line, function.name, function.specialization))
        if at is None or known[at].parameters != function.parameters:
            known.append(function)
        elif (body := known[at].body) and function.body:
            known[at] = _joined(known[at], body, function, function.body)


def _joined(function: Function, body: Body, twin: Function, other: Body) -> Function:
    """With the twin's own steps and registrations, and the steps that give them their operands."""
    registered = {(each.line, each.name) for each in function.registrations}
    registrations = [each for each in twin.registrations if (each.line, each.name) not in registered]
    seen = set(map(_site, body.steps))
    wanted: set[Operand] = {each.target for each in registrations}
    for at, step in reversed([*enumerate(other.steps)]):
        if at in wanted or _site(step) not in seen:
            wanted |= {at, step.subject, *step.arguments}
    kept = sorted(at for at in wanted if isinstance(at, int))
    moved: dict[Operand, Operand] = {old: new for new, old in enumerate(kept, len(body.steps))}

    def relocated(step: Step) -> Step:
        arguments = tuple(moved.get(each, each) for each in step.arguments)
        return replace(step, subject=moved.get(step.subject, step.subject), arguments=arguments)

    steps = body.steps + [relocated(other.steps[at]) for at in kept]
    added = (each._replace(target=moved.get(each.target, each.target)) for each in registrations)
    return replace(
        function,
        end_line=max(function.end_line, twin.end_line),
        body=Body(steps, body.computes or other.computes, body.usings + other.usings, body.result),
        registrations=(*function.registrations, *added),
    )


def _site(step: Step) -> tuple[int, int, str, int]:
    return step.code, step.line, step.name, len(step.arguments)
