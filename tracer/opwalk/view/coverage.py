"""What a device has and lacks, as text and JSON."""

from collections.abc import Iterator, Sequence

from opwalk.base.changes import DeviceCoverage, Support, SupportStatus
from opwalk.base.text import counted, shorten
from opwalk.view.json_format import JsonObject, step_json
from opwalk.view.terminal import Style
from opwalk.view.text import TextView

_MOST_ROWS = 20
_WIDEST_NAME = 52
_VERDICTS: dict[bool | None, tuple[str, Style]] = {
    True: ("Yes: {} has every operator that the run needs.", "green"),
    False: ("No: {} lacks operators that the run needs.", "red"),
    None: ("Unknown: what the run would need on {} is not certain.", "yellow"),
}


def coverage_json(coverage: DeviceCoverage) -> JsonObject:
    fields = (
        "status",
        "needs",
        "needed_by",
        "layouts",
        *(("calls", "doubt") if coverage.is_of_model else ()),
    )
    operators = [
        {
            "operator": each.operator.qualified,
            **{field: getattr(each, field) for field in fields},
            "specialised": each.is_specialised,
            "kernel": each.kernel and step_json(each.kernel),
        }
        for each in coverage.operators
    ]
    of_model = {"runs": coverage.runs, "unknown": coverage.unknown} if coverage.is_of_model else {}
    summary = {"device": coverage.device, "totals": coverage.totals, **of_model}
    return {**summary, "operators": operators, "notes": coverage.notes}


def coverage_text(coverage: DeviceCoverage, view: TextView, *, is_whole: bool) -> Iterator[str]:
    terminal = view.terminal
    yield view.heading(coverage.device)
    if coverage.is_of_model:
        sentence, style = _VERDICTS[coverage.runs]
        yield terminal.paint(sentence.format(coverage.device), style)
    totals = ", ".join(f"{count:,} {status}" for status, count in coverage.totals.items())
    yield f"{counted(len(coverage.operators), 'operator')}: {totals}"
    if blocked := sum(bool(each.needs) for each in coverage.operators):
        yield f"{blocked:,} of the composite ones always call a missing operator"
    for title, listed in _sections(coverage, is_whole).items():
        if listed:
            yield from ("", terminal.paint(f"{title}: {len(listed):,}", "bold"))
            shown = listed if is_whole else listed[:_MOST_ROWS]
            yield from _rows(shown, view)
            yield from view.more(len(listed) - len(shown))
    if coverage.unknown:
        yield from ("", terminal.paint("not defined in these trees; --src adds an extension", "bold"))
        yield from (f"  {terminal.paint(name)}" for name in coverage.unknown)
    yield from view.notes(coverage.notes)


def _sections(coverage: DeviceCoverage, is_whole: bool) -> dict[str, list[Support]]:
    sure = [each for each in coverage.operators if not each.doubt]
    missing, fallback, composite, native = (
        [e for e in sure if e.status == status] for status in SupportStatus
    )
    by_need = {
        "missing, most needed first": [each for each in missing if not each.is_specialised],
        "missing, but specific to a device, a layout or a library": [e for e in missing if e.is_specialised],
    }
    return {
        **({"missing": missing} if coverage.is_of_model else by_need),
        "uncertain": [each for each in coverage.operators if each.doubt],
        "fallback": fallback,
        "composite": [each for each in composite if is_whole or (each.needs and coverage.is_of_model)],
        "native": native if is_whole else [],
    }


def _rows(listed: Sequence[Support], view: TextView) -> Iterator[str]:
    terminal = view.terminal
    column = min(max(len(each.operator.name) for each in listed), _WIDEST_NAME)
    for each in listed:
        cited = (
            each.kernel if each.kernel and each.kernel.file and each.status != "missing" else each.operator
        )
        calls = counted(each.calls, "call") if each.calls else ""
        remark = shorten(", ".join(filter(None, [calls, _remark(each)])), 100)
        where = view.short_location(cited.tree, cited.file, cited.line, terminal.width)
        name = view.name(each.operator, each.operator.name.ljust(column))
        yield f"  {name}  {terminal.paint(remark)}  {where}"


def _remark(support: Support) -> str:
    if support.doubt:
        return f"{support.status}; {support.doubt}"
    if support.layouts is not None:
        return f"only for {', '.join(support.layouts) or 'other layouts'}"
    if support.needs:
        return f"needs {', '.join(support.needs)}"
    if support.status == SupportStatus.MISSING:
        return "" if support.calls else f"needed by {counted(support.needed_by, 'public name')}"
    return support.kernel.name if support.kernel else ""
