"""From edited lines to the nodes whose behaviour they may change.

Functions and schemas are nodes themselves. A macro, a type, a constant or a deleted function is not, so the
lines that name it count as edited too.
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk.features.changes.edits import Edit
from opwalk.features.changes.lines import Span, code_of, declarations, definitions, lines_outside, overlaps
from opwalk.features.changes.mentions import File, Mentions
from opwalk.features.changes.reach import Way
from opwalk.features.changes.rules import ChangeRules
from opwalk.features.changes.suite import is_test_file
from opwalk.features.walks import lines_matching
from opwalk.files.listing import HEADER_SUFFIXES, module_name
from opwalk.files.revisions import is_code_of
from opwalk.query.rules import rules_of
from opwalk.read.facts import Facts, Macro
from opwalk.store.containment import contained
from opwalk.store.graph import Store

_REGISTERING = (EdgeKind.DISPATCH, EdgeKind.BIND)
_REGISTERED_WITH = (NodeKind.OPERATOR, NodeKind.STUB, NodeKind.PYTHON)


class Touched:
    def __init__(self, store: Store, rules: ChangeRules) -> None:
        self.starts: dict[tuple[str, str], Way] = {}
        self.deleted: list[str] = []  # functions and operators
        self.files = set(store.files())
        self.deleted_files: set[File] = set()
        self._store = store
        self._rules = rules
        self._mentions = Mentions(store)
        self._searched: set[tuple[File, str]] = set()
        self._facts = cache(store.facts)
        self._nodes = cache(lambda tree, path: [node for node in store.in_file(path) if node.tree == tree])
        self._code = cache(lambda tree, path: code_of(path, store.indexed_text(tree, path)))

    def add(self, edit: Edit) -> None:
        """Raises WidelyUsedError."""
        file = (edit.tree, edit.path)
        if file not in self.files:
            if self._was_source(*file):
                self.deleted_files.add(file)
                self._add_old_side(edit)
            return
        is_understood = self._add_old_side(edit) if edit.old_spans else True
        if edit.spans is not None:
            is_understood &= self._add_lines(file, edit.spans, is_edited=True)
        if edit.spans is None or not is_understood:
            self._add_file(file)

    def _start(self, node: Node, below: Node | None = None, key: str | None = None) -> None:
        device = rules_of(self._store).device_of_key(key or "")
        way = Way(node, Way(below) if below else None, devices=frozenset([device] if device else []))
        self.starts.setdefault((node.id, device or ""), way)

    def _add_file(self, file: File) -> None:
        for node in self._nodes(*file):
            self._start(node)
        self._add_registrations(file, None)
        if file[1].endswith(HEADER_SUFFIXES):
            code, facts = self._code(*file), self._facts(*file)
            self._add_users(file, [name for name, _, _ in declarations(facts, code, with_prototypes=False)])
            self._add_prototypes(facts, None)

    def _add_lines(self, file: File, spans: Sequence[Span], *, is_edited: bool) -> bool:
        """Whether each line that holds code was found to belong to something."""
        facts, code = self._facts(*file), self._code(*file)
        nodes = [node for node in self._nodes(*file) if overlaps(spans, *_span(node))]
        functions = [node for node in nodes if not node.traits & NodeTrait.CLASS]
        loose = lines_outside(spans, [_span(node) for node in functions], code)
        for node in nodes:
            if node in functions or overlaps(loose, *_span(node)):
                self._start(node)
        registered = self._add_registrations(file, spans)
        declared = [each for each in declarations(facts, code, is_edited) if overlaps(loose, *each[1:])]
        prototypes = self._add_prototypes(facts, loose) if is_edited else set()
        self._add_users(file, [name for name, _, _ in declared if name not in prototypes])
        known = [*registered, *(each[1:] for each in declared), *map(_span, nodes)]
        return not lines_outside(loose, known, code)

    def _add_registrations(self, file: File, spans: Sequence[Span] | None) -> list[Span]:
        """A line that registers a kernel decides what its operator or stub runs."""
        lines = []
        for edge in self._store.edges_cited_in(*file):
            line = edge.line or 0
            if edge.kind in _REGISTERING and (spans is None or overlaps(spans, line, line)):
                source, target = self._store.node(edge.source), self._store.node(edge.target)
                is_found_anyway = (target.id, "") in self.starts or (source.id, "") in self.starts
                if not is_found_anyway:
                    self._start(source, target, edge.key)
                lines.append((line, line))
        return lines

    def _add_prototypes(self, facts: Facts, spans: Sequence[Span] | None) -> set[str]:
        names = set()
        for function in facts.functions:
            if not function.body and (spans is None or overlaps(spans, function.line, function.end_line)):
                for node in self._store.by_qualified(function.qualified):
                    self._start(node)
                    names.add(function.name)
        return names

    def _add_old_side(self, edit: Edit) -> bool:
        """What the lines that are gone belonged to. Returns whether that is known for each."""
        file, spans, code = (edit.tree, edit.path), edit.old_spans, code_of(edit.path, edit.old_text)
        facts = self._old_facts(edit)
        present = self._nodes(*file) if file in self.files else []
        defined = [each for each in definitions(facts) if overlaps(spans, *each[1:])]
        for qualified, _, _ in defined:
            if remaining := [node for node in present if node.qualified == qualified]:
                for node in remaining:
                    self._start(node)
            else:
                self._add_deleted(file, qualified)
        entries = [each for each in self._rules.operators_declared(facts) if overlaps(spans, *each[1:])]
        for name, _, _ in entries:
            self._add_operator(name)
        known = [each[1:] for each in (*defined, *entries)]
        for holder in (*facts.blocks, *facts.functions):
            for registration in holder.registrations:
                if overlaps(spans, registration.line, registration.line):
                    self._add_registered(registration.name, registration.key)
                    known.append((registration.line, registration.line))
        loose = lines_outside(spans, known, code)
        declared = [each for each in declarations(facts, code, True) if overlaps(loose, *each[1:])]
        self._add_users(file, [name for name, _, _ in declared])
        # Where a line is replaced, the new one says what is affected.
        return bool(edit.spans) or not lines_outside(loose, [each[1:] for each in declared], code)

    def _was_source(self, tree: int, path: str) -> bool:
        source = self._store.sources[tree]
        is_gone = not (source.tree.root / path).exists()
        return is_gone and is_code_of(source.layout, self._store.rules.files, path) and not is_test_file(path)

    def _old_facts(self, edit: Edit) -> Facts:
        rules = self._store.rules
        module = module_name(edit.path, {path: "" for tree, path in self.files if tree == edit.tree})

        def macro(name: str) -> Macro | None:
            return next((symbol.macro for symbol in self._store.symbols.macros(name)), None)

        return contained(
            lambda: rules.read.read(edit.path, edit.old_text, module, macro),
            lambda reason: rules.link.facts(edit.path),
        )

    def _add_deleted(self, file: File, qualified: str) -> None:
        name, scope = last_part(qualified), last_part(qualified.rpartition("::")[0])
        namesakes = [node for node in self._store.by_name(name) if node.file and not node.generated]
        namesakes = [node for node in namesakes if node.kind == NodeKind.FUNCTION]
        if all(node.qualified != qualified for node in namesakes):  # or else it has only moved
            self.deleted.append(qualified)
        if namesakes:  # other files that write this name may well mean one of those
            self._add_mentions(file, [name])
        else:
            self._add_users(file, [name], is_deleted=True)
        # A schema that names it as a kernel, or the class that it is the method of, now leads nowhere.
        for node in self._unresolved:
            if node.name == name or scope.endswith(f"_{node.name}"):
                self._start(node)

    @cached_property
    def _unresolved(self) -> list[Node]:
        return self._store.nodes(NodeKind.UNRESOLVED)

    def _add_operator(self, name: str) -> None:
        found = [node for node in self._store.by_qualified(name) if node.kind == NodeKind.OPERATOR]
        if not any(node.file for node in found):
            self.deleted.append(name)
        for node in found or [Node(f"deleted {name}", NodeKind.OPERATOR, name, name)]:
            self._start(node)

    def _add_registered(self, name: str, key: str | None) -> None:
        for node in self._store.by_name(last_part(name)):
            if node.kind in _REGISTERED_WITH and node.qualified.endswith(name):
                self._start(node, None, key)

    def _add_users(self, file: File, names: Sequence[str], *, is_deleted: bool = False) -> None:
        """The lines that mention these names of `file`'s."""
        names = sorted({name for name in names if name.isidentifier() and (file, name) not in self._searched})
        self._searched.update((file, name) for name in names)
        if names:
            for user in [file, *self._mentions.elsewhere(file, names, is_deleted=is_deleted)]:
                self._add_mentions(user, names)

    def _add_mentions(self, file: File, names: Sequence[str]) -> None:
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
        lines = lines_matching(pattern, self._code(*file)) if file in self.files else ()
        if spans := [(line, line) for line in lines]:
            self._add_lines(file, spans, is_edited=False)


def _span(node: Node) -> Span:
    return node.line or 0, node.end_line or 0
