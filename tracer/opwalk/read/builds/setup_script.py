"""Works out which extensions a setup.py makes. Each test that cannot be decided becomes a switch."""

import ast
import operator
import posixpath
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, product
from math import prod
from typing import Any

from opwalk.base import limits
from opwalk.base.logic import (
    ALWAYS,
    EQUALS,
    NEVER,
    Case,
    Condition,
    all_of,
    any_of,
    bounded,
    constant,
    switch,
)
from opwalk.read.builds.facts import BuildScript, Extension, Item, unknown
from opwalk.read.builds.setup_values import (
    Choice,
    Entry,
    Imported,
    Items,
    Made,
    as_text,
    either,
    entries_of,
    is_known,
    path_functions,
    shown,
    sure,
    truth,
)

_EXTENSION_PARAMETERS = ("name", "sources", "include_dirs", "define_macros")
_COPYING = frozenset({"list", "tuple", "set", "sorted", "reversed", "copy", "deepcopy", "chain"})
_STRING_METHODS = frozenset({"format", "replace", "startswith", "endswith", "lower", "upper", "strip"})
_Ordering = ast.Lt | ast.LtE | ast.Gt | ast.GtE
_MOST_ALTERNATIVES = 16
_MOST_CASES = 4096
_DEEPEST_CALL = 6


def read_setup(path: str, text: str) -> BuildScript:
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(text.replace("\0", "\\0"))
    script = _Script(path)
    with bounded():
        script.block(module.body)
    extensions = (extension for made in script.made for extension in _extensions(made, script.folder))
    return BuildScript(0, path, tuple(extensions), tuple(map(_cases, script.refused)))


def _cases(condition: Condition) -> tuple[Case, ...]:
    cases = tuple(islice(condition.cases(), _MOST_CASES + 1))
    if len(cases) > _MOST_CASES:
        raise TimeoutError
    return cases


def _storable(value: object) -> str:
    return as_text(value).encode(errors="replace").decode()


def _extensions(made: Made, folder: str) -> Iterator[Extension]:
    def from_top(value: object) -> str:
        return posixpath.normpath(posixpath.join(folder, _storable(value))).lstrip("/")

    listed = entries_of(made.arguments["sources"])
    sources = tuple(Item(from_top(e.value), _cases(e.condition), e.is_removed) for e in listed)
    defines = tuple(Item(_storable(text), _cases(when)) for text, when in _defines(made))
    for name, condition in made.arguments.get("name", ()):
        yield Extension(_storable(name), _cases(condition & made.condition), sources, defines)


def _defines(made: Made) -> Iterator[tuple[str, Condition]]:
    for macro in entries_of(made.arguments.get("define_macros", [])):
        if isinstance(macro.value, Items):
            for (name, named), (value, valued) in product(macro.value.at(0), macro.value.at(1)):
                text = as_text(name) if value is None else f"{as_text(name)}={as_text(value)}"
                yield text, macro.condition & named & valued
    pending, seen = list(made.arguments.get("extra_compile_args", [])), set()
    for value, condition in pending:
        if isinstance(value, Items) and (value, condition) not in seen:
            seen.add((value, condition))
            pending += [(e.value, e.condition & condition) for e in value.entries if not e.is_removed]
        elif isinstance(value, str) and value.startswith(("-D", "/D")):
            yield value[2:], condition


class _Script:
    def __init__(self, path: str) -> None:
        self.folder = posixpath.dirname(f"/{path}")
        self.made: list[Made] = []
        self.refused: list[Condition] = []
        self._names = ChainMap({"__file__": sure(f"/{path}"), "__name__": sure("__main__")})
        self._path_functions = path_functions(self.folder)
        self._when = ALWAYS  # the present statement runs
        self._returned: Choice = []
        self._continued = NEVER
        self._steps = 0
        self._is_guarded = False  # by a `try`

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if self._when is not NEVER:
                self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Import(names=names) | ast.ImportFrom(names=names):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in names:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    self._names[alias.asname or name] = sure(Imported(prefix + name))
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                self._names[name] = sure(node)
            case ast.Assign(targets=targets, value=value):
                choice = self._value(value)
                for target in targets:
                    self._assign(target, choice)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._value(value))
            case ast.AugAssign():
                self._augment(node)
            case ast.Expr(value=value):
                self._value(value)
            case ast.If(test=test, body=body, orelse=orelse):
                self._fork(truth(self._value(test)), body, orelse)
            case ast.For(target=target, iter=listed, body=body):
                self._loop(target, self._value(listed), body)
            case ast.While(test=test, body=body):
                self._loop(ast.Name("_"), self._opaque(test), body)
            case ast.With(body=body):
                self.block(body)
            case ast.Try():
                self._try(node)
            case ast.Return(value=value):
                self._returned += either(self._when, self._value(value) if value else sure(None), [])
                self._when = NEVER
            case ast.Continue() | ast.Break():
                self._continued |= self._when
                self._when = NEVER
            case ast.Raise():
                self._refuse(self._when)
            case ast.Assert(test=test):
                self._refuse(self._when & ~truth(self._value(test)))

    def _refuse(self, condition: Condition) -> None:
        if not self._is_guarded and condition not in (ALWAYS, NEVER):
            self.refused.append(condition)

    def _fork(self, test: Condition, body: list[ast.stmt], orelse: list[ast.stmt]) -> None:
        before, after = self._when, NEVER
        for taken, statements in ((test, body), (~test, orelse)):
            self._when = before & taken
            self.block(statements)
            after |= self._when
        self._when = after

    def _loop(self, target: ast.expr, listed: Choice, body: list[ast.stmt]) -> None:
        outer = self._continued
        for entry in entries_of(listed):
            before, self._continued = self._when, NEVER
            self._when &= entry.condition
            self._assign(target, sure(_looped(entry)))
            self.block(body)
            self._when |= self._continued | (before & ~entry.condition)
        self._continued = outer

    def _try(self, node: ast.Try) -> None:
        was_guarded, self._is_guarded = self._is_guarded, True
        fails = switch(f"`{ast.unparse(node.body[0])[:60]}` raises") if node.handlers else NEVER
        self._fork(fails, node.handlers[0].body if node.handlers else [], node.body + node.orelse)
        self._is_guarded = was_guarded
        self.block(node.finalbody)

    def _assign(self, target: ast.expr, choice: Choice) -> None:
        match target:
            case ast.Name(id=name):
                choice = either(self._when, choice, self._names.maps[0].get(name, []))
                self._names[name] = choice if len(choice) <= _MOST_ALTERNATIVES else sure(unknown(name))
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                for at, part in enumerate(parts):
                    self._assign(part, self._item(choice, sure(at), part))
            case ast.Subscript(value=holder, slice=key):
                for items, condition in self._value(holder):
                    if isinstance(items, Items):
                        items.put(self._value(key)[0][0], choice, self._when & condition)
            case ast.Attribute(value=holder, attr=name):
                for made, condition in self._value(holder):
                    if isinstance(made, Made):
                        earlier = made.arguments.get(name, [])
                        made.arguments[name] = either(self._when & condition, choice, earlier)

    def _augment(self, node: ast.AugAssign) -> None:
        holders = self._value(node.target)
        if isinstance(node.op, ast.Add) and all(isinstance(items, Items) for items, _ in holders):
            self._change(holders, "extend", [self._value(node.value)])
        else:
            self._assign(node.target, self._value(ast.BinOp(node.target, node.op, node.value)))

    def _value(self, node: ast.expr) -> Choice:
        self._steps += 1
        if self._steps > limits.BUILD_STEPS:
            raise TimeoutError
        possible = [pair for pair in self._expression(node) or () if pair[1] & self._when is not NEVER]
        return possible or self._opaque(node)

    def _opaque(self, node: ast.expr) -> Choice:
        return sure(unknown(ast.unparse(node)))

    def _expression(self, node: ast.expr) -> Choice | None:
        match node:
            case ast.Constant(value=value):
                return sure(value.encode(errors="replace").decode() if isinstance(value, str) else value)
            case ast.Name(id=name):
                return self._names.get(name, sure(Imported(name)))
            case ast.NamedExpr(target=target, value=value):
                self._assign(target, self._value(value))
                return self._value(target)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
                return self._listed(parts)
            case ast.Dict(keys=keys, values=values) if all(keys):
                items = Items(is_mapping=True)
                for key, part in zip(filter(None, keys), values, strict=True):
                    items.add(self._value(part), ALWAYS, self._value(key)[0][0])
                return sure(items)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                self._collect(node.elt, node.generators, items := Items())
                return sure(items)
            case ast.JoinedStr(values=parts):
                return _combined(lambda *texts: "".join(map(as_text, texts)), [*map(self._value, parts)])
            case ast.FormattedValue(value=value):
                return self._value(value)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                holds = truth(self._value(test))
                return either(holds, self._value_if(holds, body), self._value_if(~holds, orelse))
            case ast.BoolOp(op=sign, values=[first, *others]):
                choice = self._value(first)
                for other in others:
                    goes_on = truth(choice) if isinstance(sign, ast.And) else ~truth(choice)
                    choice = either(goes_on, self._value_if(goes_on, other), choice)
                return choice
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _boolean(~truth(self._value(operand)))
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                pairs = product(self._value(left), self._value(right))
                return _boolean(any_of(x & y & _compared(a, comparison, b) for (a, x), (b, y) in pairs))
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as arithmetic, right=right):
                return _sum(self._value(left), arithmetic, self._value(right))
            case ast.Subscript(value=holder, slice=key):
                return self._item(self._value(holder), self._value(key), node)
            case ast.Attribute(value=holder, attr=name):
                owners = self._value(holder)
                return [pair for owner, when in owners for pair in either(when, _attribute(owner, name), [])]
            case ast.Call():
                return self._call(node)
        return None

    def _value_if(self, condition: Condition, node: ast.expr) -> Choice:
        before = self._when
        self._when &= condition
        choice = [] if self._when is NEVER else self._value(node)
        self._when = before
        return choice

    def _listed(self, parts: list[ast.expr]) -> Choice:
        items = Items()
        for at, part in enumerate(parts):
            if isinstance(part, ast.Starred):
                items.extend(entries_of(self._value(part.value)), ALWAYS)
            else:
                items.add(self._value(part), ALWAYS, at)
        return sure(items)

    def _collect(self, element: ast.expr, loops: list[ast.comprehension], items: Items) -> None:
        if not loops:
            items.add(self._value(element), self._when)
            return
        before = self._when
        for entry in entries_of(self._value(loops[0].iter)):
            self._when = before & entry.condition
            self._assign(loops[0].target, sure(entry.value))
            if loops[0].ifs and "*" in as_text(entry.value):
                items.add(self._opaque(loops[0].ifs[0]), self._when)  # some of the files that match
            else:
                self._when &= all_of(truth(self._value(test)) for test in loops[0].ifs)
            count = len(items.entries)
            self._collect(element, loops[1:], items)
            if entry.is_removed:
                items.entries[count:] = [added._replace(is_removed=True) for added in items.entries[count:]]
        self._when = before

    def _item(self, holders: Choice, keys: Choice, node: ast.expr) -> Choice:
        found: Choice = []
        for (holder, held), (key, keyed) in product(holders, keys):
            choice = holder.at(key) if isinstance(holder, Items) else []
            if holder == Imported("os.environ"):
                choice = sure(unknown(f"${key}"))
            found += either(held & keyed, choice or self._opaque(node), [])
        return found

    def _call(self, node: ast.Call) -> Choice | None:
        arguments = [self._value(argument) for argument in node.args]
        keywords = {keyword.arg or "**": self._value(keyword.value) for keyword in node.keywords}
        if isinstance(node.func, ast.Attribute):
            owners = self._value(node.func.value)
            if not any(isinstance(owner, Imported) for owner, _ in owners):
                return self._method(owners, node.func.attr, arguments)
        callees = self._value(node.func)
        if all(isinstance(callee, Imported) and callee.name.endswith("Extension") for callee, _ in callees):
            return self._extension(dict(zip(_EXTENSION_PARAMETERS, arguments, strict=False)) | keywords)
        callee = callees[0][0] if len(callees) == 1 else None
        if isinstance(callee, ast.FunctionDef) and len(self._names.maps) <= _DEEPEST_CALL:
            return self._inline(callee, arguments, keywords)
        return self._library(callee.name, arguments) if isinstance(callee, Imported) else None

    def _extension(self, arguments: dict[str, Choice]) -> Choice | None:
        for spread in (value for value, _ in arguments.pop("**", []) if isinstance(value, Items)):
            arguments |= {str(entry.key): spread.at(entry.key) for entry in spread.entries}
        if "sources" not in arguments:
            return None
        arguments["sources"] = sure(Items(entries_of(arguments["sources"])))
        self.made.append(Made(arguments, self._when))
        return sure(self.made[-1])

    def _inline(
        self, function: ast.FunctionDef, arguments: list[Choice], keywords: dict[str, Choice]
    ) -> Choice:
        names = [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)]
        defaults = zip(reversed(names), map(self._value, reversed(function.args.defaults)), strict=False)
        bound = dict(defaults) | dict(zip(names, arguments, strict=False)) | keywords
        outer = self._names, self._when, self._returned
        self._names, self._returned = self._names.new_child(bound), []
        self.block(function.body)
        returned = [*self._returned, (None, self._when)]
        self._names, self._when, self._returned = outer
        return returned

    def _library(self, dotted: str, arguments: list[Choice]) -> Choice | None:
        name = dotted.rpartition(".")[2]
        if name in _COPYING:
            return sure(Items(entry for argument in arguments for entry in entries_of(argument)))
        if name == "product" and arguments:
            rows = islice(product(*map(entries_of, arguments)), limits.BUILD_STEPS + 1)
            listed = Items()
            listed.extend(map(_row, rows), ALWAYS)
            return sure(listed)
        if name == "map" and len(arguments) == 2 and arguments[0] == sure(Imported("str")):
            return arguments[1]
        if dotted in ("os.getenv", "os.environ.get") and arguments:
            return _combined(lambda variable: unknown(f"${as_text(variable)}"), arguments[:1])
        if name == "exit":
            self._refuse(self._when)
        elif name == "bool" and arguments:
            return _boolean(truth(arguments[0]))
        return self._on_texts(self._path_functions.get(name), dotted, arguments)

    def _method(self, owners: Choice, name: str, arguments: list[Choice]) -> Choice | None:
        if all(isinstance(owner, Items) for owner, _ in owners):
            return self._change(owners, name, arguments)
        if name in _STRING_METHODS and all(is_known(value) for c in (owners, *arguments) for value, _ in c):
            return self._on_texts(getattr(str, name), name, [owners, *arguments])
        # A string's `join` is not a path's.
        return self._on_texts(
            None if name == "join" else self._path_functions.get(name), name, [owners, *arguments]
        )

    def _on_texts(self, work: Callable[..., object] | None, name: str, given: list[Choice]) -> Choice | None:
        def result(*values: object) -> object:
            with suppress(TypeError, LookupError, ValueError, AttributeError):
                if work:
                    return work(*map(as_text, values))
            return unknown(f"{name}({', '.join(map(shown, values))})")

        return _combined(result, given)

    def _change(self, owners: Choice, method: str, arguments: list[Choice]) -> Choice | None:
        found: Choice = []
        for items, condition in owners:
            assert isinstance(items, Items)
            when = self._when & condition
            match method, arguments:
                case ("append" | "add" | "insert", [*_, value]):
                    items.add(value, when)
                case ("extend", [values]):
                    items.extend(entries_of(values), when)
                case ("remove" | "discard", [value]):
                    items.extend((Entry(None, each, holds, True) for each, holds in value), when)
                case ("items", []):
                    pairs = (Entry(None, _tuple(e.key, e.value), e.condition) for e in items.entries)
                    found.append((Items(pairs), condition))
                case ("copy" | "values", []):
                    found.append(
                        (Items(items.entries, is_mapping=items.is_mapping and method == "copy"), condition)
                    )
                case ("pop" | "clear" | "update", _):
                    items.add(sure(unknown(method)), when)
        return found


def _looped(entry: Entry) -> object:
    """A loop's body would test a pattern as if it were one file, and put back what was taken out."""
    is_plain = not entry.is_removed and not (isinstance(entry.value, str) and "*" in entry.value)
    return entry.value if is_plain else unknown(as_text(entry.value))


def _tuple(*values: object) -> Items:
    return Items(Entry(at, value, ALWAYS) for at, value in enumerate(values))


def _row(entries: tuple[Entry, ...]) -> Entry:
    return Entry(None, _tuple(*map(_looped, entries)), all_of(e.condition for e in entries))


def _boolean(holds: Condition) -> Choice:
    return [(True, holds), (False, ~holds)]


def _combined(work: Callable[..., object], given: list[Choice]) -> Choice | None:
    if prod(map(len, given)) > _MOST_ALTERNATIVES:
        return None
    return [
        (work(*(value for value, _ in chosen)), when)
        for chosen in product(*given)
        if (when := all_of(condition for _, condition in chosen)) is not NEVER
    ]


def _sum(left: Choice, sign: ast.operator, right: Choice) -> Choice | None:
    if any(isinstance(value, Items) for value, _ in (*left, *right)):
        items = Items()
        items.extend((*entries_of(left), *entries_of(right)), ALWAYS)
        return sure(items)
    if not any(isinstance(value, str) for value, _ in left):
        return None
    join: Any = operator.add if isinstance(sign, ast.Add) else posixpath.join
    return _combined(
        lambda first, second: join(as_text(first), as_text(second))[: limits.NAME_CHARS], [left, right]
    )


def _attribute(owner: object, name: str) -> Choice:
    if isinstance(owner, Imported):
        return sure(Imported(f"{owner.name}.{name}"))
    if isinstance(owner, Made):
        return owner.arguments.setdefault(name, sure(Items()))
    if name == "parent" and isinstance(owner, str) and is_known(owner):
        return sure(posixpath.dirname(owner))
    return sure(unknown(f"{shown(owner)}.{name}"))


def _compared(left: object, sign: ast.cmpop, right: object) -> Condition:
    if isinstance(sign, ast.NotEq | ast.IsNot):
        return ~_compared(left, ast.Eq(), right)
    if isinstance(sign, ast.NotIn):
        return ~_compared(left, ast.In(), right)
    if isinstance(sign, ast.In):
        if isinstance(right, Items):
            return any_of(e.condition & _compared(left, ast.Eq(), e.value) for e in entries_of(sure(right)))
        if is_known(left) and is_known(right):
            return constant(as_text(left) in as_text(right))
        return switch(f"{shown(left)} in {shown(right)}")
    if isinstance(sign, _Ordering):
        # Kept as one switch, so that `a < b` and `a >= b` never hold together.
        is_strict = isinstance(sign, ast.Lt | ast.GtE)
        below = switch(f"{shown(left)} {'<' if is_strict else '<='} {shown(right)}")
        return below if isinstance(sign, ast.Lt | ast.LtE) else ~below
    if is_known(left) and is_known(right):
        return constant(left == right)
    left, right = (right, left) if is_known(left) else (left, right)
    return switch(f"{shown(left)}{EQUALS if is_known(right) else ' equals '}{shown(right)}")
