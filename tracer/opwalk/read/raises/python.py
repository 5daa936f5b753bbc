"""Python: `raise`, `assert`, calls that check or warn, and variables that are named as messages."""

import re

from opwalk.read.raises.sites import RETURNED, Raise, add_kept, brief, message_parts

_TELLING = r"(?=[\w.]*?(?:msg|message|err|warn|check|assert|reason|unimplemented|MSG|MESSAGE|ERR|WARN))"
_ON_ITS_LINE = r"(?:(?:if|elif|else|except)\b[^\n#]{0,300}?: *+)?"  # as in `if a: raise`
_HEAD = re.compile(
    rf"\n[ \t]*+(?:{_ON_ITS_LINE}raise (?P<raised>[\w.]++)|(?P<asserts>assert )"
    r"|(?P<returned>return (?=\(?\s*+f?[\"']))"
    rf"|{_TELLING}(?P<name>[\w.]++) ?(?P<sign>\(|\+?=(?!=)))"
)
_TOKEN = re.compile(
    r"""(?P<quote>\"\"\"|'''|"|')(?P<text>(?:[^"'\\\n]++|\\.|(?!(?P=quote))["']|\n)*+)(?P=quote)"""
    r"|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<comma>,)|(?P<end>\n)|(?P<skipped>#[^\n]*+|\\\n)",
    re.S,
)
_PREFIX = re.compile(r"(?<![\w.])[rRfFbu]{1,2}$")
_LONGEST_STATEMENT = 6000


def _statement(text: str, start: int, depth: int, *, has_condition: bool) -> tuple[int, str, list[str]]:
    """Where it ends, its condition, and the rest as code and literals in turn."""
    condition, written, done, base = "", [""], start, depth
    for token in _TOKEN.finditer(text, start, start + _LONGEST_STATEMENT):
        kind = token.lastgroup
        if kind == "text" and not has_condition:
            code = _PREFIX.sub("", written[-1] + text[done : token.start()])
            if len(written) > 1 and not code.strip():
                written[-2:] = written[-2] + token["text"], ""
            else:
                written[-1:] = code, token["text"], ""
            done = token.end()
        elif kind == "skipped" and not has_condition:
            written[-1] += text[done : token.start()]
            done = token.end()
        elif kind == "comma" and has_condition and depth == base:
            condition, has_condition, done = text[start : token.start()], False, token.end()
        elif kind == "end" and depth <= 0:
            written[-1] += text[done : token.start()]
            return token.start(), condition, written
        else:
            depth += (kind == "open") - (kind == "close")
    return start + _LONGEST_STATEMENT, "", [""]


def python_raises(text: str) -> list[Raise]:
    text, sites = f"\n{text}\n", list[Raise]()
    line = counted = done = 0
    for head in _HEAD.finditer(text):
        if head.start() < done:
            continue
        name, is_call = head["name"] or "", head["sign"] == "("
        first = text[head.end() : head.end() + 80].lstrip(" \t\nf")[:1]
        is_check = bool(head["asserts"]) or (
            is_call and ("check" in name or "assert" in name) and first not in "\"'"
        )
        done, condition, written = _statement(text, head.end(), is_call, has_condition=is_check)
        line += text.count("\n", counted, head.end())
        counted, last = head.end(), line + text.count("\n", head.end(), done)
        if any(" " in literal for literal in written[1::2]) or (head["raised"] and written != [""]):
            parts = message_parts(written)
            if name.endswith(".append") or head["returned"] or (name and not is_call):
                kept = Raise(line, last, "", "", parts, name.removesuffix(".append") or RETURNED)
                add_kept(sites, kept, appends=head["sign"] == "+=")
            else:
                sites.append(Raise(line, last, head["raised"] or name or "assert", brief(condition), parts))
    return sites
