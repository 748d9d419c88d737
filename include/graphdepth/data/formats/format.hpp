#pragma once

#include <algorithm>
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
using Row = std::vector<std::string>;

inline bool is_present(const Path& path) {
  std::error_code ignored;
  return exists(path, ignored);
}

/// The state of one search for the images of a folder's depth files.
class ImageSearch {
 public:
  explicit ImageSearch(Path root) : root_(std::move(root)) {}

  /// `DataOptions::root`.
  const Path& root() const { return root_; }

  /// The images in a folder, in the order of the numbers that name them. The last folder's are kept.
  const std::vector<Path>& images_in(const Path& folder) {
    if (folder == folder_) return images_;
    folder_ = folder;
    images_ = is_present(folder) ? files_under(folder) : std::vector<Path>();
    std::erase_if(images_, [](const Path& file) { return !has_image_extension(file); });
    std::ranges::stable_sort(images_, {}, number_in);
    return images_;
  }

  /// The number that a file's name is, or -1.
  static double number_in(const Path& file) { return detail::parse_number<double>(file.stem().string()).value_or(-1); }

 private:
  Path root_, folder_;
  std::vector<Path> images_;
};

/// How one publisher names and encodes its files. It is recognised by the absolute path of a depth file, so it applies
/// to lists and to folders alike.
struct DatasetFormat {
  const char* name;
  bool (*holds)(const Path& depth);
  /// Where the image should be; empty if the publisher leaves the frame out. Null if files pair up by their names.
  Path (*image_for)(const Path& depth, ImageSearch& search) = nullptr;
  /// Fills in the depth and the camera of a sample that has its image.
  void (*read)(const Path& image, const Path& depth, const DataOptions& options, Sample& sample);
  /// Rewrites a row of the publisher's lists as `image depth [focal]` or a header, and leaves any other row alone.
  void (*adapt_row)(Row& row) = nullptr;
  /// Where a path from those lists is if it is not directly under `root`, or else empty.
  Path (*locate)(const Path& root, const std::string& listed) = nullptr;
  bool takes_focal_baseline = false;
  /// False if other people's recordings share the layout, perhaps in another unit.
  bool unit_is_known = true;
};

/// The folder `levels` above: 1 is the one that `path` is in.
inline Path above(Path path, int levels) {
  for (; levels > 0; --levels) path = path.parent_path();
  return path;
}

inline bool is_under(const Path& path, int levels, std::string_view folder) {
  return path.native().contains(folder) && above(path, levels).filename() == folder;
}

/// The same place under another folder than the one `levels` above, with another extension.
inline Path counterpart(const Path& path, int levels, std::string_view folder, std::string_view extension) {
  return (above(path, levels + 1) / folder / path.lexically_relative(above(path, levels))).replace_extension(extension);
}

inline void require_own_unit(const Path& depth, const DataOptions& options) {
  require(!options.units_per_metre, depth,
          " has its publisher's encoding; leave the depth scale (DataOptions::units_per_metre) out");
}

/// A focal length in pixels that `file` gives for an image of this size, or a refusal that names the file.
inline double checked_focal(FocalLength focal, Size image, const Path& file) {
  try {
    return focal.pixels(image);
  } catch (const Error& error) {
    fail_in_file(error, file);
  }
}

/// The tokens of a calibration file.
class Calibration {
 public:
  using Tokens = std::vector<std::string_view>;

  explicit Calibration(Path path) : path_(std::move(path)), contents_(read_file(path_)) {
    if (contents_.starts_with("\xef\xbb\xbf")) contents_.erase(0, 3);
  }

  Tokens tokens() const { return detail::split_words(contents_, detail::white_space); }

  /// Refuses a file that has not exactly `count`.
  Tokens tokens(std::size_t count) const {
    Tokens all = tokens();
    require(all.size() == count, ErrorCode::invalid_file, "cannot read ", path_, ": it has ", all.size(),
            " values, not ", count);
    return all;
  }

  /// The tokens of the first line that has `key` as token number `position`, and at least `count` in all; or none.
  Tokens find_line(std::string_view key, std::size_t position, std::size_t count) const {
    for (const std::string_view line : detail::split_words(contents_, "\r\n")) {
      std::string_view rest = line;
      Tokens found;
      // Lines of keypoints run to megabytes.
      while (found.size() < count) found.push_back(detail::take_word(rest, " \t=:;[]"));
      if (!line.starts_with('#') && found[position] == key && !found.back().empty()) return found;
    }
    return {};
  }

  Tokens line_with(std::string_view key, std::size_t position, std::size_t count) const {
    Tokens found = find_line(key, position, count);
    require(!found.empty(), ErrorCode::invalid_file, "cannot read ", path_, ": it has no whole line for `", key, "`");
    return found;
  }

  double number(std::string_view token) const {
    const std::optional<double> value = detail::parse_number<double>(token);
    require(value.has_value(), ErrorCode::invalid_file, "cannot read ", path_, ": `", token, "` is not a number");
    return value.value_or(0);
  }

  /// `scale` is the image's size over the calibrated one.
  void set_camera(Sample& sample, std::string_view focal, std::string_view x, std::string_view y,
                  double scale = 1) const {
    sample.camera.focal = checked_focal(number(focal) * scale, sample.size(), path_);
    sample.camera.principal_point = {number(x) * scale, number(y) * scale};
  }

 private:
  Path path_;
  std::string contents_;
};

/// Sets a published camera that was calibrated for images `width` pixels wide.
inline void set_camera(Sample& sample, double width, double focal, Point principal_point) {
  const double scale = double(sample.image.width) / width;
  sample.camera.focal = focal * scale;
  sample.camera.principal_point = {principal_point.x * scale, principal_point.y * scale};
}

/// Converts disparity, with infinity where it is missing, to the sample's depth.
inline void set_depth_from_disparity(Sample& sample, FloatImage disparity, Stereo stereo) {
  for (float& value : disparity.values) {
    const auto metres = float(stereo.focal_baseline / (value + stereo.offset));
    value = is_valid_depth(metres) ? metres : 0;
  }
  sample.depth = std::move(disparity);
  sample.stereo = std::move(stereo);
}

}  // namespace graphdepth::formats
