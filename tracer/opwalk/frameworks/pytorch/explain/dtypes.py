"""`"name" not implemented for 'Long'`: the dtype switch of that name, and the types it allows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

from opwalk.base.diagnosis import MissingDtype, Switch
from opwalk.base.explained import Cited, Formula
from opwalk.base.model import EdgeKind, Node, NodeKind, Place, lines_in
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.call import ready
from opwalk.evaluate.cpp.library import File
from opwalk.evaluate.rules import Use
from opwalk.evaluate.stack import deep_stack
from opwalk.evaluate.state import Frame
from opwalk.evaluate.visits import Visit
from opwalk.features.explain.diagnose.candidates import switches_labelled
from opwalk.features.explain.rules import Context, Known
from opwalk.features.explain.sources import is_cpp
from opwalk.features.walks import all_parts
from opwalk.frameworks.pytorch.evaluate import macros
from opwalk.frameworks.pytorch.evaluate.rules import TorchMachine
from opwalk.frameworks.pytorch.evaluate.values import DTYPES
from opwalk.frameworks.pytorch.explain.operators import schemas
from opwalk.link.symbols import operator_id
from opwalk.read.cpp.directives import read_directives
from opwalk.read.facts import Macro
from opwalk.store.graph import Store
from opwalk.syntax import tree as t

_MOST_FUNCTIONS, _MOST_FLAGS = 40, 4
_FLAG = re.compile(r"defined ?\(? ?(\w+)")


class _Build(TorchMachine):
    """The assumed build, with some macros defined or undefined besides."""

    def __init__(self, store: Store, device: str, flags: Mapping[str, bool] = {}) -> None:
        super().__init__(store, device, {})
        self._flags = flags
        ready(self)

    def build_macro(self, name: str) -> Macro | bool | None:
        return (self._flags[name] and Macro(None, "1")) if name in self._flags else super().build_macro(name)

    @deep_stack()
    def switches(self, function: Node) -> list[Switch]:
        library = self.cpp.library
        if not function.file or not library.is_built(function):
            return []
        home = library.home(function.file, function.qualified.rpartition("::")[0])
        use = Use(self, Frame(self.cpp, Visit(function, EdgeKind.CALL, None), home))
        calls = [part for part in all_parts(library.body(function)) if isinstance(part, t.Call)]
        found = []
        for call in filter(macros.is_dtype_switch, calls):
            label, allowed = macros.offered(use, call)
            label = label or _constant_among(home.file, call.arguments)
            dtypes = allowed and (*(name for name in DTYPES if name in allowed), *sorted(allowed - {*DTYPES}))
            macro = Cited(call.callee.text, self._definition(home.file, call.callee.text))
            found.append(Switch(macro, Place(home.tree, home.path, call.line), label, dtypes or None))
        return found

    def _definition(self, user: File, macro: str) -> Place | None:
        headers = [self.cpp.library.file(symbol.path) for symbol in self.store.symbols.macros(macro)]
        defining = re.compile(rf" *# *define +{macro}\b")
        for file in (user, *headers):
            for number, line in enumerate(file.lines, 1):
                if macro in line and defining.match(line):
                    return Place(file.tree, file.path, number)
        return None


def _constant_among(file: File, arguments: Sequence[t.Syntax]) -> str | None:
    """The evaluator takes `char name[] = "..."` for a list."""
    names = {argument.name for argument in arguments if isinstance(argument, t.Name)}
    declared = (file.built.variable(v.name, v.line) for v in file.facts.variables if v.name in names)
    values = (each.value.value for each in declared if each and isinstance(each.value, t.Constant))
    return next((value for value in values if isinstance(value, str)), None)


def _functions(context: Context, label: str) -> list[Node]:
    """A label may also be a constant, or be pasted together by a macro from a name and its last words."""
    if places := switches_labelled(context, label):
        return list(dict.fromkeys(node for place in places for node in context.holders(place)))
    for cut in [0, *(at for at, character in enumerate(label) if character == "_" and at)]:
        files = [file for file in context.holding([f'"{label[cut:]}"']) if is_cpp(file[1])]
        nodes = [
            node for _, path in files for node in context.in_file(path) if node.traits & NodeTrait.COMPUTES
        ]
        stem = max(label[: cut or None].split("_"), key=len)
        named = [node for node in nodes if node.kind == NodeKind.FUNCTION and stem in node.name]
        if found := named or ([] if cut else nodes):
            return found
    return []


def _flags(context: Context, function: Node) -> list[str]:
    """The macros tested by the `#if`s around the function, inside it, and around the file's own switches."""
    file = (function.tree, function.file or "")
    code = context.code(*file)
    lines = [*lines_in(function)]
    lines += [
        number
        for number, line in enumerate(code.split("\n"), 1)
        if re.match(r" *# *define \w*DISPATCH", line)
    ]
    conditions = read_directives(code).conditions_at
    flags = (flag for line in lines for condition in conditions(line) for flag in _FLAG.findall(condition))
    return list(dict.fromkeys(flags))[:_MOST_FLAGS]


def _labelled(context: Context, build: _Build, function: Node, label: str) -> Iterator[Switch]:
    """Each with what more it allows in the builds that differ by one macro."""
    usual = [switch for switch in build.switches(function) if switch.label == label]
    others: dict[Place, list[tuple[str, bool, tuple[str, ...]]]] = {}
    found = {switch.place: switch for switch in usual}
    is_written = usual or f'"{label}"' in "".join(context.lines(function.tree, function.file or ""))
    for flag in _flags(context, function) if is_written else ():
        is_defined = not build.cpp.library.macro(flag)
        for other in _Build(context.store, build.device, {flag: is_defined}).switches(function):
            known = found.setdefault(other.place, other._replace(dtypes=())) if other.label == label else None
            if known and other.dtypes and known.dtypes is not None and {*other.dtypes} - {*known.dtypes}:
                others.setdefault(other.place, []).append((flag, is_defined, other.dtypes))
    return (switch._replace(other_builds=tuple(others.get(place, ()))) for place, switch in found.items())


def missing_dtype(context: Context, label: str, dtype: str) -> Known:
    cause, build_for = MissingDtype(label, dtype), cache(partial(_Build, context.store))
    switches: list[Switch] = []
    for function in _functions(context, label)[:_MOST_FUNCTIONS]:
        device = context.device(function.file) or "cpu"
        switches += _labelled(context, build_for(device), function, label)
    # The index also knows switches of an extension's own making, which the evaluator does not.
    switches = switches or [
        _unevaluated(context, place, label) for place in switches_labelled(context, label)
    ]
    if not switches and (generated := _generated(context, label)):
        return Known(cause._replace(generated=generated), [generated.node], ())
    refusing = [switch for switch in switches if dtype not in (switch.dtypes or ())]
    # A switch for half precision alone stands behind a test of the dtype.
    wide = [switch for switch in refusing if switch.dtypes is None or len(switch.dtypes) > 2]
    return Known(cause, (), wide or refusing or switches)


def _unevaluated(context: Context, place: Place, label: str) -> Switch:
    macro = next(site.raiser for site in context.raises(*place[:2]) if site.line == place.line)
    return Switch(Cited(macro), place, label, None)


def _generated(context: Context, label: str) -> Formula | None:
    """A ufunc's switch is written by the generator, from the types that its schema entry lists."""
    stem = re.sub(r"^ufunc_|_(stub|CUDA|CPU)$", "", label)
    for place, operator in schemas(context):
        if operator.ufunc and operator.schema.name == stem:
            lines = context.lines(*place[:2])[place.line - 1 : operator.end_line]
            loops = [
                number
                for number, line in enumerate(lines, place.line)
                if re.search(rf": {stem} \(|ufunc", line)
            ]
            node = context.store.node(operator_id(operator.schema.qualified))
            return Formula(node, context.quote(place._replace(line=loops[0]), loops[-1]) if loops else None)
    return None
