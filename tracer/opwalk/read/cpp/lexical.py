"""Makes C++ text safe for regular expressions, keeping every line where it was.

Comments go, and string contents become hexadecimal, so that no bracket or macro name hides in one.
"""

import re

from opwalk.read import _native

_MASKED = re.compile(r'"0((?:[0-9a-f]{2})*)"')
_LOOSE_SPLICE = re.compile(r"\\[ \t]+\n")


def mask_string(content: str) -> str:
    return f'"0{content.encode(errors="replace").hex()}"'


def string_value(literals: str) -> str:
    """The contents of adjacent masked literals, joined."""
    return bytes.fromhex("".join(_MASKED.findall(literals))).decode(errors="replace")


def readable(text: str) -> str:
    """Masked code on one line, as a person would write it."""
    text = " ".join(text.split())
    return _MASKED.sub(lambda match: f'"{string_value(match[0])}"', text) if '"' in text else text


def masked(text: str) -> tuple[str, int]:
    """With the line of a comment or raw string that is never closed, or 0."""
    # Compilers join a line to the next even if spaces follow its backslash.
    return _native.mask(_LOOSE_SPLICE.sub(r"\\\n", text).encode(errors="replace"))


def clean(text: str) -> str:
    """ASCII only, so that tree-sitter's byte offsets are also string offsets."""
    return masked(text)[0]
