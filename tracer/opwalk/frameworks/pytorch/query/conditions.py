"""How usual a branch is, from 0 to 1, going by what its condition mentions."""

import math
import re
from functools import lru_cache

from opwalk.base.guards import BUILT_WITH, UNLESS_RETURNED, is_negated
from opwalk.frameworks.pytorch.query import vocabulary

_DEVICE_WORDS = {device: re.compile(pattern) for device, pattern in vocabulary.DEVICE_WORDS.items()}
_SPECIAL_CASE = re.compile(vocabulary.SPECIAL_CASES)
_MINOR_CASE = re.compile(vocabulary.MINOR_CASES)
_USUAL_CASE = re.compile(vocabulary.USUAL_CASES)
_NEGATED_TERM = re.compile(r"\(*(!|not )|[^()]*(\(\)[^()]*)*!=")
_COMPOUND = re.compile(r"&&|\|\|| and | or ")
_ANY_BRANCH = 0.94


def wanted_devices(device: str | None) -> frozenset[str]:
    return frozenset([device] if device else ["cpu", "cuda"])


@lru_cache(maxsize=8192)
def devices_named(text: str) -> frozenset[str]:
    return frozenset(device for device, words in _DEVICE_WORDS.items() if words.search(text))


@lru_cache(maxsize=8192)
def is_special_case(text: str) -> bool:
    return _SPECIAL_CASE.search(text) is not None


def guard_weight(clauses: tuple[str, ...], device: str | None) -> float:
    weight = 1.0
    for clause in clauses:
        weight *= _negated_weight(clause, device) if is_negated(clause) else _required_weight(clause, device)
    return weight


@lru_cache(maxsize=8192)
def _negated_weight(clause: str, device: str | None) -> float:
    text = clause[1:]
    if _COMPOUND.search(text):
        return 1.0 if clause[0] == UNLESS_RETURNED else 0.97
    if _NEGATED_TERM.match(text):
        return _term_weight(text.replace("!=", "==").replace("!", "").replace("not ", ""), device)
    if _USUAL_CASE.fullmatch(text):
        return 0.8
    # Past `if (on this device) return`.
    return 0.03 if device and re.search(rf"is_{device}\b|== ?[\w:]*{device}\b", text, re.I) else 1.0


@lru_cache(maxsize=8192)
def _required_weight(clause: str, device: str | None) -> float:
    text = clause[1:]
    arms = []
    for arm in re.split(r"\|\|| or ", text):
        terms = [term.strip() for term in re.split(r"&&| and ", arm)]
        arms.append(
            math.prod(1.0 if _NEGATED_TERM.match(term) else _term_weight(term, device) for term in terms)
        )
    return max(arms) * (1.0 if clause[0] == BUILT_WITH or _USUAL_CASE.fullmatch(text) else _ANY_BRANCH)


def _term_weight(term: str, device: str | None) -> float:
    named = devices_named(term)
    if named and not named & wanted_devices(device):
        return 0.02
    return 0.2 if is_special_case(term) else 0.8 if _MINOR_CASE.search(term) else 1.0
