"""The rule that a kernel writes only to the arguments that its schema marks as written."""

from collections.abc import Iterator
from functools import partial

from opwalk.base.findings import Finding
from opwalk.base.model import Place, cited
from opwalk.base.text import shorten
from opwalk.features.check.findings import warning
from opwalk.frameworks.pytorch.check.context import TorchContext
from opwalk.frameworks.pytorch.check.kernels import Registered
from opwalk.frameworks.pytorch.check.python_kernels import python_kernel
from opwalk.frameworks.pytorch.check.writes import Form, Held, Writes
from opwalk.frameworks.pytorch.devices import ALIAS_KEYS, device_of_key
from opwalk.frameworks.pytorch.read.facts import CUSTOM_OP
from opwalk.store.containment import contained

_LONGEST_QUOTE = 60


def unmarked_mutations(context: TorchContext) -> Iterator[Finding]:
    writes, reported = Writes(context), set()
    for registered in context.registry.registered:
        operator, key = registered.operator, registered.edge.key or ""
        does_the_work = key in ALIAS_KEYS or device_of_key(key) not in (None, "meta")
        if operator.native or not does_the_work or registered.edge.tree not in context.own_trees:
            continue
        found = contained(partial(_unmarked, context, writes, registered), lambda reason: {})
        for name, write in found.items():
            if (operator.qualified, name) in reported:
                continue
            reported.add((operator.qualified, name))
            kernel = registered.kernels[0]
            mend = "add it to mutates_args" if CUSTOM_OP in operator.tags else f"write Tensor(a!) {name}"
            quote = shorten(context.line(write).strip(), _LONGEST_QUOTE)
            message = (
                f"{kernel.name} writes to {name} (`{quote}` at {write}), but {operator.qualified} does not "
                f"say so, and torch.compile may drop or reorder the call; {mend}"
            )
            yield warning(cited(kernel), "unmarked-mutation", operator.qualified, message, about=name)


def _unmarked(context: TorchContext, writes: Writes, registered: Registered) -> dict[str, Place]:
    made = context.custom_op(registered.operator.qualified)
    arguments = context.schema_of(registered.operator).arguments or ()
    unmarked = [a for a in arguments if a.type.startswith("Tensor") and not a.is_mutable]
    if not unmarked or len(registered.kernels) > 1 or (made and (made.refusal or not made.knows_writes)):
        return {}
    if registered.is_python:
        kernel = python_kernel(context, registered)
        names = [parameter.name for parameter in kernel.parameters] if kernel else []
    else:
        declared = context.registry.declared(registered.kernels[0])
        names = [parameter.name for parameter in declared.parameters] if declared else []
    if len(names) != len(arguments):
        return {}
    held = {
        argument.name if argument.keyword_only and registered.is_python else name: Held(
            argument.name, Form.LIST if "[" in argument.type else Form.TENSOR
        )
        for name, argument in zip(names, arguments, strict=True)
        if argument in unmarked
    }
    found = writes.through(registered.kernels[0], held)
    return found if not found or registered.is_python or context.registry.is_bare(registered) else {}
