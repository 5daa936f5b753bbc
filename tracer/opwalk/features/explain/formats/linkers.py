"""An undefined symbol, as the loaders and linkers of Linux and macOS report it."""

import re
from collections.abc import Iterator

from opwalk.features.explain.clues import Undefined
from opwalk.features.explain.formats.text import lines_with

_SIGN = re.compile(r"ndefined (?:symbol|reference)|ymbol not found|, referenced from:")
_SYMBOL = re.compile(
    r"undefined reference to [`'‘](?P<quoted>[^'’]++)|\"(?P<listed>[^\"]++)\", referenced from:"
    r"|(?:ndefined symbol:|ymbol not found(?::| in flat namespace)) "
    r"[('\"]?(?:(?P<plain>[\w$]++)(?!:)|(?P<spelled>.++))"
)
_NEEDED_BY = re.compile(r"(?<![\w.+-])[\w.+-]{1,200}?\.(?:so|dylib|o)\b")


def undefined_symbols(text: str) -> Iterator[Undefined]:
    for start, line in lines_with(text, _SIGN):
        if found := _SYMBOL.search(line):
            needed_by = _NEEDED_BY.search(line[max(found.start() - 400, 0) : found.start()])
            symbol = next(filter(None, found.groups()))
            yield Undefined(start + found.start(), symbol, needed_by[0] if needed_by else "")
