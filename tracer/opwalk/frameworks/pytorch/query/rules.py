"""How questions about PyTorch are answered."""

import re

from opwalk.base.model import DispatchTable, Node
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS, device_of_file, device_of_key
from opwalk.frameworks.pytorch.query import branches, dispatcher, names, vocabulary
from opwalk.query.rules import QueryRules
from opwalk.store.graph import Store

_GRAD_FN = re.compile(r"(?:grad_fn=)?<(\w+Backward\w*)[^>]*>")


class TorchQueries(QueryRules):
    devices = DEVICE_KEYS
    usual_devices = ("cpu", "cuda")
    tensor_class = "Tensor"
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
    device_of_file = staticmethod(device_of_file)
    device_of_key = staticmethod(device_of_key)
    serving = staticmethod(dispatcher.serving)
    leaving = staticmethod(branches.leaving)
    arriving = staticmethod(branches.arriving)
    towards_derivative = staticmethod(branches.towards_derivative)
    is_unusual = staticmethod(branches.is_unusual)
    only_prepares = staticmethod(vocabulary.only_prepares)
    is_operator_code = staticmethod(vocabulary.is_operator_code)
    vendor_computes = staticmethod(vocabulary.vendor_computes)
    settled_device = staticmethod(branches.settled_device)
    named = staticmethod(names.named)

    def table(self, store: Store, operator: Node) -> DispatchTable:
        from opwalk.frameworks.pytorch.query.table import dispatch_table

        return dispatch_table(store, operator)

    def table_notes(self, store: Store) -> list[str]:
        from opwalk.frameworks.pytorch.query.table import table_notes

        return table_notes(store)

    def is_core(self, function: Node) -> bool:
        return "native" in function.qualified

    def name_in(self, text: str) -> str | None:
        found = _GRAD_FN.fullmatch(text)
        return found[1] if found else None


RULES = TorchQueries()
