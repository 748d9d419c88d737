#pragma once

#include <algorithm>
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
    // An even column starts a chroma sample.
    const Index left = columns_.inputs.front().begin / 2 * 2;
    const Index right = columns_.inputs.back().end;
    const Index width = std::ssize(columns_.inputs);
    std::array<std::vector<float>, 3> lines;
    for (Index y = begin; y < end; ++y) {
      for (int plane = 0; plane < plane_count(image_.format); ++plane) blend_rows(plane, y, left, right, lines[plane]);
      for (Index x = 0; x < width; ++x) write_pixel(x, left, lines, output + (y * width + x) * 3);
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

  /// The vertical pass, over one plane's bytes for the columns [left, right).
  void blend_rows(int number, Index y, Index left, Index right, std::vector<float>& line) const {
    const ImageView::Plane plane = image_.plane(number);
    const ChannelLayout& layout = layouts_[number];
    const Index first = layout.byte(left) - layout.offset;
    line.assign(std::min(layout.byte(round_up(right, 2)) - layout.offset, plane.row_bytes) - first, 0);
    const float* weight = rows_.weights_of(y);
    for (Index row = rows_.inputs[y].begin; row < rows_.inputs[y].end; ++row)
      add_bytes(line, plane.top + layout.row(row) * plane.stride + first, *weight++);
  }

  void write_pixel(Index x, Index left, const std::array<std::vector<float>, 3>& lines, float* rgb) const {
    const float* weight = columns_.weights_of(x);
    const auto [first, second, third] = layouts_;
    const float* const planes[] = {lines[0].data(), lines[second.plane].data(), lines[third.plane].data()};
    std::array<float, 3> sum{};
    for (Index column = columns_.inputs[x].begin - left; column < columns_.inputs[x].end - left; ++column, ++weight) {
      const Index later = second.byte(column) - second.offset;
      sum = {sum[0] + *weight * planes[0][column * first.step + first.offset],
             sum[1] + *weight * planes[1][later + second.offset], sum[2] + *weight * planes[2][later + third.offset]};
    }
    if (is_yuv(image_.format)) yuv_to_rgb(image_.encoding, sum.data());
    for (Index channel = 0; channel < 3; ++channel) {
      rgb[channel] = sum[channel] * colours_.scale[channel] + colours_.shift[channel];
    }
  }

  ImageView image_;
  std::array<ChannelLayout, 3> layouts_{ChannelLayout::of(image_.format, 0), ChannelLayout::of(image_.format, 1),
                                        ChannelLayout::of(image_.format, 2)};
  ColourScale colours_;
  Axis rows_, columns_;
};

}  // namespace graphdepth
