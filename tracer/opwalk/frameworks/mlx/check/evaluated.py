"""Kernel names that only a call's values complete, such as those that end in its dtype."""

import re
from collections.abc import Iterator
from contextlib import suppress

from opwalk.base.errors import InputError
from opwalk.base.findings import Finding
from opwalk.evaluate.call import evaluate, ready
from opwalk.features.check.context import Context
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.check.kernels import unknown_kernel
from opwalk.frameworks.mlx.devices import METAL
from opwalk.frameworks.mlx.evaluate.rules import MlxMachine
from opwalk.query.described.ordinary import ordinary_call

_OTHER_DTYPES = ("f16", "bf16")


def unknown_evaluated_kernels(context: Context) -> Iterator[Finding]:
    """Evaluates each primitive's ordinary call on Metal, in each floating-point type that a GPU takes."""
    machine = MlxMachine(context.store, METAL, {})
    ready(machine)
    for primitive in context.operators:
        if primitive.tree not in context.own_trees or primitive.name in terms.VIEWS:
            continue
        with suppress(InputError):
            found = ordinary_call(machine, primitive.name, [primitive])
            others = (re.sub(r"\bf32\[", f"{dtype}[", found.text) for dtype in _OTHER_DTYPES if found)
            yield from _unmet(context, machine, found.text) if found else ()
            for call in others:
                evaluate(machine, call)
                yield from _unmet(context, machine, call)


def _unmet(context: Context, machine: MlxMachine, call: str) -> Iterator[Finding]:
    for name, place in machine.unmet.items():
        found = unknown_kernel(context, place, name)
        yield found._replace(message=f"{call} fails: {found.message}")
