#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

#include "graphdepth/core/error.hpp"

namespace graphdepth::testing {

/// A new folder that is removed with everything in it.
class Scratch {
 public:
  Scratch() {
    do {
      root_ = std::filesystem::temp_directory_path() / text("graphdepth-test-", std::random_device()());
    } while (!std::filesystem::create_directory(root_));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  const std::filesystem::path& root() const { return root_; }

  /// A path whose folder exists.
  std::filesystem::path operator/(const std::filesystem::path& name) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    return root_ / name;
  }

  std::filesystem::path write(const std::filesystem::path& name, std::string_view contents) const {
    std::ofstream(*this / name, std::ios::binary) << contents;
    return root_ / name;
  }

 private:
  std::filesystem::path root_;
};

inline std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  REQUIRE_MESSAGE(file.good(), "there is no ", path.string());
  return {std::istreambuf_iterator<char>(file), {}};
}

inline void check_mentions(const std::string& message, std::initializer_list<std::string> parts) {
  for (const std::string& part : parts) {
    CHECK_MESSAGE(message.find(part) != std::string::npos, "`", message, "` lacks `", part, "`");
  }
}

/// The message of the Error that `action` throws, or nothing if it succeeds.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

template <class Action>
void check_refused(const Action& action, std::initializer_list<std::string> parts) {
  check_mentions(error_of(action), parts);
}

}  // namespace graphdepth::testing
