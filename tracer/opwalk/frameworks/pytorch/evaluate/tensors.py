"""What a tensor answers, in C++ and in Python."""

from collections.abc import Callable
from typing import Any

from opwalk.evaluate.operators import equal, holds
from opwalk.evaluate.rules import Primitives, Use, called
from opwalk.evaluate.values import (
    UNKNOWN,
    Address,
    Braces,
    CppType,
    Enumerator,
    Instance,
    Items,
    Maybe,
    Unknown,
    Value,
    is_known,
)
from opwalk.frameworks.pytorch.devices import DEVICE_KEYS
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.values import Device, Options, Scalar, Tensor, facts, name_of

TENSORS = Primitives()
_ACCESSOR = "at::TensorAccessor"  # of a type, and a number of dimensions
DEVICES = [*DEVICE_KEYS, "xla", "lazy", "ipu", "ve", "maia", "privateuseone"]
_LAYOUTS = {
    "is_sparse": ("Sparse",),
    "is_sparse_csr": ("SparseCsr", "SparseCsc", "SparseBsr", "SparseBsc"),
    "is_mkldnn": ("Mkldnn",),
}
_SPARSE_PARTS = CppType("sparse parts")
_KEY_SET = CppType("c10::DispatchKeySet")
_WRAPPER_KEYS = ("Python", "Func", "Batched", "ZeroTensor", "Nested", "Named", "Meta", "XLA", "Lazy")
_GETTERS = {"T": "numpy_T", "H": "matrix_H", **{name: name for name in ("mT", "mH", "real", "imag")}}
_NEVER = "is_quantized is_nested has_names is_neg is_inference _is_zerotensor is_pinned retains_grad"


def plain(value: Value) -> Value:
    """Without what only C++'s types need."""
    while type(value) in (Maybe, Scalar, Items):
        value = value.value
    return tuple(value) if type(value) is Braces else value


def device_named(text: str) -> Device:
    return Device(Enumerator(v.DEVICE_TYPE, DEVICE_KEYS[text.partition(":")[0].lower()]))


def wrap_dim(use: Use, dim: Value, count: Value, wraps_scalar: Value = True) -> Value:
    if type(count) is Items:
        if not len(count):
            return dim
        count = count[0]
    count = count.dim if type(count) is Tensor else count
    if not is_known(count) and type(dim) is int and dim >= 0:
        return dim  # in any call that succeeds
    if not count and wraps_scalar is False:
        raise use.machine.fail(use.frame, [f"Dimension specified as {dim} but tensor has no dimensions"])
    count = max(count, 1)
    if not -count <= dim < count:
        raise use.machine.fail(
            use.frame,
            [f"Dimension out of range (expected to be in range of [{-count}, {count - 1}], but got {dim})"],
        )
    return dim % count


def with_option(options: Options, given: Value) -> Options:
    given = plain(given)
    if type(given) is Options:
        return Options(*(new if new is not None else old for old, new in zip(options, given, strict=True)))
    if type(given) in (Device, str):
        return options._replace(device=(device_named(given) if type(given) is str else given).type)
    field = {
        v.SCALAR_TYPE: "dtype",
        v.LAYOUT: "layout",
        v.DEVICE_TYPE: "device",
        v.MEMORY_FORMAT: "memory_format",
    }
    return options._replace(**{field[given.enum]: given})


def options_of(tensor: Tensor) -> Options:
    return Options(tensor.value.dtype, tensor.value.layout, tensor.value.device)


def _writable_address(use: Use) -> Address:
    use.machine.forget_elements(use.this)
    return _address(use)


def _address(use: Use) -> Address:
    known = use.this.value
    held = use.types[0] if use.types and type(use.types[0]) is CppType else None
    wanted = v.attempt(lambda: facts(known.dtype).cpp)
    if held and is_known(wanted) and is_known(asked := v.dtype_for(held)) and held != wanted:
        raise use.machine.fail(use.frame, ["expected scalar type ", asked, " but found ", known.dtype])
    return Address(held, known.memory, v.attempt(lambda: known.offset * facts(known.dtype).size))


def call_bound_method(use: Use, name: str, *values: Value, **keywords: Value) -> Value:
    """A tensor's method in Python, through its binding. The first value is the tensor."""
    path = (use.machine.store.package, "Tensor", "()", name)
    return use.machine.call_native(use.frame, path, list(values), keywords)


def _item(use: Use) -> Value:
    number = use.this.number
    if v.differs(count := v.attempt(lambda: use.this.numel), 1):
        raise use.machine.fail(
            use.frame, ["a Tensor with ", count, " elements cannot be converted to Scalar"]
        )
    # For the route alone: on a GPU, this is where the program waits.
    if use.machine.is_tracing and use.machine.depth:
        use.machine.call_operator(use.frame, "item", use.this)
    elif use.machine.is_tracing:
        call_bound_method(use, "item", use.this)
    return number if use.types or not use.frame.language.has_block_scope else Scalar(number)


def _type_name(tensor: Tensor) -> str:
    known = tensor.value
    device = [name_of(known.device).lower()] * v.differs(known.device, v.CPU)
    sparse = ["sparse"] * v.differs(known.layout, v.STRIDED)
    return ".".join(["torch", *device, *sparse, f"{name_of(known.dtype)}Tensor"])


def _requiring_grad(use: Use, requires_grad: Value = True) -> Value:
    if requires_grad is True and v.attempt(lambda: facts(use.this.value.dtype).sort < v.REALS) is True:
        raise use.machine.fail(use.frame, ["only Tensors of floating point dtype can require gradients"])
    use.machine.set(use.this, use.this.value._replace(requires_grad=requires_grad))
    return use.this


def _implementation(use: Use) -> Value:
    """A dense tensor stands for its own. A sparse one's has other methods under the same names."""
    is_sparse = is_known(layout := use.this.value.layout) and layout.name.startswith("Sparse")
    return Instance(_SPARSE_PARTS, of=use.this) if is_sparse else use.this


def _stored(of: Value, shape: Value) -> Callable[[Use], Value]:
    return lambda use: v.fresh(of or use.this["of"].value.dtype, shape, use.this["of"].value.device)


def _resized(use: Use, *_: Value) -> None:
    use.machine.set(use.this["of"], use.this["of"].value._replace(shape=UNKNOWN))


TENSORS.table(
    f"{_SPARSE_PARTS.name}::",
    {
        "values": _stored(None, UNKNOWN),
        "indices": _stored(v.LONG, (UNKNOWN, UNKNOWN)),
        "compressed_indices plain_indices": _stored(UNKNOWN, UNKNOWN),
        "resize_ raw_resize_ resize_and_clear_": _resized,
        "resize_as_sparse_compressed_tensor_ set_member_tensors": _resized,
    },
)


def _size(use: Use) -> Value:
    use.machine.shapes.append(shape := (*use.this.value.shape,))
    return shape


def check_fits(use: Use, number: Value, of: Value) -> None:
    """A `Scalar` is never narrowed silently."""
    if v.attempt(lambda: v.overflows(number, of)) is True:
        spelled = facts(of).cpp.name.replace("c10::", "at::").replace("int32_t", "int")
        raise use.machine.fail(use.frame, [f"value cannot be converted to type {spelled} without overflow"])


def on_device(name: str, of: Callable[[Value], Value]) -> Callable[[Use], Value]:
    return lambda use: name_of(of(use.this)).lower() == name


_SHARED: dict[str, Any] = {
    "dim ndimension": lambda use: use.this.dim,
    "numel sym_numel nelement": lambda use: use.this.numel,
    "is_contiguous": lambda use, memory_format=v.CONTIGUOUS: v.is_contiguous(use.this, memory_format),
    "is_floating_point": lambda use: v.sort_of(use.this.value.dtype) == v.REALS,
    "is_complex": lambda use: v.sort_of(use.this.value.dtype) == v.COMPLEXES,
    "is_conj": lambda use: use.this.value.is_conj,
    "element_size itemsize": lambda use: facts(use.this.value.dtype).size,
    "storage_offset sym_storage_offset": lambda use: use.this.value.offset,
    "item": _item,
}
_PROPERTIES: dict[str, Any] = {
    "dtype scalar_type": lambda use: use.this.value.dtype,
    "device": lambda use: Device(use.this.value.device),
    "layout": lambda use: use.this.value.layout,
    "requires_grad": lambda use: use.this.value.requires_grad,
    "is_leaf": lambda use: use.this.value.is_leaf,
    _NEVER: lambda use: False,
    **{f"is_{name}": on_device(name, lambda tensor: tensor.value.device) for name in DEVICES},
    **{
        name: lambda use, kinds=kinds: name_of(use.this.value.layout) in kinds
        for name, kinds in _LAYOUTS.items()
    },
}
TENSORS.table("at::Tensor:: at::TensorBase::", _SHARED | _PROPERTIES)
TENSORS.table(
    "at::Tensor:: at::TensorBase::",
    {
        "defined": lambda use: use.this.value.is_defined,
        "sizes sym_sizes": lambda use: Items(use.this.value.shape, v.INTS),
        "strides sym_strides": lambda use: Items(use.this.value.strides, v.INTS),
        "size sym_size": lambda use, dim: use.this.value.shape[wrap_dim(use, dim, use.this, False)],
        "stride sym_stride": lambda use, dim: use.this.value.strides[wrap_dim(use, dim, use.this, False)],
        "nbytes": lambda use: use.this.numel * facts(use.this.value.dtype).size,
        "options": lambda use: options_of(use.this),
        "get_device": lambda use: 0 - (name_of(use.this.value.device) == "CPU"),
        "is_same": lambda use, other: (
            use.this is other
            or (False if is_known(use.this.value.memory) and is_known(other.value.memory) else UNKNOWN)
        ),
        "is_alias_of": lambda use, other: equal(
            *(Address(None, each.value.memory, 0) for each in (use.this, other))
        ),
        "is_non_overlapping_and_dense": lambda use: v.is_dense(use.this),
        "suggest_memory_format": lambda use, *exactly: v.suggested_format(use.this, *exactly),
        "const_data_ptr": _address,
        "data_ptr mutable_data_ptr": _writable_address,
        "accessor packed_accessor32 packed_accessor64": lambda use: (
            use.machine.forget_elements(use.this) or Unknown(type=CppType(_ACCESSOR, use.types))
        ),
        "toString": lambda use: _type_name(use.this),
        "has_storage": lambda use: name_of(use.this.value.layout) == "Strided",
        "_fw_grad": lambda use, *_: v.undefined(),
        "opt_names": lambda use: Maybe(),
        "expect_contiguous __dispatch_contiguous": lambda use, *given: use.machine.call_operator(
            use.frame, "contiguous", use.this, *given
        ),
        "unsafeGetTensorImpl": _implementation,
        "getIntrusivePtr tensor_data variable_data toTensor getTensorRef": lambda use: use.this,
        "is_wrapped_number": lambda use: use.this.value.is_wrapped,
        "set_wrapped_number": lambda use, flag: use.machine.set(
            use.this, use.this.value._replace(is_wrapped=flag)
        ),
        "_set_conj": lambda use, flag: use.machine.set(use.this, use.this.value._replace(is_conj=flag)),
        "_set_neg names storage use_count": lambda use, *_: UNKNOWN,
        "key_set": lambda use: Instance(_KEY_SET, of=use.this),
        "support_as_strided": lambda use: True,
        "has_symbolic_sizes_strides": lambda use: False,
    },
)
TENSORS.table(
    "at::Tensor:: at::TensorBase::",
    {"Tensor TensorBase": lambda use, *given: given[0] if given else v.undefined()},
)
TENSORS.table(
    "Tensor.", _SHARED | {f"{name}=": how for names, how in _PROPERTIES.items() for name in names.split()}
)
TENSORS.table(
    "Tensor.",
    {
        "shape=": _size,
        "ndim=": lambda use: use.this.dim,
        "data=": lambda use: use.this.but(requires_grad=False),
        "size": lambda use, dim=None: (
            _size(use) if dim is None else use.this.value.shape[wrap_dim(use, dim, use.this, False)]
        ),
        "stride": lambda use, dim=None: (
            use.this.value.strides if dim is None else use.this.value.strides[dim]
        ),
        "requires_grad_": _requiring_grad,
        **{
            f"{name}=": lambda use, operator=operator: use.machine.call_operator(
                use.frame, operator, use.this
            )
            for name, operator in _GETTERS.items()
        },
    },
)


def _has_key(use: Use, key: Value) -> Value:
    """A described tensor has no wrapper, and only its own device's keys."""
    name = (key["of"] if type(key) is Instance else key).name.removesuffix("Bit")
    if name in DEVICE_KEYS.values():
        return name_of(use.this["of"].value.device) == name
    return False if name.startswith(_WRAPPER_KEYS) else UNKNOWN


TENSORS.table(
    f"{_KEY_SET.name}::",
    {"DispatchKeySet": lambda use, key: Instance(_KEY_SET, of=key), "has has_all has_any": _has_key},
)


TENSORS.table(
    "at::symint::",
    {
        name: lambda use, tensor, *rest, name=name: TENSORS[f"at::Tensor::{name}"](
            use._replace(this=tensor), *rest
        )
        for name in ("size", "sizes", "stride", "strides", "numel")
    },
)
TENSORS.table(
    "c10::MaybeOwned::",
    {
        "borrowed": lambda use, value: value,
        "owned": lambda use, *given: v.undefined() if given == ("in_place",) else given[-1],
    },
)
TENSORS.table(
    "list::",
    {
        "vec": lambda use: Items(use.this.value, use.this.type),
        "materialize toUnboxed": lambda use: use.this,
        "get": lambda use, at: use.this[at],
        "equals": lambda use, other: equal(use.this, plain(other)),
        "slice": lambda use, start, count=None: Items(use.this.value[start:][:count], use.this.type),
    },
)
TENSORS.table(
    "at::Tensor::",
    {
        "get": lambda use: use.this,
        "has_value": lambda use: use.this.value.is_defined,
        "value": lambda use: use.this,
    },
)
TENSORS.table(
    "optional::", {"getTensorRef": lambda use: v.undefined() if use.this.value is None else use.this.value}
)
TENSORS.table(
    "at::",
    {
        "borrow_from_optional_tensor": lambda use, given: (
            v.undefined() if plain(given) is None else plain(given)
        )
    },
)


@TENSORS.add(f"{_ACCESSOR}::", "operator[]")
def _part(use: Use, at: Value) -> Value:
    held, dim, *_ = use.this.type.arguments
    return Unknown(type=CppType(_ACCESSOR, (held, dim - 1))) if dim > 1 else Unknown("the tensor's values")


TENSORS[f"{_ACCESSOR}::data"] = lambda use: Address(
    held if is_known(held := use.this.type.arguments[0]) else None
)
TENSORS["at::OptionalTensorRef::OptionalTensorRef"] = lambda use, tensor=None: Maybe(plain(tensor))


TENSORS["identity::operator()"] = lambda use, value: value


@TENSORS.add("c10::guts::")
def _if_constexpr(use: Use, then: Value, otherwise: Value = None) -> Value:
    """`if constexpr`, as releases in C++14 write it."""
    taken = then if holds(use.types[0]) else otherwise
    return taken and called(use, taken, Instance(CppType("identity")))


@TENSORS.add("at::")
def _has_internal_overlap(use: Use, tensor: Tensor) -> Value:
    known = tensor.value
    if v.is_dense(tensor):
        answer = "no"
    else:
        repeats = any(size > 1 and not step for size, step in zip(known.shape, known.strides, strict=True))
        answer = "yes" if repeats else "toohard"
    choices = use.machine.cpp.enumerators("at::MemOverlap")
    return {name.lower().replace("_", ""): each for name, each in choices.items()}[answer]


@TENSORS.add("at::")
def _get_overlap_status(use: Use, a: Tensor, b: Tensor) -> Value:
    is_apart = not holds(TENSORS["at::Tensor::is_alias_of"](use._replace(this=a), b))
    choices = {
        name.lower(): each for name, each in use.machine.cpp.enumerators("at::MemOverlapStatus").items()
    }
    return choices["full"] if a is b else choices["no"] if is_apart else UNKNOWN


# No described tensor has names, and these hand back the tensor that they would name.
TENSORS.table(
    "at::namedinference::",
    {"propagate_names_if_nonempty propagate_names_if_present_and_nonempty": lambda use, tensor, *_: tensor},
)
