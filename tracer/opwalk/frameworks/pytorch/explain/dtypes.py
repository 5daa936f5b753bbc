"""`"name" not implemented for 'Long'`: the dtype switch of that name, and the types it allows."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.model import Place
from opwalk.features.explain.entries import full_name, more, node_entry
from opwalk.features.explain.raising import Raiser, raisers
from opwalk.features.explain.reach import reach_section
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import is_cpp, line_at
from opwalk.frameworks.pytorch.explain.operators import schemas
from opwalk.link.symbols import operator_id
from opwalk.read import _native
from opwalk.read.cpp.directives import negate, read_directives
from opwalk.read.cpp.lexical import mask_string

_SWITCH = re.compile(r"\b(\w*DISPATCH\w*)\s*\(")
_MACRO = re.compile(r"\b(?=\w*(?:DISPATCH|TYPES))_?[A-Z][A-Z0-9_]{5,}\b")
_DTYPE = re.compile(r"(?:\bScalarType::|\bk)([A-Z]\w*)\b(?!\s*[(<])")
_MOST_SWITCHES = 4
Conditions = tuple[str, ...]  # of the `#if`s around a line
_directives = lru_cache(maxsize=8)(read_directives)


class Case(NamedTuple):
    dtype: str
    conditions: Conditions = ()


class Arm(NamedTuple):
    """One definition of a macro."""

    place: Place
    body: str
    conditions: Conditions


class Switch(NamedTuple):
    macro: str
    place: Place
    cases: tuple[Case, ...]


def _without_bodies(code: str) -> str:
    while (start := code.find("{")) >= 0:
        end = _native.closing(code, start)
        code = code[:start] + ("\n" * code.count("\n", start, end) + code[end + 1 :] if end > 0 else "")
    return code


def _conditions(context: Context, place: Place) -> Conditions:
    return _directives(context.code(place.tree, place.file)).conditions_at(place.line)


def _note(conditions: Conditions) -> str:
    parts = [f"({part})" if "||" in part and len(conditions) > 1 else part for part in conditions]
    return f"#if {' && '.join(parts)}" if parts else ""


def _arms(context: Context, macro: str, user: Place, held: Conditions) -> list[Arm]:
    """The definitions that `held` leaves open, with what sets each apart. The user's file comes first."""
    pattern = re.compile(rf"^ *# *define +{macro}\b((?:.*\\\n)*.*)", re.M)
    headers = [(t, s.path) for s in context.store.symbols.macros(macro) for t in context.trees_with(s.path)]
    for tree, path in ((user.tree, user.file), *headers):
        code, arms = context.code(tree, path), dict[Conditions, Arm]()
        for found in pattern.finditer(code):
            place = Place(tree, path, line_at(code, found.start()))
            conditions = _conditions(context, place)
            is_ruled_out = any(a == negate(b) or b == negate(a) for a in conditions for b in held)
            is_too_late = conditions in arms and path == user.file and place.line > user.line
            if not is_ruled_out and not is_too_late and "0" not in conditions:
                arms[conditions] = Arm(place, _without_bodies(found[1]), conditions)
        if arms:
            known = {*held, *set.intersection(*map(set, arms))}
            return [
                a._replace(conditions=tuple(c for c in a.conditions if c not in known)) for a in arms.values()
            ]
    return []


def _cases(
    context: Context, code: str, user: Place, held: Conditions, outer: tuple[str, ...]
) -> Iterator[Case]:
    """A dtype that every arm of a macro lists needs no condition. `outer` are the macros being expanded."""
    for macro in dict.fromkeys(_MACRO.findall(code)):
        arms, inner = [] if macro in outer else _arms(context, macro, user, held), (*outer, macro)
        each = [[*_cases(context, arm.body, user, held + arm.conditions, inner)] for arm in arms]
        for arm, cases in zip(arms, each, strict=True):
            for case in cases:
                is_common = all(case in other for other in each)
                yield case if is_common else Case(case.dtype, arm.conditions + case.conditions)
    yield from map(Case, _DTYPE.findall(code))


def _switches(context: Context, tree: int, path: str, label: re.Pattern[str]) -> Iterator[Switch]:
    """Those that have `label` among their own arguments."""
    code = context.code(tree, path)
    for found in _SWITCH.finditer(code):
        call = _without_bodies(code[found.start() : _native.closing(code, found.end() - 1)])
        arguments = _native.split_commas(call.partition("(")[2], angles=False)
        if any(label.search(argument) and not _SWITCH.search(argument) for argument in arguments):
            place = Place(tree, path, line_at(code, found.start()))
            around, parts = _conditions(context, place), dict[Conditions, str]()
            for number, line in enumerate(call.split("\n"), place.line):  # an argument may have its own `#if`
                held = _conditions(context, place._replace(line=number))
                parts[held] = f"{parts.get(held, '')}\n{line}"
            cases = dict.fromkeys(
                Case(case.dtype, held[len(around) :] + case.conditions)
                for held, part in parts.items()
                for case in _cases(context, part, place, held, ())
            )
            if kept := [case for case in cases if not case.conditions or Case(case.dtype) not in cases]:
                yield Switch(found[1], place, tuple(kept))


def _switch_entries(context: Context, switch: Switch, name: str, users: list[Raiser]) -> Iterator[Entry]:
    held = _conditions(context, switch.place)
    place, node = (users[0].place, users[0].node) if users else (switch.place, None)
    yield Entry(full_name(node) if node else name, _note(held), place, node)
    arms = _arms(context, switch.macro, switch.place, held)
    cited = [Entry(switch.macro, _note(arm.conditions), arm.place, depth=1) for arm in arms]
    yield from cited or [Entry(switch.macro, depth=1)]
    for conditions in sorted(dict.fromkeys(case.conditions for case in switch.cases), key=bool):
        dtypes = [case.dtype for case in switch.cases if case.conditions == conditions]
        yield Entry(f"allows {', '.join(dtypes)}", _note(conditions), depth=1)


def _find(context: Context, name: str) -> tuple[list[Switch], str]:
    """The switches, and the macro argument that their name is pasted from, if it is."""
    literal = re.escape(mask_string(name))
    files = [file for file in context.holding([f'"{name}"']) if is_cpp(file[1])]
    found = [switch for file in files for switch in _switches(context, *file, re.compile(literal))]
    for file in [] if found else files:
        # `constexpr char name[] = "..."`, or a string that is handed to a helper in the same file.
        constants = re.findall(rf"(\w+)\s*(?:\[\])?\s*=\s*{literal}", context.code(*file))
        for constant in constants:
            found += _switches(context, *file, re.compile(rf"^\s*{constant}\s*$"))
    for cut in [] if found else [at for at, character in enumerate(name) if character == "_" and at]:
        pasted = re.compile(rf"#\s*\w+\s*{re.escape(mask_string(name[cut:]))}")
        files = [file for file in context.holding([f'"{name[cut:]}"']) if is_cpp(file[1])]
        if found := [switch for file in files for switch in _switches(context, *file, pasted)]:
            return found, name[:cut]
    return found, ""


def explain_missing_dtype(context: Context, name: str, dtype: str) -> Explanation | None:
    switches, argument = _find(context, name)
    users = {
        s: [r for r in raisers(context, s.place) if _passes(context, r.place, argument)] for s in switches
    }
    switches = [switch for switch in switches if users[switch] or not argument]
    if not switches:
        return _generated_switch(context, name, dtype) or _indirect_switch(context, name, dtype)
    refusing = [switch for switch in switches if Case(dtype) not in switch.cases]
    # Where a function has a switch for half precision and another for the rest, the wider one is meant.
    switches = sorted(refusing or switches, key=lambda s: context.device(s.place.file) not in (None, "cpu"))
    switches.sort(key=lambda switch: len(switch.cases) <= 2)
    entries = [e for s in switches[:_MOST_SWITCHES] for e in _switch_entries(context, s, name, users[s])]
    entries += more(len(switches), _MOST_SWITCHES)
    summary = f'the dtype switch "{name}" has no case for {dtype}'
    if not refusing:
        summary = f'in this tree the dtype switch "{name}" allows {dtype}; the error is from another version'
    elif builds := [_note(case.conditions) for case in switches[0].cases if case.dtype == dtype]:
        summary = f'the dtype switch "{name}" has a case for {dtype} only {" or ".join(builds)}'
    nodes = [user.node for user in users[switches[0]]]
    reach = [reach_section(context, nodes)] if nodes else []
    return Explanation(ExplanationKind.ERROR, summary, (Section("Dtype switch", tuple(entries)), *reach))


def _passes(context: Context, use: Place, argument: str) -> bool:
    return not argument or bool(re.search(rf"\b{re.escape(argument)}\b", context.code_between(use, use.line)))


def _generated_switch(context: Context, name: str, dtype: str) -> Explanation | None:
    """A ufunc's switch is written by the generator, from the types that its schema entry lists."""
    stem = re.sub(r"^ufunc_|_(stub|CUDA|CPU)$", "", name)
    for place, operator in schemas(context):
        if operator.ufunc and operator.schema.name == stem:
            node = context.store.node(operator_id(operator.schema.qualified))
            lines = context.quote(place, operator.end_line, most=40, depth=1)
            loops = [line for line in lines if re.search(rf": {stem} \(|ufunc", line.text)]
            entries = (node_entry(node, "the generator writes its switch from these types"), *loops)
            summary = f'the generated dtype switch "{name}" has no case for {dtype}'
            sections = (Section("Dtype switch", entries), reach_section(context, [node]))
            return Explanation(ExplanationKind.ERROR, summary, sections)
    return None


def _indirect_switch(context: Context, name: str, dtype: str) -> Explanation | None:
    """The name reaches its switch in a variable; all that is sure is where the name is written."""
    places = [place for place, _ in context.lines_with(f'"{name}"') if is_cpp(place.file)]
    found = [raiser for place in places for raiser in raisers(context, place)][:_MOST_SWITCHES]
    if not found:
        return None
    entries = [entry for r in found for entry in (node_entry(r.node), *context.quote(r.place, depth=1))]
    summary = f'"{name}" is written here, but the switch that refuses {dtype} under that name was not found'
    sections = (Section("Named at", tuple(entries)), reach_section(context, [found[0].node]))
    return Explanation(ExplanationKind.ERROR, summary, sections)
