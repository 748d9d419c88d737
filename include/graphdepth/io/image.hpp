#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "graphdepth/vision/image.hpp"

namespace graphdepth {

/// An image of any colour type as upright RGB, with its EXIF focal length if that still describes it. A file that lacks
/// any of its pixels is refused. codecs.hpp adds the formats that stb_image lacks.
GRAPHDEPTH_COMPILED Image read_image(const std::filesystem::path& path);

/// The same from a file's bytes. Errors call them `name`.
GRAPHDEPTH_COMPILED Image decode_image(std::span<const std::byte> file, const std::string& name = "the image");

/// Decodes no pixels, so it does not find damage among them.
GRAPHDEPTH_COMPILED ImageInfo read_image_info(const std::filesystem::path& path);

namespace detail {

/// A PNG's samples as stored, [height, width, channels], of one or two bytes each.
GRAPHDEPTH_COMPILED std::shared_ptr<const void> decode_samples(std::string_view file, int channels, int bytes);

}  // namespace detail
}  // namespace graphdepth

#ifndef GRAPHDEPTH_SEPARATE_COMPILATION
#include "graphdepth/io/image.ipp"
#endif
