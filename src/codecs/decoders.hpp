#pragma once

#include <graphdepth/io/codec.hpp>

namespace graphdepth::codecs {

/// An unfinished download may have its full length and end in zeros, from which a decoder makes up pixels.
inline std::size_t trailing_zeros(std::string_view bytes) { return bytes.size() - (bytes.find_last_not_of('\0') + 1); }

detail::OpenedImage open_heif(std::string_view file);
detail::OpenedImage open_webp(std::string_view file);
detail::OpenedImage open_tiff(std::string_view file);
StoredDepth decode_depth_tiff(std::string_view file);
StoredDepth decode_npz(std::string_view file);

}  // namespace graphdepth::codecs
