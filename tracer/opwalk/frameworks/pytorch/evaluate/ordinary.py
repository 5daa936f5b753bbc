"""Ordinary arguments, from a signature's types and PyTorch's habits of naming parameters."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from keyword import iskeyword

from opwalk.base.model import EdgeKind, Node, NodeKind, is_parser
from opwalk.evaluate.forms import SIZE, Argument, Choice, Form, Operand, Parameter, unknown_arguments
from opwalk.evaluate.python.callees import Callee, callee_named, form_of, parameters_of
from opwalk.evaluate.rules import Machine
from opwalk.evaluate.visits import Evaluation
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.evaluate.wrappers import tensors_among
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.frameworks.pytorch.read.schema import Schema

_MOST_OVERLOADS = 3
_INDICES = re.compile(r"(\w+_)?(index|indices|offsets|lengths|repeats|sizes)")
_MASK = re.compile(r"(\w+_)?mask|condition")
_VECTOR = re.compile(r"bias|running_\w+|vec\d?|x_?vec")
_WIDTH = re.compile(r"(?!kernel|output)(\w+_)?(features|channels|size|dim|shape|embeddings)|d_model")
_DIMENSION = re.compile(r"(start_|end_)?(dim|axis|dimension)s?\d?|source|destination")
_WHOLE_NUMBER = re.compile(r"num_\w+|n\w?|k|\w+_size|groups|chunks|sections|seed|\w+_factor")
_PARAMETERS = ("params", "parameters")
_OBJECT = re.compile(r"(\w+_)?(f|fn|func|function|closure|hook|model|module|optimizer|obj)")
_NUMBERS = {"stride": 1, "dilation": 1, "groups": 1, "padding": 0, "output_padding": 0, "num_layers": 1}
# In a Python annotation, and the schema's type for each.
_ANNOTATIONS = {
    r"^(Optional\[)?(Callable|[Dd]ict|Mapping)\b": "",
    r"(List|list|Sequence|Iterable|[Tt]uple)\[[\w.]*Tensor|Params|_tensors": "Tensor[]",
    r"Tensor": "Tensor",
    r"^(Optional\[|Union\[)?int\b|_size_": "int",
    r"BroadcastingList|_size|_shape|(List|list|Sequence|[Tt]uple)\[int": "int[]",
    r"bool": "bool",
    r"float|Number": "float",
    r"str": "str",
    r"[dD][tT]ype": "ScalarType",
    r"int": "int",
}
_SUBSCRIPTS = {"__getitem__": "{}[{}]", "__setitem__": "{}[{}] = 1"}


def forms(machine: Machine, typed: str, nodes: Sequence[Node]) -> list[Form]:
    """Nothing tells what is ordinary for an extension's Python, so its arguments stay unknown."""
    node, conventions = nodes[0], partial(_arguments, machine)
    if node.kind == NodeKind.OPERATOR:
        return [_form(machine, _spelled(each.schema), each) for each in _overloads(machine, nodes)]
    callee = node.kind == NodeKind.PYTHON and callee_named(machine, (typed, node.name, node.qualified))
    if not callee:
        return []
    if node.tree or not torch_symbols(machine.store.symbols).has_framework():
        unknown = form_of(machine, callee, node, unknown_arguments)
        return [unknown, unknown.opened()] if unknown else []
    if getattr(callee.owner, "qualified", "").endswith(".Tensor") or terms.METHOD_TABLE in node.qualified:
        return _method_forms(machine, callee, node)
    if form := form_of(machine, callee, node, conventions):
        return [form]
    return [_form(machine, callee.text, each) for each in _behind(machine, node, callee.simple_name)]


def objection(evaluation: Evaluation) -> str | None:
    """Its words are the cues for what to change."""
    operators = (
        [v for v in evaluation.root.walk() if v.node.kind == NodeKind.OPERATOR] if evaluation.root else []
    )
    is_handed_back = any(evaluation.result is operand for operand in tensors_among(evaluation.operands))
    if is_handed_back and all(each.is_incidental and "!" not in each.node.signature for each in operators):
        return "it changes neither device, dtype nor strides"
    return None


def _spelled(schema: Schema) -> str:
    prefix = "" if schema.namespace == terms.OPERATOR_NAMESPACE else "torch.ops."
    text = prefix + schema.namespace
    for name in (schema.name, schema.overload or "default"):
        text = f"getattr({text}, {name!r})" if iskeyword(name) else f"{text}.{name}"
    return text


def _overloads(machine: Machine, nodes: Sequence[Node]) -> list[Operator]:
    """The plainest first: on a tensor, with no `out`, and with the fewest arguments."""

    def oddness(operator: Operator) -> tuple[bool, bool, int]:
        schema, arguments = operator.schema, operator.schema.arguments or ()
        needed = [each for each in _parameters(schema) if not each.is_optional]
        is_rare = schema.is_out or "Dimname" in schema.text or any(each.is_keyword for each in needed)
        return is_rare, all(each.name != "self" for each in arguments), len(needed)

    symbols = torch_symbols(machine.store.symbols)
    found = [symbols.operator(node.qualified) for node in nodes if node.kind == NodeKind.OPERATOR]
    return sorted((each for each in found if each and each.schema.arguments is not None), key=oddness)[
        :_MOST_OVERLOADS
    ]


def _behind(machine: Machine, node: Node, name: str) -> list[Operator]:
    """The operators that a name is bound to, or else those of its own name."""
    store, reached = machine.store, [node]
    for each in reached:
        for edge in store.out_edges(each.id) if each.kind != NodeKind.OPERATOR else ():
            target = store.node(edge.target)
            # A hand-written binding may leave the parsing to a generated one.
            parses = is_parser(each) or (each.kind == NodeKind.BINDING and is_parser(target))
            if (parses or edge.kind in (EdgeKind.ALIAS, EdgeKind.BIND)) and target not in reached:
                reached.append(target)
    namesakes = store.by_name(name, outside=False) if name.isidentifier() else []
    own = [each for each in namesakes if each.qualified.startswith(f"{terms.OPERATOR_NAMESPACE}::")]
    return _overloads(machine, reached) or _overloads(machine, own)


def _parameters(schema: Schema) -> list[Parameter]:
    return [
        Parameter(each.name, each.type, each.default is not None, each.keyword_only)
        for each in schema.arguments or ()
    ]


def _form(machine: Machine, text: str, operator: Operator) -> Form:
    return Form(
        text + "({})", (tuple(_arguments(machine, operator.schema.name, _parameters(operator.schema))),)
    )


def _method_forms(machine: Machine, callee: Callee, node: Node) -> list[Form]:
    name = callee.simple_name
    if name in _SUBSCRIPTS:
        signatures = [[Parameter("self"), Parameter("index")]]
    elif (written := parameters_of(machine, node)) is not None:
        signatures = [written]
    else:
        signatures = [_parameters(each.schema) for each in _behind(machine, node, name)]
    found = []
    for parameters in signatures or [[Parameter("self")]]:
        this, *rest = sorted(_arguments(machine, name, parameters), key=lambda a: a.parameter.name != "self")
        found.append(Form(_SUBSCRIPTS.get(name) or f"{{}}.{name}({{}})", ((this,), tuple(rest))))
    return found


def _arguments(machine: Machine, callee: str, parameters: Sequence[Parameter]) -> list[Argument]:
    names, dimensions = {each.name for each in parameters}, iter((-1, 0, 1) * len(parameters))
    declared = {
        argument.name: argument.type
        for operator in torch_symbols(machine.store.symbols).overloads(terms.OPERATOR_NAMESPACE, callee)
        for argument in operator.schema.arguments or ()
    }
    arguments = []
    for parameter in parameters:
        name, kind = parameter.name, _type_of(parameter, declared)
        # A layer has these, though its function does without.
        is_usual = kind == "Tensor" and "bias" in names and name in ("weight", "bias")
        if kind.startswith("Tensor"):
            value: Operand | Choice = _tensor(machine.device, callee, name, kind, names)
        elif kind == "Device":
            value = Choice((repr(machine.device),), "device")
        else:
            value = Choice(_texts(name, kind, dimensions))
        arguments.append(Argument(parameter, value, is_usual or not parameter.is_optional))
    return arguments


def _type_of(parameter: Parameter, declared: dict[str, str]) -> str:
    """As a schema writes it, with no `Sym` and no `?`."""
    name, written = parameter.name, parameter.type or declared.get(parameter.name, "")
    if re.fullmatch(r"(Sym)?\w+\??(\[\d*\])?\??", written) and not re.search("_|List|Params", written):
        return written.replace("SymInt", "int").replace("?", "")
    if written:
        return next((kind for pattern, kind in _ANNOTATIONS.items() if re.search(pattern, written)), "")
    is_number = any(each.fullmatch(name) for each in (_WHOLE_NUMBER, _DIMENSION, _WIDTH)) or name in _NUMBERS
    if is_number:
        return "int"
    return "" if _OBJECT.fullmatch(name) else "Tensor[]" if name in (*_PARAMETERS, "tensors") else "Tensor"


def _tensor(device: str, callee: str, name: str, kind: str, beside: set[str]) -> Operand:
    moves = (("device", ".cpu()"),) * (device != "cpu")
    made = Operand(
        methods=(*moves, ("strides", ".t()"), ("sparse", ".to_sparse()"), ("csr", ".to_sparse_csr()"))
    )
    if kind != "Tensor":
        made = made._replace(around="[nn.Parameter({})]" if name in _PARAMETERS else "[{0}, {0}]")
    spatial = re.search(r"([123])d", callee)
    if "retain_graph" in beside or callee == "backward":  # it is given a loss
        return made._replace(shape=(), method=".requires_grad_()")
    if _INDICES.fullmatch(name) or (name == "target" and "ignore_index" in beside):
        return made._replace(dtype="i64", shape=(SIZE,))
    if _MASK.fullmatch(name):
        return made._replace(dtype="b8")
    if _VECTOR.fullmatch(name) or (name == "weight" and "eps" in beside):
        return made._replace(shape=(SIZE,))
    if spatial:
        return made._replace(shape=(SIZE, SIZE, *[3 if name == "weight" else SIZE] * int(spatial[1])))
    rank = 4 if beside & {"query", "running_mean"} else 3 if name.startswith("batch") else 2
    return made._replace(shape=(SIZE,) * rank)


def _texts(name: str, kind: str, dimensions: Iterator[int]) -> tuple[str, ...]:
    """The first is the ordinary one. A parameter's own name stands for a value that is unknown."""
    if kind.startswith("int"):
        usual = next(dimensions) if _DIMENSION.fullmatch(name) else SIZE if _WIDTH.fullmatch(name) else 2
        usual = _NUMBERS.get(name, usual)
        if kind == "int":
            return tuple(dict.fromkeys(map(str, (usual, 1, 0, 2, SIZE))))
        length = int(kind[4:-1] or 0) or (1 if usual == -1 or name == "normalized_shape" else 2)
        lists = (
            [usual] * length,
            [1, 0],
            *([usual] * count for count in (1, 2, 3, 4)),
            [SIZE, SIZE],
            [1, 1],
            [SIZE // 2] * 2,
        )
        return tuple(dict.fromkeys(map(str, lists)))
    return {
        "float": ("1e-05",) if name == "eps" else ("0.5", "2.0", "0.0"),
        "Scalar": ("2", "0.5", "0"),
        "Scalar[]": ("[2, 2]",),
        "bool": ("True", "False") if re.match("train|has_", name) else ("False", "True"),
        "str": ("'ij,jk->ik'",) if name == "equation" else ("'sum'", name),
        "ScalarType": ("torch.float64", "torch.float32"),
    }.get(kind, (name,))
