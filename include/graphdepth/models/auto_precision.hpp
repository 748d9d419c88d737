#pragma once

#include <algorithm>

#include "graphdepth/compile/precision.hpp"
#include "graphdepth/serialize/weights.hpp"

namespace graphdepth {

/// The fastest precision that keeps these weights' accuracy on a CPU. `w8a16` rounds weights that are stored in int8 no
/// further, and beats float32 from AVX2 up.
inline Precision auto_precision(const Safetensors& weights,
                                InstructionSet instructions = available_instruction_sets().back()) {
  const auto is_int8 = [&](const auto& tensor) { return detail::scale_of(weights, tensor.first) != nullptr; };
  return instructions != InstructionSet::baseline && std::ranges::any_of(weights.tensors(), is_int8)
             ? Precision::w8a16
             : Precision::float32;
}

}  // namespace graphdepth
