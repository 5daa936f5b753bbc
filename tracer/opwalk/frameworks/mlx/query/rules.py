"""How questions about MLX are answered."""

import re

from opwalk.frameworks.mlx.devices import DEVICE_KEYS, device_of_file
from opwalk.frameworks.mlx.query import names
from opwalk.frameworks.mlx.query.table import primitive_table
from opwalk.query.rules import QueryRules


class MlxQueries(QueryRules):
    devices = DEVICE_KEYS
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
