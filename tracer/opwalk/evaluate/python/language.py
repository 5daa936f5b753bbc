"""Python's expressions and assignments."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.evaluate import operators
from opwalk.evaluate.interpreter import UNFIT
from opwalk.evaluate.python.attributes import Super
from opwalk.evaluate.python.calls import Calls
from opwalk.evaluate.python.foreign import MORE
from opwalk.evaluate.python.losses import loss_of
from opwalk.evaluate.python.modules import Aliased, Class, Definition, Home
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import (
    UNKNOWN,
    Bound,
    Cell,
    Described,
    Enumerator,
    Instance,
    Items,
    Pairs,
    Value,
    is_code,
    is_known,
    latent,
    one_of,
    options_of,
)
from opwalk.evaluate.visits import Visit
from opwalk.syntax import tree as t

_METHODS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "@": "matmul",
    "&": "and",
    "|": "or",
    "^": "xor",
    "<<": "lshift",
    ">>": "rshift",
    "==": "eq",
    "!=": "ne",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_LONGEST = 4096


def _is_key(value: Value) -> bool:
    return all(map(_is_key, value)) if type(value) is tuple else isinstance(value, str | int | Enumerator)


class Python(Calls):
    has_block_scope = False
    catches = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self.rules: dict[type, Callable[[Any, Frame], Value]] = {
            t.Name: self._name,
            t.Member: self._attribute,
            t.Call: self._call,
            t.Item: self._item,
            t.Assignment: self._assignment,
            t.Group: self._group,
            t.Comprehension: self._comprehension,
            t.Import: self._import,
            t.Keyword: lambda *_: UNKNOWN,
            t.Spread: lambda *_: UNKNOWN,
        }

    def logical(self, value: Value) -> Value:
        return value

    def settled(self, value: Value) -> Value:
        """`unknown and 0` is false, but which false value it is cannot be told."""
        return value if type(value) is bool else operators.truth_of(value)

    def items_of(self, value: Value) -> Sequence[Value] | None:
        if type(value) is Instance and type(value.type) is Class:
            frame = Frame(self, Visit(self._store.node(""), EdgeKind.CALL, None), Home(0, "", "builtins"))
            value = self.call(self.attribute(value, "__iter__", frame), [], {}, frame)
        items = value.value if type(value) in (Items, Pairs) else value
        return list(items) if type(items) is dict else items if type(items) in (tuple, range, str) else None

    def bind(self, target: t.Syntax, value: Value, frame: Frame) -> None:
        if type(target) is t.Name:
            # The cell is made unknown, so that a side of a fork that does not set it says so.
            self.machine.set(frame.scopes[-1].setdefault(target.name, latent()), value)
        elif type(target) is t.Group:
            items, count = self.items_of(value), len(target.items)
            star = next((at for at, each in enumerate(target.items) if type(each) is t.Spread), None)
            if items is not None and star is not None:
                end = len(items) - (count - star - 1)
                items = [*items[:star], Items(tuple(items[star:end])), *items[end:]]
            for at, each in enumerate(target.items):
                self.bind(
                    each.value if type(each) is t.Spread else each,
                    items[at] if items and len(items) == count else UNKNOWN,
                    frame,
                )
        elif (
            type(target) is t.Member and type(subject := self.machine.run(target.subject, frame)) is Instance
        ):
            self.machine.set(subject.fields.setdefault(target.name, latent()), value)
        elif type(target) is t.Item:
            subject, index = self.machine.run(target.subject, frame), self.machine.run(target.index, frame)
            self.call(self.attribute(subject, "__setitem__", frame), [index, value], {}, frame)

    def _assignment(self, syntax: t.Assignment, frame: Frame) -> Value:
        calls, count = frame.visit.calls, len(frame.visit.calls)
        value = self.machine.run(syntax.value, frame)
        if syntax.sign:
            value = self._augmented(syntax.sign, self.machine.run(syntax.target, frame), value, frame)
        self.bind(syntax.target, value, frame)
        if type(syntax.target) is t.Name and len(calls) > count:
            frame.scopes[-1][syntax.target.name].source = calls[-1]
        return value

    def _augmented(self, sign: str, old: Value, operand: Value, frame: Frame) -> Value:
        """A tensor and a list change in place, so that their other names see it."""
        if isinstance(old, Described):
            return self.call(self.attribute(old, f"__i{_METHODS[sign]}__", frame), [operand], {}, frame)
        new = self.binary(sign, old, operand, frame)
        if type(old) is Items and type(new) is Items:
            self.machine.set(old, new.value)
            return old
        return new

    def _import(self, syntax: t.Import, frame: Frame) -> None:
        origin, *name = syntax.path
        if dots := len(origin) - len(origin.lstrip(".")):
            package = frame.home.module.split(".")
            kept = len(package) - dots + frame.home.path.endswith("__init__.py")
            origin = ".".join(filter(None, [*package[:kept], origin[dots:]]))
        frame.scopes[-1][syntax.name] = Cell(self.at((origin, *name)))

    def _name(self, syntax: t.Name, frame: Frame) -> Value:
        if cell := frame.find(syntax.name):
            return cell.value
        if not frame.home.module:
            return self.machine.described_name(syntax.name)
        if syntax.name in ("__name__", "__package__"):
            is_own = syntax.name == "__name__" or frame.home.path.endswith("__init__.py")
            return frame.home.module if is_own else frame.home.module.rpartition(".")[0]
        if (found := self.member(frame.home.module, syntax.name)) is NotImplemented:
            found = self.member("builtins", syntax.name)
        return UNKNOWN if found is NotImplemented else found

    def _attribute(self, syntax: t.Member, frame: Frame) -> Value:
        subject = self.machine.run(syntax.subject, frame)
        frame.line = syntax.line
        return self.attribute(subject, syntax.name, frame)

    def _group(self, syntax: t.Group, frame: Frame) -> Value:
        values, keywords = self.arguments(syntax.items, frame)
        if keywords is None:
            return Items(UNKNOWN) if syntax.shape == t.Shape.LIST else UNKNOWN
        match syntax.shape:
            case t.Shape.TEXT:
                text = "".join(map(self.machine.formatted, values))
                return text if all(map(is_known, values)) else UNKNOWN
            case t.Shape.SLICE:
                return slice(*values)
            case t.Shape.PAIRS:
                return Pairs(
                    dict(zip(values[::2], values[1::2], strict=True))
                    if all(map(_is_key, values[::2]))
                    else UNKNOWN
                )
        return Items(tuple(values)) if syntax.shape == t.Shape.LIST else tuple(values)

    def arguments(
        self, listed: Sequence[t.Syntax], frame: Frame
    ) -> tuple[list[Value], dict[str, Value] | None]:
        """The keywords are None if something of unknown length was spread, and the values end there."""
        values: list[Value] = []
        keywords: dict[str, Value] | None = {}
        for each in listed:
            value = self.machine.run(each.value if isinstance(each, t.Keyword | t.Spread) else each, frame)
            if type(each) is t.Keyword:
                keywords = keywords if keywords is None else keywords | {each.name: value}
            elif type(each) is not t.Spread:
                values += [value] * (keywords is not None)
            elif (items := self.items_of(value)) is None or len(items) > _LONGEST:
                keywords = None
            elif type(value) is Pairs:
                keywords = keywords if keywords is None else keywords | value.value
            elif keywords is not None:
                values += items
        return values, keywords

    def _comprehension(self, syntax: t.Comprehension, frame: Frame) -> Value:
        items = self.items_of(self.machine.run(syntax.items, frame))
        parts: list[Sequence[Value] | None] = [None]
        if items is not None and len(items) <= _LONGEST:
            frame.scopes.append({})
            parts = [self._made_of(item, syntax, frame) for item in items]
            frame.scopes.pop()
        is_told = all(part is not None for part in parts)
        made = tuple(each for part in parts for each in part or ()) if is_told else UNKNOWN
        if not syntax.makes_pairs:
            return Items(made)
        return Pairs(dict(made) if is_told and all(_is_key(key) for key, _ in made) else UNKNOWN)

    def _made_of(self, item: Value, syntax: t.Comprehension, frame: Frame) -> Sequence[Value] | None:
        """What one round of a comprehension adds, if that is known."""
        self.bind(syntax.target, item, frame)
        for test in syntax.tests:
            if (truth := self.machine.decide(test, frame).truth) is not True:
                return None if truth is None else ()
        made = self.machine.run(syntax.item, frame)
        return self.items_of(made) if syntax.flattens else (made,)

    def _item(self, syntax: t.Item, frame: Frame) -> Value:
        subject, index = self.machine.run(syntax.subject, frame), self.machine.run(syntax.index, frame)
        return one_of(self.item(each, index, frame) for each in options_of(subject))

    def item(self, subject: Value, index: Value, frame: Frame) -> Value:
        launched = subject.value if type(subject) is Aliased else subject
        if type(launched) is Definition and launched.node.kind == NodeKind.KERNEL:
            return subject  # the index is its grid
        if type(subject) not in (Items, Pairs, tuple, str, range):
            return self.call(self.attribute(subject, "__getitem__", frame), [index], {}, frame)
        if not is_known(index) and is_code(subject):
            held = subject if type(subject) is tuple else subject.value
            return one_of(held.values() if type(held) is dict else held) if is_known(held) else UNKNOWN
        try:
            found = (subject.value if type(subject) in (Items, Pairs) else subject)[index]
        except UNFIT:
            return UNKNOWN
        return Items(found) if type(subject) is Items and type(index) is slice else found

    def _call(self, syntax: t.Call, frame: Frame) -> Value:
        if type(syntax.callee) is t.Name and syntax.callee.name == "super" and frame.home.owner:
            return Super(frame.home.owner, frame.this)
        callee = self.machine.run(syntax.callee, frame)
        values, keywords = self.arguments(syntax.arguments, frame)
        frame.line = syntax.callee.line
        count = len(frame.visit.calls)
        result = self.call(callee, values, {MORE: UNKNOWN} if keywords is None else keywords, frame)
        if len(frame.visit.calls) == count and (
            keywords is None or not any(map(is_known, options_of(callee)))
        ):
            written, given = (
                re.sub(r"(?s)\(.+\)", "(…)", " ".join(syntax.callee.text.split())),
                [*values, *(keywords or {}).values()],
            )
            why, is_own = loss_of(self._store, callee)
            self.machine.following.lost_call(frame, written, given, why, is_own=is_own)
        return result

    def unary(self, syntax: t.Unary, frame: Frame) -> Value:
        value = self.machine.run(syntax.operand, frame)
        if isinstance(value, Described):
            return self.call(
                self.attribute(value, {"-": "__neg__", "+": "__pos__"}.get(syntax.sign, "__invert__"), frame),
                [],
                {},
                frame,
            )
        return value if syntax.sign == "+" else operators.binary("-", -(syntax.sign == "~"), value)

    def binary(self, sign: str, a: Value, b: Value, frame: Frame) -> Value:
        if sign in ("is not", "not in"):
            return operators.negated(self.binary(sign.replace("not", "").strip(), a, b, frame))
        if sign == "is" and b is None and all(is_known(each) and each is not None for each in options_of(a)):
            return False
        if sign == "is":
            is_open = not (is_known(a) and is_known(b))
            return (
                (b if is_known(a) else a)
                if is_open
                else type(a) is type(b) and (a is b or operators.equal(a, b) is True)
            )
        if sign == "in":
            if isinstance(a, str) and isinstance(b, str):
                return a in b
            results = (
                [UNKNOWN]
                if (items := self.items_of(b)) is None or len(items) > _LONGEST
                else [operators.equal(a, each) for each in items]
            )
            return any(each is True for each in results) or next(
                (each for each in results if each is not False), False
            )
        if sign == "|" and {type(a), type(b)} <= {Class, Bound, tuple}:
            return a, b  # a union of types, which `isinstance` takes as it does a tuple
        if isinstance(a, Described):
            return self.call(self.attribute(a, f"__{_METHODS[sign]}__", frame), [b], {}, frame)
        if isinstance(b, Described) and is_known(a):
            name = _MIRRORED.get(_METHODS[sign]) or f"r{_METHODS[sign]}"
            return self.call(self.attribute(b, f"__{name}__", frame), [a], {}, frame)
        if type(a) in (Items, tuple) and sign in ("+", "*"):
            left, right, joined = self.items_of(a), self.items_of(b), UNKNOWN
            if left is not None and sign == "+" and right is not None:
                joined = (*left, *right)
            elif left is not None and sign == "*" and type(b) is int and b < _LONGEST:
                joined = tuple(left) * b
            return Items(joined) if type(a) is Items else joined
        return (
            self.binary(sign, b, a, frame)
            if type(b) in (Items, tuple) and sign == "*"
            else operators.binary(sign, a, b)
        )
