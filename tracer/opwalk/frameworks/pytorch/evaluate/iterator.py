"""TensorIterator, and the outputs of a structured operator's `meta`."""

from collections.abc import Callable, Sequence
from functools import reduce

from opwalk.evaluate.operators import equal
from opwalk.evaluate.rules import Primitives, Use, called
from opwalk.evaluate.values import UNKNOWN, Cell, CppType, Instance, Items, Maybe, Value, is_known, latent
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.loops import LOOPS
from opwalk.frameworks.pytorch.evaluate.tensors import TENSORS, plain
from opwalk.frameworks.pytorch.evaluate.values import Options, Tensor, attempt, name_of
from opwalk.frameworks.pytorch.evaluate.views import changed, check_written, overwritten, refuse

ITERATOR = Primitives(LOOPS)
_FLAGS = {
    "check_all_same_dtype": True,
    "resize_outputs": True,
    "check_all_same_device": True,
    "allow_cpu_scalars": False,
    "set_check_mem_overlap": True,
    **dict.fromkeys(
        ("promote_inputs_to_common_dtype", "promote_integer_inputs_to_float", "is_reduction"), False
    ),
    **dict.fromkeys(("enforce_safe_casting_to_output", "cast_common_dtype_to_outputs"), False),
}
_ITERATOR = CppType("at::TensorIterator")


def _put(use: Use, holder: Instance, **fields: Value) -> Instance:
    for name, value in fields.items():
        use.machine.set(holder.fields.setdefault(name, latent(None)), value)
    return holder


def _adding(field: str) -> Callable[..., Value]:
    return lambda use, tensor: _put(
        use, use.this, **{field: (*use.this[field], use.machine.as_tensor(tensor))}
    )


def _flag(name: str) -> Callable[..., Value]:
    def method(use: Use, flag: Value) -> Instance:
        is_mixed = flag is True and name in ("promote_inputs_to_common_dtype", "cast_common_dtype_to_outputs")
        return _put(use, use.this, **{name: flag}, **{"check_all_same_dtype": False} if is_mixed else {})

    return method


def _squashed(shape: Value, dims: Value = ()) -> Value:
    return attempt(
        lambda: tuple(
            1 if at in (dims if type(dims) is tuple else (dims,)) else size for at, size in enumerate(shape)
        )
    )


def _shape(use: Use, config: Instance) -> Value:
    if config["static_shape"] is not None:
        return config["static_shape"]

    def both(a: Value, b: Value) -> Value:
        if isinstance(shape := v.broadcast(a, b), str):
            raise use.machine.fail(use.frame, [shape])
        return shape

    counted = [*(() if config["resize_outputs"] else config["outputs"]), *config["inputs"]]
    defined = [each for each in counted if each.value.is_defined] or config["outputs"]
    return reduce(both, [each.value.shape for each in defined], ())


def _common_dtype(use: Use, config: Instance) -> Value:
    inputs, outputs = config["inputs"], [each for each in config["outputs"] if each.value.is_defined]
    common = (inputs or outputs)[0].value.dtype
    for other in (each.value.dtype for each in (*outputs, *inputs) if config["check_all_same_dtype"]):
        if v.differs(other, common):
            raise use.machine.fail(use.frame, ["Found dtype ", other, " but expected ", common])
    if config["promote_inputs_to_common_dtype"] and inputs:
        common = v.result_type(inputs)
    if config["promote_integer_inputs_to_float"] and v.facts(common).sort < v.REALS:
        common = v.FLOAT
    for wanted in (each.value.dtype for each in outputs if config["enforce_safe_casting_to_output"]):
        if attempt(lambda wanted=wanted: v.can_cast(common, wanted)) is False:
            fault = ["result type ", common, " can't be cast to the desired output type ", wanted]
            raise use.machine.fail(use.frame, fault)
    return common


def _common_device(use: Use, config: Instance) -> Value:
    outputs, inputs = config["outputs"], config["inputs"]
    defined = [each for each in (*outputs, *inputs) if each.value.is_defined is not False]
    devices = sorted((each.value.device for each in defined), key=lambda each: not is_known(each))
    common = next((each for each in devices if equal(each, v.CPU) is not True), v.CPU)
    for tensor in defined if config["check_all_same_device"] is True else ():
        may_be_scalar = config["allow_cpu_scalars"] is not False and any(tensor is each for each in inputs)
        if v.differs(tensor.value.device, common) and (
            not may_be_scalar or v.differs(tensor.value.shape, ())
        ):
            raise use.machine.fail(use.frame, [mixed_devices(common, tensor.value.device)])
    return common


def mixed_devices(first: Value, second: Value) -> str:
    return (
        "Expected all tensors to be on the same device, but found at least two devices, "
        f"{v.Device(first)} and {v.Device(second)}!"
    )


def _output_strides(shape: Value, operands: Sequence[Tensor]) -> Value:
    """Dense, with its dimensions in the order that the operands' are."""
    if all(map(v.is_contiguous, operands)) and not any(
        v.differs(each.value.shape, shape) for each in operands
    ):
        return v.dense_strides(shape)
    if len(shape) < 2:
        return v.dense_strides(shape)
    stretched = []
    for known in (each.value for each in operands):
        added = len(shape) - len(known.shape)
        own = zip(known.shape, shape[added:], known.strides, strict=True)
        stretched.append(
            [*[0] * added, *(stride if have is want or have == want else 0 for have, want, stride in own)]
        )
    return v.dense_strides(shape, v.stride_order(shape, *stretched))


def _output(use: Use, config: Instance, at: int, like: Tensor) -> Tensor:
    """Made, resized, or checked to fit."""
    output, shape = config["outputs"][at], like.value.shape
    if output.value.is_defined is False:
        return _set_result(
            use, at, like.but(dtype=config["static_dtype"] or like.value.dtype, memory=Cell(True))
        )
    if config["static_shape"] is None and config["is_reduction"] is False:
        if config["resize_outputs"] is False or any(output is each for each in config["inputs"]):
            may_overlap = config["set_check_mem_overlap"] is not True
            check_written(use, output.but(strides=UNKNOWN) if may_overlap else output, shape)
        elif equal(output.value.shape, shape) is not True:
            changed(use, output, shape=shape, strides=like.value.strides)
    return overwritten(use, output)


@ITERATOR.add("at::TensorIteratorBase::")
def _build(use: Use, config: Instance) -> Instance:
    inputs, shape = config["inputs"], attempt(lambda: _shape(use, config))
    device, common = _common_device(use, config), attempt(lambda: _common_dtype(use, config))
    like = v.fresh(common, shape, device, attempt(lambda: _output_strides(shape, inputs)))
    outputs = [_output(use, config, at, like) for at in range(len(config["outputs"]))]
    # Only on the CPU are operands of another dtype copied first.
    is_cast = config["promote_inputs_to_common_dtype"] is True and equal(device, v.CPU) is True
    casts_outputs = is_cast and config["cast_common_dtype_to_outputs"] is True
    operands = (
        *(each.but(dtype=common) if casts_outputs else each for each in outputs),
        *(each.but(dtype=common) if is_cast else each for each in inputs),
    )
    _put(use, use.this, is_reduction=config["is_reduction"], is_static=config["static_shape"] is not None)
    return _put(use, use.this, operands=operands, made=tuple(outputs), whole=shape, common=common)


def _operand(use: Use, at: int = 0) -> Tensor:
    operand: Tensor = use.this["operands"][at]
    return operand


def _is_scalar(use: Use, at: int) -> bool:
    known = _operand(use, at).value
    return all(size == 1 or not stride for size, stride in zip(known.shape, known.strides, strict=True))


def _without(use: Use, at: int) -> None:
    _put(use, use.this, operands=(*use.this["operands"][:at], *use.this["operands"][at + 1 :]))


def _each_element(use: Use, *given: Value) -> None:
    use.machine.cpp.unfollowed([*map(Cell, given)])
    use.frame.visit.computes = True


ITERATOR.table(
    "at::TensorIteratorBase::",
    {
        "dtype": lambda use, at=0: _operand(use, at).value.dtype,
        "input_dtype": lambda use, at=0: _operand(use, len(use.this["made"]) + at).value.dtype,
        "common_dtype": lambda use: use.this["common"],
        "device": lambda use, at=0: v.Device(_operand(use, at).value.device),
        "device_type": lambda use, at=0: _operand(use, at).value.device,
        "element_size": lambda use, at: v.facts(_operand(use, at).value.dtype).size,
        "numel": lambda use: v.fresh(None, use.this["whole"], None).numel,
        "num_output_elements": lambda use: _operand(use).numel,
        "ntensors": lambda use: len(use.this["operands"]),
        "noutputs": lambda use: len(use.this["made"]),
        "ninputs": lambda use: len(use.this["operands"]) - len(use.this["made"]),
        "tensor tensor_base": _operand,
        "output output_base": lambda use, at=0: use.this["made"][at],
        "input input_base": lambda use, at=0: _operand(use, len(use.this["made"]) + at),
        "is_scalar": _is_scalar,
        "is_cpu_scalar": lambda use, at: (
            name_of(_operand(use, at).value.device) == "CPU" and _is_scalar(use, at)
        ),
        "data_ptr": lambda use, at: TENSORS["at::Tensor::data_ptr"](use._replace(this=_operand(use, at))),
        "scalar_value original_scalar_value": lambda use, at: _operand(use, at).number,
        "remove_operand": _without,
        "for_each serial_for_each parallel_reduce foreach_reduced_elt": _each_element,
        "operand view_offsets with_32bit_indexing cast_outputs "
        "get_strides get_base_ptrs get_dim_names": lambda use, *_: UNKNOWN,
    },
)
ITERATOR.table(
    "at::TensorIterator::",
    {
        "TensorIterator": lambda use, *other: Instance(
            _ITERATOR, **{name: other[0][name] for name in other[0].fields} if other else {}
        )
    },
)


def _set_result(use: Use, at: int, tensor: Tensor) -> Tensor:
    """In place, since `meta` may already hold the output."""
    if "results" in use.this.fields and (output := use.this["results"][at]).value.is_defined is False:
        use.machine.set(output, tensor.value)
        return output  # type: ignore[no-any-return]
    return tensor


@ITERATOR.add("at::impl::MetaBase:: at::TensorIteratorBase::", "set_output_raw_strided set_output_strided")
def _set_output(use: Use, at: int, sizes: Value, strides: Value, options: Value, *_: Value) -> None:
    shape, steps, output = plain(sizes), plain(strides), use.this["results"][at]
    shape = (shape,) if type(shape) is int else shape
    options = use.machine.cpp.converted(options, CppType(v.OPTIONS), use.frame)
    options = options if type(options) is Options else Options(UNKNOWN, None, UNKNOWN)
    if type(steps) is tuple and not steps:
        steps = attempt(
            lambda: v.dense_strides(shape, v.order_of(options.memory_format or v.CONTIGUOUS, len(shape)))
        )
    if output.value.is_defined is False:
        _set_result(
            use,
            at,
            v.fresh(
                v.FLOAT if options.dtype is None else options.dtype,
                shape,
                v.CPU if options.device is None else options.device,
                steps,
            ),
        )
    elif use.this["is_inplace"]:
        _check_in_place(use, output, shape, options.dtype)
    else:
        have = output.value.dtype
        refuse(
            use,
            lambda: options.dtype is not None and v.differs(have, options.dtype),
            *(
                "Expected out tensor to have dtype ",
                v.meta_name(options.dtype),
                ", but got ",
                v.meta_name(have),
                " instead",
            ),
        )
        if equal(output.value.shape, shape) is not True:
            changed(use, output, shape=shape, strides=steps)


def _check_in_place(use: Use, output: Tensor, shape: Value, of: Value) -> None:
    for part, have, wanted in (
        ("dtype", v.meta_name(output.value.dtype), v.meta_name(of)),
        ("size", output.value.shape, shape),
    ):
        if v.differs(have, wanted):
            fault = [f"Bad in-place call: input tensor {part} ", have, f" and output tensor {part} ", wanted]
            raise use.machine.fail(use.frame, [*fault, " should match"])


ITERATOR.table(
    "at::impl::MetaBase:: at::TensorIteratorBase::",
    {
        "maybe_get_output": lambda use, at=0: use.this["results"][at],
        "set_output_contiguous": lambda use, at, sizes, options, *_: _set_output(use, at, sizes, (), options),
    },
)


def _resize_output(use: Use, output: Tensor, shape: Value) -> Value:
    use.machine.call_operator(use.frame, "resize_", output, shape, Maybe())
    return UNKNOWN


def _in_parallel(use: Use, *given: Value) -> Value:
    """The work is cut into stretches that no description tells."""
    use.frame.visit.computes = True
    body = given[3] if len(given) < 6 else given[4]
    use.machine.cpp.unfollowed([Cell(body)])
    called(use, body, UNKNOWN, UNKNOWN, UNKNOWN)
    use.machine.cpp.unfollowed([Cell(body)])
    return UNKNOWN


def _broadcast(use: Use, a: Value, b: Value) -> Items:
    if isinstance(shape := v.broadcast(plain(a), plain(b)), str):
        raise use.machine.fail(use.frame, [shape])
    return Items(shape)


ITERATOR.table(
    "at:: at::native::",
    {
        "resize_output resize_output_symint": _resize_output,
        "parallel_for parallel_reduce": _in_parallel,
        "infer_size infer_size_dimvector infer_size_symint infer_size_symdimvector": lambda use, a, b: (
            _broadcast(use, a, b) if type(plain(b)) is not int else UNKNOWN
        ),
    },
)
ITERATOR.table(
    "at::TensorIteratorConfig::",
    {
        "TensorIteratorConfig": lambda use: Instance(
            CppType("at::TensorIteratorConfig"),
            outputs=(),
            inputs=(),
            static_shape=None,
            static_dtype=None,
            **_FLAGS,
        ),
        " ".join(f"add{how}_output" for how in ("", "_owned", "_borrowed")): _adding("outputs"),
        " ".join(
            f"add{how}{const}_input" for how in ("", "_owned", "_borrowed") for const in ("", "_const")
        ): _adding("inputs"),
        **{name: _flag(name) for name in _FLAGS},
        "enforce_linear_iteration declare_static_device": lambda use, *_: use.this,
        "declare_static_dtype declare_static_dtype_and_device": lambda use, of, *_: _put(
            use, use.this, static_dtype=of
        ),
        "declare_static_shape": lambda use, shape, *squashed: _put(
            use, use.this, static_shape=_squashed(plain(shape), *map(plain, squashed))
        ),
        "build": lambda use: _build(use._replace(this=Instance(_ITERATOR)), use.this),
    },
)
