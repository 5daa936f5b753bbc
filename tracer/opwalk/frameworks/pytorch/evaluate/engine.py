"""Where the bundled engine differs. Its iterator is small, so that is read from the source like the rest."""

from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Value
from opwalk.frameworks.pytorch.evaluate.tensors import TENSORS, plain
from opwalk.frameworks.pytorch.evaluate.values import Tensor

ENGINE = Primitives()


@ENGINE.add("at::detail::")
def _alias_with_sizes_and_strides(
    use: Use, base: Tensor, sizes: Value, strides: Value, offset: Value
) -> Tensor:
    return base.but(shape=plain(sizes), strides=plain(strides), offset=offset)


@ENGINE.add("at::Tensor::")
def _shallow_copy_from(use: Use, other: Tensor) -> None:
    use.machine.set(use.this, other.value)


@ENGINE.add("at::")
def _may_overlap(use: Use, a: Tensor, b: Tensor) -> Value:
    return TENSORS["at::Tensor::is_alias_of"](use._replace(this=a), b) and UNKNOWN
