"""The operators that only allocate, copy or view. Every other operator's result comes from its source.

One that refuses its arguments only says so in brief: the dispatcher then asks its source for the message.
"""

from collections.abc import Callable, Sequence

from opwalk.evaluate.operators import equal
from opwalk.evaluate.rules import Primitive, Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Cell, Enumerator, Value, is_known
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import check_fits, wrap_dim
from opwalk.frameworks.pytorch.evaluate.values import Tensor, attempt, differs, fresh, name_of

# By operator name; each is given its schema's arguments by name, as plain values.
VIEWS = Primitives()
_TRANSPOSED = {
    "SparseCsr": "SparseCsc",
    "SparseCsc": "SparseCsr",
    "SparseBsr": "SparseBsc",
    "SparseBsc": "SparseBsr",
}


def _or(given: Value, default: Value) -> Value:
    return default if given is None else given.type if type(given) is v.Device else given


def refuse(use: Use, is_wrong: Callable[[], Value], *message: Value) -> None:
    """Only when that is sure."""
    if attempt(lambda: bool(is_wrong())) is True:
        raise use.machine.fail(use.frame, message)


def overwritten(use: Use, tensor: Tensor) -> Tensor:
    use.machine.forget_elements(tensor)
    return tensor


def _check_sizes(use: Use, shape: Value) -> None:
    for size in shape if is_known(shape) else ():
        if is_known(size) and size < 0:
            raise use.machine.fail(
                use.frame, ["Trying to create tensor with negative dimension ", size, ": ", shape]
            )


def _check_format(use: Use, shape: Value, memory_format: Value) -> None:
    name = getattr(memory_format, "name", "")
    if rank := {v.CHANNELS_LAST.name: 4, v.CHANNELS_LAST_3D.name: 5}.get(name):
        spelled = "channels_last" + "_3d" * (rank == 5)
        refuse(use, lambda: len(shape) != rank, f"required rank {rank} tensor to use {spelled} format")


def _check_filling(use: Use, shape: Value, number: Value, of: Value) -> None:
    """A single element is set by other code, which is not as strict."""
    if attempt(lambda: bool(v.product(shape) > 1)) is True:
        check_fits(use, number, of)


def strides_for(shape: Value, memory_format: Value) -> Value:
    return attempt(lambda: v.dense_strides(shape, v.order_of(_or(memory_format, v.CONTIGUOUS), len(shape))))


def _allocating(number: Value = UNKNOWN) -> Primitive:
    def made(
        use: Use,
        size: Value = (),
        stride: Value = None,
        self: Value = None,
        fill_value: Value = None,
        s: Value = None,
        **given: Value,
    ) -> Tensor:
        _check_sizes(use, size)
        _check_format(use, size, given.get("memory_format"))
        like = self.value if self else v.Description(v.FLOAT, device=v.CPU)
        filled = next((each for each in (fill_value, s) if each is not None), number)
        of = (
            v.result_type([v.wrapped(fill_value)])
            if fill_value is not None and not self and given.get("dtype") is None
            else like.dtype
        )
        _check_filling(use, size, fill_value, _or(given.get("dtype"), of))
        strides = strides_for(size, given.get("memory_format")) if stride is None else stride
        return fresh(
            _or(given.get("dtype"), of),
            size,
            _or(given.get("device"), like.device),
            strides,
            _or(given.get("layout"), like.layout),
        ).but(number=filled)

    return made


def _kept_strides(self: Tensor) -> Value:
    shape, strides = self.value.shape, self.value.strides
    return strides if v.is_dense(self) else v.dense_strides(shape, v.stride_order(shape, strides))


def _like(number: Value = UNKNOWN, *, copies: bool = False) -> Primitive:
    def made(
        use: Use, self: Tensor, memory_format: Value = None, fill_value: Value = None, **given: Value
    ) -> Tensor:
        known = self.value
        _check_format(use, known.shape, memory_format)
        keeps = memory_format is None or equal(memory_format, v.PRESERVE) is True
        result = fresh(
            _or(given.get("dtype"), known.dtype),
            known.shape,
            _or(given.get("device"), known.device),
            attempt(lambda: _kept_strides(self)) if keeps else strides_for(known.shape, memory_format),
            _or(given.get("layout"), known.layout),
        )
        is_kept = copies and equal(result.value.dtype, known.dtype) is True
        return result.but(
            number=self.number if is_kept else _or(fill_value, number),
            requires_grad=copies and known.requires_grad,
        )

    return made


_clone = _like(copies=True)


def changed(use: Use, tensor: Tensor, **changes: Value) -> Tensor:
    use.machine.set(tensor, tensor.value._replace(**changes))
    return tensor


@VIEWS.add("", "resize_")
def _resize_(use: Use, self: Tensor, size: Value, memory_format: Value = None) -> Tensor:
    _check_sizes(use, size)
    if memory_format is None and equal(self.value.shape, size) is True:
        return self
    return changed(use, overwritten(use, self), shape=size, strides=strides_for(size, memory_format))


@VIEWS.add("")
def _contiguous(use: Use, self: Tensor, memory_format: Value = v.CONTIGUOUS) -> Tensor:
    if (is_ready := attempt(lambda: v.is_contiguous(self, memory_format))) is True:
        return self
    made: Tensor = _clone(use, self, memory_format)
    return made if is_ready is False else made.but(memory=UNKNOWN)


@VIEWS.add("")
def _to(
    use: Use,
    self: Tensor,
    other: Value = None,
    copy: Value = False,
    non_blocking: Value = False,
    **given: Value,
) -> Tensor:
    given |= {"dtype": other.value.dtype, "device": other.value.device} if other else {}
    made: Tensor = _clone(use, self, **given)
    is_same = all(
        equal(getattr(made.value, part), getattr(self.value, part)) is True
        or getattr(made.value, part) is getattr(self.value, part)
        for part in ("dtype", "device", "layout")
    )
    wanted = _or(given.get("memory_format"), v.PRESERVE)
    keeps = attempt(
        lambda: name_of(wanted) == v.PRESERVE.name or wanted.name == v.suggested_format(self).name
    )
    return self if is_same and keeps is True and copy is False else made


def _inferred(use: Use, self: Tensor, shape: Sequence[Value]) -> tuple[Value, ...]:
    fault = ("shape '", tuple(shape), "' is invalid for input of size ", count := attempt(lambda: self.numel))
    negative = [size for size in shape if is_known(size) and size < 0]
    rest = v.product([size for size in shape if not is_known(size) or size >= 0])
    refuse(use, lambda: negative not in ([], [-1]) or (negative and rest == 0), *fault)
    sizes = tuple(count // rest if is_known(size) and size < 0 else size for size in shape)
    refuse(use, lambda: v.product(sizes) != count, *fault)
    return sizes


def _viewed_strides(self: Tensor, shape: tuple[Value, ...]) -> tuple[Value, ...] | None:
    """Each run of dimensions that is dense in itself can be cut up anew."""
    if v.is_contiguous(self):
        return v.dense_strides(shape)
    runs: list[list[int]] = []  # from the innermost: elements, and the stride between them
    for size, stride in zip(self.value.shape[::-1], self.value.strides[::-1], strict=True):
        if runs and (size == 1 or stride == runs[-1][0] * runs[-1][1]):
            runs[-1][0] *= size
        elif size != 1:
            runs.append([size, stride])
    strides, left, stride = [], 1, 1
    for size in shape[::-1]:
        if left == 1 and size != 1:
            left, stride = runs.pop(0)
        if left % size:
            return None
        strides.append(stride)
        left, stride = left // size, stride * size
    return tuple(strides[::-1])


def _reinterpreted(use: Use, self: Tensor, of: Value) -> Tensor:
    old, new = v.facts(self.value.dtype).size, v.facts(of).size
    refuse(use, lambda: self.value.is_conj and differs(of, self.value.dtype), "it is a conjugate view")
    if old == new:
        return self.but(dtype=of, number=UNKNOWN)
    shape, strides = self.value.shape, self.value.strides
    refuse(use, lambda: not shape or strides[-1] != 1 or shape[-1] * old % new, "it cannot be viewed as ", of)
    return self.but(
        dtype=of,
        shape=(*shape[:-1], shape[-1] * old // new),
        strides=attempt(lambda: (*(each * old // new for each in strides[:-1]), 1)),
        offset=self.value.offset * old // new,
        number=UNKNOWN,
    )


@VIEWS.add("", "view _unsafe_view")
def _view(use: Use, self: Tensor, size: Value = None, dtype: Value = None) -> Tensor:
    if dtype is not None:
        return _reinterpreted(use, self, dtype)
    shape = _inferred(use, self, size) if is_known(size) else UNKNOWN
    if (strides := attempt(lambda: _viewed_strides(self, shape))) is None:
        raise use.machine.fail(use.frame, ["view size is not compatible with input tensor's size and stride"])
    return self.but(shape=shape, strides=strides)


@VIEWS.add("")
def _reshape(use: Use, self: Tensor, shape: Value) -> Tensor:
    shape = _inferred(use, self, shape) if is_known(shape) else UNKNOWN
    strides = attempt(lambda: _viewed_strides(self, shape))
    return (
        self.but(shape=shape, strides=strides)
        if strides is not None
        else self.but(
            shape=shape, strides=v.dense_strides(shape), memory=Cell(False), offset=0, number=self.number
        )
    )


@VIEWS.add("")
def _expand(use: Use, self: Tensor, size: Value, **_: Value) -> Tensor:
    if not is_known(size) or not is_known(self.value.shape):
        return self.but(
            shape=attempt(lambda: tuple(UNKNOWN if each == -1 else each for each in size)), strides=UNKNOWN
        )
    refuse(use, lambda: len(size) < self.dim, "too few sizes to expand to")
    old = (*[1] * (len(size) - self.dim), *self.value.shape)
    shape = tuple(
        have if is_known(want) and want == -1 else want for have, want in zip(old, size, strict=True)
    )
    is_wrong = any(differs(have, 1) and differs(have, want) for have, want in zip(old, shape, strict=True))
    refuse(use, lambda: is_wrong, self.value.shape, " cannot be expanded to ", size)
    steps = attempt(lambda: (*[0] * (len(size) - self.dim), *self.value.strides))
    return self.but(
        shape=shape,
        strides=attempt(
            lambda: tuple(
                step if have is want or have == want else 0
                for have, want, step in zip(old, shape, steps, strict=True)
            )
        ),
    )


def _rearranged(self: Tensor, dims: Sequence[int]) -> Tensor:
    shape, strides = (attempt(lambda each=each: tuple(each[dim] for dim in dims)) for each in self.value[1:3])
    return self.but(shape=shape, strides=strides)


@VIEWS.add("")
def _permute(use: Use, self: Tensor, dims: Value) -> Tensor:
    refuse(use, lambda: len(dims) != self.dim, "a permutation names every dimension")
    order = [wrap_dim(use, dim, self) for dim in dims]
    refuse(use, lambda: len(set(order)) != self.dim, "a permutation names each dimension once")
    return _rearranged(self, order)


@VIEWS.add("")
def _transpose(use: Use, self: Tensor, dim0: Value, dim1: Value) -> Tensor:
    a, b = wrap_dim(use, dim0, self), wrap_dim(use, dim1, self)
    swapped = _rearranged(self, [{a: b, b: a}.get(dim, dim) for dim in range(self.dim)])
    # Compressed rows become compressed columns.
    layout = _TRANSPOSED.get(getattr(self.value.layout, "name", "")) if a != b else None
    return swapped.but(layout=Enumerator(v.LAYOUT, layout)) if layout else swapped


@VIEWS.add("")
def _t(use: Use, self: Tensor) -> Tensor:
    refuse(use, lambda: self.dim > 2, "t() is for at most two dimensions")
    return _transpose(use, self, 0, -1)


@VIEWS.add("")
def _unsqueeze(use: Use, self: Tensor, dim: Value) -> Tensor:
    at, (shape, strides) = wrap_dim(use, dim, self.dim + 1), self.value[1:3]
    steps = attempt(lambda: (*strides[:at], shape[at] * strides[at] if at < self.dim else 1, *strides[at:]))
    return self.but(shape=(*shape[:at], 1, *shape[at:]), strides=steps)


@VIEWS.add("")
def _squeeze(use: Use, self: Tensor, dim: Value = None) -> Tensor:
    dims = (
        range(self.dim)
        if dim is None
        else [wrap_dim(use, each, self) for each in (dim if type(dim) is tuple else [dim])]
    )
    return _rearranged(self, [at for at in range(self.dim) if at not in dims or self.value.shape[at] != 1])


@VIEWS.add("")
def _select(use: Use, self: Tensor, dim: Value, index: Value) -> Tensor:
    refuse(use, lambda: not self.dim, "select() needs a dimension")
    at = wrap_dim(use, dim, self)
    refuse(
        use, lambda: not -self.value.shape[at] <= index < self.value.shape[at], "the index is out of range"
    )
    offset = attempt(lambda: self.value.offset + index % self.value.shape[at] * self.value.strides[at])
    return _rearranged(self, [each for each in range(self.dim) if each != at]).but(offset=offset)


@VIEWS.add("")
def _slice(use: Use, self: Tensor, dim: Value, start: Value, end: Value, step: Value) -> Tensor:
    refuse(use, lambda: not self.dim or step <= 0, "slice() needs a dimension and a positive step")
    at, (shape, strides) = wrap_dim(use, dim, self), self.value[1:3]
    if all(
        given is None or equal(given, idle) is True for given, idle in ((start, 0), (end, None), (step, 1))
    ):
        return self.but()
    taken = attempt(lambda: range(shape[at])[start:end:step])
    return self.but(
        shape=(*shape[:at], attempt(lambda: len(taken)), *shape[at + 1 :]),
        strides=attempt(lambda: (*strides[:at], strides[at] * step, *strides[at + 1 :])),
        offset=attempt(lambda: self.value.offset + taken.start * strides[at]),
    )


@VIEWS.add("", "copy_")
def _copy_(use: Use, self: Tensor, src: Tensor, **_: Value) -> Tensor:
    shape = attempt(lambda: v.broadcast(self.value.shape, src.value.shape))
    refuse(use, lambda: isinstance(shape, str), shape)
    check_written(use, self, shape)
    return overwritten(use, self)


def _fill(use: Use, self: Tensor, value: Value = 0) -> Tensor:
    _check_filling(use, self.value.shape, value, self.value.dtype)
    return overwritten(use, self)


def check_written(use: Use, output: Tensor, shape: Value) -> None:
    """For an output that is not resized."""
    known = output.value
    refuse(
        use,
        lambda: any(size > 1 and not stride for size, stride in zip(known.shape, known.strides, strict=True)),
        "unsupported operation: more than one element of the written-to tensor refers to a single memory "
        "location. Please clone() the tensor before performing the operation.",
    )
    fault = ("output with shape ", known.shape, " doesn't match the broadcast shape ", shape)
    refuse(use, lambda: differs(known.shape, shape), *fault)


@VIEWS.add("")
def _view_as_real(use: Use, self: Tensor) -> Tensor:
    known = self.value
    refuse(use, lambda: v.sort_of(known.dtype) != v.COMPLEXES, "it is not complex")
    return self.but(
        dtype=attempt(lambda: v.real_of(known.dtype)),
        shape=attempt(lambda: (*known.shape, 2)),
        strides=attempt(lambda: (*(2 * each for each in known.strides), 1)),
        offset=2 * known.offset,
        number=UNKNOWN,
    )


@VIEWS.add("")
def _view_as_complex(use: Use, self: Tensor) -> Tensor:
    known = self.value
    refuse(use, lambda: name_of(known.dtype) not in ("Half", "Float", "Double"), "it has no complex dtype")
    refuse(
        use,
        lambda: not known.shape or known.shape[-1] != 2 or known.strides[-1] != 1,
        "it does not end in pairs",
    )
    return self.but(
        dtype=attempt(lambda: v.complex_of(known.dtype)),
        shape=attempt(lambda: known.shape[:-1]),
        strides=attempt(lambda: tuple(each // 2 for each in known.strides[:-1])),
        offset=known.offset // 2,
        number=UNKNOWN,
    )


def _at_least_alike(view: Primitive) -> Primitive:
    """Where its shape cannot be told, a view still has its base's dtype and device."""

    def made(use: Use, self: Tensor, **given: Value) -> Value:
        result = attempt(lambda: view(use, self, **given))
        return result if is_known(result) else self.but(shape=UNKNOWN, strides=UNKNOWN, offset=UNKNOWN)

    return made


def _in_place(name: str) -> Primitive:
    return lambda use, self, **given: changed(use, self, **VIEWS[name](use, self, **given).value._asdict())


_RESHAPING = "t transpose squeeze unsqueeze permute select slice expand reshape"
VIEWS.table("", {name: _at_least_alike(VIEWS[name]) for name in _RESHAPING.split()})
VIEWS.table(
    "", {f"{name}_": _in_place(name) for name in ("t", "transpose", "squeeze", "unsqueeze", "detach")}
)
VIEWS.table(
    "",
    {
        "empty empty_strided new_empty new_empty_strided full new_full scalar_tensor": _allocating(),
        "zeros new_zeros": _allocating(0),
        "ones new_ones": _allocating(1),
        "empty_like full_like": _like(),
        "zeros_like": _like(0),
        "ones_like": _like(1),
        "clone _to_copy": _clone,
        "alias lift_fresh resolve_neg": lambda use, self: self.but(),
        "detach": lambda use, self: self.but(requires_grad=False, is_leaf=True),
        "_conj": lambda use, self: self.but(is_conj=not self.value.is_conj),
        "resolve_conj": lambda use, self: _clone(use, self) if self.value.is_conj else self,
        "type_as": lambda use, self, other: _to(use, self, other=other),
        "view_as": lambda use, self, other: _view(use, self, other.value.shape),
        "reshape_as": lambda use, self, other: _reshape(use, self, other.value.shape),
        "expand_as": lambda use, self, other: _expand(use, self, other.value.shape),
        "resize_as_": lambda use, self, the_template, memory_format=None: _resize_(
            use, self, the_template.value.shape, memory_format
        ),
        "result_type": lambda use, **given: v.result_type(
            each if type(each) is Tensor else v.wrapped(each) for each in given.values()
        ),
        "_local_scalar_dense item": lambda use, self: v.Scalar(self.number),
        "_reshape_alias": lambda use, self, size, stride: self.but(shape=size, strides=stride),
        "as_strided": lambda use, self, size, stride, storage_offset: self.but(
            shape=size, strides=stride, offset=_or(storage_offset, self.value.offset)
        ),
        "as_strided_": lambda use, self, size, stride, storage_offset: changed(
            use, self, shape=size, strides=stride, offset=_or(storage_offset, self.value.offset)
        ),
        "fill_ zero_": _fill,
        **{
            f"to_sparse{suffix}": lambda use, self, name=name, layout=None, **_: self.but(
                layout=_or(layout, Enumerator(v.LAYOUT, name)), strides=UNKNOWN, memory=Cell(True)
            )
            for suffix, name in {
                "": "Sparse",
                **{f"_{name[-3:].lower()}": name for name in _TRANSPOSED},
            }.items()
        },
    },
)


@VIEWS.add("", "set_")
def _set_(use: Use, self: Tensor, source: Value = None, size: Value = None, **given: Value) -> Tensor:
    if type(source) is Tensor and size is None:
        return changed(
            use,
            self,
            **{name: getattr(source.value, name) for name in ("shape", "strides", "offset", "memory")},
        )
    shape = size if size is not None else (0,) if source is None else (UNKNOWN,)
    strides = attempt(lambda: given.get("stride") or v.dense_strides(shape))
    return changed(
        use, self, shape=shape, strides=strides, offset=given.get("storage_offset", 0), memory=UNKNOWN
    )
