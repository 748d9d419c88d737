#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"

// Products of 16x16 matrices that are spread over the registers of a warp.
namespace graphdepth::cuda {

inline constexpr int fragment_side = 16;
/// How many 16-bit elements one `cp_async` copies.
inline constexpr int chunk_lanes = 8;

/// A thread's part of a 16-bit factor.
using Fragment = Words<16>;

/// A thread's part of a float32 result. Elements 2i and 2i + 1 are neighbours in a row.
struct Accumulator : Pack<float, 8> {
  __device__ static int row_half(int i) { return i / 2 % 2; }
  __device__ static int row(int i) { return warp_lane() / 4 + 8 * row_half(i); }
  __device__ static int column(int i) { return warp_lane() % 4 * 2 + i % 2 + 8 * (i / 4); }

  template <class T>
  __device__ void add_product(const Fragment& a, const Fragment& b) {
    ptx::mma<T>(lane, a, b.word);
    ptx::mma<T>(lane + 4, a, b.word + 2);
  }

  /// A left factor has the same layout, so a result feeds the next product without leaving the registers.
  template <class T>
  __device__ Fragment narrowed() const {
    return from_bits<Fragment>(Typed<T>::narrowed(*this));
  }
};

/// A row-major matrix in shared memory. Its chunks are swizzled, so that eight rows of a column are in different banks.
template <class T, int Columns>
struct SharedTile {
  static_assert(Columns % (8 * chunk_lanes) == 0);
  T* data;

  __device__ T* chunk(int row, int number) const { return data + (row * Columns + (number ^ (row & 7)) * chunk_lanes); }
  __device__ SharedTile from_row(int row) const { return {data + row * Columns}; }

  /// These give the 16x16 matrix at (16 `down`, 16 `across`), as either factor of a product.
  __device__ Fragment left(int down, int across) const { return ptx::ldmatrix(column_major_row(down, across)); }
  __device__ Fragment right(int down, int across) const { return ptx::ldmatrix_trans(column_major_row(down, across)); }
  __device__ Fragment right_transposed(int down, int across) const {
    const int lane = warp_lane();
    return ptx::ldmatrix(from_row(fragment_side * down).chunk(lane % 8 + lane / 16 * 8, 2 * across + lane / 8 % 2));
  }

 private:
  __device__ T* column_major_row(int down, int across) const {
    return from_row(fragment_side * down).chunk(warp_lane() % 16, 2 * across + warp_lane() / 16);
  }
};

/// Calls `visitor` with an element of a 16-bit type.
template <class Visitor>
void with_16_bit_type(DType type, const Visitor& visitor) {
  if (type == DType::float16) return visitor(Half{});
  visitor(BFloat16{});
}

}  // namespace graphdepth::cuda
