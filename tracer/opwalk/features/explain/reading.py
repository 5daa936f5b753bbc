"""Explains whatever was pasted: a line, a type, an error, a symbol, a derivative or a backtrace."""

import re
from collections.abc import Callable
from contextlib import suppress

from opwalk.base.errors import InputError, NotFoundError
from opwalk.base.explanation import Entry, Explanation, ExplanationKind, Section
from opwalk.base.text import shorten
from opwalk.binary.demangle import parse_symbol
from opwalk.features.explain.backtraces import explain_backtrace
from opwalk.features.explain.entries import node_entry
from opwalk.features.explain.errors import EXCEPTION, explain_error
from opwalk.features.explain.lines import explain_code, explain_location
from opwalk.features.explain.names import explain_nodes
from opwalk.features.explain.rules import Context, ExplainRules
from opwalk.features.explain.symbols import explain_symbol
from opwalk.features.explain.types import explain_type
from opwalk.query.names import candidates
from opwalk.query.similar import suggestions
from opwalk.store.graph import Store

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NAME = re.compile(r"[\w.:]+")
_SYMBOL = re.compile(r"(?:[\w:*&<>, ]+ )?(?:[\w:~]*\w(?:[<(]|\.\.\.)|[\w:]*\(anonymous)|\S+ {2,}\d")
_MANGLED = re.compile(r"(?<!\w)_?_Z[A-Z\d]\w{4}")
_PROSE = re.compile(r"(?<![\w:<(])(?!const |unsigned |signed |long )[a-z]+ [a-z]+ [a-z]+\b|not implemented")
_MOST_ROWS = 40
_Reader = Callable[[Context, str], Explanation | None]


def explain(store: Store, rules: ExplainRules, text: str) -> Explanation:
    """Raises NotFoundError, with the nearest names, for text that matches nothing."""
    text = text.encode(errors="replace").decode()  # undecodable bytes in an argument
    text = "\n".join(_COLOUR.sub("", text).lstrip("\ufeff").splitlines()).strip()
    text = re.sub(r"^(`{1,9}|['\"])([^\n]*?)\1$", lambda m: m[0] if m[1] in m[2] else m[2].strip(), text)
    if not text:
        raise InputError("there is nothing to explain: the text is empty")
    context = Context(store, rules)
    for reader in _readers(text, rules.derivative):
        if found := reader(context, text):
            filled = (part for part in found.sections if part.entries or part.table or part.graph)
            return found._replace(sections=tuple(filled))
    first = text.partition("\n")[0]
    name = parse_symbol(first).qualified if _SYMBOL.match(first) else EXCEPTION.sub("", first)
    nearest = suggestions(store, name)
    message = f"nothing in this tree matches {shorten(first, 80)!r}"
    raise NotFoundError(message + ("; the nearest names are:" if nearest else ""), nearest)


def _readers(text: str, derivative: _Reader) -> list[_Reader]:
    """The readings that the text's shape allows, likeliest first."""
    mangled: list[_Reader] = [explain_symbol] if _MANGLED.search(text) else []
    if "\n" in text:
        return [explain_backtrace, *mangled, derivative, explain_error, explain_code, _explain_rows]
    if EXCEPTION.match(text):
        return [*mangled, explain_error]
    if _NAME.fullmatch(text):
        return [explain_location, derivative, explain_type, _explain_name, explain_symbol]
    symbol: list[_Reader] = [explain_symbol] if mangled or _SYMBOL.match(text) else []
    is_symbol = mangled or ("::" in text and not text.endswith((";", ",", "{")) and " = " not in text)
    code: list[_Reader] = [*symbol, explain_code] if is_symbol else [explain_code, *symbol]
    readers: list[_Reader] = [explain_location, explain_backtrace, derivative, explain_type]
    if _PROSE.search(text) and not mangled and not text.endswith(";"):
        return [*readers, explain_error, *code]
    return [*readers, *code, _explain_name, explain_error]


def _explain_rows(context: Context, text: str) -> Explanation | None:
    """Several names, one to a line, as in a profiler's table."""
    entries = []
    for row in text.split("\n")[:_MOST_ROWS]:
        name = row.strip().split("  ")[0]
        is_name = re.search(context.rules.row_name, name) or _MANGLED.match(name)
        readers = (context.rules.derivative, explain_symbol, _explain_name) if is_name else ()
        if found := next(filter(None, (reader(context, name) for reader in readers)), None):
            cited = [s.table.operator for s in found.sections if s.table]
            firsts = [*map(node_entry, cited), *(e for s in found.sections for e in s.entries if e.place)]
            entries += [Entry(shorten(name, 100)), *(first._replace(depth=1) for first in firsts[:1])]
    count = sum(not entry.depth for entry in entries)
    summary = f"{count} of the rows name something in this tree; explain one alone for more"
    rows = Section("Rows", tuple(entries))
    return Explanation(ExplanationKind.SYMBOL, summary, (rows,)) if entries else None


def _explain_name(context: Context, text: str) -> Explanation | None:
    with suppress(NotFoundError):
        return explain_nodes(context, candidates(context.store, text.split("  ")[0], suggest=False))
    return None
