#pragma once

#include <array>

#include "graphdepth/core/view.hpp"

/// The calls of the back-end interface, as data, so that a forward pass can be recorded and rewritten.
///
/// The tensor layer has checked shapes and types, and calls nothing whose first output is empty. Unless a call says
/// otherwise its operands are contiguous (though aligned only to their element), hold one floating type and do not
/// overlap; all arithmetic is done in the accumulator type, `acc_type(type)`. Maps are [batch, height, width,
/// channels].
namespace graphdepth::op {

/// What a call reads and writes. Absent views and null entries stand for nothing.
struct Operands {
  std::array<const View*, 8> inputs;
  std::array<const View*, 4> outputs;
};

}  // namespace graphdepth::op
