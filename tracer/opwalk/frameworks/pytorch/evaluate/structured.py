"""A structured kernel: its `meta` shapes the outputs, and then its implementation fills them."""

import re
from collections.abc import Iterator, Sequence

from opwalk.base.model import Edge, EdgeKind, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.cpp.overloads import bindings
from opwalk.evaluate.operators import equal
from opwalk.evaluate.rules import Use
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Instance, Unknown, Value, is_known
from opwalk.evaluate.visits import Visit
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.traits import SIGNATURE
from opwalk.frameworks.pytorch.link.kernels import structured_source
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.symbols import operator_id

_PRECOMPUTED = re.compile(r"^ *precomputed:.*\n((?: *- .*\n?)+)", re.M)


def steps_of(use: Use, edge: Edge) -> tuple[list[Node], list[Node]]:
    """The `meta` and the implementation that a structured wrapper calls."""
    store, library = use.machine.store, use.machine.cpp.library
    callees = (store.node(call.target) for call in store.out_edges(edge.target))
    built = [node for node in callees if library.is_built(node)]
    shaping = [node for node in built if node.traits & NodeTrait.META]
    return shaping, [node for node in built if node not in shaping]


def run_structured(use: Use, operator: Operator, edge: Edge, values: Sequence[Value]) -> Value:
    machine, frame = use.machine, use.frame
    source = structured_source(torch_symbols(machine.store.symbols), operator) or operator
    arguments = list(zip(operator.schema.arguments or (), values, strict=True))
    inputs = {each.name: value for each, value in arguments if not each.is_output}
    given = [value for each, value in arguments if each.is_mutable]
    count = sum(each.is_output for each in source.schema.arguments or ())
    this = Instance(
        CppType(f"{terms.META_SCOPE}::structured_{source.schema.flat_name}"),
        results=tuple(given or [v.undefined() for _ in range(count)]),
        is_inplace=operator.schema.is_inplace,
    )
    shaping, kernels = steps_of(use, edge)
    precomputed: Value = UNKNOWN
    if shaping:
        precomputed = machine.cpp.enter(frame.record(shaping[0]), [*map(Cell, inputs.values())], this=this)
    results = _outputs(use, this["results"], count)
    machine.set(this.fields["results"], results)
    described = [each.value for each in results]
    if kernels and kernels[0].kind == NodeKind.OPERATOR:  # the `out` variant serves a key with no kernel
        machine.dispatch(frame, source, [*inputs.values(), *results])
    elif kernels:
        visit = frame.record(kernels[0], EdgeKind.DISPATCH, edge.key)
        if visit.node.generated:
            _follow_generated(use, visit, edge.key or "")
            if edge.key == DEVICE_KEYS["cuda"]:
                _launch_elementwise(use, visit, this)
        else:
            passed = [*_precomputed(use, source, inputs, precomputed), *results]
            machine.cpp.enter(visit, [*map(Cell, passed)], this=this)
    # A kernel that reshapes an output while it works may not have been followed to its end.
    for output, known in zip(results, described, strict=True):
        machine.set(output, known)
    return results[0] if len(results) == 1 else results


def _outputs(use: Use, results: Value, count: int) -> tuple[v.Tensor, ...]:
    """One that `meta` was not seen to set is still a tensor."""
    return tuple(
        each
        if type(each) is v.Tensor and each.value.is_defined is not False
        else use.machine.as_tensor(UNKNOWN)
        for each in (results if is_known(results) else (UNKNOWN,) * count)
    )


def _precomputed(use: Use, source: Operator, inputs: dict[str, Value], computed: Value) -> Iterator[Value]:
    """The implementation's inputs, with those that the YAML says `meta` works out in their place."""
    if computed is None:  # most return nothing, and the YAML is long
        yield from inputs.values()
        return
    node = use.machine.store.node(operator_id(source.qualified))
    found = _PRECOMPUTED.search(use.machine.python.text_of(node))
    replaced = {}  # what is only added stands under the empty name
    for line in found[1].splitlines() if found else ():
        old, _, new = line.strip().lstrip("-").rpartition("->")
        replaced[old.strip()] = [each.split()[-1] for each in new.split(",")]
    fields = computed.fields if type(computed) is Instance else {}
    for name in (*inputs, ""):
        if name in replaced:
            yield from (fields[each].value if each in fields else UNKNOWN for each in replaced[name])
        elif name:
            yield inputs[name]


def _follow_generated(use: Use, visit: Visit, key: str) -> None:
    """Generated code has no branches, so its edges are its route."""
    machine, node = use.machine, visit.node
    frame, visit.computes = machine.frame_of(visit, use.frame), True
    for edge in (
        machine.kernels(node, key) if node.kind == NodeKind.STUB else machine.store.out_edges(node.id)
    ):
        target = machine.store.node(edge.target)
        if target.generated or target.kind == NodeKind.STUB:
            _follow_generated(use, frame.record(target, edge.kind, edge.key), key)


def _launch_elementwise(use: Use, visit: Visit, iterator: Instance) -> None:
    """A generated GPU kernel folds a plain number into its functor, and hands that to the loops."""
    machine = use.machine
    loops = next((each for each in machine.store.symbols.functions("gpu_kernel") if each.id), None)
    if loops is None or "operands" not in iterator.fields:
        return
    while visit.calls:
        visit = visit.calls[-1]
    output, *inputs = iterator["operands"]
    kept = [each for each in inputs if equal(each.value.device, v.CPU) is not True]
    machine.set(iterator.fields["operands"], (output, *kept))
    held = v.attempt(lambda: v.facts(iterator["common"]).cpp)
    functor = Unknown(type=CppType(SIGNATURE, (held,) * (1 + len(kept))))
    arguments = [Cell(iterator), Cell(functor)]
    launch = machine.frame_of(visit, use.frame).record(machine.store.node(loops.id))
    machine.cpp.enter(launch, arguments, bindings(loops, arguments, ()), None, loops)
