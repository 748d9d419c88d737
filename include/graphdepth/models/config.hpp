#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "graphdepth/graph/graph.hpp"
#include "graphdepth/models/encoders/resnet.hpp"
#include "graphdepth/models/lens.hpp"

namespace graphdepth {

enum class Encoder : std::uint8_t { resnet18, resnet34, resnet50, resnet101, dinov2_small };

/// An encoder, and the widths of the decoder that goes with it.
struct EncoderLayout {
  const char* name;
  ResNetLayout resnet;           ///< Or the one whose widths the encoder's maps have.
  std::array<Index, 4> decoder;  ///< From 1/32 to 1/4 of the image's size.
  Index head;
  const char* pretrained = "encoder";  ///< The part of the model that the publisher's weights fill.
};

/// In the order of `Encoder`.
inline constexpr std::array<EncoderLayout, 5> encoder_layouts{{
    {"resnet18", {{2, 2, 2, 2}, false}, {256, 128, 64, 32}, 32},
    {"resnet34", {{3, 4, 6, 3}, false}, {256, 128, 64, 32}, 32},
    {"resnet50", {{3, 4, 6, 3}, true}, {512, 256, 160, 128}, 64},
    {"resnet101", {{3, 4, 23, 3}, true}, {512, 256, 160, 128}, 64},
    {"dinov2-small", {{2, 2, 2, 2}, false}, {256, 128, 64, 32}, 32, "encoder.vit"},
}};

inline const EncoderLayout& layout_of(Encoder encoder) { return encoder_layouts[static_cast<std::size_t>(encoder)]; }
inline const char* to_string(Encoder encoder) { return layout_of(encoder).name; }

inline Encoder encoder_named(std::string_view name) {
  std::string known;
  for (const EncoderLayout& layout : encoder_layouts) {
    if (name == layout.name) return static_cast<Encoder>(&layout - encoder_layouts.data());
    known += text(known.empty() ? "" : ", ", layout.name);
  }
  fail("there is no encoder '", name, "'; the encoders are ", known);
}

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
  double min_depth = 0, max_depth = 10;  ///< The range of the network's answers, in metres.
  bool uncertainty = true;               ///< Without that head, every predicted uncertainty is NaN.
  const BlockKind* block = nullptr;      ///< Takes GraphSAGE's place. It must outlive the model.
  Size block_input{};                    ///< The training input's size, for `block`.

  bool has_transformer() const { return encoder == Encoder::dinov2_small; }
  bool operator==(const GraphDepthConfig&) const = default;
};

}  // namespace graphdepth
