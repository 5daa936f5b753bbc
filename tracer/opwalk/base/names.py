"""Names and versions, taken apart."""

import re


def last_part(name: str) -> str:
    """`f` for `a::b::f`, `a.b.f` and the overload `a::f.default`. A node is filed under it."""
    _, is_cpp, rest = name.rpartition("::")
    return rest.partition(".")[0] if is_cpp else rest.rpartition(".")[2]


def without_overload(operator: str) -> str:
    """`a::f` for `a::f.out`."""
    return operator.partition(".")[0]


def name_words(name: str) -> list[str]:
    """`batch` and `norm`, for `batch_norm_` and for `BatchNorm`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z\d]+", last_part(name))]


def release_of(version: str | None) -> tuple[int, ...]:
    """(2, 6) for `2.6.0+cpu`. Empty if it is unknown."""
    return tuple(map(int, re.findall(r"\d{1,9}", version or "")[:2]))
