"""PyTorch's macros."""

import re

from opwalk.frameworks.pytorch import terms
from opwalk.read.cpp.dialect import Dialect
from opwalk.read.facts import Macro

_ADJACENT_CASES = re.compile(r"\)(\s*AT_DISPATCH_CASE)")
# The names that the compiler gives to structured kernels.
_STRUCTURED = {
    "TORCH_IMPL_FUNC": Macro(("k",), "void structured_##k::impl"),
    "TORCH_META_FUNC": Macro(("k",), "void structured_##k::meta"),
    "TORCH_META_FUNC2": Macro(("k", "o"), "void structured_##k##_##o::meta"),
    "TORCH_PRECOMPUTE_META_FUNC": Macro(("k",), "void structured_##k::meta"),
    "TORCH_PRECOMPUTE_META_FUNC2": Macro(("k", "o"), "void structured_##k##_##o::meta"),
}


class TorchDialect(Dialect):
    erased = Dialect.erased + (
        r"|C10_(IMPORT|HIDDEN|HOST|DEVICE|HOST_DEVICE|HOST_CONSTEXPR\w*|ALWAYS_INLINE\w*|NOINLINE|UNUSED\w*|USED"
        r"|NODISCARD|RESTRICT|ERASE|NOEXCEPT|FALLTHROUGH|DEPRECATED\w*|\w*DIAGNOSTIC\w*)"
        r"|(END_)?HANDLE_TH_ERRORS\w*|__ubsan_ignore_\w+"
    )
    erased_calls = (
        Dialect.erased_calls
        + r"|C10_(LAUNCH_BOUNDS_\d|DEPRECATED_MESSAGE|\w*DIAGNOSTIC\w*|DISABLE_COPY_AND_ASSIGN)"
    )
    strings = r"jiterator_\w*stringify|jiterator_code|jiterator_also_stringify_as"
    kept = (
        f"{Dialect.kept}|{terms.STUB_DECLARATION}|{terms.STUB_DEFINITION}|{terms.STUB_REGISTRATION_MACRO}"
        f"|{terms.LIBRARY_MACRO}|{terms.PYBIND_MODULE_MACRO}"
    )
    checks = Dialect.checks + r"|\w*(GRAPH_D|GRAPH_U|RECORD_)\w*"
    dtype_switches = r"_?AT_(DISPATCH|PRIVATE|WRAP|EXPAND)\w*"
    transparent = "TORCH_FN|TORCH_BOX|TORCH_SELECTIVE_NAME|TORCH_SELECTIVE_SCHEMA|C10_LIKELY|C10_UNLIKELY"
    naming = "ATEN_FN2?"
    lower_case_macros = (*Dialect.lower_case_macros, "jiterator_")
    builtin_macros = _STRUCTURED
    kernel_lookups = f"{Dialect.kernel_lookups}|getPipelineStateForFunc|getMTLFunction|getKernelFunction"
    header_guard = terms.INSTALLED_HEADER_GUARD
    hidden_namespaces = terms.CAPABILITY_NAMESPACES
    opaque_types = terms.OPAQUE_TYPES
    number_types = "scalar_t|accscalar_t|opmath_t|index_t"
    readouts = frozenset({"item", "const_data_ptr", "data_ptr"})

    def bound_module(self, path: str, name: str | None) -> str:
        return "torch._C" if path.startswith("torch/csrc/") else super().bound_module(path, name)

    def made_name(self, arguments: str) -> str:
        return f"at::_ops::{arguments}::call"

    def as_plain_cpp(self, text: str, path: str) -> str:
        text = super().as_plain_cpp(text, path)
        return _ADJACENT_CASES.sub(r"),\1", text) if "AT_DISPATCH_CASE" in text else text


DIALECT = TorchDialect()
