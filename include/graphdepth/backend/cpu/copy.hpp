#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "graphdepth/backend/cpu/strided.hpp"
#include "graphdepth/backend/kernels/convert.hpp"
#include "graphdepth/core/operations.hpp"

namespace graphdepth::cpu {

using CopyRun = void (*)(void* to, Index to_stride, const void* from, Index from_stride, Index length);

template <class To, class From>
void copy_run(void* to, Index to_stride, const void* from, Index from_stride, Index length) {
  if (std::is_same_v<To, From> && to_stride == 1 && from_stride == 1) {
    std::memmove(to, from, static_cast<std::size_t>(length) * sizeof(To));
    return;
  }
  for (Index i = 0; i < length; ++i) {
    static_cast<To*>(to)[i * to_stride] = kernels::convert<To>(static_cast<const From*>(from)[i * from_stride]);
  }
}

inline void copy(const op::Copy& call) {
  const StridedWalk walk({&call.y, &call.x});
  const Index to_stride = walk.strides()[0];
  const Index from_stride = walk.strides()[1];
  auto* const to = call.y.data<std::byte>();
  const auto* const from = call.x.data<std::byte>();
  const Index to_size = size_of(call.y.dtype());
  const Index from_size = size_of(call.x.dtype());

  if (call.x.dtype() == call.y.dtype()) {
    const CopyRun same = with_element_type(call.x.dtype(), []<class T>(T) -> CopyRun { return copy_run<T, T>; });
    walk.for_each_run([&](const StridedWalk::Offsets& at, Index length) {
      same(to + at[0] * to_size, to_stride, from + at[1] * from_size, from_stride, length);
    });
    return;
  }
  // Going through double takes two loops a type, not one for each pair of types.
  const CopyRun read = with_element_type(call.x.dtype(), []<class T>(T) -> CopyRun { return copy_run<double, T>; });
  const CopyRun write = with_element_type(call.y.dtype(), []<class T>(T) -> CopyRun { return copy_run<T, double>; });
  walk.for_each_run([&](const StridedWalk::Offsets& at, Index length) {
    constexpr Index block = 256;
    std::array<double, block> between;
    for (Index i = 0; i < length; i += block) {
      const Index count = std::min(block, length - i);
      read(between.data(), 1, from + (at[1] + i * from_stride) * from_size, from_stride, count);
      write(to + (at[0] + i * to_stride) * to_size, to_stride, between.data(), 1, count);
    }
  });
}

}  // namespace graphdepth::cpu
