"""Ordinary arguments, from a binding's C++ types and MLX's habits of naming parameters."""

import re
from collections.abc import Iterator, Sequence

from opwalk.base.model import EdgeKind, Node, NodeKind
from opwalk.evaluate.cpp.nanobind import Overload, overloads_of
from opwalk.evaluate.forms import SIZE, Argument, Choice, Form, Operand, Parameter
from opwalk.evaluate.python.callees import callee_named, form_of
from opwalk.evaluate.python.modules import Class
from opwalk.evaluate.rules import Machine
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.link.python import shown_name
from opwalk.read.facts import BindingKind

_GROUP = 64  # values that share a scale when they are quantized; also a head's size
_METHODS = f"{terms.CORE_MODULE}.array."
_SUBSCRIPTS = {"__getitem__": "{}[{}]", "__setitem__": "{}[{}] = 1"}
_OTHER_SHAPES = (f"[{2 * SIZE}, {SIZE // 2}]", f"[2, {SIZE}, {SIZE}]", "[2, -1]")  # than an operand's own
_MOST_HOPS = 3
# In a C++ type or a Python annotation, and the sort of value for each.
_SORTS = {
    r"(vector<|[Ll]ist\[|Sequence\[)[\w:.]*array": "arrays",
    r"array|ScalarOrArray|::args$": "array",
    r"Dtype": "dtype",
    r"^(std::optional<|Optional\[)?(u?int\w*|size_t|IntOrVec|Scalar)\b": "int",
    r"variant<(std::monostate,)?int|Union\[int,": "int",
    r"Shape|Strides|(vector|pair)<|[Ll]ist|[Tt]uple|Sequence": "ints",
    r"float|double": "float",
    r"bool": "bool",
    r"str": "str",
    r"int": "int",
}
_INDICES = re.compile(r"(\w+_)?(indices|index|idx)|targets")
_WIDTH = re.compile(r"(?!kernel)(\w+_)?(dims|features|channels|size|embeddings)")
_OF_SEQUENCES = frozenset({"queries", "traditional", "offset"})
_AXIS = re.compile(r"axis\d?|source|destination")


def forms(machine: Machine, typed: str, nodes: Sequence[Node]) -> list[Form]:
    node = nodes[0]
    if node.kind != NodeKind.PYTHON:
        return [form for name in _names_above(machine, node) for form in forms(machine, name.name, [name])]
    if not (node.file or "").endswith(".py"):
        bound = next(
            (name for name in (node.qualified, f"*.{node.qualified}") if overloads_of(machine, name)), ""
        )
        return [_bound_form(node, each) for each in overloads_of(machine, bound)]
    if (callee := callee_named(machine, (typed, node.name, node.qualified))) is None:
        return []
    form = form_of(machine, callee, node, _arguments)
    is_function_layer = type(callee.value) is Class and form and len(form.groups) == 1
    if (
        form
        and is_function_layer
        and machine.python.inherited(callee.value, "__call__") is not NotImplemented
    ):
        form = Form(form.template + "({})", (*form.groups, (Argument(Parameter("x"), Operand()),)))
    return [form] if form else []


def _names_above(machine: Machine, node: Node) -> list[Node]:
    """A primitive has no arguments of its own, so it is traced from the op that is named like it."""
    if node.kind != NodeKind.OPERATOR:
        return []
    reached, found = [node], list[Node]()
    for _ in range(_MOST_HOPS + 1):
        edges = [edge for each in reached for edge in machine.store.in_edges(each.id)]
        reached = [machine.store.node(e.source) for e in edges if e.kind in (EdgeKind.CALL, EdgeKind.BIND)]
        found += [each for each in reached if each.kind == NodeKind.PYTHON]
        reached = [each for each in reached if each.kind in (NodeKind.FUNCTION, NodeKind.BINDING)]
    own = [each for each in found if each.name.rpartition(".")[2].replace("_", "") == node.name.lower()]
    return sorted(own or found, key=lambda each: _METHODS in each.qualified)[:1]


def _bound_form(node: Node, overload: Overload) -> Form:
    name = node.qualified.rpartition(".")[2]
    parameters = [
        Parameter(bound.name or declared.name, declared.type, bool(bound.default), bound.is_keyword_only)
        for declared, bound in zip(overload.function.parameters, overload.parameters, strict=False)
    ]
    if not node.qualified.startswith(_METHODS):
        return Form(shown_name(node.qualified) + "({})", (tuple(_arguments(name, parameters)),))
    parameters = [Parameter("a", "array")] * overload.is_member + parameters
    this, *rest = _arguments(name, parameters)
    if overload.binding.kind == BindingKind.PROPERTY:
        return Form(f"{{}}.{name}", ((this,),))
    if name in _SUBSCRIPTS:
        return Form(_SUBSCRIPTS[name], ((this,), (Argument(Parameter("i"), Operand((SIZE,), "i32")),)))
    return Form(f"{{}}.{name}({{}})", ((this,), tuple(rest)))


def _arguments(callee: str, parameters: Sequence[Parameter]) -> list[Argument]:
    names, axes = {each.name for each in parameters}, iter((-1, 0, 1) * len(parameters))
    arguments: list[Argument] = []
    for parameter in parameters:
        name, sort = parameter.name, _sort_of(parameter)
        if sort.startswith("array"):
            value: Operand | Choice = _array(callee, name, names)._replace(
                around="[{0}, {0}]" if sort == "arrays" else "{}"
            )
        elif name == "shape" and arguments and isinstance(arguments[0].value, Operand):
            value = Choice(_OTHER_SHAPES)
        else:
            value = Choice(_texts(name, sort, axes, _GROUP if _is_quantized(callee) else SIZE))
        is_usual = (name == "axis" and "precise" in names) or (name == "biases" and "scales" in names)
        arguments.append(Argument(parameter, value, is_usual or not parameter.is_optional))
    return arguments


def _is_quantized(callee: str) -> bool:
    return "quantize" in callee.lower() or callee.startswith("QQ")


def _sort_of(parameter: Parameter) -> str:
    name, written = parameter.name, parameter.type
    if name in ("shape", "reps", "axes"):
        return "ints"
    if written and not written.endswith(("::object", "::handle")):
        return next((sort for pattern, sort in _SORTS.items() if re.search(pattern, written)), "")
    return "int" if _WIDTH.fullmatch(name) or name.startswith("num_") else "array"


def _array(callee: str, name: str, beside: set[str]) -> Operand:
    spatial = re.search(r"([123])d|general", callee)
    if _INDICES.fullmatch(name) or (callee.endswith("Embedding") and name == "x"):
        return Operand((SIZE,), "i32")
    if name == "condition" or name.endswith("mask"):
        return Operand(dtype="b8")
    if name == "key":
        return Operand((2,), "u32")
    if "scales" in beside or _is_quantized(callee):
        packed = Operand((SIZE, _GROUP // 8), "u32") if "scales" in beside else None
        scale = Operand((SIZE, 1))
        return {"w": packed, "scales": scale, "biases": scale}.get(name) or Operand((SIZE, _GROUP))
    if {"q", "k", "v"} <= beside:  # one new token, as a language model asks
        return Operand((1, 8, 1 if name == "q" else SIZE, _GROUP))
    if spatial:
        return Operand((SIZE, *[3 if name == "weight" else SIZE] * int(spatial[1] or 2), SIZE))
    if name in ("weight", "bias") and "eps" in beside:
        return Operand((SIZE,))
    if "keepdims" in beside:  # it reduces all axes
        return Operand((SIZE * SIZE,))
    if "hidden" in beside:  # each step of the sequence runs the same ops
        return Operand((2, SIZE))
    if name == "segments":
        return Operand((SIZE, 2), "u32")
    return Operand((SIZE,) * (3 if beside & _OF_SEQUENCES or "Transformer" in callee else 2))


def _texts(name: str, sort: str, axes: Iterator[int], width: int) -> tuple[str, ...]:
    """The first is the ordinary one. A parameter's own name stands for a value that is unknown."""
    if sort == "int":
        usual = width if _WIDTH.fullmatch(name) else 3 if "kernel" in name else 2
        usual = next(axes) if _AXIS.fullmatch(name) else usual
        usual = {"start": 0, "stop": SIZE}.get(name, usual)
        return tuple(dict.fromkeys(map(str, (usual, 1, 0, 2, SIZE))))
    return {
        "ints": (f"[{SIZE}, {SIZE}]", "[-1]", "[1, 0]", "[0]", "[1, 1]")
        if name != "axes"
        else ("[-1]", "[1, 0]"),
        "float": ("1e-05",) if name == "eps" else ("10000.0",) if name == "base" else ("0.5", "2.0"),
        "bool": ("False", "True"),
        "str": ("'ij,jk->ik'",) if name in ("subscripts", "equation") else (name,),
        "dtype": ("mx.float16", "mx.int32"),
    }.get(sort, (name,))
