"""What `explain` refuses before it reads anything."""

import re

from opwalk.base import limits
from opwalk.base.errors import InputError

_HEAD = 200_000
_TRACE = re.compile(r'\ufeff?\s*+[\[{].*?"(?:traceEvents|deviceProperties|schemaVersion|ph)"\s*+:', re.S)
_TRACE_FILE = re.compile(r"\S+\.json(?:\.gz)?\s*")
_GZIP = re.compile("\x1f.\x08")


def refuse_unfit(text: str) -> None:
    head = text[:_HEAD]
    if _GZIP.match(head) or _TRACE.match(head) or _TRACE_FILE.fullmatch(head[:4096]):
        raise InputError("this looks like a profiler's trace, which `opwalk profile FILE` reads")
    if len(text) > limits.PASTE_CHARS:
        raise InputError(
            f"a paste has at most {limits.PASTE_CHARS:,} characters; give the part around the error"
        )
