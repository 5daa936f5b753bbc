"""From a described call's text to its evaluation. The text is parsed, never executed."""

import ast
import re
import warnings

from msgspec.structs import replace

from opwalk.base import limits
from opwalk.base.errors import InputError
from opwalk.evaluate.cpp.language import Cpp
from opwalk.evaluate.python.language import Python
from opwalk.evaluate.python.modules import Home
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.stack import deep_stack
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, is_known
from opwalk.evaluate.visits import Evaluation, RaisedError
from opwalk.syntax import tree as t
from opwalk.syntax.python import lower_statement


class OperandError(InputError):
    """Something inside the outermost call fails."""


def as_python(text: str) -> str:
    """A tensor with no dimensions is printed `f32[]`, which Python cannot read."""
    return re.sub(r"(?<=\w)\[\s*\]", "[()]", text)


@deep_stack()
def evaluate(machine: Machine, text: str) -> Evaluation:
    _refuse_bad_syntax(text := as_python(text))
    machine.cpp, machine.python = Cpp(machine), Python(machine)
    top = machine.top
    frame = Frame(machine.python, top, Home(0, "", ""))
    result, raised, not_understood = UNKNOWN, None, list[str]()
    try:
        outermost = _with_operands_known(machine, lower_statement(text, 1), frame, not_understood)
    except RaisedError as error:
        raise OperandError(f"the described call cannot be made: {error.message}") from None
    top.calls.clear()
    machine.assumed.clear()
    machine.is_tracing = True
    with machine.allowing(top, limits.EVALUATION_STEPS - machine.steps - 1):
        try:
            result = machine.guarded(top, lambda: machine.run(outermost, frame))
        except RaisedError as error:
            raised = error
    result = None if isinstance(outermost, t.Assignment) and not outermost.sign else result
    root = top.calls[-1] if top.calls else None
    if root:
        root.cut = root.cut or top.cut
    return Evaluation(root, result, raised, machine.assumed, tuple(not_understood))


def _with_operands_known(
    machine: Machine, syntax: t.Syntax, frame: Frame, not_understood: list[str]
) -> t.Syntax:
    """Only the outermost call is traced."""

    def known(part: t.Syntax) -> t.Syntax:
        if isinstance(part, t.Keyword | t.Spread):
            return replace(part, value=known(part.value))
        value = machine.guarded(frame.visit, lambda: machine.run(part, frame))
        if not is_known(value) and type(part) is not t.Name:
            not_understood.append(part.text)
        return t.Constant(part.line, part.origin, value)

    match syntax:
        case t.Call():
            return replace(syntax, callee=known(syntax.callee), arguments=[*map(known, syntax.arguments)])
        case t.Binary():
            return replace(syntax, left=known(syntax.left), right=known(syntax.right))
        case t.Unary():
            return replace(syntax, operand=known(syntax.operand))
        case t.Item():
            return replace(syntax, subject=known(syntax.subject), index=known(syntax.index))
        case t.Member():
            return replace(syntax, subject=known(syntax.subject))
        case t.Assignment():
            target = (
                _with_operands_known(machine, syntax.target, frame, not_understood)
                if not syntax.sign
                else known(syntax.target)
            )
            return replace(syntax, target=target, value=known(syntax.value))
    raise InputError(f"{syntax.text!r} is not a call, an operator or an index")


def _refuse_bad_syntax(text: str) -> None:
    """Python's own parser words its complaints best."""
    if len(text) > limits.NAME_CHARS:
        raise InputError(f"a described call has at most {limits.NAME_CHARS:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except SyntaxError as error:
        pointer = [error.text.rstrip(), " " * (error.offset - 1) + "^"] if error.text and error.offset else []
        raise InputError(f"the call cannot be read: {error.msg}", pointer) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"the call cannot be read: {str(error) or 'it nests too deeply'}") from None
    if len(statements) != 1:
        raise InputError("describe one call")
