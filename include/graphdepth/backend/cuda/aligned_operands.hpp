#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <vector>

#include "graphdepth/backend/cuda/kernels.hpp"

namespace graphdepth::cuda {

/// What tensor-core kernels need every operand to start on, cuDNN's and ours alike.
inline constexpr Index operand_alignment = 16;

inline View packed_copy(Queue& queue, const View& view) {
  View copy = View::allocate(view.device(), view.dtype(), view.shape());
  run(queue, op::Copy{view, copy});
  return copy;
}

/// Calls `work` with each operand that is not aligned replaced by a copy.
inline void with_aligned(Queue& queue, std::initializer_list<View*> inputs, std::initializer_list<View*> outputs,
                         const std::function<void()>& work) {
  const auto misaligned = [](const View* view) {
    return reinterpret_cast<std::uintptr_t>(view->data()) % operand_alignment != 0;
  };
  std::vector<op::Copy> results;
  for (View* output : outputs) {
    if (misaligned(output)) *output = results.emplace_back(packed_copy(queue, *output), *output).x;
  }
  for (View* input : inputs) {
    if (misaligned(input)) *input = packed_copy(queue, *input);
  }
  work();
  for (const op::Copy& result : results) run(queue, result);
}

}  // namespace graphdepth::cuda
