#pragma once

#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/cuda/kernels/launch.cuh"

namespace graphdepth::cuda {

/// The sum of `term` over the elements of a row of a and a row of b, in every thread of a warp.
template <class Format, class Term>
__device__ float warp_sum_of_pairs(Format format, const void* a, int a_row, const void* b, int b_row, int channels,
                                   Term term) {
  float sum = 0;
#pragma unroll 2
  for (const int channel : warp_range(format, channels)) {
    const auto left = format.load(a, a_row * channels + channel);
    const auto right = format.load(b, b_row * channels + channel);
    for (int i = 0; i < Format::lanes; ++i) sum += term(left[i], right[i]);
  }
  return warp_sum(sum);
}

template <class Format>
__device__ float warp_dot(Format format, const void* a, int a_row, const void* b, int b_row, int channels) {
  return warp_sum_of_pairs(format, a, a_row, b, b_row, channels, [](float left, float right) { return left * right; });
}

struct DotProducts {
  const void *x, *weight, *bias, *residual;
  void* y;
  DType type;
  int inputs, outputs;
  bool relu;

  template <class Format>
  __device__ void operator()(Format format, int at) const {
    const int output = at % outputs;
    float sum = warp_dot(format, x, at / outputs, weight, output, inputs);
    if (warp_lane() != 0) return;
    if (bias != nullptr) sum += format.load_one(bias, output);
    if (residual != nullptr) sum += format.load_one(residual, at);
    Untyped<1>{type}.store(y, at, {{relu ? element::relu(sum) : sum}});
  }
};

void convolve_by_dot_products(Queue& queue, const op::Conv2d& call) {
  warp_each(queue, Packing::of({call.x, call.weight}), call.y.size(),
            DotProducts{call.x.data(), call.weight.data(), call.bias.data(), call.residual.data(), call.y.data(),
                        call.y.dtype(), int(call.x.dim(-1)), int(call.y.dim(-1)), call.relu});
}

struct SquaredLengths {
  const void* x;
  float* lengths;
  int channels;

  template <class Format>
  __device__ void operator()(Format format, int row) const {
    const float length = warp_dot(format, x, row, x, row, channels);
    if (warp_lane() == 0) lengths[row] = length;
  }
};

void write_squared_lengths(Queue& queue, const View& x, const View& lengths) {
  warp_each(queue, Packing::of({x}), x.rows(), SquaredLengths{x.data(), lengths.data<float>(), int(x.dim(-1))});
}

}  // namespace graphdepth::cuda
