#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "graphdepth/tensor/launch.hpp"

/// The autograd tape of a forward pass, and the backward pass along it.
namespace graphdepth::detail {

class BackwardPass;

/// One result that has a gradient: a leaf, which accumulates it, or the result of an operation, which hands it on.
struct Node {
  using Backward = std::function<void(const View& gradient, const Node& node, BackwardPass& pass)>;
  struct Links {
    std::vector<std::shared_ptr<Node>> inputs;  ///< Null for those that need no gradient.
    Backward backward;
  };

  Shape shape;
  DType type;
  bool is_leaf = true;
  bool is_frozen = false;  ///< A leaf that collects no gradient for now.
  std::uint64_t recorded_version = next_version();
  std::unique_ptr<Links> links;  ///< Gone once `backward` has used them.
  View gradient;

  explicit Node(const View& result) : shape(result.shape()), type(result.dtype()) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  /// The outermost destructor frees a whole chain in a loop, since recursing down a long one overflows the stack.
  [[gnu::noinline]] ~Node() {
    thread_local std::vector<std::unique_ptr<Links>>* pending_delete = nullptr;
    if (pending_delete != nullptr) {
      pending_delete->push_back(std::move(links));
      return;
    }
    std::vector<std::unique_ptr<Links>> queue;
    const ScopedValue draining(pending_delete, &queue);
    for (links.reset(); !queue.empty();) {
      const std::unique_ptr<Links> next = std::move(queue.back());
      queue.pop_back();
    }
  }
};

[[gnu::noinline]] inline std::shared_ptr<Node> make_node(const View& result) {
  require(is_floating(result.dtype()), "only floating tensors have gradients, not ", result.dtype());
  return std::make_shared<Node>(result);
}

inline bool takes_gradient(const std::shared_ptr<Node>& node) { return node && !node->is_frozen; }

inline bool may_overwrite(const View& view) { return view.is_sole_owner() && view.is_contiguous(); }

/// total += term, in whichever of their buffers nobody else sees.
[[gnu::noinline]] inline void accumulate(View& total, View term) {
  if (total) {
    const View sum = may_overwrite(total) ? total : may_overwrite(term) ? term : output_like(term);
    launch(op::Elementwise{.function = ElementwiseOp::add, .a = total, .b = term, .y = sum});
    term = sum;
  }
  total = std::move(term);
}

class BackwardPass {
 public:
  [[gnu::noinline]] void add(const std::shared_ptr<Node>& node, View gradient) {
    require(gradient.shape() == node->shape && gradient.dtype() == node->type, "backward: a ", node->type,
            " tensor of shape ", node->shape, " got a ", gradient.dtype(), " gradient of shape ", gradient.shape());
    check_unchanged(gradient);
    Pending& pending = pending_[node->recorded_version];
    pending.node = node;
    accumulate(pending.gradient, std::move(gradient));
  }

  /// Hands over the node's gradient so far if it may be added to in place; else an absent view.
  [[gnu::noinline]] View take(const Node& node) {
    const auto found = pending_.find(node.recorded_version);
    if (found == pending_.end() || !may_overwrite(found->second.gradient)) return {};
    View gradient = std::move(found->second.gradient);
    pending_.erase(found);
    return gradient;
  }

  /// Latest first, so that a node has all of its gradient when it is reached.
  void run() {
    std::vector<Pending> inputs;
    while (!pending_.empty()) {
      Pending next = std::move(pending_.extract(pending_.begin()).mapped());
      if (next.node->is_leaf) {
        if (!next.node->is_frozen) inputs.push_back(std::move(next));
        continue;
      }
      require(next.node->links != nullptr, "backward: an earlier backward() released this part of the tape; ",
              "add the losses up first, or run the forward pass again");
      const ScopedValue versioned(thread_state.backward_version, next.node->recorded_version);
      next.node->links->backward(next.gradient, *next.node, *this);
      next.node->links.reset();
    }
    // Last, so that a pass that fails leaves every input's gradient as it was.
    for (auto& [node, gradient] : inputs) {
      accumulate(node->gradient, std::move(gradient));
      if (!may_overwrite(node->gradient)) node->gradient = copied(node->gradient, node->type);
    }
  }

 private:
  struct Pending {
    std::shared_ptr<Node> node;
    View gradient;
  };
  std::map<std::uint64_t, Pending, std::greater<>> pending_;
};

inline void backward(const std::shared_ptr<Node>& root, View seed) {
  require(root != nullptr, "backward: this tensor depends on no unfrozen parameter or with_gradient() input, ",
          "or was computed under NoGradient");
  const ScopedValue recording(thread_state.records_gradients, false);
  BackwardPass pass;
  pass.add(root, std::move(seed));
  pass.run();
}

}  // namespace graphdepth::detail
