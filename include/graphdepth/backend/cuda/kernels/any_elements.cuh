#pragma once

#include <cstdint>
#include <type_traits>

#include "graphdepth/backend/cuda/kernels/formats.cuh"

namespace graphdepth::cuda {

/// A view's elements one at a time, as float if they are floating and else as int64, so that two kernels serve every
/// type.
template <class Wide>
struct AnyElements {
  void* data;
  DType type;

  /// An absent view gives null `data`.
  AnyElements(const View& view) : data(view.data()), type(view ? view.dtype() : DType::float32) {}

  __device__ Wide operator[](Index at) const {
    if constexpr (std::is_same_v<Wide, float>) {
      return Untyped<1>{type}.load_one(data, at);
    } else {
      if (type == DType::int64) return static_cast<const std::int64_t*>(data)[at];
      return type == DType::int32 ? static_cast<const std::int32_t*>(data)[at]
                                  : static_cast<const std::uint8_t*>(data)[at];
    }
  }

  /// Integers wrap around.
  __device__ void store(Index at, Wide value) const {
    if constexpr (std::is_same_v<Wide, float>) {
      Untyped<1>{type}.store(data, at, {{value}});
    } else if (type == DType::int64) {
      static_cast<std::int64_t*>(data)[at] = value;
    } else if (type == DType::int32) {
      static_cast<std::int32_t*>(data)[at] = std::int32_t(value);
    } else {
      static_cast<std::uint8_t*>(data)[at] = std::uint8_t(value);
    }
  }
};

}  // namespace graphdepth::cuda
