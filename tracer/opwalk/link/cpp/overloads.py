"""Chooses among the functions and operators that a name could mean."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

from opwalk.base.model import Confidence
from opwalk.link.cpp.types import DOUBTFUL, Type, TypeSystem, innermost_name
from opwalk.link.symbols import FunctionSymbol


class Generated(Protocol):
    """What a function that only the build would write stands for, such as an operator."""

    @property
    def qualified(self) -> str: ...


class Candidate:
    """One C++ signature of a function, written or generated.

    Shared between files and never changed, so its identity serves as a cheap key.
    """

    __slots__ = ("key", "parameters", "penalty", "required", "symbol", "variadic")

    def __init__(
        self,
        symbol: FunctionSymbol | Generated,
        parameters: tuple[Type | None, ...],
        required: int,
        variadic: bool = False,
        key: str | None = None,
        penalty: int = 0,
    ) -> None:
        self.symbol = symbol
        self.parameters = parameters
        self.required = required
        self.variadic = variadic
        self.key = key  # set when it reaches that key's kernel without the dispatcher
        self.penalty = penalty  # settles ties that visibility would settle for a compiler


class Choice(NamedTuple):
    candidates: tuple[Candidate, ...] = ()
    confidence: Confidence = Confidence.EXACT

    def doubted(self) -> "Choice":
        return self._replace(confidence=Confidence.INFERRED) if self.confidence == Confidence.EXACT else self


NO_CHOICE = Choice()


def choose(
    types: TypeSystem, candidates: Sequence[Candidate], arguments: Sequence[Type | None] | None
) -> Choice:
    """Without `arguments`, as for a function's address, every candidate fits."""
    if not candidates:
        return NO_CHOICE
    return _choose(types, tuple(candidates), None if arguments is None else tuple(arguments))


@lru_cache(maxsize=16384)
def _choose(
    types: TypeSystem, candidates: tuple[Candidate, ...], arguments: tuple[Type | None, ...] | None
) -> Choice:
    if len(candidates) == 1:
        return NO_CHOICE if _cost(types, candidates[0], arguments) is None else Choice(candidates)
    scored = [(cost, c) for c in candidates if (cost := _cost(types, c, arguments)) is not None]
    if not scored:
        return NO_CHOICE
    lowest = min(cost for cost, _ in scored)
    best = [candidate for cost, candidate in scored if cost == lowest]
    if len(best) > 1 and len({(c.parameters, _identity(c)) for c in best}) > 1:
        if arguments is not None and not any(isinstance(c.symbol, FunctionSymbol) for c in best):
            return Choice((min(best, key=partial(_rarity, types)),), Confidence.AMBIGUOUS)
        return Choice(tuple(best), Confidence.AMBIGUOUS)
    rivals = [
        c for _, c in scored if (c.parameters, _identity(c)) != (best[0].parameters, _identity(best[0]))
    ]
    is_guess = any(not _surely_beats(types, best[0], rival, arguments or ()) for rival in rivals)
    return Choice(tuple(best), Confidence.INFERRED if is_guess else Confidence.EXACT)


def _surely_beats(
    types: TypeSystem, best: Candidate, rival: Candidate, arguments: Sequence[Type | None]
) -> bool:
    """Not if the outcome rests on a type, or a conversion, that is not known."""
    if None in arguments:
        return False
    differing = [
        each for each in zip(arguments, best.parameters, rival.parameters, strict=False) if each[1] != each[2]
    ]
    return all(
        _is_known(ours)
        and _is_known(theirs)
        and (types.conversion_cost(given, ours) or 0) < DOUBTFUL
        and _is_known(given)
        for given, ours, theirs in differing
    )


def _is_known(found: Type | None) -> bool:
    return found is not None and all(map(_is_known, found.arguments))


def by_spelling(choice: Choice, spellings: Sequence[str]) -> Choice:
    """Settles a tie between overloads whose types, such as `int` and `long`, are one to the type system."""
    symbols = [c.symbol for c in choice.candidates if isinstance(c.symbol, FunctionSymbol)]
    if len(symbols) < len(choice.candidates):
        return choice
    columns = [*zip(*(map(_unqualified, symbol.parameters) for symbol in symbols), strict=False)]
    # For each argument on which they differ, whether each is written as that argument's type is.
    fits = [
        [wanted == _unqualified(given) for wanted in column]
        for given, column in zip(spellings, columns, strict=False)
        if len(set(column)) > 1
    ]
    counts = [sum(row[at] for row in fits) for at in range(len(symbols))]
    kept = [at for at, count in enumerate(counts) if count == max(counts)]
    # Those of one signature are alternatives for the build, unless one build has both, as with `const`.
    signatures = {(symbols[at].scope, *map(_unqualified, symbols[at].parameters)) for at in kept}
    builds = {(symbols[at].path, symbols[at].condition, symbols[at].specialization) for at in kept}
    confidence = choice.confidence
    if len(signatures) > 1 or len(builds) < len({symbols[at].id for at in kept}):
        confidence = Confidence.AMBIGUOUS
    elif len(kept) < len(symbols) and (max(counts) < len(fits) or confidence == Confidence.AMBIGUOUS):
        confidence = Confidence.INFERRED
    return Choice(tuple(choice.candidates[at] for at in kept), confidence)


@lru_cache(maxsize=16384)
def _unqualified(written: str) -> str:
    return re.sub(r"\w*::", "", written)


def _identity(candidate: Candidate) -> str:
    symbol = candidate.symbol
    return symbol.scope if isinstance(symbol, FunctionSymbol) else symbol.qualified


def _rarity(types: TypeSystem, candidate: Candidate) -> tuple[int, int]:
    """When types cannot decide, an argument of unknown type is most often a number."""
    names = [innermost_name(parameter) for parameter in candidate.parameters]
    return names.count(innermost_name(types.tensor)), len(names)


def _cost(types: TypeSystem, candidate: Candidate, arguments: Sequence[Type | None] | None) -> int | None:
    if arguments is None:
        return candidate.penalty
    if len(arguments) < candidate.required or (
        len(arguments) > len(candidate.parameters) and not candidate.variadic
    ):
        return None
    total = 2 * max(len(arguments) - len(candidate.parameters), 0)
    for given, wanted in zip(arguments, candidate.parameters, strict=False):
        cost = types.conversion_cost(given, wanted)
        if cost is None:
            return None
        total += cost
    is_template = isinstance(candidate.symbol, FunctionSymbol) and bool(candidate.symbol.template_parameters)
    # A plain function beats a template only when it is known to fit as well.
    return total * 8 + candidate.penalty * 2 + (is_template and None not in arguments)
