#pragma once

#include <filesystem>
#include <fstream>
#include <graphdepth/io/file_format.hpp>
#include <graphdepth/util/folder.hpp>
#include <graphdepth/util/output_records.hpp>
#include <set>
#include <string>
#include <vector>

#include "ffmpeg.hpp"

namespace graphdepth::cli {

/// The images among files and folders, each once, and an account of everything else that is there.
class InputImages {
 public:
  using Path = std::filesystem::path;

  struct Found {
    Path image;
    Path relative;  ///< To the folder that it was found in.
  };
  struct Failure {
    Path input;
    std::string message;
  };

  std::vector<Found> images;
  std::vector<Path> videos;  ///< Only those that were named, since a folder of photos often holds clips too.
  std::vector<Path> other_files;
  Index earlier_results = 0;
  std::vector<Failure> failures;

  explicit InputImages(const std::vector<Path>& inputs) {
    for (const Path& input : inputs) {
      std::error_code error;
      const std::filesystem::file_status status = std::filesystem::status(input, error);
      if (error) {
        failures.push_back({input, text("cannot read ", input, ": ", error.message())});
      } else if (is_directory(status)) {
        add_folder(input);
      } else if (!is_earlier_result(input)) {  // A shell's wildcard names those too.
        add(input, input.filename());
      }
    }
  }

 private:
  void add_folder(const Path& folder) {
    bool is_accounted_for = false;
    const auto visit = [&](const Path& file) {
      if (is_earlier_result(file)) return;
      if (!has_image_extension(file) && !starts_like_an_image(file)) return other_files.push_back(file);
      add(file, file.lexically_relative(folder));
      is_accounted_for = true;
    };
    for_each_file_under(folder, visit, [&](const Path& unlisted, const Error& error) {
      failures.push_back({unlisted, error.what()});
      is_accounted_for = true;
    });
    if (!is_accounted_for) failures.push_back({folder, text(folder, " holds no images")});
  }

  void add(const Path& image, const Path& relative) {
    if (!seen_.insert(detail::resolved_path(image.parent_path()) / image.filename()).second) return;
    if (has_video_extension(image)) return videos.push_back(image);
    images.push_back({image, relative});
  }

  bool is_earlier_result(const Path& file) {
    try {
      if (!records_.is_output(file)) return false;
    } catch (const Error&) {
      return false;  // An unreadable image is reported when it is read.
    }
    ++earlier_results;
    return true;
  }

  static bool starts_like_an_image(const Path& file) {
    std::error_code ignored;
    std::string start(16, '\0');
    if (!is_regular_file(file, ignored) || !std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start)))
      return false;
    // A text may start like a BMP or a PNM, and a camera's raw file starts like a TIFF.
    using enum detail::FileFormat::Decoder;
    return std::ranges::contains(std::array{jpeg, png, heif, webp}, detail::format_of(start).decoder);
  }

  OutputRecords records_;
  std::set<Path> seen_;
};

}  // namespace graphdepth::cli
