"""What there is to say of one site: the condition that failed, the branches around it, and its values."""

import re

from opwalk.base.diagnosis import Site
from opwalk.features.explain.diagnose.candidates import Candidate
from opwalk.features.explain.diagnose.weighing import named_by
from opwalk.features.explain.rules import Context
from opwalk.features.walks import all_parts
from opwalk.read import _native
from opwalk.syntax import tree as t

_QUOTED_LINES = 6
_LONGEST_VALUE = 60
_NO_CONDITION = ("false", "0", "False")
_FIELD = re.compile(r"\{(.+?)(?:=?![rsa]|:[^:\]]*)?\}")
_PLACEHOLDER = re.compile(r"%[-+#.\d*]*\w+|\{\d*(?::[^}]*)?\}")


def site_of(context: Context, candidate: Candidate) -> Site:
    condition = candidate.raised.condition
    return Site(
        context.quote(candidate.place, candidate.end_line, most=_QUOTED_LINES),
        candidate.end_line,
        candidate.function,
        "" if condition in _NO_CONDITION else condition,
        _branches(context, candidate),
        _values(candidate),
        candidate.text_in,
        tuple(named_by(context, candidate)),
        context.device(candidate.place.file),
        library=context.rules.conventions.library_of(condition.partition("(")[0].strip()),
        is_reworded=candidate.fit.is_reworded,
    )


def _branches(context: Context, candidate: Candidate) -> tuple[str, ...]:
    line, found = candidate.place.line, []
    negation = "not ({})" if candidate.place.file.endswith(".py") else "!({})"
    for part in all_parts(candidate.function and context.body(candidate.function)):
        if isinstance(part, t.If) and part.line <= line <= part.end_line:
            if part.otherwise and part.otherwise.line <= line and line > part.then.end_line - 1:
                found.append(negation.format(part.test.text))
            elif part.then.line <= line <= part.then.end_line:
                found.append(part.test.text)
    return tuple(found)


def _values(candidate: Candidate) -> tuple[tuple[str, str], ...]:
    """A format's placeholders take their names from the arguments after it."""
    parts = candidate.raised.parts
    after = _native.split_commas(parts[-1].removeprefix(".format(").lstrip(",%( "), angles=False)
    holes = [code for code in parts[::2] if _PLACEHOLDER.fullmatch(code)]
    printed = [value for code, value in candidate.fit.values if _PLACEHOLDER.fullmatch(code)]
    pairs = list(zip(after, printed, strict=False)) if len(printed) == len(holes) <= len(after) else []
    pairs += [(code, value) for code, value in candidate.fit.values if not _PLACEHOLDER.fullmatch(code)]
    named = {_expression(code): value for code, value in pairs if len(value) <= _LONGEST_VALUE}
    return tuple((code, value) for code, value in named.items() if code)


def _expression(code: str) -> str:
    """Empty unless the code between two texts is one expression."""
    if field := _FIELD.fullmatch(code):
        return field[1]
    code = code.strip(" ,;+<\\")
    while code.count(")") > code.count("(") and code.endswith(")"):
        code = code[:-1].rstrip(" ,")
    is_one = code.count("(") == code.count(")") and len(_native.split_commas(code, angles=False)) == 1
    return code if is_one and not re.search(r"<<|[;?]", code) and len(code) <= _LONGEST_VALUE else ""
