"""The tensors that a message tells of, as a described call writes them."""

import re

from opwalk.frameworks.pytorch.evaluate.values import DTYPES

_SHAPE = re.compile(r"\[(\d+(?:, \d+)*)\]|\b(\d+(?:x\d+)+)\b")
_WORD = re.compile(r"long int|[A-Za-z]\w*")
_SPELLINGS = {
    spelling: facts.short
    for name, facts in DTYPES.items()
    for spelling in (name, f"{name}Tensor", facts.python, facts.cpp.name)
} | {"long int": DTYPES["Long"].short}
_ANY_SHAPE, _ANY_DTYPE = "2, 2", "f32"


def operands(message: str) -> list[str]:
    """What the message leaves out is made up, so a call with these counts only if it fails alike."""
    shapes = [listed or crossed.replace("x", ", ") for listed, crossed in _SHAPE.findall(message)]
    dtypes = [_SPELLINGS[word] for word in _WORD.findall(message) if word in _SPELLINGS]
    if shapes:
        return [f"{dtypes[0] if dtypes else _ANY_DTYPE}[{shape}]" for shape in shapes]
    return [f"{dtype}[{_ANY_SHAPE}]" for dtype in dtypes]
