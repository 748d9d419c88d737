#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "graphdepth/backend/cpu/strided.hpp"
#include "graphdepth/backend/kernels/convert.hpp"
#include "graphdepth/ops/list.hpp"

namespace graphdepth::cpu {

inline constexpr Index copy_block = 16;  // g++ -O2 vectorises only loops whose length it knows

template <class To, class From>
[[gnu::always_inline]] inline void convert_block(To* __restrict to, const From* __restrict from) {
  for (Index i = 0; i < copy_block; ++i) to[i] = kernels::convert<To>(from[i]);
}

#ifdef __x86_64__
template <class To, class From>
[[gnu::target("avx2")]] void convert_blocks_with_avx2(To* __restrict to, const From* __restrict from, Index length) {
  using Floats = float __attribute__((vector_size(32)));
  using Halves = short __attribute__((vector_size(16)));
  constexpr bool narrows = std::is_same_v<To, Half>;
  if constexpr (narrows || std::is_same_v<From, Half>) {
    for (Index i = 0; i < length; i += 8) {
      std::conditional_t<narrows, Floats, Halves> given;
      std::conditional_t<narrows, Halves, Floats> made;
      std::memcpy(&given, from + i, sizeof given);
      if constexpr (narrows) {  // NOLINT(bugprone-branch-clone): it does not compare the instructions
        asm("vcvtps2ph $0, %1, %0" : "=x"(made) : "x"(given));
      } else {
        asm("vcvtph2ps %1, %0" : "=x"(made) : "x"(given));
      }
      std::memcpy(static_cast<void*>(to + i), &made, sizeof made);
    }
  } else {
    for (Index i = 0; i < length; i += copy_block) convert_block(to + i, from + i);
  }
}
#endif

/// Between float and another floating type, for a whole number of blocks.
template <class To, class From>
void convert_blocks(To* __restrict to, const From* __restrict from, Index length) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return convert_blocks_with_avx2(to, from, length);
#endif
  for (Index i = 0; i < length; i += copy_block) convert_block(to + i, from + i);
}

using CopyRun = void (*)(void* to, Index to_stride, const void* from, Index from_stride, Index length);

template <class To, class From>
void copy_run(void* __restrict to, Index to_stride, const void* __restrict from, Index from_stride, Index length) {
  Index i = 0;
  if constexpr (std::is_same_v<To, From>) {
    const To value = *static_cast<const To*>(from);
    for (; to_stride == 1 && from_stride == 0 && i + copy_block <= length; i += copy_block)
      std::fill_n(static_cast<To*>(to) + i, copy_block, value);
  }
  if (to_stride == 1 && from_stride == 1) {
    if constexpr (std::is_same_v<To, From>) {
      std::memcpy(to, from, static_cast<std::size_t>(length) * sizeof(To));
      return;
    } else if constexpr (Floating<To> && Floating<From>) {
      i = length / copy_block * copy_block;
      convert_blocks(static_cast<To*>(to), static_cast<const From*>(from), i);
    }
  }
  for (; i < length; ++i) {
    static_cast<To*>(to)[i * to_stride] = kernels::convert<To>(static_cast<const From*>(from)[i * from_stride]);
  }
}

/// Null for a pair of types that has no loop of its own, which spares most of the 64.
inline CopyRun direct_copy(DType to, DType from) {
  return with_element_type(to, [from]<class To>(To) {
    return with_element_type(from, []<class From>(From) -> CopyRun {
      constexpr bool has_float = std::is_same_v<To, float> || std::is_same_v<From, float>;
      constexpr bool has_double = std::is_same_v<To, double> || std::is_same_v<From, double>;
      constexpr bool has_int64 = std::is_same_v<To, std::int64_t> || std::is_same_v<From, std::int64_t>;
      constexpr int floating = int{Floating<To>} + int{Floating<From>};
      if constexpr (std::is_same_v<To, From> || has_float || (has_double && floating == 1) ||
                    (has_int64 && floating == 0)) {
        return copy_run<To, From>;
      }
      return nullptr;
    });
  });
}

inline void copy(const op::Copy& call) {
  const StridedWalk walk({&call.y, &call.x});
  const Index to_stride = walk.strides()[0];
  const Index from_stride = walk.strides()[1];
  const Index to_size = size_of(call.y.dtype());
  const Index from_size = size_of(call.x.dtype());
  const CopyRun direct = direct_copy(call.y.dtype(), call.x.dtype());
  const DType between = is_floating(call.x.dtype()) || is_floating(call.y.dtype()) ? DType::float32 : DType::int64;
  const CopyRun read = direct_copy(between, call.x.dtype());
  const CopyRun write = direct_copy(call.y.dtype(), between);
  auto* const target = call.y.data<std::byte>();
  const auto* const source = call.x.data<std::byte>();
  walk.for_each_block([&](const StridedWalk::Offsets& at, Index length, Index rows) {
    constexpr Index block = 256;
    // A transposition goes down all the rows of a block, whose source then stays in the cache.
    const Index width = direct != nullptr && from_stride <= 1 ? length : block;
    for (Index i = 0; i < length; i += width) {
      const Index count = std::min(width, length - i);
      for (Index row = 0; row < rows; ++row) {
        std::byte* const to = target + (at[0] + row * walk.row_strides()[0] + i * to_stride) * to_size;
        const std::byte* const from = source + (at[1] + row * walk.row_strides()[1] + i * from_stride) * from_size;
        if (direct != nullptr) {
          direct(to, to_stride, from, from_stride, count);
        } else {
          std::array<double, block> values;
          read(values.data(), 1, from, from_stride, count);
          write(to, to_stride, values.data(), 1, count);
        }
      }
    }
  });
}

}  // namespace graphdepth::cpu
