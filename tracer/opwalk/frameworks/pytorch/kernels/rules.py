"""How PyTorch names the kernels and functors that it generates."""

import re

from opwalk.base.model import Node
from opwalk.features.kernels.rules import Generated, KernelRules
from opwalk.frameworks.pytorch import terms
from opwalk.store.graph import Store

INDUCTOR = "torch.compile (Inductor)"
_FUSED = re.compile(r"(?:triton(?:_[a-z]{3})?|(?:graph_\d+_)?cpp)_fused(?:_(\w*?))??(?:_\d+)?")
_UNNAMED = re.compile(r"triton_(?:[a-z]{3}_)?\d*|triton|triton_[a-z]{3}_f\w*")
_JITERATOR = re.compile(r"\w+_vectorized\d+_kernel")
_UFUNC = re.compile(r"CUDAFunctor(?:On\w+?)?_(\w+)")


class TorchKernelRules(KernelRules):
    machinery = rf"{KernelRules.machinery}|(c10|at_cuda_detail|at::detail|at::native::memory)::"
    fused_prefix = f"{terms.OPERATOR_NAMESPACE}::"

    def generated(self, name: str) -> Generated | None:
        if fused := _FUSED.fullmatch(name):
            return Generated(INDUCTOR, "" if (fused[1] or "").isdigit() else fused[1] or "")
        if _UNNAMED.fullmatch(name):
            return Generated(INDUCTOR)
        return Generated("jiterator") if _JITERATOR.fullmatch(name) else None

    def wrapped_in(self, store: Store, functor: str) -> list[Node]:
        ufunc = _UFUNC.fullmatch(functor)
        return store.by_qualified(f"{terms.NATIVE_SCOPE}::ufunc::{ufunc[1]}") if ufunc else []


RULES = TorchKernelRules()
