"""Arms that differ only in the constants that they declare, as those of a switch macro do.

Run one by one, six such switches would take 64 rounds. One arm, with its constants unknown, stands for all.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from opwalk.syntax import tree as t


def merged_cases(cases: Sequence[t.Case], starts: list[int]) -> tuple[list[t.Case], list[int]]:
    """A switch's cases, and those of the ones that it may start from that are still worth running."""
    bodies = {at: cases[at].body for at in starts if at < len(cases)}
    merged = dict(zip(bodies, _merged([*bodies.values()]), strict=True))
    return (
        [replace(case, body=merged.get(at) or case.body) for at, case in enumerate(cases)],
        [at for at in starts if at not in merged or merged[at]],
    )


def merged_arms(then: t.Syntax, rest: t.Syntax | None) -> list[t.Syntax | None]:
    """The different arms of an `else if` chain, with None for taking none. Empty if no two are twins."""
    arms = [then]
    while isinstance(rest, t.If):
        arms.append(rest.then)
        rest = rest.otherwise
    arms += [rest] if rest else []
    if len(arms) < 2 or not _parted(arms[0])[0]:
        return []
    kept = [arm for arm in _merged(arms) if arm]
    return [*kept, *[None] * (rest is None)] if len(kept) < len(arms) else []


def _merged(arms: Sequence[t.Syntax]) -> list[t.Syntax | None]:
    """The first of some twins stands for them all, and the others are None."""
    merged: list[t.Syntax | None] = [*arms]
    groups: dict[tuple[object, ...], list[int]] = {}
    for at, arm in enumerate(arms):
        constants, rest = _parted(arm)
        if constants and rest:
            groups.setdefault((*constants, *(each.origin.text for each in rest)), []).append(at)
    for first, *others in (group for group in groups.values() if len(group) > 1):
        line, origin = arms[first].line, arms[first].origin
        constants, rest = _parted(arms[first])
        statements = [*(t.Alias(line, origin, name, "?") for name in constants), *rest]
        merged[first] = t.Block(line, origin, list, statements)
        for at in others:
            merged[at] = None
    return merged


def _parted(arm: t.Syntax) -> tuple[list[str], list[t.Syntax]]:
    """The names of the constants and types that it opens with, and its other statements."""
    statements = [arm]
    while statements and isinstance(statements[0], t.Block):
        statements = [*statements[0].statements, *statements[1:]]
    names = []
    while statements and (name := _declared(statements[0])):
        names.append(name)
        del statements[0]
    return names, statements


def _declared(statement: t.Syntax) -> str | None:
    if isinstance(statement, t.Alias):
        return statement.name
    is_constant = isinstance(statement, t.Declaration) and isinstance(statement.value, t.Constant | t.Name)
    return statement.names[0] if isinstance(statement, t.Declaration) and is_constant else None
