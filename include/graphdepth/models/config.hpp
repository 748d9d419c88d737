#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "graphdepth/graph/graph.hpp"
#include "graphdepth/models/encoders/registry.hpp"
#include "graphdepth/models/lens.hpp"

namespace graphdepth {

/// How a map's pixels are joined.
using GraphKind = std::variant<Grid, Knn>;

inline std::string to_string(const GraphKind& graph) {
  const Grid* grid = std::get_if<Grid>(&graph);
  return grid != nullptr ? text("grid", grid->neighbours) : "knn";
}

inline GraphKind graph_named(std::string_view name) {
  if (name == "knn") return Knn{};
  require(name == "grid8" || name == "grid4", "there is no graph '", name, "'; the graphs are grid8, grid4 and knn");
  return Grid{name == "grid8" ? 8 : 4};
}

/// A layer of your own in GraphSAGE's place. It keeps the shape of a map [batch, height, width, channels].
class Block {
 public:
  virtual ~Block() = default;
  virtual AnyTensor operator()(const AnyTensor& map) const = 0;
};

/// How to make a `Block` for each scale. Weight files record the name.
struct BlockKind {
  const char* name;
  /// `map` is the size that this scale has at the training input, for a block with weights per pixel.
  std::shared_ptr<const Block> (*make)(const Scope& scope, Index channels, Size map);
};

/// The defaults are the paper's indoor model.
struct GraphDepthConfig {
  Encoder encoder = Encoder::resnet101;
  GraphKind graph = Grid{8};
  Index sage_scales = 3;  ///< How many scales have a GraphSAGE layer, from the coarsest: 0 to 4.
  bool attention = true;
  double min_depth = 0, max_depth = 10;  ///< The range of the predicted depth, in metres.
  bool uncertainty = true;               ///< Without that head, every predicted uncertainty is NaN.
  const BlockKind* block = nullptr;      ///< Takes GraphSAGE's place. It must outlive the model.
  Size block_input{};                    ///< The training input's size, for `block`.
  bool camera_aware = false;  ///< Sees rays, and predicts log depth, sky and its scale's error. See `LensRule::rays`.

  bool operator==(const GraphDepthConfig&) const = default;
};

/// The range against which depth may look too near to be in metres. A camera-aware model spans close-ups and roads.
inline double usual_range(const GraphDepthConfig& config) { return config.camera_aware ? 1 : config.max_depth; }

}  // namespace graphdepth
