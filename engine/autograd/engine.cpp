// Runs the backward graph: each node once, after every node that sends it a gradient.
#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <autograd/variable.h>
#include <recorder/Recorder.h>

#include <unordered_map>

namespace torch::autograd {
namespace {

class Engine {
 public:
  void execute(const Edge& root, const Variable& gradient, bool keep_graph) {
    const c10::NoGradGuard no_grad;
    compute_dependencies(root.function.get());
    send(root, gradient);
    while (!ready_.empty()) {
      Node* node = ready_.back();
      ready_.pop_back();
      evaluate_function(*node, keep_graph);
    }
  }

 private:
  struct Inbox {
    int missing = 0;
    Variable total;
  };

  void compute_dependencies(Node* root) {
    inboxes_[root].missing = 1;
    for (std::vector<Node*> unvisited{root}; !unvisited.empty();) {
      const Node* node = unvisited.back();
      unvisited.pop_back();
      for (const Edge& edge : node->next_edges) {
        if (edge.function && inboxes_[edge.function.get()].missing++ == 0) {
          unvisited.push_back(edge.function.get());
        }
      }
    }
  }

  void evaluate_function(Node& node, bool keep_graph) {
    const Variable grad = std::move(inboxes_[&node].total);
    const variable_list outputs = node.apply(grad);
    if (!keep_graph) {
      node.release_variables();
    }
    for (size_t index = 0; index < node.next_edges.size(); ++index) {
      if (node.should_compute_output(index)) {
        send(node.next_edges[index], outputs[index]);
      }
    }
  }

  // Formulas ignore broadcasting and type promotion; both are undone here.
  void send(const Edge& edge, const Variable& gradient) {
    const Variable summed = at::sum_to(gradient, edge.sizes);
    const Variable fitted = summed.to(edge.options);
    Inbox& inbox = inboxes_[edge.function.get()];
    inbox.total = inbox.total.defined() ? at::add(inbox.total, fitted) : fitted;
    if (--inbox.missing == 0) {
      ready_.push_back(edge.function.get());
    }
  }

  std::unordered_map<Node*, Inbox> inboxes_;
  std::vector<Node*> ready_;
};

} // namespace
} // namespace torch::autograd

namespace at {

void Tensor::backward(const Tensor& gradient, bool retain_graph) const {
  const recorder::EngineScope scope("backward");
  const torch::autograd::Edge root = torch::autograd::impl::gradient_edge(*this);
  TORCH_CHECK(root.function, "this tensor does not require grad and does not have a grad_fn");
  TORCH_CHECK(gradient.defined() || numel() == 1, "grad can be implicitly created only for scalar outputs");
  const Tensor seed = gradient.defined() ? gradient : at::ones(sizes(), options());
  TORCH_CHECK(
      seed.sizes() == sizes(), "the gradient has shape ", seed.sizes(), " but the tensor has shape ",
      sizes());
  torch::autograd::Engine engine;
  engine.execute(root, seed, retain_graph);
  scope.finished();
}

} // namespace at
