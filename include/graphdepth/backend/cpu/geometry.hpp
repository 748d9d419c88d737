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

/// Implicit im2col, the left operand of a convolution as a GEMM: the row of an output pixel is `k_size`
/// values at each tap's input pixel.
template <class Real>
struct Im2col {
  const Real* data = nullptr;
  Grid inputs{}, outputs{};
  Index k_size = 0, pixel_stride = 0, k_stride = 1;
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
  [[gnu::noinline]] static Im2col of_matrix(const Real* matrix, Index rows, Index columns, Index row_stride,
                                            Index column_stride) {
    return {matrix, {1, 1, rows}, {1, 1, rows}, columns, row_stride, column_stride, {1, 1}, {{0, 0}}};
  }

  /// The patches of a map with no taps yet.
  [[gnu::noinline]] static Im2col over(const View& map, const Grid& outputs, Tap stride) {
    const Index channels = map.dim(3);
    return {map.data<Real>(), Grid::of(map), outputs, channels, channels, 1, stride, {}, Buffer<Real>::zeros(channels)};
  }

  [[gnu::noinline]] static Im2col of_window(const View& map, const Window& window, const Grid& outputs) {
    const auto& [rows, columns] = window;
    Im2col patches = over(map, outputs, {rows.stride, columns.stride});
    // An image's three channels make a very short inner loop, so a whole row of the window becomes one tap.
    const bool joined = patches.k_size < 16 && columns.size > 1 && columns.dilation == 1;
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
    const Index line = inputs.width * k_size;
    const Index margin = columns.padding * k_size;
    padded = Buffer<Real>(inputs.images * inputs.height * (line + 2 * margin));
    parallel_for(inputs.images * inputs.height, line, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        Real* to = std::fill_n(&padded[row * (line + 2 * margin)], margin, Real{0});
        std::fill_n(std::copy_n(data + row * line, line, to), margin, Real{0});
      }
    });
    data = padded.data();
    inputs.width += 2 * columns.padding;
    k_size *= columns.size;
    zeros = Buffer<Real>::zeros(k_size);
  }
};

/// A GEMM's epilogue and where its rows go: y = relu?(sum * scale? + bias? + addend?).
template <class Real>
struct Epilogue {
  Real* y;
  Index columns;
  const Real *scale = nullptr, *bias = nullptr;
  const Real* addend = nullptr;  ///< Laid out as y, and may be y.
  bool relu = false;
  Grid grid{};  ///< Of y. Output pixel (i, j) is its pixel origin + (i, j) * stride.
  Tap origin{0, 0}, stride{1, 1};

  [[gnu::noinline]] static Epilogue of(const op::Conv2d& call) {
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

/// A GEMM's right operand as it is stored: element (tap, k, column) is at
/// data[tap_offsets[tap] + k * k_stride + column * column_stride], and one of those strides is 1.
template <class Real>
struct Weights {
  const Real* data;
  Index k_size, columns, k_stride, column_stride;
  std::vector<Index> tap_offsets{0};
};

enum class WeightFormat : std::uint8_t { none, int8, bfloat16 };

/// A right operand in panels of a few vectors' width.
struct Panels : op::PackedWeights {
  Index panel_width = 0;
  WeightFormat weight_format = WeightFormat::none;
};

template <class Real>
struct Packed : Panels {
  Buffer<Real> panels;  ///< [panel][tap][k][columns of the panel]
  Index panel_size = 0;
};

/// How each output of a bilinear resize blends its inputs, along one axis.
template <class Real>
[[gnu::noinline]] Buffer<kernels::LerpTaps<Real>> lerp_taps(Index inputs, Index outputs, bool align_corners) {
  Buffer<kernels::LerpTaps<Real>> table(outputs);
  for (Index i = 0; i < outputs; ++i) table[i] = kernels::LerpTaps<Real>::of(i, inputs, outputs, align_corners);
  return table;
}

}  // namespace graphdepth::cpu
