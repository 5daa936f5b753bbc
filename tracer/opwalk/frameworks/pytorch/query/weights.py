"""How likely one call is to be the work of its caller, from 0 (never) to 1.

The evidence is local: how the result is used, what kind of thing is called and how widely, and what the
branch's condition mentions. Whether the callee goes on to reach a kernel is `ranking`'s concern.
"""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from opwalk.base.model import Confidence, Edge, EdgeKind, Node, NodeKind
from opwalk.base.names import last_part
from opwalk.base.traits import EdgeTrait, NodeTrait
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.devices import device_of_file
from opwalk.frameworks.pytorch.query import branches, vocabulary
from opwalk.frameworks.pytorch.query.conditions import devices_named, guard_weight, is_special_case, wanted
from opwalk.query.rules import Weights
from opwalk.store.graph import Store

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\dd")
_FLOAT = re.compile(r"^<float>|\bfloat ?\*")
_OTHER_DTYPE = re.compile(r"Half|BFloat16|complex")
_BY_USE = (
    (EdgeTrait.CHECK, 0.01),
    (EdgeTrait.CONDITION, 0.06),
    (EdgeTrait.RESULT, 1.0),
    (EdgeTrait.WRITES, 0.95),
    (EdgeTrait.STATEMENT, 0.9),
    (EdgeTrait.FEEDS_RESULT, 0.85),
    (EdgeTrait.ARGUMENT, 0.45),
)
_ONLY_ASSIGNED = 0.7
_ALIKE = 0.5
# These undo what marks a variant down, with a little to spare.
_MINOR_TOPIC, _SPECIAL_TOPIC = 1.4, 20.0


class TorchWeights(Weights):
    leaving = staticmethod(branches.leaving)
    towards_derivative = staticmethod(branches.towards_derivative)
    arriving = staticmethod(branches.arriving)

    def call(self, store: Store, caller: Node, edge: Edge, device: str | None) -> float:
        callee = store.node(edge.target)
        is_bound = edge.kind == EdgeKind.BIND and callee.kind == NodeKind.OPERATOR
        if is_bound or (caller.kind == NodeKind.BINDING and caller.generated):
            return self.overload(callee) * 0.98**edge.order
        is_aside = edge.traits & (EdgeTrait.CHECK | EdgeTrait.CONDITION)
        matters = callee.kind in (NodeKind.FUNCTION, NodeKind.PYTHON, NodeKind.OPERATOR) and not is_aside
        return _call_weight(caller, edge, callee, store.fan_in(callee.id) if matters else 0, device)

    def own_work(self, node: Node) -> float:
        if node.kind in (NodeKind.KERNEL, NodeKind.EXTERNAL):
            return 1.0
        if node.traits & NodeTrait.PLACEHOLDER or node.kind in (NodeKind.STUB, NodeKind.FALLTHROUGH):
            return 0.02
        if node.kind == NodeKind.OPERATOR:
            return 0.02 if node.file else 1.0
        is_loop = node.traits & NodeTrait.COMPUTES and not node.traits & NodeTrait.QUERY
        if (is_loop or node.traits & NodeTrait.FUNCTOR) and _is_operator_code(node):
            if node.traits & NodeTrait.FUNCTOR or "/cpu/" in (node.file or ""):
                return 0.85
            is_shared_loop = node.traits & NodeTrait.LOOPS_OVER_DATA and not device_of_file(node.file or "")
            return 0.75 if is_shared_loop else 0.5
        return 0.15 if node.kind in (NodeKind.PYTHON, NodeKind.BINDING) else 0.3

    def external(self, caller: Node, edge: Edge, callee: Node) -> float:
        return _external_weight(caller, edge, callee)

    def only_prepares(self, node: Node) -> bool:
        if node.kind == NodeKind.OPERATOR:
            return bool(vocabulary.HOUSEKEEPING_OPERATORS.fullmatch(last_part(node.name)))
        return not _words(node.name).isdisjoint(("check", "validate", "verify"))

    def overload(self, node: Node) -> float:
        if node.kind != NodeKind.OPERATOR:
            return 1.0
        is_out = node.traits & NodeTrait.OUT_VARIANT
        return (0.1 if "Dimname" in node.signature else 1.0) * (0.25 if is_out else 1.0)

    def topic(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset(word for name in names for word in vocabulary.TOPICS.findall(name.lower()))

    def on_topic(self, topic: frozenset[str], caller: Node, edge: Edge, callee: Node) -> float:
        """`convolution` serves every kind, but from `conv_transpose2d` the transposed one is meant."""
        new = topic & self.topic([callee.name, edge.key or ""]) - self.topic([caller.name])
        return math.prod(_SPECIAL_TOPIC if is_special_case(word) else _MINOR_TOPIC for word in sorted(new))

    def is_typical(self, version: Node) -> bool:
        return bool(_FLOAT.search(version.signature)) and not _OTHER_DTYPE.search(version.signature)

    def is_gateway(self, node: Node) -> bool:
        return "._C." in node.qualified

    def is_core(self, function: Node) -> bool:
        return "native" in function.qualified


def _call_weight(caller: Node, edge: Edge, callee: Node, fan_in: int, device: str | None) -> float:
    weight = guard_weight(edge.clauses, device) * _device_weight(caller, callee, device)
    if callee.traits & NodeTrait.PLACEHOLDER:
        return weight * 0.01
    if edge.kind in (EdgeKind.BIND, EdgeKind.ALIAS, EdgeKind.DISPATCH, EdgeKind.BACKWARD):
        return weight * (0.97**edge.order if edge.kind == EdgeKind.ALIAS else 1)
    use = next((value for trait, value in _BY_USE if edge.traits & trait), _ONLY_ASSIGNED)
    is_kernel = callee.kind in (NodeKind.STUB, NodeKind.KERNEL) or callee.traits & NodeTrait.FUNCTOR
    if use > 0.1 and (edge.kind == EdgeKind.LAUNCH or is_kernel):
        use = 1.0
    elif use > 0.5 and _likeness(caller.name, callee.name) == 1:
        use = max(use, 0.95)
    if edge.traits & EdgeTrait.EARLY_EXIT:
        weight *= 0.9
    if edge.confidence == Confidence.AMBIGUOUS:
        weight *= 0.85
    if is_special_case(callee.name) and not is_special_case(f"{caller.name} {caller.file}"):
        weight *= 0.3
    if vocabulary.RARER_VARIANTS.search(callee.name) and not vocabulary.RARER_VARIANTS.search(caller.name):
        weight *= 0.9
    return weight * use * _callee_weight(caller, edge, callee, fan_in)


def _is_operator_code(node: Node) -> bool:
    """As opposed to the libraries under it, such as TensorIterator and c10."""
    path = f"/{node.file}"
    if node.qualified.startswith(terms.TENSOR):
        return False
    return not vocabulary.LIBRARY_FOLDERS.search(path) or "/native/" in path


def _callee_weight(caller: Node, edge: Edge, callee: Node, fan_in: int) -> float:
    if callee.kind == NodeKind.EXTERNAL:
        return _external_weight(caller, edge, callee)
    if callee.kind == NodeKind.UNRESOLVED or callee.plumbing or callee.traits & NodeTrait.SPECIAL_MEMBER:
        return 0.02
    likeness = _likeness(caller.name, callee.name)
    if not _words(caller.name):
        # A function called only `launch` or `apply` is about whatever its file is.
        likeness = _likeness((caller.file or "").rpartition("/")[2].partition(".")[0], callee.name)
    is_answer = bool(edge.traits & (EdgeTrait.RESULT | EdgeTrait.FEEDS_RESULT))
    weight = 1.0
    # A number or a flag is beside the point, unless that is what the caller is there to give.
    is_for_effect = edge.traits & EdgeTrait.STATEMENT and callee.kind != NodeKind.PYTHON
    if callee.traits & NodeTrait.QUERY and not (callee.traits & NodeTrait.FUNCTOR or is_for_effect):
        wants_one = is_answer and (caller.kind == NodeKind.BINDING or caller.traits & NodeTrait.QUERY)
        weight = 0.8 if wants_one else 0.6 if likeness >= _ALIKE and callee.kind != NodeKind.OPERATOR else 0.1
    if callee.kind == NodeKind.OPERATOR:
        return weight * _operator_weight(callee, likeness, fan_in, bool(edge.traits & EdgeTrait.RESULT))
    if likeness < _ALIKE and vocabulary.HOUSEKEEPING_OPERATORS.fullmatch(
        last_part(callee.name).removesuffix("_stub")
    ):
        weight *= 0.4 if callee.kind == NodeKind.STUB else 0.2
    elif likeness < 1 and _is_housekeeping_for(caller, callee):
        weight *= 0.5 if callee.kind in (NodeKind.STUB, NodeKind.KERNEL) else 0.15
    if callee.kind in (NodeKind.STUB, NodeKind.KERNEL) or "._C." in callee.qualified:
        return weight * (0.8 + 0.2 * likeness)
    # What everyone calls is usually a utility, but operators share their launchers and BLAS routines.
    file, in_lambda = callee.file or "", edge.traits & EdgeTrait.LAMBDA
    is_routine = in_lambda and edge.traits & EdgeTrait.STATEMENT and not file.endswith(".h")
    if (likeness < _ALIKE or fan_in >= 40) and likeness < 1 and not (is_routine or file.endswith(".cuh")):
        weight *= max(0.3, 1 / (1 + (fan_in / 28) ** 2))
    return weight * _function_weight(caller, callee, likeness, fan_in)


def _is_housekeeping_for(caller: Node, callee: Node) -> bool:
    if "._C." in callee.qualified:
        return False
    converts = vocabulary.CONVERSIONS.search(callee.name) and not _words(caller.name) & _words(callee.name)
    return bool(converts or _housekeeping_words(callee.name) - _housekeeping_words(caller.name))


def _external_weight(caller: Node, edge: Edge, callee: Node) -> float:
    if callee.signature == "PyTorch":
        # In an extension on its own, these mostly allocate and inspect tensors for its own kernels.
        return 0.15 if edge.traits & EdgeTrait.RESULT else 0.03
    if callee.signature in vocabulary.SCALAR_LIBRARIES:
        return 0.2
    if "Memcpy" in callee.name and "copy" not in caller.name and not caller.traits & NodeTrait.QUERY:
        return 0.15
    return 0.02 if vocabulary.VENDOR_SETUP.search(callee.name) else 1.0


def _function_weight(caller: Node, callee: Node, likeness: float, fan_in: int) -> float:
    unlike = 0.8 if callee.file == caller.file else 0.7
    weight = unlike + (1 - unlike) * likeness
    if likeness == 1 and not callee.traits & NodeTrait.META:
        return weight
    if likeness < _ALIKE and (
        caller.kind == NodeKind.KERNEL or (_is_operator_code(caller) and not _is_operator_code(callee))
    ):
        weight *= 0.15 if caller.kind == NodeKind.KERNEL or "/native/" in f"/{caller.file}" else 0.8
    if callee.traits & NodeTrait.META:
        weight *= 0.1
    if callee.traits & NodeTrait.METHOD and not callee.traits & NodeTrait.FUNCTOR and fan_in > 8:
        weight *= 0.3
    return weight


def _operator_weight(operator: Node, likeness: float, fan_in: int, is_returned: bool) -> float:
    weight = (0.8 + 0.2 * likeness) * (0.1 if "Dimname" in operator.signature else 1)
    if likeness == 1:
        return weight
    if operator.traits & (NodeTrait.VIEW | NodeTrait.FACTORY):
        return weight * (0.22 if is_returned and operator.traits & NodeTrait.VIEW else 0.05)
    if vocabulary.HOUSEKEEPING_OPERATORS.fullmatch(last_part(operator.name)):
        return weight * (0.5 if likeness >= _ALIKE else 0.14)
    # An unrelated in-place operator usually touches up a result that another call has made.
    if last_part(operator.name).endswith("_") and not likeness:
        weight *= 0.85
    # The arithmetic that everything uses says little about this caller.
    return weight * (1 - 0.25 * fan_in / 100)


@lru_cache(maxsize=8192)
def _housekeeping_words(name: str) -> frozenset[str]:
    words = map(str.lower, _WORD.findall(name.rpartition(".")[2]))
    return frozenset(filter(vocabulary.HOUSEKEEPING_FUNCTIONS.fullmatch, words))


@lru_cache(maxsize=8192)
def _words(name: str) -> frozenset[str]:
    name = name.removesuffix(".forward")
    name = last_part(name) if name.startswith("aten::") or "." in name else name
    return frozenset(word.lower() for word in _WORD.findall(name)) - vocabulary.FILLER_WORDS


def _likeness(caller: str, callee: str) -> float:
    """`copy_`, `copy_impl` and `copy_kernel_cuda` are steps of one job, and their names say so."""
    ours, theirs = _words(caller), _words(callee)
    if len(ours) == 1 and last_part(callee).replace("_", "") in ours:  # `getitem` and `get_item`
        return 1.0
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours and theirs else 0.0


def _device_weight(caller: Node, callee: Node, device: str | None) -> float:
    """Another device's code is no route, though any device may fall back on the CPU's."""
    home, named = device_of_file(callee.file or ""), devices_named(callee.name)
    if home in wanted(device):
        return 0.05 if device != "hip" and "hip" in named else 1.0
    if home:
        return 0.01 if home == "cpu" or device is None else 0.0
    return 0.01 if named and not named & wanted(device) and not named & devices_named(caller.name) else 1.0
