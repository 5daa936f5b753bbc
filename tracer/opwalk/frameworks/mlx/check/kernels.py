"""Names by which the host asks for a Metal kernel, and which nothing instantiates."""

import re
from collections.abc import Iterator

from opwalk.base.findings import Finding
from opwalk.base.model import Place
from opwalk.features.check.context import Context
from opwalk.features.check.findings import finding
from opwalk.frameworks.mlx.devices import DEVICE_KEYS, METAL, backend_of
from opwalk.link.cpp.shaders import is_telling, shaders_named
from opwalk.read.facts import Function, Spelling, Step, StepCode

_WRITES_SOURCE = "get_library"
RULE = "unknown-metal-kernel"


def unknown_kernels(context: Context) -> Iterator[Finding]:
    store = context.store
    for tree, path in store.files():
        if backend_of(path) == METAL or (tree and backend_of(path) is None):
            for function in store.facts(tree, path).functions:
                if function.kernel_requests and function.body and not _writes_its_own(function.body.steps):
                    yield from _unmet(context, tree, path, function, function.body.steps)


def _writes_its_own(steps: list[Step]) -> bool:
    """Source that is put together at run time instantiates whatever it likes."""
    given = (at for step in steps if step.name == _WRITES_SOURCE for at in step.arguments)
    return any(isinstance(at, int) and steps[at].code == StepCode.LAMBDA for at in given)


def _shown(spelling: Spelling) -> str:
    return re.sub(r"\*+", "*", "".join(piece if isinstance(piece, str) else "*" for piece in spelling))


def _unmet(
    context: Context, tree: int, path: str, function: Function, steps: list[Step]
) -> Iterator[Finding]:
    """Branches are combined freely, so a spelling may be one that no call makes.

    The fault is a literal that is part of no spelling that some kernel has.
    """
    met, unmet = set[str](), set[str]()
    for spelling in (each for request in function.kernel_requests for each in request.spellings):
        if is_telling(spelling):
            (met if shaders_named(context.store.symbols, spelling) else unmet).add(_shown(spelling))
    literals = [step for step in steps if step.code == StepCode.STRING and re.search("[A-Za-z]", step.name)]
    for literal in sorted(literals, key=lambda step: -len(step.name)):
        pieces = re.split(r"\{\w*\}", literal.name)
        spoilt = sorted(
            (name for name in unmet if all(piece in name for piece in pieces)), key=lambda n: (len(n), n)
        )
        if spoilt and not any(all(piece in name for piece in pieces) for name in met):
            unmet -= set(spoilt)
            place = Place(tree, path, literal.line)
            yield unknown_kernel(context, place, spoilt[0], _left_to_callers(function, literal))


def _left_to_callers(function: Function, literal: Step) -> str | None:
    flags = {parameter.name for parameter in function.parameters if parameter.type == "bool"}
    flag = next((text for clause in literal.clauses if (text := clause[1:].lstrip("!")) in flags), None)
    return flag and f"it depends on {flag}, which every caller may set the other way"


def unknown_kernel(context: Context, place: Place, name: str, doubt: str | None = None) -> Finding:
    stem, is_open, _ = name.partition("*")
    known = {each for shader in context.store.symbols.shaders() for each in shader.names.split("\n")}
    if is_open:  # as many words as are known of it
        known = {"".join(re.findall(r"[^_]*_?", each)[: len(re.findall(r"[^_]+", stem))]) for each in known}
    message = f'no .metal file instantiates a kernel named "{name}"' + context.nearest(stem, known)
    doubt = doubt or context.perhaps_unread(stem.strip("_"), place)
    return finding(place, RULE, name, message, key=DEVICE_KEYS[METAL], doubt=doubt)
