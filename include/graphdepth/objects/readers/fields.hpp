#pragma once

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/objects/readers/options.hpp"
#include "graphdepth/objects/scene.hpp"
#include "graphdepth/util/folder.hpp"
#include "graphdepth/util/lines.hpp"

/// What the readers of boxes share.
namespace graphdepth::detail {

/// A scene as its file gives it, before the image's size is known and the boxes are checked.
struct ParsedScene {
  Scene scene;
  std::filesystem::path file;
  const char* row_noun = "line";  ///< What `Detection::row` counts.
  bool in_fractions = false;
  bool named_after_file = false;  ///< The file holds one image's boxes, and does not say which image that is.
};

/// Reads one box or image. Its Error gets `context` in front, and goes to `SceneOptions::on_error` or is thrown.
template <class... Parts>
bool try_item(const SceneOptions& options, FunctionRef<void()> read, const Parts&... context) {
  try {
    try {
      read();
      return true;
    } catch (const Error& error) {
      fail_in_file(error, context...);
    }
  } catch (const Error& error) {
    if (!options.on_error) throw;
    options.on_error(error);
    return false;
  }
}

struct NumberedLine {
  std::string contents;
  Index number;
};

inline std::vector<NumberedLine> filled_lines(const std::filesystem::path& path) {
  std::vector<NumberedLine> lines;
  for_each_line(path, [&](std::string_view line, Index number) {
    if (!trimmed(line).empty()) lines.push_back({std::string(line), number});
  });
  return lines;
}

inline double number_in(std::string_view token, std::string_view field) {
  const std::optional<double> number = parse_number<double>(token.starts_with('+') ? token.substr(1) : token);
  require(number.has_value(), "the ", field, " is `", token.substr(0, 40), "`, not a number such as 1234.5");
  return number.value_or(0);
}

inline bool is_whole_number(double number) { return number == std::floor(number); }

inline double positive(double number, std::string_view field) {
  require(number > 0, "the ", field, " must be positive, not ", number);
  return number;
}

inline Index whole_pixels(double number, std::string_view field) {
  require(number >= 1 && number <= 1e6 && is_whole_number(number), "the ", field,
          " must be a whole number of pixels, not ", number);
  return Index(number);
}

inline Box centred_box(double x, double y, double width, double height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

/// Of the points x0 y0 x1 y1 ..., of which there is at least one.
inline Box polygon_bounds(std::span<const double> points) {
  Box box{points[0], points[1], points[0], points[1]};
  for (std::size_t i = 2; i + 1 < points.size(); i += 2) {
    box = {std::min(box.left, points[i]), std::min(box.top, points[i + 1]), std::max(box.right, points[i]),
           std::max(box.bottom, points[i + 1])};
  }
  return box;
}

/// With forward slashes, and no "./" in front.
inline std::string portable_name(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return name.starts_with("./") ? name.substr(2) : name;
}

/// Any other dot is part of the name, as in "frame.001".
inline std::filesystem::path without_image_extension(std::filesystem::path name) {
  return has_image_extension(name) ? name.replace_extension() : name;
}

inline bool is_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}
inline bool is_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_directory(path, ignored);
}

}  // namespace graphdepth::detail
