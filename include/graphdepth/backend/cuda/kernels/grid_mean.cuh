#pragma once

#include "graphdepth/backend/cuda/kernels/formats.cuh"
#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/kernels/neighbours.hpp"

namespace graphdepth::cuda {

struct GridMean {
  op::PixelGrid grid;
  const void* x;
  void* y;
  int channels, y_channels;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    for (const int row : rows) {
      const int node = row % int(grid.nodes());
      typename Format::Floats mean{};
      int count = 0;
      kernels::for_each_neighbour(grid, node, [&](Index other) {
        mean += format.load(x, (row - node + int(other)) * channels + channel);
        ++count;
      });
      const float weight = count > 0 ? 1 / float(count) : 0;
      for (float& value : mean.lane) value *= weight;
      const int at = row * y_channels + channel;
      format.store(y, at, mean);
      if (y_channels > channels) format.store(y, at + channels, format.load(x, row * channels + channel));
    }
  }
};

void run(Queue& queue, const op::GridMean& call) {
  for_each_channel_pack(queue, Packing::of({call.x, call.y}), call.x.rows(), call.x.dim(-1),
                        GridMean{call.grid, call.x.data(), call.y.data(), int(call.x.dim(-1)), int(call.y.dim(-1))});
}

struct GridMeanGradient {
  op::PixelGrid grid;
  const void* dy;
  void* dx;
  int channels, y_channels;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    for (const int row : rows) {
      const int node = row % int(grid.nodes());
      typename Format::Floats sum{};
      if (y_channels > channels) sum = format.load(dy, row * y_channels + channels + channel);
      kernels::for_each_neighbour(grid, node, [&](Index reader) {
        const auto terms = format.load(dy, (row - node + int(reader)) * y_channels + channel);
        const float weight = 1 / float(kernels::degree(grid, reader));
        for (int i = 0; i < Format::lanes; ++i) sum[i] += weight * terms[i];
      });
      format.store(dx, row * channels + channel, sum);
    }
  }
};

void run(Queue& queue, const op::GridMeanGradient& call) {
  for_each_channel_pack(
      queue, Packing::of({call.dy, call.dx}), call.dx.rows(), call.dx.dim(-1),
      GridMeanGradient{call.grid, call.dy.data(), call.dx.data(), int(call.dx.dim(-1)), int(call.dy.dim(-1))});
}

}  // namespace graphdepth::cuda
