"""How usual a branch is, from 0 to 1, going by what its condition mentions."""

import math
import re
from functools import lru_cache

from opwalk.base.guards import BUILT_WITH, UNLESS_RETURNED, is_negated
from opwalk.frameworks.pytorch.query import vocabulary

_NEGATED_TERM = re.compile(r"\(*(!|not )|[^()]*(\(\)[^()]*)*!=")
_COMPOUND = re.compile(r"&&|\|\|| and | or ")
_ANY_BRANCH = 0.94


def wanted(device: str | None) -> frozenset[str]:
    return frozenset([device] if device else ["cpu", "cuda"])


@lru_cache(maxsize=8192)
def devices_named(text: str) -> frozenset[str]:
    return frozenset(device for device, words in vocabulary.DEVICE_WORDS.items() if re.search(words, text))


@lru_cache(maxsize=8192)
def is_special_case(text: str) -> bool:
    return vocabulary.SPECIAL_CASES.search(text) is not None


def guard_weight(clauses: tuple[str, ...], device: str | None) -> float:
    return math.prod((_negated_weight if is_negated(c) else _required_weight)(c, device) for c in clauses)


@lru_cache(maxsize=8192)
def _negated_weight(clause: str, device: str | None) -> float:
    text = clause[1:]
    if _COMPOUND.search(text):
        return 1.0 if clause[0] == UNLESS_RETURNED else 0.97
    if _NEGATED_TERM.match(text):
        return _term_weight(text.replace("!=", "==").replace("!", "").replace("not ", ""), device)
    if vocabulary.USUAL_CASES.fullmatch(text):
        return 0.8
    # Past `if (on this device) return`.
    return 0.03 if device and re.search(rf"is_{device}\b|== ?[\w:]*{device}\b", text, re.I) else 1.0


@lru_cache(maxsize=8192)
def _required_weight(clause: str, device: str | None) -> float:
    text = clause[1:]
    arms = (
        math.prod(_term_weight(term, device) for term in terms if not _NEGATED_TERM.match(term))
        for terms in (map(str.strip, re.split(r"&&| and ", arm)) for arm in re.split(r"\|\|| or ", text))
    )
    return max(arms) * (
        1.0 if clause[0] == BUILT_WITH or vocabulary.USUAL_CASES.fullmatch(text) else _ANY_BRANCH
    )


def _term_weight(term: str, device: str | None) -> float:
    named = devices_named(term)
    if named and not named & wanted(device):
        return 0.02
    return 0.2 if is_special_case(term) else 0.8 if vocabulary.MINOR_CASES.search(term) else 1.0
