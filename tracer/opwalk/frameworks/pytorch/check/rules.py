"""PyTorch's rules for `opwalk check`."""

import re
from collections.abc import Iterator

from opwalk.base.findings import Finding
from opwalk.features.check.rules import CheckRules
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.check import (
    absent,
    arguments,
    bindings,
    calls,
    causes,
    generated,
    libraries,
    mutation,
    names,
    python_kernels,
    registrations,
    signatures,
    stubs,
    unread,
)
from opwalk.frameworks.pytorch.check.context import TorchContext

_LIBRARY = re.compile(rf"{terms.LIBRARY_MACRO}\s*\(\s*(?P<namespace>\w+)".encode())
_TITLES = {
    "missing-kernel": "A kernel named in native_functions.yaml does not exist",
    "missing-structured-impl": "A structured kernel has no TORCH_IMPL_FUNC",
    "missing-structured-meta": "A structured operator has no TORCH_META_FUNC",
    "missing-delegate": "A structured_delegate names no structured operator",
    "missing-formula-helper": "A derivative formula calls a function that does not exist",
    "missing-stub-kernel": "An operator reaches a stub that has no kernel for its device",
    "unknown-stub": "A stub is not declared, or not defined",
    "unknown-function": "A registration names a function that does not exist",
    "unknown-schema": "A registration or a derivative names no schema",
    "wrong-namespace": "A registration stands in another namespace than its operator",
    "no-implementation": "A schema has no kernel",
    "duplicate-registration": "One key is registered twice",
    "argument-count": "A kernel and its schema disagree in argument count",
    "unknown-python-name": "Python uses an operator that nothing declares",
    "missing-device": "An operator has no kernel for a required device",
    "absent-from-build": "Some build lacks a kernel or a schema that it needs",
    "malformed-schema": "PyTorch refuses a schema",
    "refused-registration": "PyTorch refuses a use of a library",
    "duplicate-namespace": "Two libraries claim one namespace",
    "duplicate-schema": "An operator is defined twice",
    "kernel-type": "A C++ kernel's types disagree with its schema or its siblings",
    "python-signature": "A fake or a Python kernel has drifted from its schema",
    "conflicting-fake": "A fake is registered over another kernel for tensors without data",
    "call-arguments": "Python calls an operator with arguments that it does not take",
    bindings.UNBOUND: "Python uses a name that its compiled module or C library lacks",
    bindings.MISFIT: "Python calls a binding or a C function with arguments that it does not take",
    causes.VERSION_RULE: "An extension is written for another version of PyTorch",
    "unmarked-mutation": "A kernel writes to an argument that its schema does not mark",
    "unread-registration": "A registration could not be followed, so it was not checked",
}


class TorchChecks(CheckRules[TorchContext]):
    titles = _TITLES
    context = TorchContext

    def findings(self, context: TorchContext) -> list[Finding]:
        return causes.with_version_once(context, causes.not_generated(context, self._all(context)))

    def _all(self, context: TorchContext) -> Iterator[Finding]:
        yield from generated.missing_kernels(context)
        yield from generated.missing_structured(context)
        yield from generated.missing_delegates(context)
        yield from generated.missing_formula_helpers(context)
        yield from stubs.unknown_stubs(context)
        yield from stubs.missing_stub_kernels(context)
        yield from names.UnknownNames(context)
        yield from registrations.unknown_functions(context)
        yield from registrations.duplicates(context)
        yield from registrations.missing_implementations(context)
        yield from arguments.argument_counts(context)
        yield from signatures.kernel_types(context)
        yield from libraries.refusals(context)
        yield from libraries.unexpanded_names(context)
        yield from libraries.claimed_twice(context)
        yield from unread.unread_registrations(context)
        yield from absent.absent_from_builds(context)
        yield from python_kernels.drifted_kernels(context)
        yield from python_kernels.needless_fakes(context)
        yield from calls.misfit_calls(context)
        yield from bindings.Bindings(context)
        yield from mutation.unmarked_mutations(context)

    def extended_namespaces(self, content: bytes) -> Iterator[str]:
        return (found["namespace"].decode() for found in _LIBRARY.finditer(content))


RULES = TorchChecks()
