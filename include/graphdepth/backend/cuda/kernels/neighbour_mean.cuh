#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/cuda/kernels/long_sum.cuh"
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
      LongSum<Format::lanes> sum;
      graph.for_each(node,
                     [&](Index other) { sum.add(format.load(x, (row - node + int(other)) * channels + channel)); });
      const float weight = sum.count() > 0 ? 1 / float(sum.count()) : 0;
      auto mean = sum.total();
      for (float& value : mean.lane) value *= weight;
      const int at = row * y_channels + channel;
      format.store(y, at, mean);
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
      LongSum<Format::lanes> sum;
      if (y_channels > channels) sum.add(format.load(dy, row * y_channels + channels + channel));
      reversed.for_each(node, [&](Index target) {
        sum.add(format.load(dy, (row - node + int(target)) * y_channels + channel), 1 / float(graph.degree(target)));
      });
      format.store(dx, row * channels + channel, sum.total());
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
