"""The modes that a call can be made under, and the questions that PyTorch's code asks about them."""

from opwalk.base.errors import InputError
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import Value

MODES = AUTOCAST, NO_GRAD, INFERENCE, VMAP = "autocast", "no_grad", "inference_mode", "vmap"
AUTOCAST_DTYPE = "autocast.dtype"
MODE_TESTS = Primitives()


def check_dtype(name: Value) -> None:
    if name not in ("float16", "bfloat16"):
        raise InputError(f"{AUTOCAST_DTYPE} is float16 or bfloat16, not {name!r}")


def is_on(use: Use, mode: str) -> bool:
    """Autocast covers the calls that make the operands too. The rest are entered once those are made."""
    return mode in use.machine.modes and (mode == AUTOCAST or bool(use.machine.is_tracing))


@MODE_TESTS.add("", "torch.is_autocast_enabled at::autocast::is_autocast_enabled at::autocast::is_enabled")
def _is_autocast_enabled(use: Use, device: Value = "cuda") -> bool:
    return is_on(use, AUTOCAST) and str(getattr(device, "name", device)).lower() == use.machine.device


MODE_TESTS["torch._C._is_any_autocast_enabled"] = lambda use: is_on(use, AUTOCAST)
MODE_TESTS["c10::InferenceMode::is_enabled"] = lambda use: is_on(use, INFERENCE)
MODE_TESTS["torch.is_inference_mode_enabled"] = lambda use: is_on(use, INFERENCE)
