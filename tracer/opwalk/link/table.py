"""The table in which linking looks up what other files offer."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, TypeVar

from opwalk.link.symbols import (
    BUILD_KEY,
    FRAMEWORK_KEY,
    HEADER_PREFIX,
    MACRO_PREFIX,
    SHADERS_KEY,
    TYPE_PREFIX,
    AskerSymbol,
    FunctionSymbol,
    HeaderSymbol,
    MacroSymbol,
    PythonSymbol,
    ShaderSymbol,
    StubSymbol,
    TypeSymbol,
    VariableSymbol,
)
from opwalk.read.builds.facts import BuildScript

Answer = TypeVar("Answer")
Fetch = Callable[[str], Sequence[Any]]


def subject_of(key: str) -> str:
    """What a dependency is filed under: `add` for `function:add`, `operator:ns::add` and `add` alike."""
    return key.rpartition(":")[2]


class _Shelf(dict[str, Sequence[Any]]):
    """The symbols of one kind, by name, each fetched when first wanted."""

    def __init__(self, prefix: str, fetch: Fetch) -> None:
        self._prefix = prefix
        self._fetch = fetch

    def __missing__(self, name: str) -> Sequence[Any]:
        found = self[name] = self._fetch(self._prefix + name)
        return found


class SymbolTable:
    """Remembers every name it was asked for: those are what a file's edges depend on."""

    # By the start of their keys. A framework's subclass adds its own.
    KINDS: ClassVar[dict[str, Any]] = {
        "function": FunctionSymbol,
        "type": TypeSymbol,
        "variable": VariableSymbol,
        "stub": StubSymbol,
        "header": HeaderSymbol,
        "macro": MacroSymbol,
        "python": PythonSymbol,
        "star": PythonSymbol,
        "framework": str,
        "build": BuildScript,
        "shader": ShaderSymbol,
        "binding": str,
        "asker": AskerSymbol,
    }

    def __init__(self, fetch: Fetch) -> None:
        self.asked: set[str] = set()
        self._functions = _Shelf("function:", fetch)
        self._types = _Shelf(TYPE_PREFIX, fetch)
        self._python = _Shelf("python:", fetch)
        self._types_by_scope: dict[str, dict[str, list[TypeSymbol]]] = {}
        self._others = _Shelf("", fetch)
        self._answers: dict[Hashable, tuple[Any, tuple[str, ...]]] = {}

    def shared(self, question: Hashable, work_out: Callable[[], Answer]) -> Answer:
        """An answer that holds for every file: worked out once, yet each asker depends on what it took.

        `work_out` must ask the table itself, not a file's own memory of earlier lookups.
        """
        known = self._answers.get(question)
        if known is None:
            outer, self.asked = self.asked, set()
            try:
                known = self._answers[question] = (work_out(), tuple(self.asked))
            finally:
                outer |= self.asked
                self.asked = outer
        else:
            self.asked.update(known[1])
        answer: Answer = known[0]
        return answer

    def _get(self, key: str) -> Sequence[Any]:
        self.asked.add(key)
        return self._others[key]

    def functions(self, name: str) -> Sequence[FunctionSymbol]:
        self.asked.add(name)
        return self._functions[name]

    def types(self, name: str) -> Sequence[TypeSymbol]:
        self.asked.add(name)
        return self._types[name]

    def types_by_scope(self, name: str) -> dict[str, list[TypeSymbol]]:
        self.asked.add(name)
        if name not in self._types_by_scope:
            grouped: dict[str, list[TypeSymbol]] = {}
            for declared in self._types[name]:
                grouped.setdefault(declared.scope, []).append(declared)
            self._types_by_scope[name] = grouped
        return self._types_by_scope[name]

    def python(self, qualified: str) -> Sequence[PythonSymbol]:
        self.asked.add(qualified)
        return self._python[qualified]

    def variables(self, name: str) -> Sequence[VariableSymbol]:
        return self._get(f"variable:{name}")

    def stubs(self, name: str) -> Sequence[StubSymbol]:
        return self._get(f"stub:{name}")

    def headers(self, basename: str) -> Sequence[HeaderSymbol]:
        return self._get(HEADER_PREFIX + basename)

    def macros(self, name: str) -> Sequence[MacroSymbol]:
        return self._get(MACRO_PREFIX + name)

    def star_imports(self, module: str) -> Sequence[PythonSymbol]:
        return self._get(f"star:{module}")

    def binding_files(self, qualified: str) -> Sequence[str]:
        """Those in which nanobind binds the name."""
        return self._get(f"binding:{qualified}")

    def shaders(self) -> Sequence[ShaderSymbol]:
        return self._get(SHADERS_KEY)

    def shader_askers(self, name: str) -> Sequence[AskerSymbol]:
        return self._get(f"asker:{name}")

    def build_scripts(self) -> Sequence[BuildScript]:
        return self._get(BUILD_KEY)

    def has_framework(self) -> bool:
        return bool(self._get(FRAMEWORK_KEY))
