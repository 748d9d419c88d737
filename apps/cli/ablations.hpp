#pragma once

#include <array>
#include <vector>

#include "blocks/mixer.hpp"
#include "blocks/transformer.hpp"

namespace graphdepth::cli {

/// What this program can put in GraphSAGE's place. Add yours here.
inline constexpr std::array known_blocks{blocks::transformer, blocks::mixer};

struct Ablation {
  const char* name;  ///< Of its folder.
  const char* title;
  GraphKind graph = Grid{8};
  Index sage_scales = 3;
  bool attention = true, uncertainty = true;
  const BlockKind* block = nullptr;

  GraphDepthConfig applied_to(GraphDepthConfig config) const {
    config.graph = graph;
    config.sage_scales = sage_scales;
    config.attention = attention;
    config.uncertainty = uncertainty;
    config.block = block;
    return config;
  }
};

/// The rows of the paper's Table 5 or 6.
inline std::vector<Ablation> ablation_table(int number) {
  if (number == 6) {
    return {{"grid4", "Grid, 4 neighbours", Grid{4}},
            {"grid8", "Grid, 8 neighbours", Grid{8}},
            {"knn8", "k-NN, k = 8", Knn{8}},
            {"knn16", "k-NN, k = 16", Knn{16}},
            {"knn32", "k-NN, k = 32", Knn{32}}};
  }
  return {{"baseline", "U-Net baseline", Grid{8}, 0, false, false},
          {"bottleneck", "+ GraphSAGE at the bottleneck", Grid{8}, 1, false, false},
          {"multi-scale", "+ multi-scale GraphSAGE", Grid{8}, 3, false, false},
          {"attention", "+ channel attention", Grid{8}, 3, true, false},
          {"grid8", "+ uncertainty head"},
          {"knn16", "+ adaptive k-NN", Knn{16}},
          {.name = "transformer", .title = "Transformer for GraphSAGE", .block = &known_blocks[0]},
          {.name = "mixer", .title = "MLP-Mixer for GraphSAGE", .block = &known_blocks[1]}};
}

}  // namespace graphdepth::cli
