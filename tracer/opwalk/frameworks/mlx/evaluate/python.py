"""What `mlx.nn` needs beyond Python itself: a layer is a dictionary, and its functions may be compiled."""

from functools import partial

from opwalk.base.model import EdgeKind, Node, NodeKind, cited
from opwalk.evaluate.cpp.nanobind import call_bound
from opwalk.evaluate.python.modules import Definition
from opwalk.evaluate.rules import Machine, Primitives, Use
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Bound, CppType, Instance, Items, Value, latent
from opwalk.evaluate.visits import Visit
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.evaluate import values as v
from opwalk.frameworks.mlx.evaluate.arrays import array_of_python
from opwalk.frameworks.mlx.evaluate.graph import evaluations
from opwalk.link.symbols import operator_id, python_id
from opwalk.read.facts import StepCode

PYTHON = Primitives()
NOTATION = CppType("described")  # `f32`, before its sizes are given
_FUSABLE = "is_fusable"


@PYTHON.add("described.", "__getitem__")
def _described(use: Use, sizes: Value) -> Value:
    return v.fresh(use.this["dtype"], use.machine.described_shape(use.frame, sizes))


@PYTHON.add(f"{terms.CORE_MODULE}.", "array")
def _array(use: Use, val: Value, dtype: Value = None) -> Value:
    return array_of_python(use, val, dtype)


vars(_array)["accepts"] = lambda value: type(value) is v.Array  # for `isinstance`


def _property(name: str, use: Use) -> Value:
    return call_bound(use.machine, use.frame, f"{terms.CORE_MODULE}.array.{name}", [use.this], {})


PYTHON.table(
    f"{v.Array.python_name}.", {f"{name}=": partial(_property, name) for name in ("T", "real", "imag")}
)
PYTHON.table(
    f"{terms.PACKAGE}.nn.layers.base.Module.",
    {
        "__getitem__": lambda use, name: use.this[name],
        "__setitem__": lambda use, name, value: use.machine.set(
            use.this.fields.setdefault(name, latent()), value
        ),
        "__iter__": lambda use: tuple(
            name for name, cell in use.this.fields.items() if cell.value is not None
        ),
        "get": lambda use, name, other=None: use.this[name] if name in use.this.fields else other,
        "freeze unfreeze": lambda use, **_: use.this,
    },
)
PYTHON.table(
    "",
    {
        "typing.get_args": lambda use, literal: literal if type(literal) is tuple else UNKNOWN,
        "typing.Literal.__getitem__": lambda use, choices: choices,
        "default_key": lambda use: Instance(CppType("PyKeySequence"), index=0),
        "PyKeySequence::state": lambda use: Items((v.fresh(use.machine.dtype("uint32"), (2,)),)),
    },
)


def special_callable(machine: Machine, qualified: str) -> Value:
    """A compiled function, or the `__call__` that a decorator gives a layer. Else `NotImplemented`."""
    node = machine.store.node(python_id(qualified))
    if not (node.file or "").endswith(".py"):
        return NotImplemented
    facts = machine.cpp.library.file(node.file).facts
    if qualified in facts.compiled:
        return Bound(partial(_call_compiled, node))
    if qualified.removesuffix(".__call__") in facts.function_layers and qualified.endswith(".__call__"):
        return Bound(partial(_call_layer, node))
    return NotImplemented


def _call_layer(node: Node, use: Use, /, *values: Value, **keywords: Value) -> Value:
    python = use.machine.python
    inner = Frame(python, use.frame.record(node), python.home(node))
    inner.line = node.line or 0
    function = python.at(use.machine.store.symbols.python(node.qualified)[0].paths[0])
    inner.visit.result = python.call(function, list(values), keywords, inner)
    return inner.visit.result


def _call_compiled(node: Node, use: Use, /, *values: Value, **keywords: Value) -> Value:
    machine = use.machine
    result = machine.python.call(Definition(node), list(values), keywords, use.frame)
    if machine.is_tracing and not machine.is_backward and not machine.assume("MLX_DISABLE_COMPILE"):
        _fuse(machine, use.frame.visit.calls[-1], result)
    return result


def _fuse(machine: Machine, function: Visit, result: Value) -> None:
    """Which neighbours end up in one kernel is not worked out, so each may still run alone."""
    operators = [each for each in function.walk() if each.node.kind == NodeKind.OPERATOR]
    names = _fusable(machine)
    fusable = [each for each in operators if each.node.name in names]
    compiled = machine.store.node(operator_id(terms.COMPILED))
    if len(fusable) < 2 or not compiled.file or any(each.node.id == compiled.id for each in operators):
        return
    for evaluation in (call for each in fusable for call in each.calls):
        evaluation.is_certain, evaluation.because = False, "mx.compile leaves it out of the fused kernel"
    fused = Visit(compiled, EdgeKind.CALL, cited(function.node))
    fused.result = result
    fused.because = f"mx.compile fuses {', '.join(dict.fromkeys(each.node.name for each in fusable))}"
    for edge in evaluations(machine, compiled, machine.device)[:1]:
        visit = Visit(machine.store.node(edge.target), edge.kind, cited(edge))
        visit.key, visit.cut = edge.key, "it writes and compiles its kernel at run time"
        fused.calls.append(visit)
    function.calls.append(fused)


def _fusable(machine: Machine) -> set[str]:
    """The primitives that the compiler's own test names."""
    store = machine.store
    tests = [symbol.id for symbol in store.symbols.functions(_FUSABLE) if symbol.id]
    parts = [store.node(edge.target) for test in tests for edge in store.out_edges(test)]
    bodies = [function.body for node in parts if (function := machine.cpp.library.definition(node))]
    return {step.name for body in bodies for step in body.steps if step.code == StepCode.NAME}
