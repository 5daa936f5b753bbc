"""Findings that a project has accepted. People may add fields of their own to the file and its entries."""

import json
import os
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from opwalk.base.errors import InputError
from opwalk.base.findings import Report
from opwalk.base.stored import replace_file, versioned
from opwalk.files.config import read_text

VERSION = 1


class _Entry(msgspec.Struct):
    rule: str
    symbol: str
    key: str | None = None


class _Baseline(msgspec.Struct):
    version: int
    accepted: list[_Entry]


def _read(file: Path) -> tuple[dict[str, Any], list[tuple[str, str, str]]]:
    """All that is written in it, and the identity of each entry."""
    if not os.path.lexists(file):
        raise InputError(f"{file}: no such baseline; --write-baseline makes it")
    try:
        document = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: broken JSON: {error}") from None
    entries = versioned(file, document, _Baseline, VERSION).accepted
    return document, [(e.rule.strip(), e.symbol.strip(), (e.key or "").strip()) for e in entries]


def write_baseline(file: Path, report: Report) -> None:
    try:
        document, identities = _read(file) if file.is_file() and file.stat().st_size else ({}, [])
    except InputError as error:
        raise InputError(f"{error}; it was left as it is, so remove it to start afresh") from None
    wanted = {found.identity for found in report.findings}
    written = zip(identities, document.pop("accepted", []), strict=True)
    kept = [(identity, entry) for identity, entry in written if identity in wanted]
    for rule, symbol, key in wanted.difference(identities):
        kept.append(((rule, symbol, key), {"rule": rule, "symbol": symbol} | ({"key": key} if key else {})))
    # One entry to a line keeps diffs and merges small.
    rows = ["\n  " + json.dumps(entry, ensure_ascii=False) for _, entry in sorted(kept, key=itemgetter(0))]
    head = json.dumps(document | {"version": VERSION}, ensure_ascii=False).removesuffix("}")
    try:
        replace_file(file, f'{head}, "accepted": [{",".join(rows)}\n]}}\n'.encode(errors="backslashreplace"))
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {error.strerror}") from None


def apply_baseline(file: Path, report: Report) -> Report:
    _, entries = _read(file)
    accepted, notes = set(entries), report.notes
    fresh = tuple(found for found in report.findings if found.identity not in accepted)
    if stale := accepted - {found.identity for found in report.findings}:
        notes += (f"baseline entries that no longer occur: {len(stale)}; --write-baseline drops them",)
    hidden = len(report.findings) - len(fresh)
    return report._replace(
        findings=fresh, notes=notes, baseline=file, baselined=hidden, accepted=len(entries)
    )
