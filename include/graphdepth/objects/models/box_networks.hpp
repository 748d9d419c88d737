#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "graphdepth/graph/layers/gcn.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/objects/models/batch.hpp"

/// The two networks of Cava, Houghton and Yu (2019) that see only boxes. Each gives [objects, 1]: the log of the
/// distance over a typical one.
namespace graphdepth {
namespace detail {

inline constexpr Index hidden_box_features = 100;

/// As fractions of the image.
inline std::array<double, 4> corners_of(const ObjectBatch::Object& object) {
  const auto width = double(object.camera->picture.width);
  const auto height = double(object.camera->picture.height);
  return {object.box.left / width, object.box.top / height, object.box.right / width, object.box.bottom / height};
}

/// The inverse width, height and diagonal. They are scaled to near one, and bounded for slivers.
inline std::array<double, 3> inverse_sizes_of(const ObjectBatch::Object& object) {
  const auto [left, top, right, bottom] = corners_of(object);
  const auto inverse = [](double fraction) { return 0.1 / std::max(fraction, 0.005); };
  return {inverse(right - left), inverse(bottom - top), inverse(std::hypot(right - left, bottom - top))};
}

inline constexpr Index node_features = 7;

inline std::array<double, node_features> node_features_of(const ObjectBatch::Object& object) {
  const auto [left, top, right, bottom] = corners_of(object);
  const auto [width, height, diagonal] = inverse_sizes_of(object);
  return {left, top, right, bottom, width, height, diagonal};
}

}  // namespace detail

/// One object at a time.
class DisNet {
 public:
  DisNet(const Scope& scope, Index labels, Index layers) : out_(scope / "out", detail::hidden_box_features, 1) {
    for (Index layer = 0; layer < layers; ++layer) {
      hidden_.emplace_back(scope / "hidden" / layer, layer == 0 ? 3 + labels : detail::hidden_box_features,
                           detail::hidden_box_features);
    }
  }

  AnyTensor operator()(const ObjectBatch& batch) const {
    AnyTensor x = batch.features(detail::inverse_sizes_of);
    for (const Linear& layer : hidden_) x = layer(x, Activation::relu);
    return out_(x);
  }

 private:
  std::vector<Linear> hidden_;
  Linear out_;
};

/// GCN layers over each image's objects. An edge's weight is the distance between its two boxes' corners.
class ObjectGcn {
 public:
  ObjectGcn(const Scope& scope, Index labels, Index layers) : out_(scope / "out", detail::hidden_box_features, 1) {
    for (Index layer = 0; layer < layers; ++layer) {
      hidden_.emplace_back(scope / "hidden" / layer,
                           layer == 0 ? detail::node_features + labels : detail::hidden_box_features,
                           detail::hidden_box_features);
    }
  }

  AnyTensor operator()(const ObjectBatch& batch) const {
    const Graph graph = batch.graph();
    const AnyTensor weights = batch.table(graph.edges(), [&](const Edge& edge) {
      const auto a = detail::corners_of(batch.objects()[edge.from]);
      const auto b = detail::corners_of(batch.objects()[edge.to]);
      return std::array{std::hypot(std::hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2], a[3] - b[3])};
    });
    AnyTensor x = batch.features(detail::node_features_of);
    for (const Gcn& layer : hidden_) x = relu(layer(x, graph, reshape(weights, {weights.size()})));
    return out_(x);
  }

 private:
  std::vector<Gcn> hidden_;
  Linear out_;
};

}  // namespace graphdepth
