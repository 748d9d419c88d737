#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/cuda/kernels/pixels.cuh"

namespace graphdepth::cuda {

struct Pool {
  Pooling pooling;
  const void* x;
  void* y;
  std::uint8_t* winners;
  Pixels inputs, outputs;
  Window window;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    for (const int row : rows) {
      const Pixel pixel = outputs.pixel(row);
      typename Format::Floats result{};
      Pack<std::uint8_t, Format::lanes> argmax{};
      bool first = true;
      for (int down = 0; down < window.rows.size; ++down) {
        for (int right = 0; right < window.columns.size; ++right) {
          const Index from_y = window.rows.input(pixel.y, down);
          const Index from_x = window.columns.input(pixel.x, right);
          if (!inputs.contains(from_y, from_x)) continue;
          const auto values = format.load(x, inputs.offset(pixel.image, from_y, from_x, channel));
          for (int i = 0; i < Format::lanes; ++i) {
            if (pooling == Pooling::average) {
              result[i] += values[i];
            } else if (first || values[i] > result[i] || is_nan(values[i])) {
              result[i] = values[i];
              argmax[i] = std::uint8_t(down * window.columns.size + right);
            }
          }
          first = false;
        }
      }
      if (pooling == Pooling::average) {
        for (float& sum : result.lane) sum /= float(window.taps());
      }
      format.store(y, row * outputs.channels + channel, result);
      if (winners != nullptr) store_pack(winners + (row * outputs.channels + channel), argmax);
    }
  }
};

void run(Queue& queue, const op::Pool& call) {
  for_each_channel_pack(queue, Packing::of({call.x, call.y, call.argmax}), call.y.rows(), call.y.dim(-1),
                        Pool{call.pooling, call.x.data(), call.y.data(), call.argmax.data<std::uint8_t>(),
                             Pixels(call.x), Pixels(call.y), call.window});
}

struct PoolGradient {
  Pooling pooling;
  const void* dy;
  const std::uint8_t* winners;
  void* dx;
  Pixels inputs, outputs;
  Window window;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    const float weight = pooling == Pooling::average ? 1 / float(window.taps()) : 1;
    for (const int row : rows) {
      const Pixel pixel = inputs.pixel(row);
      typename Format::Floats sum{};
      for (int down = 0; down < window.rows.size; ++down) {
        const Index to_y = window.rows.output(pixel.y, down, outputs.height);
        for (int right = 0; right < window.columns.size && to_y >= 0; ++right) {
          const Index to_x = window.columns.output(pixel.x, right, outputs.width);
          if (to_x < 0) continue;
          const int at = outputs.offset(pixel.image, to_y, to_x, channel);
          const auto tap = std::uint8_t(down * window.columns.size + right);
          const auto gradient = format.load(dy, at);
          const auto argmax = pooling == Pooling::max ? load_pack<Format::lanes>(winners + at)
                                                      : Pack<std::uint8_t, Format::lanes>::filled(tap);
          for (int i = 0; i < Format::lanes; ++i) sum[i] += argmax[i] == tap ? weight * gradient[i] : 0;
        }
      }
      format.store(dx, row * inputs.channels + channel, sum);
    }
  }
};

void run(Queue& queue, const op::PoolGradient& call) {
  for_each_channel_pack(queue, Packing::of({call.dy, call.dx, call.argmax}), call.dx.rows(), call.dx.dim(-1),
                        PoolGradient{call.pooling, call.dy.data(), call.argmax.data<std::uint8_t>(), call.dx.data(),
                                     Pixels(call.dx), Pixels(call.dy), call.window});
}

}  // namespace graphdepth::cuda
