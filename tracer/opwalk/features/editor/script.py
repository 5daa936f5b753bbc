"""What a name means in Python text that is not indexed, such as a user's script. It may not parse whole."""

import ast
import re
import sys
from collections.abc import Callable
from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from tree_sitter import Node as Syntax
from tree_sitter import Query, QueryCursor

from opwalk.base.editing import Spot
from opwalk.base.model import Node
from opwalk.base.traits import NodeTrait
from opwalk.features.editor.texts import lines_of
from opwalk.features.walks import ancestors, parsed_quietly
from opwalk.query.rules import rules_of
from opwalk.read.python.module import Module
from opwalk.read.python.parsing import parse
from opwalk.read.trees import python_grammar, text_of
from opwalk.store.graph import Store

_BINDINGS = """
[(import_statement) (import_from_statement)] @import
[(assignment) (typed_parameter) (typed_default_parameter) (default_parameter) (for_statement)] @binding
(parameters (identifier) @binding)
"""
_DOTTED_END = re.compile(r"(?<![\w.])[\w.]+$")
_BUILTIN_METHODS = {name for kind in (str, bytes, list, dict, set, int, float) for name in dir(kind)}
# Nothing from these is a tensor, though it may have methods of the same names.
_OTHER_MODULES = sys.stdlib_module_names | {"numpy", "pandas", "scipy"}
_LITERALS = (ast.Constant, ast.JoinedStr, ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp)
_DEEPEST = 12


class _Value(Enum):
    TENSOR = auto()
    OTHER = auto()
    UNKNOWN = auto()


# A string is the dotted name of something imported.
_Meaning = _Value | str
_Point = tuple[int, int]  # a row, and a column in bytes


class _Binding(NamedTuple):
    syntax: Syntax
    imported: str = ""


class _Parsed(NamedTuple):
    root: Syntax
    lines: list[bytes]  # as parsed: a statement with an error is blank
    bindings: dict[str, list[_Binding]]  # by the text of what is bound, in order


@cache
def _query() -> Query:
    return Query(python_grammar(), _BINDINGS)


def _statement(code: str) -> ast.stmt | None:
    module = parsed_quietly(code)
    return module.body[0] if module and module.body else None


def _expression(code: str) -> ast.expr | None:
    statement = _statement(f"({code}\n)")
    return statement.value if isinstance(statement, ast.Expr) else None


@lru_cache(maxsize=4)
def _parsed(text: str) -> _Parsed:
    root, code, _ = parse("\n".join(lines_of(text)).replace("\ufeff", "", 1))
    captured, bindings = QueryCursor(_query()).captures(root), dict[str, list[_Binding]]()
    for syntax in captured.get("import", ()):
        if isinstance(statement := _statement(text_of(syntax)), ast.Import | ast.ImportFrom):
            for name, path in Module("", False).imports(statement):
                is_relative = isinstance(statement, ast.ImportFrom) and statement.level
                bindings.setdefault(name, []).append(_Binding(syntax, "" if is_relative else ".".join(path)))
    for syntax in captured.get("binding", ()):
        target = syntax.named_children[0] if syntax.named_children else syntax
        is_pattern = target.type.endswith(("pattern", "pattern_list"))
        # Nothing is known of a loop's variable, nor of a part of a tuple.
        is_whole = not is_pattern and syntax.type != "for_statement"
        for each in target.named_children if is_pattern else [target]:
            bindings.setdefault(text_of(each), []).append(_Binding(syntax if is_whole else each))
    for listed in bindings.values():
        listed.sort(key=lambda binding: binding.syntax.start_byte)
    return _Parsed(root, code.split(b"\n"), bindings)


def _function_around(syntax: Syntax) -> Syntax | None:
    return next((each for each in ancestors(syntax.parent) if each.type == "function_definition"), None)


class Script:
    def __init__(self, store: Store, text: str) -> None:
        """Raises RecursionError or TimeoutError for text past a limit."""
        self._store, self._rules, self._parsed = store, rules_of(store), _parsed(text)

    def nodes(self, word: Spot) -> list[Node]:
        """A method of an unknown value is taken for a tensor's, unless Python's own types have one too."""
        expression = self._expression_ending(word)
        at = (word.line - 1, len(word.text[: word.start].encode(errors="replace")))
        if expression is None:
            return []
        if isinstance(meaning := self._meaning(expression, at, 0), str):
            return self._named(meaning)
        if not isinstance(expression, ast.Attribute) or not self._uses_framework():
            return []
        owner = self._meaning(expression.value, at, 0)
        if owner is _Value.TENSOR or (owner is _Value.UNKNOWN and expression.attr not in _BUILTIN_METHODS):
            return self._rules.named(self._store, f"{self._rules.tensor_class}.{expression.attr}")
        return []

    def _expression_ending(self, word: Spot) -> ast.expr | None:
        row, written = word.line - 1, word.text.removeprefix("\ufeff")
        before = written[: word.end - (len(word.text) - len(written))]
        if self._parsed.lines[row : row + 1] != [written.encode(errors="replace")]:
            dotted = _DOTTED_END.search(before)
            return _expression(re.sub(r"^\.", "_().", dotted[0])) if dotted else None
        point = row, len(before.encode(errors="replace")) - 1
        syntax = self._parsed.root.descendant_for_point_range(point, point)
        if syntax is None or syntax.type != "identifier" or syntax.parent is None:
            return None
        holder = syntax.parent
        if holder.type == "keyword_argument" and holder.named_children[0] == syntax:
            return None
        is_member = holder.type == "attribute" and holder.end_byte == syntax.end_byte
        return _expression(text_of(holder if is_member else syntax))

    def _is_indexed(self, dotted: str) -> bool:
        package = dotted.partition(".")[0]
        return package == self._store.package or bool(self._store.symbols.python(package))

    def _uses_framework(self) -> bool:
        imported = (each.imported for listed in self._parsed.bindings.values() for each in listed)
        return any(map(self._is_indexed, filter(None, imported)))

    def _named(self, dotted: str) -> list[Node]:
        if "." not in dotted or dotted.partition(".")[0] in _OTHER_MODULES:
            return []
        named = self._rules.named(self._store, dotted)
        # A compiled module has no file to index, and a stranger's name must not be guessed at.
        return named if self._is_indexed(dotted) else [node for node in named if node.name == dotted]

    def _binding(self, name: str, at: _Point) -> _Binding | None:
        """The last before that point in its own function, or else in one around that. `self.x` has any."""
        listed = self._parsed.bindings.get(name, [])
        ranked = []
        for binding in listed:
            function = _function_around(binding.syntax)
            is_visible = not function or function.start_point.row <= at[0] <= function.end_point.row
            is_before = (binding.syntax.end_point.row, binding.syntax.end_point.column) <= at
            if is_visible and (is_before or binding.imported):
                ranked.append((function.start_byte if function else -1, binding.syntax.start_byte, binding))
        if ranked:
            return max(ranked, key=lambda entry: entry[:2])[2]
        return listed[0] if listed and "." in name else None

    def _meaning(self, expression: ast.expr | None, at: _Point, depth: int) -> _Meaning:
        def inner(part: ast.expr | None) -> _Meaning:
            return self._meaning(part, at, depth + 1)

        if expression is None or depth > _DEEPEST:
            return _Value.UNKNOWN
        if isinstance(expression, ast.Name) and expression.id in ("self", "cls", "super"):
            return _Value.OTHER
        is_variable = isinstance(expression, ast.Name) or (
            isinstance(expression, ast.Attribute) and isinstance(expression.value, ast.Name)
        )
        if is_variable and (binding := self._binding(ast.unparse(expression), at)):
            return binding.imported or self._bound(binding.syntax, depth + 1)
        match expression:
            case ast.Attribute(value=owner, attr=name) if isinstance(dotted := inner(owner), str):
                return f"{dotted}.{name}"
            case ast.Call(func=callee):
                return self._result(callee, inner)
            case ast.BinOp(left=operand) | ast.Subscript(value=operand) if inner(operand) is _Value.TENSOR:
                return _Value.TENSOR
        return _Value.OTHER if isinstance(expression, _LITERALS) else _Value.UNKNOWN

    def _bound(self, syntax: Syntax, depth: int) -> _Meaning:
        at = (syntax.start_point.row, syntax.start_point.column)
        annotation = syntax.child_by_field_name("type")
        if annotation and re.search(rf"(?<![\w\[]){self._rules.tensor_class}\b(?!\])", text_of(annotation)):
            return _Value.TENSOR
        if annotation and (named := _expression(text_of(annotation))):
            declared = self._meaning(named, at, depth)
            is_other = isinstance(declared, str) and not declared.startswith("typing")
            return _Value.OTHER if is_other else _Value.UNKNOWN
        value = syntax.child_by_field_name("right") if syntax.type == "assignment" else None
        if value is None or value.type == "none":
            return _Value.UNKNOWN
        return self._meaning(_expression(text_of(value)), at, depth)

    def _result(self, callee: ast.expr, meaning: Callable[[ast.expr], _Meaning]) -> _Value:
        called = meaning(callee)
        name = called if isinstance(called, str) else getattr(callee, "attr", getattr(callee, "id", ""))
        if isinstance(called, str) and self._is_indexed(called):
            is_class = any(node.traits & NodeTrait.CLASS for node in self._named(called))
            return (
                _Value.OTHER if is_class and not called.endswith(self._rules.tensor_class) else _Value.TENSOR
            )
        is_foreign = isinstance(called, str) and called.partition(".")[0] in _OTHER_MODULES
        if (
            is_foreign
            or (called is _Value.OTHER and name == "super")
            or name.rpartition(".")[2][:1].isupper()
        ):
            return _Value.OTHER
        owner = meaning(callee.value) if isinstance(callee, ast.Attribute) else None
        return _Value.TENSOR if owner is _Value.TENSOR else _Value.UNKNOWN
