"""How likely one call is to be the work of its caller, from 0 (never) to 1.

The evidence is local: how the result is used, what kind of thing is called and how widely, and what the
branch's condition mentions. Whether the callee goes on to reach a kernel is `ranking`'s concern.
"""

import re
from functools import lru_cache

from opwalk import profile
from opwalk.devices import device_of_file
from opwalk.guards import BUILT_WITH, UNLESS_RETURNED, is_negated
from opwalk.model import Edge, Node
from opwalk.store.names import last_part
from opwalk.traits import EdgeTrait, NodeTrait

_HOUSEKEEPING_OPERATOR = re.compile(profile.HOUSEKEEPING_OPERATORS)
_HOUSEKEEPING_FUNCTION = re.compile(profile.HOUSEKEEPING_FUNCTIONS)
_VENDOR_SETUP = re.compile(profile.VENDOR_SETUP)
_SPECIAL_CASE = re.compile(profile.SPECIAL_CASES)
_DEVICE_WORDS = {device: re.compile(pattern) for device, pattern in profile.DEVICE_WORDS.items()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FILLER = frozenset(
    {"impl", "kernel", "out", "cpu", "cuda", "stub", "template", "symint", "operator", "thp", "variable"}
)
_DEFAULT_DEVICES = ("cpu", "cuda")
_NEGATED_TERM = re.compile(r"\(*(!|not )|[^()]*(\(\)[^()]*)*!=")
_USUAL_CASE = re.compile(r"[\w.]*contiguous(\(\))?|.*== [\w.]*dim\w*(\(\))? - 1")
_BY_USE = (
    (EdgeTrait.CHECK, 0.01),
    (EdgeTrait.CONDITION, 0.06),
    (EdgeTrait.RESULT, 1.0),
    (EdgeTrait.WRITES, 0.95),
    (EdgeTrait.STATEMENT, 0.85),
    (EdgeTrait.FEEDS_RESULT, 0.8),
    (EdgeTrait.ARGUMENT, 0.45),
)
_ONLY_ASSIGNED = 0.6


def call_weight(caller: Node, edge: Edge, callee: Node, fan_in: int, device: str | None) -> float:
    weight = guard_weight(edge.clauses, device) * _device_weight(caller, callee, device)
    if edge.kind in ("bind", "alias", "dispatch", "backward"):
        return weight * _registered_weight(callee)
    use = next((value for trait, value in _BY_USE if edge.traits & trait), _ONLY_ASSIGNED)
    if edge.kind == "launch" or callee.kind in ("stub", "kernel") or callee.traits & NodeTrait.FUNCTOR:
        use = use if use < 0.1 else 1.0
    if edge.traits & EdgeTrait.EARLY_EXIT:
        weight *= 0.85
    if edge.confidence == "ambiguous":
        weight *= 0.8
    if _SPECIAL_CASE.search(callee.name) and not _SPECIAL_CASE.search(f"{caller.name} {caller.file}"):
        weight *= 0.3
    return weight * use * _callee_weight(caller, callee, fan_in)


def _registered_weight(callee: Node) -> float:
    return 0.02 if callee.traits & NodeTrait.PLACEHOLDER else 1.0


def _callee_weight(caller: Node, callee: Node, fan_in: int) -> float:
    if callee.kind == "external":
        is_side_copy = "Memcpy" in callee.name and "copy" not in caller.name
        return 0.02 if _VENDOR_SETUP.search(callee.name) else 0.15 if is_side_copy else 1.0
    if callee.kind == "unresolved":
        return 0.03
    likeness = _likeness(caller.name, callee.name)
    if callee.kind == "operator":
        return _operator_weight(callee, likeness)
    if callee.plumbing or callee.traits & (NodeTrait.SPECIAL_MEMBER | NodeTrait.PLACEHOLDER):
        return 0.01
    is_chore = likeness < 0.5 and _HOUSEKEEPING_OPERATOR.fullmatch(
        last_part(callee.name).removesuffix("_stub")
    )
    if callee.kind in ("stub", "kernel"):
        return (0.8 + 0.2 * likeness) * (0.4 if is_chore else 1)
    weight = (0.65 + 0.35 * likeness) * (0.2 if is_chore else 1)
    if callee.kind == "python" and "._C." in callee.qualified:
        return weight
    is_like_caller = likeness >= 0.5
    # What everyone calls is usually a utility, except that device code shares its launchers.
    if not (is_like_caller and fan_in < 40) and not (callee.file or "").endswith(".cuh"):
        weight *= max(0.3, 1 / (1 + (fan_in / 28) ** 2))
    if caller.traits & NodeTrait.COMPUTES and not is_like_caller and _is_general_library(caller, callee):
        weight *= 0.25
    if callee.traits & NodeTrait.META:
        weight *= 0.1
    elif callee.traits & NodeTrait.QUERY and not callee.traits & NodeTrait.FUNCTOR:
        weight *= 0.6 if is_like_caller else 0.15
    elif _housekeeping_words(callee.name) - _housekeeping_words(caller.name):
        weight *= 0.15
    if callee.traits & NodeTrait.METHOD and not callee.traits & NodeTrait.FUNCTOR and fan_in > 8:
        weight *= 0.3
    # Of the specializations for each dtype, float's speaks for the rest.
    return weight * (1.02 if re.search(r"^<float>|const float ?\*", callee.signature) else 1)


def _is_general_library(caller: Node, callee: Node) -> bool:
    """The iteration and SIMD helpers that a CPU kernel borrows from outside the operators' folders."""
    return "/native/cpu/" in f"/{caller.file}" and "/native/" not in f"/{callee.file}"


def _operator_weight(operator: Node, likeness: float) -> float:
    name = last_part(operator.name)
    weight = 0.8 + 0.2 * likeness
    if "Dimname" in operator.signature:
        weight *= 0.1
    if likeness == 1:
        return weight
    if operator.traits & (NodeTrait.VIEW | NodeTrait.QUERY):
        return weight * 0.05
    if operator.traits & NodeTrait.FACTORY:
        return weight * 0.06
    return weight * (0.14 if _HOUSEKEEPING_OPERATOR.fullmatch(name) else 1)


@lru_cache(maxsize=8192)
def _housekeeping_words(name: str) -> frozenset[str]:
    return frozenset(
        match[2] or match[0] for match in _HOUSEKEEPING_FUNCTION.finditer(name.rpartition(".")[2])
    )


@lru_cache(maxsize=8192)
def _words(name: str) -> frozenset[str]:
    name = last_part(name) if name.startswith("aten::") or "." in name else name
    return frozenset(word.lower() for word in _WORD.findall(name)) - _FILLER


def _likeness(caller: str, callee: str) -> float:
    """`copy_`, `copy_impl` and `copy_kernel_cuda` are steps of one job, and their names say so."""
    ours, theirs = _words(caller), _words(callee)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours and theirs else 0.0


@lru_cache(maxsize=8192)
def _devices_named(text: str) -> frozenset[str]:
    return frozenset(device for device, words in _DEVICE_WORDS.items() if words.search(text))


def _device_weight(caller: Node, callee: Node, device: str | None) -> float:
    """Another device's code is no route, though any device may fall back on the CPU's."""
    wanted = {device} if device else set(_DEFAULT_DEVICES)
    home = device_of_file(callee.file or "")
    if home in wanted:
        return 0.05 if device != "hip" and "hip" in _devices_named(callee.name) else 1.0
    if home:
        return 0.01 if home == "cpu" or device is None else 0.0
    named = _devices_named(callee.name)
    return 0.01 if named and not named & wanted and not named & _devices_named(caller.name) else 1.0


def guard_weight(clauses: tuple[str, ...], device: str | None) -> float:
    weight = 1.0
    for clause in clauses:
        weight *= _clause_weight(clause, device)
    return weight


@lru_cache(maxsize=8192)
def _clause_weight(clause: str, device: str | None) -> float:
    text, wanted = clause[1:], {device} if device else set(_DEFAULT_DEVICES)
    if is_negated(clause):
        # Past `if (on_this_device) return`, or in the `else` of `if (!special)`.
        if "&&" in text or " and " in text or "||" in text:
            return 1.0 if clause[0] == UNLESS_RETURNED else 0.97
        if _NEGATED_TERM.match(text):
            return _term_weight(text.replace("!=", "==").replace("!", "").replace("not ", ""), wanted)
        if _USUAL_CASE.fullmatch(text):
            return 0.9
        is_ours = device and re.search(rf"is_{device}\b|== ?[\w:]*{device}\b", text, re.I)
        return 0.03 if is_ours else 1.0
    # Contiguous input is the usual case, and a dimension of one a degenerate one.
    base = 1.0 if clause[0] == BUILT_WITH or _USUAL_CASE.fullmatch(text) else 0.94 ** (1 + text.count("== 1"))
    arms = []
    for arm in re.split(r"\|\|| or ", text):
        terms = [term.strip() for term in re.split(r"&&| and ", arm)]
        arms.append(min(1.0 if _NEGATED_TERM.match(term) else _term_weight(term, wanted) for term in terms))
    return base * max(arms)


def _term_weight(term: str, wanted: set[str]) -> float:
    named = _devices_named(term)
    if named and not named & wanted:
        return 0.02
    return 0.2 if _SPECIAL_CASE.search(term) else 1.0
