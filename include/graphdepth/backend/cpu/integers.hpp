#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "graphdepth/backend/cpu/copy.hpp"
#include "graphdepth/backend/kernels/integers.hpp"

// Comparisons, and arithmetic and reductions of integers. They wait for memory, so one instruction set serves.
namespace graphdepth::cpu {

using PairRun = void (*)(void* y, const void* a, const void* b, Index length);

template <class T, auto function>
void pair_run(void* __restrict y, const void* __restrict a, const void* __restrict b, Index length) {
  const auto* const left = static_cast<const T*>(a);
  const auto* const right = static_cast<const T*>(b);
  for (Index i = 0; i < length; ++i) {
    if constexpr (std::is_same_v<decltype(function), Comparison>) {
      static_cast<std::uint8_t*>(y)[i] = kernels::compare(function, left[i], right[i]);
    } else {
      static_cast<T*>(y)[i] = kernels::apply(function, left[i], right[i]);
    }
  }
}

/// The loop of `function`, an enumerator that is at most `last`.
template <class T, auto last>
PairRun pair_run_of(decltype(last) function) {
  if constexpr (std::to_underlying(last) > 0) {
    if (function != last) return pair_run_of<T, decltype(last)(std::to_underlying(last) - 1)>(function);
  }
  return pair_run<T, last>;
}

/// Calls `visitor` with a zero of the integer type that holds `type`'s values.
template <class Visitor>
auto with_integer_type(DType type, const Visitor& visitor) {
  if (type == DType::int64) return visitor(std::int64_t{});
  if (type == DType::int32) return visitor(std::int32_t{});
  require(!is_floating(type), "the CPU does not compute in ", type, "; use float32");
  return visitor(std::uint8_t{});
}

/// An input that has gaps or repeats is packed piece by piece, so that `run` needs only one loop.
inline void for_each_pair(const View& a, const View& b, const View& y, PairRun run) {
  constexpr Index piece = 512;
  const StridedWalk walk({&y, &a, &b});
  const Index size = size_of(a.dtype());
  const Index result_size = size_of(y.dtype());
  const CopyRun pack = direct_copy(a.dtype(), a.dtype());
  const std::array<std::byte*, 3> data{y.data<std::byte>(), a.data<std::byte>(), b.data<std::byte>()};
  walk.for_each_block([&](const StridedWalk::Offsets& at, Index length, Index rows) {
    std::int64_t packed[3][piece];
    const Index width = walk.strides()[1] == 1 && walk.strides()[2] == 1 ? length : piece;
    for (Index row = 0; row < rows; ++row) {
      for (Index start = 0; start < length; start += width) {
        const Index count = std::min(width, length - start);
        const auto input = [&](std::size_t i) -> const void* {
          const Index step = walk.strides()[i];
          const std::byte* const from = data[i] + (at[i] + row * walk.row_strides()[i] + start * step) * size;
          if (step == 1) return from;
          if (step != 0 || start == 0) pack(packed[i], 1, from, step, count);
          return packed[i];
        };
        run(data[0] + (at[0] + row * walk.row_strides()[0] + start) * result_size, input(1), input(2), count);
      }
    }
  });
}

inline void compute(const op::Compare& call) {
  const auto loop = [&]<class T>(T) { return pair_run_of<T, Comparison::less_equal>(call.comparison); };
  const DType type = call.a.dtype();
  for_each_pair(call.a, call.b, call.y,
                type == DType::float32   ? loop(float{})
                : type == DType::float64 ? loop(double{})
                                         : with_integer_type(type, loop));
}

inline void compute(const op::IntegerElementwise& call) {
  const auto loop = [&]<class T>(T) { return pair_run_of<T, IntegerOp::minimum>(call.function); };
  for_each_pair(call.a, call.b, call.y, with_integer_type(call.a.dtype(), loop));
}

template <class T, Reduction reduction>
void reduce_integers(const T* __restrict x, Index count, Index inner, std::int64_t* __restrict y) {
  constexpr IntegerOp step = kernels::step_of(reduction);
  std::int64_t total = kernels::integer_identity(reduction);
  if (inner == 1) {
    for (Index i = 0; i < count; ++i) total = kernels::apply<std::int64_t>(step, total, x[i]);
    *y = total;
    return;
  }
  std::fill_n(y, inner, total);
  for (Index i = 0; i < count; ++i, x += inner) {
    for (Index j = 0; j < inner; ++j) y[j] = kernels::apply<std::int64_t>(step, y[j], x[j]);
  }
}

inline void compute(const op::IntegerReduce& call) {
  const Index count = call.x.dim(1);
  const Index inner = call.x.dim(2);
  auto* const y = call.y.data<std::int64_t>();
  with_integer_type(call.x.dtype(), [&]<class T>(T) {
    const auto reduce = call.reduction == Reduction::sum   ? reduce_integers<T, Reduction::sum>
                        : call.reduction == Reduction::max ? reduce_integers<T, Reduction::max>
                                                           : reduce_integers<T, Reduction::min>;
    parallel_for(call.x.dim(0), count * inner, [=, x = call.x.data<T>()](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) reduce(x + i * count * inner, count, inner, y + i * inner);
    });
  });
}

}  // namespace graphdepth::cpu
