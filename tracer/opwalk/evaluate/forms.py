"""A call that is made up for a bare name, and the other ways in which its arguments could be written."""

import re
from collections.abc import Callable, Iterator, Sequence
from keyword import iskeyword
from typing import NamedTuple

# Every dimension has this size, so that shapes agree whatever an operator asks of them.
SIZE = 32
_RANKS = (1, 2, 3, 4, 5, 0)
# Each with the words by which an error asks for it. Only the first two are tried unasked.
_DTYPES = {
    "f32": "float",
    "i64": "long|int",
    "b8": "bool",
    "f16": "half|fp16|float16",
    "c64": "complex",
    "i32": r"int32|\bint\b",
    "f64": "double|dtype",
}


class Parameter(NamedTuple):
    name: str
    type: str = ""  # as the signature writes it
    is_optional: bool = False
    is_keyword: bool = False


class Change(NamedTuple):
    label: str  # changes with one label are also made together
    cue: str  # a pattern for the errors that ask for it
    value: "Operand | Choice"
    needs_cue: bool = False


class Operand(NamedTuple):
    """A described tensor."""

    shape: tuple[int, ...] = (SIZE, SIZE)
    dtype: str = "f32"
    around: str = "{}"  # as in "[{0}, {0}]" for a list
    method: str = ""
    methods: tuple[tuple[str, str], ...] = ()  # the others that it could have, after their cues

    def __str__(self) -> str:
        return self.around.format(f"{self.dtype}[{', '.join(map(str, self.shape))}]{self.method}")

    def changes(self) -> Iterator[Change]:
        for rank in _RANKS:
            yield Change(str(rank), rf"(?<![\d#]){rank}(?!\d)", self._replace(shape=(SIZE,) * rank))
        for at, (dtype, cue) in enumerate(_DTYPES.items()):
            yield Change(dtype, cue, self._replace(dtype=dtype), at > 1)
        for cue, method in self.methods:
            yield Change(cue, cue, self._replace(method=method), True)


class Choice(NamedTuple):
    texts: tuple[str, ...]
    label: str = ""

    def __str__(self) -> str:
        return self.texts[0]

    def changes(self) -> Iterator[Change]:
        for text in self.texts[1:]:
            yield Change(text, "$^", self._replace(texts=(text, *(t for t in self.texts if t != text))))


class Argument(NamedTuple):
    parameter: Parameter
    value: Operand | Choice
    is_given: bool = True

    def __str__(self) -> str:
        name, _, is_optional, is_keyword = self.parameter
        value = f"{self.value}_" if iskeyword(name) and str(self.value) == name else str(self.value)
        if not (is_optional or is_keyword):
            return value
        return f"**{{{name!r}: {value}}}" if iskeyword(name) else f"{name}={value}"

    def changes(self) -> Iterator[Change]:
        """One that is left out is given only if the error names it."""
        if self.is_given:
            yield from (change for change in self.value.changes() if change.value != self.value)
        else:
            label = getattr(self.value, "label", "") or self.parameter.name
            yield Change(label, rf"\b{re.escape(self.parameter.name)}\b", self.value, True)


# Gives the arguments for a callee's name and its parameters.
Conventions = Callable[[str, Sequence[Parameter]], Sequence[Argument]]


def unknown_arguments(callee: str, parameters: Sequence[Parameter]) -> list[Argument]:
    """A name stands for a value of which nothing is known."""
    return [Argument(each, Choice((each.name,)), not each.is_optional) for each in parameters]


class Form(NamedTuple):
    template: str  # with `{}` for each group of arguments
    groups: tuple[tuple[Argument, ...], ...]

    def __str__(self) -> str:
        listed = (", ".join(str(each) for each in group if each.is_given) for group in self.groups)
        return self.template.format(*listed)

    def opened(self) -> "Form":
        """With its optional arguments given too."""
        groups = (tuple(each._replace(is_given=True) for each in group) for group in self.groups)
        return self._replace(groups=tuple(groups))

    def mended(self, error: str, *, only_as_asked: bool = False) -> list["Form"]:
        """Its neighbours, first those that the error's words ask for."""
        by_label: dict[str, dict[Argument, Change]] = {}
        for argument in (each for group in self.groups for each in group):
            for change in argument.changes():
                by_label.setdefault(change.label, {})[argument] = change
        ranked = []
        for together in by_label.values():
            change = next(iter(together.values()))
            asked = re.search(change.cue, error, re.IGNORECASE)
            if asked or not (change.needs_cue or only_as_asked):
                moves = [{argument: each} for argument, each in together.items()]
                for move in moves + [together] * (len(together) > 1):
                    is_named = any(argument.parameter.name in error.lower() for argument in move)
                    rank = (asked.start() if asked else len(error), len(move) > 1, not is_named)
                    ranked.append((rank, self._with(move)))
        return [form for _, form in sorted(ranked, key=lambda entry: entry[0])]

    def _with(self, changes: dict[Argument, Change]) -> "Form":
        def changed(argument: Argument) -> Argument:
            return Argument(argument.parameter, changes[argument].value) if argument in changes else argument

        return self._replace(groups=tuple(tuple(map(changed, group)) for group in self.groups))
