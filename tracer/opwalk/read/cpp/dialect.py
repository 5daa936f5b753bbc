"""What names mean to the C++ reader. A framework's subclass adds its own macros and namespaces."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from functools import cached_property, lru_cache

from opwalk.base.guards import shortened
from opwalk.read.cpp import plain
from opwalk.read.cpp.lexical import readable, string_value
from opwalk.read.facts import Macro, Step, StepCode

NOTHING = r"(?!)"


class Treatment(Enum):
    """Of a macro."""

    ERASE_CALL = auto()
    ERASE = auto()
    STRING = auto()
    KEEP = auto()
    EXPAND_IF_LOCAL = auto()
    EXPAND = auto()


class Dialect:
    # Patterns over macros' names. Decoration is dropped, along with any arguments.
    erased = (
        r"\w+_API(_ENUM)?|\w+_EXPORT"
        r"|__(host|device|shared|constant|forceinline|inline|noinline|restrict)__|__restrict|__block"
    )
    erased_calls = r"API_AVAILABLE|__(attribute|launch_bounds|align)__|__declspec|alignas|_Pragma"
    # What else a macro that is mere decoration expands to.
    decoration = r"inline|constexpr|__(global|grid_constant|managed)__|__(forceinline|inline|unaligned|cdecl)"
    strings = NOTHING  # their arguments are not code of the function they stand in
    kept = "__global__|__func__|NB_MODULE"  # a reader needs them as written
    checks = r"\w*(CHECK|ASSERT|ERROR|WARN|THROW|ENFORCE|EXPECT|LOG_)\w*|[DV]?LOG|static_assert|assert"
    dtype_switches = NOTHING
    transparent = NOTHING  # each stands for its one argument
    naming = NOTHING  # each makes a name of its arguments: see `made_name`
    lower_case_macros: tuple[str, ...] = ("alignas",)  # by their beginnings
    builtin_macros: Mapping[str, Macro] = {}  # used instead of the tree's definitions
    header_guard: str | None = None  # an `#if` on the first line that is no condition

    # Patterns over functions' names.
    kernel_lookups = "newFunction(WithName)?"  # each finds a kernel by the first string that it is given
    appenders = NOTHING  # each adds its other arguments to the string that is its first

    hidden_namespaces: frozenset[str] = frozenset()  # left out of qualified names
    opaque_types: frozenset[str] = frozenset()  # their methods' bodies are not read
    number_types = NOTHING  # the framework's own aliases
    readouts: frozenset[str] = frozenset()  # what is made only to have such a method called steers the work

    # The native body reader asks for these, and for the methods below.
    launch_mark, make_step, step_codes = plain.LAUNCH_MARK, Step, tuple(StepCode)
    string_text = staticmethod(string_value)

    def __init__(self) -> None:
        remembered = lru_cache(maxsize=65536)
        self.role_of = remembered(self._role_of)
        self.is_primitive = remembered(self._is_primitive)
        self.is_decoration = remembered(self._is_decoration)
        self.treatment = remembered(self._treatment)
        self.is_readout = self.readouts.__contains__

    # Patterns are compiled on first use, since an evaluation needs few of them.
    @cached_property
    def _roles(self) -> re.Pattern[str]:
        return re.compile(
            r"(?P<identity>std::(?:move|forward|as_const|c?ref))|(?P<cast>(?:static|reinterpret|const|dynamic)_cast)"
            f"|(?P<transparent>{self.transparent})|(?P<naming>{self.naming})"
            f"|(?P<check>{self.checks})|(?P<dtypes>{self.dtype_switches})"
        )

    @cached_property
    def _primitive(self) -> re.Pattern[str]:
        return re.compile(
            r"(?:(?:std::)?(?:u?int\d*(?:_t)?|s?size_t|ptrdiff_t|unsigned|long|short|char|bool|float|double|void"
            rf"|{self.number_types}|\?) ?)+\**"
        )

    @cached_property
    def _ornament(self) -> re.Pattern[str]:
        return re.compile(
            rf"\s*(({self.erased_calls})\s*\([^;]*\)|({self.decoration}|{self.erased})\b|\[\[.*\]\])"
        )

    @cached_property
    def _kernel_lookup(self) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{self.kernel_lookups})\s*\(")

    def _role_of(self, called: str) -> str:
        found = self._roles.fullmatch(called)
        return (found and found.lastgroup) or ""

    def _is_primitive(self, name: str) -> bool:
        return self._primitive.fullmatch(name) is not None

    def _is_decoration(self, text: str) -> bool:
        at = 0
        while found := self._ornament.match(text, at):
            at = found.end()
        return not text[at:].strip()

    def asks_for_kernel(self, code: str) -> bool:
        return self._kernel_lookup.search(code) is not None

    def _treatment(self, name: str) -> Treatment:
        kept = f"{self.kept}|{self.transparent}|{self.naming}|{'|'.join(self.hidden_namespaces) or NOTHING}"
        patterns = {
            Treatment.ERASE_CALL: self.erased_calls,
            Treatment.ERASE: self.erased,
            Treatment.STRING: self.strings,
            Treatment.KEEP: kept,
            Treatment.EXPAND_IF_LOCAL: f"{self.checks}|{self.dtype_switches}",
        }
        return next(
            (how for how, pattern in patterns.items() if re.fullmatch(pattern, name)), Treatment.EXPAND
        )

    def clause_text(self, condition: str) -> str:
        return shortened(readable(condition))

    def made_name(self, arguments: str) -> str:
        """What a naming macro stands for, given its arguments joined by `_`."""
        return arguments

    def bound_module(self, path: str, name: str | None) -> str:
        """The dotted name of a nanobind module. `name` is None in a function that is only handed one."""
        return f"*.{name or '*'}"

    def may_name_kernels(self, path: str) -> bool:
        """Only these files are searched for `kernel_lookups`, and for the names that they give to helpers."""
        return path.endswith(".mm") or "metal" in path.lower() or "mps" in path.lower()

    def as_plain_cpp(self, text: str, path: str) -> str:
        return plain.as_plain_cpp(text, path)
