#pragma once

#include <CLI/CLI.hpp>

#include "commands.hpp"

namespace graphdepth::cli {

/// CLI11's own check answers with a range of 300 digits, and lets NaN through.
inline const CLI::Validator positive(
    [](const std::string& word) {
      return detail::parse_number<double>(word) > 0 ? "" : word + " is not a positive number";
    },
    "");

inline void add_focal_option(CLI::App& command, std::optional<double>& focal) {
  command.add_option("--focal", focal, "The focal length in the pictures' pixels; else a list's, else EXIF's")
      ->check(positive);
}

inline void add_weights_option(CLI::App& command, std::filesystem::path& weights) {
  command.add_option("--weights", weights, "The model")->default_str(default_weights);
}

}  // namespace graphdepth::cli
