"""Jinja templates that are saved as C++. They are no source, though the build makes some from them."""

import re

_SIGN = re.compile(r"\{%[-+]?\s*(?:if|for|set|macro|include)\b|_\{\{ *[\w.]+ *\}\}|\{\{ *[\w.]+ *\}\}_\w")
_BLANK = re.compile(r"\{\{[^{}]*\}\}")
_NAME = re.compile(r'(?<![\w*])([\w*]+)\s*\(|"([\w*]+)[".]')
_LEAST_START, _LEAST_SPELLED = 3, 12


def is_template(masked: str) -> bool:
    """Its comments and strings do not count, so a generator that holds a template is not one."""
    return ("{%" in masked or "{{" in masked) and bool(_SIGN.search(masked))


def generated_names(text: str) -> set[str]:
    """What it may define or register, with `*` for each part that is filled in."""
    names = {
        found[1] or found[2]
        for found in _NAME.finditer(re.sub(r"\*+", "*", _BLANK.sub("*", text.replace("*", " "))))
    }
    return {name for name in names if _is_telling(name)}


def _is_telling(name: str) -> bool:
    return len(name.partition("*")[0]) >= _LEAST_START or len(name.replace("*", "")) >= _LEAST_SPELLED
