"""Styled terminal text, without Rich: importing it would cost a third of a query's time."""

import os
import re
import shutil
from pathlib import Path
from typing import Literal, TextIO
from urllib.parse import quote

Style = Literal["", "bold", "dim", "red", "green", "yellow", "blue", "magenta", "cyan"]
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
# Control characters, line separators, bidirectional overrides and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line in which anything a terminal would act on is spelled out instead."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


class Terminal:
    """Knows what a stream can show. Everything passed through it comes out as inert text."""

    def __init__(self, stream: TextIO) -> None:
        capable = stream.isatty() and os.environ.get("TERM") != "dumb"
        self.colour = capable and not os.environ.get("NO_COLOR")
        self.width = shutil.get_terminal_size((120, 40)).columns

    def paint(self, text: str, style: Style = "") -> str:
        text = printable(text)
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self.colour and style and text else text

    def link(self, text: str, path: Path, line: int | None) -> str:
        """`text` as a hyperlink to the file, where the terminal may support one."""
        painted = self.paint(text, "dim")
        if not self.colour:
            return painted
        # With the host's name, a terminal can tell that a file seen over SSH is not a local one.
        address = path.absolute().as_uri().replace("//", f"//{quote(os.uname().nodename)}", 1)
        return f"\x1b]8;;{address}#{line or 1}\x1b\\{painted}\x1b]8;;\x1b\\"
