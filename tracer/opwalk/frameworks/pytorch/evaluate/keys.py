"""The backend key that an operator's arguments select."""

from collections.abc import Sequence

from opwalk.evaluate.values import UNKNOWN, Value, is_known
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import plain
from opwalk.frameworks.pytorch.evaluate.wrappers import is_unknown_tensor_list, tensors_in
from opwalk.frameworks.pytorch.read.facts import Operator

_KEY_PREFIXES = {
    "Sparse": "Sparse",
    "Mkldnn": "Mkldnn",
    **dict.fromkeys(("SparseCsr", "SparseCsc", "SparseBsr", "SparseBsc"), "SparseCsr"),
}
_PLACING = ("Tensor", "Tensor[]", "Device", "Layout")


def _defined(values: Sequence[Value]) -> list[v.Description]:
    return [each.value for each in tensors_in(values) if each.value.is_defined is not False]


def backend_keys(values: Sequence[Value], traced_device: str, *, has_options: bool) -> list[str]:
    """With a second key, the first is only the likelier."""
    tensors = _defined(values)
    devices = (
        [each.device for each in tensors]
        or [each.type for each in map(plain, values) if type(each) is v.Device]
        or [UNKNOWN for each in values if is_unknown_tensor_list(each)]
    )
    layouts = [each.layout for each in tensors]
    if has_options or not tensors:
        layouts += [each for each in map(plain, values) if getattr(each, "enum", "") == v.LAYOUT]
    prefixes = (_KEY_PREFIXES.get(each.name) for each in layouts if is_known(each))
    prefix = next(filter(None, prefixes), "")
    known = [each.name for each in devices if is_known(each)]
    if accelerator := next((name for name in known if name != "CPU"), None):
        return [prefix + accelerator]
    if len(known) == len(devices):
        return [prefix + "CPU"]
    traced = DEVICE_KEYS[traced_device]
    return [prefix + traced] if known or traced == "CPU" else [prefix + traced, "CPU"]


def settle_key(operator: Operator, values: Sequence[Value], *, are_plain: bool) -> bool:
    """Whether no argument that is unknown could select another key."""
    tensors = _defined(values)
    if are_plain and tensors and all(is_known(each.device) for each in tensors):
        given = zip(operator.schema.arguments or (), values, strict=True)
        values = [value for each, value in given if each.type.rstrip("?") in _PLACING]
    return all(map(is_known, values))
