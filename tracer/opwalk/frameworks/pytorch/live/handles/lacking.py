"""Tells a snippet that asks for more of libtorch than the engine has from one that is merely wrong."""

import re
import textwrap
from pathlib import Path

from opwalk.base.errors import InputError
from opwalk.base.text import decode
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.files.rules import RULES

_OWN = r"(?:torch|at|c10)\b"
# As GCC and Clang word it, once their quotation marks are plain.
_COMPLAINTS = (
    rf"'(?P<name>\w+)' (?:is not a member of|in namespace) '(?P<owner>{_OWN}[\w:]*)'",
    rf"'(?P<owner>{_OWN})::(?P<name>\w+)' has not been declared",
    r"'(?:const )?(?:using |class )?[\w:]*?(?P<owner>Tensor)\b.* has no member named '(?P<name>\w+)'",
    rf"no \w+ named '(?P<name>\w+)' in (?:namespace )?'(?:at::)?(?P<owner>Tensor|{_OWN})'",
    r"(?P<owner>)'?(?P<name>(?:torch|ATen|c10)/[\w/]+\.h)(?:: No such file|' file not found)",
)
_ERROR = re.compile(r":(\d+):\d+: (?:fatal )?error: (.*)")
_MOST_NAMED = 5


def refuse_what_the_engine_lacks(path: Path, errors: str) -> None:
    lacking: dict[str, str] = {}
    for line, complaint in _ERROR.findall(re.sub("[\u2018\u2019]", "'", errors)):
        for found in filter(None, (re.search(pattern, complaint) for pattern in _COMPLAINTS)):
            lacking.setdefault("::".join(filter(None, found.group("owner", "name"))), line)
    if not lacking:
        return
    named = ", ".join(f"{name} (line {line})" for name, line in [*lacking.items()][:_MOST_NAMED])
    offered = f"It offers tensors, autograd and these operators: {', '.join(_operators())}."
    advice = "To follow a libtorch program, use `opwalk trace main --src PYTORCH --src FOLDER`."
    raise InputError(
        f"{path} runs on opwalk's reference engine, not on libtorch, and the engine has no {named}",
        [*textwrap.wrap(offered, 100), advice],
    )


def _operators() -> list[str]:
    schemas = decode((RULES.example() / str(terms.ENGINE.marker)).read_bytes())
    return sorted({"tensor", *re.findall(r"^- func: ([a-z]\w*)", schemas, re.MULTILINE)})
