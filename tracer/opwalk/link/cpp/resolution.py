"""Turns the candidates for one call into links, and says what the call returns."""

from collections.abc import Mapping, Sequence

from opwalk.base.model import Confidence, EdgeKind, NodeKind
from opwalk.base.traits import EdgeTrait
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.link.cpp import types
from opwalk.link.cpp.callees import Callees, Link
from opwalk.link.cpp.overloads import Candidate, Choice, Generated, by_spelling
from opwalk.link.cpp.signatures import STAND_IN
from opwalk.link.cpp.types import Type
from opwalk.link.cpp.vendors import is_builtin
from opwalk.link.symbols import FunctionSymbol
from opwalk.link.unit import EdgeRow, Unit
from opwalk.read.facts import Body, Operand, Step, StepCode

# With more possibilities than these, edges would mislead more than they tell.
_MOST_AMBIGUOUS = 4
_MOST_TARGETS, _MOST_SPECIALIZED = 16, 64
_HAS_NO_BODY = frozenset({"default", "virtual"})  # so that a missing definition is no gap
_NO_STEP = Step(StepCode.NAME, 0, "")


class _Values(dict[Operand, Type | None]):
    """The type of each step so far and, once asked for, what each written type means."""

    def __init__(self, callees: Callees, scope: str) -> None:
        self._callees = callees
        self._scope = scope

    def __missing__(self, written: Operand) -> Type | None:
        if written == "this":
            found: Type | None = Type(types.POINTER, (self._callees.own_class(self._scope),))
        else:
            found = (
                self._callees.scopes.type(written, self._scope)
                if written and isinstance(written, str)
                else None
            )
        self[written] = found
        return found


class CallResolver:
    def __init__(self, unit: Unit, callees: Callees, scope: str, body: Body) -> None:
        self.links: dict[int, tuple[Link, ...]] = {}  # by step
        self.unresolved: list[tuple[str, int]] = []  # name, step
        self.body = body
        self._unit = unit
        self._callees = callees
        self._scopes = callees.scopes
        self._scope = scope
        self._values = _Values(callees, scope)
        self._type = self._values.__getitem__
        self._conventions = callees.scopes.conventions
        self._system = self._conventions.types
        self._choose = callees.signatures.choose
        self._spellings: dict[Operand, str] = {}  # how the type of a step's value is written
        self._ties = 0  # how many choices have depended on spellings
        self._at, self._step = 0, _NO_STEP

    def connect(self, source: str, links: Mapping[int, Sequence[Link]]) -> None:
        rows = self._unit.edges.setdefault(source, {})
        for at, made in links.items():
            step = self.body.steps[at]
            for target, kind, confidence in made:
                rows[EdgeRow(target, kind, step.line, None, step.clauses, confidence, step.traits)] = None

    def _link(
        self, target: str, kind: EdgeKind = EdgeKind.CALL, confidence: Confidence = Confidence.EXACT
    ) -> None:
        at = self._at
        if kind == EdgeKind.CALL and self._step.traits & EdgeTrait.LAUNCH:
            kind = EdgeKind.LAUNCH
        self.links[at] = (*self.links.get(at, ()), Link(target, kind, confidence))

    def _outside(self, written: str, *, declared: bool = False) -> None:
        """A call with no definition in the index."""
        written = written.removeprefix("::")
        if library := self._conventions.library_of(written, declared=declared):
            self._link(self._unit.leaf(NodeKind.EXTERNAL, written.removeprefix("objc::"), library))
        elif written.startswith(self._conventions.own_prefixes) and not self._unit.symbols.has_framework():
            self._link(self._unit.leaf(NodeKind.EXTERNAL, written, self._conventions.title))
        elif not (written.isupper() or is_builtin(written)):
            self.unresolved.append((written, self._at))
            self._link(self._unit.leaf(NodeKind.UNRESOLVED, written))

    def _specialized(
        self, candidates: Sequence[Candidate], template_arguments: tuple[str, ...]
    ) -> Sequence[Candidate]:
        """`f<float>` runs that specialization if there is one; `f<T>` may run any."""
        if not template_arguments:
            is_only = len(candidates) == 1
            return candidates if is_only else [c for c in candidates if not _needs_arguments(c)] or candidates
        templates = [
            c
            for c in candidates
            if isinstance(c.symbol, FunctionSymbol)
            and (c.symbol.template_parameters or c.symbol.specialization)
        ]
        wanted = ",".join(template_arguments)
        exact = [
            c for c in templates if isinstance(c.symbol, FunctionSymbol) and c.symbol.specialization == wanted
        ]
        possible = [c for c in templates if not self._is_for_another_class(c, wanted)]
        # A generated template has no symbol to say so.
        return exact or possible or templates or candidates

    def _is_for_another_class(self, candidate: Candidate, wanted: str) -> bool:
        """Only classes are told apart: a number's type, such as `scalar_t`, may stand for any."""
        symbol = candidate.symbol
        if not isinstance(symbol, FunctionSymbol) or not symbol.specialization:
            return False
        own, given = self._scopes.type(symbol.specialization, symbol.scope), self._type(wanted)
        return bool(own and given and "::" in own.name and "::" in given.name and own.name != given.name)

    def _resolve(
        self,
        candidates: Sequence[Candidate],
        arguments: Sequence[Type | None],
        template_arguments: tuple[str, ...] = (),
        receiver: Type | None = None,
    ) -> Type | None:
        choice = self._choose(candidates, arguments)
        if not choice.candidates and types.SIMD not in arguments:
            # Our types are approximate: a name with one possible meaning is still that.
            by_count = self._choose(candidates, [None] * len(arguments))
            choice = by_count if by_count.candidates or len(candidates) > 1 else Choice(tuple(candidates))
            choice = choice.doubted()
        if not choice.candidates:
            return None
        if len(candidates) > 1:
            choice = self._with_specializations(
                self._untied(self._nearest(choice), len(arguments)), candidates
            )
        # A method that is called by its bare name is called on `this`.
        virtual = receiver is not None or "::" not in self._step.name
        self._draw(self._for_dtype(choice, template_arguments), EdgeKind.CALL, virtual=virtual)
        if len(results := {getattr(c.symbol, "returns", "") for c in choice.candidates}) == 1:
            self._spellings[self._at] = results.pop()
        return self._result(choice.candidates[0].symbol, arguments, template_arguments, receiver)

    def _untied(self, choice: Choice, count: int) -> Choice:
        """`count` arguments were matched: the step's last ones."""
        if len(choice.candidates) < 2:
            return choice
        self._ties += len({getattr(c.symbol, "parameters", ()) for c in choice.candidates}) > 1
        operands = [*[None] * count, *self._step.arguments][len(self._step.arguments) :]
        return by_spelling(
            choice, [o if isinstance(o, str) else self._spellings.get(o, "") for o in operands]
        )

    def _for_dtype(self, choice: Choice, template_arguments: tuple[str, ...]) -> Choice:
        """Of a table of specializations, the one that the call names; the stand-in is only a guess."""
        symbol = choice.candidates[0].symbol
        if not isinstance(symbol, FunctionSymbol) or STAND_IN not in symbol.specifiers:
            return choice
        wanted = (symbol.scope, symbol.parameters, ",".join(template_arguments))
        named = [
            Candidate(other, (), 0)
            for other in self._unit.symbols.functions(symbol.name)
            if other.id and (other.scope, other.parameters, other.specialization) == wanted
        ]
        return Choice(tuple(named), choice.confidence) if named else choice.doubted()

    def _nearest(self, choice: Choice) -> Choice:
        """Of equal twins, as for each processor, a header means its own."""
        if len(choice.candidates) == 1:
            return choice
        own = [c for c in choice.candidates if getattr(c.symbol, "path", None) == self._unit.path]
        is_header = self._unit.path.endswith(HEADER_SUFFIXES)
        return choice._replace(candidates=tuple(own)) if own and is_header else choice

    def _with_specializations(self, choice: Choice, candidates: Sequence[Candidate]) -> Choice:
        """Which specialization runs depends on the dtype, so each is a real alternative."""
        chosen = choice.candidates[0].symbol
        if not isinstance(chosen, FunctionSymbol) or not (
            chosen.template_parameters or chosen.specialization
        ):
            return choice
        siblings = [
            candidate
            for candidate in candidates
            if isinstance(symbol := candidate.symbol, FunctionSymbol) and symbol.specialization
            if symbol.scope == chosen.scope and len(symbol.parameters) == len(chosen.parameters)
        ]
        return (
            Choice(tuple(dict.fromkeys((*choice.candidates, *siblings))), Confidence.INFERRED)
            if siblings
            else choice
        )

    def _draw(self, choice: Choice, kind: EdgeKind, *, virtual: bool = False) -> None:
        if len(choice.candidates) > _MOST_AMBIGUOUS and _are_too_many(choice.candidates):
            return
        for candidate in choice.candidates:
            symbol = candidate.symbol
            if not isinstance(symbol, FunctionSymbol):
                for target in self._callees.signatures.targets(symbol, candidate.key):
                    self._link(target, kind, choice.confidence)
                continue
            overrides = self._callees.overrides(symbol) if virtual else []
            if overrides and self._step.code == StepCode.CALL:
                overrides = [each for each in overrides if self._scope in self._scopes.lineage(each.scope)]
            if symbol.id:
                self._link(symbol.id, kind, choice.confidence)
            elif kind == EdgeKind.CALL and not overrides and _HAS_NO_BODY.isdisjoint(symbol.specifiers):
                is_vendor = self._conventions.library_of(symbol.name, declared=True)
                self._outside(symbol.name if is_vendor else symbol.qualified, declared=True)
            for override in overrides:
                self._link(override.id or "", kind, Confidence.INFERRED)

    def _result(
        self,
        symbol: FunctionSymbol | Generated,
        arguments: Sequence[Type | None],
        template_arguments: tuple[str, ...],
        receiver: Type | None,
    ) -> Type | None:
        if not isinstance(symbol, FunctionSymbol):
            return self._callees.signatures.result(symbol)
        names = symbol.template_parameters
        if not names:
            return self._scopes.type(symbol.returns, symbol.scope)
        bindings: dict[str, Type | None] = dict.fromkeys(names)
        bindings |= {
            text: given for text, given in zip(symbol.parameters, arguments, strict=False) if text in names
        }
        given = [
            *(receiver.arguments if receiver else ()),
            *(self._type(text) for text in template_arguments),
        ]
        bindings |= zip(names, given, strict=False)
        return self._scopes.type(symbol.returns, symbol.scope, bindings)


def _are_too_many(candidates: Sequence[Candidate]) -> bool:
    if all(getattr(candidate.symbol, "specialization", "") for candidate in candidates):
        return len(candidates) > _MOST_SPECIALIZED  # each is a real alternative, wherever it stands
    places = {(s.scope, s.path) for c in candidates if isinstance(s := c.symbol, FunctionSymbol)}
    return len(candidates) > _MOST_TARGETS or len(places) > _MOST_AMBIGUOUS


def _needs_arguments(candidate: Candidate) -> bool:
    """`template <class T> T item()` cannot be called as `item()`."""
    symbol = candidate.symbol
    if not isinstance(symbol, FunctionSymbol) or symbol.parameters:
        return False
    return bool(symbol.specialization) or symbol.returns in symbol.template_parameters
