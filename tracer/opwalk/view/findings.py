"""A check's report as text, JSON, SARIF 2.1.0 and GitHub annotations."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from opwalk.base.findings import Finding, Report, Severity
from opwalk.base.model import Place, Tree
from opwalk.base.text import counted, shorten
from opwalk.view.json_format import JsonObject, document
from opwalk.view.terminal import Terminal, printable

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_ROOT = "%SRCROOT%"
# Warnings of one rule past this many are counted, so that they do not push errors off the screen.
_MOST_WARNINGS = 5
_WIDEST_EXCERPT = 160
_JSON_FIELDS = ("rule", "severity", "symbol", "key", "tree", "file", "line", "message")


def _path(trees: Sequence[Tree], place: Place) -> str:
    """From the current folder if the file is below it, which is how editors and CI look for it."""
    path = Path(os.path.normpath(trees[place.tree].root / place.file))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def summary(report: Report) -> list[str]:
    covered = report.covered
    counts = {"operator": covered.operators, "stub": covered.stubs, "derivative": covered.derivatives}
    counts |= {"binding": covered.bindings, "pinned route": covered.pinned_routes}
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    if covered.paths or not parts:
        parts.append(f"{covered.paths_resolved:,} of {counted(covered.paths, 'dispatch path')} resolved")
    verdict = [counted(len(report.errors), "error"), counted(len(report.warnings), "warning")]
    verdict += [f"{report.baselined:,} in the baseline"] * bool(report.baselined)
    return [*(f"note: {note}" for note in report.notes), f"checked {', '.join(parts)}", ", ".join(verdict)]


def text_lines(report: Report, trees: Sequence[Tree], terminal: Terminal) -> Iterator[str]:
    """Warnings come first, so that errors end up beside the verdict."""
    by_rule: dict[str, list[Finding]] = {}
    for found in report.warnings:
        by_rule.setdefault(found.rule, []).append(found)
    for rule, warnings in by_rule.items():
        for found in warnings[:_MOST_WARNINGS]:
            yield from _described(found, trees, terminal)
        if more := len(warnings[_MOST_WARNINGS:]):
            yield ""
            yield terminal.paint(f"and {more} more [{rule}] warnings; --format json lists them all", "yellow")
    for found in report.errors:
        yield from _described(found, trees, terminal)
    *details, verdict = summary(report)
    yield ""
    yield from (terminal.paint(line, "dim") for line in details)
    yield terminal.paint(verdict, "red" if report.errors else "green")


def _described(found: Finding, trees: Sequence[Tree], terminal: Terminal) -> Iterator[str]:
    tree, file, number = found.place
    is_error = found.severity == Severity.ERROR
    location = terminal.link(f"{_path(trees, found.place)}:{number}", trees[tree].root / file, number)
    severity = terminal.paint(found.severity, "red" if is_error else "yellow")
    yield ""
    yield f"{location}: {severity}: {printable(found.message)} {terminal.paint(f'[{found.rule}]', 'dim')}"
    for at, line in enumerate(found.excerpt, max(number - 1, 1)):
        shown = shorten(printable(line.expandtabs(4).rstrip()), _WIDEST_EXCERPT)
        if (shown and is_error) or at == number:
            yield f"{terminal.paint(f'{at:>6} │', 'dim')} {shown}"
        if at == number and is_error and (span := _span(found, shown)):
            marks = " " * span.start + terminal.paint("^" * len(span), "red")
            yield f"{terminal.paint('       │', 'dim')} {marks}"


def _span(found: Finding, line: str) -> range | None:
    """Where the line names the symbol."""
    name = found.symbol.rpartition("::")[2]
    name = name if name in line else name.rpartition(".")[2]
    whole_words = [word.start() for word in re.finditer(rf"\b{re.escape(name)}\b", line)]
    start = whole_words[-1] if whole_words else line.rfind(name)
    return range(start, start + len(name)) if name and start >= 0 else None


def report_json(report: Report, trees: Sequence[Tree]) -> str:
    findings = [{field: getattr(found, field) for field in _JSON_FIELDS} for found in report.findings]
    covered = report.covered._asdict()
    return document(trees, findings=findings, covered=covered, baselined=report.baselined, notes=report.notes)


def report_sarif(report: Report, trees: Sequence[Tree]) -> str:
    from importlib.metadata import PackageNotFoundError, version

    driver: JsonObject = {"name": "opwalk"}
    with suppress(PackageNotFoundError):
        driver["version"] = version("opwalk")
    driver["rules"] = [_sarif_rule(rule, title) for rule, title in report.rules.items()]
    seen: Counter[str] = Counter()
    run = {
        "tool": {"driver": driver},
        "originalUriBaseIds": {_SARIF_ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(found, trees, list(report.rules), seen) for found in report.findings],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _sarif_rule(rule: str, title: str) -> JsonObject:
    advice = (
        "Each result says what to change. To accept one, run `opwalk check --write-baseline`; "
        f'to silence the rule, set {rule} = "off" under [check.rules] in opwalk.toml.'
    )
    return {
        "id": rule,
        "shortDescription": {"text": title},
        "fullDescription": {"text": f"{title}."},
        "help": {"text": f"{title}. {advice}"},
    }


def _sarif_region(found: Finding) -> JsonObject:
    line = found.excerpt[-1] if found.excerpt else ""
    span = _span(found, line) or range(len(line) - len(line.lstrip()), len(line))
    return {
        "startLine": found.line,
        "startColumn": span.start + 1,
        "endLine": found.line,
        "endColumn": span.stop + 1,
    }


def _sarif_result(found: Finding, trees: Sequence[Tree], rules: list[str], seen: Counter[str]) -> JsonObject:
    """`seen` counts the results so far that only their lines tell apart."""
    path = _path(trees, found.place)
    mark = sha256(ascii((*found.identity, found.file, found.about)).encode()).hexdigest()[:16]
    seen[mark] += 1
    artifact = (
        {"uri": Path(path).as_uri()}
        if os.path.isabs(path)
        else {"uri": quote(os.fsencode(path)), "uriBaseId": _SARIF_ROOT}
    )
    # SARIF reads [text](target) as a link and {0} as a placeholder.
    escapes: dict[str, str | int | None] = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {
        "ruleId": found.rule,
        "ruleIndex": rules.index(found.rule),
        "level": found.severity,
        "message": {"text": printable(found.message).translate(str.maketrans(escapes))},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": _sarif_region(found)}}],
        "partialFingerprints": {
            "primaryLocationLineHash": f"{mark}:{seen[mark]}",  # the only one that GitHub reads
            "opwalk/v1": sha256(ascii(found.identity).encode()).hexdigest(),
        },
    }


def github_lines(report: Report, trees: Sequence[Tree]) -> Iterator[str]:
    """Workflow commands. A runner takes `::` at the start of a line, and `##[` anywhere, for one."""
    for found in report.findings:
        path = _command_text(_path(trees, found.place))
        file = path.replace(":", "%3A").replace(",", "%2C")
        where = f"file={file},line={found.line},title={found.rule}"
        # The log shows the message alone.
        yield f"::{found.severity} {where}::{path}:{found.line}: {_command_text(found.message)}"
    yield from (_command_text(line).replace("##[", "## [") for line in summary(report))


def _command_text(text: str) -> str:
    return printable(text).replace("%", "%25")
