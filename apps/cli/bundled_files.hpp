#pragma once

#include <filesystem>

namespace graphdepth::cli {

/// A path such as weights/depth.safetensors or recipes/nyu.toml that is not in the working directory means the file
/// that was installed with the program. Any other path stays as it is.
inline std::filesystem::path find_bundled(const std::filesystem::path& path) {
  std::error_code error;
  if (path.empty() || exists(path, error)) return path;
  const std::filesystem::path folder = *path.begin();
  if (folder != "weights" && folder != "recipes") return path;
  const std::filesystem::path within = folder == "weights" ? path.lexically_relative(folder) : path;
  const std::filesystem::path programs = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  // A build folder has links of its own.
  for (const char* data : {"bundled", GRAPHDEPTH_DATA_FROM_PROGRAM}) {
    std::filesystem::path found = (programs / data / within).lexically_normal();
    if (exists(found, error)) return found;
  }
  return path;
}

}  // namespace graphdepth::cli
