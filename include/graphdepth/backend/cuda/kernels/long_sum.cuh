#pragma once

#include "graphdepth/backend/cuda/kernels/formats.cuh"

namespace graphdepth::cuda {

/// A float32 sum that carries into float64 every so often, so its error does not grow with a hub's degree.
template <int Lanes>
class LongSum {
 public:
  __device__ void add(const Pack<float, Lanes>& terms, float weight = 1) {
    for (int i = 0; i < Lanes; ++i) recent_[i] += weight * terms[i];
    if (++count_ % run_length != 0) return;
    for (int i = 0; i < Lanes; ++i) carried_[i] += recent_[i];
    recent_ = {};
  }

  __device__ int count() const { return count_; }

  __device__ Pack<float, Lanes> total() const {
    Pack<float, Lanes> sums = recent_;
    if (count_ < run_length) return sums;
    for (int i = 0; i < Lanes; ++i) sums[i] = float(carried_[i] + sums[i]);
    return sums;
  }

 private:
  static constexpr int run_length = 128;
  Pack<float, Lanes> recent_{};
  double carried_[Lanes] = {};
  int count_ = 0;
};

}  // namespace graphdepth::cuda
