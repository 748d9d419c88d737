#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "graphdepth/backend/cpu/memory.hpp"
#include "graphdepth/backend/cpu/parallel.hpp"
#include "graphdepth/backend/kernels/neighbours.hpp"
#include "graphdepth/ops/list.hpp"

/// Where kernels read and write. None of this depends on the instruction set, so it is compiled once.
namespace graphdepth::cpu {

struct Pixel {
  Index image, y, x;
};

/// A batch of maps, without their channels.
struct Grid {
  Index images = 1, height = 1, width = 1;

  [[gnu::noinline]] static Grid of(const View& map) { return {map.dim(0), map.dim(1), map.dim(2)}; }

  Index pixels() const { return images * height * width; }
  bool contains(Index y, Index x) const { return y >= 0 && y < height && x >= 0 && x < width; }
  Index index(Index image, Index y, Index x) const { return (image * height + y) * width + x; }
  Pixel pixel(Index at) const { return {at / width / height, at / width % height, at % width}; }
  /// Steps to the next pixel, with no division.
  void advance(Pixel& at) const {
    if (++at.x < width) return;
    at = at.y + 1 < height ? Pixel{at.image, at.y + 1, 0} : Pixel{at.image + 1, 0, 0};
  }
};

struct Tap {
  Index down, right;
};

/// The left operand of a convolution seen as a matrix product, with no copy: the row of an output pixel is `depth`
/// values at each tap's input pixel.
template <class Real>
struct Patches {
  const Real* data = nullptr;
  Grid inputs{}, outputs{};
  Index depth = 0, pixel_stride = 0, depth_stride = 1;
  Tap stride{1, 1};
  std::vector<Tap> taps{};
  Buffer<Real> zeros{};   ///< Stands for padding.
  Buffer<Real> padded{};  ///< Holds `data` if that is a copy.

  const Real* at(const Pixel& output, const Tap& tap) const {
    const Index y = output.y * stride.down + tap.down;
    const Index x = output.x * stride.right + tap.right;
    return inputs.contains(y, x) ? data + inputs.index(output.image, y, x) * pixel_stride : zeros.data();
  }
  Index tap_count() const { return std::ssize(taps); }

  /// The rows of a plain matrix.
  [[gnu::noinline]] static Patches of_matrix(const Real* matrix, Index rows, Index columns, Index row_stride,
                                             Index column_stride) {
    return {matrix, {1, 1, rows}, {1, 1, rows}, columns, row_stride, column_stride, {1, 1}, {{0, 0}}};
  }

  /// The patches of a map with no taps yet.
  [[gnu::noinline]] static Patches over(const View& map, const Grid& outputs, Tap stride) {
    const Index channels = map.dim(3);
    return {map.data<Real>(), Grid::of(map), outputs, channels, channels, 1, stride, {}, Buffer<Real>::zeros(channels)};
  }

  [[gnu::noinline]] static Patches of_window(const View& map, const Window& window, const Grid& outputs) {
    const auto& [rows, columns] = window;
    Patches patches = over(map, outputs, {rows.stride, columns.stride});
    // A photo's three channels make a very short inner loop, so a whole row of the window becomes one tap.
    const bool joined = patches.depth < 16 && columns.size > 1 && columns.dilation == 1;
    if (joined) patches.join_columns(columns);
    for (Index r = 0; r < rows.size; ++r) {
      for (Index s = 0; s < (joined ? 1 : columns.size); ++s) {
        patches.taps.push_back({rows.input(0, r), joined ? 0 : columns.input(0, s)});
      }
    }
    return patches;
  }

 private:
  void join_columns(const WindowAxis& columns) {
    const Index line = inputs.width * depth;
    const Index margin = columns.padding * depth;
    padded = Buffer<Real>(inputs.images * inputs.height * (line + 2 * margin));
    parallel_for(inputs.images * inputs.height, line, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        Real* to = std::fill_n(&padded[row * (line + 2 * margin)], margin, Real{0});
        std::fill_n(std::copy_n(data + row * line, line, to), margin, Real{0});
      }
    });
    data = padded.data();
    inputs.width += 2 * columns.padding;
    depth *= columns.size;
    zeros = Buffer<Real>::zeros(depth);
  }
};

/// Where a product's rows go, and what happens to them on the way: y = relu?(sum * gain? + bias? + addend?).
template <class Real>
struct Destination {
  Real* y;
  Index columns;
  const Real *gain = nullptr, *bias = nullptr;
  const Real* addend = nullptr;  ///< Laid out as y, and may be y.
  bool relu = false;
  Grid grid{};  ///< Of y. Output pixel (i, j) is its pixel origin + (i, j) * stride.
  Tap origin{0, 0}, stride{1, 1};

  [[gnu::noinline]] static Destination of(const op::Conv2d& call) {
    return {.y = call.y.data<Real>(),
            .columns = call.y.dim(3),
            .bias = call.bias.data<Real>(),
            .addend = call.residual.data<Real>(),
            .relu = call.relu,
            .grid = Grid::of(call.y)};
  }

  Index offset(const Pixel& at) const {
    return grid.index(at.image, origin.down + at.y * stride.down, origin.right + at.x * stride.right) * columns;
  }
};

/// A product's right operand as it is stored: element (tap, k, column) is at
/// data[tap_offsets[tap] + k * depth_stride + column * column_stride], and one of those strides is 1.
template <class Real>
struct Weights {
  const Real* data;
  Index depth, columns, depth_stride, column_stride;
  std::vector<Index> tap_offsets{0};
};

enum class Rounding : std::uint8_t { none, int8, bfloat16 };

/// A right operand in panels of a few vectors' width.
struct Panels : op::PackedWeights {
  Index panel_width = 0;
  Rounding rounding = Rounding::none;
};

template <class Real>
struct Packed : Panels {
  Buffer<Real> panels;  ///< [panel][tap][depth][columns of the panel]
  Index panel_size = 0;
};

/// How each output of a bilinear resize blends its inputs, along one axis.
template <class Real>
[[gnu::noinline]] Buffer<kernels::LerpTaps<Real>> blends(Index inputs, Index outputs) {
  Buffer<kernels::LerpTaps<Real>> table(outputs);
  for (Index i = 0; i < outputs; ++i) table[i] = kernels::LerpTaps<Real>::of(i, inputs, outputs);
  return table;
}

}  // namespace graphdepth::cpu
