#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/cuda/kernels/pixels.cuh"
#include "graphdepth/ops/interpolation.hpp"

namespace graphdepth::cuda {

using LerpTaps = kernels::LerpTaps<float>;

struct Resize {
  const void *x, *skip;
  void* y;
  Pixels inputs, outputs;
  bool aligned;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    const int of_skip = channel - inputs.channels;
    for (const int row : rows) {
      format.store(y, row * outputs.channels + channel,
                   of_skip < 0 ? blended(format, outputs.pixel(row), channel)
                               : format.load(skip, row * (outputs.channels - inputs.channels) + of_skip));
    }
  }

  template <class Format>
  __device__ typename Format::Floats blended(Format format, Pixel pixel, int channel) const {
    const LerpTaps down = LerpTaps::of(pixel.y, inputs.height, outputs.height, aligned);
    const LerpTaps across = LerpTaps::of(pixel.x, inputs.width, outputs.width, aligned);
    const auto mix = [](typename Format::Floats low, const typename Format::Floats& high, float fraction) {
      for (int i = 0; i < Format::lanes; ++i) low[i] = (1 - fraction) * low[i] + fraction * high[i];
      return low;
    };
    const auto line = [&](Index at) {
      return mix(format.load(x, inputs.offset(pixel.image, at, across.low, channel)),
                 format.load(x, inputs.offset(pixel.image, at, across.high, channel)), across.fraction);
    };
    return mix(line(down.low), line(down.high), down.fraction);
  }
};

void run(Queue& queue, const op::Resize& call) {
  for_each_channel_pack(
      queue, Packing::of({call.x, call.skip, call.y}), call.y.rows(), call.y.dim(-1),
      Resize{call.x.data(), call.skip.data(), call.y.data(), Pixels(call.x), Pixels(call.y), call.align_corners});
}

struct ResizeGradient {
  const void* dy;
  void* dx;
  Pixels inputs, outputs;
  bool aligned;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    for (const int row : rows) {
      const Pixel pixel = inputs.pixel(row);
      const kernels::Span down = kernels::blended_into(pixel.y, inputs.height, outputs.height, aligned);
      const kernels::Span across = kernels::blended_into(pixel.x, inputs.width, outputs.width, aligned);
      typename Format::Floats sum{};
      for (Index y = down.begin; y < down.end; ++y) {
        const float line_weight = LerpTaps::of(y, inputs.height, outputs.height, aligned).weight_of(pixel.y);
        for (Index x = across.begin; x < across.end; ++x) {
          const float weight = line_weight * LerpTaps::of(x, inputs.width, outputs.width, aligned).weight_of(pixel.x);
          if (weight == 0) continue;
          const auto gradient = format.load(dy, outputs.offset(pixel.image, y, x, channel));
          for (int i = 0; i < Format::lanes; ++i) sum[i] += weight * gradient[i];
        }
      }
      format.store(dx, row * inputs.channels + channel, sum);
    }
  }
};

void run(Queue& queue, const op::ResizeGradient& call) {
  for_each_channel_pack(
      queue, Packing::of({call.dy, call.dx}), call.dx.rows(), call.dx.dim(-1),
      ResizeGradient{call.dy.data(), call.dx.data(), Pixels(call.dx), Pixels(call.dy), call.align_corners});
}

}  // namespace graphdepth::cuda
