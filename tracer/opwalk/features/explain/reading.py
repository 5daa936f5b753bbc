"""Explains whatever was pasted: a log, a table, or a short question about the code."""

import re
from collections.abc import Callable

from opwalk.base.diagnosis import Answer, Diagnosis
from opwalk.base.errors import InputError, NotFoundError
from opwalk.base.pastes import refuse_unfit
from opwalk.base.text import shorten
from opwalk.binary.demangle import parse_symbol
from opwalk.features.explain.clues import Clue, Location, Message, Row, Stack, Undefined, Weight
from opwalk.features.explain.code.lines import explain_code, explain_location
from opwalk.features.explain.code.names import explain_name
from opwalk.features.explain.code.symbols import MANGLED, explain_rows, explain_symbol
from opwalk.features.explain.code.types import explain_type
from opwalk.features.explain.diagnose.resolving import diagnose, is_telling
from opwalk.features.explain.formats import FORMATS
from opwalk.features.explain.formats.messages import LONGEST_MESSAGE
from opwalk.features.explain.formats.text import cleaned, lines_with
from opwalk.features.explain.rules import Context
from opwalk.query.similar import suggestions

_QUOTED = re.compile(r"(`{1,9}|['\"])([^\n]*?)\1")
_NAME = re.compile(r"[\w.:]+")
_SYMBOL = re.compile(r"(?:[\w:*&<>, ]+ )?(?:[\w:~]*\w(?:[<(]|\.\.\.|…)|[\w:]*(?:\(anonymous|<unnamed>))")
_PROSE = re.compile(r"(?<![\w:<(])(?!const |unsigned |signed |long )[a-z]+ [a-z]+ [a-z]+\b|not implemented")
_TROUBLE = re.compile(r"(?i)error|fail|invalid|expected|cannot|must ")
_LONGEST_QUESTION = 20  # lines
_Reader = Callable[[Context, str], Answer | None]


def explain(context: Context, text: str) -> Answer:
    """Raises NotFoundError, with the nearest names, for text that matches nothing."""
    refuse_unfit(text)
    text = cleaned(text)
    if (quoted := _QUOTED.fullmatch(text)) and quoted[1] not in quoted[2]:
        text = quoted[2].strip()
    if not text:
        raise InputError("there is nothing to explain: the text is empty")
    clues = [clue for read in (*FORMATS, *context.rules.formats) for clue in read(text)]
    names = [clue.name for clue in clues if isinstance(clue, Row)]
    is_error = any(_is_of_an_error(clue, text) for clue in clues)
    diagnosis = diagnose(context, clues) if is_error else None
    if diagnosis and is_telling(diagnosis):
        return diagnosis
    if rows := explain_rows(context, names):
        return rows
    if diagnosis and "\n" in text:
        raise _not_found(context, text, diagnosis)
    for reader in _readers(text, clues, context.rules.derivative):
        if found := reader(context, text):
            return found
    raise _not_found(context, text, diagnosis)


def _is_of_an_error(clue: Clue, text: str) -> bool:
    """One frame of Python alone is a question about its line."""
    if isinstance(clue, Stack):
        return bool(clue.native) or len(clue.python) > 1 or text.count("\n") > 1
    return isinstance(clue, Message | Undefined)


def _readers(text: str, clues: list[Clue], derivative: _Reader) -> list[_Reader]:
    """The readings that the text's shape allows, likeliest first."""

    def error(context: Context, text: str) -> Diagnosis | None:
        found = diagnose(context, [*_unmarked_messages(text), *clues])
        return found if found and is_telling(found) else None

    mangled: list[_Reader] = [explain_symbol] if MANGLED.search(text) else []
    if any(isinstance(clue, Message) for clue in clues):
        return mangled
    if any(isinstance(clue, Location) for clue in clues):
        return [error]
    if "\n" in text:
        return [*mangled, derivative, error, explain_code, _listed_names]
    if _NAME.fullmatch(text):
        return [explain_location, derivative, explain_type, explain_name, explain_symbol]
    symbol: list[_Reader] = [explain_symbol] if mangled or _SYMBOL.match(text) else []
    is_symbol = mangled or ("::" in text and not text.endswith((";", ",", "{")) and " = " not in text)
    code: list[_Reader] = [*symbol, explain_code] if is_symbol else [explain_code, *symbol]
    readers: list[_Reader] = [explain_location, derivative, explain_type]
    if _PROSE.search(text) and not mangled and not text.endswith(";"):
        return [*readers, error, *code]
    return [*readers, *code, explain_name, error]


def _unmarked_messages(text: str) -> list[Message]:
    """With no exception's name before it, a message is the whole of a short text, or a line of a long one."""
    if text.count("\n") < _LONGEST_QUESTION:
        starts = [0, *(found.end() for found in re.finditer("\n", text))]
    else:
        starts = [start for start, _ in lines_with(text, _TROUBLE)][:_LONGEST_QUESTION]
    return [Message(start, text[start : start + LONGEST_MESSAGE], weight=Weight.LOGGED) for start in starts]


def _listed_names(context: Context, text: str) -> Answer | None:
    lines = [line.strip() for line in text.split("\n", _LONGEST_QUESTION)[:_LONGEST_QUESTION]]
    return explain_rows(context, [line for line in lines if _NAME.fullmatch(line) or _SYMBOL.match(line)])


def _not_found(context: Context, text: str, diagnosis: Diagnosis | None) -> NotFoundError:
    first = (diagnosis and diagnosis.message) or text.partition("\n")[0]
    message = f"nothing in this tree matches {shorten(first, 80)!r}"
    if diagnosis and (frame := diagnosis.user_frame) and diagnosis.message:
        message += f", which comes from {shorten(frame.file, 200)}:{frame.line}"
    if diagnosis and diagnosis.foreign_file and not context.lacks_source:
        message += f"; {shorten(diagnosis.foreign_file, 200)} is another release's or another project's"
    if context.lacks_source:
        message += "; a wheel lacks the C++ source, which `opwalk source get` fetches"
    name = parse_symbol(first).qualified if _SYMBOL.match(first) else first
    nearest = [] if diagnosis else suggestions(context.store, name)
    return NotFoundError(message + ("; the nearest names are:" if nearest else ""), nearest)
