#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include "graphdepth/tensor/tensor.hpp"

namespace graphdepth {

/// While one lives, operations on this thread record nothing and keep nothing for a backward pass.
class NoGradient {
  detail::ScopedValue<bool> recording_{detail::thread_state.records_gradients, false};
};

/// Whether an operation on `x` would record its gradient now.
inline bool needs_gradient(const AnyTensor& x) {
  return detail::takes_gradient(x.node()) && detail::thread_state.records_gradients;
}

/// Where a gradient function puts the gradients of its operation's inputs, which are numbered as given to `record`.
class Gradients {
 public:
  Gradients(const detail::Node& node, detail::BackwardPass& pass) : inputs_(node.links->inputs), pass_(pass) {}

  bool wants(std::size_t input) const { return inputs_.at(input) != nullptr; }

  /// Does nothing for an input that wants none.
  [[gnu::noinline]] void add(std::size_t input, const View& gradient) {
    if (wants(input)) pass_.add(inputs_[input], gradient);
  }
  void add(std::size_t input, const AnyTensor& gradient) { add(input, gradient.view()); }

  /// Takes out the input's gradient so far, if a kernel may add to it in place; `add` then puts it back.
  View take(std::size_t input) { return pass_.take(*inputs_.at(input)); }

 private:
  const std::vector<std::shared_ptr<detail::Node>>& inputs_;
  detail::BackwardPass& pass_;
};

namespace detail {

[[gnu::noinline]] inline AnyTensor link(const View& y, std::span<const AnyTensor> inputs, Node::Backward backward) {
  if (std::none_of(inputs.begin(), inputs.end(), needs_gradient)) return AnyTensor(y);
  auto node = make_node(y);
  node->is_leaf = false;
  node->links = std::make_unique<Node::Links>();
  node->links->backward = std::move(backward);
  for (const AnyTensor& input : inputs) {
    const auto& from = node->links->inputs.emplace_back(takes_gradient(input.node()) ? input.node() : nullptr);
    if (!from || from->is_leaf) continue;
    require(input.view().storage()->version < from->recorded_version, "a result of shape ", input.shape(),
            " was overwritten in place, so its gradient would be wrong; detach() it or use where or concat");
  }
  return AnyTensor(y, std::move(node));
}

}  // namespace detail

/// Gives `y` a gradient function of your own, in place of any it has. `backward` captures what it needs by value and
/// is either `(const X& dy) -> tensor`, for the first input, or `(const X& dy, Gradients&)`.
template <TensorLike X, class Backward>
X record(const X& y, std::span<const AnyTensor> inputs, Backward backward) {
  auto call = [function = std::move(backward)](const View& dy, const detail::Node& node, detail::BackwardPass& pass) {
    Gradients gradients(node, pass);
    if constexpr (std::is_invocable_v<const Backward&, const X&, Gradients&>) {
      function(X(dy), gradients);
    } else {
      require(node.links->inputs.size() == 1, "record: a function of several inputs must take (dy, Gradients&)");
      gradients.add(0, function(X(dy)));
    }
  };
  return X(detail::link(y.view(), inputs, std::move(call)));
}

template <TensorLike X, class Backward>
X record(const X& y, std::initializer_list<AnyTensor> inputs, Backward backward) {
  return record(y, std::span<const AnyTensor>(inputs), std::move(backward));
}

}  // namespace graphdepth
