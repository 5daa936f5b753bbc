"""A check's report as text, JSON, SARIF 2.1.0 and GitHub annotations."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from opwalk.base.model import Place, Tree
from opwalk.features.check.baseline import entry
from opwalk.features.check.findings import RULES, Finding, Report
from opwalk.view.json_format import JsonObject, document
from opwalk.view.terminal import Terminal, printable, shorten

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_ROOT = "%SRCROOT%"
# Warnings of one rule past this many are counted, so that they do not push errors off the screen.
_MOST_WARNINGS = 5
_WIDEST_EXCERPT = 160


def _path(trees: Sequence[Tree], place: Place) -> str:
    """From the current folder if the file is below it, which is how editors and CI look for it."""
    path = Path(os.path.normpath(trees[place.tree].root / place.file))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def summary(report: Report) -> list[str]:
    covered = report.covered
    parts = [
        _counted(covered[name], name[:-1].replace("_", " "))
        for name in ("operators", "stubs", "derivatives", "pinned_routes")
        if covered[name]
    ]
    parts.append(f"{covered['paths_resolved']:,} of {_counted(covered['paths'], 'dispatch path')} resolved")
    verdict = [_counted(report.count("error"), "error"), _counted(report.count("warning"), "warning")]
    verdict += [f"{report.baselined:,} in the baseline"] * bool(report.baselined)
    return [*(f"note: {note}" for note in report.notes), f"checked {', '.join(parts)}", ", ".join(verdict)]


def text_lines(
    report: Report, trees: Sequence[Tree], terminal: Terminal, lines_of: Callable[[int, str], list[str]]
) -> Iterator[str]:
    """Warnings come first, so that errors end up beside the verdict."""
    by_rule: dict[str, list[Finding]] = {}
    for found in report.findings:
        if found.severity == "warning":
            by_rule.setdefault(found.rule, []).append(found)
    for rule, warnings in by_rule.items():
        for found in warnings[:_MOST_WARNINGS]:
            yield from _described(found, trees, terminal, lines_of)
        if more := len(warnings[_MOST_WARNINGS:]):
            yield ""
            yield terminal.paint(f"and {more} more [{rule}] warnings; --format json lists them all", "yellow")
    for found in report.findings:
        if found.severity == "error":
            yield from _described(found, trees, terminal, lines_of)
    *details, verdict = summary(report)
    yield ""
    yield from (terminal.paint(line, "dim") for line in details)
    yield terminal.paint(verdict, "red" if report.count("error") else "green")


def _described(
    found: Finding, trees: Sequence[Tree], terminal: Terminal, lines_of: Callable[[int, str], list[str]]
) -> Iterator[str]:
    tree, file, number = found.place
    is_error = found.severity == "error"
    location = terminal.link(f"{_path(trees, found.place)}:{number}", trees[tree].root / file, number)
    severity = terminal.paint(found.severity, "red" if is_error else "yellow")
    yield ""
    yield f"{location}: {severity}: {printable(found.message)} {terminal.paint(f'[{found.rule}]', 'dim')}"
    first = max(number - is_error, 1)
    for at, line in enumerate(lines_of(tree, file)[first - 1 : number], first):
        shown = shorten(printable(line.expandtabs(4).rstrip()), _WIDEST_EXCERPT)
        if shown or at == number:
            yield f"{terminal.paint(f'{at:>6} │', 'dim')} {shown}"
        name = found.symbol.rpartition("::")[2]
        name = name if name in shown else name.rpartition(".")[2]
        if at == number and is_error and name and name in shown:
            marks = " " * shown.rindex(name) + terminal.paint("^" * len(name), "red")
            yield f"{terminal.paint('       │', 'dim')} {marks}"


def report_json(report: Report, trees: Sequence[Tree]) -> str:
    findings = [
        {
            "rule": found.rule,
            "severity": found.severity,
            "symbol": found.symbol,
            "key": found.key,
            **found.place._asdict(),
            "message": found.message,
        }
        for found in report.findings
    ]
    return document(
        trees, findings=findings, covered=report.covered, baselined=report.baselined, notes=report.notes
    )


def report_sarif(report: Report, trees: Sequence[Tree]) -> str:
    from importlib.metadata import PackageNotFoundError, version

    driver: JsonObject = {"name": "opwalk"}
    with suppress(PackageNotFoundError):
        driver["version"] = version("opwalk")
    driver["rules"] = [{"id": rule, "shortDescription": {"text": text}} for rule, text in RULES.items()]
    run = {
        "tool": {"driver": driver},
        "originalUriBaseIds": {_SARIF_ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "results": [_sarif_result(found, trees) for found in report.findings],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _sarif_result(found: Finding, trees: Sequence[Tree]) -> JsonObject:
    path = _path(trees, found.place)
    artifact = (
        {"uri": Path(path).as_uri()}
        if os.path.isabs(path)
        else {"uri": quote(os.fsencode(path)), "uriBaseId": _SARIF_ROOT}
    )
    # SARIF reads [text](target) as a link and {0} as a placeholder.
    escapes: dict[str, str | int | None] = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {
        "ruleId": found.rule,
        "ruleIndex": list(RULES).index(found.rule),
        "level": found.severity,
        "message": {"text": printable(found.message).translate(str.maketrans(escapes))},
        "locations": [
            {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": found.place.line}}}
        ],
        "partialFingerprints": {"opwalk/v1": sha256(ascii(entry(found)).encode()).hexdigest()},
    }


def github_lines(report: Report, trees: Sequence[Tree]) -> Iterator[str]:
    """Workflow commands. A runner takes `::` at the start of a line, and `##[` anywhere, for one."""
    for found in report.findings:
        file = _command_text(_path(trees, found.place)).replace(":", "%3A").replace(",", "%2C")
        where = f"file={file},line={found.place.line},title={found.rule}"
        yield f"::{found.severity} {where}::{_command_text(found.message)}"
    yield from (_command_text(line).replace("##[", "## [") for line in summary(report))


def _command_text(text: str) -> str:
    return printable(text).replace("%", "%25")
