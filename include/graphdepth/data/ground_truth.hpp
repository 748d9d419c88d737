#pragma once

// Ground truth that is in no published format, and the checks that apply to all of it.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>

#include "graphdepth/data/sample.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth::detail {

/// Whether the file or its folder is named like `disp`, `disp0` or `disparity`, and the file is not named as depth.
inline bool is_named_disparity(const std::filesystem::path& path) {
  const auto mentions = [](const std::filesystem::path& name, std::initializer_list<std::string_view> choices) {
    const std::string lower = lower_case(name.string());
    return std::ranges::any_of(split_words(lower, "_-. 0123456789"),
                               [&](std::string_view token) { return is_one_of(token, choices); });
  };
  const auto disparity = {std::string_view("disp"), std::string_view("disparity"), std::string_view("disparities")};
  return !mentions(path.stem(), {"depth"}) &&
         (mentions(path.stem(), disparity) || mentions(path.parent_path().filename(), disparity));
}

inline FloatImage read_own_depth(const std::filesystem::path& path, const DataOptions& options) {
  require(options.units_per_metre || !is_named_disparity(path), ErrorCode::invalid_file, path,
          " is named as disparity, and has no calibration; convert it to depth. If it is depth already, give its units "
          "per metre (DataOptions::units_per_metre)");
  return read_depth(path, options.units_per_metre);
}

/// `photo.sky.png` beside `photo.jpg`, or nothing.
inline FloatImage read_sky_mask(std::filesystem::path image, Size size) {
  std::error_code ignored;
  if (!exists(image.replace_extension(".sky.png"), ignored)) return {};
  const Image mask = read_image(image);
  require(has_same_aspect({mask.height, mask.width}, size), ErrorCode::invalid_file, image, " is ", mask.width, "x",
          mask.height, " but its image is ", size.width, "x", size.height);
  FloatImage sky{mask.height, mask.width, std::vector<float>(mask.height * mask.width)};
  const std::uint8_t white = std::max<std::uint8_t>(std::ranges::max(mask.pixels), 1);
  for (std::size_t i = 0; i < sky.values.size(); ++i) sky.values[i] = float(2 * mask.pixels[3 * i] > white);
  return sky;
}

/// Clears the depth where the mask, of any resolution, is zero.
inline void apply_mask(FloatImage& depth, const std::filesystem::path& path) {
  const FloatImage mask = read_stored_depth(path).values;
  require(has_same_aspect({mask.height, mask.width}, {depth.height, depth.width}), ErrorCode::invalid_file, path,
          " is ", mask.width, "x", mask.height, " but its depth is ", depth.width, "x", depth.height);
  const float valid = std::ranges::max(mask.values);
  require(std::ranges::all_of(mask.values, [&](float value) { return value == 0 || value == valid; }),
          ErrorCode::invalid_file, path,
          " has more than two values; a mask is 0 where depth is not valid, and one other value elsewhere");
  for (Index y = 0; y < depth.height; ++y) {
    const Index row = (2 * y + 1) * mask.height / (2 * depth.height);
    for (Index x = 0; x < depth.width; ++x) {
      if (mask(row, (2 * x + 1) * mask.width / (2 * depth.width)) == 0) depth(y, x) = 0;
    }
  }
}

}  // namespace graphdepth::detail
