"""From a described call's text to its evaluation. The text is parsed, never executed."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from opwalk.base import limits
from opwalk.base.errors import InputError
from opwalk.base.frames import with_frames_in_one_block
from opwalk.base.model import Node
from opwalk.evaluate.backward import differentiate
from opwalk.evaluate.cpp.language import Cpp
from opwalk.evaluate.following import Following
from opwalk.evaluate.python.attributes import Method
from opwalk.evaluate.python.language import Python
from opwalk.evaluate.python.modules import Home
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.stack import deep_stack
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, Described, Instance, Value, is_known
from opwalk.evaluate.visits import Evaluation, RaisedError
from opwalk.syntax import tree as t
from opwalk.syntax.python import lower_statement


class OperandError(InputError):
    """Something inside the outermost call fails."""

    def __init__(self, cause: RaisedError) -> None:
        super().__init__(f"the described call cannot be made: {cause.message}")
        self.place = cause.place


def as_python(text: str) -> str:
    """A tensor with no dimensions is printed `f32[]`, which Python cannot read."""
    return re.sub(r"(?<=\w)\[\s*\]", "[()]", text)


@deep_stack()
def evaluate(machine: Machine, text: str) -> Evaluation:
    """A machine may evaluate one call after another, and keeps what it has read."""
    _refuse_bad_syntax(text := as_python(text))
    frame, operands = _begin(machine), list[tuple[t.Syntax, Value]]()
    try:
        outermost = _with_operands_known(machine, lower_statement(text, 1), frame, operands)
    except RaisedError as error:
        raise OperandError(error) from None
    values = tuple(value for _, value in operands)
    evaluation = _traced(machine, lambda: machine.run(outermost, frame), values)
    is_statement = isinstance(outermost, t.Assignment) and not outermost.sign
    return evaluation._replace(
        result=None if is_statement else evaluation.result,
        not_understood=tuple(
            p.text for p, value in operands if not is_known(value) and type(p) is not t.Name
        ),
        operands=values,
    )


@deep_stack()
def evaluate_node(machine: Machine, node: Node) -> Evaluation:
    """With nothing known of its arguments."""
    frame = _begin(machine)
    return _traced(machine, lambda: machine.following.enter(frame, node), ())


def tensors_in(operands: Sequence[Value]) -> Iterator[Described]:
    """Also those in a list, in a module, or whose method is called."""
    pending, seen = list(operands), set[int]()
    for value in pending:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, Described):
            yield value
        elif isinstance(value, Cell):
            pending.append(value.value)
        elif type(value) is Method:
            pending.append(value.this)
        elif type(value) is Instance:
            pending += value.fields.values()
        elif type(value) is dict:
            pending += value.values()
        elif type(value) is tuple:
            pending += value


def ready(machine: Machine) -> Machine:
    if not hasattr(machine, "cpp"):
        machine.cpp, machine.python = Cpp(machine), Python(machine)
        machine.following = Following(machine)
    return machine


def _begin(machine: Machine) -> Frame:
    ready(machine).restart()
    return Frame(machine.python, machine.top, Home(0, "", ""))


@with_frames_in_one_block
def _traced(machine: Machine, run: Callable[[], Value], operands: Sequence[Value]) -> Evaluation:
    top, result, raised = machine.top, UNKNOWN, None
    top.calls.clear()
    machine.assumed.clear()
    machine.is_tracing = True
    if machine.is_backward:
        machine.want_gradients(operands)
    with machine.allowing(top, (machine.most_steps or limits.EVALUATION_STEPS) - machine.steps - 1):
        try:
            result = machine.guarded(top, run)
            if machine.is_backward and top.calls:
                differentiate(machine, top.calls[-1], result)
        except RaisedError as error:
            raised = error
    root = top.calls[-1] if top.calls else None
    if root:
        root.cut = root.cut or top.cut
    return Evaluation(root, result, raised, dict(machine.assumed))


def _with_operands_known(
    machine: Machine, syntax: t.Syntax, frame: Frame, operands: list[tuple[t.Syntax, Value]]
) -> t.Syntax:
    """Only the outermost call is traced."""

    def known(part: t.Syntax) -> t.Syntax:
        if isinstance(part, t.Keyword | t.Spread):
            return replace(part, value=known(part.value))
        value = machine.guarded(frame.visit, lambda: machine.run(part, frame))
        operands.append((part, value))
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
                _with_operands_known(machine, syntax.target, frame, operands)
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
