"""A profiler's table, in columns, Markdown or CSV: the name in each row, wherever its column is."""

import csv
import re
from collections.abc import Iterator

from opwalk.features.explain.clues import Row

_LONGEST_TABLE = 200_000  # characters; its top rows are the ones that matter
_COLUMNS = re.compile(r"\s{2,}+|\t| ?[|│] ?")
_FIGURE = re.compile(r"[-+]?[\d.,]++(?:e[-+]?\d++)? ?(?:%|[nuµm]?s|[KkMG]?[Bb])?|[-–]{1,2}|\[[\[\]\d, ]*+")
_FIGURES = re.compile(rf"(?:(?:{_FIGURE.pattern}) )*+")
_NAME = re.compile(r"[A-Za-z_(<\[][^ ]*+$|.*?(?:::|[<(]|\.\.\.|…)|Mem(?:cpy|set)\b")
_NSIGHT_COMPUTE = re.compile(r" *+(.+?) \(\d++, \d++, \d++\)x\(\d++, \d++, \d++\), Context")


def _cells(line: str) -> list[str]:
    if "  " not in line and "\t" not in line and "|" not in line and "\0" not in line:
        return next(csv.reader([line]), []) if re.match(r'"?[\d.]++"?,|"[^"]++",', line) else [line]
    return [cell for cell in _COLUMNS.split(line.strip()) if cell]


def _name_in(line: str) -> str | None:
    if launch := "Context" in line and _NSIGHT_COMPUTE.match(line):
        return launch[1]
    cells = _cells(line)
    words = [cell for cell in cells if not _FIGURE.fullmatch(cell)]
    names = [cell[_FIGURES.match(cell).end() :] for cell in words]  # type: ignore[union-attr]
    has_figures = len(words) < len(cells) or names != words
    return max(filter(_NAME.match, names), key=len, default=None) if has_figures else None


def rows(text: str) -> Iterator[Row]:
    at = 0
    for line in text[:_LONGEST_TABLE].split("\n"):
        if name := _name_in(line):
            yield Row(at, name)
        at += len(line) + 1
