"""Findings that a project has accepted, keyed by rule and symbol so that moving lines changes nothing."""

import json
import os
from pathlib import Path

from opwalk.check.findings import Finding, Report
from opwalk.config import read_text, require_version
from opwalk.errors import InputError

VERSION = 1
DEFAULT_NAME = "opwalk-baseline.json"
Entry = tuple[str, str, str]  # rule, symbol, dispatch key or nothing


def entry(found: Finding) -> Entry:
    return found.rule, found.symbol, found.key or ""


def read_baseline(file: Path) -> set[Entry]:
    if not os.path.lexists(file):
        raise InputError(f"{file}: no such baseline; --write-baseline makes it")
    try:
        document = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: broken JSON: {error}") from None
    if isinstance(document, dict) and "version" in document:
        require_version(file, document["version"], VERSION)
        if isinstance(accepted := document.get("accepted"), list):
            return {_entry(file, number, item) for number, item in enumerate(accepted, 1)}
    raise InputError(f'{file}: not a baseline, which has a "version" and an "accepted" list')


def _entry(file: Path, number: int, item: object) -> Entry:
    match item:
        case {"rule": str(rule), "symbol": str(symbol), **rest} if isinstance(rest.get("key") or "", str):
            return rule.strip(), symbol.strip(), str(rest.get("key") or "").strip()
    raise InputError(f'{file}: entry {number} needs a "rule" and a "symbol" and may have a "key", all text')


def write_baseline(file: Path, findings: list[Finding]) -> int:
    """One entry to a line, which keeps diffs and merges small. Returns how many there are."""
    if file.is_file() and file.stat().st_size:
        try:
            read_baseline(file)
        except InputError as error:
            raise InputError(f"{error}; it was left as it is, so remove it to start afresh") from None
    rows = [
        "\n  " + json.dumps({"rule": rule, "symbol": symbol} | ({"key": key} if key else {}))
        for rule, symbol, key in sorted(set(map(entry, findings)))
    ]
    target = Path(os.path.realpath(file))
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "it is not a plain file")
        with draft.open("x", encoding="utf-8") as opened:
            opened.write(f'{{"version": {VERSION}, "accepted": [{",".join(rows)}\n]}}\n')
        os.replace(draft, target)
    except OSError as error:
        if os.path.lexists(draft):
            draft.unlink()
        raise InputError(f"{file}: cannot be written: {error.strerror}") from None
    return len(rows)


def apply_baseline(report: Report, accepted: set[Entry]) -> Report:
    fresh = [found for found in report.findings if entry(found) not in accepted]
    stale = len(accepted - set(map(entry, report.findings)))
    notes = [f"baseline entries that no longer occur: {stale}; --write-baseline drops them"] if stale else []
    return Report(fresh, report.covered, report.notes + notes, len(report.findings) - len(fresh))
