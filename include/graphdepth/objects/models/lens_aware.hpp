#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "graphdepth/graph/aggregate.hpp"
#include "graphdepth/nn/dropout.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/nn/norm.hpp"
#include "graphdepth/objects/models/batch.hpp"

namespace graphdepth {

/// Sees each box as angles about the principal point, which no lens changes, and passes messages between objects. It
/// learns what the pinhole rule lacks: distance = the object's height / the box's angle, and it predicts that height.
/// A street's cars fill many frames and are soon overfitted, so it is an ensemble of small networks.
class LensAwareNetwork {
 public:
  static constexpr Index members = 10;

  LensAwareNetwork(const Scope& scope, Index labels, Index layers) {
    for (Index member = 0; member < members; ++member)
      members_.emplace_back(scope / "members" / member, labels, layers);
  }

  ObjectOutput operator()(const ObjectBatch& batch) const {
    for (const Scene& scene : batch.scenes()) {
      require(
          scene.camera.focal || scene.objects.empty(), scene.name,
          ": the lens-aware model needs the focal length in pixels (SceneOptions::focal, a calibration file or EXIF)");
    }
    const auto& objects = batch.objects();
    const Graph graph = batch.graph();
    const AnyTensor pairs = batch.table(
        graph.edges(), [&](const Edge& edge) { return edge_features_of(objects[edge.from], objects[edge.to]); });
    const AnyTensor features = batch.features(object_features_of);
    std::vector<AnyTensor> outputs;
    outputs.reserve(members_.size());
    for (const EnsembleMember& member : members_) outputs.push_back(member(features, graph, pairs));
    const AnyTensor x = concat(outputs, 1);
    const AnyTensor by_pinhole =
        batch.table(objects, [](const Object& object) { return std::array{std::log(1.7 / angles(object).height())}; });
    return {by_pinhole + 0.2 * slice(x, 1, 0, 2 * members, 2),
            clamp(0.5 * slice(x, 1, 1, 2 * members, 2) - 2.5, -6, 1)};
  }

 private:
  using Object = ObjectBatch::Object;
  static constexpr Index object_features = 14, edge_features = 7, width = 32;

  /// A residual MLP, then residual message passing. The scopes' names are stored in weight files.
  struct Block {
    LayerNorm message_norm, node_norm;
    Linear source, target, pair, merge, expand, project;
    Dropout dropout;

    explicit Block(const Scope& scope)
        : message_norm(scope / "message_norm", width),
          node_norm(scope / "own_norm", width),
          source(scope / "sender", width, width, {.bias = false}),
          target(scope / "hearer", width, width, {.bias = false}),
          pair(scope / "pair", edge_features, width),
          merge(scope / "merge", width, width, {.bias = false}),
          expand(scope / "widen", width, 2 * width),
          project(scope / "narrow", 2 * width, width),
          dropout(scope, 0.1) {}

    AnyTensor operator()(AnyTensor x, const Graph& graph, const AnyTensor& pairs) const {
      x = x + project(dropout(gelu(expand(node_norm(x)))));
      const AnyTensor normed = message_norm(x);
      const AnyTensor messages =
          relu(gather_source(source(normed), graph) + gather_target(target(normed), graph) + pair(pairs));
      return x + merge(aggregate_messages(messages, graph, Aggregation::max));
    }
  };

  struct EnsembleMember {
    Linear embed;
    std::vector<Block> blocks;
    LayerNorm norm;
    Linear head;

    EnsembleMember(const Scope& scope, Index labels, Index layers)
        : embed(scope / "embed", object_features + labels, width),
          norm(scope / "norm", width),
          head(scope / "head", width, 2) {
      for (Index layer = 0; layer < layers; ++layer) blocks.emplace_back(scope / "blocks" / layer);
    }

    AnyTensor operator()(const AnyTensor& features, const Graph& graph, const AnyTensor& pairs) const {
      AnyTensor x = embed(features);
      for (const Block& block : blocks) x = block(x, graph, pairs);
      return head(norm(x));
    }
  };

  static Box angles(const Object& object) {
    const auto [x, y] = object.camera->centre();
    const double focal = object.camera->focal.value_or(1);
    const Box& box = object.box;
    return {(box.left - x) / focal, (box.top - y) / focal, (box.right - x) / focal, (box.bottom - y) / focal};
  }

  /// The constants bring a road scene's values near zero, with a spread near one.
  static std::array<double, object_features> object_features_of(const Object& object) {
    const Box box = angles(object);
    const double across = (box.left + box.right) / 2;
    const auto [left, top, right, bottom] = object.camera->cuts(object.box);
    return {std::log(box.height()) + 2.5,
            std::log(box.width()) + 2.2,
            2 * std::asinh(std::log(box.width() / box.height())),
            2 * across,
            4 * std::abs(across) - 1,
            std::asinh(20 * box.bottom) - 1,
            std::asinh(40 * box.top),
            3 * std::asinh(box.top / box.height()),  // How far the camera is above the object, in its heights.
            std::asinh(across / box.height()),       // And beside it.
            box.height(),
            double(left),
            double(top),
            double(right),
            double(bottom)};
  }

  static std::array<double, edge_features> edge_features_of(const Object& source, const Object& target) {
    const Box other = angles(source);
    const Box own = angles(target);
    const double larger = std::log(other.height() / own.height());
    const double aside =
        (other.left + other.right) / (2 * other.height()) - (own.left + own.right) / (2 * own.height());
    return {larger,
            std::abs(larger),
            std::asinh(aside),
            std::asinh(std::abs(aside)),
            3 * std::asinh(other.top / other.height() - own.top / own.height()),
            std::asinh(40 * (other.top - own.top)),
            std::asinh((other.bottom - own.bottom) / own.height())};
  }

  std::vector<EnsembleMember> members_;
};

}  // namespace graphdepth
