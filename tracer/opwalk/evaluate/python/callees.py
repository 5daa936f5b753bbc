"""How a Python name is called: a function, a class whose objects are called, or a method of one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.evaluate.forms import Conventions, Form, Parameter
from opwalk.evaluate.python.modules import Class, Definition, Home
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.state import Frame
from opwalk.evaluate.values import UNKNOWN, Value, is_known
from opwalk.evaluate.visits import RaisedError

_DOTTED = re.compile(r"[A-Za-z_]\w*(\.\w+)+")
_PASSED_UP = re.compile(r"\.__init__\(([^*()]*)\*")


class Callee(NamedTuple):
    """A name that a described call can start with."""

    text: str
    value: Value
    owner: Value  # what it is an attribute of

    @property
    def simple_name(self) -> str:
        return self.text.rpartition(".")[2]


def callee_named(machine: Machine, spellings: Sequence[str]) -> Callee | None:
    """By the first spelling that means something. A method keeps the class that it was asked of."""
    frame = Frame(machine.python, machine.top, Home(0, "", ""))
    for text in filter(_DOTTED.fullmatch, spellings):
        first, *rest = text.split(".")
        try:
            owner, value = UNKNOWN, machine.described_name(first)
            for name in rest:
                owner, value = value, machine.python.attribute(value, name, frame)
        except RaisedError:
            continue
        if is_known(value):
            return Callee(text, value, owner)
    return None


def parameters_of(machine: Machine, node: Node) -> list[Parameter] | None:
    """Of a function in Python, or of the one that a name stands for. None if it only takes `*args`."""
    if node.kind != NodeKind.PYTHON or node.generated or not (node.file or "").endswith(".py"):
        return None
    if (function := machine.python.function(node)) is None:
        aliases = [edge for edge in machine.store.out_edges(node.id) if edge.kind == EdgeKind.ALIAS]
        return parameters_of(machine, machine.store.node(aliases[0].target)) if aliases else None
    named = [each for each in function.parameters if not each.name.startswith("*")]
    if len(named) < len(function.parameters) and all(each.name in ("self", "cls") for each in named):
        return None
    return [Parameter(each.name, each.type, each.default is not None) for each in named]


def form_of(machine: Machine, callee: Callee, node: Node, conventions: Conventions) -> Form | None:
    """None where the signature is not in Python."""
    call_methods, name = machine.python_names().call_methods, callee.simple_name
    if type(callee.value) is Class:
        methods = (machine.python.inherited(callee.value, each) for each in call_methods)
        method = next((each for each in methods if type(each) is Definition), None)
        return _on_object(machine, callee.text, callee.value, method, "", conventions)
    if type(callee.owner) is Class and type(callee.value) is Definition:
        attribute = f".{name}" * (name not in call_methods)
        method = None if name == "__init__" else callee.value
        return _on_object(
            machine, callee.text.rpartition(".")[0], callee.owner, method, attribute, conventions
        )
    parameters = parameters_of(machine, node)
    return None if parameters is None else Form(callee.text + "({})", (tuple(conventions(name, parameters)),))


def _on_object(
    machine: Machine,
    text: str,
    made: Class,
    method: Definition | None,
    attribute: str,
    conventions: Conventions,
) -> Form | None:
    name = text.rpartition(".")[2]
    constructing = tuple(conventions(name, _constructor(machine, made)))
    if method is None:
        return Form(text + "({})", (constructing,))
    if method.is_property or "@staticmethod" in machine.python.decorators(method.node):
        return None
    parameters = (parameters_of(machine, method.node) or [])[1:]
    return Form(f"{text}({{}}){attribute}({{}})", (constructing, tuple(conventions(name, parameters))))


def _constructor(machine: Machine, made: Class) -> list[Parameter]:
    """One that passes `*args` up takes what its base's does, less the arguments that it puts first."""
    supplied, after = 0, None
    while (
        type(found := machine.python.inherited(made, "__init__", after)) is Definition
        and found.owner != after
    ):
        if (parameters := parameters_of(machine, found.node)) is not None:
            return parameters[1 + supplied :]
        passed = _PASSED_UP.search(machine.python.function(found.node).text)
        supplied, after = supplied + (passed[1].count(",") if passed else 0), found.owner
    return []
