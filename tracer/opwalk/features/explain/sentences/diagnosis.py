"""A diagnosis in words. It leads with the user's line and the cause."""

import re
from collections.abc import Iterator, Sequence

from opwalk.base.diagnosis import Diagnosis, Fold, Frame, Hidden, MissingDtype, Site, SymptomKind
from opwalk.base.explained import Derivative, Name, Operator, Symbol, citation, full_name
from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.text import shorten
from opwalk.features.explain.sentences.causes import cause_words, switch_entries, symptom_words
from opwalk.features.explain.sentences.code import definitions, in_brief
from opwalk.features.explain.sentences.entries import (
    entry,
    formula_entries,
    listed,
    quoted,
    reach_section,
    some,
)

_LONGEST_CODE = 110
_MOST_CALLERS, _MOST_FRAMES = 3, 40
_HIDDEN = {Hidden.FOREIGN: "outside the tree", Hidden.SURPLUS: "more"}
_LACKS_SOURCE = "a wheel lacks the C++ source; `opwalk source get` fetches it"


def diagnosis_words(found: Diagnosis) -> Explanation:
    meaning, advice = symptom_words(found.symptom) if found.symptom else ("", "")
    cause, about_cause = cause_words(found.cause, found.sites) if found.cause else ("", Section(""))
    is_symptom = found.symptom and found.symptom.kind in (SymptomKind.WATCHDOG, SymptomKind.HANDLE)
    lead = cause + _switch_place(found) if cause else "" if is_symptom else _lead(found)
    summary = [_users_line(found), lead, meaning]
    sections = (
        about_cause,
        *_site_sections(found, "Reported at" if is_symptom else "Raised at"),
        Section("Route" if found.call else "Likeliest route", graph=found.route),
        Section("Named in the message", tuple(line for name in found.named for line in _named(name))),
        reach_section(found.reach if any(found.reach or ()) else None),
        Section("Python frames", _frames(found.python_frames) if _shows_python(found) else ()),
        Section("C++ frames", _frames(found.native_frames)),
        Section("Next", tuple(map(Entry, filter(None, [advice, *_next_steps(found)])))),
    )
    has_stack = found.native_frames or found.python_frames
    kind = ExplanationKind.BACKTRACE if has_stack else ExplanationKind.ERROR
    return Explanation(kind, "\n".join(filter(None, summary)), sections)


def _users_line(found: Diagnosis) -> str:
    if (frame := found.user_frame) is None:
        return ""
    noticed = "noticed at " * bool(found.symptom and found.symptom.kind != SymptomKind.LIBRARY)
    return (
        f"{noticed}{frame.file}:{frame.line}: {shorten(frame.code, _LONGEST_CODE) or f'in {frame.function}'}"
    )


def _shows_python(found: Diagnosis) -> bool:
    return found.python_frames != (found.user_frame,)


def _switch_place(found: Diagnosis) -> str:
    switch = found.sites[0].switch if found.is_sure else None
    is_placed = (
        switch and isinstance(found.cause, MissingDtype) and found.cause.dtype not in (switch.dtypes or ())
    )
    return f"\nraised at {found.sites[0].quote.place}" if is_placed else ""


def _failure(site: Site, verb: str) -> str:
    """The condition, with the values that the message printed."""
    test = site.needs or _branch(site.under)
    tested = [
        (code, value)
        for code, value in site.values
        if re.search(rf"(?<![\w.]){re.escape(code)}(?![\w[])", test)
    ]
    values = ", ".join(f"{code} = {value}" for code, value in tested or site.values)
    values = f" ({shorten(values, 2 * _LONGEST_CODE)})" if values else ""
    if site.library:
        return f"fails in its call of {site.needs.partition('(')[0]} ({site.library})"
    if site.needs:
        return f"needs {shorten(site.needs, _LONGEST_CODE)}{values}"
    return f"{verb} when {shorten(test, _LONGEST_CODE)}{values}" if test else f"{verb}{values}"


def _branch(under: Sequence[str]) -> str:
    """The innermost test may only choose the wording, so those around it come too, as far as they fit."""
    tests = [*(test for test in under[:-1] if not test.startswith(("!(", "not ("))), *under[-1:]]
    while len(tests) > 1:
        joined = " and ".join(f"({test})" if re.search(r"\|\|| or ", test) else test for test in tests)
        if len(joined) <= _LONGEST_CODE:
            return joined
        del tests[0]
    return "".join(tests)


def _lead(found: Diagnosis) -> str:
    if not found.sites:
        return _without_site(found)
    site, count = found.sites[0], len(found.sites) + found.more_sites
    subject = found.operator or site.function
    who = full_name(subject) if subject else "it"
    failure = _failure(site, "warns" if found.exception.endswith("Warning") else "fails")
    if site.is_reworded:
        return (
            f"not spelled this way here; the closest wording is at {site.quote.place}\nthere, {who} {failure}"
        )
    if count == 1:
        return f"{who} {failure}\n{'raised at' if found.is_sure else 'its words are at'} {site.quote.place}"
    if (found.route and not found.more_sites) or len(found.sites) == 1:
        return f"{who} {failure}\nlikeliest at {site.quote.place}, of {count} sites that can raise this"
    under = f" under {found.operator.qualified}" if found.operator else ""
    return f"{count} sites{under} can raise this, and the paste does not say which"


def _without_site(found: Diagnosis) -> str:
    if found.symptom:
        return ""
    frames = [each for each in (*found.native_frames, *found.python_frames[::-1]) if isinstance(each, Frame)]
    placed = next((frame for frame in frames if frame.place), None)
    under = f", under {found.operator.qualified}" if found.operator else ""
    is_fault = found.message and not found.exception and found.native_frames
    if found.message and not is_fault:
        if found.lacks_source:
            return f"raised by compiled code whose source is not here{under}"
        return f"no statement in this tree was found to raise this{under}"
    if placed is None:
        return found.message
    library = next((frame for frame in frames[: frames.index(placed)][::-1] if frame.library), None)
    inside = f", inside its call of {library.function} ({library.library})" if library else ""
    return f"{found.message or 'stopped'} in {placed.function} at {placed.place}{inside}{under}"


def _site_sections(found: Diagnosis, title: str) -> Iterator[Section]:
    sites = found.sites
    if len(sites) + found.more_sites > 1:
        entries = [line for site in sites for line in _site(site, sites)]
        entries += [Entry(f"… {found.more_sites} more")] * bool(found.more_sites)
        yield Section("Possible sites, likeliest first", tuple(entries))
    elif sites:
        title = "Dtype switch" if sites[0].switch else title if found.is_sure else "Its words are at"
        same = [Entry(f"{found.call} fails in the same way", depth=1)] if found.call else []
        yield Section(
            "Closest wording in this tree" if sites[0].is_reworded else title,
            (*_site(sites[0], sites), *same),
        )


def _site(site: Site, rivals: Sequence[Site]) -> Iterator[Entry]:
    place, is_alone = site.quote.place, len(rivals) == 1
    device = f"on {site.device}" if site.device and not is_alone else ""
    yield (
        entry(citation(site.function, place), device)
        if site.function
        else Entry("outside any function", "", place)
    )
    if site.switch:
        yield from switch_entries(site.switch)
    elif site is rivals[0]:
        yield from quoted(site.quote, 1)
    if (
        site.text_in
        and site.text_in.place
        and site.text_in.place.line not in range(place.line, site.end_line + 1)
    ):
        yield entry(site.text_in, "writes the message", 1)
    yield from some([entry(caller, "passes the name", 1) for caller in site.named_by], _MOST_CALLERS)
    if not is_alone:
        own = [test for test in site.under if not all(test in other.under for other in rivals)]
        yield from [Entry(f"when {shorten(' and '.join(own), 2 * _LONGEST_CODE)}", depth=1)] * bool(own)
        yield from [Entry(f"for {listed(site.operators, _MOST_CALLERS)}", depth=1)] * bool(site.operators)


def _named(found: Name | Symbol) -> list[Entry]:
    if isinstance(found, Operator):
        return [*definitions([found.table.operator, *found.overloads]), *in_brief(found)[1:]]
    if isinstance(found, Derivative):
        return formula_entries(found.formulas[0])
    return in_brief(found)


def _next_steps(found: Diagnosis) -> Iterator[str]:
    if found.lacks_source:
        yield _LACKS_SOURCE
    if len(found.sites) + found.more_sites > 1:
        if len({site.device for site in found.sites}) > 1:
            yield "the tensors' device tells some of these apart"
        if found.stack_setting:
            yield f"run again with {found.stack_setting} and paste all of it: the C++ frames name the site"
        elif not found.python_frames:
            yield "paste the traceback too: the call that failed tells these apart"
    if found.other_release:
        yield f"the paste is from {found.other_release}, so its line numbers differ"


def _frames(frames: Sequence[Frame | Fold]) -> tuple[Entry, ...]:
    entries = [_frame(each) if isinstance(each, Frame) else _fold(each) for each in frames]
    if len(entries) <= _MOST_FRAMES:
        return tuple(entries)
    half = _MOST_FRAMES // 2
    return (*entries[:half], Entry("… more frames", depth=1), *entries[-half:])


def _fold(fold: Fold) -> Entry:
    return Entry("… " + ", ".join(f"{count} {_HIDDEN.get(why, why)}" for why, count in fold.items()), depth=1)


def _frame(frame: Frame) -> Entry:
    number = "" if frame.number is None else f"#{frame.number} "
    name = shorten(number + "lambda in " * frame.is_lambda + frame.function, 2 * _LONGEST_CODE)
    if frame.place:
        return Entry(name, "generated" * bool(frame.node and frame.node.generated), frame.place, frame.node)
    if frame.file.endswith((".py", ">", "]")):
        return Entry(f"{name}  ({frame.file}:{frame.line})", shorten(frame.code, _LONGEST_CODE))
    return Entry(name, frame.library or "not in this tree")
