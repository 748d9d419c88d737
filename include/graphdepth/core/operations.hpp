#pragma once

#include <array>
#include <memory>

#include "graphdepth/core/function.hpp"
#include "graphdepth/core/pixel_format.hpp"
#include "graphdepth/core/view.hpp"
#include "graphdepth/core/window.hpp"

/// The calls of the back-end interface, as data, so that a forward pass can be recorded and rewritten.
///
/// The tensor layer has checked shapes and types, and calls nothing whose first output is empty. Unless a call says
/// otherwise its operands are contiguous (though aligned only to their element), hold one floating type and do not
/// overlap; "wide" ones hold `wide(type)`, in which all arithmetic is done. Maps are [batch, height, width, channels].
namespace graphdepth::op {

/// What a call reads and writes. Absent views and null entries stand for nothing.
struct Operands {
  std::array<const View*, 8> inputs;
  std::array<const View*, 4> outputs;
};

/// y = x, between any strides and any two types. Numbers become integers by truncation, saturating; NaN becomes 0.
struct Copy {
  View x, y;
  Operands operands() const { return {{&x}, {&y}}; }
};

/// y = function(a, b, c; p, q). Operands have y's shape and any strides, and an input may be y itself.
struct Map {
  Function function;
  View a{}, b{}, c{}, y;
  double p = 0, q = 0;
  Operands operands() const { return {{&a, &b, &c}, {&y}}; }
};

/// y [outer, inner] = scale * the reduction of x [outer, count, inner] over its middle axis. count > 0. NaN wins.
struct Reduce {
  Reduction reduction;
  View x, y;
  double scale = 1;
  Operands operands() const { return {{&x}, {&y}}; }
};

/// y [batch, m, n] = a [batch, m, k] b [batch, k, n], with k > 0. The matrices of a and of b are each packed by rows or
/// by columns, and their batch stride is one matrix or zero.
struct Matmul {
  View a, b, y;
  Operands operands() const { return {{&a, &b}, {&y}}; }
};

/// Constant convolution weights in a back end's own form.
struct PreparedFilter {
  virtual ~PreparedFilter() = default;
};

/// y = relu?(x * weight + bias? + residual?), a cross-correlation. `residual` may be y itself. On a GPU this ReLU
/// may turn NaN into zero.
struct Convolve {
  View x;
  View weight;  ///< [outputs, window rows, window columns, inputs]; only a shape when `prepared` is set.
  View bias{}, residual{}, y;
  Window window{};
  bool relu = false;
  std::shared_ptr<const PreparedFilter> prepared{};
  bool gelu = false;  ///< In place of the ReLU. See `Backend::takes_transformer_fusions`.
  Operands operands() const { return {{&x, &weight, &bias, &residual}, {&y}}; }
};

/// Batch norm with known statistics: y = relu?((x - mean) / sqrt(variance + epsilon) * scale + shift + residual?).
struct Normalize {
  View x;                             ///< [..., channels]
  View mean, variance, scale, shift;  ///< [channels], wide
  View residual{}, y;
  double epsilon;
  bool relu = false;
  Operands operands() const { return {{&x, &mean, &variance, &scale, &shift, &residual}, {&y}}; }
};

/// Standardises each row of x [..., channels] by its own mean and biased variance, then scales and shifts it.
struct LayerNorm {
  View x;
  View scale, shift;  ///< [channels], wide
  View y;
  double epsilon;
  Operands operands() const { return {{&x, &scale, &shift}, {&y}}; }
};

/// Over the last axis.
struct Softmax {
  View x, y;
  Operands operands() const { return {{&x}, {&y}}; }
};

/// For each of `heads` equal runs of the channels, y = softmax(query key' / sqrt(the run's length)) value. The
/// softmax's weights, and their gradient, may be rounded to the operands' type on their way into a product.
struct Attention {
  View query;       ///< [batch, queries, channels], as y is
  View key, value;  ///< [batch, keys, channels], with keys > 0
  View y;
  Index heads;
  View logsumexp{};  ///< Wide [batch, heads, queries], which a back end may fill for its own gradient.
  Operands operands() const { return {{&query, &key, &value}, {&y, &logsumexp}}; }
};

/// Padding never wins a maximum, and counts as zero in an average. The window is not dilated.
struct Pool {
  Pooling pooling;
  View x, y;
  View winner{};  ///< Optional uint8 output of y's shape: the tap, row by row, of the first maximum or the last NaN.
  Window window;
  Operands operands() const { return {{&x}, {&y, &winner}}; }
};

/// y = x resized bilinearly to y's height and width (corners not aligned), followed by the channels of `skip`, if any.
struct Resize {
  View x, skip{}, y;
  Operands operands() const { return {{&x, &skip}, {&y}}; }
};

/// For each node, the nodes it hears from. Features with more rows than the graph has nodes are a batch of copies.
struct Adjacency {
  Topology topology = Topology::lists;
  Index height = 0, width = 0;  ///< Of a grid.
  View offsets{};               ///< int32 [nodes + 1]: node i's list is neighbours[offsets[i] .. offsets[i + 1]).
  View neighbours{};            ///< int32 [edges]

  Index nodes() const { return topology == Topology::lists ? offsets.size() - 1 : height * width; }
};

/// Each row of y is the mean of its neighbours' rows of x [..., channels], or zeros if it has none.
struct NeighbourMean {
  Adjacency graph;
  View x, y;
  bool append_self = false;  ///< y is [..., 2 channels]: the mean, then the node's own row.
  Operands operands() const { return {{&x, &graph.offsets, &graph.neighbours}, {&y}}; }
};

/// Lists for each pixel of the map x the k other pixels of its image that are nearest by
/// feature_weight * |difference of features| + position_weight * |difference of positions|, nearest first and ties to
/// the lower index. A NaN distance counts as infinite. Indices run over the whole batch; 0 < k < height * width.
struct NearestNeighbours {
  static constexpr Index max_k = 64;
  View x;
  View offsets, neighbours;  ///< An Adjacency's: int32 [pixels + 1] and [pixels * k].
  Index k;
  double feature_weight, position_weight;
  Operands operands() const { return {{&x}, {&offsets, &neighbours}}; }
};

/// Resamples a picture to y [height, width, 3] with a triangle filter that widens when shrinking (PyTorch's
/// anti-aliased bilinear resize), then scales its colours. Its arithmetic is float32, whatever y holds.
struct PrepareImage {
  View pixels;  ///< uint8 [height, width, bytes per pixel]; rows may have gaps.
  View y;
  PixelFormat format;
  ColourScale colours;
  Operands operands() const { return {{&pixels}, {&y}}; }
};

}  // namespace graphdepth::op
