"""The dispatcher as C++ asks it directly: through a handle, a stub or the stable interface."""

from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, CppType, Instance, Value
from opwalk.frameworks.pytorch import terms
from opwalk.frameworks.pytorch.evaluate.values import name_of
from opwalk.frameworks.pytorch.link.table import torch_symbols
from opwalk.frameworks.pytorch.read.facts import Operator
from opwalk.link.symbols import operator_id

HANDLES = Primitives()
_DISPATCHER, _HANDLE = CppType("c10::Dispatcher"), CppType("c10::OperatorHandle")


@HANDLES.add("c10::Dispatcher::", "findSchemaOrThrow")
def _find(use: Use, name: str, overload: str) -> Value:
    operator = torch_symbols(use.machine.store.symbols).operator(".".join(filter(None, (name, overload))))
    return Instance(_HANDLE, operator=operator) if operator else UNKNOWN


@HANDLES.add("c10::OperatorHandle::", "call")
def _call(use: Use, *values: Value) -> Value:
    operator = use.this["operator"]
    if len(operator.schema.arguments or ()) == len(values):
        return use.machine.dispatch(use.frame, operator, values)
    call_shim(operator, use)
    return UNKNOWN


def call_shim(operator: Operator, use: Use, *_: Value) -> int:
    """Its arguments are C's, so the operator's are unknown. Zero is success."""
    use.machine.following.enter(use.frame, use.machine.store.node(operator_id(operator.qualified)))
    return 0


@HANDLES.add("", " ".join(terms.DISPATCHER_SHIMS))
def _call_boxed(use: Use, name: str, overload: str, *_: Value) -> int:
    return call_shim(_find(use, name, overload)["operator"], use)


HANDLES["c10::Dispatcher::singleton"] = lambda use: Instance(_DISPATCHER, is_made=True)
HANDLES["c10::OperatorHandle::typed"] = lambda use: use.this
HANDLES["stub::is_device_supported"] = lambda use, device: bool(
    use.machine.kernels(use.this, name_of(device))
)
