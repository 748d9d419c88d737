#pragma once

#include <array>
#include <vector>

#include "graphdepth/ops/interpolation.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth {

/// A part of an image, in pixels from its top left corner.
struct Region {
  double top, left, height, width;
};

/// Anti-aliased resizing of a region inside an image to RGB floats. Prediction and training both use it, so a network
/// sees the same sharpness in each.
class Resampler {
 public:
  Resampler(const ImageView& image, const Region& region, Index height, Index width, const ColourScale& colours = {})
      : image_(image),
        colours_(colours),
        rows_(height, region.top, region.height, image.height),
        columns_(width, region.left, region.width, image.width) {}

  /// Fills rows [begin, end) of `output` [height, width, 3].
  void write_rows(Index begin, Index end, float* output) const {
    const Index pixel = bytes_per_pixel(image_.format);
    const Index left = columns_.inputs.front().begin;
    const Index width = std::ssize(columns_.inputs);
    std::vector<float> line((columns_.inputs.back().end - left) * pixel);
    for (Index y = begin; y < end; ++y) {
      line.assign(line.size(), 0);
      const float* weight = rows_.weights_of(y);
      for (Index row = rows_.inputs[y].begin; row < rows_.inputs[y].end; ++row) {
        add_bytes(line, image_.pixels + row * image_.bytes_per_row() + left * pixel, *weight++);
      }
      for (Index x = 0; x < width; ++x) {
        write_pixel(x, line.data() + (columns_.inputs[x].begin - left) * pixel, output + (y * width + x) * 3);
      }
    }
  }

 private:
  struct Axis {
    std::vector<kernels::Span> inputs;
    Index max_taps;
    std::vector<float> weights;

    Axis(Index outputs, double origin, double extent, Index size)
        : inputs(outputs), max_taps(2 * Index(extent / double(outputs)) + 4), weights(outputs * max_taps) {
      for (Index output = 0; output < outputs; ++output) {
        const auto tent = kernels::TriangleFilter::of(output, outputs, origin, extent, size);
        const auto [begin, end] = inputs[output] = tent.inputs;
        float sum = 0;
        for (Index i = begin; i < end; ++i) sum += tent.weight_of(i);
        for (Index i = begin; i < end; ++i) weights[output * max_taps + i - begin] = tent.weight_of(i) / sum;
      }
    }
    const float* weights_of(Index output) const { return weights.data() + output * max_taps; }
  };

  // Blocks of a fixed length, copied out of the way of aliasing, are what compilers vectorise at -O2.
  static void add_bytes(std::vector<float>& line, const std::uint8_t* bytes, float weight) {
    constexpr Index block = 16;
    float* sums = line.data();
    const Index size = std::ssize(line);
    Index i = 0;
    for (std::array<std::uint8_t, block> part{}; i + block <= size; i += block) {
      __builtin_memcpy(part.data(), bytes + i, block);
      for (Index lane = 0; lane < block; ++lane) sums[i + lane] += weight * float(part[lane]);
    }
    for (; i < size; ++i) sums[i] += weight * float(bytes[i]);
  }

  void write_pixel(Index x, const float* line, float* rgb) const {
    const float* weights = columns_.weights_of(x);
    const Index green_at = channel_offset(image_.format, 1);
    const Index red_at = channel_offset(image_.format, 0);
    const Index blue_at = channel_offset(image_.format, 2);
    std::array<float, 3> sum{};
    for (Index tap = 0; tap < columns_.inputs[x].end - columns_.inputs[x].begin; ++tap) {
      const float* pixel = line + tap * bytes_per_pixel(image_.format);
      sum = {sum[0] + weights[tap] * pixel[red_at], sum[1] + weights[tap] * pixel[green_at],
             sum[2] + weights[tap] * pixel[blue_at]};
    }
    for (Index channel = 0; channel < 3; ++channel) {
      rgb[channel] = sum[channel] * colours_.scale[channel] + colours_.shift[channel];
    }
  }

  ImageView image_;
  ColourScale colours_;
  Axis rows_, columns_;
};

}  // namespace graphdepth
