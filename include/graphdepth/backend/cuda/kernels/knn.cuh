#pragma once

#include <cmath>

#include "graphdepth/backend/cuda/kernels/dot_products.cuh"

namespace graphdepth::cuda {

/// A distance above a pixel's index. Distances are not negative, so these order as the lists must.
using Candidate = unsigned long long;
inline constexpr Candidate no_candidate = ~Candidate{0};
__device__ inline int pixel_of(Candidate candidate) { return int(unsigned(candidate)); }

/// The k nearest candidates so far, in order, spread over the registers of a warp.
class TopK {
 public:
  __device__ explicit TopK(int k) : k_(k) {}

  /// NaN until the list is full.
  __device__ float worst_distance() const { return from_bits<float>(unsigned(worst_ >> 32)); }

  __device__ Candidate worst() const { return worst_; }

  /// Each thread of the warp brings a lower bound. Those that could enter are measured by the whole warp.
  template <class Measure>
  __device__ void consider(Candidate bound, Measure measure) {
    for (unsigned pending = 0; (pending = __ballot_sync(whole_warp, bound < worst_)) != 0;) {
      const int owner = __ffs(int(pending)) - 1;
      const Candidate measured = measure(__shfl_sync(whole_warp, pixel_of(bound), owner));
      if (measured < worst_) insert(measured);
      if (warp_lane() == owner) bound = no_candidate;
    }
  }

  __device__ void write(int* list, int first_pixel) const {
    if (warp_lane() < k_) list[warp_lane()] = first_pixel + pixel_of(near_);
    if (warp_threads + warp_lane() < k_) list[warp_threads + warp_lane()] = first_pixel + pixel_of(far_);
  }

 private:
  __device__ void insert(Candidate candidate) {
    const int before = (warp_lane() + warp_threads - 1) % warp_threads;
    const auto shift = [&](Candidate& held, Candidate previous) {
      if (held > candidate) held = previous > candidate ? previous : candidate;
    };
    const Candidate near_before = __shfl_sync(whole_warp, near_, before);
    shift(near_, warp_lane() == 0 ? 0 : near_before);
    if (k_ > warp_threads) {
      const Candidate far_before = __shfl_sync(whole_warp, far_, before);
      shift(far_, warp_lane() == 0 ? near_before : far_before);
    }
    worst_ = __shfl_sync(whole_warp, k_ > warp_threads ? far_ : near_, (k_ - 1) % warp_threads);
  }

  static_assert(op::NearestNeighbours::max_k <= Index{2} * warp_threads);
  int k_;
  Candidate near_ = no_candidate, far_ = no_candidate, worst_ = no_candidate;
};

/// A warp walks away from its pixel in both directions, and stops where position alone rules the rest out.
struct KeepNearest {
  static constexpr int loads_in_flight = 4, half_warp = warp_threads / 2;
  const void* x;
  const float *products, *lengths;
  int *offsets, *neighbours;
  int first_image, first_query, queries, pixels, width, channels, k;
  float feature_weight, position_weight, error_bound;

  template <class Format>
  __device__ void operator()(Format format, int row) const {
    const int first_pixel = (first_image + row / queries) * pixels;
    const int query = first_query + row % queries;
    const int node = first_pixel + query;
    const auto lower_bound = [&](int other) {
      const float both = lengths[node] + lengths[first_pixel + other];
      const float squared = both * (1 - error_bound) - 2 * products[row * pixels + other];
      return candidate(query, other, squared > 0 && is_finite(squared) ? squared : 0);
    };
    const auto measure = [&](int other) {
      const auto squared_difference = [](float a, float b) { return (a - b) * (a - b); };
      return candidate(query, other,
                       warp_sum_of_pairs(format, x, node, x, first_pixel + other, channels, squared_difference));
    };

    const int direction = warp_lane() < half_warp ? 1 : -1;
    TopK top_k(k);
    for (int apart = 1; apart <= query || query + apart < pixels; apart += loads_in_flight * half_warp) {
      const int lines_apart = apart / width;
      if (position_weight * float(lines_apart) > top_k.worst_distance()) break;
      Pack<Candidate, loads_in_flight> bounds;
#pragma unroll
      for (int i = 0; i < loads_in_flight; ++i) {
        const int other = query + direction * (apart + i * half_warp + warp_lane() % half_warp);
        const bool inside = other >= 0 && other < pixels;
        const Candidate bound = lower_bound(inside ? other : query);
        bounds[i] = inside ? bound : no_candidate;
      }
#pragma unroll
      for (const Candidate bound : bounds.lane) top_k.consider(bound, measure);
    }
    const int start = node * k;
    top_k.write(neighbours + start, first_pixel);
    if (warp_lane() == 0) offsets[node + 1] = start + k;
    if (warp_lane() == 0 && node == 0) offsets[0] = 0;
  }

  __device__ Candidate candidate(int query, int other, float squared) const {
    const int down = other / width - query / width;
    const auto right = float(other - query - down * width);
    const float apart = sqrtf(fmaf(right, right, float(down) * float(down)));
    const float distance = fmaf(feature_weight, sqrtf(squared), position_weight * apart);
    return Candidate{from_bits<unsigned>(is_nan(distance) ? INFINITY : distance)} << 32 | unsigned(other);
  }
};

void keep_nearest(Queue& queue, const op::NearestNeighbours& call, const PixelPairs& pairs) {
  const View& products = pairs.products;
  warp_each(queue, Packing::of({call.x}), products.rows(),
            KeepNearest{call.x.data(), products.data<float>(), pairs.lengths.data<float>(), call.offsets.data<int>(),
                        call.neighbours.data<int>(), int(pairs.first_image), int(pairs.first_query),
                        int(products.dim(1)), int(products.dim(2)), int(call.x.dim(2)), int(call.x.dim(3)), int(call.k),
                        float(call.feature_weight), float(call.position_weight), pairs.error_bound});
}

}  // namespace graphdepth::cuda
