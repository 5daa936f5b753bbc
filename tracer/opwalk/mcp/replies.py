"""Answers that an agent can afford: a page of text, and the command's JSON with its lists cut short."""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, NamedTuple

from mcp.types import CallToolResult, TextContent

from opwalk.base.errors import InputError, NotFoundError, NotReachedError, OpwalkError
from opwalk.base.text import shorten
from opwalk.view.terminal import printable

PAGE_LINES = 120
PAGE_CHARS = 10_000
STRUCTURE_CHARS = 24_000
_LINE_CHARS = 1000
_MOST_DETAILS = 30
# The views name the command line's options.
_OPTIONS = re.compile(r"(?<![\w-])--(all|device|to|assume|under|since|by|within|backward)\b(?!-)")


class Reply(NamedTuple):
    lines: Iterable[str]
    document: str  # the command's JSON
    is_source: bool = False


def result(reply: Reply, offset: int) -> CallToolResult:
    """A later page's structured content is only its text, since the first has the rest."""
    lines = [
        shorten(line if reply.is_source else _with_parameters(line), _LINE_CHARS) for line in reply.lines
    ]
    if offset and offset >= len(lines):
        raise InputError(f"offset {offset} is past the end: the answer has {len(lines)} lines")
    sizes = list(accumulate(len(line) + 1 for line in lines[offset : offset + PAGE_LINES]))
    end = offset + bisect_right(sizes, PAGE_CHARS)
    page, document = lines[offset:end], json.loads(reply.document)
    if end < len(lines):
        page.append(f"… {len(lines) - end:,} more lines; call again with offset={end} for the next")
    text = "\n".join(page)
    structured = (
        {name: document[name] for name in ("format", "trees")} | {"text": text} if offset else _cut(document)
    )
    if end < len(lines):
        structured["next_offset"] = end
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=structured)


def failure(error: OpwalkError) -> CallToolResult:
    message = shorten(printable(_with_parameters(str(error))), _LINE_CHARS)
    details = [shorten(printable(line), _LINE_CHARS) for line in error.details[:_MOST_DETAILS]]
    suggestions = (
        details if isinstance(error, NotFoundError) and not isinstance(error, NotReachedError) else []
    )
    return CallToolResult(
        content=[TextContent(type="text", text="\n  ".join([message, *details]))],
        structured_content={"error": message, "details": details, "suggestions": suggestions},
        is_error=True,
    )


def _with_parameters(line: str) -> str:
    return _OPTIONS.sub(lambda option: "unfold_all" if option[1] == "all" else option[1], line)


def _cut(document: dict[str, Any]) -> dict[str, Any]:
    """Every list keeps the same number of items, as many as fit. `omitted` counts the rest, by field."""

    def keeping(most: int) -> dict[str, Any]:
        omitted: Counter[str] = Counter()

        def cut(name: str, value: Any) -> Any:
            if isinstance(value, dict):
                return {key: cut(key, each) for key, each in value.items()}
            if isinstance(value, list) and not all(isinstance(each, int) for each in value):
                omitted[name] += len(value[most:])
                return [cut(name, each) for each in value[:most]]
            if isinstance(value, str) and len(value) > PAGE_CHARS:
                omitted[f"characters of {name}"] += len(value) - PAGE_CHARS
                return value[:PAGE_CHARS]
            return value

        kept = {name: value if name == "trees" else cut(name, value) for name, value in document.items()}
        return kept | ({"omitted": dict(+omitted)} if +omitted else {})

    if len(json.dumps(document)) <= STRUCTURE_CHARS:
        return document
    fitting = bisect_right(
        range(1, PAGE_LINES), STRUCTURE_CHARS, key=lambda most: len(json.dumps(keeping(most)))
    )
    return keeping(fitting)
