#pragma once

namespace graphdepth::testing {

inline constexpr const char* shipped_weights = GRAPHDEPTH_SOURCE_DIR "/weights/depth.safetensors";

}  // namespace graphdepth::testing
