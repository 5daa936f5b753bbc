"""What the native body reader asks about names and text, so that it need know no framework's own."""

import re
from functools import lru_cache

from opwalk.base.guards import shortened
from opwalk.frameworks.pytorch import terms
from opwalk.read.cpp import dialects
from opwalk.read.cpp.lexical import readable, string_value

LAUNCH_MARK = dialects.LAUNCH_MARK
_PRIMITIVE = re.compile(
    r"(?:(?:std::)?(?:u?int\d*(?:_t)?|s?size_t|ptrdiff_t|unsigned|long|short|char|bool|float|double|void"
    r"|scalar_t|accscalar_t|opmath_t|index_t|\?) ?)+\**"
)
_ROLES = re.compile(
    r"(?P<identity>std::(?:move|forward|as_const|c?ref))|(?P<cast>(?:static|reinterpret|const|dynamic)_cast)"
    f"|(?P<transparent>{'|'.join(terms.TRANSPARENT_MACROS)})"
    f"|(?P<operator>{'|'.join(terms.OPERATOR_MACROS)})"
    f"|(?P<check>{terms.CHECK_MACROS})|(?P<dtypes>{terms.DTYPE_SWITCH_MACROS})"
)

string_text = string_value
is_readout = terms.READOUT_METHODS.__contains__


@lru_cache(maxsize=65536)
def is_primitive(type_name: str) -> bool:
    return _PRIMITIVE.fullmatch(type_name) is not None


@lru_cache(maxsize=65536)
def role_of(called: str) -> str:
    """Empty for an ordinary function."""
    match = _ROLES.fullmatch(called)
    return (match and match.lastgroup) or ""


def clause_text(condition: str) -> str:
    return shortened(readable(condition))
