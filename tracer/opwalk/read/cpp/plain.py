"""Rewrites CUDA and Objective-C++ syntax as plain C++, on the same lines."""

import re

LAUNCH_MARK = "__launch__"

_LAUNCH = re.compile(r"<<<(?!<)(?:(?!<<<)[^;]){0,2000}?>>>\s*\((\s*\))?")
_ATTRIBUTE = re.compile(r"\[\[\s*+[\w:, ]++(?:\([^()\n]*+\))?\s*+\]\]")
# A macro that is empty, or else a namespace around a library's own.
_NAMESPACE_PREFIX = re.compile(r"(\(\s*+)[A-Z][A-Z0-9_]{2,}+ (?=\w++::)")
_SQUARE = re.compile(r"[\[\]]")
_MESSAGE = re.compile(r"(\s*[\w(].*?[\w)\]])(\s+)([A-Za-z_]\w*)\s*?(:(?!:)|\s*$)(.*)", re.S)
_LABEL = re.compile(r"(?<=\s)\w+ ?:(?!:)")
_BLOCK = re.compile(r"(?<=[(,=:])(\s*)\^ ?[\w *]*(?=[({])")
_KEYWORD = re.compile(r"@(autoreleasepool|(?:interface|implementation)\b.*?(?:@end|\Z)|(?=[\"(\w]))", re.S)


def as_plain_cpp(text: str, path: str) -> str:
    if "<<<" in text:
        text = _LAUNCH.sub(_mark_launch, text)
    text = _NAMESPACE_PREFIX.sub(r"\1", text)
    if "[[" in text:
        text = _ATTRIBUTE.sub(lambda match: "\n" * match[0].count("\n"), text)
    if path.endswith(".mm"):
        text = _KEYWORD.sub(lambda match: "\n" * match[0].count("\n"), text)
        text = _BLOCK.sub(r"\1[&]", _messages_as_calls(text))
    return text


def _mark_launch(match: re.Match[str]) -> str:
    return f"({LAUNCH_MARK}{')' if match[1] else ','}" + "\n" * match[0].count("\n")


def _messages_as_calls(text: str) -> str:
    """`[graph addWith:a and:b]` becomes `objc::addWith(graph, a, b)`."""
    stack: list[list[str]] = [[]]
    copied = 0
    for bracket in _SQUARE.finditer(text):
        stack[-1].append(text[copied : bracket.start()])
        copied = bracket.end()
        if bracket[0] == "[":
            stack.append([])
        elif len(stack) > 1:
            inside = "".join(stack.pop())
            before = stack[-1][-1]
            message = None if before[-1:].isalnum() or len(inside) > 5000 else _MESSAGE.fullmatch(inside)
            if before.endswith("@"):
                stack[-1][-1] = f"{before[:-1]}objc_array({inside})"
            elif message:
                arguments = "," + _LABEL.sub(",", message[5]) if message[4] == ":" else message[4]
                stack[-1].append(f"objc::{message[3]}({message[1]}{message[2]}{arguments})")
            else:
                stack[-1].append(f"[{inside}]")
    return "[".join("".join(level) for level in stack) + text[copied:]
