"""Tells a described call from a name, which may be typed with arguments too."""

import re

from opwalk.query.rules import QueryRules

_TENSOR = re.compile(r"(?<![\w.])((?:b?f|fp|[ciub]|b?float|u?int)(?:8|\d{2,3})) *\[")
# A literal, a keyword with a dotted value, or another call, among a call's arguments.
_LITERAL = re.compile(r"""[(,=\[]\s*(-?\.?\d|["']|(True|False|None)\b|[\w.]+\()|=\s*\w+\.\w""")
# C++ and schemas, which are pasted whole.
_DECLARATION = re.compile(r"::|->|\w[&*]?\s+[&*]?[A-Za-z_]\w*\s*[,=)]")


def dtypes_in(rules: QueryRules, text: str) -> list[str]:
    """Of the tensors that it describes. They may be misspelt."""
    return _TENSOR.findall(text) if rules.described_dtypes else []


def describes_tensor(rules: QueryRules, text: str) -> bool:
    return bool(dtypes_in(rules, text))


def is_described(rules: QueryRules, text: str) -> bool:
    """`x.to(device)` and `x[0]` are names; `f32[8].to(device)` and `ones(3)` are calls."""
    if describes_tensor(rules, text):
        return True
    arguments = text.find("(")
    return arguments > 0 and bool(_LITERAL.search(text, arguments)) and not _DECLARATION.search(text)
