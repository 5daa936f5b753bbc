"""How questions about MLX are answered."""

import re

from opwalk.base.model import Node, NodeKind
from opwalk.base.traits import NodeTrait
from opwalk.frameworks.mlx import terms
from opwalk.frameworks.mlx.devices import CPU, DEVICE_KEYS, EITHER_GPU, METAL, backend_of, device_of_file
from opwalk.frameworks.mlx.query import names
from opwalk.frameworks.mlx.query.table import primitive_table
from opwalk.query.rules import QueryRules

_SETS_THE_STAGE = re.compile(
    r"Create|Destroy|[GS]et[A-Z]|Desc|Layout|Preference|Plan|^cuda(?!Memcpy)|^cu[A-Z]|_t$|[Aa]ttr|is_bad"
)


class MlxQueries(QueryRules):
    devices = DEVICE_KEYS
    tensor_class = "array"
    described_dtypes = tuple(facts.short for facts in terms.DTYPES.values())
    usual_devices = (CPU, METAL)
    mentions_copies = True
    device_of_file = staticmethod(device_of_file)
    named = staticmethod(names.named)
    table = staticmethod(primitive_table)

    def may_be_called_on(self, node: Node, device: str | None) -> bool:
        is_gpus = device == CPU and backend_of(node.file or "") == EITHER_GPU
        return not is_gpus and super().may_be_called_on(node, device)

    def only_prepares(self, node: Node) -> bool:
        return node.kind == NodeKind.OPERATOR and node.name in terms.COPIES

    def is_operator_code(self, node: Node) -> bool:
        return bool(node.traits & NodeTrait.LOOPS_OVER_DATA)

    def vendor_computes(self, node: Node) -> bool:
        return not _SETS_THE_STAGE.search(node.name)

    def is_core(self, function: Node) -> bool:
        return backend_of(function.file or "") is None


RULES = MlxQueries()
