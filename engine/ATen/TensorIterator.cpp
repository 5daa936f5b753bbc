#include <ATen/ExpandUtils.h>
#include <ATen/Functions.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/TensorIterator.h>

namespace at {
namespace {

// Tensors with dimensions outrank 0-d tensors, which outrank plain numbers. The lower rank counts only
// if its category is higher: float32 tensor + float64 number is float32, int64 tensor + 0.5 is float32.
ScalarType result_type(const Tensor& a, const Tensor& b) {
  const auto rank = [](const Tensor& t) {
    return t.unsafeGetTensorImpl()->is_wrapped_number ? 0 : t.dim() ? 2 : 1;
  };
  if (rank(a) == rank(b)) {
    return promoteTypes(a.scalar_type(), b.scalar_type());
  }
  const Tensor& higher = rank(a) > rank(b) ? a : b;
  const Tensor& lower = rank(a) > rank(b) ? b : a;
  if (canCast(lower.scalar_type(), higher.scalar_type())) {
    return higher.scalar_type();
  }
  return rank(lower) == 0 && isFloatingType(lower.scalar_type()) ? kFloat : lower.scalar_type();
}

// A 0-d CPU tensor is as good as a number, and may join tensors on any device.
Device common_device(const Tensor& a, const Tensor& b) {
  if (a.dim() == 0 && !a.is_cuda()) {
    return b.device();
  }
  if (b.dim() > 0 || b.is_cuda()) {
    check_same_device(a.device(), b.device());
  }
  return a.device();
}

std::vector<Tensor> promoted(std::vector<Tensor> inputs, Device device, ScalarType dtype) {
  for (Tensor& input : inputs) {
    if (input.scalar_type() != dtype || input.device() != device) {
      input = input.to(device, dtype);
    }
  }
  return inputs;
}

} // namespace

void TensorIteratorBase::build_binary_op(const Tensor& a, const Tensor& b) {
  const ScalarType dtype = result_type(a, b);
  const Device device = common_device(a, b);
  const TensorOptions options = TensorOptions(dtype).device(device);
  set_output(infer_size(a.sizes(), b.sizes()), options);

  const std::vector<Tensor> inputs = promoted({a, b}, device, dtype);
  const Tensor& output = maybe_get_output();
  build(output.scalar_type() == dtype ? output : at::empty(output.sizes(), options), inputs);
}

void TensorIteratorBase::build(const Tensor& output, ArrayRef<Tensor> inputs) {
  assert_no_internal_overlap(output);
  shape_ = output.sizes().vec();
  operands_.push_back({output, output.strides().vec()});
  for (const Tensor& input : inputs) {
    const Tensor safe = has_partial_overlap(output, input) ? input.clone() : input;
    operands_.push_back({safe, broadcast_strides(safe, shape_)});
  }
  coalesce_dimensions();
}

// Longer inner loops are faster: a contiguous operation of any shape ends up with one dimension.
void TensorIteratorBase::coalesce_dimensions() {
  const auto erase = [&](size_t dim) {
    shape_.erase(shape_.begin() + dim);
    for (Operand& operand : operands_) {
      operand.strides.erase(operand.strides.begin() + dim);
    }
  };
  for (size_t dim = shape_.size(); dim-- > 0;) {
    const size_t inner = dim + 1;
    const auto continues_inner = [&](const Operand& operand) {
      return operand.strides[dim] == operand.strides[inner] * shape_[inner];
    };
    if (shape_[dim] == 1) {
      erase(dim);
    } else if (inner < shape_.size() && std::all_of(operands_.begin(), operands_.end(), continues_inner)) {
      shape_[inner] *= shape_[dim];
      erase(dim);
    }
  }
  if (shape_.empty()) {
    shape_ = {1};
    for (Operand& operand : operands_) {
      operand.strides = {1};
    }
  }
}

void TensorIteratorBase::cast_outputs() {
  const Tensor& output = maybe_get_output();
  if (output.defined() && !output.is_same(tensor(0))) {
    output.copy_(tensor(0));
  }
}

TensorIterator TensorIterator::nullary_op(const Tensor& output) {
  TensorIterator iter;
  iter.build(output, {});
  return iter;
}

TensorIterator TensorIterator::unary_op(const Tensor& output, const Tensor& input) {
  TensorIterator iter;
  iter.build(output, input);
  return iter;
}

TensorIterator TensorIterator::comparison_op(const Tensor& a, const Tensor& b) {
  const Device device = common_device(a, b);
  const Tensor output = at::empty(infer_size(a.sizes(), b.sizes()), TensorOptions(kBool).device(device));
  TensorIterator iter;
  iter.build(output, promoted({a, b}, device, result_type(a, b)));
  return iter;
}

} // namespace at
