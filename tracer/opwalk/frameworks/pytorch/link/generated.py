"""The C++ entry points that PyTorch's generator writes for each schema, and the kernels that they run."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import cast

from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.link.conventions import CONVENTIONS
from opwalk.frameworks.pytorch.link.kernels import (
    definitions,
    structured_kernels,
    structured_source,
    wrapper_id,
)
from opwalk.frameworks.pytorch.link.table import TorchSymbols
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.frameworks.pytorch.read.schema_types import cpp_type
from opwalk.link.cpp.overloads import Candidate, Generated
from opwalk.link.cpp.signatures import Signatures
from opwalk.link.cpp.types import TUPLE, Type
from opwalk.link.symbols import FunctionSymbol, operator_id

# Namespaces that hold one generated function for each kernel of a dispatch key.
_KEY_SCOPES = {
    "at::cpu": "CPU",
    "at::cuda": "CUDA",
    "at::mps": "MPS",
    "at::meta": "Meta",
    "at::compositeexplicitautograd": "CompositeExplicitAutograd",
    "at::compositeimplicitautograd": "CompositeImplicitAutograd",
}
_DISPATCHING_SCOPES = frozenset({"at", "at::symint", "at::redispatch"})


@lru_cache(maxsize=16384)
def _spellings(name: str) -> list[tuple[str, str]]:
    """The schema names and forms that a generated C++ function's name can stand for."""
    functions = [(spelled, "function") for spelled in dict.fromkeys((name, name.removesuffix("_symint")))]
    forms = [form for form in ("out", "outf") if name.endswith(f"_{form}")]
    return functions + [(name.removesuffix(f"_{form}").removesuffix("_symint"), form) for form in forms]


class TorchSignatures(Signatures):
    symbols: TorchSymbols

    def __init__(self, symbols: TorchSymbols) -> None:
        super().__init__(symbols, CONVENTIONS)

    def is_generated(self, name: str) -> bool:
        return any(
            self.symbols.overloads(terms.OPERATOR_NAMESPACE, spelled) for spelled, _ in _spellings(name)
        )

    def generates_in(self, scope: str) -> bool:
        return scope == terms.TENSOR or scope in _DISPATCHING_SCOPES or scope in _KEY_SCOPES

    def generated(self, scope: str, name: str) -> Iterable[Candidate]:
        """The entry points that the generator writes for each schema."""
        is_method = scope == terms.TENSOR
        if not self.generates_in(scope):
            return
        key = _KEY_SCOPES.get(scope)
        key_set = (None,) if scope == "at::redispatch" else ()  # its extra first parameter
        for schema_name, form in _spellings(name):
            for operator in self.symbols.overloads(terms.OPERATOR_NAMESPACE, schema_name):
                if not operator.native or operator.manual_binding:
                    continue
                if is_method:
                    if form == "function" and "method" in operator.variants:
                        yield from self._operator(operator, "method")
                elif key or scope != "at" or "function" in operator.variants:
                    entries = self._operator(operator, form)
                    yield from (
                        _for_scope(entry, key, key_set) if key or key_set else entry for entry in entries
                    )

    def targets(self, symbol: Generated, key: str | None) -> list[str]:
        return self._kernel_ids(cast(Operator, symbol), key) if key else [operator_id(symbol.qualified)]

    def generated_prototypes(self, symbol: FunctionSymbol, tree: int) -> list[int]:
        """A kernel's has the schema's defaults."""
        users = (
            self.symbols.kernel_users(symbol.name, before=tree + 1)
            if symbol.scope == terms.NATIVE_SCOPE
            else ()
        )
        return [sum(argument.default is None for argument in user.schema.arguments or ()) for user in users]

    def schema_type(self, text: str) -> Type | None:
        return self.headers.type(cpp_type(text), "at")

    def result(self, symbol: Generated) -> Type | None:
        results = tuple(self.schema_type(result.type) for result in cast(Operator, symbol).schema.returns)
        return Type(TUPLE, results) if len(results) > 1 else results[0] if results else None

    def _operator(self, operator: Operator, form: str) -> Sequence[Candidate]:
        """`form` is "function", "method", "out" (outputs first) or "outf" (outputs last)."""
        question = ("entry points", operator.schema.qualified, form)
        return self.symbols.shared(question, lambda: self._entry_points(operator, form))

    def _entry_points(self, operator: Operator, form: str) -> list[Candidate]:
        schema = operator.schema
        if schema.is_out != form.startswith("out") or schema.arguments is None:
            return []
        typed = [(self.schema_type(a.type), a.default is not None, a) for a in schema.arguments]
        spellings = [typed]
        if (start := schema.options_position) is not None:
            options = (self.schema_type("TensorOptions"), *typed[start][1:])
            spelled_out = [(type_, False, argument) for type_, _, argument in typed]
            spellings = [[*typed[:start], options, *typed[start + 4 :]], spelled_out]
        candidates = []
        for spelling in spellings:
            if form == "method":
                spelling = [entry for entry in spelling if entry[2].name != "self"]
            elif form == "out":
                spelling = sorted(spelling, key=lambda entry: not entry[2].is_output)
            required = max((at + 1 for at, entry in enumerate(spelling) if not entry[1]), default=0)
            candidates.append(Candidate(operator, tuple(entry[0] for entry in spelling), required, penalty=1))
        return candidates

    def plain_kernels(self, operator: Operator, written: str) -> list[FunctionSymbol]:
        """Several when builds differ, as with a real kernel and its "not compiled with" twin."""
        qualifier, _, name = written.rpartition("::")
        scope = f"{qualifier}::native" if qualifier else terms.NATIVE_SCOPE
        visible = [
            s
            for s in definitions(self.symbols, scope, name)
            if not {"static", "anonymous"} & set(s.specifiers)
        ]
        if len(visible) < 2:
            return visible
        candidates = [self.function(symbol) for symbol in visible]
        arguments = [self.schema_type(argument.type) for argument in operator.schema.arguments or ()]
        choice = self.choose(candidates, arguments)
        chosen = choice.candidates or self.choose(candidates, [None] * len(arguments)).candidates
        return [candidate.symbol for candidate in chosen if isinstance(candidate.symbol, FunctionSymbol)]

    def _kernel_ids(self, operator: Operator, key: str) -> list[str]:
        """Where `at::cpu::op` and its like lead."""
        source = structured_source(self.symbols, operator)
        if source and (key == "Meta" or key in structured_kernels(source)):
            return [wrapper_id(operator, key)]
        names = [kernel for listed, kernel, _ in operator.dispatch if listed == key]
        return [symbol.id for name in names for symbol in self.plain_kernels(operator, name) if symbol.id]


def _for_scope(entry: Candidate, key: str | None, leading: tuple[None, ...]) -> Candidate:
    """An entry point as `at::cpu` or `at::redispatch` offers it."""
    parameters, required = (*leading, *entry.parameters), len(leading) + entry.required
    return Candidate(entry.symbol, parameters, required, entry.variadic, key, entry.penalty)
