#pragma once

#include <ATen/TensorMeta.h>

namespace at {

// Lines up the operands of an elementwise operator, so that a kernel has only to say what happens to one
// element. Operand 0 is the output. Once built, all operands share one shape, with broadcasting expressed
// as strides of 0 and with dimensions merged wherever memory allows.
class TensorIteratorBase : public impl::MetaBase {
 public:
  // Promotes both inputs to one dtype and device, and sets the output.
  void build_binary_op(const Tensor& a, const Tensor& b);

  IntArrayRef shape() const { return shape_; }
  int64_t numel() const { return tensor(0).numel(); }
  const Tensor& tensor(int operand) const { return operands_[operand].tensor; }
  // In elements, one for each dimension of shape().
  IntArrayRef strides(int operand) const { return operands_[operand].strides; }
  ScalarType dtype(int operand = 0) const { return tensor(operand).scalar_type(); }
  Device device(int operand = 0) const { return tensor(operand).device(); }
  DeviceType device_type(int operand = 0) const { return device(operand).type(); }

  bool is_contiguous() const {
    return shape_.size() == 1 && std::all_of(operands_.begin(), operands_.end(), [](const Operand& operand) {
             return operand.strides[0] == 1;
           });
  }

  // If the kernel wrote to a stand-in of the promoted dtype, copies that to the real output.
  void cast_outputs();

 protected:
  void build(const Tensor& output, ArrayRef<Tensor> inputs);

 private:
  struct Operand {
    Tensor tensor;
    DimVector strides;
  };

  void coalesce_dimensions();

  DimVector shape_;
  std::vector<Operand> operands_;
};

// For operators that are not structured.
class TensorIterator : public TensorIteratorBase {
 public:
  // The output exists already, and nothing is promoted.
  static TensorIterator nullary_op(const Tensor& output);
  static TensorIterator unary_op(const Tensor& output, const Tensor& input);
  // Promotes both inputs, and makes a bool output.
  static TensorIterator comparison_op(const Tensor& a, const Tensor& b);
};

} // namespace at
