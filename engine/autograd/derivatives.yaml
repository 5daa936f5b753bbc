# For each operator, the gradient of every tensor input as a C++ expression of `grad`, the gradient of
# the result. Arguments that a formula names are saved during the forward call; `self.sizes()` saves only
# the sizes. The autograd engine then undoes broadcasting and casts each gradient to its input's dtype.
#
# An in-place operator uses the formula of its functional twin. CompositeImplicitAutograd operators need
# none, and copy_ and detach are written by hand in VariableTypeManual.cpp.

- name: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  self: grad
  other: grad * alpha

- name: add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  self: grad

- name: mul.Tensor(Tensor self, Tensor other) -> Tensor
  self: grad * other
  other: grad * self

- name: mul.Scalar(Tensor self, Scalar other) -> Tensor
  self: grad * other

- name: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  self: grad.expand(self.sizes())

- name: sum.dim_IntList(Tensor self, int[1] dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  self: sum_backward(grad, self.sizes(), dim)

- name: mm(Tensor self, Tensor mat2) -> Tensor
  self: grad.mm(mat2.transpose(0, 1))
  mat2: self.transpose(0, 1).mm(grad)

- name: fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)
  self: at::zeros(grad.sizes(), grad.options())

- name: tril_(Tensor(a!) self, int diagonal=0) -> Tensor(a!)
  self: grad.clone().tril_(diagonal)

- name: triu_(Tensor(a!) self, int diagonal=0) -> Tensor(a!)
  self: grad.clone().triu_(diagonal)

- name: clone(Tensor self) -> Tensor
  self: grad

- name: _to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False) -> Tensor
  self: _to_copy_backward(grad, self.options())

- name: alias(Tensor(a) self) -> Tensor(a)
  self: grad

- name: view(Tensor(a) self, int[] size) -> Tensor(a)
  self: grad.reshape(self.sizes())

- name: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  self: grad.transpose(dim0, dim1)

- name: expand(Tensor(a) self, int[] size) -> Tensor(a)
  self: at::sum_to(grad, self.sizes())

- name: slice.Tensor(Tensor(a) self, int dim, int start, int end, int step=1) -> Tensor(a)
  self: slice_backward(grad, self.sizes(), dim, start, end, step)

- name: select.int(Tensor(a) self, int dim, int index) -> Tensor(a)
  self: select_backward(grad, self.sizes(), dim, index)
