#pragma once

#include "graphdepth/core/view.hpp"

namespace graphdepth::cuda {

struct Pixel {
  int image, y, x;
};

/// The layout of a map [batch, height, width, channels]. A GPU divides 32-bit numbers much faster than an Index.
struct Pixels {
  int height, width, channels;

  explicit Pixels(const View& map) : height(int(map.dim(-3))), width(int(map.dim(-2))), channels(int(map.dim(-1))) {}

  __device__ Pixel pixel(unsigned row) const {
    const unsigned line = row / width;
    return {int(line / height), int(line % height), int(row % width)};
  }
  __device__ bool contains(Index y, Index x) const { return y >= 0 && y < height && x >= 0 && x < width; }
  __device__ int offset(int image, Index y, Index x, int channel) const {
    return ((image * height + int(y)) * width + int(x)) * channels + channel;
  }
};

}  // namespace graphdepth::cuda
