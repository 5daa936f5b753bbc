"""The user's and the generated source, where the files that a trace names are at hand."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from opwalk.base import limits
from opwalk.base.profile import Line
from opwalk.base.text import decode


class Texts:
    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given
        self._lines = cache(self._read)

    def _read(self, file: str) -> list[str]:
        """Only Python source, so that a trace cannot have any other file shown."""
        if file in self._given:
            return self._given[file].split("\n")
        with suppress(OSError, ValueError):
            path = Path(os.path.realpath(file))
            is_source = os.path.isabs(file) and path.suffix == ".py" and path.is_file()
            if is_source and path.stat().st_size <= limits.FILE_BYTES:
                return decode(path.read_bytes()).split("\n")
        return []

    def quoted(self, line: Line) -> Line:
        lines = self._lines(line.file) if line.is_exact else []
        return line._replace(text=lines[line.line - 1].strip()) if 0 < line.line <= len(lines) else line

    def definition(self, file: str, function: str) -> Line | None:
        """A generated file holds one kernel, which an older generator named differently."""
        starts = [(n, text) for n, text in enumerate(self._lines(file), 1) if re.match(r"def \w+\(", text)]
        starts.sort(key=lambda start: not start[1].startswith(f"def {function}("))
        return Line(file, starts[0][0], function, text=starts[0][1]) if starts else None
