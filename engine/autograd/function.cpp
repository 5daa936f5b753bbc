#include <autograd/function.h>

namespace torch::autograd {

// Left to its members, a long chain of nodes would destroy itself recursively and overflow the stack.
Node::~Node() {
  edge_list pending = std::move(next_edges);
  while (!pending.empty()) {
    const std::shared_ptr<Node> node = std::move(pending.back().function);
    pending.pop_back();
    if (node.use_count() == 1) {
      std::move(node->next_edges.begin(), node->next_edges.end(), std::back_inserter(pending));
      node->next_edges.clear();
    }
  }
}

} // namespace torch::autograd
