"""Findings that have another cause than they say: code that the build generates, or PyTorch's version."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from rapidfuzz.distance import DamerauLevenshtein

from opwalk.base.findings import Finding, Severity
from opwalk.base.model import NodeKind
from opwalk.base.names import last_part, release_of
from opwalk.base.text import decode, listed
from opwalk.files.content import read_source
from opwalk.frameworks.pytorch.check.context import FRAMEWORK_NAMESPACES, TorchContext
from opwalk.read.cpp.templates import generated_names

VERSION_RULE = "framework-version"
_ABOUT_NAMES = ("unknown-schema", "unknown-python-name", "unknown-stub")
_ABOUT_ABSENCE = (
    *_ABOUT_NAMES,
    "unknown-function",
    "absent-from-build",
    "no-implementation",
    "unknown-binding",
)
_ABOUT_SCHEMAS = ("argument-count", "kernel-type", "call-arguments", "python-signature")
_REQUIRING_FILES = ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg")
_REQUIREMENT = re.compile(r"""(?m)(?:^\s*|["'])torch *(?:>=|==|~=) *(\d{1,4})\.(\d{1,4})""")
_DEFINED = re.compile(r"""\.define\(\s*["']+\s*(\w+)[(.]""")
_LEAST_NAMES, _MOST_LISTED = 3, 20


def not_generated(context: TorchContext, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Without those that miss a name which a template, or a registration that was not read, may make."""
    kept = list(findings)
    patterns = {name for file in context.templates for name in generated_names(context.text(*file))}
    for file in {each.place[:2] for each in kept if each.rule == "unread-registration"}:
        patterns.update(_DEFINED.findall(context.text(*file)))
    for found in kept:
        name = last_part(found.symbol)
        if found.rule not in _ABOUT_ABSENCE or not any(fnmatchcase(name, each) for each in patterns):
            yield found


def with_version_once(context: TorchContext, findings: Iterable[Finding]) -> list[Finding]:
    """An extension that disagrees with PyTorch in many places, or asks for a later one, has one fault."""
    kept = list(findings)
    for tree in context.own_trees if context.has_framework else ():
        apart = [each for each in kept if tree and each.tree == tree and _disagrees(context, each)]
        errors = sorted(
            (each for each in apart if each.severity == Severity.ERROR), key=lambda each: each.place
        )
        required = _later_requirement(context, tree) if errors else None
        if required or len({each.symbol for each in errors}) >= _LEAST_NAMES:
            explained = set(apart)
            kept = [each for each in kept if each not in explained]
            kept.append(_version_finding(context, errors[0], [*errors, *apart], required))
    return kept


def _version_finding(
    context: TorchContext, first: Finding, apart: list[Finding], required: str | None
) -> Finding:
    shown = listed([*dict.fromkeys(each.symbol for each in apart)], _MOST_LISTED)
    given = context.store.trees[0].version or "that is given"
    cause = (
        f"is written for a newer PyTorch, as {required}" if required else "seems written for a newer PyTorch"
    )
    message = (
        f"this project {cause}: PyTorch {given} lacks these or declares them otherwise: {shown}; "
        "check it against the version that it is built with"
    )
    return Finding(VERSION_RULE, Severity.ERROR, "torch", None, *first.place, message)


def _disagrees(context: TorchContext, found: Finding) -> bool:
    """With one of the framework's own names, and not by a slip of the keyboard."""
    namespace, separator, _ = found.symbol.partition("::")
    if found.rule in _ABOUT_SCHEMAS:
        return any(f" {each}::" in f" {found.message}" for each in FRAMEWORK_NAMESPACES)
    if found.rule not in _ABOUT_NAMES or (separator and namespace not in FRAMEWORK_NAMESPACES):
        return False
    name = last_part(found.symbol)
    nodes = context.store.nodes(NodeKind.STUB) if found.rule == "unknown-stub" else context.operators
    others = (last_part(node.qualified) for node in nodes if node.file)
    return not any(DamerauLevenshtein.distance(name, other, score_cutoff=1) == 1 for other in others)


def _later_requirement(context: TorchContext, tree: int) -> str | None:
    """Where the project asks for a later version than the one that is given."""
    given = release_of(context.store.trees[0].version)
    for path in _REQUIRING_FILES if given else ():
        with suppress(OSError):
            found = _REQUIREMENT.search(decode(read_source(context.store.trees[tree].root, path)))
            if found and (int(found[1]), int(found[2])) > given:
                return f"its {path} asks for {found[1]}.{found[2]}"
    return None
