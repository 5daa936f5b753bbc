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
_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]"), "[": re.compile(r"[\[\]]")}
_SEPARATORS = re.compile(r"[(){}\[\],]|->|<<|[<>]=?")
_ANGLES = re.compile(r"->|<<|<=|>=(?=\s)|[<>()]")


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


def closing(text: str, start: int) -> int:
    """The position of the bracket that closes the one at `start`, or -1."""
    opening, depth = text[start], 0
    for bracket in _BRACKETS[opening].finditer(text, start):
        depth += 1 if bracket[0] == opening else -1
        if not depth:
            return bracket.start()
    return -1


def split_commas(text: str, *, angles: bool = True) -> list[str]:
    """Split at the commas outside brackets. The preprocessor does not count `<>` as brackets."""
    if "," not in text:
        return [text]
    parts, depth, angle_depth, start = [], 0, 0, 0
    for mark in _SEPARATORS.finditer(text):
        sign = mark[0]
        if sign == ",":
            if depth <= 0 and not angle_depth:
                parts.append(text[start : mark.start()])
                start = mark.end()
        elif sign in "({[":
            depth += 1
        elif sign in ")}]":
            depth -= 1
        elif angles and not depth:
            angle_depth = max(angle_depth + (sign == "<") - (sign == ">"), 0)
    return [*parts, text[start:]]


def blank_angles(text: str) -> str:
    """`text` at the same length, with spaces for what stands between outermost `<` and `>`."""
    if "<" not in text:
        return text
    pieces, depth, parentheses, copied, opened = [], 0, 0, 0, 0
    for mark in _ANGLES.finditer(text):
        sign = mark[0]
        if sign in "()":
            parentheses += 1 if sign == "(" else -1
        elif parentheses:
            continue
        elif sign == "<":
            opened = opened if depth else mark.end()
            depth += 1
        elif sign == ">" and depth:
            depth -= 1
            if not depth:
                pieces += [text[copied:opened], " " * (mark.start() - opened)]
                copied = mark.start()
    return "".join(pieces) + text[copied:]
