#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "graphdepth/serialize/safetensors.hpp"

namespace graphdepth {

/// Adds a checksum to the metadata, and replaces `path` in one move, so a failure leaves the old file as it was.
/// Equal contents give equal files.
GRAPHDEPTH_COMPILED void write_safetensors(const std::filesystem::path& path,
                                           const std::map<std::string, StoredTensor>& tensors,
                                           const Metadata& metadata = {});

}  // namespace graphdepth

#ifndef GRAPHDEPTH_SEPARATE_COMPILATION
#include "graphdepth/serialize/safetensors_writer.ipp"
#endif
