"""CMake's variables and conditions. A value is a list, each of whose items is there under some condition."""

import re
from collections.abc import Iterable, Sequence

from opwalk.base import limits
from opwalk.base.logic import ALWAYS, EQUALS, NEVER, Condition, any_of, constant, switch
from opwalk.link.builds.module import Listed
from opwalk.read.builds.facts import UNKNOWN, unknown

Value = list[Listed]

_INNERMOST = re.compile(r"\$(ENV|CACHE)?\{([^${}]*)\}")
# A string of options grows like a list, and as text each choice would double it.
_BETWEEN_OPTIONS = re.compile(r"(?<!\s)\s+(?=-|\$\{)")
_FALSE = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND", re.I)
_TRUE = re.compile(r"ON|YES|TRUE|Y|[\d.]+", re.I)
_UNARY = frozenset(
    {"DEFINED", "EXISTS", "TARGET", "COMMAND", "POLICY", "TEST", "IS_DIRECTORY", "IS_ABSOLUTE"}
)
_BINARY = re.compile(r"(STR|VERSION_|PATH_)?(EQUAL|(LESS|GREATER)(_EQUAL)?)|MATCHES|IN_LIST|IS_NEWER_THAN")
_MOST_ALTERNATIVES = 64


def plain(*texts: str) -> Value:
    return [Listed(text, ALWAYS) for text in texts]


def within(value: Iterable[Listed], when: Condition) -> Value:
    return [item._replace(condition=both) for item in value if (both := item.condition & when) is not NEVER]


def _merged(value: Value) -> Value:
    """`set(X ${X} more)` under a condition would double the list."""
    if any(item.is_removed for item in value):
        return value
    merged: Value = []
    places: dict[str, int] = {}
    for item in value:
        at = places.setdefault(item.text, len(merged))
        if at < len(merged) and merged[at].condition & item.condition is NEVER:
            merged[at] = item._replace(condition=merged[at].condition | item.condition)
        else:
            merged.append(item)
    return merged


def _shown(text: str) -> str:
    return text.replace(UNKNOWN, "") if UNKNOWN in text else repr(text)


class Variables:
    def __init__(self, values: dict[str, Value], asked: set[str]) -> None:
        self.values = values
        self._asked = asked  # before being set, so whoever builds may give them

    def inner(self) -> "Variables":
        return Variables(dict(self.values), self._asked)

    def get(self, name: str) -> Value:
        if name not in self.values:
            self._asked.add(name)
        return self.values.get(name, plain(unknown(name)))

    def set(self, name: str, value: Value, when: Condition) -> None:
        earlier = self.get(name) if name in self._asked else self.values.get(name, [])
        self.values[name] = _merged(within(earlier, ~when) + within(value, when))
        if len(self.values[name]) > limits.BUILD_STEPS:
            raise TimeoutError

    def expanded(self, argument: str, depth: int = 0) -> Value:
        text = argument.removeprefix('"')
        if len(words := _BETWEEN_OPTIONS.split(text)) > 1:
            return [item for word in words for item in self.expanded(word, depth)]
        if not (found := _INNERMOST.search(text)):
            return plain(*filter(None, text.replace('\\"', '"')[: limits.NAME_CHARS].split(";")))
        value = plain(unknown(f"${found[2]}")) if found[1] == "ENV" else self.get(found[2])
        if found[0] == text:
            return value
        if len(value) > _MOST_ALTERNATIVES or depth > _MOST_ALTERNATIVES.bit_length():
            return plain(unknown(text))
        before, after = text[: found.start()], text[found.end() :]
        value = value + within(plain(""), ~any_of(item.condition for item in value))
        return [
            part._replace(is_removed=item.is_removed)
            for item in value
            for part in within(self.expanded(before + item.text + after, depth + 1), item.condition)
        ]


class Test:
    """The arguments of an `if`."""

    def __init__(self, variables: Variables, words: Sequence[str]) -> None:
        self._variables = variables
        self._words = list(reversed(words))

    def holds(self) -> Condition:
        # AND and OR bind alike, from left to right.
        result = self._negation()
        while self._words and (word := self._words.pop()) != ")":
            result = result & self._negation() if word == "AND" else result | self._negation()
        return result

    def _next(self) -> str:
        return self._words.pop() if self._words else '"'

    def _negation(self) -> Condition:
        word = self._next()
        if word == "NOT":
            return ~self._negation()
        if word == "(":
            return self.holds()
        if word in _UNARY:
            return self._unary(word, self._next())
        if self._words and _BINARY.fullmatch(self._words[-1]):
            return self._binary(word, self._next(), self._next())
        return any_of(item.condition & _truth(item.text) for item in self._operand(word, is_alone=True))

    def _unary(self, sign: str, word: str) -> Condition:
        if sign == "DEFINED" and word in self._variables.values:
            value = self._variables.get(word)
            return any_of(
                i.condition & (switch(f"DEFINED {word}") if i.text == unknown(word) else ALWAYS)
                for i in value
            )
        if sign == "DEFINED":
            self._variables.get(word)
        texts = [item.text for item in self._variables.expanded(word)]
        return switch(f"{sign} {' '.join(texts).replace(UNKNOWN, '')}")

    def _operand(self, word: str, *, is_alone: bool = False) -> Value:
        """A bare word names a variable, if there may be one of that name."""
        found: Value = []
        for item in self._variables.expanded(word):
            name = item.text
            may_be_given = name.isidentifier() and (is_alone or name.isupper())
            is_variable = name in self._variables.values or (may_be_given and not _is_constant(name))
            value = self._variables.get(name) if is_variable and not word.startswith('"') else plain(name)
            found += within(value, item.condition)
        return found

    def _binary(self, left: str, sign: str, right: str) -> Condition:
        sides = [self._operand(left), self._operand(right)]
        if sign != "IN_LIST":
            sides = [side + within(plain(""), ~any_of(item.condition for item in side)) for side in sides]
        return any_of(
            first.condition & second.condition & _compared(first.text, sign, second.text)
            for first in sides[0][:_MOST_ALTERNATIVES]
            for second in sides[1][:_MOST_ALTERNATIVES]
        )


def _is_constant(text: str) -> bool:
    return bool(_FALSE.fullmatch(text) or _TRUE.fullmatch(text))


def _truth(text: str) -> Condition:
    return switch(_shown(text)) if UNKNOWN in text else constant(not _FALSE.fullmatch(text))


def _compared(left: str, sign: str, right: str) -> Condition:
    if sign in ("STREQUAL", "EQUAL", "IN_LIST"):
        if UNKNOWN not in left + right:
            return constant(left == right)
        if sign != "IN_LIST" and (UNKNOWN in left) != (UNKNOWN in right):
            return switch(EQUALS.join(map(_shown, (left, right) if UNKNOWN in left else (right, left))))
    # Kept as one switch, so that a test and its opposite never hold together.
    for written, opposite in (("GREATER_EQUAL", "LESS"), ("LESS_EQUAL", "GREATER")):
        if sign.endswith(written):
            return ~_compared(left, sign.replace(written, opposite), right)
    return switch(f"{_shown(left)} {sign} {_shown(right)}")
