"""The generated C++ functions, such as `at::add_out`, order and group arguments unlike their schemas."""

from opwalk.evaluate.rules import Use
from opwalk.evaluate.values import UNKNOWN, Braces, CppType, Value
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.arguments import OPTION_NAMES, default_of
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.cpp.overloads import Candidate


def in_schema_order(
    use: Use, operator: Operator, candidate: Candidate, name: str, arguments: list[Value]
) -> list[Value]:
    """`name` is the function's, as it was written."""
    declared = operator.schema.arguments or ()
    takes_options = operator.schema.options_position is not None and any(
        parameter and parameter.name == v.OPTIONS for parameter in candidate.parameters
    )
    is_method = len(candidate.parameters) < len(declared) - (len(OPTION_NAMES) - 1) * takes_options
    bound: dict[str, Value] = {"self": use.this} if is_method else {}
    order = [each for each in declared if each.name not in bound]
    if name.removesuffix("_symint").endswith("_out"):
        order.sort(key=lambda each: not each.is_output)
    names = [each.name for each in order]
    arguments = arguments[1:] if "redispatch" in name else [*arguments]  # that takes a key set first
    if takes_options:
        at = names.index(OPTION_NAMES[-1]) + 1 - len(OPTION_NAMES)
        bound |= _parts_of_options(use, arguments.pop(at) if at < len(arguments) else Braces())
        del names[at : at + len(OPTION_NAMES)]
    for parameter, value in zip(names, arguments, strict=False):
        if parameter not in bound or plain(value) is not None:
            bound[parameter] = value
    return [bound[each.name] if each.name in bound else default_of(use, each) for each in declared]


def _parts_of_options(use: Use, given: Value) -> dict[str, Value]:
    options = v.Options() if type(given) is Braces else use.machine.converted(given, CppType(v.OPTIONS))
    options = options if type(options) is v.Options else v.Options(UNKNOWN, None, UNKNOWN)
    parts = dict(zip(OPTION_NAMES, (options.dtype, options.layout, options.device, None), strict=True))
    return parts if options.memory_format is None else parts | {"memory_format": options.memory_format}
