"""How PyTorch words its errors, and names its generated code."""

import re
from collections.abc import Sequence

from opwalk.base.diagnosis import Symptom, SymptomKind, UnfitArguments
from opwalk.base.explained import Derivative, Methods, Name, Signature
from opwalk.base.model import Node, NodeKind, Place
from opwalk.features.explain.rules import Context, ExplainRules, Known
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.explain import formats, formulas, operators
from opwalk.frameworks.pytorch.kernels.rules import RULES as KERNELS
from opwalk.frameworks.pytorch.link.conventions import CONVENTIONS

_BACKEND = re.compile(
    r"Could not run '([\w:.]+)' with arguments from the '(\w+)' backend"
    r"|operator '([\w:.]+)' is not current(?:ly)? (?:implemented for|supported on) the (\w+) "
)
_DTYPE = re.compile(
    r"""\\?"?((?<![\w:.<>-])[\w:.<>-]{1,200}|(?<=")[^"]{1,200}?)\\?"? not implemented for '(\w+)'"""
)
_DERIVATIVE = re.compile(r"derivative for (?:'([^']+)'|(\S+)) is not implemented")
_FORWARD = re.compile(r"forward AD with (\S+) that does not support it")
_UNFIT = re.compile(
    r"(\w{1,80}+)\(\)(?:: argument '\w+' (?:\(position \d+\) )?must be | received an invalid combination of)"
)
_WATCHDOG = (
    r"collective operation timeout|watchdog got stuck|Timed out waiting \d+ms for|Heartbeat monitor timed out"
)
_RELAYED = (
    r"Caught \w+ in (DataLoader|replica|pin memory)|ChildFailedError"
    r"|ProcessRaisedException|DataLoader worker \(pid"
)


class TorchExplainRules(ExplainRules):
    conventions = CONVENTIONS
    own_scopes = ("at", "c10", "torch")
    counted_pointers = ("intrusive_ptr", *ExplainRules.counted_pointers)
    memory_owner = "DataPtr"
    kernels = KERNELS
    module_names = (terms.PYTORCH.package, *terms.ABBREVIATIONS)
    formats = (formats.locations, formats.names, formats.version)
    stack_setting = "TORCH_SHOW_CPP_STACKTRACES=1"
    message_end = r"Exception raised from|\(Triggered internally"
    symptoms = (
        *ExplainRules.symptoms,
        (_WATCHDOG, Symptom(SymptomKind.WATCHDOG, ("TORCH_DISTRIBUTED_DEBUG=DETAIL", "NCCL_DEBUG=INFO"))),
        (_RELAYED, Symptom(SymptomKind.RELAYED)),
    )
    plumbing_frames = (
        rf"{terms.PLUMBING_SCOPES}|{ExplainRules.plumbing_frames}|c10::(\w*Error\b|get_backtrace|ThrowEnforce)"
        r"|c10::function_ref|torch::(autograd::TypeError_to_NotImplemented_|CapturedTraceback|unwind)"
    )
    raised_type = rf"CHECK_(INDEX|VALUE|TYPE|LINALG|NOT_IMPLEMENTED)\b|{ExplainRules.raised_type}"
    plumbing_files = "/core/(boxing|dispatch)/"
    # For compilers, other layouts and other front ends.
    repeating_files = (
        r"/_[a-z]\w*(/|\.py)|/(ao|jit|onnx|lazy|functorch|api|quantized|sparse|nested|distributed/tensor)/"
    )

    generated_from = staticmethod(operators.generated_from)

    def derivative(self, context: Context, text: str) -> Derivative | None:
        nodes = formulas.backward_nodes(context, text) if "\n" not in text or "grad_fn=<" in text else []
        if not nodes:
            return None
        if nodes[0].kind == NodeKind.DERIVATIVE:
            return formulas.explain_formulas(context, nodes)
        return formulas.explain_written_backward(context, nodes[0])

    def known_error(self, context: Context, message: str) -> Known | None:
        if backend := _BACKEND.search(message):
            return operators.missing_kernel(context, *filter(None, backend.groups()))
        if dtype := _DTYPE.search(message):
            from opwalk.frameworks.pytorch.explain.dtypes import missing_dtype

            return missing_dtype(context, dtype[1], dtype[2])
        if derivative := _DERIVATIVE.search(message) or _FORWARD.search(message):
            name = next(filter(None, derivative.groups()))
            return formulas.missing_derivative(context, name, forward=derivative.re is _FORWARD)
        if unfit := _UNFIT.match(message):
            return Known(UnfitArguments(unfit[1]))
        return None

    def operands(self, message: str) -> list[str]:
        from opwalk.frameworks.pytorch.explain.operands import operands

        return operands(message)

    def signatures(self, context: Context, function: Node, lines: range) -> tuple[Signature, ...]:
        if not function.file or not any(
            "PythonArg" in line for line in context.lines(function.tree, function.file)
        ):
            return ()
        from opwalk.frameworks.pytorch.explain.positions import signatures

        return signatures(context, function, lines)

    def declared_nodes(self, context: Context, nodes: Sequence[Node]) -> Name | None:
        if nodes[0].kind == NodeKind.DERIVATIVE:
            return formulas.explain_formulas(context, nodes)
        return operators.explain_operator(context, nodes) if nodes[0].kind == NodeKind.OPERATOR else None

    def generated_methods(self, context: Context, qualified: str, start: Place, last: int) -> list[Methods]:
        return operators.generated_methods(context, start, last) if qualified == terms.TENSOR else []


RULES = TorchExplainRules()
