"""Results that a vendor's library makes, which only the operator's kernel for meta tensors describes."""

from collections.abc import Sequence

from opwalk.base import limits
from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.evaluate.python.modules import Definition
from opwalk.evaluate.rules import Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Items, Value, is_known
from opwalk.evaluate.visits import RaisedError, Visit
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.evaluate.values import Tensor
from opwalk.frameworks.pytorch.evaluate.views import changed
from opwalk.frameworks.pytorch.evaluate.wrappers import tensors_in
from opwalk.frameworks.pytorch.query.dispatcher import META
from opwalk.frameworks.pytorch.read.facts import Operator

_KEYS = (META, "Fake")


def complete(use: Use, operator: Operator, values: Sequence[Value], result: Value) -> None:
    """Fills in only what is unknown. A real call does not run that kernel, so the route leaves it out."""
    results, given = [*tensors_in([result])], [*tensors_in(values)]
    if operator.schema.is_out or all(map(_is_described, results)) or not all(map(_is_described, given)):
        return
    kernel = _kernel(use, use.frame.visit.node)
    described = [*tensors_in([_evaluated(use, kernel, operator, values)])] if kernel else []
    for tensor, other in zip(results, described, strict=True) if len(described) == len(results) else ():
        parts = {
            part: getattr(other.value, part)
            for part in ("dtype", "shape", "device", "layout", "is_defined", "is_conj", "is_wrapped")
            if not is_known(getattr(tensor.value, part))
        }
        changed(use, tensor, **parts)


def _is_described(tensor: Tensor) -> bool:
    return is_known(tensor.value.dtype) and is_known(tensor.value.shape)


def _kernel(use: Use, operator: Node) -> Node | None:
    """Decorators are not evaluated, so one that promotes dtypes rules its function out."""
    store = use.machine.store
    kernels = [store.node(edge.target) for edge in store.out_edges(operator.id) if edge.key in _KEYS]
    written = [each for each in kernels if each.kind == NodeKind.PYTHON and each.file]
    return next((each for each in written if "promot" not in use.machine.python.decorators(each)), None)


def _evaluated(use: Use, kernel: Node, operator: Operator, values: Sequence[Value]) -> Value:
    machine, aside = use.machine, Visit(kernel, EdgeKind.CALL, None)
    given = [*zip(operator.schema.arguments or (), map(_in_python, values), strict=True)]
    positional = [value for argument, value in given if not argument.keyword_only]
    keywords = {argument.name: value for argument, value in given if argument.keyword_only}
    frame, result = Frame(machine.python, aside, machine.python.home(kernel)), UNKNOWN
    try:
        with machine.allowing(aside, limits.KERNEL_STEPS):
            result = machine.python.call(Definition(kernel), positional, keywords, frame)
    except RaisedError:
        pass  # its checks are not those of the real kernel
    return result


def _in_python(value: Value) -> Value:
    value = plain(value)
    if type(value) is tuple:
        return Items(tuple(map(_in_python, value)))
    return None if type(value) is Tensor and value.value.is_defined is False else value
