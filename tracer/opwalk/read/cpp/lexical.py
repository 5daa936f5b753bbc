"""Makes C++ text safe for regular expressions, keeping every line where it was.

Comments go, and string contents become hexadecimal, so that no bracket or macro name hides in one.
"""

import re

_LITERAL = re.compile(
    r"""//(?:[^\n\\]++|\\.)*+|/\*.*?(?:\*/|\Z)|R"([^()\s"]{0,16})\((.*?)(?:\)\1"|\Z)"""
    r"""|"((?:[^"\\\n]++|\\.)*+)"?|'(?:[^'\\\n]|\\.){1,4}'|\$\{[\w,]+\}""",
    re.S,
)
_MASKED = re.compile(r'"0((?:[0-9a-f]{2})*)"')
_FOREIGN = re.compile(r"[^\x20-\x7e\n]")


def mask_string(content: str) -> str:
    return f'"0{content.encode(errors="replace").hex()}"'


def string_value(literals: str) -> str:
    """The contents of adjacent masked literals, joined."""
    return bytes.fromhex("".join(_MASKED.findall(literals))).decode(errors="replace")


def readable(text: str) -> str:
    """Masked code on one line, as a person would write it."""
    text = " ".join(text.split())
    return _MASKED.sub(lambda match: f'"{string_value(match[0])}"', text) if '"' in text else text


def _mask(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] == "'":
        return text if text[1:-1].isalnum() else "'?'"
    content = match[3] if text[0] == '"' else match[2]
    masked = " " if content is None else mask_string(content.replace("\\\n", ""))
    if "\n" not in text:
        return masked
    # A comment or string that continues a directive's lines must go on doing so.
    continued = text[0] == "/" or "\\\n" in text
    return masked + ("\\\n" if continued else "\n") * text.count("\n")


def clean(text: str) -> str:
    """ASCII only, so that tree-sitter's byte offsets are also string offsets."""
    text = _LITERAL.sub(_mask, text).replace("\t", " ").replace("\f", " ")
    return text if text.isascii() and "\0" not in text else _FOREIGN.sub(" ", text)
