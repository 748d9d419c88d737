#pragma once

#include "graphdepth/serialize/safetensors.hpp"

namespace graphdepth {

/// Files of this version and older open; a change to what a name or a value means raises it. A file records
/// the oldest version that can read it: 2 for a camera-aware model, and else 1.
inline constexpr Index weight_format_version = 2;
inline constexpr const char* format_version_key = "graphdepth_format";

/// Refuses a file from a later release. A file that records no version, such as PyTorch's, passes.
inline void check_format_version(const Safetensors& file) {
  const auto version = file.metadata().find(format_version_key);
  if (version == file.metadata().end()) return;
  require(version->second == "1" || version->second == "2", ErrorCode::invalid_file, file.name(), " has weight format ",
          version->second, ", newer than the ", weight_format_version, " that this release reads; upgrade graphdepth");
}

}  // namespace graphdepth
