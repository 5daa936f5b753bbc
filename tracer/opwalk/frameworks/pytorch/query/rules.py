"""How questions about PyTorch are answered."""

import re

from opwalk.frameworks.pytorch.devices import DEVICE_KEYS, IMPLICIT, device_of_file, device_of_key
from opwalk.frameworks.pytorch.query import branches, dispatcher, names
from opwalk.frameworks.pytorch.query.table import dispatch_table, table_notes
from opwalk.frameworks.pytorch.query.weights import TorchWeights
from opwalk.query.rules import QueryRules

_GRAD_FN = re.compile(r"(?:grad_fn=)?<(\w+Backward\w*)[^>]*>")


class TorchQueries(QueryRules):
    devices = DEVICE_KEYS
    weights = TorchWeights()
    tensor_class = "Tensor"
    described_tensor = re.compile(r"(?<![\w.])((?:b?f|fp|[ciub]|b?float|u?int)(?:8|\d{2,3})) *\[")
    described_dtypes = (
        "f32",
        "f64",
        "f16",
        "bf16",
        "c32",
        "c64",
        "c128",
        "i64",
        "i32",
        "i16",
        "i8",
        "u8",
        "b8",
    )
    composite_keys = (IMPLICIT,)
    device_of_file = staticmethod(device_of_file)
    device_of_key = staticmethod(device_of_key)
    serving = staticmethod(dispatcher.serving)
    settled_device = staticmethod(branches.settled_device)
    named = staticmethod(names.named)
    table_notes = staticmethod(table_notes)
    table = staticmethod(dispatch_table)

    def name_in(self, text: str) -> str | None:
        found = _GRAD_FN.fullmatch(text)
        return found[1] if found else None


RULES = TorchQueries()
