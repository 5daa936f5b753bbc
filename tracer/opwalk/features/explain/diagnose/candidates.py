"""The statements that could have raised a message, by its words or by a failed condition."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import dropwhile, takewhile
from typing import NamedTuple

from rapidfuzz import fuzz

from opwalk.base.diagnosis import Switch
from opwalk.base.explained import Cited, full_name
from opwalk.base.model import Node, NodeKind, Place, lines_in
from opwalk.features.explain.clues import Location
from opwalk.features.explain.diagnose.wording import Fit, Said, fit, squeeze
from opwalk.features.explain.rules import Context
from opwalk.features.explain.sources import File, is_cpp
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.read import _native
from opwalk.read.cpp.lexical import readable
from opwalk.read.raises.sites import LONGEST_CODE, RETURNED, Raise, condition_key, word_pairs, words

_KEYED_CHARS = 700
_DEFINE = re.compile(r"\s*#\s*define\s+(?P<name>\w+)(?P<parameters>\([^)]*)?")
_SPELLED = re.compile(r"[\s,\\]*+#\s*+([^#]*?)[\s\\]*+")
_GENERAL_PURPOSE = 80  # a macro with more uses than this says nothing about which of them raised
_MOST_HOPS = 3
_CLOSE_CONDITION = 80
_OWN_TEXT = 30  # letters that make a text the message's even if nothing is seen to raise it
_BY_CONDITION = Fit(0, is_reworded=False, is_strong=True, values=())


class Candidate(NamedTuple):
    place: Place
    end_line: int
    raised: Raise  # for a macro's use, the statement inside the macro
    function: Node | None
    fit: Fit
    text_in: Cited | None = None

    @property
    def lines(self) -> range:
        return range(self.place.line, self.end_line + 1)


def _keyed(context: Context, keys: Iterable[str]) -> Iterator[tuple[Place, Raise]]:
    for file, numbers in context.store.raises_with(keys).items():
        sites = context.raises(*file)
        yield from ((Place(*file, sites[number].line), sites[number]) for number in numbers)


def switches_labelled(context: Context, label: str) -> list[Place]:
    keyed = _keyed(context, {*word_pairs(label), *words(label)})
    return [place for place, site in keyed if site.is_switch and site.parts[1] == label]


def with_words(context: Context, message: Said, named: Collection[File]) -> list[Candidate]:
    """Close wordings are looked for only if there is no exact one. Any fit counts in a `named` file."""
    start = message.text[:_KEYED_CHARS]
    keyed = [each for each in _keyed(context, {*word_pairs(start), *words(start)}) if not each[1].is_switch]
    exact = [each for each in keyed if squeeze(max(each[1].parts[1::2], key=len)) in message.text]
    found = _fitting(context, exact, message, named)
    best = max((each.fit.letters for each in found if each.fit.is_strong), default=0)
    return found if best > message.first_line / 3 else _fitting(context, keyed, message, named)


def _fitting(
    context: Context, sites: list[tuple[Place, Raise]], message: Said, named: Collection[File]
) -> list[Candidate]:
    fits = [(at, site, fit(site.parts, message, is_built_up=bool(site.kept_in))) for at, site in sites]
    best = max((each.letters for _, _, each in fits if each), default=0)
    found: dict[Place, Candidate] = {}
    for place, site, fitted in fits:
        if fitted and (fitted.letters >= best / 3 or place[:2] in named):
            effective = (_refitted(each, message) for each in _in_effect(context, place, site, fitted))
            for candidate in filter(None, effective):
                known = found.get(candidate.place)
                found[candidate.place] = _joined(known, candidate) if known else candidate
    return list(found.values())


def _refitted(candidate: Candidate, message: Said) -> Candidate | None:
    """At a macro's use, an argument that it prints with `#` is one more fixed text."""
    parts = list(candidate.raised.parts)
    if not candidate.text_in or not any(map(_SPELLED.fullmatch, parts[::2])):
        return candidate
    parts = ["", "", *parts, "", ""]
    for at in reversed(range(2, len(parts) - 2, 2)):
        if spelled := _SPELLED.fullmatch(parts[at]):
            parts[at - 1 : at + 2] = [parts[at - 1] + spelled[1] + parts[at + 1]]
    fitted = fit(parts, message)
    is_spelled = fitted and not fitted.is_reworded and squeeze(parts[1]) in message.text
    return candidate._replace(fit=fitted) if fitted and is_spelled else None


def _joined(first: Candidate, second: Candidate) -> Candidate:
    """One statement may print its own words and those that were put by for it."""
    best = max(first, second, key=lambda each: each.fit.letters)
    if bool(first.text_in) == bool(second.text_in):
        return best
    return best._replace(fit=best.fit._replace(letters=first.fit.letters + second.fit.letters))


def with_condition(context: Context, location: Location) -> list[Candidate]:
    """The condition finds a check even when another release has it on another line, or spelled otherwise."""
    if files := context.files_like(location.file):
        sites = [(Place(*file, site.line), site) for file in files for site in context.raises(*file)]
    else:
        sites = [*_keyed(context, [condition_key(location.condition)])] if not location.file else []
        sites = sites or _around_calls(context, location.condition)
    likeness = [_likeness(context, *each, location.condition) for each in sites]
    best = max(likeness, default=0)
    fitted = _BY_CONDITION._replace(is_reworded=best < 100, is_strong=best == 100 or not location.file)
    closest = [each for each, like in zip(sites, likeness, strict=True) if like == best >= _CLOSE_CONDITION]
    return [candidate for place, site in closest for candidate in _in_effect(context, place, site, fitted)]


def _likeness(context: Context, place: Place, site: Raise, condition: str) -> float:
    """Out of 100. Inside a macro, a parameter stands for any one word."""
    is_cut = len(site.condition) == LONGEST_CODE
    wanted, own = _tokens(condition[:LONGEST_CODE] if is_cut else condition), _tokens(site.condition)
    if len(wanted) == len(own) and (defined := _definition(context, place)):
        parameters = re.findall(r"\w+", defined["parameters"] or "")
        own = [given if token in parameters else token for token, given in zip(own, wanted, strict=True)]
    return fuzz.ratio(wanted, own)


def _tokens(condition: str) -> list[str]:
    return re.findall(r"\w+|\S", condition)


def _around_calls(context: Context, condition: str) -> list[tuple[Place, Raise]]:
    """The checks around each call of a vendor's function."""
    store, name = context.store, condition.partition("(")[0].strip()
    called = [node for node in store.by_name(name) if node.kind == NodeKind.EXTERNAL]
    files = {(edge.tree, edge.file) for node in called for edge in store.in_edges(node.id) if edge.file}
    sites = ((Place(*file, site.line), site) for file in sorted(files) for site in context.raises(*file))
    return [(place, site) for place, site in sites if site.condition.partition("(")[0].strip() == name]


def in_function(context: Context, function: Node, message: Said) -> list[Candidate]:
    """Where other clues name the function, a looser likeness is enough."""
    file, said = (function.tree, function.file or ""), message.text[: message.first_line]
    found = []
    for site in _sites_in(context, function):
        likeness = fuzz.token_set_ratio(words(" ".join(site.parts[1::2])), words(said)) if site.raiser else 0
        if likeness >= _CLOSE_CONDITION - 10:
            fitted = Fit(likeness, is_reworded=True, is_strong=True, values=())
            found.append(Candidate(Place(*file, site.line), site.end_line, site, function, fitted))
    return found


def on_line(context: Context, place: Place, function: Node | None) -> list[Candidate]:
    """The statement that a traceback ends in, whatever its words."""
    sites = (site for site in context.raises(*place[:2]) if site.line == place.line and site.raiser)
    return [Candidate(place, site.end_line, site, function, _BY_CONDITION) for site in sites]


def of_switch(context: Context, switch: Switch) -> Candidate:
    place, last = switch.place, context.statement(switch.place)[1]
    function = next(iter(context.holders(place)), None)
    return Candidate(place, last, Raise(place.line, last, switch.macro.name), function, _BY_CONDITION)


def _sites_in(context: Context, function: Node) -> list[Raise]:
    sites = context.raises(function.tree, function.file or "")
    return [site for site in sites if site.line in lines_in(function)]


def _definition(context: Context, place: Place) -> re.Match[str] | None:
    """Of the macro that holds the line."""
    lines, first = context.lines(place.tree, place.file), place.line - 1
    while first and lines[first - 1].rstrip().endswith("\\"):
        first -= 1
    return _DEFINE.match(lines[first]) if is_cpp(place.file) else None


def _enclosing_macro(context: Context, place: Place) -> str | None:
    return found["name"] if (found := _definition(context, place)) else None


def _in_effect(
    context: Context, place: Place, site: Raise, fitted: Fit, hops: int = _MOST_HOPS
) -> list[Candidate]:
    """Where the words at `place` are raised: there, or where a macro, a variable or a constant is used."""
    macro = _enclosing_macro(context, place)
    function = None if macro else next(iter(context.holders(place)), None)
    here = Candidate(place, site.end_line, site, function, fitted)
    if not hops or not (macro or site.kept_in):
        return [here]
    if macro:
        uses = _uses_of_macro(context, place, macro, site)
    elif function:
        uses = _uses_of_variable(context, function, site)
    else:
        uses = _uses_of_constant(context, place, site.kept_in)
    holder = Cited(macro or (full_name(function) if function else site.kept_in), place, function)
    found = [each for at, use in uses for each in _in_effect(context, at, use, fitted, hops - 1)]
    if found := [each._replace(text_in=holder) for each in found if each.raised.raiser]:
        return found
    return [here] if site.raiser or fitted.letters >= _OWN_TEXT else []


def _mentions(context: Context, place: Place, name: str) -> list[Place]:
    own = [] if place.file.endswith(HEADER_SUFFIXES) else [*context.mentions(name, [place[:2]])]
    return own if len(own) > 1 else [*context.mentions(name)]


def _uses_of_macro(context: Context, place: Place, macro: str, site: Raise) -> list[tuple[Place, Raise]]:
    mentions, uses = _mentions(context, place, macro), []
    for use in mentions if len(mentions) < _GENERAL_PURPOSE else ():
        if _enclosing_macro(context, use) == macro:
            continue
        last = context.statement(use)[1]
        given = _arguments(context, place, context.code_between(use, last).partition(macro)[2])
        spelled = [(part, _SPELLED.fullmatch(part)) for part in site.parts]
        parts = tuple(f"#{given[name[1]]}" if name and name[1] in given else part for part, name in spelled)
        condition = "".join(given.get(piece, piece) for piece in re.split(r"(\w+)", site.condition))
        # A macro that tests a status says less than the call that it is given.
        if len(_tokens(site.condition)) <= 3 and "(" in (first := next(iter(given.values()), "")):
            condition = first
        uses.append((use, Raise(use.line, last, site.raiser or macro, condition, parts)))
    return uses


def _arguments(context: Context, inside: Place, code: str) -> dict[str, str]:
    """For each parameter of the macro around a place, what is given for it at the start of `code`."""
    defined, code = _definition(context, inside), code.lstrip()
    if not defined or not defined["parameters"] or not code.startswith("("):
        return {}
    names = re.findall(r"\w+", defined["parameters"])
    given = [
        readable(each) for each in _native.split_commas(code[1 : _native.closing(code, 0)], angles=False)
    ]
    return dict(zip(names, given, strict=False)) | {"__VA_ARGS__": ", ".join(given[len(names) :])}


def _prints(site: Raise, name: str) -> bool:
    return any(name in re.findall(r"\w+", code) for code in site.parts[::2])


def _uses_of_variable(context: Context, function: Node, kept: Raise) -> list[tuple[Place, Raise]]:
    """The statements that print it before it is given other words, or else those that print the result."""
    later = [site for site in _sites_in(context, function) if site.line > kept.line]
    others = [*dropwhile(lambda site: site.kept_in == kept.kept_in, later)]
    printing = [s for s in takewhile(lambda s: s.kept_in != kept.kept_in, others) if _prints(s, kept.kept_in)]
    printing = printing or [s for s in others if s.kept_in != kept.kept_in and _prints(s, kept.kept_in)][:1]
    if printing := [site for site in printing if site.kept_in != RETURNED]:
        return [(Place(function.tree, function.file or "", site.line), site) for site in printing]
    return [
        (Place(edge.tree, edge.file, site.line), site)
        for edge in context.store.in_edges(function.id)[:_GENERAL_PURPOSE]
        if edge.file
        for site in context.raises(edge.tree, edge.file)
        if site.line <= (edge.line or 0) <= site.end_line and _prints(site, function.name.rpartition(".")[2])
    ]


def _uses_of_constant(context: Context, place: Place, name: str) -> list[tuple[Place, Raise]]:
    files = {use[:2] for use in _mentions(context, place, name)} if is_cpp(place.file) else {place[:2]}
    sites = ((Place(*file, site.line), site) for file in sorted(files) for site in context.raises(*file))
    return [(at, site) for at, site in sites if _prints(site, name)]
