"""From edited lines to the nodes whose behaviour they may change.

Functions and schemas are nodes themselves. A macro, a type, a constant or a deleted function is not, so the
lines that name it count as edited too.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.base.names import last_part
from opwalk.base.traits import NodeTrait
from opwalk.features.changes.edits import Edit, Span, overlaps
from opwalk.features.changes.reach import Way
from opwalk.features.changes.rules import ChangeRules
from opwalk.features.changes.suite import is_test_file
from opwalk.files.content import read_source
from opwalk.files.listing import CPP_SUFFIXES, HEADER_SUFFIXES, module_name
from opwalk.files.revisions import is_code_of
from opwalk.link.cpp.includes import IncludeGraph
from opwalk.query.rules import rules_of
from opwalk.read.cpp.lexical import clean
from opwalk.read.facts import Facts, Macro, PythonKind
from opwalk.store.containment import contained
from opwalk.store.graph import Store

# Past this many files that name what was edited, it is taken to be used by everything.
MOST_USING_FILES = 120
_DEFINE = re.compile(r"^ *# *define +(\w+)(?:.*\\\n)*.*", re.MULTILINE)
_PYTHON_FUNCTIONS = (PythonKind.FUNCTION, PythonKind.PROPERTY, PythonKind.KERNEL, PythonKind.CLASS)
_REGISTERING = (EdgeKind.DISPATCH, EdgeKind.BIND)
File = tuple[int, str]
Declaration = tuple[str, int, int]  # a name, with its first and last line


class WidelyUsedError(Exception):
    """The argument is the name that so many files use."""


class Touched:
    def __init__(self, store: Store, rules: ChangeRules) -> None:
        self.starts: dict[tuple[str, str], Way] = {}
        self.deleted: list[str] = []  # functions and operators
        self.files = set(store.files())
        self.deleted_files: set[File] = set()
        self._store = store
        self._rules = rules
        self._includes = IncludeGraph(store.symbols)
        self._searched: set[tuple[File, str]] = set()
        self._using_files: set[File] = set()
        self._facts = cache(store.facts)
        self._nodes = cache(lambda tree, path: [node for node in store.in_file(path) if node.tree == tree])
        self._code = cache(lambda tree, path: _code(path, store.text(tree, path)))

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
            self._add_users(file, [name for name, _, _ in _declarations(facts, code, with_prototypes=False)])
            self._add_prototypes(facts, None)

    def _add_lines(self, file: File, spans: Sequence[Span], *, is_edited: bool) -> bool:
        """Whether each line that holds code was found to belong to something."""
        facts, code = self._facts(*file), self._code(*file)
        nodes = [node for node in self._nodes(*file) if overlaps(spans, *_span(node))]
        functions = [node for node in nodes if not node.traits & NodeTrait.CLASS]
        loose = _lines_outside(spans, [_span(node) for node in functions], code)
        for node in nodes:
            if node in functions or overlaps(loose, *_span(node)):
                self._start(node)
        registered = self._add_registrations(file, spans)
        declared = [each for each in _declarations(facts, code, is_edited) if overlaps(loose, *each[1:])]
        prototypes = self._add_prototypes(facts, loose) if is_edited else set()
        self._add_users(file, [name for name, _, _ in declared if name not in prototypes])
        known = [*registered, *(each[1:] for each in declared), *map(_span, nodes)]
        return not _lines_outside(loose, known, code)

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
        file, spans, code = (edit.tree, edit.path), edit.old_spans, _code(edit.path, edit.old_text)
        facts = self._old_facts(edit)
        present = self._nodes(*file) if file in self.files else []
        defined = [each for each in _definitions(facts) if overlaps(spans, *each[1:])]
        for qualified, _, _ in defined:
            if remaining := [node for node in present if node.qualified == qualified]:
                for node in remaining:
                    self._start(node)
            elif self._add_deleted(file, qualified):
                self.deleted.append(qualified)
        entries = [each for each in self._rules.operators_declared(facts) if overlaps(spans, *each[1:])]
        for name, _, _ in entries:
            self._add_operator(name)
        known = [each[1:] for each in (*defined, *entries)]
        for holder in (*facts.blocks, *facts.functions):
            for registration in holder.registrations:
                if overlaps(spans, registration.line, registration.line):
                    self._add_registered(registration.name, registration.key)
                    known.append((registration.line, registration.line))
        loose = _lines_outside(spans, known, code)
        declared = [each for each in _declarations(facts, code, True) if overlaps(loose, *each[1:])]
        self._add_users(file, [name for name, _, _ in declared])
        # Where a line is replaced, the new one says what is affected.
        return bool(edit.spans) or not _lines_outside(loose, [each[1:] for each in declared], code)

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

    def _add_deleted(self, file: File, qualified: str) -> bool:
        """False if it has only moved to another file, whose new lines are an edit of their own."""
        if any(node.file for node in self._store.by_qualified(qualified)):
            self._add_users(file, [last_part(qualified)], files=[file] if file in self.files else [])
            return False
        self._add_users(file, [last_part(qualified)], is_deleted=True)
        return True

    def _add_operator(self, name: str) -> None:
        found = [node for node in self._store.by_qualified(name) if node.kind == NodeKind.OPERATOR]
        if not any(node.file for node in found):
            self.deleted.append(name)
        for node in found or [Node(f"deleted {name}", NodeKind.OPERATOR, name, name)]:
            self._start(node)

    def _add_registered(self, name: str, key: str | None) -> None:
        for node in self._store.by_name(last_part(name)):
            if node.kind in (NodeKind.OPERATOR, NodeKind.STUB, NodeKind.PYTHON) and node.qualified.endswith(
                name
            ):
                self._start(node, None, key)

    def _add_users(
        self,
        file: File,
        names: Sequence[str],
        *,
        is_deleted: bool = False,
        files: Sequence[File] | None = None,
    ) -> None:
        """The lines that mention these names of `file`'s."""
        names = [
            name
            for name in dict.fromkeys(names)
            if name.isidentifier() and (file, name) not in self._searched
        ]
        self._searched.update((file, name) for name in names)
        if not names:
            return
        pattern = re.compile(rf"\b(?:{'|'.join(names)})\b")
        users = list(self._seeing(file, names, is_deleted) if files is None else files)
        for user in users:
            code = self._code(*user)
            spans = [(line, line) for line in _lines_matching(pattern, code)]
            if spans:
                self._add_lines(user, spans, is_edited=False)

    def _seeing(self, file: File, names: Sequence[str], is_deleted: bool) -> Iterator[File]:
        """The files that hold one of the names and can see `file`'s definition of it."""
        path = file[1]
        if file in self.files:
            yield file
        if not (is_deleted or path.endswith((*HEADER_SUFFIXES, ".py"))):
            return
        is_python = path.endswith(".py")
        module = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2].encode()
        needles = [name.encode() for name in names]
        for other, content in self._contents(is_python):
            held = next((needle for needle in needles if _holds_word(content, needle)), None)
            if held is None or other == file:
                continue
            if (
                module in content
                if is_python
                else is_deleted or file not in self.files or self._sees(other, path)
            ):
                self._using_files.add(other)
                if len(self._using_files) > MOST_USING_FILES:
                    raise WidelyUsedError(held.decode())
                yield other

    def _sees(self, file: File, header: str) -> bool:
        return header in self._includes.closure(file[1], self._facts(*file).includes)

    def _contents(self, is_python: bool) -> list[tuple[File, bytes]]:
        return self._python_files if is_python else self._other_files

    @cached_property
    def _python_files(self) -> list[tuple[File, bytes]]:
        return list(self._read(file for file in self.files if file[1].endswith(".py")))

    @cached_property
    def _other_files(self) -> list[tuple[File, bytes]]:
        return list(self._read(file for file in self.files if not file[1].endswith(".py")))

    def _read(self, files: Iterator[File]) -> Iterator[tuple[File, bytes]]:
        for tree, path in sorted(files):
            with suppress(OSError):
                yield (tree, path), read_source(self._store.trees[tree].root, path)


def _span(node: Node) -> Span:
    return node.line or 0, node.end_line or 0


def _code(path: str, text: str) -> str:
    return (
        clean(text)
        if path.endswith(CPP_SUFFIXES)
        else re.sub(r"(?m)^\s*?#.*", lambda m: "\n" * m[0].count("\n"), text)
    )


def _holds_word(content: bytes, word: bytes) -> bool:
    return word in content and bool(re.search(rb"%s\b(?<!\w%s)" % (word, word), content))


def _lines_matching(pattern: re.Pattern[str], code: str) -> Iterator[int]:
    line, at = 1, 0
    for found in pattern.finditer(code):
        line += code.count("\n", at, found.start())
        at = found.start()
        yield line


def _lines_outside(spans: Sequence[Span], others: Sequence[Span], code: str) -> list[Span]:
    """Those of `spans` that hold more than punctuation and are in none of `others`."""
    lines = code.split("\n")
    covered = {line for first, last in others for line in range(first, last + 1)}
    wanted = (line for first, last in spans for line in range(first, min(last, len(lines)) + 1))
    return [(line, line) for line in wanted if line not in covered and re.search(r"\w", lines[line - 1])]


def _definitions(facts: Facts) -> Iterator[Declaration]:
    """Functions, by their qualified names."""
    yield from ((each.qualified, each.line, each.end_line) for each in facts.functions if each.body)
    for bound in facts.python_names:
        if bound.kind in _PYTHON_FUNCTIONS and bound.kind != PythonKind.CLASS:
            yield bound.qualified, bound.line, bound.end_line


def _declarations(facts: Facts, code: str, with_prototypes: bool) -> Iterator[Declaration]:
    """What other lines can name, and the graph has no node for."""
    for found in _DEFINE.finditer(code) if facts.path.endswith(CPP_SUFFIXES) else ():
        first = code.count("\n", 0, found.start()) + 1
        yield found[1], first, first + found[0].count("\n")
    classes = {f"{each.scope}::{each.name}".removeprefix("::") for each in facts.types}
    yield from ((each.name, each.line, each.end_line) for each in facts.types if each.scope not in classes)
    yield from ((each.name, each.line, each.line) for each in facts.variables if each.scope not in classes)
    yield from ((each.name, each.line, each.line) for each in facts.stubs)
    for function in facts.functions if with_prototypes else ():
        if not function.body and function.scope not in classes:
            yield function.name, function.line, function.end_line
    for bound in facts.python_names:
        if bound.kind in (PythonKind.ALIAS, PythonKind.IMPORT):
            yield last_part(bound.qualified), bound.line, bound.end_line
