"""What autograd records for an operator, and its formulas evaluated on the values that it saved."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from opwalk.base.model import Edge, EdgeKind, Node, NodeKind, cited
from opwalk.evaluate.bridges import bridge
from opwalk.evaluate.rules import Machine, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Cell, Items, Value, is_known
from opwalk.evaluate.visits import Derivative, Visit
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.modes import NO_GRAD
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.evaluate.views import changed
from opwalk.frameworks.pytorch.evaluate.wrappers import needs_gradient, tensors_among, tensors_in
from opwalk.frameworks.pytorch.query.dispatcher import AUTOGRAD
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.read.cpp.lexical import clean
from opwalk.store.graph import Store
from opwalk.syntax import tree as t
from opwalk.syntax.cpp import lower_expression

RUNS_DERIVATIVES = "autograd's engine runs the derivatives, which --backward shows for any call"
_ENGINE_ENTRY, _ENGINE_STEP = "torch::autograd::Engine::execute", "evaluate_function"


def sum_up_engine(store: Store, visit: Visit) -> bool:
    """No description tells the graph in its queue, so the route goes straight to where a node is run."""
    if visit.node.qualified != _ENGINE_ENTRY:
        return False
    for node in [each for each in store.by_name(_ENGINE_STEP) if each.file == visit.node.file][:1]:
        visit.calls.append(step := Visit(node, EdgeKind.CALL, cited(visit.node)))
        step.cut, step.computes = RUNS_DERIVATIVES, True
        bridge(store, visit)
    return bool(visit.calls)


def makers(value: Value) -> list[Visit] | None:
    made_by = [each.value.made_by for each in tensors_in([value]) if each.value.requires_grad is not False]
    return [each for each in made_by if each] if is_known(value) and all(map(is_known, made_by)) else None


def want_gradients(machine: Machine, operands: Sequence[Value]) -> None:
    """Where nothing is said to need a gradient, every tensor that can have one does."""
    tensors = list(tensors_among(operands))
    for tensor in () if needs_gradient(tensors) is True else tensors:
        if v.attempt(lambda tensor=tensor: v.facts(tensor.value.dtype).sort >= v.REALS) is True:
            machine.set(tensor, tensor.value._replace(requires_grad=True, is_leaf=False))


@contextmanager
def around(
    use: Use, operator: Operator, values: Sequence[Value], key: str, *, is_primitive: bool
) -> Iterator[Callable[[Value], None]]:
    """Gives what marks the results. Autograd sees through a composite, and into no other kernel."""
    machine, node, was_below = use.machine, use.frame.visit.node, use.machine.is_below_autograd
    is_written = operator.schema.is_inplace or operator.schema.is_out
    is_view = is_primitive and not is_written
    needed = needs_gradient(values[:1] if is_view else values)
    is_composite = needed is not False and machine.is_composite(node, key)
    if needed is False or (is_composite and not is_primitive):
        yield lambda result: None
        return
    if was_below or not machine.is_grad_enabled():
        needed = False
    elif needed is True and not machine.depth and machine.is_tracing:
        _check_differentiable(use, operator, values)
    if machine.is_backward and machine.is_tracing and needed is not False and not is_composite:
        _record(use, operator, values, key)
    if needed is True and not is_primitive:
        needed = _has_formula(use, node)

    def mark(result: Value) -> None:
        if not (is_view and needs_gradient([result]) is False):
            _mark_results(use, result, values, needed, is_written)

    machine.is_below_autograd = was_below or not (is_composite and machine.is_backward)
    try:
        yield mark
    finally:
        machine.is_below_autograd = was_below


def _has_formula(use: Use, node: Node) -> Value:
    """Unknown where no entry says, since the generator has rules of its own for those."""
    store = use.machine.store
    formulas = [
        store.node(edge.target) for edge in store.out_edges(node.id) if edge.kind == EdgeKind.BACKWARD
    ]
    return any(each.name.isidentifier() for each in formulas) if formulas else UNKNOWN


def _check_differentiable(use: Use, operator: Operator, values: Sequence[Value]) -> None:
    if operator.schema.is_out:
        fault = "(): functions with out=... arguments don't support automatic differentiation, "
        raise use.machine.fail(
            use.frame, [operator.schema.name, fault, "but one of the arguments requires grad."]
        )
    for tensor in tensors_in(values[:1]) if operator.schema.is_inplace else ():
        if tensor.value.requires_grad is True and tensor.value.is_leaf is True:
            fault = "a leaf Variable that requires grad is being used in an in-place operation."
            raise use.machine.fail(use.frame, [fault])


def _mark_results(
    use: Use, result: Value, values: Sequence[Value], is_tracked: Value, is_written: bool
) -> None:
    """Of several results, those after the first are often only saved for the backward pass."""
    given = [*tensors_in(values)]
    for at, tensor in enumerate(tensors_in([result])):
        is_given = any(tensor is each for each in given)
        if (is_given and not (is_written and is_tracked is True)) or tensor.value.is_defined is False:
            continue
        is_smooth = v.attempt(lambda tensor=tensor: v.facts(tensor.value.dtype).sort >= v.REALS)
        is_sure = is_tracked is True and is_smooth is True and not (at and type(result) is tuple)
        mark = False if is_tracked is False or is_smooth is False else is_sure or UNKNOWN
        if mark is not False or tensor.value.requires_grad is not False:
            made_by = next((each for each in [*use.frame.visit.walk()][::-1] if each.derivative), None)
            made_by = made_by or (
                given[0].value.made_by if use.frame.visit.is_incidental and given else UNKNOWN
            )
            is_leaf = not mark if is_known(mark) else mark
            changed(use, tensor, requires_grad=mark, is_leaf=is_leaf, made_by=made_by)


def _record(use: Use, operator: Operator, values: Sequence[Value], key: str) -> None:
    """Before the operator runs, since it may write to what is saved."""
    visit, arguments = use.frame.visit, operator.schema.arguments or ()
    edges = _derivatives(use, visit.node, key)
    formulas = [use.machine.store.node(edge.target) for edge in edges if edge.kind == EdgeKind.BACKWARD]
    if not edges or any(
        each.kind == NodeKind.DERIVATIVE and not each.name.isidentifier() for each in formulas
    ):
        return
    saved = {each.name: _saved(value) for each, value in zip(arguments, values, strict=True)}
    visit.derivative = Derivative(partial(_run, use, operator, edges[0], saved), makers(tuple(values)))


def _saved(value: Value) -> Value:
    return value.but() if type(value) is v.Tensor else value


def _derivatives(use: Use, operator: Node, key: str) -> list[Edge]:
    """Its formula for this backend, or else a kernel that records for itself."""
    store, own = use.machine.store, AUTOGRAD + key
    formulas = [edge for edge in store.out_edges(operator.id) if edge.kind == EdgeKind.BACKWARD]
    kernels = [edge for edge in use.machine.kernels(operator, own) if (edge.key or "").startswith(AUTOGRAD)]
    return (
        [edge for edge in formulas if edge.key == own]
        or [edge for edge in formulas if edge.key is None]
        or [edge for edge in kernels if not store.node(edge.target).generated]
    )


def _run(use: Use, operator: Operator, edge: Edge, saved: dict[str, Value]) -> None:
    machine, frame = use.machine, use.frame
    node = machine.store.node(edge.target)
    frame.site = cited(edge)
    if node.kind != NodeKind.DERIVATIVE:
        given = None if edge.kind == EdgeKind.BACKWARD else list(saved.values())
        machine.following.enter(frame, node, edge.kind, edge.key, given)
        return
    inner = Frame(
        machine.cpp,
        frame.record(node, edge.kind, edge.key),
        machine.cpp.library.home(node.file, terms.FORMULA_SCOPE),
    )
    inner.scopes[-1].update(
        (name, Cell(value)) for name, value in _provided(operator, saved, frame.visit.result)
    )
    inner.scopes[-1].update((name, Cell(value)) for name, value in saved.items())
    with not_recording(machine):
        _run_formulas(use._replace(frame=inner), edge.key, saved)


@contextmanager
def not_recording(machine: Machine) -> Iterator[None]:
    before = machine.modes, machine.is_backward
    machine.modes, machine.is_backward = frozenset({NO_GRAD}), False
    try:
        yield
    finally:
        machine.modes, machine.is_backward = before


def _run_formulas(use: Use, key: str | None, saved: dict[str, Value]) -> None:
    """Those of the arguments that need a gradient."""
    machine, inner = use.machine, use.frame
    for names, formula in _formulas(use, inner.visit.node, key):
        wanted = [needs_gradient([saved[name]]) for name in names if name in saved]
        if any(each is not False for each in wanted):
            inner.scopes[-1]["grad_input_mask"], inner.line = Cell(Items(tuple(wanted))), formula.line
            sides = [
                partial(machine.run, formula, inner),
                *[lambda: None] * (not any(each is True for each in wanted)),
            ]
            machine.fork(inner, None, *sides)


def _provided(operator: Operator, saved: dict[str, Value], result: Value) -> Iterator[tuple[str, Value]]:
    """The names that the generator gives a formula. A gradient is like its result, and dense."""
    returns = operator.schema.returns
    results = result if type(result) is tuple and len(result) == len(returns) else (result,) * len(returns)
    gradients = [gradient_of(each) for each in results]
    for at, (declared, value) in enumerate(zip(returns, results, strict=True)):
        yield from ((name, value) for name in (f"result{at}", declared.name))
        yield f"grad_{declared.name}", gradients[at]
    yield from (("result", result), ("original_self", saved.get("self")), ("retain_variables", False))
    yield "grad", gradients[0] if gradients else UNKNOWN
    yield (
        "grads",
        gradients[0] if len(gradients) == 1 and type(gradients[0]) is Items else Items(tuple(gradients)),
    )


def gradient_of(result: Value) -> Value:
    if type(result) is v.Tensor:
        return v.fresh(result.value.dtype, result.value.shape, result.value.device).but(memory=Cell(True))
    return Items(tuple(map(gradient_of, plain(result)))) if type(plain(result)) is tuple else UNKNOWN


def _formulas(use: Use, node: Node, key: str | None) -> Iterator[tuple[list[str], t.Syntax]]:
    """Each after the arguments that it is for."""
    from opwalk.read.yaml_source import read_entries

    first = node.line or 1
    for entry in read_entries(node.file or "", use.machine.python.text_of(node))[:1]:
        holder = entry.fields["dispatch"].fields[key or "Default"] if "dispatch" in entry.fields else entry
        for names, formula in holder.fields.items():
            if names != "name" and formula.text.strip() not in ("", "non_differentiable"):
                code = clean(" ".join(formula.text.split()))
                yield (
                    [name.strip() for name in names.split(",")],
                    lower_expression(code, first + formula.line - 1),
                )
