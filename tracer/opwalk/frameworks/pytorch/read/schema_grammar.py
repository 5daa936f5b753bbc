"""Why PyTorch would refuse a schema that a library is given. `schema.py` reads leniently; this does not."""

import re
from collections.abc import Callable

_TOKEN = re.compile(
    r"""->|\.\.\.|[A-Za-z_]\w*|0[xX]\w+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?j?|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*|\S"""
)
# With those of releases after 2.6, since the tree does not say which it is for.
_TYPES = re.compile(
    r"Tensor|Generator|Dimname|Scalar(Type)?|Layout|MemoryFormat|Storage|QScheme|Quantizer|ConstQuantizerPtr"
    r"|Device(Index)?|Stream|str|float|complex|int|bool|Sym(Int|Bool|Float)|None(Type)?|Capsule|PyObject"
    r"|Any(ClassType|EnumType)?"
)
_GENERICS = frozenset({"Future", "Await", "RRef", "Dict", "Union"})
_MEANT = {
    "double": "float",
    "int64_t": "int",
    "long": "int",
    "string": "str",
    "void": "()",
    "dtype": "ScalarType",
}
_MEANT |= {"Optional": "TYPE?", "List": "TYPE[]", "Tuple": "(A, B)", "TensorList": "Tensor[]"}
_MEANT |= {"IntArrayRef": "int[]", "tensor": "Tensor"}
_NAMED_DEFAULTS = frozenset(
    {"True", "False", "None", "float", "complex", "long", "strided", "Mean", "contiguous_format"}
)
_ONLY_NONE = frozenset({"Tensor", "Generator", "Quantizer"})
# The schema's tokens are TorchScript's, so its keywords name nothing.
_KEYWORDS = re.compile(
    r"def|if|elif|else|while|and|or|not|is|in|for|return|break|continue|raise|assert|pass|class|import|with|as"
    r"|global|del|True|False|None(Type)?|Ellipsis"
)
_DEEPEST = 50


class _RefusedError(Exception):
    pass


def refusal(text: str, namespace: str, *, may_be_name: bool) -> str | None:
    """`may_be_name` says that a kernel comes with it, from which the arguments can be inferred."""
    try:
        _Parser(text, namespace).declaration(may_be_name)
    except _RefusedError as error:
        return str(error)
    return None


class _Parser:
    def __init__(self, text: str, namespace: str) -> None:
        self._tokens = ["", *(token for token in reversed(_TOKEN.findall(text)) if token[0] != "#")]
        self._has_type_variables = text.startswith(("aten::", "prim::")) or namespace in ("aten", "prim")
        self._is_keyword_only = False
        self._is_variadic = False
        self._defaulted: str | None = None  # the first argument that has a default
        self._depth = 0

    @property
    def _next(self) -> str:
        return self._tokens[-1]

    def _take(self, token: str) -> bool:
        return self._next == token and bool(self._tokens.pop())

    def _unexpected(self, wanted: str) -> _RefusedError:
        return _RefusedError(f"expected {wanted} but found {f'`{self._next}`' if self._next else 'the end'}")

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected(f"`{token}`")

    def _name(self, what: str) -> str:
        if not self._next.isidentifier() or _KEYWORDS.fullmatch(self._next):
            raise self._unexpected(what)
        return self._tokens.pop()

    def _listed(self, item: Callable[[], object], closer: str = ")") -> None:
        if self._take(closer):
            return
        item()
        while self._take(","):
            item()
        if not self._take(closer):
            raise self._unexpected(f"`,` or `{closer}`")

    def declaration(self, may_be_name: bool) -> None:
        self._name("an operator's name")
        if self._take(":"):
            self._expect(":")
            self._name("an operator's name")
        overload = self._name("an overload's name") if self._take(".") else ""
        if overload == "default" or overload.startswith("__"):
            raise _RefusedError(f"an overload may not be named {overload}")
        if may_be_name and not self._next:
            return
        self._expect("(")
        self._listed(self._argument)
        if self._is_variadic and self._defaulted:
            raise _RefusedError("with `...`, no argument may have a default")
        self._expect("->")
        if self._take("("):
            self._listed(self._result)
        else:
            self._result()
        if self._next:
            raise self._unexpected("the end")

    def _result(self) -> None:
        if not self._take("..."):
            self._type()
            if self._next.isidentifier():
                self._name("a result's name")

    def _argument(self) -> None:
        if self._is_variadic:
            raise _RefusedError("`...` must be the last argument")
        if self._take("*"):
            self._is_keyword_only = True
        elif self._take("..."):
            self._is_variadic = True
        else:
            written = self._type()
            name = self._name("an argument's name")
            if self._take("="):
                self._default(written, name)
                self._defaulted = self._defaulted or name
            elif self._defaulted and not self._is_keyword_only and not written.endswith("]"):
                raise _RefusedError(f"{name} has no default, but follows {self._defaulted}, which has one")

    def _type(self) -> str:
        """Its head and its suffixes, without aliases."""
        self._depth += 1
        if self._depth > _DEEPEST:
            raise _RefusedError("its types nest too deeply")
        written = self._head()
        while self._next in ("[", "?"):
            if self._take("?"):
                written += "?"
                continue
            self._expect("[")
            written += f"[{self._tokens.pop() if self._next.isdecimal() else ''}]"
            self._expect("]")
            self._alias()
        self._depth -= 1
        return written

    def _head(self) -> str:
        if self._take("("):
            self._listed(self._type)
            return "()"
        name = self._tokens.pop() if _TYPES.fullmatch(self._next) else self._name("a type")
        if name in _GENERICS:
            self._expect("(")
            self._listed(self._type)
        elif self._next == "." and name != "torch":
            while self._take("."):  # a class that is registered at run time
                self._name("a class")
        elif not _TYPES.fullmatch(name) and not (self._has_type_variables and name[0].islower()):
            meant = f"; write {_MEANT[name]}" if name in _MEANT else ""
            raise _RefusedError(f"`{name}` is not a type of schemas{meant}")
        self._alias()
        return name

    def _alias(self) -> None:
        if self._take("!") or not self._take("("):
            return
        self._alias_sets()
        self._take("!")
        if self._take("->"):
            self._alias_sets()
        self._expect(")")

    def _alias_sets(self) -> None:
        while (self._take("*") or self._name("an alias, as in `(a!)`,")) and self._take("|"):
            pass

    def _default(self, written: str, name: str) -> None:
        if written.endswith("]") and self._take("["):
            if written.startswith(("Tensor[", "str[", "Scalar[")):
                raise _RefusedError(f"only a list of numbers can be a default, which {name} is not")
            self._listed(lambda: self._constant(written), "]")
        elif written in _ONLY_NONE or written.endswith("[]"):
            if not self._take("None"):
                raise self._unexpected(
                    f"{'None' if written in _ONLY_NONE else 'a list'} as the default of {name}"
                )
        else:
            self._constant(written)

    def _constant(self, written: str) -> None:
        is_negative = self._take("-")
        is_dtype = written.startswith("ScalarType") and self._next.isidentifier()
        is_word = self._next in _NAMED_DEFAULTS or is_dtype or (self._next[:1] in "'\"" and self._next[1:])
        if not (re.match(r"\.?\d", self._next) or (is_word and not is_negative)):
            raise self._unexpected("a default such as 0, True, None or a string")
        self._tokens.pop()
