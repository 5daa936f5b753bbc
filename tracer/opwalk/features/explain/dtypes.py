"""`"name" not implemented for 'Long'`: the dtype switch of that name, and the types it allows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from opwalk.base.model import Place
from opwalk.features.explain.model import Entry, Explanation, Section, full_name, more, node_entry, place_of
from opwalk.features.explain.raising import raisers
from opwalk.features.explain.reach import reach_section
from opwalk.features.explain.sources import Sources, is_cpp, line_at
from opwalk.frameworks.pytorch.devices import device_of_file
from opwalk.link.symbols import operator_id
from opwalk.read._native import closing, split_commas
from opwalk.read.cpp.lexical import mask_string

_SWITCH = re.compile(r"\b(\w*DISPATCH\w*)\s*\(")
_MACRO = re.compile(r"\b_?[A-Z][A-Z0-9_]{5,}\b")
_DTYPE = re.compile(r"(?:\bScalarType::|\bk)([A-Z]\w*)\b(?!\s*[(<])")
_MOST_SWITCHES = 4


class Switch(NamedTuple):
    macro: str
    place: Place
    allowed: tuple[str, ...]
    definition: Place | None


def _without_bodies(code: str) -> str:
    while (start := code.find("{")) >= 0:
        end = closing(code, start)
        code = code[:start] + (code[end + 1 :] if end > 0 else "")
    return code


def _definition(sources: Sources, macro: str, user: Place) -> tuple[Place, str] | None:
    """The user's own file comes first. Of several `#if` arms, the first is taken."""
    pattern = re.compile(rf"^ *# *define +{macro}\b((?:.*\\\n)*.*)", re.M)
    headers = [(t, s.path) for s in sources.store.symbols.macros(macro) for t in sources.trees_with(s.path)]
    for tree, path in ((user.tree, user.file), *headers):
        code = sources.code(tree, path)
        if found := pattern.search(code):
            return Place(tree, path, line_at(code, found.start())), found[1]
    return None


def _allowed(sources: Sources, code: str, user: Place, seen: set[str]) -> Iterator[str]:
    for macro in _MACRO.findall(code):
        if macro not in seen and re.search("DISPATCH|TYPES", macro):
            seen.add(macro)
            if found := _definition(sources, macro, user):
                yield from _allowed(sources, _without_bodies(found[1]), user, seen)
    yield from _DTYPE.findall(code)


def _switches(sources: Sources, tree: int, path: str, label: re.Pattern[str]) -> Iterator[Switch]:
    """Those that have `label` among their own arguments."""
    code = sources.code(tree, path)
    for found in _SWITCH.finditer(code):
        call = _without_bodies(code[found.start() : closing(code, found.end() - 1)])
        arguments = split_commas(call.partition("(")[2], angles=False)
        if any(label.search(argument) and not _SWITCH.search(argument) for argument in arguments):
            place = Place(tree, path, line_at(code, found.start()))
            allowed = tuple(dict.fromkeys(_allowed(sources, call, place, set())))
            definition = _definition(sources, found[1], place)
            if allowed:
                yield Switch(found[1], place, allowed, definition and definition[0])


def _find(sources: Sources, name: str) -> tuple[list[Switch], str]:
    """The switches, and the macro argument that their name is pasted from, if it is."""
    literal = re.escape(mask_string(name))
    files = [file for file in sources.holding([f'"{name}"']) if is_cpp(file[1])]
    found = [switch for file in files for switch in _switches(sources, *file, re.compile(literal))]
    for file in [] if found else files:
        # `constexpr char name[] = "..."`, or a string that is handed to a helper in the same file.
        constants = re.findall(rf"(\w+)\s*(?:\[\])?\s*=\s*{literal}", sources.code(*file))
        for constant in constants:
            found += _switches(sources, *file, re.compile(rf"^\s*{constant}\s*$"))
    for cut in [] if found else [at for at, character in enumerate(name) if character == "_" and at]:
        pasted = re.compile(rf"#\s*\w+\s*{re.escape(mask_string(name[cut:]))}")
        files = [file for file in sources.holding([f'"{name[cut:]}"']) if is_cpp(file[1])]
        if found := [switch for file in files for switch in _switches(sources, *file, pasted)]:
            return found, name[:cut]
    return found, ""


def explain_missing_dtype(sources: Sources, name: str, dtype: str) -> Explanation | None:
    switches, argument = _find(sources, name)
    sites = [
        (
            switch,
            [r for r in raisers(sources, switch.place) if not argument or _passes(sources, r[0], argument)],
        )
        for switch in switches
    ]
    sites = [site for site in sites if site[1] or not argument]
    if not sites:
        return _generated_switch(sources, name, dtype) or _indirect_switch(sources, name, dtype)
    refusing = [site for site in sites if dtype not in site[0].allowed]
    sites = sorted(
        refusing or sites, key=lambda site: device_of_file(site[0].place.file) not in (None, "cpu")
    )
    # Where a function has a switch for half precision and another for the rest, the wider one is meant.
    sites.sort(key=lambda site: len(site[0].allowed) <= 2)
    entries = []
    for switch, found in sites[:_MOST_SWITCHES]:
        place, node = (found[0][0], found[0][1]) if found else (switch.place, None)
        entries.append(Entry(full_name(node) if node else name, "", place, node))
        entries.append(Entry(switch.macro, "", switch.definition, depth=1))
        entries.append(Entry(f"allows {', '.join(switch.allowed)}", depth=1))
    entries += more(len(sites), _MOST_SWITCHES)
    nodes = [node for _, node, _ in sites[0][1]]
    summary = f'the dtype switch "{name}" has no case for {dtype}'
    if not refusing:
        summary = f'in this tree the dtype switch "{name}" allows {dtype}; the error is from another version'
    reach = [reach_section(sources.store, nodes)] if nodes else []
    return Explanation("error", summary, (Section("Dtype switch", tuple(entries)), *reach))


def _passes(sources: Sources, use: Place, argument: str) -> bool:
    return re.search(rf"\b{re.escape(argument)}\b", sources.code_between(use, use.line)) is not None


def _generated_switch(sources: Sources, name: str, dtype: str) -> Explanation | None:
    """A ufunc's switch is written by the generator, from the types that its schema entry lists."""
    stem = re.sub(r"^ufunc_|_(stub|CUDA|CPU)$", "", name)
    for tree, path in sources.files:
        for operator in sources.facts(tree, path).operators if path.endswith(".yaml") else ():
            if operator.ufunc and operator.schema.name == stem:
                node = sources.store.node(operator_id(operator.schema.qualified))
                lines = sources.quote(Place(tree, path, operator.line), operator.end_line, most=40, depth=1)
                loops = [line for line in lines if re.search(rf": {stem} \(|ufunc", line.text)]
                entries = (node_entry(node, "the generator writes its switch from these types"), *loops)
                summary = f'the generated dtype switch "{name}" has no case for {dtype}'
                sections = (Section("Dtype switch", entries), reach_section(sources.store, [node]))
                return Explanation("error", summary, sections)
    return None


def _indirect_switch(sources: Sources, name: str, dtype: str) -> Explanation | None:
    """The name reaches its switch in a variable; all that is sure is where the name is written."""
    found = [
        raiser
        for tree, path in sources.holding([f'"{name}"'])
        if is_cpp(path)
        for number, line in enumerate(sources.lines(tree, path), 1)
        if f'"{name}"' in line
        for raiser in raisers(sources, Place(tree, path, number))
    ][:_MOST_SWITCHES]
    if not found:
        return None
    entries = [
        entry
        for place, node, _ in found
        for entry in (Entry(full_name(node), "", place_of(node), node), *sources.quote(place, depth=1))
    ]
    summary = f'"{name}" is written here, but the switch that refuses {dtype} under that name was not found'
    sections = (Section("Named at", tuple(entries)), reach_section(sources.store, [found[0][1]]))
    return Explanation("error", summary, sections)
