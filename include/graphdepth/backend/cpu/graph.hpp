#pragma once

#include <algorithm>
#include <numeric>

#include "graphdepth/backend/kernels/neighbours.hpp"
#include "graphdepth/ops/list.hpp"

namespace graphdepth::cpu {

/// A counting sort of the edges by their source.
inline void compute(const op::ReverseEdges& call) {
  const kernels::Neighbours graph = kernels::neighbours_of(call.graph);
  const Index nodes = call.graph.nodes();
  auto* const offsets = call.offsets.data<std::int32_t>();
  auto* const readers = call.neighbours.data<std::int32_t>();
  std::fill_n(offsets, nodes + 1, 0);
  for (Index edge = 0; edge < graph.offsets[nodes]; ++edge) ++offsets[graph.lists[edge]];
  std::partial_sum(offsets, offsets + nodes + 1, offsets);
  // Filling each list from its end leaves the offset at its start.
  for (Index node = nodes - 1; node >= 0; --node) {
    graph.for_each(node, [&](Index source) { readers[--offsets[source]] = std::int32_t(node); });
  }
}

}  // namespace graphdepth::cpu
