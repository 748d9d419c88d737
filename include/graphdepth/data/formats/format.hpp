#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graphdepth/data/sample.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/util/folder.hpp"

namespace graphdepth::formats {

using Path = std::filesystem::path;

/// How one publisher names and encodes its files. It is known by the absolute path of a depth file, so it applies to
/// lists and to folders alike.
struct DatasetFormat {
  const char* name;
  bool (*holds)(const Path& depth);
  /// Where the image should be; empty if the publisher leaves the frame out.
  Path (*image_for)(const Path& depth, const DataOptions& options);
  /// Fills in the depth and the calibration of a sample that has its image.
  void (*read)(const Path& image, const Path& depth, const DataOptions& options, Sample& sample);
};

/// The folder `levels` above: 1 is the one that `path` is in.
inline Path above(Path path, int levels) {
  for (; levels > 0; --levels) path = path.parent_path();
  return path;
}

inline bool is_under(const Path& path, int levels, std::string_view folder) {
  return above(path, levels).filename() == folder;
}

/// The same place under another folder than the one `levels` above, with another extension.
inline Path counterpart(const Path& path, int levels, std::string_view folder, std::string_view extension) {
  return (above(path, levels + 1) / folder / path.lexically_relative(above(path, levels))).replace_extension(extension);
}

inline bool is_present(const Path& path) {
  std::error_code ignored;
  return exists(path, ignored);
}

inline void require_own_unit(const Path& depth, const DataOptions& options) {
  require(!options.units_per_metre, depth,
          " has its publisher's encoding; leave the depth scale (DataOptions::units_per_metre) out");
}

/// The words of a calibration file.
class Calibration {
 public:
  explicit Calibration(Path path) : path_(std::move(path)), contents_(read_file(path_)) {}

  std::vector<std::string_view> words() const { return detail::split_words(contents_, " \t\r\n"); }

  /// The words of the first line that has `key` as word number `position`, and at least `count` in all.
  std::vector<std::string_view> line_with(std::string_view key, std::size_t position, std::size_t count) const {
    for (const std::string_view line : detail::split_words(contents_, "\r\n")) {
      std::string_view rest = line;
      std::vector<std::string_view> found;
      // Lines of keypoints run to megabytes.
      while (found.size() < count) found.push_back(detail::take_word(rest, " \t=:;[]"));
      if (!line.starts_with('#') && found[position] == key && !found.back().empty()) return found;
    }
    fail("cannot read ", path_, ": it has no whole line for `", key, "`");
  }

  double number(std::string_view word) const {
    const std::optional<double> value = detail::parse_number<double>(word);
    require(value.has_value(), "cannot read ", path_, ": `", word, "` is not a number");
    return value.value_or(0);
  }

  void set_camera(Sample& sample, std::string_view focal, std::string_view x, std::string_view y) const {
    sample.focal = number(focal);
    require(sample.focal > 0, "cannot read ", path_, ": `", focal, "` is not a focal length");
    sample.principal_point = {number(x), number(y)};
  }

 private:
  Path path_;
  std::string contents_;
};

/// Turns disparity, with infinity where it is missing, into the sample's depth.
inline void set_depth_from_disparity(Sample& sample, FloatImage disparity, Stereo stereo) {
  for (float& value : disparity.values) {
    const auto metres = float(stereo.focal_baseline / (value + stereo.offset));
    value = is_valid_depth(metres) ? metres : 0;
  }
  sample.depth = std::move(disparity);
  sample.stereo = std::move(stereo);
}

}  // namespace graphdepth::formats
