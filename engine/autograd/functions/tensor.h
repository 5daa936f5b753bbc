#pragma once

#include <autograd/function.h>

// The nodes for writing into tensors and through views, which no formula can express.
namespace torch::autograd {

// For copy_(self, src): what self held before no longer matters.
struct CopyBackwards : Node {
  variable_list apply(const Variable& grad) override;
  std::string name() const override { return "CopyBackwards"; }
};

// Where a view lies within its base, remembered without keeping either alive.
class ViewGeometry {
 public:
  ViewGeometry(const Variable& base, const at::TensorBase& view);

  // Zeros that are laid out in memory as the base is.
  Variable zeros_like_base(const at::TensorOptions& options) const;
  // The view's part of such a tensor. Each expanded dimension appears with size 1.
  Variable view_of(const Variable& like_base) const;

 private:
  at::DimVector base_sizes_;
  at::DimVector base_strides_;
  at::DimVector sizes_;
  at::DimVector strides_;
  int64_t offset_;
};

// The history of a view whose memory has been written since it was made.
struct AsStridedBackward0 : Node {
  AsStridedBackward0(const Variable& base, const at::TensorBase& view);
  variable_list apply(const Variable& grad) override;
  std::string name() const override { return "AsStridedBackward0"; }

  ViewGeometry geometry;
};

// The history of a base after a write to its view: `fn` applies within the view, and the rest passes by.
struct CopySlices : Node {
  CopySlices(const Variable& base, const Variable& view, std::shared_ptr<Node> write);
  variable_list apply(const Variable& grad) override;
  std::string name() const override { return "CopySlices"; }
  void release_variables() override { fn->release_variables(); }

  ViewGeometry geometry;
  std::shared_ptr<Node> fn;
};

} // namespace torch::autograd
