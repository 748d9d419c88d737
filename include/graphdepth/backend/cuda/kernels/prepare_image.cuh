#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/cuda/kernels/pixels.cuh"
#include "graphdepth/ops/interpolation.hpp"

namespace graphdepth::cuda {

struct PrepareImage {
  const std::uint8_t* bytes;
  Index bytes_per_row;
  PixelFormat format;
  ColourScale colours;
  void* y;
  DType type;
  Pixels inputs, outputs;

  __device__ void operator()(int row) const {
    const Pixel pixel = outputs.pixel(row);
    const auto down = kernels::TriangleFilter::of(pixel.y, outputs.height, 0, inputs.height, inputs.height);
    const auto across = kernels::TriangleFilter::of(pixel.x, outputs.width, 0, inputs.width, inputs.width);
    // Consumer GPUs divide doubles slowly, so the inner loop steps in float.
    const float first_offset = across.offset_of(across.inputs.begin);
    const float step = 1 / float(across.radius);
    float weights = 0;
    float sums[3] = {};
    for (Index line = down.inputs.begin; line < down.inputs.end; ++line) {
      const float line_weight = down.weight_of(line);
      float line_sums[3] = {};
      float line_weights = 0;
      for (Index x = across.inputs.begin; x < across.inputs.end; ++x) {
        const float weight =
            kernels::TriangleFilter::weight_at(first_offset + float(int(x - across.inputs.begin)) * step);
        const std::uint8_t* source = bytes + line * bytes_per_row + x * inputs.channels;
        line_weights += weight;
        for (int i = 0; i < 3; ++i) line_sums[i] += weight * float(source[channel_offset(format, i)]);
      }
      weights += line_weight * line_weights;
      for (int i = 0; i < 3; ++i) sums[i] += line_weight * line_sums[i];
    }
    for (int i = 0; i < 3; ++i) {
      Untyped<1>{type}.store(y, row * 3 + i, {{sums[i] / weights * colours.scale[i] + colours.shift[i]}});
    }
  }
};

void run(Queue& queue, const op::PrepareImage& call) {
  thread_each(queue, call.y.rows(),
              PrepareImage{call.pixels.data<std::uint8_t>(), call.pixels.strides()[0], call.format, call.colours,
                           call.y.data(), call.y.dtype(), Pixels(call.pixels), Pixels(call.y)});
}

}  // namespace graphdepth::cuda
