"""From the name by which the host asks for a Metal kernel to the function that it runs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from opwalk.base.model import Confidence, EdgeKind
from opwalk.link.cpp.calls import BodyLinker
from opwalk.link.symbols import ShaderSymbol
from opwalk.link.table import SymbolTable
from opwalk.link.unit import Unit
from opwalk.read.cpp.metal import ANY_TEXT
from opwalk.read.facts import Function, Operand, Spelling, Step, StepCode

_MOST_KERNELS, _MOST_OWN_KERNELS = 6, 12  # a spelling that fits more says too little


def is_telling(spelling: Spelling) -> bool:
    """Whether enough of it is known to look for."""
    return any(isinstance(piece, str) and re.search("[A-Za-z]", piece) for piece in spelling)


def shaders_named(symbols: SymbolTable, spelling: Spelling) -> list[ShaderSymbol]:
    """Those that have a name which fits. Any piece that is not text may be anything."""
    return symbols.shared(("shaders", spelling), lambda: _fitting(symbols.shaders(), spelling))


def _fitting(shaders: Sequence[ShaderSymbol], spelling: Spelling) -> list[ShaderSymbol]:
    texts = "".join(piece if isinstance(piece, str) else "\0" for piece in spelling).split("\0")
    first, *rest = map(re.escape, texts)
    # Each inner piece is taken where it first occurs, so that a miss costs no backtracking.
    later = "".join(f"(?>.*?{piece})" for piece in rest[:-1]) + "".join(f".*{piece}" for piece in rest[-1:])
    pattern, longest = re.compile(f"\n{first}{later}\n"), max(texts, key=len)
    found = [each for each in shaders if longest in each.names and pattern.search(f"\n{each.names}\n")]
    formatted = [each for each in shaders if ANY_TEXT in each.names.partition("\n")[0]]
    if not rest:
        return found or [each for each in formatted if fnmatchcase(texts[0], each.names)]
    return [each for each in formatted if each.names.partition(ANY_TEXT)[0] == texts[0]] or found


def kernels_named(symbols: SymbolTable, spelling: Spelling, asker: str) -> list[str]:
    """Node ids. Of several shader files that fit, those that are named like the `asker` file are meant."""
    found = shaders_named(symbols, spelling) if is_telling(spelling) else []
    ending = f"_{PurePosixPath(asker).stem}"
    own = [shader for shader in found if f"_{PurePosixPath(shader.path).stem}".endswith(ending)]
    kernels = dict.fromkeys(kernel for shader in own or found for kernel in kernels_of(symbols, shader))
    return list(kernels) if len(kernels) <= (_MOST_OWN_KERNELS if own else _MOST_KERNELS) else []


def functor_named(symbols: SymbolTable, spelling: Spelling) -> str | None:
    """The node of the arithmetic that a shared kernel runs under this name, if that is one class's."""
    found = shaders_named(symbols, spelling) if is_telling(spelling) else []
    functors = {(shader.path, shader.functor) for shader in found}
    if len(functors) != 1 or not found[0].functor:
        return None
    methods = (each for each in symbols.functions("operator()") if each.id and each.path == found[0].path)
    return next((each.id for each in methods if each.scope.rpartition("::")[2] == found[0].functor), None)


def kernels_of(symbols: SymbolTable, shader: ShaderSymbol) -> list[str]:
    """A template is in the file that instantiates it, or in a header."""
    kernels = [each for each in symbols.functions(shader.function) if "__global__" in each.specifiers]
    near = [each for each in kernels if each.path == shader.path] or [
        each for each in kernels if f"/{each.path}".endswith(tuple(f"/{name}" for name in shader.includes))
    ]
    return [each.id for each in near or kernels if each.id]


def link_shaders(unit: Unit, function: Function, identifier: str, linker: BodyLinker) -> None:
    """For the names that a function asks for, and those that it gives to a helper which asks."""
    steps = linker.body.steps
    for request in function.kernel_requests:
        site = next((s for s in steps if s.line == request.line and s.name.endswith(request.lookup)), None)
        _launch(unit, identifier, site or Step(StepCode.CALL, request.line, ""), request.spellings)
    for at, links in linker.links.items():
        step = steps[at]
        if any(_literals(steps, argument) for argument in step.arguments):
            called = {link.target for link in links}
            for helper in unit.symbols.shader_askers(step.name.rpartition("::")[2]):
                if helper.id in called:
                    given = [each for s in helper.spellings for each in _completed(s, step, steps)]
                    _launch(unit, identifier, step, given)


def _literals(steps: Sequence[Step], operand: Operand) -> list[str]:
    if not isinstance(operand, int):
        return []
    step = steps[operand]
    if step.code == StepCode.EITHER:
        return [text for arm in step.arguments for text in _literals(steps, arm)]
    return [step.name] if step.code == StepCode.STRING else []


def _completed(spelling: Spelling, call: Step, steps: Sequence[Step]) -> Iterator[Spelling]:
    """With each literal that the call gives for its first parameter."""
    position = next(piece for piece in spelling if isinstance(piece, int))
    for text in _literals(steps, call.arguments[position]) if position < len(call.arguments) else ():
        yield tuple(text if piece == position else piece for piece in spelling)


def _launch(unit: Unit, source: str, site: Step, spellings: Iterable[Spelling]) -> None:
    surest: dict[str, Confidence] = {}
    for spelling in spellings:
        kernels = kernels_named(unit.symbols, spelling, unit.path)
        is_whole = all(isinstance(piece, str) for piece in spelling)
        fit = (
            Confidence.AMBIGUOUS
            if len(kernels) > 1
            else Confidence.EXACT
            if is_whole
            else Confidence.INFERRED
        )
        for kernel in kernels:
            surest[kernel] = min(fit, surest.get(kernel, fit), key=list(Confidence).index)
        if functor := functor_named(unit.symbols, spelling):
            surest[functor] = Confidence.INFERRED
    for kernel, confidence in surest.items():
        unit.connect(source, kernel, EdgeKind.LAUNCH, site.line, clauses=site.clauses, confidence=confidence)
