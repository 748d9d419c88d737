#include "ffmpeg.hpp"

#include <array>
#include <graphdepth/io/image_header.hpp>
#include <graphdepth/util/folder.hpp>

namespace graphdepth::cli {
namespace {

/// The prefix keeps a name from being read as an option or a URL.
std::string ffmpeg_file(const std::filesystem::path& path) { return "file:" + path.string(); }

std::string read_line(std::FILE* stream) {
  std::array<char, 64> line{};
  return std::fgets(line.data(), line.size(), stream) == nullptr ? "" : std::string(detail::trimmed(line.data()));
}

std::string probe_frame_rate(const std::filesystem::path& path) {
  Subprocess probe({"ffprobe", "-v", "error", "-protocol_whitelist", "file", "-select_streams", "v:0", "-show_entries",
                    "stream=avg_frame_rate", "-of", "default=nw=1:nk=1", ffmpeg_file(path)},
                   Subprocess::Pipe::from_child);
  const std::string rate = read_line(probe.stream());
  probe.finish();
  require(!rate.empty(), ErrorCode::invalid_file, path, " has no video");
  return rate.starts_with('0') ? "25" : rate;
}

}  // namespace

bool has_video_extension(const std::filesystem::path& path) {
  return detail::is_one_of(lower_case_extension(path),
                           {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mts"});
}

// PPM carries each frame's size, after any rotation that the file asks for.
VideoReader::VideoReader(const std::filesystem::path& path)
    : frame_rate_(probe_frame_rate(path)),
      decoder_({"ffmpeg",      "-v",  "error",           "-xerror",  "-nostdin", "-protocol_whitelist",
                "file",        "-i",  ffmpeg_file(path), "-map",     "0:v:0",    "-fps_mode",
                "passthrough", "-vf", "scale=iw*sar:ih", "-pix_fmt", "rgb24",    "-c:v",
                "ppm",         "-f",  "image2pipe",      "-"},
               Subprocess::Pipe::from_child) {}

std::optional<Image> VideoReader::next() {
  if (read_line(decoder_.stream()) != "P6") {
    decoder_.finish();
    return std::nullopt;
  }
  const std::string sizes = read_line(decoder_.stream());
  read_line(decoder_.stream());
  std::string_view rest = sizes;
  const Index width = detail::parse_number<Index>(detail::take_word(rest)).value_or(0);
  const Index height = detail::parse_number<Index>(detail::take_word(rest)).value_or(0);
  detail::require_pixel_limit(height, width);
  Image frame{height, width, std::vector<std::uint8_t>(height * width * 3)};
  if (std::fread(frame.pixels.data(), frame.pixels.size(), 1, decoder_.stream()) == 1) return frame;
  decoder_.finish();
  fail(ErrorCode::invalid_file, "its last frame is cut off");
}

VideoWriter::VideoWriter(const std::filesystem::path& path, const std::string& frame_rate)
    : encoder_({"ffmpeg",   "-v",         "error",    "-y",       "-f", "image2pipe", "-c:v",
                "ppm",      "-framerate", frame_rate, "-i",       "-",  "-vf",        "pad=ceil(iw/2)*2:ceil(ih/2)*2",
                "-pix_fmt", "yuv420p",    "-preset",  "veryfast", "-f", "mp4",        ffmpeg_file(path)},
               Subprocess::Pipe::to_child) {}

void VideoWriter::write(const Image& frame) {
  std::fputs(text("P6\n", frame.width, " ", frame.height, "\n255\n").c_str(), encoder_.stream());
  if (std::fwrite(frame.pixels.data(), frame.pixels.size(), 1, encoder_.stream()) == 1) return;
  encoder_.finish();
  fail(ErrorCode::io, "ffmpeg stopped before the last frame");
}

}  // namespace graphdepth::cli
