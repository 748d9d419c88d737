#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/cuda/kernels/pixels.cuh"
#include "graphdepth/ops/interpolation.hpp"

namespace graphdepth::cuda {

struct PrepareImage {
  struct Channel {
    const std::uint8_t* top;
    Index stride;
    ChannelLayout layout;
  };

  Channel channels[3];
  int height, width;
  PixelFormat format;
  YuvEncoding encoding;
  ColourScale colours;
  void* y;
  DType type;
  Pixels outputs;

  __device__ void operator()(int row) const {
    const Pixel pixel = outputs.pixel(row);
    const auto down = kernels::TriangleFilter::of(pixel.y, outputs.height, 0, height, height);
    const auto across = kernels::TriangleFilter::of(pixel.x, outputs.width, 0, width, width);
    // Consumer GPUs divide doubles slowly, so the inner loop steps in float.
    const float first_offset = across.offset_of(across.inputs.begin);
    const float step = 1 / float(across.radius);
    float weights = 0;
    float sums[3] = {};
    for (Index line = down.inputs.begin; line < down.inputs.end; ++line) {
      const float line_weight = down.weight_of(line);
      const std::uint8_t* rows[3];
      for (int i = 0; i < 3; ++i) rows[i] = channels[i].top + channels[i].layout.row(line) * channels[i].stride;
      float line_sums[3] = {};
      float line_weights = 0;
      for (Index x = across.inputs.begin; x < across.inputs.end; ++x) {
        const float weight =
            kernels::TriangleFilter::weight_at(first_offset + float(int(x - across.inputs.begin)) * step);
        line_weights += weight;
        for (int i = 0; i < 3; ++i) line_sums[i] += weight * float(rows[i][channels[i].layout.byte(x)]);
      }
      weights += line_weight * line_weights;
      for (int i = 0; i < 3; ++i) sums[i] += line_weight * line_sums[i];
    }
    for (float& sum : sums) sum /= weights;
    if (is_yuv(format)) yuv_to_rgb(encoding, sums);
    for (int i = 0; i < 3; ++i) {
      Untyped<1>{type}.store(y, row * 3 + i, {{sums[i] * colours.scale[i] + colours.shift[i]}});
    }
  }
};

void run(Queue& queue, const op::PrepareImage& call) {
  const auto channel = [&](int number) {
    const ChannelLayout layout = ChannelLayout::of(call.format, number);
    const View& plane = call.planes[layout.plane];
    return PrepareImage::Channel{plane.data<std::uint8_t>(), plane.strides()[0], layout};
  };
  thread_each(queue, call.y.rows(),
              PrepareImage{{channel(0), channel(1), channel(2)},
                           int(call.height()),
                           int(call.width()),
                           call.format,
                           call.encoding,
                           call.colours,
                           call.y.data(),
                           call.y.dtype(),
                           Pixels(call.y)});
}

}  // namespace graphdepth::cuda
