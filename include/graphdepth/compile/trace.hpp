#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "graphdepth/tensor/launch.hpp"

namespace graphdepth::detail {

[[gnu::noinline]] inline op::Operands operands_of(const TracedCall& call) {
  return std::visit([](const auto& typed) { return typed.operands(); }, call);
}

/// A forward pass as a flat list of back-end calls. Whatever did not depend on the input has been computed already.
struct Trace {
  std::vector<TracedCall> calls;
  std::vector<View> results;

  /// Where one storage is used. A result counts as read after the last call.
  struct Life {
    std::size_t first = 0, last = 0;
    int reads = 0;
  };
  using Lives = std::map<Storage*, Life>;

  [[gnu::noinline]] Lives lives() const {
    Lives found;
    const auto note = [&](const View* view, std::size_t position, int reads) {
      if (view == nullptr || !*view) return;
      Life& life = found.try_emplace(view->storage().get(), Life{position}).first->second;
      life.last = position;
      life.reads += reads;
    };
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const op::Operands operands = operands_of(calls[i]);
      for (const View* input : operands.inputs) note(input, i, 1);
      for (const View* output : operands.outputs) note(output, i, 0);
    }
    for (const View& result : results) note(&result, calls.size(), 1);
    return found;
  }
};

/// Whether a view is all of its storage, in order.
[[gnu::noinline]] inline bool is_whole(const View& view) {
  return view.is_contiguous() && view.bytes() == view.storage()->bytes;
}

}  // namespace graphdepth::detail
