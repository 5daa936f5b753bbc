"""Follows a setup.py without running it. Each test that cannot be decided becomes a switch."""

import ast
import posixpath
from collections import ChainMap
from itertools import islice, product

from opwalk.base import limits
from opwalk.base.logic import (
    ALWAYS,
    NEVER,
    Condition,
    all_of,
    any_of,
    switch,
)
from opwalk.read.builds.facts import unknown
from opwalk.read.builds.setup_operations import (
    MOST_ALTERNATIVES,
    added,
    attribute,
    boolean,
    combined,
    compared,
    container_method,
    looped,
    on_texts,
    row,
)
from opwalk.read.builds.setup_values import (
    Choice,
    Imported,
    Items,
    Made,
    as_text,
    either,
    entries_of,
    is_known,
    path_functions,
    sure,
    truth,
)

_EXTENSION_PARAMETERS = ("name", "sources", "include_dirs", "define_macros")
_COPYING = frozenset({"list", "tuple", "set", "sorted", "reversed", "copy", "deepcopy", "chain"})
_STRING_METHODS = frozenset({"format", "replace", "startswith", "endswith", "lower", "upper", "strip"})
_DEEPEST_CALL = 6


class Script:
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
            self._assign(target, sure(looped(entry)))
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
                self._names[name] = choice if len(choice) <= MOST_ALTERNATIVES else sure(unknown(name))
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
            container_method(holders, self._when, "extend", [self._value(node.value)])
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
                return combined(lambda *texts: "".join(map(as_text, texts)), [*map(self._value, parts)])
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
                return boolean(~truth(self._value(operand)))
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                pairs = product(self._value(left), self._value(right))
                return boolean(any_of(x & y & compared(a, comparison, b) for (a, x), (b, y) in pairs))
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as arithmetic, right=right):
                return added(self._value(left), arithmetic, self._value(right))
            case ast.Subscript(value=holder, slice=key):
                return self._item(self._value(holder), self._value(key), node)
            case ast.Attribute(value=holder, attr=name):
                owners = self._value(holder)
                return [pair for owner, when in owners for pair in either(when, attribute(owner, name), [])]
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
                items.entries[count:] = [each._replace(is_removed=True) for each in items.entries[count:]]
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
            listed.extend(map(row, rows), ALWAYS)
            return sure(listed)
        if name == "map" and len(arguments) == 2 and arguments[0] == sure(Imported("str")):
            return arguments[1]
        if dotted in ("os.getenv", "os.environ.get") and arguments:
            return combined(lambda variable: unknown(f"${as_text(variable)}"), arguments[:1])
        if name == "exit":
            self._refuse(self._when)
        elif name == "bool" and arguments:
            return boolean(truth(arguments[0]))
        return on_texts(self._path_functions.get(name), dotted, arguments)

    def _method(self, owners: Choice, name: str, arguments: list[Choice]) -> Choice | None:
        if all(isinstance(owner, Items) for owner, _ in owners):
            return container_method(owners, self._when, name, arguments)
        if name in _STRING_METHODS and all(is_known(value) for c in (owners, *arguments) for value, _ in c):
            return on_texts(getattr(str, name), name, [owners, *arguments])
        # A string's `join` is not a path's.
        return on_texts(
            None if name == "join" else self._path_functions.get(name), name, [owners, *arguments]
        )
