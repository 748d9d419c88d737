#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "graphdepth/backend/cpu/geometry.hpp"
#include "graphdepth/backend/kernels/integers.hpp"

// Gathers, scatters and running sums along the middle axis of [outer, count, inner].
namespace graphdepth::cpu {

inline Index checked_index(Index index, Index count) {
  if (std::uint64_t(index) >= std::uint64_t(count)) [[unlikely]]
    op::refuse_index(index, count);
  return index;
}

template <Index size>
void gather_elements(const op::Gather& call) {
  const Index count = call.x.dim(1);
  const Index picks = call.y.dim(1);
  const Index inner = call.y.dim(2);
  const bool whole_rows = call.index.rank() == 1;
  const auto* const x = call.x.data<std::byte>();
  const auto* const index = call.index.data<Index>();
  auto* const y = call.y.data<std::byte>();
  parallel_for(call.y.dim(0) * picks, inner, [=](Index begin, Index end) {
    for (Index outer = begin / picks; outer * picks < end; ++outer) {
      const std::byte* const from = x + outer * count * inner * size;
      std::byte* const to = y + outer * picks * inner * size;
      const Index* const own = whole_rows ? index : index + outer * picks * inner;
      const Index last = std::min(picks, end - outer * picks);
      Index i = std::max<Index>(0, begin - outer * picks);
      if (inner == 1) {
        for (; i < last; ++i) std::memcpy(to + i * size, from + checked_index(own[i], count) * size, size);
      } else if (whole_rows) {
        const Index row = inner * size;
        for (; i < last; ++i) std::memcpy(to + i * row, from + checked_index(own[i], count) * row, row);
      } else {
        for (Index at = i * inner; at < last * inner; at += inner) {
          for (Index j = 0; j < inner; ++j)
            std::memcpy(to + (at + j) * size, from + (checked_index(own[at + j], count) * inner + j) * size, size);
        }
      }
    }
  });
}

inline void compute(const op::Gather& call) {
  switch (size_of(call.x.dtype())) {
    case 1: return gather_elements<1>(call);
    case 2: return gather_elements<2>(call);
    case 4: return gather_elements<4>(call);
    default: return gather_elements<8>(call);
  }
}

/// Calls `visitor` with a zero of `type`, which is floating or int64.
template <class Visitor>
void with_summed_type(DType type, const Visitor& visitor) {
  if (type == DType::int64) return visitor(std::int64_t{});
  if (type == DType::float64) return visitor(double{});
  require(type == DType::float32, "the CPU does not compute in ", type, "; use float32");
  visitor(float{});
}

template <class Sum, class T>
[[gnu::noinline]] void add_row(Sum* __restrict sums, const T* __restrict terms, Index length) {
  for (Index j = 0; j < length; ++j) sums[j] = kernels::wrapping_add<Sum>(sums[j], terms[j]);
}

/// No two tasks write one element: each has some of the rows of y if whole rows are picked, else some of its columns.
template <class T>
void scatter_add(const op::ScatterAdd& call) {
  const Index outer = call.y.dim(0);
  const Index count = call.y.dim(1);
  const Index inner = call.y.dim(2);
  const Index picks = call.source.dim(1);
  const bool whole_rows = call.index.rank() == 1;
  constexpr Index min_columns = 16;
  const Index parts =
      inner < min_columns
          ? 1
          : ceil_div(std::min<Index>(parts_for(outer * inner, picks + count), thread_pool().threads()), outer);
  const T* const source = call.source.data<T>();
  const T* const x = call.x.data<T>();
  T* const y = call.y.data<T>();
  const auto* const index = call.index.data<Index>();
  parallel_for(outer * parts, (picks + count) * inner, [=](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index matrix = parts == 1 ? task : task / parts;
      const Span rows = whole_rows && parts > 1 ? part_of(count, parts, task % parts) : Span{0, count};
      const Span columns = !whole_rows && parts > 1 ? part_of(inner, parts, task % parts, min_columns) : Span{0, inner};
      T* const to = y + matrix * count * inner;
      const auto start = [&](Index first, Index length) {
        x != nullptr ? std::copy_n(x + (to - y) + first, length, to + first) : std::fill_n(to + first, length, T{});
      };
      if (columns.end - columns.begin == inner) {
        start(rows.begin * inner, (rows.end - rows.begin) * inner);
      } else {
        for (Index row = 0; row < count; ++row) start(row * inner + columns.begin, columns.end - columns.begin);
      }
      const T* const from = source + matrix * picks * inner;
      const Index* const own = whole_rows ? index : index + matrix * picks * inner;
      const auto add = [](T& sum, T term) { sum = kernels::wrapping_add(sum, term); };
      if (inner == 1) {
        for (Index i = 0; i < picks; ++i) add(to[checked_index(own[i], count)], from[i]);
      } else if (whole_rows) {
        for (Index i = 0; i < picks; ++i) {
          const Index row = checked_index(own[i], count);
          if (row >= rows.begin && row < rows.end) add_row(to + row * inner, from + i * inner, inner);
        }
      } else {
        for (Index at = 0; at < picks * inner; at += inner) {
          for (Index j = columns.begin; j < columns.end; ++j)
            add(to[checked_index(own[at + j], count) * inner + j], from[at + j]);
        }
      }
    }
  });
}

inline void compute(const op::ScatterAdd& call) {
  with_summed_type(call.y.dtype(), [&]<class T>(T) { scatter_add<T>(call); });
}

/// Floats are summed in double, as PyTorch sums them.
template <class T>
void cumsum(const op::Cumsum& call) {
  using Sum = std::conditional_t<std::is_integral_v<T>, T, double>;
  constexpr Index max_columns = 256;
  const Index count = call.x.dim(1);
  const Index inner = call.x.dim(2);
  const Index groups = ceil_div(inner, max_columns);
  const T* const x = call.x.data<T>();
  T* const y = call.y.data<T>();
  parallel_for(call.x.dim(0) * groups, count * inner / groups, [=](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      if (inner == 1) {
        Sum sum = 0;
        for (Index at = task * count; at < (task + 1) * count; ++at)
          y[at] = T(sum = kernels::wrapping_add<Sum>(sum, x[at]));
        continue;
      }
      const Index column = task % groups * max_columns;
      const Index columns = std::min(max_columns, inner - column);
      Sum sums[max_columns];
      std::fill_n(sums, columns, 0);
      for (Index row = 0, at = task / groups * count * inner + column; row < count; ++row, at += inner) {
        add_row(sums, x + at, columns);
        std::copy_n(sums, columns, y + at);
      }
    }
  });
}

inline void compute(const op::Cumsum& call) {
  with_summed_type(call.y.dtype(), [&]<class T>(T) { cumsum<T>(call); });
}

}  // namespace graphdepth::cpu
