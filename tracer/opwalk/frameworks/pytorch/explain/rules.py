"""How PyTorch words its errors, and names its generated code."""

import re
from collections.abc import Sequence

from opwalk.base.explanation import Entry, Explanation, Section
from opwalk.base.model import Node, NodeKind, Place
from opwalk.binary.demangle import Symbol
from opwalk.features.explain.names import definitions
from opwalk.features.explain.rules import Context, ExplainRules
from opwalk.features.explain.symbols import locate
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.explain import formulas, operators
from opwalk.frameworks.pytorch.explain.dtypes import explain_missing_dtype
from opwalk.frameworks.pytorch.explain.positions import position_sections
from opwalk.frameworks.pytorch.link.conventions import CONVENTIONS
from opwalk.store.graph import Store

_BACKEND = re.compile(
    r"Could not run '([\w:.]+)' with arguments from the '(\w+)' backend"
    r"|operator '([\w:.]+)' is not current(?:ly)? (?:implemented for|supported on) the (\w+) "
)
_DTYPE = re.compile(
    r"""\\?"?((?<![\w:.<>-])[\w:.<>-]{1,200}|(?<=")[^"]{1,200}?)\\?"? not implemented for '(\w+)'"""
)
_DERIVATIVE = re.compile(r"derivative for (?:'([^']+)'|(\S+)) is not implemented")
_FORWARD = re.compile(r"forward AD with (\S+) that does not support it")
_ARGUMENTS = re.compile(r"\b(\w+)\(\)(?:: argument| received| missing| takes| got)")
_WRAPPER = re.compile(r"\bwrapper_\w+")
_GRAD_FN = re.compile(r"\b\w+Backward\d+\b")
_UFUNC = re.compile(r"CUDAFunctor(?:On\w+?)?_(\w+)")


class TorchExplainRules(ExplainRules):
    conventions = CONVENTIONS
    own_scopes = ("at", "c10", "torch")
    counted_pointers = ("intrusive_ptr", *ExplainRules.counted_pointers)
    memory_owner = "DataPtr"
    assertions = (
        r'^(?P<condition>.{1,2000}?) ?INTERNAL ASSERT FAILED at "?(?P<file>[^":]+)"?:(?P<line>\d{1,9})',
        r"Expected (?P<condition>.{1,2000}?) to be true, but got false",
    )
    raised_from = r'(?:raised from \S+ at|FAILED at|enforce fail at|internally at) "?([^\s"]+?)"?:\d'
    message_end = r"Exception raised from|\(Triggered internally"
    row_name = "::|Backward"
    plumbing_frames = (
        rf"{terms.PLUMBING_SCOPES}|{ExplainRules.plumbing_frames}|c10::(\w*Error\b|get_backtrace|ThrowEnforce)"
        r"|c10::function_ref|torch::(autograd::TypeError_to_NotImplemented_|CapturedTraceback|unwind)"
    )
    machinery = rf"{ExplainRules.machinery}|(c10|at_cuda_detail|at::detail|at::native::memory)::"
    raises = rf"{ExplainRules.raises}|ENFORCE|_check"
    raised_type = rf"CHECK_(INDEX|VALUE|TYPE|LINALG|NOT_IMPLEMENTED)\b|{ExplainRules.raised_type}"
    plumbing_files = "/core/(boxing|dispatch)/"
    # For compilers, other layouts and other front ends.
    repeating_files = (
        r"/_[a-z]\w*(/|\.py)|/(ao|distributed|jit|onnx|lazy|functorch|api|quantized|sparse|nested)/"
    )

    code_sections = staticmethod(position_sections)
    generated_from = staticmethod(operators.generated_from)

    def derivative(self, context: Context, text: str) -> Explanation | None:
        nodes = formulas.backward_nodes(context, text) if "\n" not in text or "grad_fn=<" in text else []
        if not nodes:
            return None
        return self.declared_nodes(context, nodes) or formulas.explain_written_backward(context, nodes[0])

    def known_error(self, context: Context, message: str) -> tuple[Explanation, bool] | None:
        found, dtype = None, _DTYPE.search(message)
        if backend := _BACKEND.search(message):
            found = operators.explain_missing_backend(context, *filter(None, backend.groups()))
        elif dtype:
            found = explain_missing_dtype(context, dtype[1], dtype[2])
        elif derivative := _DERIVATIVE.search(message) or _FORWARD.search(message):
            name = next(filter(None, derivative.groups()))
            found = formulas.explain_missing_derivative(context, name, forward=derivative.re is _FORWARD)
        return found and (found, not dtype)

    def amend_error(self, context: Context, message: str, sections: list[Section]) -> list[Section]:
        store = context.store
        # Every binding reaches the argument parser, so the function that was called says more than a route.
        if called := _ARGUMENTS.match(message):
            bindings = [n for n in store.by_name(terms.BINDING_PREFIX + called[1]) if not n.generated]
            if nodes := bindings + operators.overloads(store, called[1]):
                sections = [sections[0], definitions(nodes, f"What {called[1]} accepts")]
        if wrapper := _WRAPPER.search(message):
            named = locate(context, Symbol(f"at::{wrapper[0]}"))
            sections.insert(1, definitions(named[:1], "Named in the message"))
        for name in dict.fromkeys(_GRAD_FN.findall(message)):
            sections += [
                formulas.formula(context, node) for node in formulas.backward_nodes(context, name)[:1]
            ]
        return sections

    def declared_nodes(self, context: Context, nodes: Sequence[Node]) -> Explanation | None:
        if nodes[0].kind == NodeKind.DERIVATIVE:
            return formulas.explain_formulas(context, nodes)
        return operators.explain_operator(context, nodes) if nodes[0].kind == NodeKind.OPERATOR else None

    def wrapped_in(self, store: Store, functor: str) -> list[Node]:
        ufunc = _UFUNC.fullmatch(functor)
        return store.by_qualified(f"{terms.NATIVE_SCOPE}::ufunc::{ufunc[1]}") if ufunc else []

    def generated_methods(self, context: Context, qualified: str, start: Place, last: int) -> list[Entry]:
        return operators.generated_methods(context, start, last) if qualified == terms.TENSOR else []


RULES = TorchExplainRules()
