# Every operator of the engine, in PyTorch's format. codegen/ turns each entry into C++ and Python entry
# points. With no `dispatch` and no `structured_delegate`, the kernel is at::native::NAME and is
# CompositeImplicitAutograd. `Tensor(a!)` is written to, and `Tensor(a)` is viewed by the result.

- func: empty(int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch:
    CPU: empty_cpu
    CUDA: empty_cuda

- func: empty_strided(int[] size, int[] stride, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch:
    CPU: empty_strided_cpu
    CUDA: empty_strided_cuda

- func: zeros(int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch:
    CompositeExplicitAutograd: zeros

- func: ones(int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch:
    CompositeExplicitAutograd: ones

- func: clone(Tensor self) -> Tensor
  variants: function, method
  dispatch:
    CompositeExplicitAutograd: clone

- func: fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)
  variants: function, method
  dispatch:
    CPU, CUDA: fill_

- func: to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, bool copy=False) -> Tensor(a)
  variants: method

- func: to.device(Tensor(a) self, Device device, ScalarType dtype, bool non_blocking=False, bool copy=False) -> Tensor(a)
  variants: method

- func: to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False) -> Tensor(a)
  variants: method

- func: _to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False) -> Tensor
  dispatch:
    CompositeExplicitAutograd: _to_copy

- func: copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)
  variants: method
  dispatch:
    CompositeExplicitAutograd: copy_

- func: contiguous(Tensor(a) self) -> Tensor(a)
  variants: method

- func: alias(Tensor(a) self) -> Tensor(a)
  variants: function, method
  dispatch:
    CompositeExplicitAutograd: alias

- func: detach(Tensor(a) self) -> Tensor(a)
  variants: function, method
  dispatch:
    CompositeExplicitAutograd: detach

- func: view(Tensor(a) self, int[] size) -> Tensor(a)
  variants: method
  dispatch:
    CPU, CUDA: view

- func: reshape(Tensor(a) self, int[] shape) -> Tensor(a)
  variants: function, method

- func: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  variants: function, method
  dispatch:
    CompositeExplicitAutograd: transpose

- func: expand(Tensor(a) self, int[] size) -> Tensor(a)
  variants: method
  dispatch:
    CompositeExplicitAutograd: expand

- func: slice.Tensor(Tensor(a) self, int dim, int start, int end, int step=1) -> Tensor(a)
  variants: function, method
  dispatch:
    CompositeExplicitAutograd: slice

- func: select.int(Tensor(a) self, int dim, int index) -> Tensor(a)
  variants: function, method
  dispatch:
    CompositeExplicitAutograd: select

- func: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  variants: function, method
  structured_delegate: add.out

- func: add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)
  variants: method
  structured_delegate: add.out

- func: add.out(Tensor self, Tensor other, *, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
  structured: True
  structured_inherits: TensorIteratorBase
  dispatch:
    CPU, CUDA: add_out

- func: add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  variants: function, method
  dispatch:
    CompositeExplicitAutograd: add

- func: add_.Scalar(Tensor(a!) self, Scalar other, Scalar alpha=1) -> Tensor(a!)
  variants: method
  dispatch:
    CompositeExplicitAutograd: add_

- func: mul.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method
  structured_delegate: mul.out

- func: mul_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
  variants: method
  structured_delegate: mul.out

- func: mul.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  structured: True
  structured_inherits: TensorIteratorBase
  dispatch:
    CPU, CUDA: mul_out

- func: mul.Scalar(Tensor self, Scalar other) -> Tensor
  variants: function, method
  dispatch:
    CompositeExplicitAutograd: mul

- func: mul_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
  variants: method
  dispatch:
    CompositeExplicitAutograd: mul_

- func: eq.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method
  dispatch:
    CPU, CUDA: eq

- func: eq.Scalar(Tensor self, Scalar other) -> Tensor
  variants: function, method

- func: ne.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method
  dispatch:
    CPU, CUDA: ne

- func: ne.Scalar(Tensor self, Scalar other) -> Tensor
  variants: function, method

- func: lt.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method
  dispatch:
    CPU, CUDA: lt

- func: lt.Scalar(Tensor self, Scalar other) -> Tensor
  variants: function, method

- func: le.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method
  dispatch:
    CPU, CUDA: le

- func: le.Scalar(Tensor self, Scalar other) -> Tensor
  variants: function, method

- func: gt.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method

- func: gt.Scalar(Tensor self, Scalar other) -> Tensor
  variants: function, method

- func: ge.Tensor(Tensor self, Tensor other) -> Tensor
  variants: function, method

- func: ge.Scalar(Tensor self, Scalar other) -> Tensor
  variants: function, method

- func: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  variants: function, method
  dispatch:
    CompositeExplicitAutograd: sum

- func: sum.dim_IntList(Tensor self, int[1] dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  variants: function, method
  dispatch:
    CPU, CUDA: sum_dim

- func: mm(Tensor self, Tensor mat2) -> Tensor
  variants: function, method
  structured_delegate: mm.out

- func: mm.out(Tensor self, Tensor mat2, *, Tensor(a!) out) -> Tensor(a!)
  structured: True
  dispatch:
    CPU: mm_out_cpu
    CUDA: mm_out_cuda

- func: tril_(Tensor(a!) self, int diagonal=0) -> Tensor(a!)
  variants: method
  dispatch:
    CPU, CUDA: tril_

- func: triu_(Tensor(a!) self, int diagonal=0) -> Tensor(a!)
  variants: method
  dispatch:
    CPU, CUDA: triu_

- func: cholesky(Tensor self, bool upper=False) -> Tensor
  variants: function, method
  dispatch:
    CPU, CUDA: cholesky

- func: item(Tensor self) -> Scalar
  variants: method

- func: _local_scalar_dense(Tensor self) -> Scalar
  dispatch:
    CPU: _local_scalar_dense_cpu
    CUDA: _local_scalar_dense_cuda
