#pragma once

#include <graphdepth/io/codec.hpp>

namespace graphdepth::codecs {

detail::OpenedImage open_heif(std::string_view file);
detail::OpenedImage open_webp(std::string_view file);
detail::OpenedImage open_tiff(std::string_view file);
StoredDepth decode_depth_tiff(std::string_view file);
StoredDepth decode_npz(std::string_view file);

}  // namespace graphdepth::codecs
