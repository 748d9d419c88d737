#pragma once

#include <CLI/CLI.hpp>
#include <array>
#include <graphdepth/vision/camera.hpp>

#include "commands.hpp"

namespace graphdepth::cli {

/// CLI11's own check prints a range of 300 digits, and lets NaN through.
inline const CLI::Validator positive(
    [](const std::string& token) {
      return detail::parse_number<double>(token) > 0 ? "" : token + " is not a positive number";
    },
    "");

/// Adds --focal, --focal-35mm and --fov, which exclude each other, and returns them.
inline std::array<CLI::Option*, 3> add_focal_options(CLI::App& command, std::optional<FocalLength>& focal) {
  const auto add = [&](const char* name, FocalLength (*make)(double), const char* help) {
    const auto set = [&focal, make](double value) { focal.emplace(make(value)).check(); };
    return command.add_option_function<double>(name, set, help)->check(positive);
  };
  CLI::Option* pixels = add(
      "--focal", [](double value) { return FocalLength(value); },
      "The focal length in the images' pixels; else the files' own, else EXIF's");
  CLI::Option* equivalent =
      add("--focal-35mm", FocalLength::from_35mm, "The focal length as a 35 mm equivalent, such as a phone's 26");
  CLI::Option* fov = add("--fov", FocalLength::from_fov, "The horizontal field of view in degrees");
  return {pixels, equivalent->excludes(pixels), fov->excludes(pixels)->excludes(equivalent)};
}

inline void add_size_option(CLI::App& command, InputSize& size) {
  const auto set = [&size](const std::string& name) {
    size = name == "small" ? InputSize::small : name == "medium" ? InputSize::medium : InputSize::large;
  };
  command
      .add_option_function<std::string>("--size", set, "A camera-aware model is quicker and coarser at a smaller one")
      ->check(CLI::IsMember({"small", "medium", "large"}))
      ->default_str("large");
}

inline CLI::Option* add_overwrite_option(CLI::App& command, bool& overwrite) {
  return command.add_flag("--overwrite", overwrite, "Replace files that this command did not write from this input");
}

inline void add_weights_option(CLI::App& command, std::filesystem::path& weights) {
  command.add_option("--weights", weights, "The model")->default_str(default_weights);
}

}  // namespace graphdepth::cli
