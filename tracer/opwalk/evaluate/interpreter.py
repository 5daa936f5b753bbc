"""Statements, conditions and loops. What a name or a call means is left to the frame's language."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from opwalk.base import limits
from opwalk.base.errors import OpwalkError
from opwalk.evaluate.operators import COMPARISONS, equal, negated, truth_of
from opwalk.evaluate.state import ExhaustedError, Frame, GoneError, State
from opwalk.evaluate.twins import merged_arms, merged_cases
from opwalk.evaluate.values import UNKNOWN, Cell, Items, UndecidedError, Unknown, Value, code, is_known, shown
from opwalk.evaluate.visits import Decision, Fact, RaisedError, Visit
from opwalk.syntax import tree as t
from opwalk.syntax.tree import Jump

# What a primitive raises when it is given something that it was not written for.
UNFIT = (UndecidedError, TypeError, LookupError, AttributeError, ValueError, ArithmeticError)
_MOST_WIDENINGS = 3


@code
class Closure(NamedTuple):
    """A lambda or an inner function, with the frame that it was made in."""

    function: t.Function
    frame: Frame
    scopes: tuple[dict[str, Cell], ...]


class Interpreter(State):
    most_steps = 0  # fewer than usual, for an evaluation that only adds to an answer
    is_strict = False  # tests set it, to see the errors that would only cost a callee

    def __init__(self) -> None:
        super().__init__()
        self.keeps_names = False  # to explain a condition by the variables in it
        self.last_logic: Decision | None = None  # a flag that is set from it keeps its reasons
        self.steps = 0
        self.tested: set[t.Syntax] = set()  # how far a call got before it failed
        self.depth = 0
        self.open_loops = 0  # those whose rounds are not counted
        self.progress = 0  # a framework counts here the calls that make a loop worth following
        self._last_step = limits.EVALUATION_STEPS
        self._rules: dict[type, Callable[[Any, Frame], Value]] = {
            t.Constant: self._constant,
            t.Block: self._block,
            t.Sequence: self._sequence,
            t.Opaque: self._opaque,
            t.Choice: self._choice,
            t.Function: self._function,
            t.If: self._if,
            t.Switch: self._switch,
            t.Loop: self._loop,
            t.Each: self._each,
            t.Leave: self._leave,
            t.Throw: self._throw,
            t.Try: self._try,
            t.Binary: self._binary,
            t.Unary: self._unary,
        }

    def run(self, syntax: t.Syntax, frame: Frame) -> Value:
        """An expression's value. A statement gives a `Jump` if it leaves."""
        self.steps += 1
        if self.steps > self._last_step:
            raise ExhaustedError
        rule = self._rules.get(kind := type(syntax)) or frame.language.rules[kind]
        return rule(syntax, frame)

    @contextmanager
    def allowing(self, visit: Visit, steps: int) -> Iterator[None]:
        """Past that many steps the visit is cut short, and its caller goes on."""
        outer, depth, loops = self._last_step, self.depth, self.open_loops
        self._last_step = min(outer, self.steps + steps)
        try:
            with self.forgetting_on(ExhaustedError):
                yield
        except ExhaustedError:
            if self.steps > outer:
                raise
            visit.cut = "it takes too many steps"
        finally:
            self._last_step, self.depth, self.open_loops = outer, depth, loops

    @contextmanager
    def allowing_in_all(self, visit: Visit, steps: int) -> Iterator[None]:
        """As `allowing`, but even what is otherwise uncharged counts."""
        outer = self.most_steps
        self.most_steps = min(outer or limits.EVALUATION_STEPS, self.steps + steps)
        try:
            with self.allowing(visit, steps):
                yield
        finally:
            self.most_steps = outer

    @contextmanager
    def uncharged(self) -> Iterator[None]:
        """Outside loops over data, its steps count against the whole call's allowance alone."""
        outer, start, whole = self._last_step, self.steps, (self.most_steps or limits.EVALUATION_STEPS) - 1
        is_free = not self.open_loops and outer < whole
        self._last_step = whole if is_free else outer
        try:
            yield
        finally:
            self._last_step = min(outer + self.steps - start, whole) if is_free else outer

    def guarded(self, visit: Visit, run: Callable[[], Value]) -> Value:
        """A fault of the evaluator's own costs this visit, and its caller goes on."""
        mark, depth, loops = len(self._journal), self.depth, self.open_loops
        try:
            return run()
        except (RaisedError, GoneError, ExhaustedError, OpwalkError):
            raise
        except Exception as error:
            if self.is_strict:
                # No primitive takes this for a value that it was not written for.
                raise AssertionError(f"in {visit.node.name}: {error}") from error
            self._forget_since(mark)
            self.depth, self.open_loops = depth, loops
            visit.cut = f"opwalk could not evaluate it ({type(error).__name__})"
            return UNKNOWN

    def enter(self, frame: Frame, body: t.Syntax) -> Value:
        self.depth += 1
        try:
            return self.within(frame, Jump.RETURN, lambda: self._statement(body, frame))
        finally:
            self.depth -= 1

    def may_enter(self, visit: Visit) -> bool:
        if self.depth > limits.EVALUATION_DEPTH:
            visit.cut = "calls nest too deeply"
        return visit.cut is None

    def fail(self, frame: Frame, parts: Iterable[Value]) -> RaisedError:
        place = frame.place if frame.line else frame.site or frame.place
        return RaisedError("".join(map(shown, parts)), place, frame.visit)

    def decide(self, test: t.Syntax, frame: Frame) -> Decision:
        frame.tests += 1
        self.tested.add(test)
        try:
            value, facts = self._condition(test, frame)
        finally:
            frame.tests -= 1
        return Decision(test, truth_of(value), facts)

    def _condition(self, test: t.Syntax, frame: Frame) -> tuple[Value, tuple[Fact, ...]]:
        if type(test) is t.Unary and test.sign == "not":
            value, facts = self._condition(test.operand, frame)
            return negated(value), facts
        if type(test) is t.Binary and test.sign in ("and", "or"):
            return self._logic(test, frame)
        calls, count = frame.visit.calls, len(frame.visit.calls)
        if type(test) is t.Binary and test.sign in COMPARISONS:
            operands: tuple[Value, ...] = (self.run(test.left, frame), self.run(test.right, frame))
            frame.line = test.line
            value, subject = frame.language.binary(test.sign, *operands, frame), test.left
        else:
            value, subject = self.run(test, frame), test
            operands = (value,)
        cell = frame.find(subject.name) if type(subject) is t.Name else None
        source = calls[-1] if len(calls) > count else cell.source if cell else None
        names = _variables(test, frame) if self.keeps_names else ()
        return value, (Fact(test, truth_of(value), operands, source, names),)

    def _logic(self, test: t.Binary, frame: Frame) -> tuple[Value, tuple[Fact, ...]]:
        settles = test.sign == "or"
        left, facts = self._condition(test.left, frame)
        if (first := truth_of(left)) is settles:
            return left, facts
        if first is not None:
            right, more = self._condition(test.right, frame)
            return right, (more if truth_of(right) is not first else facts + more)
        seen: list[tuple[Value, tuple[Fact, ...]]] = []
        self.fork(frame, None, lambda: seen.append(self._condition(test.right, frame)), lambda: None)
        right, more = seen[0] if seen else (UNKNOWN, ())
        if (second := truth_of(right)) is settles:
            return frame.language.settled(right), more
        return (left if type(left) is Unknown else UNKNOWN), (facts + more if second is None else facts)

    def branch(
        self,
        test: t.Syntax,
        frame: Frame,
        then: t.Syntax,
        otherwise: t.Syntax | None,
        run: Callable[[t.Syntax, Frame], Value],
    ) -> Value:
        decision = self.decide(test, frame)
        if decision.truth is None:
            frame.visit.decisions.append(decision)
            if arms := frame.language.has_block_scope and merged_arms(then, otherwise):
                return self.fork(frame, None, *(lambda arm=arm: arm and run(arm, frame) for arm in arms))
            return self.fork(
                frame, decision, lambda: run(then, frame), lambda: otherwise and run(otherwise, frame)
            )
        taken, skipped = (then, otherwise) if decision.truth else (otherwise, then)
        frame.visit.decisions.append(
            decision := decision._replace(skipped=((skipped.line, skipped.end_line),) if skipped else ())
        )
        return self._under(decision, frame, lambda: taken and run(taken, frame))

    def _under(self, decision: Decision, frame: Frame, run: Callable[[], Value]) -> Value:
        frame.under.append(decision)
        value = run()
        frame.under.pop()
        return value

    def _statement(self, syntax: t.Syntax, frame: Frame) -> Jump | None:
        value = self.run(syntax, frame)
        return value if type(value) is Jump else None

    def _constant(self, syntax: t.Constant, frame: Frame) -> Value:
        return syntax.value

    def _block(self, syntax: t.Block, frame: Frame) -> Jump | None:
        if has_scope := frame.language.has_block_scope:
            frame.scopes.append({})
        left = None
        ran = set() if frame.site else frame.visit.ran  # with a site, this code is not the visit's own
        ran.add(syntax)
        for statement in syntax.statements:
            frame.line = statement.line
            ran.add(statement)
            if type(value := self.run(statement, frame)) is Jump:
                left = value
                break
        if has_scope:
            frame.scopes.pop()
        return left

    def _sequence(self, syntax: t.Sequence, frame: Frame) -> Value:
        return [None, *(self.run(part, frame) for part in syntax.parts)][-1]

    def _opaque(self, syntax: t.Opaque, frame: Frame) -> Value:
        """Its statements may be out of their branches, so they only may run."""
        for part in syntax.parts:
            self.fork(frame, None, lambda part=part: self._statement(part, frame), lambda: None)  # type: ignore[misc]
        return UNKNOWN

    def _choice(self, syntax: t.Choice, frame: Frame) -> Value:
        return self.branch(syntax.test, frame, syntax.if_true, syntax.if_false, self.run)

    def _if(self, syntax: t.If, frame: Frame) -> Value:
        return self.branch(syntax.test, frame, syntax.then, syntax.otherwise, self._statement)

    def _function(self, syntax: t.Function, frame: Frame) -> Value:
        return Closure(syntax, frame, tuple(frame.scopes))

    def _binary(self, syntax: t.Binary, frame: Frame) -> Value:
        if syntax.sign in ("and", "or"):
            value, facts = self._logic(syntax, frame)
            self.last_logic = Decision(syntax, truth_of(value), facts)
            return frame.language.logical(value)
        left, right = self.run(syntax.left, frame), self.run(syntax.right, frame)
        frame.line = syntax.line
        value = frame.language.binary(syntax.sign, left, right, frame)
        if syntax.sign == "<<" and type(left) is str:
            self._keep_streamed(syntax, value, frame)
        return value

    def _keep_streamed(self, stream: t.Syntax, text: Value, frame: Frame) -> None:
        while type(stream) is t.Binary:
            stream = stream.left
        if cell := frame.find(stream.name) if type(stream) is t.Name else None:
            self.set(cell, text)

    def _unary(self, syntax: t.Unary, frame: Frame) -> Value:
        if syntax.sign == "not":
            return negated(self.run(syntax.operand, frame))
        return frame.language.unary(syntax, frame)

    def _leave(self, syntax: t.Leave, frame: Frame) -> Jump | None:
        if syntax.jump == Jump.RETURN:
            value, reasons = syntax.value, frame.under
            if isinstance(value, t.Binary | t.Unary) and (
                value.sign in ("and", "or", "not") or value.sign in COMPARISONS
            ):
                result, facts = self._condition(value, frame)  # a predicate keeps its reasons
                frame.result = result if value.sign in COMPARISONS else frame.language.logical(result)
                reasons = [*reasons, Decision(value, truth_of(result), facts)]
            else:
                frame.result = value and self.run(value, frame)
            frame.visit.left_under, frame.visit.left_at = tuple(reasons), syntax.line
        return syntax.jump if any(region.jump == syntax.jump for region in frame.regions) else None

    def _throw(self, syntax: t.Throw, frame: Frame) -> None:
        parts = [self.run(part, frame) for part in syntax.message]
        frame.line = syntax.line
        raise self.fail(frame, parts)

    def _try(self, syntax: t.Try, frame: Frame) -> Value:
        left = self._attempt(syntax, frame)
        return self._in_turn(syntax.in_the_end, frame) or left

    def _attempt(self, syntax: t.Try, frame: Frame) -> Jump | None:
        scopes, under = len(frame.scopes), len(frame.under)
        try:
            left = self._statement(syntax.body, frame)
        except RaisedError:
            del frame.scopes[scopes:], frame.under[under:]
            if not syntax.handlers or not frame.language.catches:
                raise
            return self._statement(syntax.handlers[0], frame)
        return left or self._in_turn(syntax.on_success, frame)

    def _in_turn(self, statements: Iterable[t.Syntax], frame: Frame) -> Jump | None:
        """Until one of them leaves."""
        return next(filter(None, (self._statement(each, frame) for each in statements)), None)

    def _switch(self, syntax: t.Switch, frame: Frame) -> Value:
        subject, facts = self._condition(syntax.subject, frame)
        cases = syntax.cases
        matches = [equal(subject, self.run(case.label, frame)) if case.label else False for case in cases]

        def run_from(start: int) -> Jump | None:
            return self._in_turn((case.body for case in cases[start:]), frame)

        default = next((at for at, case in enumerate(cases) if case.label is None), len(cases))
        starts = [at for at, match in enumerate(matches) if match is True][:1]
        starts = starts or [*(at for at, match in enumerate(matches) if not is_known(match)), default]
        if len(starts) > 1:
            frame.visit.decisions.append(decision := Decision(syntax.subject, None, facts, cases=cases))
            starts = [
                at for at in starts if at >= len(cases) or cases[at].body.statements or at == starts[-1]
            ]
            cases, starts = merged_cases(cases, starts)
            sides = [lambda at=at: run_from(at) for at in starts]
            return self.within(frame, Jump.BREAK, lambda: self.fork(frame, decision, *sides))
        first = next((at for at in range(starts[0], len(cases)) if cases[at].body.statements), starts[0])
        skipped = tuple(
            (case.line, case.end_line) for at, case in enumerate(cases) if not starts[0] <= at <= first
        )
        label = cases[starts[0]].label if starts[0] < len(cases) else None
        frame.visit.decisions.append(decision := Decision(syntax.subject, True, facts, skipped, label, cases))
        return self.within(
            frame, Jump.BREAK, lambda: self._under(decision, frame, lambda: run_from(starts[0]))
        )

    def _loop(self, syntax: t.Loop, frame: Frame) -> Value:
        def goes_on(number: int) -> bool | None:
            is_sure = syntax.test is None or (not number and not syntax.tests_first)
            return is_sure or syntax.test is None or self.decide(syntax.test, frame).truth

        def a_round(number: int | None) -> Jump | None:
            left = self.within(frame, Jump.CONTINUE, lambda: self._statement(syntax.body, frame))
            return left or (self._statement(syntax.step, frame) if syntax.step else None)

        return self.within(frame, Jump.BREAK, lambda: self._rounds(frame, goes_on, a_round))

    def _each(self, syntax: t.Each, frame: Frame) -> Value:
        subject = self.run(syntax.items, frame)
        items: Sequence[Value] | None = frame.language.items_of(subject)

        def a_round(number: int | None) -> Jump | None:
            if has_scope := frame.language.has_block_scope:
                frame.scopes.append({})
            is_counted = items is not None and number is not None
            cell = frame.language.bind(syntax.target, items[number] if is_counted else UNKNOWN, frame)  # type: ignore[index]
            left = self.within(frame, Jump.CONTINUE, lambda: self._statement(syntax.body, frame))
            if cell and type(subject) is Items and is_counted and cell.value is not items[number]:  # type: ignore[index]
                frame.language.store_item(subject, number, cell.value)
            if has_scope:
                frame.scopes.pop()
            return left  # type: ignore[no-any-return]

        return self.within(
            frame,
            Jump.BREAK,
            lambda: self._rounds(frame, lambda n: None if items is None else n < len(items), a_round),
        )

    def _rounds(
        self,
        frame: Frame,
        goes_on: Callable[[int], bool | None],
        a_round: Callable[[int | None], Jump | None],
    ) -> Jump | None:
        """Counted while that is cheap or calls for work.

        The rest are one round, in which all that changes is unknown.
        """
        start, progress = self.steps, self.progress
        for number in range(limits.LOOP_ROUNDS):
            if (truth := goes_on(number)) is False:
                return None
            is_dear = self.steps - start > limits.LOOP_STEPS and self.progress == progress
            is_dear |= bool(frame.home.tree) and self.steps - start > limits.OWN_LOOP_STEPS
            if truth is None or is_dear or (number > 1 and self.open_loops):
                break
            progress = self.progress
            if left := a_round(number):
                return left
        frame.visit.computes = True
        self.open_loops += 1
        calls, count = frame.visit.calls, len(frame.visit.calls)
        try:
            for _ in range(_MOST_WIDENINGS):
                del calls[count:]
                if not self.changes_anything(
                    lambda: self.fork(frame, None, lambda: a_round(None), lambda: None)
                ):
                    break
        except GoneError:
            pass
        finally:
            self.open_loops -= 1
        return None


def _variables(test: t.Syntax, frame: Frame) -> tuple[tuple[str, Value], ...]:
    cells = ((name, frame.find(name)) for name in re.findall(r"(?<![\w.:])[A-Za-z_]\w*", test.text))
    return tuple((name, cell.value) for name, cell in cells if cell)
