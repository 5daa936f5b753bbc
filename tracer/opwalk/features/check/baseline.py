"""Findings that a project has accepted, keyed by rule and symbol so that moving lines changes nothing."""

import json
import os
import shutil
from operator import itemgetter
from pathlib import Path
from typing import Any

from opwalk.base.errors import InputError
from opwalk.features.check.findings import Finding, Report
from opwalk.files.config import read_text, require_version

VERSION = 1
DEFAULT_NAME = "opwalk-baseline.json"
Entry = tuple[str, str, str]  # rule, symbol, dispatch key or nothing


def entry(found: Finding) -> Entry:
    return found.rule, found.symbol, found.key or ""


def read_baseline(file: Path) -> set[Entry]:
    return {accepted for accepted, _ in _read(file)[1]}


def _read(file: Path) -> tuple[dict[str, Any], list[tuple[Entry, object]]]:
    """Its other fields, and each entry with all that is written in it."""
    if not os.path.lexists(file):
        raise InputError(f"{file}: no such baseline; --write-baseline makes it")
    try:
        document = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: broken JSON: {error}") from None
    if isinstance(document, dict) and "version" in document:
        require_version(file, document["version"], VERSION)
        if isinstance(accepted := document.pop("accepted", None), list):
            return document, [(_entry(file, number, item), item) for number, item in enumerate(accepted, 1)]
    raise InputError(f'{file}: not a baseline, which has a "version" and an "accepted" list')


def _entry(file: Path, number: int, item: object) -> Entry:
    match item:
        case {"rule": str(rule), "symbol": str(symbol), **rest} if isinstance(rest.get("key") or "", str):
            return rule.strip(), symbol.strip(), str(rest.get("key") or "").strip()
    raise InputError(f'{file}: entry {number} needs a "rule" and a "symbol" and may have a "key", all text')


def write_baseline(file: Path, findings: list[Finding]) -> int:
    """Keeps what people added, such as an entry's `reason`. Returns how many entries there are."""
    try:
        fields, written = _read(file) if file.is_file() and file.stat().st_size else ({}, [])
    except InputError as error:
        raise InputError(f"{error}; it was left as it is, so remove it to start afresh") from None
    wanted = set(map(entry, findings))
    kept = [(accepted, item) for accepted, item in written if accepted in wanted]
    for rule, symbol, key in wanted - {accepted for accepted, _ in kept}:
        kept.append(((rule, symbol, key), {"rule": rule, "symbol": symbol} | ({"key": key} if key else {})))
    # One entry to a line keeps diffs and merges small.
    rows = ["\n  " + json.dumps(item, ensure_ascii=False) for _, item in sorted(kept, key=itemgetter(0))]
    head = json.dumps(fields | {"version": VERSION}, ensure_ascii=False).removesuffix("}")
    target = Path(os.path.realpath(file))
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "it is not a plain file")
        with draft.open("x", encoding="utf-8", errors="backslashreplace") as opened:
            opened.write(f'{head}, "accepted": [{",".join(rows)}\n]}}\n')
        if target.exists():
            shutil.copymode(target, draft)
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
