"""PyTorch's C++ namespaces and types."""

from opwalk.frameworks.pytorch import devices, terms
from opwalk.link.cpp.conventions import Conventions
from opwalk.link.cpp.types import DOUBLE, INT, INTEGERS, LIST, OPTIONAL, POINTER, Type, TypeSystem
from opwalk.link.cpp.vendors import VENDORS

TENSOR, TENSOR_BASE = Type(terms.TENSOR), Type(terms.TENSOR_BASE)
_INTS = Type(LIST, (INT,))
# What each of the schema's own types can be made from, beyond itself.
_CONVERTS_FROM = {
    "Scalar": {"int", "double", "bool", "complex", "Half", "BFloat16"},
    "TensorOptions": {"ScalarType", "TypeMeta", "Device", "DeviceType", "Layout", "MemoryFormat"},
    "Device": {"DeviceType", "string"},
    "Tensor": {"TensorBase"},
    "TensorBase": {"Tensor"},
    **{name: set() for name in ("ScalarType", "Layout", "MemoryFormat", "Dimname", "Generator", "Storage")},
    **{name: set() for name in ("TypeMeta", "DeviceType")},
}
_PLAIN = {
    **dict.fromkeys(("scalar_t", "accscalar_t", "opmath_t", "SymFloat"), DOUBLE),
    **dict.fromkeys(("IntArrayRef", "SymIntArrayRef", "DimVector", "SymDimVector", "IntList"), _INTS),
    **dict.fromkeys(("OptionalIntArrayRef", "OptionalSymIntArrayRef"), Type(OPTIONAL, (_INTS,))),
    **dict.fromkeys(("TensorList", "ITensorListRef", "MaterializedITensorListRef"), Type(LIST, (TENSOR,))),
    "variable_list": Type(LIST, (TENSOR,)),
    "OptionalTensorRef": Type(OPTIONAL, (TENSOR,)),
}
_TEMPLATES = {
    **dict.fromkeys(("ArrayRef", "SmallVector", "List", "IListRef"), LIST),
    **dict.fromkeys(("intrusive_ptr", "MaybeOwned", "ExclusivelyOwned"), POINTER),
}


class TorchTypes(TypeSystem):
    tensor = TENSOR
    integers = f"{INTEGERS}|index_t|SymInt|DeviceIndex"
    plain = dict(TypeSystem.plain) | _PLAIN
    templates = dict(TypeSystem.templates) | _TEMPLATES
    converts_from = _CONVERTS_FROM
    bases, rare = frozenset({"TensorBase"}), frozenset({"Dimname"})
    item_methods = (*TypeSystem.item_methods, "getTensorRef")

    def template_type(self, simple_name: str, arguments: tuple[Type | None, ...]) -> Type | None:
        if simple_name == "OptionalArrayRef":
            return Type(OPTIONAL, (Type(LIST, arguments),))
        return super().template_type(simple_name, arguments)

    def assumed(self, simple_name: str) -> Type | None:
        tensor = {"Tensor": TENSOR, "Variable": TENSOR, "TensorBase": TENSOR_BASE}.get(simple_name)
        return tensor or (Type(f"c10::{simple_name}") if simple_name in _CONVERTS_FROM else None)


class TorchConventions(Conventions):
    title, own_prefixes = terms.TITLE, ("at::", "torch::")
    types = TorchTypes()
    hidden_namespaces = terms.CAPABILITY_NAMESPACES
    opaque_types = terms.OPAQUE_TYPES
    reexports = terms.REEXPORTS
    ordinary_namespaces = frozenset(
        {"std", "at", "c10", "vec", "at::vec", "at::sparse", "at::sparse_csr", "mps"}
    )
    vendors = ((r"at_cuda_detail::cub::.+", "CUB"), (r"pytorch_qnnp_\w+", "NNPACK family"), *VENDORS)

    def device_of_file(self, path: str) -> str | None:
        return devices.device_of_file(path)


CONVENTIONS = TorchConventions()
