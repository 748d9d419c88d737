#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graphdepth/nn/module.hpp"

namespace graphdepth::detail {

/// For each input under `root`, the first operation that used it, which is the last that a backward pass reaches.
inline std::unordered_map<const Node*, Node*> first_uses(Node& root) {
  std::unordered_map<const Node*, Node*> first;
  std::unordered_set<const Node*> seen;
  for (std::vector<Node*> stack{&root}; !stack.empty();) {
    Node* const user = stack.back();
    stack.pop_back();
    if (!user->links) continue;
    for (const auto& input : user->links->inputs) {
      if (input && input->is_leaf) {
        Node*& earliest = first[input.get()];
        if (earliest == nullptr || user->recorded_version < earliest->recorded_version) earliest = user;
      } else if (input && seen.insert(input.get()).second) {
        stack.push_back(input.get());
      }
    }
  }
  return first;
}

/// Makes the backward pass from `loss` hand each parameter's gradient to `take`, with the parameter's number, as soon
/// as it is complete, in place of collecting it at the end.
inline void take_gradients_early(const AnyTensor& loss, const std::vector<Parameter>& parameters,
                                 const std::function<void(std::size_t, const View&)>& take) {
  if (!loss.tracks_gradient()) return;
  const auto first = first_uses(*loss.node());
  for (std::size_t number = 0; number < parameters.size(); ++number) {
    const AnyTensor& value = parameters[number].value;
    const auto found = first.find(value.node().get());
    if (found == first.end()) continue;
    Node::Backward& backward = found->second->links->backward;
    backward = [=, inner = std::move(backward)](const View& dy, const Node& node, BackwardPass& pass) {
      inner(dy, node, pass);
      View gradient = pass.take(*value.node());
      if (!gradient) {  // `take` refuses a gradient that is aliased; adding zeros makes a private copy.
        pass.add(value.node(), zeros_like(value.view(), value.shape()));
        gradient = pass.take(*value.node());
      }
      take(number, gradient);
    };
  }
}

}  // namespace graphdepth::detail
