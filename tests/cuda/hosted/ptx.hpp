#pragma once

// What kernels/ptx.cuh gives nvcc, written from the PTX manual's layouts.
#include <array>
#include <cmath>
#include <cstring>

#include "cuda/hosted/intrinsics.hpp"
#include "graphdepth/backend/cuda/kernels/formats.cuh"

namespace graphdepth::cuda::ptx {

using hosted::cp_async;
using hosted::cp_async_commit;
using hosted::dynamic_shared_memory;
using hosted::wait_for_previous_kernel;

template <int Pending>
void cp_async_wait() {
  hosted::cp_async_wait(Pending);
}

inline void prefetch_l2(const void* /*global*/) {}
inline float exp2(float x) { return x < -126 ? 0 : std::exp2(x); }

/// Thread 8m + r points to row r of matrix m. Thread t gets row t / 4 of each, at columns 2 (t % 4) and the next.
inline Words<16> load_matrices(const void* row, bool transposed) {
  const auto& rows = hosted::meet_warp(std::bit_cast<std::uint64_t>(row));
  const unsigned lane = threadIdx.x % 32;
  std::array<std::uint16_t, 8> elements{};
  for (unsigned i = 0; i < elements.size(); ++i) {
    const unsigned down = lane / 4;
    const unsigned across = lane % 4 * 2 + i % 2;
    const auto* from = std::bit_cast<const std::uint16_t*>(rows[i / 2 * 8 + (transposed ? across : down)]);
    elements[i] = from[transposed ? down : across];
  }
  return std::bit_cast<Words<16>>(elements);
}
inline Words<16> ldmatrix(const void* row) { return load_matrices(row, false); }
inline Words<16> ldmatrix_trans(const void* row) { return load_matrices(row, true); }

template <class T>
struct MmaOperands {
  std::array<T, 8> a;
  std::array<T, 4> b;
  float* c;
  bool done = false;

  /// "Matrix fragments for mma.m16n8k16 with floating point type".
  static void multiply(const std::array<MmaOperands*, 32>& warp) {
    float left[16][16];
    float right[16][8];
    for (int lane = 0; lane < 32; ++lane) {
      const int group = lane / 4;
      const int pair = lane % 4 * 2;
      for (int i = 0; i < 8; ++i)
        left[i < 2 || (4 <= i && i < 6) ? group : group + 8][pair + (i & 1) + (i < 4 ? 0 : 8)] = warp[lane]->a[i];
      for (int i = 0; i < 4; ++i) right[pair + (i & 1) + (i < 2 ? 0 : 8)][group] = warp[lane]->b[i];
    }
    float product[16][8] = {};
    for (int row = 0; row < 16; ++row) {
      for (int k = 0; k < 16; ++k) {
        for (int column = 0; column < 8; ++column) product[row][column] += left[row][k] * right[k][column];
      }
    }
    for (int lane = 0; lane < 32; ++lane) {
      for (int i = 0; i < 4; ++i) warp[lane]->c[i] += product[lane / 4 + (i < 2 ? 0 : 8)][lane % 4 * 2 + (i & 1)];
      warp[lane]->done = true;
    }
  }
};

/// The first thread to go on computes for the whole warp, whose operands are still on their stacks.
template <class T>
void mma(float* c, const Words<16>& a, const std::uint32_t* b) {
  MmaOperands<T> own{std::bit_cast<std::array<T, 8>>(a), std::bit_cast<std::array<T, 4>>(std::array{b[0], b[1]}), c};
  const auto& warp = hosted::meet_warp(std::bit_cast<std::uint64_t>(&own));
  if (!own.done) MmaOperands<T>::multiply(std::bit_cast<std::array<MmaOperands<T>*, 32>>(warp));
}

}  // namespace graphdepth::cuda::ptx
