"""Python's names, expressions and calls."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opwalk.base.model import EdgeKind, NodeKind
from opwalk.evaluate import operators
from opwalk.evaluate.cpp.calls import class_of
from opwalk.evaluate.interpreter import UNFIT, Closure
from opwalk.evaluate.python.foreign import MORE, call_cpp, enters_cpp
from opwalk.evaluate.python.losses import COMPUTED, loss_of
from opwalk.evaluate.python.modules import Aliased, Class, Definition, Home, Module, Modules, Native
from opwalk.evaluate.rules import Machine, Use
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
    Unknown,
    Value,
    code,
    is_code,
    is_known,
    latent,
    one_of,
    options_of,
    same,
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
_TYPE_NAMES: dict[type, str] = {Items: "list", Pairs: "dict", str: "str", tuple: "tuple", slice: "slice"}
_LONGEST = 4096


@code
class Method(NamedTuple):
    function: Value
    this: Value


@code
class Partial(NamedTuple):
    function: Value
    values: tuple[Value, ...]
    keywords: dict[str, Value]


class Super(NamedTuple):
    after: Class
    this: Instance


def _is_key(value: Value) -> bool:
    return all(map(_is_key, value)) if type(value) is tuple else isinstance(value, str | int | Enumerator)


class Python(Modules):
    has_block_scope = False
    catches = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._entered: list[tuple[str, Value]] = []  # the running functions, with their first arguments
        self._demanded: set[tuple[Instance, str]] = set()
        kinds = (t.Name, t.Member, t.Call, t.Item, t.Assignment, t.Group, t.Comprehension, t.Import)
        self.rules: dict[type, Callable[[Any, Frame], Value]] = {
            kind: getattr(self, f"_{kind.__name__.lower()}") for kind in kinds
        }
        self.rules |= {t.Member: self._attribute, t.Keyword: lambda *_: UNKNOWN, t.Spread: lambda *_: UNKNOWN}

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
            old = self.machine.run(syntax.target, frame)
            if isinstance(old, Described):
                value = self.call(
                    self.attribute(old, f"__i{_METHODS[syntax.sign]}__", frame), [value], {}, frame
                )
            else:
                value = self.binary(syntax.sign, old, value, frame)
        self.bind(syntax.target, value, frame)
        if type(syntax.target) is t.Name and len(calls) > count:
            frame.scopes[-1][syntax.target.name].source = calls[-1]
        return value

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

    def attribute(self, subject: Value, name: str, frame: Frame) -> Value:
        found = self.find_attribute(subject, name, frame)
        if (
            found is NotImplemented
            and not frame.home.module
            and (type(subject) is Module or isinstance(subject, Described))
        ):
            raise self.machine.fail(frame, [getattr(subject, "name", "a tensor"), " has no attribute ", name])
        return UNKNOWN if found is NotImplemented else found

    def find_attribute(self, subject: Value, name: str, frame: Frame) -> Value:
        match subject:
            case Module(module):
                return self.member(module, name)
            case Native(path):
                return Native((*path, name))
            case Definition(node) if name == "__name__":
                return node.qualified.rpartition(".")[2]
            case Class():
                found = self.inherited(subject, name)
                return (
                    Method(found, subject)
                    if type(found) is Bound
                    or (type(found) is Definition and "@classmethod" in self.decorators(found.node))
                    else found
                )
            case Unknown(options=options) if options:
                return one_of(self.attribute(each, name, frame) for each in options if each is not None)
            case Unknown(outside=outside) if outside == COMPUTED:
                return one_of([self.member(outside, name), subject])  # a binding of that name is only a guess
            case Unknown(outside=outside) if outside and not name.startswith("__"):
                return self.member(outside, name)
            case Unknown():
                return Unknown(subject.why)
            case Instance() if name in subject.fields:
                return subject[name]
            case Super(after, this):
                own = this.type if type(this) is Instance else after
                return self._bound(self.inherited(own, name, after), this, frame)
            case Instance(type=Class()):
                found = self.inherited(subject.type, name)
                if found is NotImplemented and not name.startswith("__"):
                    return self._made_on_demand(subject, name, frame)
                return self._bound(found, subject, frame)
        owner = (
            subject.type.name
            if type(subject) is Instance
            else getattr(subject, "python_name", None) or _TYPE_NAMES.get(type(subject)) or class_of(subject)
        )
        if primitive := self.machine.primitives.get(f"{owner}.{name}="):
            return self.machine.apply(primitive, Use(self.machine, frame, subject))
        if primitive := self.machine.primitives.get(f"{owner}.{name}"):
            return Method(Bound(primitive), subject)
        made = self.member(self._store.package, owner) if isinstance(subject, Described) else None
        if type(made) is not Class:
            return (
                Method(Native((self._store.package, owner, name)), subject) if made is not None else UNKNOWN
            )
        return self._bound(self.inherited(made, name), subject, frame)

    def _made_on_demand(self, subject: Instance, name: str, frame: Frame) -> Value:
        """By `__getattr__`. The framework's own only look among fields, which are known here directly."""
        is_asked = (subject, name) in self._demanded or name.startswith("_")
        if is_asked or not self.defines(subject.type, "__getattr__", below=f"{self._store.package}."):
            return NotImplemented
        self._demanded.add((subject, name))
        try:
            return self.call(self.attribute(subject, "__getattr__", frame), [name], {}, frame)
        finally:
            self._demanded.discard((subject, name))

    def _bound(self, found: Value, this: Value, frame: Frame) -> Value:
        if type(found) is Definition and found.is_property:
            return self.call(found, [this], {}, frame)
        if type(found) is Definition and "@staticmethod" in self.decorators(found.node):
            return found
        return Method(found, this) if type(found) in (Definition, Aliased, Native, Bound, Closure) else found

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

    def enter_loosely(self, visit: Visit, function: t.Function) -> Value:
        """With every parameter unknown, but for those with defaults if it is where the route starts."""
        if self._ends_at(visit):
            return UNKNOWN
        owner = self.at(tuple(visit.node.qualified.split(".")[:-1]))
        frame = Frame(self, visit, self.home(visit.node, owner if type(owner) is Class else None))
        named = [each for each in function.parameters if not each.name.startswith("*")]
        values = [Unknown(each.name) for each in named if self.machine.depth or not each.default]
        frame.this = values[0] if values else None
        return self._enter(function, values, {}, frame, has_more=True)

    def call(self, callee: Value, values: list[Value], keywords: dict[str, Value], frame: Frame) -> Value:
        match callee:
            case Method(Bound(primitive), this):
                return self.machine.apply(primitive, Use(self.machine, frame, this), *values, **keywords)
            case Method(function, this):
                return self.call(function, [this, *values], keywords, frame)
            case Bound(primitive):
                return self.machine.apply(primitive, Use(self.machine, frame), *values, **keywords)
            case Partial(function, first, named):
                return self.call(function, [*first, *values], named | keywords, frame)
            case Unknown(options=options) if options:
                return self.machine.call_each(
                    frame, options, lambda each: self.call(each, values, keywords, frame)
                )
            case Native(path):
                nodes = [*map(self._store.node, self._names.targets(path))]
                if nodes and all(map(enters_cpp, nodes)):
                    return call_cpp(self.machine, frame, nodes, values, keywords)
                return (
                    UNKNOWN if MORE in keywords else self.machine.call_native(frame, path, values, keywords)
                )
            case Aliased(node, value):
                inner = Frame(self, frame.record(node), self.home(node))
                inner.line = node.line or 0
                inner.visit.result = self.call(value, values, keywords, inner)
                for visit in inner.visit.calls:
                    visit.kind = EdgeKind.ALIAS
                return inner.visit.result
            case Definition(node, owner):
                kind = EdgeKind.LAUNCH if node.kind == NodeKind.KERNEL else EdgeKind.CALL
                result = self.enter(frame.record(node, kind), values, keywords, owner)
                return Unknown("the launch") if kind == EdgeKind.LAUNCH else result
            case Closure(function, home, scopes):
                inner = Frame(self, frame.visit, home.home, scopes)
                inner.inherit(frame)
                inner.this, inner.site = home.this, None if home.visit is frame.visit else frame.place
                return self._enter(function, values, keywords, inner)
            case Class():
                made = Instance(callee)
                self.call(self.attribute(made, "__init__", frame), values, keywords, frame)
                return made
            case Instance():
                return self.call(self.attribute(callee, "__call__", frame), values, keywords, frame)
        for value in values:
            self.machine.forget(value)
        return Unknown(callee.why or callee.outside) if type(callee) is Unknown else UNKNOWN

    def enter(
        self, visit: Visit, values: list[Value], keywords: dict[str, Value], owner: Class | None = None
    ) -> Value:
        if self._ends_at(visit):
            return UNKNOWN
        frame = Frame(self, visit, self.home(visit.node, owner))
        frame.this = values[0] if values else None
        call = (visit.node.id, frame.this)
        # Recursion that nothing known will end would only show the same route again.
        if visit.is_in_doubt and any(same(call, outer) for outer in self._entered):
            return UNKNOWN
        self._entered.append(call)
        try:
            visit.result = self.machine.guarded(visit, lambda: self._enter_defined(values, keywords, frame))
        finally:
            self._entered.pop()
        return visit.result

    def _ends_at(self, visit: Visit) -> bool:
        is_from_outside = self.machine.depth and visit.site and visit.site.file != visit.node.file
        why = self.machine.ends_at(visit.node) if is_from_outside else None
        visit.cut = why or visit.cut
        return why is not None

    def _enter_defined(self, values: list[Value], keywords: dict[str, Value], frame: Frame) -> Value:
        node = frame.visit.node
        function = self.function(node) if node.file and node.kind != NodeKind.KERNEL else None
        if function:
            return self._enter(function, values, keywords, frame)
        self.tell_maker(frame.visit)
        return UNKNOWN

    def tell_maker(self, visit: Visit) -> bool:
        """For a function with no `def`. One that is another's alias has no maker."""
        edges = self._store.out_edges(visit.node.id) if visit.node.kind == NodeKind.PYTHON else ()
        frame = Frame(self, visit, self.home(visit.node))
        for edge in (each for each in edges if each.kind == EdgeKind.CALL):
            frame.line = edge.line or 0
            frame.record(self._store.node(edge.target)).because = "it has no `def`, but is made by"
        return bool(visit.calls)

    def _enter(
        self,
        function: t.Function,
        values: list[Value],
        keywords: dict[str, Value],
        frame: Frame,
        *,
        has_more: bool = False,
    ) -> Value:
        if not self.machine.may_enter(frame.visit):
            return UNKNOWN
        frame.line, left, spare = function.line, list(values), dict(keywords)
        is_spread = spare.pop(MORE, None) is not None
        value: Value
        for parameter in function.parameters:
            name = parameter.name
            if (has_more and name.startswith("*")) or (is_spread and (not left or name.startswith("*"))):
                value = Unknown(name.lstrip("*"))
            elif name.startswith("**"):
                value, spare = Pairs(spare), {}
            elif name.startswith("*"):
                value, left = tuple(left), []
            elif left or name in spare:
                value = left.pop(0) if left else spare.pop(name)
            elif parameter.default:
                value = self.machine.run(parameter.default, frame)
            else:
                raise self._misfit(frame, f"is missing its argument {name}")
            frame.scopes[-1][name.lstrip("*")] = Cell(value)
        if (left or spare) and not is_spread:
            fault = (
                f"got an unexpected or repeated argument {next(iter(spare))}"
                if spare
                else "got too many arguments"
            )
            raise self._misfit(frame, fault)
        return self.machine.enter(frame, function.body)

    def _misfit(self, frame: Frame, fault: str) -> Exception:
        message = f"{frame.visit.node.name}() {fault}"
        frame.visit.signatures = (message,)
        return self.machine.fail(frame, [message])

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
