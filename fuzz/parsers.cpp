// libFuzzer's way into each parser that the project wrote. FUZZ_PARSER chooses one; scripts/fuzz.sh runs them all.
// An Error is the right result to bad input. Anything else that is thrown, and any sanitizer's report, is a fault.

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <graphdepth/data/dataset.hpp>
#include <graphdepth/io/codecs.hpp>
#include <graphdepth/io/jpeg/verified.hpp>
#include <graphdepth/io/metadata.hpp>
#include <graphdepth/models/model_description.hpp>
#include <graphdepth/objects/readers/scenes.hpp>
#include <map>

#include "apps/cli/camera_file.hpp"
#include "apps/cli/point_file.hpp"

namespace graphdepth {
namespace {

/// For the readers that take a path. FUZZ_FOLDER holds the files that the seeds name.
std::filesystem::path as_file(std::string_view bytes, const char* extension) {
  std::filesystem::path path = text(std::getenv("FUZZ_FOLDER"), "/input", getpid(), extension);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void safetensors(std::string_view bytes) {
  const Safetensors file = Safetensors::parse(std::as_bytes(std::span(bytes)), "input");
  for (const auto& [name, tensor] : file.tensors()) {
    if (std::ssize(tensor.bytes) != tensor.shape.elements() * size_of(tensor.type)) std::abort();
    if (!tensor.bytes.empty() && &tensor.bytes.back() > std::as_bytes(std::span(bytes)).data() + bytes.size() - 1)
      std::abort();
  }
  describe(file);
}

/// A bare EXIF block, or the metadata of a whole file.
void exif(std::string_view bytes) {
  const detail::ImageHeader header =
      detail::format_of(bytes).is_jpeg_or_png()
          ? detail::image_header(bytes)
          : detail::ImageHeader{.height = 480, .width = 640, .exif = bytes, .xmp = bytes};
  const auto [orientation, info] = detail::read_metadata(header);
  if (orientation < 1 || orientation > 8) std::abort();
  if (info.exif_focal && !FocalLength::is_possible(*info.exif_focal, info.size)) std::abort();
}

/// What the check passes on to stb must pass it again, with nothing to spare.
void jpeg(std::string_view bytes) {
  const detail::jpeg::VerifiedFile verified(bytes);
  try {
    if (detail::jpeg::VerifiedFile(verified.bytes).unexplained_bytes != 0) std::abort();
  } catch (const Error&) {
    std::abort();
  }
}

void check_whole(const StoredDepth& depth) {
  if (std::ssize(depth.values.values) != depth.values.height * depth.values.width) std::abort();
}
void npy(std::string_view bytes) {
  if (bytes.starts_with(detail::npy_signature)) check_whole(detail::decode_npy(bytes));
}
void pfm(std::string_view bytes) {
  if (bytes.starts_with("Pf") || bytes.starts_with("PF")) check_whole(detail::decode_pfm(bytes));
}

/// Every format but JPEG and PNG, whose checks have their own targets.
void images(std::string_view bytes) {
  if (detail::format_of(bytes).is_jpeg_or_png()) return;
  enable_codecs();
  // A valid file may be small and have many pixels, which only slows the search.
  const Size size = read_image_info(as_file(bytes, ".image")).size;
  if (size.area() > 1 << 20) return;
  const Image image = decode_image(std::as_bytes(std::span(bytes)));
  if (Size{image.height, image.width} != size || double(image.pixels.size()) != 3 * size.area()) std::abort();
}
void depth(std::string_view bytes) {
  enable_codecs();
  if (detail::format_of(bytes).needs_codecs()) check_whole(read_stored_depth(as_file(bytes, ".depth")));
}

void points(std::string_view bytes) { cli::read_points(as_file(bytes, ".csv"), {480, 640}, {}); }
void camera(std::string_view bytes) { cli::read_camera_file(as_file(bytes, ".yaml")); }

void lists(std::string_view bytes) { Dataset::open(as_file(bytes, ".txt")); }

void labels(std::string_view bytes) {
  const char* extension = bytes.starts_with('{') || bytes.starts_with('[') ? ".json"
                          : bytes.find_first_of(",;") < bytes.size()       ? ".csv"
                                                                           : ".txt";
  for (const Scene& scene : read_scenes(as_file(bytes, extension), {.picture = Size{400, 800}})) {
    for (const Detection& object : scene.objects) {
      if (!object.box.has_area()) std::abort();
    }
  }
}

}  // namespace
}  // namespace graphdepth

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace graphdepth;
  static const auto parse = std::map<std::string, void (*)(std::string_view)>{
      {"safetensors", safetensors},
      {"exif", exif},
      {"jpeg", jpeg},
      {"npy", npy},
      {"pfm", pfm},
      {"images", images},
      {"depth", depth},
      {"points", points},
      {"camera", camera},
      {"lists", lists},
      {"labels", labels}}.at(std::getenv("FUZZ_PARSER"));
  try {
    parse({data, size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
