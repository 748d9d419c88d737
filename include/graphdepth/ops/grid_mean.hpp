#pragma once

#include "graphdepth/ops/operands.hpp"

namespace graphdepth::op {

/// The graph that joins each pixel to the 4 around it, or with `diagonals` the 8. It stores no edges.
struct PixelGrid {
  Index height = 0, width = 0;
  bool diagonals = false;

  bool operator==(const PixelGrid&) const = default;
  GRAPHDEPTH_HOST_DEVICE Index nodes() const { return height * width; }
};

/// Each row of y is the mean of its neighbours' rows of x [..., channels], or zeros if it has none. More rows than the
/// grid has pixels are a batch.
struct GridMean {
  PixelGrid grid;
  View x, y;
  bool append_self = false;  ///< y is [..., 2 channels]: the mean, then the pixel's own row.
  Operands operands() const { return {{&x}, {&y}}; }
};

struct GridMeanGradient {
  PixelGrid grid;
  View dy, dx;
  bool append_self = false;
  Operands operands() const { return {{&dy}, {&dx}}; }
};

}  // namespace graphdepth::op
