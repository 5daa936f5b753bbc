"""Calls from Python into C++, through a binding or through ctypes."""

from collections.abc import Sequence
from functools import partial

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.evaluate.python.modules import Class
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Braces, Cell, Described, Instance, Items, Maybe, Value, is_known
from opwalk.evaluate.visits import Visit
from opwalk.read.facts import Parameter

MORE = "*"  # as a keyword: the call has further arguments, of which nothing is known


def enters_cpp(node: Node) -> bool:
    """Whether it is a C function or an extension's binding, so that calling it needs no parser."""
    return node.kind == NodeKind.FUNCTION or (bool(node.traits & NodeTrait.ENTERS_CPP) and not node.signature)


def call_cpp(
    machine: Machine, frame: Frame, nodes: Sequence[Node], values: list[Value], keywords: dict[str, Value]
) -> Value:
    """Each node is a C++ function, or a name that is bound to some. The call may mean any that is built."""
    built = [node for node in nodes if machine.cpp.library.is_built(node)] or nodes
    fitting = [
        node for node in built if MORE in keywords or _takes(machine, node, values, len(keywords))
    ] or built

    def call(node: Node) -> Value:
        visit = frame.record(node, EdgeKind.BIND if enters_cpp(frame.visit.node) else EdgeKind.CALL)
        run = _run if node.kind != NodeKind.PYTHON else _follow
        visit.result = run(machine, visit, values, keywords)
        return visit.result

    return machine.any_of(frame, [partial(call, node) for node in fitting])


def enter_either(machine: Machine, visit: Visit, values: list[Value], keywords: dict[str, Value]) -> Value:
    """A function in either language, given Python's arguments."""
    if visit.node.kind == NodeKind.PYTHON:
        return machine.python.enter(visit, values, keywords)
    return _run(machine, visit, values, keywords)


def for_python(value: Value) -> Value:
    if type(value) is Maybe:
        return for_python(value.value)
    if type(value) is Items and is_known(value.value):
        return Items(tuple(map(for_python, value)))
    return tuple(map(for_python, value)) if type(value) in (tuple, Braces) else value


def _parameters(machine: Machine, node: Node) -> Sequence[Parameter] | None:
    function = machine.cpp.library.definition(node) if node.kind != NodeKind.PYTHON else None
    return function.parameters if function else None


def _is_method(machine: Machine, node: Node) -> bool:
    """So that Python's first argument is its `this`."""
    function = machine.cpp.library.definition(node) if node.traits & NodeTrait.METHOD else None
    if function is None:
        return False
    twins = machine.store.symbols.functions(function.name)
    return not any("static" in s.specifiers for s in twins if s.scope == function.scope)


def _takes(machine: Machine, node: Node, values: Sequence[Value], keyword_count: int) -> bool:
    if (parameters := _parameters(machine, node)) is None:
        return True
    given = values[_is_method(machine, node) :]
    fits = (_may_be(value, parameter.type) for value, parameter in zip(given, parameters, strict=False))
    return len(parameters) == len(given) + keyword_count and all(fits)


def _may_be(value: Value, written: str) -> bool:
    """Enough to tell overloads apart: an object by its class's name, and one tensor from a list."""
    if type(value) is Instance and type(value.type) is Class:
        return value.type.qualified.rpartition(".")[2] in written
    return not (isinstance(value, Described) and "vector<" in written)


def _for_cpp(value: Value) -> Value:
    """Nothing is known of the C++ behind an object that Python holds."""
    return UNKNOWN if type(value) is Instance and type(value.type) is Class else value


def _follow(machine: Machine, binding: Visit, values: list[Value], keywords: dict[str, Value]) -> Value:
    node, store = binding.node, machine.store
    frame = Frame(machine.cpp, binding, machine.cpp.library.home(node.file or "", ""))
    frame.line = node.line or 0
    bound = dict.fromkeys(edge.target for edge in store.out_edges(node.id) if edge.kind == EdgeKind.BIND)
    if not bound and not node.name.endswith(".__init__"):  # which may be the compiler's own
        binding.cut = "the function that it binds is not in these trees"
    return call_cpp(machine, frame, [*map(store.node, bound)], values, keywords)


def _run(machine: Machine, visit: Visit, values: list[Value], keywords: dict[str, Value]) -> Value:
    """A binding's keywords are taken to be its parameters' names, and its defaults are unknown."""
    this = machine.cpp.unknown_object(visit.node) if _is_method(machine, visit.node) else None
    values = values[this is not None :]
    rest = (_parameters(machine, visit.node) or ())[len(values) :]
    arguments = [*map(_for_cpp, values), *(keywords.get(parameter.name, UNKNOWN) for parameter in rest)]
    # Python's loops go over tensors, not their elements, so they are no reason to stay out of C++.
    loops, machine.open_loops = machine.open_loops, 0
    try:
        return for_python(machine.cpp.enter(visit, [*map(Cell, arguments)], this=this))
    finally:
        machine.open_loops = loops
