#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/kernels/neighbours.hpp"

namespace graphdepth::cuda {

struct NeighbourMean {
  kernels::Neighbours graph;
  const void* x;
  void* y;
  int nodes, channels, y_channels;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    for (const int row : rows) {
      const int node = row % nodes;
      typename Format::Floats sum{};
      int degree = 0;
      graph.for_each(node, [&](Index other) {
        const auto values = format.load(x, (row - node + int(other)) * channels + channel);
        for (int i = 0; i < Format::lanes; ++i) sum[i] += values[i];
        ++degree;
      });
      const float weight = degree > 0 ? 1 / float(degree) : 0;
      for (float& value : sum.lane) value *= weight;
      const int at = row * y_channels + channel;
      format.store(y, at, sum);
      if (y_channels > channels) format.store(y, at + channels, format.load(x, row * channels + channel));
    }
  }
};

void run(Queue& queue, const op::NeighbourMean& call) {
  for_each_channel_pack(queue, Packing::of({call.x, call.y}), call.x.rows(), call.x.dim(-1),
                        NeighbourMean{kernels::neighbours_of(call.graph), call.x.data(), call.y.data(),
                                      int(call.graph.nodes()), int(call.x.dim(-1)), int(call.y.dim(-1))});
}

struct NeighbourMeanGradient {
  kernels::Neighbours graph, reversed;
  const void* dy;
  void* dx;
  int nodes, channels, y_channels;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    for (const int row : rows) {
      const int node = row % nodes;
      typename Format::Floats sum{};
      if (y_channels > channels) sum = format.load(dy, row * y_channels + channels + channel);
      reversed.for_each(node, [&](Index target) {
        const auto gradient = format.load(dy, (row - node + int(target)) * y_channels + channel);
        const float weight = 1 / float(graph.degree(target));
        for (int i = 0; i < Format::lanes; ++i) sum[i] += weight * gradient[i];
      });
      format.store(dx, row * channels + channel, sum);
    }
  }
};

void run(Queue& queue, const op::NeighbourMeanGradient& call) {
  for_each_channel_pack(
      queue, Packing::of({call.dy, call.dx}), call.dx.rows(), call.dx.dim(-1),
      NeighbourMeanGradient{kernels::neighbours_of(call.graph), kernels::neighbours_of(call.reversed), call.dy.data(),
                            call.dx.data(), int(call.graph.nodes()), int(call.dx.dim(-1)), int(call.dy.dim(-1))});
}

}  // namespace graphdepth::cuda
