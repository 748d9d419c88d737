#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graphdepth/io/file_format.hpp"
#include "graphdepth/io/stored_depth.hpp"

namespace graphdepth::detail {

/// An image file whose header has been read. It borrows the file.
struct OpenedImage {
  using Warnings = std::vector<std::string>;

  ImageHeader header;
  /// Gives 8-bit RGB rows as they are stored. It also owns whatever the header's views need beside the file.
  std::function<std::shared_ptr<void>(const ImageHeader&, Warnings&)> decode;
};

/// The decoders of the compiled target `graphdepth::codecs`.
struct Codecs {
  OpenedImage (*open_image)(std::string_view file, FileFormat format);
  StoredDepth (*decode_depth)(std::string_view file, FileFormat format);
};
inline std::atomic<const Codecs*> enabled_codecs = nullptr;

[[gnu::cold]] inline const Codecs& codecs_for(FileFormat format) {
  const Codecs* codecs = enabled_codecs;
  require(codecs != nullptr, ErrorCode::invalid_file, "it is ", format.name,
          ", which needs graphdepth::codecs and enable_codecs(); or convert it to PNG");
  return *codecs;
}

}  // namespace graphdepth::detail
