"""Gives the names in a described call their real meanings, in the process that runs it."""

from __future__ import annotations

from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial, reduce
from typing import Any

_FACTORIES = {
    *("empty", "empty_strided", "zeros", "ones", "full", "eye", "arange", "linspace", "logspace"),
    *("rand", "randn", "randint", "randperm", "tensor", "as_tensor", "scalar_tensor"),
    *("tril_indices", "triu_indices", "hann_window", "hamming_window", "bartlett_window"),
    *("blackman_window", "kaiser_window"),
}
# The assumptions that a program can make true: attributes to set, and functions to call.
_ATTRIBUTES = {
    "cudnn.enabled": "cudnn.enabled",
    "cudnn.benchmark": "cudnn.benchmark",
    "cudnn.deterministic": "cudnn.deterministic",
    "cudnn.allow_tf32": "cudnn.allow_tf32",
    "matmul.allow_tf32": "cuda.matmul.allow_tf32",
    "mkldnn.enabled": "mkldnn.enabled",
    "opt_einsum": "opt_einsum.enabled",
}
_SETTERS = {
    **{
        f"{name}_sdp": f"backends.cuda.enable_{name}_sdp"
        for name in ("flash", "mem_efficient", "math", "cudnn")
    },
    "mha.fastpath": "backends.mha.set_fastpath_enabled",
    "nnpack.enabled": "backends.nnpack.set_flags",
    "deterministic": "use_deterministic_algorithms",
}


def _member(module: Any, path: str) -> Any:
    """None for what this release lacks."""
    return reduce(lambda owner, name: getattr(owner, name, None), path.split("."), module)


class _Dtype:
    """`f32[2, 3]`. Its values suit most operators: 1 as an index or divisor, and 0.5 as a probability."""

    def __init__(self, framework: Any, name: str, device: str) -> None:
        self._framework, self._name, self._device = framework, name, device

    def __getitem__(self, sizes: Any) -> Any:
        sizes = sizes if isinstance(sizes, tuple) else (sizes,)
        made = self._framework.ones(sizes)
        if "float" in self._name or "complex" in self._name:
            made.mul_(0.5)
            if len(sizes) > 1 and sizes[-1] == sizes[-2] > 0:  # positive definite, so it can be factorised
                diagonal = self._framework.ones(sizes[-2:]).tril_().triu_()
                made.mul_(0.5 / sizes[-1]).add_(diagonal.mul_(0.5))
        return made.to(getattr(self._framework, self._name)).to(self._device)


class _Placed:
    """The framework, with factories that default to a device. Its own way would be part of the recording."""

    def __init__(self, framework: Any, device: str) -> None:
        self._framework, self._device = framework, device

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._framework, name)
        return partial(found, device=self._device) if name in _FACTORIES else found


class Scene:
    def __init__(
        self,
        framework: Any,
        device: str,
        dtypes: dict[str, str],
        abbreviations: dict[str, str],
        settings: dict[str, str],
        modes: list[str],
    ) -> None:
        self._framework, self._device, self._settings, self._modes = framework, device, settings, modes
        self._entered = ExitStack()
        package = framework if device == "cpu" else _Placed(framework, device)
        self.names = {
            **{short: _Dtype(framework, name, device) for short, name in dtypes.items()},
            **{short: _member(framework, path) for short, path in abbreviations.items()},
            **dict.fromkeys(("torch", "rt", framework.__name__), package),
        }

    def making_operands(self) -> AbstractContextManager[Any]:
        """A module's parameters go on the device too."""
        device = self._framework.device(self._device)
        return device if hasattr(device, "__enter__") else nullcontext()

    def begin(self) -> None:
        framework, modes = self._framework, self._modes
        for name, text in self._settings.items():
            is_on = text.lower() in ("true", "on", "1")
            owner, _, attribute = f"backends.{_ATTRIBUTES.get(name)}".rpartition(".")
            if name in _ATTRIBUTES and _member(framework, owner):
                setattr(_member(framework, owner), attribute, is_on)
            elif name in _SETTERS and _member(framework, _SETTERS[name]):
                _member(framework, _SETTERS[name])(is_on)
            elif name == "threads" and hasattr(framework, "set_num_threads"):
                framework.set_num_threads(int(text))
            elif name == "grad_enabled" and not is_on:
                modes = [*modes, "no_grad"]
        for mode in modes:
            arguments = [self._device] if mode == "autocast" else []
            self._entered.enter_context(getattr(framework, mode)(*arguments))

    def described(self, value: Any) -> tuple[str, list[int]] | None:
        if not isinstance(value, self._framework.Tensor) or getattr(value, "is_nested", False):
            return None
        return str(value.dtype).rpartition(".")[2], list(value.shape)
