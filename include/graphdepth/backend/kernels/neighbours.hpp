#pragma once

#include <cstdint>

#include "graphdepth/ops/list.hpp"

namespace graphdepth::kernels {

/// An adjacency as a kernel walks it. Nodes are numbered within one copy of the graph.
struct Neighbours {
  Topology topology;
  Index height, width;
  const std::int32_t* offsets;
  const std::int32_t* lists;

  GRAPHDEPTH_HOST_DEVICE Index degree(Index node) const {
    if (topology == Topology::lists) return offsets[node + 1] - offsets[node];
    const Index y = node / width;
    const Index x = node % width;
    const Index vertical = Index{y > 0} + Index{y + 1 < height};
    const Index horizontal = Index{x > 0} + Index{x + 1 < width};
    return vertical + horizontal + (topology == Topology::grid8 ? vertical * horizontal : 0);
  }

  template <class Visitor>
  GRAPHDEPTH_HOST_DEVICE void for_each(Index node, Visitor&& visit) const {
    if (topology == Topology::lists) {
      for (Index edge = offsets[node]; edge < offsets[node + 1]; ++edge) visit(Index{lists[edge]});
      return;
    }
    const Index y = node / width;
    const Index x = node % width;
    for (Index down = y > 0 ? -1 : 0; down <= (y + 1 < height ? 1 : 0); ++down) {
      for (Index right = x > 0 ? -1 : 0; right <= (x + 1 < width ? 1 : 0); ++right) {
        const Index steps = down * down + right * right;
        if (steps == 1 || (steps == 2 && topology == Topology::grid8)) visit(node + down * width + right);
      }
    }
  }
};

[[gnu::noinline]] inline Neighbours neighbours_of(const op::Adjacency& graph) {
  return {graph.topology, graph.height, graph.width, graph.offsets.data<std::int32_t>(),
          graph.neighbours.data<std::int32_t>()};
}

}  // namespace graphdepth::kernels
