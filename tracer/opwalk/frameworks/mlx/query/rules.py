"""How questions about MLX are answered."""

import re

from opwalk.base.model import Edge, Node
from opwalk.frameworks.mlx.devices import DEVICE_KEYS, device_of_file
from opwalk.frameworks.mlx.query import names
from opwalk.frameworks.mlx.query.table import primitive_table
from opwalk.query.rules import QueryRules, Weighted, Weights
from opwalk.store.graph import Store


class _Even(Weights):
    def leaving(self, store: Store, node: Node, device: str | None, *, plumbing: bool) -> Weighted:
        return _on(device, store.out_edges(node.id))

    def arriving(self, store: Store, node: Node, device: str | None) -> Weighted:
        return _on(device, store.in_edges(node.id))

    def towards_derivative(self, store: Store, node: Node, device: str | None) -> Weighted | None:
        return None

    def call(self, store: Store, caller: Node, edge: Edge, device: str | None) -> float:
        return 1.0

    def own_work(self, node: Node) -> float:
        return 1.0 if device_of_file(node.file or "") else 0.01


def _on(device: str | None, edges: "list[Edge] | tuple[Edge, ...]") -> Weighted:
    return [(edge, 1.0) for edge in edges if not device or edge.key in (None, DEVICE_KEYS[device])]


class MlxQueries(QueryRules):
    devices = DEVICE_KEYS
    weights = _Even()
    tensor_class = "array"
    described_tensor = re.compile(r"(?<![\w.])((?:b?f|fp|[ciub]|b?float|u?int)(?:8|\d{2,3})) *\[")
    described_dtypes = (
        "f32",
        "f64",
        "f16",
        "bf16",
        "c64",
        "i64",
        "i32",
        "i16",
        "i8",
        "u64",
        "u32",
        "u16",
        "u8",
        "b8",
    )
    device_of_file = staticmethod(device_of_file)
    named = staticmethod(names.named)
    table = staticmethod(primitive_table)


RULES = MlxQueries()
