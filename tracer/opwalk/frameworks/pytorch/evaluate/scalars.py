"""What options, a device, a dtype, a scalar and a symbolic size answer."""

import math
from collections.abc import Callable

from opwalk.evaluate.operators import equal, holds, negated
from opwalk.evaluate.rules import Primitives, Use
from opwalk.evaluate.values import UNKNOWN, CppType, Maybe, Value, is_known
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import (
    DEVICES,
    check_fits,
    device_named,
    on_device,
    plain,
    with_option,
    wrap_dim,
)
from opwalk.frameworks.pytorch.evaluate.values import Device, Options, Scalar, facts, name_of

SCALARS = Primitives()
_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _scalar_to(use: Use) -> Value:
    check_fits(use, use.this.value, v.attempt(lambda: v.dtype_for(use.types[0])))
    return use.machine.cpp.converted(use.this.value, use.types[0], use.frame)


def _option(field: str, default: Value) -> Callable[..., Value]:
    def method(use: Use, *given: Value) -> Value:
        if given:
            value = plain(given[0])
            return use.this._replace(**{field: value.type if type(value) is Device else value})
        value = default if (value := getattr(use.this, field)) is None else value
        return Device(value) if field == "device" else value

    return method


_DEFAULTS = {"dtype": v.FLOAT, "layout": v.STRIDED, "device": v.CPU, "memory_format": None}
SCALARS.table(
    "c10::TensorOptions::",
    {
        "TensorOptions": lambda use, *given: with_option(Options(), given[0]) if given else Options(),
        **{field: _option(field, default) for field, default in _DEFAULTS.items()},
        **{
            f"has_{field}": lambda use, field=field: getattr(use.this, field) is not None
            for field in _DEFAULTS
        },
        **{f"{field}_opt": lambda use, field=field: Maybe(getattr(use.this, field)) for field in _DEFAULTS},
        "device_opt": lambda use: Maybe(None if use.this.device is None else Device(use.this.device)),
        "pinned_memory requires_grad": lambda use, *given: use.this if given else False,
        "pinned_memory_opt requires_grad_opt": lambda use: Maybe(),
        "merge_in merge_memory_format": lambda use, other: (
            use.this if plain(other) is None else with_option(use.this, other)
        ),
        "is_sparse": lambda use: use.this.layout is not None and name_of(use.this.layout) == "Sparse",
        "type_equal": lambda use, other: equal(use.this[:3], other[:3]),
    },
)
SCALARS.table(
    "c10:: at::", {"dtype device layout memory_format": lambda use, given: with_option(Options(), given)}
)
SCALARS.table(
    "c10::Device::",
    {
        "Device": lambda use, given, *_: (
            given if type(given) is Device else device_named(given) if type(given) is str else Device(given)
        ),
        "type": lambda use: use.this.type,
        "index": lambda use: 0 - (name_of(use.this.type) == "CPU"),
        "has_index": lambda use: name_of(use.this.type) != "CPU",
        "str": lambda use: str(use.this),
        "supports_as_strided": lambda use: True,
        "operator==": lambda use, a, b: equal(
            *(side.type if type(side) is Device else side for side in map(plain, (a, b)))
        ),
        "operator!=": lambda use, a, b: negated(SCALARS["c10::Device::operator=="](use, a, b)),
        **{f"is_{name}": on_device(name, lambda device: device.type) for name in DEVICES},
    },
)
SCALARS.table(
    "",
    {
        "c10::Device.type=": lambda use: name_of(use.this.type).lower(),
        "torch.device": lambda use, given, *_: given if type(given) is Device else device_named(given),
    },
)


def _complex_type(use: Use, of: Value) -> Value:
    if facts(of).sort < v.REALS:
        raise use.machine.fail(use.frame, ["Unknown Complex ScalarType for ", of])
    return v.complex_of(of)


def _sort(*sorts: int) -> Callable[..., Value]:
    return lambda use, of: v.sort_of(of) in sorts


SCALARS.table(
    "c10:: at::",
    {
        "isFloatingType": _sort(v.REALS),
        "isComplexType": _sort(v.COMPLEXES),
        "isIntegralType": lambda use, of, bools=False: (
            v.sort_of(of) == v.INTEGERS or (v.sort_of(of) == v.BOOLS and bools)
        ),
        "isSignedType": lambda use, of: name_of(of) not in ("Bool", "Byte"),
        "isReducedFloatingType": lambda use, of: name_of(of) in ("Half", "BFloat16"),
        "isQIntType isFloat8Type isBitsType isBarebonesUnsignedType": lambda use, of: (
            UNKNOWN if v.sort_of(of) is None else False
        ),
        "toRealValueType": lambda use, of: v.real_of(of),
        "toComplexType": _complex_type,
        "toOpMathType": lambda use, of: v.promoted(of, v.FLOAT) if facts(of).sort >= v.REALS else of,
        "promoteTypes": lambda use, a, b: v.promoted(a, b),
        "canCast": lambda use, a, b: v.can_cast(a, b),
        "elementSize": lambda use, of: facts(of).size,
        "toString": lambda use, of: name_of(of),
        "typeMetaToScalarType scalarTypeToTypeMeta optTypeMetaToScalarType toUnderlying": lambda use, of: of,
        "get_default_dtype get_default_dtype_as_scalartype": lambda use: v.FLOAT,
        "get_default_complex_dtype": lambda use: v.complex_of(v.FLOAT),
        "maybe_wrap_dim": wrap_dim,
        "scalar_to_tensor": lambda use, number, *_: v.wrapped(plain(number)).but(is_wrapped=False),
    },
)
SCALARS.table("at::native::", {"wrapped_scalar_tensor": lambda use, number, *_: v.wrapped(plain(number))})
SCALARS.table("detail:: at::detail::", {"scalar_type": lambda use, of: of})
SCALARS.table(
    "",
    {
        f"{v.SCALAR_TYPE}::itemsize {v.SCALAR_TYPE}.itemsize=": lambda use: facts(use.this).size,
        f"{v.SCALAR_TYPE}::toScalarType {v.SCALAR_TYPE}::scalarType": lambda use: use.this,
        f"{v.SCALAR_TYPE}::name": lambda use: v.meta_name(use.this),
        f"{v.SCALAR_TYPE}::isScalarType": lambda use, *of: not of or equal(use.this, of[0]),
        f"{v.SCALAR_TYPE}.is_floating_point=": lambda use: v.sort_of(use.this) == v.REALS,
        f"{v.SCALAR_TYPE}.is_complex=": lambda use: v.sort_of(use.this) == v.COMPLEXES,
    },
)


def _number_is(*types: type) -> Callable[..., Value]:
    return lambda use: type(use.this.value) in types if is_known(use.this.value) else use.this.value


def _as_number(use: Use, name: str) -> Value:
    return use.machine.cpp.converted(use.this.value, CppType(name), use.frame)


SCALARS.table(
    "c10::Scalar::",
    {
        "Scalar": lambda use, number=0: Scalar(plain(number)),
        # What a reference to an optional scalar answers, when it has one.
        "has_value": lambda use: True,
        "get": lambda use: use.this,
        "isFloatingPoint": _number_is(float),
        "isBoolean": _number_is(bool),
        "isComplex": _number_is(complex),
        "isIntegral": lambda use, bools=False: _number_is(int, *[bool] * holds(bools))(use),
        "isSymbolic isSymInt isSymFloat isSymBool": lambda use: False,
        "type": lambda use: v.wrapped(use.this.value).value.dtype,
        "toDouble toFloat toSymFloat toComplexDouble": lambda use: (
            use.this.value if type(use.this.value) is complex else _as_number(use, "double")
        ),
        "toLong toInt toSymInt": lambda use: _as_number(use, "int64_t"),
        "toBool": lambda use: _as_number(use, "bool"),
        "to": _scalar_to,
        "equal": lambda use, other: equal(use.this.value, plain(other)),
        "operator-": lambda use: Scalar(-use.this.value),
        "conj": lambda use: Scalar(use.this.value.conjugate()),
    },
)
# A symbolic size is an integer here.
SCALARS.table(
    "number::",
    {
        "expect_int guard_int guard_float guard_bool "
        "guard_size_oblivious as_int_unchecked expect_true value": lambda use, *_: use.this,
        "maybe_as_int": lambda use: Maybe(use.this),
        "has_value": lambda use: True,
        "is_symbolic is_heap_allocated": lambda use: False,
        "expect_size": lambda use, *_: use.this >= 0,
        "sqrt": lambda use: math.sqrt(use.this),
        "real": lambda use: use.this.real,
        "imag": lambda use: use.this.imag,
        "max": lambda use, other: max(use.this, other),
        "min": lambda use, other: min(use.this, other),
        "sym_and": lambda use, other: use.this and other,
        "sym_or": lambda use, other: use.this or other,
        "sym_not": lambda use: not use.this,
        **{
            f"sym_{name}": lambda use, other, name=name: use.machine.cpp.binary(
                _SIGNS[name], use.this, other, use.frame
            )
            for name in ("eq", "ne", "lt", "le", "gt", "ge")
        },
    },
)

SCALARS.table(
    "c10::",
    {
        f"sym_{name}": lambda use, a, b, name=name: use.machine.cpp.binary(_SIGNS[name], a, b, use.frame)
        for name in _SIGNS
    },
)
SCALARS.table(
    "c10::",
    {
        "guard_size_oblivious definitely_true asIntArrayRefSlow "
        "asIntArrayRefUnchecked fromIntArrayRef fromIntArrayRefSlow": lambda use, value, *_: value,
        "fromIntArrayRefKnownNonNegative fromIntArrayRefUnchecked makeArrayRef": lambda use, value: value,
        "asIntArrayRefSlowOpt make_optional": lambda use, value: Maybe(value),
        "irange": lambda use, *bounds: range(*bounds),
        "multiply_integers": lambda use, items, *end: math.prod(
            items.items.value[items.at : end[0].at] if end else plain(items)
        ),
        "sum_integers": lambda use, items: sum(plain(items)),
        "value_or_else": lambda use, given, make: (
            plain(given) if given.value is not None else use.machine.cpp.call_value(make, [], use.frame)
        ),
    },
)
