"""The macros that are evaluated as written: checks, and switches on a dtype."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from opwalk.evaluate.interpreter import Closure
from opwalk.evaluate.rules import Use, called
from opwalk.evaluate.values import UNKNOWN, Bound, Cell, CppType, Enumerator, Instance, Value, is_known
from opwalk.evaluate.visits import Decision, Fact
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.absent import dtypes_by_name
from opwalk.frameworks.pytorch.read.dialect import TorchDialect
from opwalk.read.facts import Macro
from opwalk.syntax import tree as t

PRECOMPUTED = CppType("precomputed")  # what a `meta` hands to its implementation
_COMPARING = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_CHECK = r"TORCH_(SYM_)?CHECK(_(INDEX|VALUE|TYPE|NOT_IMPLEMENTED|LINALG))?"
_COMPARISON = f"TORCH_CHECK_({'|'.join(_COMPARING)})"
_ERROR = "AT_ERROR|C10_THROW_ERROR"
_INTERNAL = r"TORCH_INTERNAL_ASSERT\w*|AT_ASSERTM?|CUDA_KERNEL_ASSERT\w*|assert|TORCH_DCHECK\w*"
_SILENT = r"TORCH_WARN\w*|RECORD_\w+|[DV]?LOG|C10_LOG_\w+|C10_CUDA_KERNEL_LAUNCH_CHECK"
_STATUS = r"(AT|C10|TORCH)_(CU\w+|MAGMA\w*|NCCL|MKL\w*)_CHECK\w*|MKL_DFTI_CHECK|CUFFT_CHECK"
_PRECOMPUTED = "TORCH_PRECOMPUTE_STRUCT2?"
_NOT_ON_LAYOUT = r"(?!\w*_LAYOUTS\b)"  # such a switch is expanded like any macro
_SWITCH = rf"{_NOT_ON_LAYOUT}_?AT_DISPATCH\w*"
_HINTED = "AT_PRIVATE_CASE_TYPE_USING_HINT"
_HINT = re.compile(r"USING_HINT\(\s*[\w:]+,\s*(\w+_t)\b")
_FAMILY = re.compile(r"\b_?AT_(?:DISPATCH|PRIVATE_CASE|QINT|[A-Z0-9_]*TYPES)\w*")
_DTYPE_WORD = re.compile(r"(?:ScalarType::|\bk)([A-Z]\w+)")


class EvaluatedDialect(TorchDialect):
    """Any other check is expanded, and comes down to one of these."""

    dtype_switches = _NOT_ON_LAYOUT + TorchDialect.dtype_switches
    checks = f"{_CHECK}|{_COMPARISON}|{_INTERNAL}|{_SILENT}|{_STATUS}|{_ERROR}|{_PRECOMPUTED}"

    def as_plain_cpp(self, text: str, path: str) -> str:
        text = super().as_plain_cpp(text, path)
        return re.sub(rf"\)(\s*{_HINTED})", r"),\1", text) if _HINTED in text else text


def _printed(use: Use, part: t.Syntax) -> Value:
    """As a stream prints it. A tensor's `dtype()` is no `ScalarType`, though it is held as one here."""
    value = use.machine.run(part, use.frame)
    if type(part) is t.Call and type(part.callee) is t.Member and part.callee.name == "dtype":
        return use.machine.habits.printed_dtype(value)
    return use.machine.cpp.binary("<<", "", int(value) if type(value) is bool else value, use.frame)


def _check(use: Use, call: t.Call) -> None:
    test, *message = call.arguments
    if (decision := use.machine.decide(test, use.frame)).truth is False:
        parts = [_printed(use, part) for part in message] or [
            f"Expected {test.text} to be true, but got false."
        ]
        use.frame.line = call.line
        use.frame.visit.decisions.append(decision)
        raise use.machine.fail(use.frame, parts)


def _comparing(use: Use, call: t.Call) -> None:
    sign = _COMPARING[call.callee.text[-2:]]
    test = t.Binary(call.line, call.origin, sign, *call.arguments[:2])
    _check(use, t.Call(call.line, call.origin, call.callee, [test]))


def _internal(use: Use, call: t.Call) -> None:
    """One that seems to fail more likely shows a gap in what is known here, unless it marks a dead end."""
    if call.arguments and isinstance(call.arguments[0], t.Constant):
        _check(use, call)


def _error(use: Use, call: t.Call) -> None:
    parts = [_printed(use, part) for part in call.arguments[call.callee.text != "AT_ERROR" :]]
    use.frame.line = call.line
    raise use.machine.fail(use.frame, parts)


def _status(use: Use, call: t.Call) -> None:
    for argument in call.arguments[:1]:
        use.machine.run(argument, use.frame)


def _macro(use: Use, name: str) -> Macro | None:
    found: Macro | None = use.frame.home.file.built.macro(name) or use.machine.cpp.library.macro(name)
    return found


def _definitions(use: Use, text: str, seen: set[str]) -> Iterator[str]:
    """Those of the switches and lists of dtypes that the text names, and of those that they name in turn."""
    for name in _FAMILY.findall(text):
        if name not in seen:
            seen.add(name)
            macro = _macro(use, name)
            yield macro.replacement if macro else "?"
            yield from _definitions(use, macro.replacement if macro else "", seen)


def _dtypes_in(text: str) -> set[str] | None:
    """None if a definition is missing."""
    return None if "?" in text.split() else set(_DTYPE_WORD.findall(text))


def _cases(use: Use, name: str, arguments: list[t.Syntax]) -> Iterator[tuple[set[str] | None, t.Syntax, str]]:
    """For each body: the dtypes that lead to it (None if unknown), and its name for the type."""
    if name == _HINTED:  # a file's own switch is expanded down to these
        of = use.machine.run(arguments[0], use.frame)
        yield {of.name} if is_known(of) else None, arguments[-1], arguments[1].text
        return
    text = " ".join(_definitions(use, name, set()))
    allowed = _dtypes_in(text) if _macro(use, name) else dtypes_by_name(name)
    body = None
    for argument in arguments:
        inner = argument.callee.text if isinstance(argument, t.Call) else ""
        if isinstance(argument, t.Call) and re.fullmatch(f"{_SWITCH}|{_HINTED}", inner):
            yield from _cases(use, inner, argument.arguments)
        elif isinstance(argument, t.Call) and inner == "AT_EXPAND":
            # A list that the file itself defines has been expanded already.
            listed = _dtypes_in(" ".join([argument.text, *_definitions(use, argument.text, set())]))
            allowed = allowed | listed if allowed is not None and listed else None
        elif (
            inner == "AT_WRAP"
            or isinstance(argument, t.Function)
            or type(value := use.machine.run(argument, use.frame)) is Closure
        ):
            body = argument.arguments[0] if isinstance(argument, t.Call) and inner == "AT_WRAP" else argument
        elif type(value) is Enumerator and allowed is not None:
            allowed.add(value.name)
        elif not is_known(value):
            allowed = None
    if body:
        yield allowed, body, next(iter(_HINT.findall(text)), "scalar_t")


def _subject_position(use: Use, name: str) -> int:
    """The label comes next."""
    macro = _macro(use, name)
    listed = [*(macro.parameters or ())] if macro else []
    return listed.index("TYPE") if "TYPE" in listed else _extra_dtypes(name)


def is_dtype_switch(call: t.Call) -> bool:
    name = call.callee.name if type(call.callee) is t.Name else ""
    return bool(re.fullmatch(_SWITCH, name)) and "_CASE" not in name and len(call.arguments) > 2


def offered(use: Use, call: t.Call) -> tuple[str | None, set[str] | None]:
    """A switch's label and dtypes, each None if it is unknown. None of its bodies is run."""
    at = _subject_position(use, call.callee.text)
    label = use.machine.run(call.arguments[min(at + 1, len(call.arguments) - 1)], use.frame)
    cases = [
        case[0] for case in _cases(use, call.callee.text, [*call.arguments[:at], *call.arguments[at + 2 :]])
    ]
    dtypes = {name for case in cases for name in case or ()} if cases and None not in cases else None
    return label if type(label) is str else None, dtypes


def _extra_dtypes(name: str) -> int:
    """How many come before the subject, for a switch whose definition is not in the trees."""
    found = re.search(r"_AND(\d?)$", name)
    return int(found[1] or 1) if found else 0


def _dtype_switch(use: Use, call: t.Call) -> Value:
    machine, frame, name = use.machine, use.frame, call.callee.text
    at = _subject_position(use, name)
    subject, title = (machine.run(each, frame) for each in call.arguments[at : at + 2])
    cases = list(_cases(use, name, [*call.arguments[:at], *call.arguments[at + 2 :]]))
    subject = subject.value.dtype if type(subject) is v.Tensor else subject
    if not cases and type(title) is Closure:
        return called(use, title)  # an extension's own, which has no label and may not be on a dtype
    frame.line, frame.visit.computes = call.line, True
    is_open = type(subject) is not Enumerator
    taken = [case for case in cases if is_open or case[0] is None or subject.name in case[0]]
    if cases and not taken:
        frame.visit.decisions.append(
            Decision(call.arguments[at], False, (Fact(call.arguments[at], False, (subject,), None),))
        )
        raise machine.fail(frame, ['"', title, "\" not implemented for '", subject, "'"])

    def run(body: t.Syntax, alias: str) -> Value:
        held = v.attempt(lambda: v.facts(subject).cpp)
        frame.scopes.append({alias: Cell(held if type(held) is CppType else UNKNOWN)})
        result = called(use, machine.run(body, frame))
        frame.scopes.pop()
        return result

    return machine.any_of(frame, [partial(run, body, alias) for _, body, alias in taken])


_FORMS: list[tuple[str, Callable[[Use, t.Call], Value]]] = [
    (_CHECK, _check),
    (_COMPARISON, _comparing),
    (_INTERNAL, _internal),
    (_SILENT, lambda use, call: None),
    (_STATUS, _status),
    (_ERROR, _error),
    (_PRECOMPUTED, lambda use, call: Bound(lambda _: Instance(PRECOMPUTED))),
    (_SWITCH, _dtype_switch),
    (TorchDialect.transparent, lambda use, call: use.machine.run(call.arguments[0], use.frame)),
]


def macro_use(name: str) -> Callable[[Use, t.Call], Value] | None:
    return next((form for pattern, form in _FORMS if re.fullmatch(pattern, name)), None)
