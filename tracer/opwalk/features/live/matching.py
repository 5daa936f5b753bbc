"""Finds the nodes of an index that a recorded frame could be."""

import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from opwalk.base.errors import OpwalkError
from opwalk.base.model import Node
from opwalk.base.recording import Frame
from opwalk.base.traits import NodeTrait
from opwalk.binary.demangle import parse_symbol, split_arguments
from opwalk.features.live.steps import StepRules
from opwalk.files.listing import HEADER_SUFFIXES
from opwalk.query import names
from opwalk.store.graph import Store

_SIGNATURE = re.compile(r"(<.*>)?(\(.*?\))(?: -> .*| const)?", re.DOTALL)
_QUALIFIER = re.compile(r"\w+::|\b(?:const|typename)\b")
# How the demangler spells types that the source names otherwise.
_TYPE_ALIASES = {"int64_t": "long", "size_t": "unsigned", "string_view": "basic_string_view"}
_TYPE_ALIASES["PyObject"] = "_object"


class Match(NamedTuple):
    node: Node
    # How well the node fits what the frame's symbol says. Only the order of scores means anything.
    score: tuple[int, ...]


class Matcher:
    type_aliases: Mapping[str, str] = _TYPE_ALIASES

    def __init__(self, store: Store, rules: StepRules) -> None:
        self._store, self._rules = store, rules
        self.matches = functools.cache(self._matches)

    def is_plumbing(self, frame: Frame) -> bool:
        if frame.plumbing:
            return True
        if found := self.matches(frame):
            return all(match.node.plumbing for match in found)
        # A constructor with no source is the compiler's or the generator's.
        return frame.qualified.endswith(f"{frame.name}::{frame.name}")

    def best(self, frame: Frame) -> list[Node]:
        found = self.matches(frame)
        return [match.node for match in found if match.score == found[0].score]

    def _matches(self, frame: Frame) -> tuple[Match, ...]:
        """Best first."""
        if frame.kind == "python":
            line = frame.line or 0
            found = [Match(node, (-abs((node.line or 0) - line),)) for node in self._python(frame)]
        elif frame.kind == "operator":
            found = self._operators(frame)
        else:
            found = self._functions(frame)
        return tuple(sorted(found, key=lambda match: match.score, reverse=True))

    def _python(self, frame: Frame) -> list[Node]:
        if self._rules.is_users_code(frame):
            named = self._store.by_name(frame.name)
            return [node for node in named if node.file and frame.file.endswith(f"/{node.file}")]
        if frame.file:
            module = frame.library.replace(".", "/")
            files = (f"/{module}.py", f"/{module}/__init__.py")
            return [node for node in self._store.by_name(frame.name) if f"/{node.file}".endswith(files)]
        return self._builtins(frame)

    def _builtins(self, frame: Frame) -> list[Node]:
        try:
            found = names.candidates(self._store, frame.qualified, suggest=False)
        except OpwalkError:
            found = []
        # A builtin may be wrapped by a Python function of the same name.
        return [node for node in found if is_name_for_builtin(self._store, node)]

    def _operators(self, frame: Frame) -> list[Match]:
        return [Match(n, ()) for n in self._store.by_qualified(frame.qualified) if n.kind == "operator"]

    def _functions(self, frame: Frame) -> list[Match]:
        nodes = self._store.by_qualified(frame.qualified)
        if not nodes and frame.kind in ("stub", "external"):
            nodes = [node for node in self._store.by_name(frame.name) if node.kind == frame.kind]
        nodes += [node for alias in frame.aliases for node in self._store.by_qualified(alias)]
        nodes = [n for n in nodes if n.kind != "unresolved" and (n.kind == "stub") == (frame.kind == "stub")]
        if frame.aliases:  # identical code, so only the caller can tell which was meant
            return [Match(node, (_file_fit(frame, node),)) for node in nodes]
        return [Match(n, (_file_fit(frame, n), *_signature_fit(frame, n, self.type_aliases))) for n in nodes]


def is_name_for_builtin(store: Store, node: Node) -> bool:
    """A Python name with no code of its own."""
    return node.kind == "python" and any(edge.kind in ("alias", "bind") for edge in store.out_edges(node.id))


def _file_fit(frame: Frame, node: Node) -> int:
    """A static function is in its translation unit or in a header, and is not a placeholder that throws."""
    name = (node.file or "").rpartition("/")[2]
    if frame.file and name == frame.file:
        return 2
    elsewhere = bool(frame.file) and not (node.generated or name.endswith(HEADER_SUFFIXES))
    return -1 if elsewhere else 0 if node.traits & NodeTrait.PLACEHOLDER else 1


def _signature_fit(frame: Frame, node: Node, aliases: Mapping[str, str]) -> tuple[int, ...]:
    written = _SIGNATURE.fullmatch(node.signature)
    symbol = parse_symbol(frame.symbol)
    if not written or symbol.parameters is None:
        return 0, 0
    parameters = [part.partition("=")[0] for part in split_arguments(written[2])]
    pairs = zip(symbol.parameters, parameters, strict=False)
    alike = sum(_type_name(ours, aliases) == _type_name(theirs, aliases) for ours, theirs in pairs)
    if written[1]:  # an explicit specialisation
        arguments = zip(symbol.template_arguments, split_arguments(written[1]), strict=False)
        alike += sum(1 if _words(ours) == _words(theirs) else -len(parameters) for ours, theirs in arguments)
    return int(len(parameters) == len(symbol.parameters)), alike


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _QUALIFIER.sub("", text))


def _type_name(parameter: str, aliases: Mapping[str, str]) -> str:
    first = next(iter(_words(parameter)), "")
    return aliases.get(first, first)
