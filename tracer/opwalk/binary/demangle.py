"""C++ symbols, mangled or as a compiler, debugger or profiler prints them, reduced to graph names."""

import ctypes
import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_RUNTIMES = ("libstdc++.so.6", "libc++abi.so.1", "/usr/lib/libc++abi.dylib")
# Code that is compiled once for each of these is given a namespace of that name.
_INSTRUCTION_SETS = {"DEFAULT", "AVX", "AVX2", "AVX512", "VSX", "ZVECTOR", "SVE", "SVE128", "SVE256"}
_NOISE = re.compile(
    r"(?:\(anonymous namespace\)|\{anonymous\}|`anonymous namespace'|<unnamed>|_GLOBAL__N_\w*)::"
    r"|\[abi:\w+\]|(?<!\s)\s*+\[(?:clone [^\]]*\]|with .*)"
    r"|^(?:non-virtual|virtual|covariant return) thunk to "
)
_OPERATOR = (
    r"\boperator\b\s*(?:\(\)|\[\]|<=>|->\*?|<<=?|>>=?|[<>]=?|[-+*/%^&|~!=,]+|\"\"\s*\w+|[\w: *&]+(?:\[\])?)"
)
_TOKEN = re.compile(rf"{_OPERATOR}|::|->|[\w$~#]+|'[^']*'|\S|\s+")
_LAMBDA = re.compile(r"[{<(]lambda|'lambda|\$_\d|\{unnamed")
_MANGLED_START = re.compile(r"_Z(Z*)N?[rVK]*[RO]?(St)?")
_MANGLED_LENGTH = re.compile(r"L?(\d{1,9})")


class Symbol(NamedTuple):
    """A function's name taken apart."""

    # As in the graph: no template arguments, parameters, anonymous or instruction-set namespaces.
    qualified: str
    # Those of every scope in the name, outermost first, as written.
    template_arguments: tuple[str, ...] = ()
    # None when the symbol has no parameter list.
    parameters: tuple[str, ...] | None = None
    # The symbol is a lambda or a local class's method; the rest describes the enclosing function.
    local: bool = False

    @property
    def name(self) -> str:
        scope, operator, rest = self.qualified.partition("::operator")
        return f"operator{rest}" if operator else scope.rpartition("::")[2]


def demangle(symbol: str) -> str:
    """The readable form of an Itanium-mangled name. Anything else comes back as it is."""
    plain = symbol.partition("@")[0]
    # Mach-O adds an underscore of its own.
    plain = plain[1:] if plain.startswith("__Z") else plain
    if not plain.startswith("_Z") or not plain.isascii():
        return symbol
    # What follows a dot marks a compiler's clone of the function: `.cold`, `.isra.0`, `._omp_fn.0`.
    plain = plain.partition(".")[0]
    return _runtime_demangler()(plain) or _leading_name(plain) or symbol


def parse_symbol(text: str, most_nested: int = 4) -> Symbol:
    """Takes a mangled or a readable name, which may be cut short."""
    scopes: list[str] = []
    arguments: list[str] = []
    parameters: tuple[str, ...] | None = None
    readable = _NOISE.sub("", demangle(text.strip()))
    pieces = list(_top_level(readable))
    joined, local = True, False
    for position, piece in enumerate(pieces):
        if parameters is not None or _LAMBDA.match(piece):
            local = parameters is None or "::" in pieces[position:]
            break
        # It returns a function pointer, whose type surrounds the name.
        if most_nested and piece.startswith(("(*", "(&")):
            return parse_symbol(piece[2:].removesuffix(")"), most_nested - 1)
        if piece.startswith("("):
            if scopes[-1:] != ["decltype"]:
                parameters = tuple(part for part in split_arguments(piece) if part != "void")
        elif piece.startswith("<"):
            arguments += split_arguments(piece)
        elif piece == "::":
            joined = True
        elif re.match(r"[\w~$]", piece):
            if not joined:  # all so far was the return type
                scopes, arguments = [], []
            scopes.append(_tidy_operator(piece))
            joined = False
        elif piece in ".@+":
            break
    kept = [scope for scope in scopes[:-1] if scope not in _INSTRUCTION_SETS] + scopes[-1:]
    return Symbol("::".join(kept) or readable, tuple(arguments), parameters, local)


def split_arguments(bracketed: str) -> list[str]:
    """The comma-separated parts of `<a, b<c, d>>` or `(a, b)`."""
    parts = [""]
    inner = bracketed[1:-1] if bracketed.endswith((")", ">")) else bracketed[1:]
    for piece in _top_level(inner):
        if piece == ",":
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]


def _top_level(text: str) -> Iterator[str]:
    """Tokens, with each bracketed group as one."""
    depth = start = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in "<({[":
            start = start if depth else match.start()
            depth += 1
        elif depth and token in ">)}]":
            depth -= 1
            if not depth:
                yield text[start : match.end()]
        elif not depth:
            yield token
    if depth:
        yield text[start:]


def _tidy_operator(word: str) -> str:
    return re.sub(r"^operator\s+(?=\W)", "operator", word).strip()


def _leading_name(mangled: str) -> str:
    """The scopes before the first template argument. GCC's demangler refuses very long symbols."""
    start = _MANGLED_START.match(mangled)
    if not start:
        return ""
    scopes, position = ["std"] if start[2] else [], start.end()
    while length := _MANGLED_LENGTH.match(mangled, position):
        position = length.end() + int(length[1])
        scopes.append(mangled[length.end() : position])
        if "N" not in start[0]:
            break
    return "::".join(scopes) + ("::{lambda}" if start[1] and scopes else "")


@functools.cache
def _runtime_demangler() -> Callable[[str], str]:
    """The C++ runtime's own demangler, which gives "" on failure."""
    for library in _RUNTIMES:
        try:
            function = ctypes.CDLL(library)["__cxa_demangle"]
        except (OSError, AttributeError):
            continue
        function.argtypes = [ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p]
        function.restype = ctypes.c_void_p
        return functools.partial(_call_demangler, function, ctypes.CDLL(None).free)
    return lambda mangled: ""


def _call_demangler(function: Callable[..., int | None], free: Callable[..., object], mangled: str) -> str:
    address = function(mangled.encode(), None, None, None)
    if not address:
        return ""
    text = ctypes.string_at(address).decode(errors="replace")
    free(ctypes.c_void_p(address))
    return text
