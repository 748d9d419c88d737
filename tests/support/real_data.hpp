#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

namespace graphdepth::testing {

/// A file or folder under $GRAPHDEPTH_DATA. Without that variable it says that the test is skipped and gives nothing.
inline std::optional<std::filesystem::path> real_data(const std::filesystem::path& relative) {
  const char* root = std::getenv("GRAPHDEPTH_DATA");
  if (root == nullptr || *root == '\0') {
    MESSAGE("skipped: set GRAPHDEPTH_DATA to a folder that holds ", relative.string());
    return std::nullopt;
  }
  std::filesystem::path path = root / relative;
  REQUIRE_MESSAGE(std::filesystem::exists(path), "GRAPHDEPTH_DATA is set, but there is no ", path.string());
  return path;
}

}  // namespace graphdepth::testing
