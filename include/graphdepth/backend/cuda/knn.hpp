#pragma once

#include <algorithm>

#include "graphdepth/backend/cuda/gemm.hpp"
#include "graphdepth/backend/cuda/kernels.hpp"

namespace graphdepth::cuda {

/// A matrix product gives every distance quickly, but with cancellation. So it serves only as a lower bound, and the
/// few pixels that this does not rule out are measured by their differences: the lists are exact.
inline void find_nearest(Queue& queue, Gemm& gemm, const op::NearestNeighbours& call) {
  constexpr Index max_pairs = Index{1} << 25;  // 128 MB at a time
  require(call.feature_weight >= 0 && call.position_weight >= 0, "nearest neighbours: a weight is negative");
  const Index batch = call.x.dim(0);
  const Index pixels = call.x.dim(1) * call.x.dim(2);
  const View x = call.x.reshaped({batch, pixels, call.x.dim(3)});
  const View lengths = View::allocate(x.device(), DType::float32, {batch, pixels});
  write_squared_lengths(queue, x, lengths);
  // Each channel can cost each of the sums a rounding; TF32 also cuts both factors to 10 bits.
  const float error_bound = float(x.dim(2) + 8) * 0x1p-21F + (gemm.uses_tf32(x.dtype()) ? 0x1p-8F : 0);
  const Index images_at_once = std::max<Index>(max_pairs / (pixels * pixels), 1);
  const Index queries_at_once = std::max<Index>(max_pairs / pixels, 1);
  for (Index image = 0; image < batch; image += images_at_once) {
    const View images = x.sliced(0, image, std::min(image + images_at_once, batch));
    for (Index query = 0; query < pixels; query += queries_at_once) {
      const View queries = images.sliced(1, query, std::min(query + queries_at_once, pixels));
      const View table = View::allocate(x.device(), DType::float32, queries.shape().with(2, pixels));
      gemm.multiply(queries, transposed(images), table);
      keep_nearest(queue, call, {table, lengths, image, query, error_bound});
    }
  }
}

}  // namespace graphdepth::cuda
