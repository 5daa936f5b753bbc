"""Explains whatever was pasted: a line, a type, an error, a symbol, a `grad_fn` or a backtrace."""

import re
from collections.abc import Callable
from contextlib import suppress

from opwalk.api import Index
from opwalk.demangle import parse_symbol
from opwalk.errors import InputError, NotFoundError
from opwalk.explain.backtraces import explain_backtrace
from opwalk.explain.errors import EXCEPTION, explain_error
from opwalk.explain.formulas import backward_nodes
from opwalk.explain.lines import explain_code, explain_location
from opwalk.explain.model import Entry, Explanation, Place, Section
from opwalk.explain.names import explain_nodes
from opwalk.explain.sources import Sources
from opwalk.explain.symbols import explain_symbol
from opwalk.explain.types import explain_type
from opwalk.query.names import candidates
from opwalk.query.search import suggestions
from opwalk.view.terminal import shorten

__all__ = ["Entry", "Explanation", "Place", "Section", "explain"]

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NAME = re.compile(r"[\w.:]+")
_SYMBOL = re.compile(
    r"(?:[\w:*&<>, ]+ )?[\w:~]*(?:\w[<(]|::\(anonymous|\w\.\.\.)|(?:\S+ ){0,2}_?_Z\w|\S+ {2,}\d"
)
_Reader = Callable[[Sources, str], Explanation | None]


def explain(index: Index, text: str) -> Explanation:
    """Raises NotFoundError, with the nearest names, for text that matches nothing."""
    text = "\n".join(_COLOUR.sub("", text).lstrip("\ufeff").splitlines()).strip()
    text = re.sub(r"^(`+|['\"])([^\n]*?)\1$", lambda m: m[0] if m[1] in m[2] else m[2].strip(), text)
    if not text:
        raise InputError("there is nothing to explain: the text is empty")
    sources = Sources(index.store)
    for reader in _readers(text):
        if found := reader(sources, text):
            return found
    first = text.partition("\n")[0]
    name = parse_symbol(first).qualified if _SYMBOL.match(first) else EXCEPTION.sub("", first)
    nearest = suggestions(index.store, name)
    message = f"nothing in this tree matches {shorten(first, 80)!r}"
    raise NotFoundError(message + ("; the nearest names are:" if nearest else ""), nearest)


def _readers(text: str) -> list[_Reader]:
    """The readings that the text's shape allows, likeliest first."""
    if "\n" in text:
        return [explain_backtrace, *[_explain_grad_fn] * ("grad_fn=<" in text), explain_error, explain_code]
    if EXCEPTION.match(text):
        return [explain_error]
    if _NAME.fullmatch(text):
        symbol: list[_Reader] = [explain_symbol] if "::" in text or "_Z" in text[:3] else []
        return [explain_location, _explain_grad_fn, explain_type, _explain_name, *symbol]
    symbol = [explain_symbol] if _SYMBOL.match(text) else []
    code: list[_Reader] = (
        [explain_code, *symbol] if text.endswith((";", ",", "{")) else [*symbol, explain_code]
    )
    readers: list[_Reader] = [explain_location, explain_backtrace, _explain_grad_fn, explain_type]
    is_prose = (
        re.search(r"(?<![\w:<(])[a-z]+ [a-z]+ [a-z]+\b|not implemented", text) and "::" not in text[:40]
    )
    return [*readers, explain_error, *code] if is_prose else [*readers, *code, _explain_name, explain_error]


def _explain_grad_fn(sources: Sources, text: str) -> Explanation | None:
    nodes = backward_nodes(sources, text)
    return explain_nodes(sources, nodes) if nodes else None


def _explain_name(sources: Sources, text: str) -> Explanation | None:
    with suppress(NotFoundError):
        return explain_nodes(sources, candidates(sources.store, text.split("  ")[0], suggest=False))
    return None
