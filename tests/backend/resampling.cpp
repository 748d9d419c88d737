#include <algorithm>
#include <ranges>
#include <string_view>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

struct LerpTaps {
  Index to, from;
  Rounded weight;
};

/// A triangle filter about each output's centre, cut off at the borders. Unwidened, it is bilinear interpolation.
std::vector<LerpTaps> triangle_filter(Index inputs, Index outputs, bool widen) {
  const Rounded step = Rounded(static_cast<double>(inputs)) / static_cast<double>(outputs);
  const Rounded radius = widen && step.value > 1 ? step : 1;
  std::vector<LerpTaps> blends;
  for (Index to = 0; to < outputs; ++to) {
    const std::size_t first = blends.size();
    Rounded total;
    for (Index from = 0; from < inputs; ++from) {
      const Rounded apart = (static_cast<double>(to) + 0.5) * step - (static_cast<double>(from) + 0.5);
      const Rounded weight = 1 - abs(apart) / radius;
      // A weight of zero stays in the list, because rounding may give it a little.
      if (weight.value > -1e-9) total += blends.emplace_back(LerpTaps{to, from, relu(weight)}).weight;
    }
    for (std::size_t i = first; i < blends.size(); ++i) blends[i].weight = blends[i].weight / total;
  }
  return blends;
}

/// Calls visit(pixel of y, pixel of x, weight).
template <class Visit>
void for_each_blend(const Shape& x, const Shape& y, bool widen, Visit visit) {
  const std::vector<LerpTaps> rows = triangle_filter(x[1], y[1], widen);
  const std::vector<LerpTaps> columns = triangle_filter(x[2], y[2], widen);
  for (Index image = 0; image < x[0]; ++image) {
    for (const LerpTaps& row : rows) {
      const Index to = (image * y[1] + row.to) * y[2];
      const Index from = (image * x[1] + row.from) * x[2];
      for (const LerpTaps& column : columns) visit(to + column.to, from + column.from, row.weight * column.weight);
    }
  }
}

void check_resize(Trial& trial, const Shape& input, Index height, Index width, Index skip_channels) {
  const Index channels = input[3];
  const Index joined = channels + skip_channels;
  const Array x = trial.uniform(input);
  const Array skip = trial.uniform({input[0], height, width, skip_channels});
  const Array dy = trial.uniform(skip.shape.with(3, joined));
  Array y(x.type, dy.shape);
  Array dx(x.type, input);
  for_each_blend(input, y.shape, false, [&](Index to, Index from, const Rounded& weight) {
    for (Index c = 0; c < channels; ++c) {
      y[to * joined + c] += weight * x[from * channels + c];
      dx[from * channels + c] += weight * dy[to * joined + c];
    }
  });
  for (Index i = 0; i < skip.size(); ++i) {
    y[i / skip_channels * joined + channels + i % skip_channels] = Rounded::exact(skip[i].value);
  }
  trial.check(text("resize ", input, " to ", y.shape), [&](Stage& stage) {
    stage.run(op::Resize{stage.in(x), skip_channels > 0 ? stage.in(skip) : View(), stage.out("y", y)});
    stage.run(op::ResizeGradient{stage.in(dy), stage.out("dx", dx)});
  });
}

struct NamedFormat {
  PixelFormat format;
  std::string_view bytes;
};

void check_prepare_image(Trial& trial, const NamedFormat& layout, const Shape& sizes) {
  const Index depth = std::ssize(layout.bytes);
  const Array pixels = trial.uniform(DType::uint8, {sizes[0], sizes[1] * depth}, 0, 256);
  const Shape strides{sizes[1] * depth + trial.one_of({0, 5}), 1};
  const ColourScale& colours = imagenet_colours;
  Array y(trial.type, {sizes[2], sizes[3], 3});
  for_each_blend({1, sizes[0], sizes[1]}, {1, sizes[2], sizes[3]}, true,
                 [&](Index to, Index from, const Rounded& weight) {
                   for (Index c = 0; c < 3; ++c) {
                     const Index byte = depth == 1 ? 0 : static_cast<Index>(layout.bytes.find("rgb"[c]));
                     y[to * 3 + c] += weight * pixels[from * depth + byte];
                   }
                 });
  for (Index i = 0; i < y.size(); ++i) y[i] = y[i] * colours.scale[i % 3] + colours.shift[i % 3];
  trial.check(text(layout.bytes, " image ", pixels.shape, " by ", strides, " to ", y.shape), [&](Stage& stage) {
    stage.run(op::PrepareImage{{stage.in(pixels, strides)}, stage.out("y", y), layout.format, {}, colours});
  });
}

/// BT.709 in the limited range, by its matrix.
void check_prepare_yuv(Trial& trial, PixelFormat format, const Shape& sizes, bool bottom_up) {
  const Index height = sizes[0];
  const Index width = format == PixelFormat::yuyv ? round_up(sizes[1], 2) : sizes[1];
  const Index half = ceil_div(width, 2);
  std::vector<Array> planes{
      trial.uniform(DType::uint8, {height, width * (format == PixelFormat::yuyv ? 2 : 1)}, 0, 256)};
  for (int i = 1; i < plane_count(format); ++i)
    planes.push_back(
        trial.uniform(DType::uint8, {ceil_div(height, 2), half * (format == PixelFormat::nv12 ? 2 : 1)}, 0, 256));
  const auto sample = [&](Index row, Index x, Index c) {
    const auto at = [&](Index plane, Index line, Index byte) {
      const Shape& shape = planes[plane].shape;
      return planes[plane][(bottom_up ? shape[0] - 1 - line : line) * shape[1] + byte];
    };
    if (format == PixelFormat::yuyv) return at(0, row, c == 0 ? 2 * x : x / 2 * 4 + (c == 1 ? 1 : 3));
    if (c == 0) return at(0, row, x);
    return format == PixelFormat::nv12 ? at(1, row / 2, x / 2 * 2 + c - 1) : at(c, row / 2, x / 2);
  };
  Array y(trial.type, {sizes[2], sizes[3], 3});
  for_each_blend({1, height, width}, {1, sizes[2], sizes[3]}, true, [&](Index to, Index from, const Rounded& weight) {
    for (Index c = 0; c < 3; ++c) y[to * 3 + c] += weight * sample(from / width, from % width, c);
  });
  for (Index i = 0; i < y.size(); i += 3) {
    const Rounded luma = (y[i] - 16) * 1.1643836;
    const Rounded u = y[i + 1] - 128;
    const Rounded v = y[i + 2] - 128;
    const std::array rgb{luma + v * 1.7927411, luma - u * 0.2132486 - v * 0.5329093, luma + u * 2.1124018};
    for (Index c = 0; c < 3; ++c) y[i + c] = rgb[c].through(std::clamp(rgb[c].value, 0.0, 255.0), 1);
  }
  trial.check(text("YUV format ", int(format), " ", sizes, bottom_up ? " bottom-up" : ""), [&](Stage& stage) {
    op::PrepareImage call{{}, stage.out("y", y), format, YuvEncoding::bt709, {}};
    for (std::size_t i = 0; i < planes.size(); ++i) {
      const Shape& shape = planes[i].shape;
      const Index stride = shape[1] + 3;
      const View plane = stage.in(planes[i], Shape{stride, 1});
      call.planes[i] = bottom_up ? plane.restrided(shape, {-stride, 1}, (shape[0] - 1) * stride) : plane;
    }
    stage.run(call);
  });
}

}  // namespace

TEST_CASE("Resize and its gradient match when growing, shrinking and joining a skip") {
  for (Trial& trial : trials()) {
    const auto extent = [&] { return trial.one_of({1, 2, 3, 5, 8, 13}); };
    for (int repeat = 0; repeat < 20; ++repeat) {
      const Shape input{trial.between(1, 2), extent(), extent(), trial.channels()};
      const Shape output{extent(), extent(), trial.coin() ? 0 : trial.channels()};
      check_resize(trial, input, output[0], output[1], output[2]);
    }
    check_resize(trial, {2, 12, 16, 32}, 24, 32, 16);
    check_resize(trial, {2, 24, 33, 1}, 96, 130, 0);
    check_resize(trial, {1, 40, 37, 3}, 3, 37, 0);
  }
}

TEST_CASE("PrepareImage resamples every pixel format, with gaps between rows") {
  const std::vector<NamedFormat> formats = {{PixelFormat::rgb, "rgb"},
                                            {PixelFormat::bgr, "bgr"},
                                            {PixelFormat::rgba, "rgba"},
                                            {PixelFormat::bgra, "bgra"},
                                            {PixelFormat::grey, "y"}};
  const std::vector<Shape> from_and_to = {{1, 1, 3, 4},   {7, 9, 7, 9},   {5, 6, 13, 17},    {41, 53, 8, 11},
                                          {30, 4, 7, 19}, {23, 29, 1, 1}, {120, 160, 64, 96}};
  for (Trial& trial : trials()) {
    if (trial.type == DType::float64) continue;
    for (const NamedFormat& format : formats) {
      for (const Shape& sizes : from_and_to) check_prepare_image(trial, format, sizes);
    }
    for (const PixelFormat format : {PixelFormat::nv12, PixelFormat::i420, PixelFormat::yuyv}) {
      for (const Shape& sizes : from_and_to | std::views::take(6))
        check_prepare_yuv(trial, format, sizes, trial.coin());
    }
  }
}

}  // namespace graphdepth::testing
