#pragma once

#include <cmath>

#include "graphdepth/backend/cuda/kernels/knn.cuh"

namespace graphdepth::cuda {

/// A brute-force search with a warp for each query. A list longer than a `TopK` takes several passes.
struct NearestPoints {
  const float *points, *queries;  ///< [dims, count], so that a warp's loads coalesce, and [queries, dims]
  int *offsets, *neighbours;
  int count, dims, k, first_entry, first_point;
  bool skips_self;
  float squared_radius;  ///< Negative for none.

  __device__ void operator()(SingleFloats /*format*/, int query) const {
    constexpr int per_pass = int(op::NearestNeighbours::max_k);
    Candidate listed = 0;
    for (int done = 0; done < k; done += per_pass) {
      TopK top_k(k - done < per_pass ? k - done : per_pass);
      for (int first = 0; first < count; first += warp_threads) {
        const Candidate found = candidate(query, first + warp_lane());
        const Candidate own = done == 0 || found > listed ? found : no_candidate;
        top_k.consider(own, [&](int point) { return __shfl_sync(whole_warp, own, point - first); });
      }
      top_k.write(neighbours + (query * k + done), first_point);
      listed = top_k.worst();
    }
    if (warp_lane() == 0) offsets[query + 1] = first_entry + (query + 1) * k;
    if (warp_lane() == 0 && query == 0) offsets[0] = first_entry;
  }

  __device__ Candidate candidate(int query, int point) const {
    if (point >= count || (skips_self && point == query)) return no_candidate;
    float squared = 0;
    for (int c = 0; c < dims; ++c) {
      const float apart = queries[query * dims + c] - points[c * count + point];
      squared += apart * apart;
    }
    if (is_nan(squared)) squared = INFINITY;
    if (squared_radius >= 0 && squared >= squared_radius) return no_candidate;
    return Candidate{from_bits<unsigned>(squared)} << 32 | unsigned(point);
  }
};

void run(Queue& queue, const op::NearestPoints& call) {
  const auto as_floats = [&](const View& x) {
    View y = View::allocate(x.device(), DType::float32, x.shape());
    run(queue, op::Copy{x, y});
    return y;
  };
  const View points = as_floats(call.points.permuted({1, 0}));
  const View queries = as_floats(call.queries);
  warp_each(
      queue, SingleFloats{}, queries.dim(0),
      NearestPoints{points.data<float>(), queries.data<float>(), call.offsets.data<int>(), call.neighbours.data<int>(),
                    int(points.dim(1)), int(points.dim(0)), int(call.neighbours.dim(1)), int(call.first_entry),
                    int(call.first_point), call.skips_self, call.radius > 0 ? float(call.radius * call.radius) : -1});
}

}  // namespace graphdepth::cuda
