#pragma once

#include <filesystem>
#include <graphdepth/vision/image.hpp>
#include <optional>
#include <string>

#include "subprocess.hpp"

namespace graphdepth::cli {

bool has_video_extension(const std::filesystem::path& path);

/// Upright frames with square pixels, through the `ffmpeg` program.
class VideoReader {
 public:
  explicit VideoReader(const std::filesystem::path& path);

  /// As FFmpeg writes it, such as "30000/1001".
  const std::string& frame_rate() const { return frame_rate_; }
  /// Nothing after the last. A damaged file throws.
  std::optional<Image> next();

 private:
  std::string frame_rate_;
  Subprocess decoder_;
};

/// An MP4 file.
class VideoWriter {
 public:
  VideoWriter(const std::filesystem::path& path, const std::string& frame_rate);

  void write(const Image& frame);
  void finish() { encoder_.finish(); }

 private:
  Subprocess encoder_;
};

}  // namespace graphdepth::cli
