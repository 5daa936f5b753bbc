"""What the source cannot tell: changing it, and finding which of it an answer rests on."""

import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from posixpath import dirname

from opwalk.base.errors import InputError
from opwalk.base.model import Assumption, Node, NodeKind
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.visits import Visit

_FLAGS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


def checked(defaults: Mapping[str, Assumption], changed: Mapping[str, object]) -> dict[str, Assumption]:
    """Each value, which may be text as it was typed, as one of its default's kind."""
    for name in changed.keys() - defaults.keys():
        choices = textwrap.wrap(" ".join(sorted(defaults, key=str.swapcase)), 100)
        raise InputError(f"nothing is assumed about {name!r}; choose from:", choices)
    return {name: _like(defaults[name], name, str(value)) for name, value in changed.items()}


def checked_modes(known: Sequence[str], asked: Collection[str]) -> frozenset[str]:
    for mode in (each for each in asked if each not in known):
        choices = f"choose from {', '.join(known)}" if known else "this framework has none"
        raise InputError(f"there is no mode {mode!r}; {choices}")
    return frozenset(asked)


def _like(default: Assumption, name: str, text: str) -> Assumption:
    if isinstance(default, str):
        return text
    if default in (0, 1):
        if text.lower() not in _FLAGS:
            raise InputError(f"{name} is true or false, not {text!r}")
        return type(default)(_FLAGS[text.lower()])
    with suppress(ValueError):
        if 0 < (number := type(default)(text)) < 2**63:
            return number
    kind = "whole number" if isinstance(default, int) else "number"
    raise InputError(f"{name} is a positive {kind} such as {default}, not {text!r}")


def rested_on(machine: Machine, root: Visit, route: Collection[Node]) -> dict[str, Assumption]:
    """The settings that were asked for, and the build's macros that the route or its helpers mention.

    A helper in a folder of its own serves every call alike, so its `#if` says nothing about this one.
    """
    folders = {dirname(node.file) for node in route if node.file}
    texts = []
    for node in {visit.node for visit in root.walk()}:
        is_written = node.kind == NodeKind.FUNCTION and not node.generated
        if is_written and node.file and node.line and dirname(node.file) in folders:
            lines = machine.cpp.library.file(node.file).lines
            texts += [node.condition or "", *lines[node.line - 1 : node.end_line]]
    mentioned = set(re.findall(r"\b[A-Z_][A-Z0-9_]+\b", "\n".join(texts)))
    return machine.assumed | {name: value for name, value in machine.assumptions.items() if name in mentioned}
