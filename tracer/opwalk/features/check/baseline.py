"""Findings that a project has accepted. People may add fields of their own to the file and its entries."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from opwalk.base.errors import InputError
from opwalk.base.findings import Finding, Report, Severity
from opwalk.base.stored import replace_file, validated, versioned
from opwalk.files.config import read_text

VERSION = 2


class _Scope(msgspec.Struct):
    file: str
    severity: Severity
    about: str = ""


class _Written(msgspec.Struct):
    rule: str
    symbol: str
    key: str | None = None


class _Scoped(_Written):
    applies_to: _Scope | None = None


class _Baseline(msgspec.Struct):
    version: int
    accepted: list[_Written]


class _Entry(NamedTuple):
    """Without a scope, as in version 1, it accepts its symbol anywhere."""

    identity: tuple[str, str, str]
    scope: tuple[str, str, Severity] | None  # file, about, severity


def _own_entry(found: Finding) -> _Entry:
    return _Entry(found.identity, (found.file, found.about, found.severity))


def _accepting(found: Finding) -> tuple[_Entry, ...]:
    """An error that was accepted may become a warning, but not the other way round."""
    as_error = found._replace(severity=Severity.ERROR)
    return _own_entry(found), _own_entry(as_error), _Entry(found.identity, None)


def _read(file: Path) -> tuple[dict[str, Any], list[_Entry]]:
    """All that is written in it, and what each entry means."""
    if not os.path.lexists(file):
        raise InputError(f"{file}: no such baseline; --write-baseline makes it")
    try:
        document = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: broken JSON: {error}") from None
    baseline = versioned(file, document, _Baseline, VERSION)
    if baseline.version == 1:
        return document, [_entry(written, None) for written in baseline.accepted]
    scoped = validated(file, document["accepted"], list[_Scoped], "accepted")
    return document, [_entry(written, written.applies_to) for written in scoped]


def _entry(written: _Written, scope: _Scope | None) -> _Entry:
    identity = written.rule.strip(), written.symbol.strip(), (written.key or "").strip()
    return _Entry(identity, (scope.file.strip(), scope.about.strip(), scope.severity) if scope else None)


def _row(found: Finding, earlier: dict[str, Any]) -> str:
    scope = {"file": found.file, "severity": found.severity} | ({"about": found.about} if found.about else {})
    named = {"rule": found.rule, "symbol": found.symbol} | ({"key": found.key} if found.key else {})
    return json.dumps(earlier | named | {"applies_to": scope}, ensure_ascii=False)


def write_baseline(file: Path, report: Report) -> None:
    try:
        document, entries = _read(file) if file.is_file() and file.stat().st_size else ({}, [])
    except InputError as error:
        raise InputError(f"{error}; it was left as it is, so remove it to start afresh") from None
    same: dict[_Entry, list[dict[str, Any]]] = {}
    alike: dict[tuple[str, str, str], list[dict[str, Any]]] = {}
    wanted = {_own_entry(found): found for found in report.findings}
    for entry, written in zip(entries, document.pop("accepted", []), strict=True):
        # What people wrote follows a finding to another file or level.
        (same.setdefault(entry, []) if entry in wanted else alike.setdefault(entry.identity, [])).append(
            written
        )
    # One entry to a line keeps diffs and merges small.
    rows = [
        f"\n  {_row(found, earlier)}"
        for entry, found in sorted(wanted.items())
        for earlier in same.get(entry) or alike.get(entry.identity) or [{}]
    ]
    head = json.dumps(document | {"version": VERSION}, ensure_ascii=False).removesuffix("}")
    try:
        replace_file(file, f'{head}, "accepted": [{",".join(rows)}\n]}}\n'.encode(errors="backslashreplace"))
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {error.strerror}") from None


def apply_baseline(file: Path, report: Report) -> Report:
    _, entries = _read(file)
    accepted, notes = set(entries), report.notes
    fresh = tuple(found for found in report.findings if accepted.isdisjoint(_accepting(found)))
    if stale := accepted.difference(*map(_accepting, report.findings)):
        notes += (f"baseline entries that no longer occur: {len(stale)}; --write-baseline drops them",)
    if broad := sum(entry.scope is None for entry in accepted - stale):
        notes += (f"baseline entries that accept a name anywhere: {broad}; --write-baseline narrows them",)
    hidden = len(report.findings) - len(fresh)
    return report._replace(
        findings=fresh, notes=notes, baseline=file, baselined=hidden, accepted=len(entries)
    )
