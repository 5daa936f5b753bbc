"""The operators that only allocate, copy or view. Every other operator's result comes from its source."""

import math
from collections.abc import Sequence

from opwalk.evaluate.rules import Primitive, Primitives, Use
from opwalk.evaluate.values import UNKNOWN, Enumerator, Value, is_known
from opwalk.frameworks.pytorch.evaluate import values as v
from opwalk.frameworks.pytorch.evaluate.tensors import wrap_dim
from opwalk.frameworks.pytorch.evaluate.values import Tensor, attempt, fresh, name_of

# By operator name; each is given its schema's arguments by name, as plain values.
VIEWS = Primitives()


def _or(given: Value, default: Value) -> Value:
    return default if given is None else given.type if type(given) is v.Device else given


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
        like = self.value if self else v.Description(v.FLOAT, device=v.CPU)
        filled = next((each for each in (fill_value, s) if each is not None), number)
        of = (
            v.result_type([v.wrapped(fill_value)])
            if fill_value is not None and not self and given.get("dtype") is None
            else like.dtype
        )
        strides = strides_for(size, given.get("memory_format")) if stride is None else stride
        return fresh(
            _or(given.get("dtype"), of),
            size,
            _or(given.get("device"), like.device),
            strides,
            _or(given.get("layout"), like.layout),
        ).but(number=filled)

    return made


def _like(number: Value = UNKNOWN, *, copies: bool = False) -> Primitive:
    def made(
        use: Use, self: Tensor, memory_format: Value = None, fill_value: Value = None, **given: Value
    ) -> Tensor:
        known = self.value
        keeps = memory_format is None or (is_known(memory_format) and memory_format.name == "Preserve")
        strides = (
            attempt(
                lambda: (
                    known.strides
                    if v.is_dense(self)
                    else v.dense_strides(known.shape, v.stride_order(self) if all(known.strides) else None)
                )
            )
            if keeps
            else strides_for(known.shape, memory_format)
        )
        result = fresh(
            _or(given.get("dtype"), known.dtype),
            known.shape,
            _or(given.get("device"), known.device),
            strides,
            _or(given.get("layout"), known.layout),
        )
        is_kept = copies and given.get("dtype") is None
        return result.but(
            number=known.number if is_kept else _or(fill_value, number),
            requires_grad=copies and known.requires_grad,
        )

    return made


_clone = _like(copies=True)


def changed(use: Use, tensor: Tensor, **changes: Value) -> Tensor:
    use.machine.set(tensor, tensor.value._replace(**changes))
    return tensor


@VIEWS.add("", "resize_")
def _resize_(use: Use, self: Tensor, size: Value, memory_format: Value = None) -> Tensor:
    is_same = attempt(lambda: memory_format is None and bool(self.value.shape == size)) is True
    return (
        self
        if is_same
        else changed(use, self, shape=size, strides=strides_for(size, memory_format), number=UNKNOWN)
    )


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
    is_same = attempt(
        lambda: all(name_of(a) == name_of(b) for a, b in zip(made.value[:5:3], self.value[:5:3], strict=True))
    )
    keeps = attempt(
        lambda: (
            given.get("memory_format") is None
            or name_of(given["memory_format"]) in ("Preserve", v.suggested_format(self).name)
        )
    )
    return self if is_same is True and keeps is True and copy is False else made


def _inferred(use: Use, self: Tensor, shape: Sequence[Value]) -> tuple[Value, ...]:
    rest = math.prod(size for size in shape if not is_known(size) or size != -1)
    count = attempt(lambda: self.numel)
    sizes = tuple(attempt(lambda: count // rest) if is_known(size) and size == -1 else size for size in shape)
    if attempt(lambda: bool(math.prod(sizes) != count)) is True:
        raise use.machine.fail(use.frame, ["shape '", tuple(shape), "' is invalid for input of size ", count])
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


@VIEWS.add("", "view _unsafe_view")
def _view(use: Use, self: Tensor, size: Value = None, dtype: Value = None) -> Tensor:
    if dtype is not None:
        is_same = v.facts(dtype).size == v.facts(self.value.dtype).size
        return self.but(dtype=dtype) if is_same else self.but(dtype=dtype, shape=UNKNOWN, strides=UNKNOWN)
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
        else self.but(shape=shape, strides=v.dense_strides(shape), memory=object(), offset=0)
    )


@VIEWS.add("")
def _expand(use: Use, self: Tensor, size: Value, **_: Value) -> Tensor:
    if not is_known(size) or not is_known(self.value.shape):
        return self.but(
            shape=attempt(lambda: tuple(UNKNOWN if each == -1 else each for each in size)), strides=UNKNOWN
        )
    old = (*[1] * (len(size) - self.dim), *self.value.shape)
    shape = tuple(
        have if is_known(want) and want == -1 else want for have, want in zip(old, size, strict=True)
    )
    for at, (have, want) in enumerate(zip(old, shape, strict=True)):
        if is_known(have) and is_known(want) and have not in (1, want):
            raise use.machine.fail(
                use.frame,
                [
                    f"The expanded size of the tensor ({want}) must match the existing size ({have}) "
                    f"at non-singleton dimension {at}"
                ],
            )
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
    return _rearranged(self, [wrap_dim(use, dim, self) for dim in dims])


@VIEWS.add("")
def _transpose(use: Use, self: Tensor, dim0: Value, dim1: Value) -> Tensor:
    a, b = wrap_dim(use, dim0, self), wrap_dim(use, dim1, self)
    return _rearranged(self, [{a: b, b: a}.get(dim, dim) for dim in range(self.dim)])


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
    at = wrap_dim(use, dim, self)
    offset = attempt(lambda: self.value.offset + index % self.value.shape[at] * self.value.strides[at])
    return _rearranged(self, [each for each in range(self.dim) if each != at]).but(offset=offset)


@VIEWS.add("")
def _slice(use: Use, self: Tensor, dim: Value, start: Value, end: Value, step: Value) -> Tensor:
    at, (shape, strides) = wrap_dim(use, dim, self), self.value[1:3]
    taken = attempt(lambda: range(shape[at])[start:end:step])
    return self.but(
        shape=(*shape[:at], attempt(lambda: len(taken)), *shape[at + 1 :]),
        strides=attempt(lambda: (*strides[:at], strides[at] * step, *strides[at + 1 :])),
        offset=attempt(lambda: self.value.offset + taken.start * strides[at]),
    )


def _in_place(name: str) -> Primitive:
    return lambda use, self, **given: changed(use, self, **VIEWS[name](use, self, **given).value._asdict())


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
        "detach": lambda use, self: self.but(requires_grad=False),
        "_conj": lambda use, self: self.but(is_conj=not self.value.is_conj),
        "resolve_conj": lambda use, self: _clone(use, self) if self.value.is_conj else self,
        "type_as": lambda use, self, other: _to(use, self, other=other),
        "view_as": lambda use, self, other: _view(use, self, other.value.shape),
        "reshape_as": lambda use, self, other: _reshape(use, self, other.value.shape),
        "expand_as": lambda use, self, other: _expand(use, self, other.value.shape),
        "resize_as_": lambda use, self, the_template, memory_format=None: _resize_(
            use, self, the_template.value.shape, memory_format
        ),
        "t": lambda use, self: _transpose(use, self, 0, -1),
        "result_type": lambda use, **given: v.result_type(
            each if type(each) is Tensor else v.wrapped(each) for each in given.values()
        ),
        "_local_scalar_dense item": lambda use, self: v.Scalar(self.value.number),
        "_reshape_alias": lambda use, self, size, stride: self.but(shape=size, strides=stride),
        "as_strided": lambda use, self, size, stride, storage_offset: self.but(
            shape=size, strides=stride, offset=_or(storage_offset, self.value.offset)
        ),
        "as_strided_": lambda use, self, size, stride, storage_offset: changed(
            use, self, shape=size, strides=stride, offset=_or(storage_offset, self.value.offset)
        ),
        "copy_ fill_ zero_": lambda use, self, **_: changed(use, self, number=UNKNOWN),
        "view_as_real": lambda use, self: self.but(
            dtype=v.real_of(self.value.dtype),
            shape=(*self.value.shape, 2),
            strides=(*(2 * each for each in self.value.strides), 1),
        ),
        "view_as_complex": lambda use, self: self.but(
            dtype=v.complex_of(self.value.dtype),
            shape=self.value.shape[:-1],
            strides=tuple(each // 2 for each in self.value.strides[:-1]),
        ),
        **{
            f"to_sparse{suffix}": lambda use, self, name=name, **_: self.but(
                layout=Enumerator(v.LAYOUT, name), strides=UNKNOWN, memory=object()
            )
            for suffix, name in {"": "Sparse", "_csr": "SparseCsr", "_csc": "SparseCsc"}.items()
        },
    },
)
