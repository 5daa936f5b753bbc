"""Where the bundled engine differs. Its iterator is small, so that is read from the source like the rest."""

from collections.abc import Sequence

from opwalk.base.model import Edge, EdgeKind
from opwalk.evaluate.rules import Machine, Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Enumerator, Value
from opwalk.evaluate.visits import RaisedError
from opwalk.frameworks.pytorch.evaluate.habits import Habits
from opwalk.frameworks.pytorch.evaluate.iterator import ITERATOR
from opwalk.frameworks.pytorch.evaluate.structured import steps_of
from opwalk.frameworks.pytorch.evaluate.tensors import TENSORS, plain
from opwalk.frameworks.pytorch.evaluate.values import SCALAR_TYPE, Tensor, facts
from opwalk.frameworks.pytorch.read.facts import Operator

_PRIMITIVES = Primitives()
_PACKING = ("clone", "_to_copy", "to")  # a copy does not keep the order of strides


class EngineHabits(Habits):
    checks_devices = wraps_numbers = False

    def primitives(self, usual: Primitives) -> Primitives:
        return Primitives({name: each for name, each in usual.items() if name not in ITERATOR} | _PRIMITIVES)

    def follows_view(self, name: str) -> bool:
        """It words its errors in its own way, and its views are few and short."""
        return not name.startswith("empty")

    def reads_view(self, name: str) -> bool:
        return name in _PACKING

    def keeps_books(self, written: str) -> bool:
        """Its recorder is no part of any route, and is not indexed."""
        return "recorder::" in written

    def printed_dtype(self, dtype: Value) -> Value:
        return dtype

    def check_dtype(self, machine: Machine, dtype: Enumerator) -> None:
        if dtype.name not in machine.cpp.enumerators(SCALAR_TYPE):
            raise RaisedError(f"{machine.store.package} has no dtype {facts(dtype).python}", None)

    def structured(self, use: Use, operator: Operator, edge: Edge, values: Sequence[Value]) -> Value:
        """The object that holds the output is one of the tree's own classes."""
        cpp, frame = use.machine.cpp, use.frame
        given = list(zip(operator.schema.arguments or (), map(Cell, values), strict=True))
        inputs = [cell for each, cell in given if not each.is_output]
        this, aside = cpp.construct(CppType("at::TensorIteratorBase"), (), frame), frame.aside(cpp)
        for output in (cell for each, cell in given if each.is_mutable):
            cpp.call_method(this, "provide_output", [output, Cell(operator.schema.is_out)], (), aside)
        shaping, kernels = steps_of(use, edge)
        for node in shaping:
            cpp.enter(frame.record(node), inputs, this=this)
        result = cpp.call_method(this, "maybe_get_output", (), (), aside)
        for node in kernels:
            cpp.enter(frame.record(node, EdgeKind.DISPATCH, edge.key), [*inputs, Cell(result)], this=this)
        return result


@_PRIMITIVES.add("at::detail::")
def _alias_with_sizes_and_strides(
    use: Use, base: Tensor, sizes: Value, strides: Value, offset: Value
) -> Tensor:
    return base.but(shape=plain(sizes), strides=plain(strides), offset=offset)


@_PRIMITIVES.add("at::Tensor::")
def _shallow_copy_from(use: Use, other: Tensor) -> None:
    use.machine.set(use.this, other.value)


@_PRIMITIVES.add("at::")
def _may_overlap(use: Use, a: Tensor, b: Tensor) -> Value:
    return TENSORS["at::Tensor::is_alias_of"](use._replace(this=a), b) and UNKNOWN
