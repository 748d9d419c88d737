#pragma once

#include "graphdepth/ops/list.hpp"

/// The neighbours of a pixel in a grid.
namespace graphdepth::kernels {

GRAPHDEPTH_HOST_DEVICE inline Index degree(const op::PixelGrid& grid, Index node) {
  const Index y = node / grid.width;
  const Index x = node % grid.width;
  const Index vertical = Index{y > 0} + Index{y + 1 < grid.height};
  const Index horizontal = Index{x > 0} + Index{x + 1 < grid.width};
  return vertical + horizontal + (grid.diagonals ? vertical * horizontal : 0);
}

template <class Visitor>
GRAPHDEPTH_HOST_DEVICE void for_each_neighbour(const op::PixelGrid& grid, Index node, Visitor&& visit) {
  const Index y = node / grid.width;
  const Index x = node % grid.width;
  for (Index down = y > 0 ? -1 : 0; down <= (y + 1 < grid.height ? 1 : 0); ++down) {
    for (Index right = x > 0 ? -1 : 0; right <= (x + 1 < grid.width ? 1 : 0); ++right) {
      const Index steps = down * down + right * right;
      if (steps == 1 || (steps == 2 && grid.diagonals)) visit(node + down * grid.width + right);
    }
  }
}

}  // namespace graphdepth::kernels
