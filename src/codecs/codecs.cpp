#include <graphdepth/io/codecs.hpp>

#include "decoders.hpp"

void graphdepth::enable_codecs() {
  using enum detail::FileFormat::Decoder;
  static constexpr detail::Codecs all{[](std::string_view file, detail::FileFormat format) {
                                        return format.decoder == heif   ? codecs::open_heif(file)
                                               : format.decoder == webp ? codecs::open_webp(file)
                                                                        : codecs::open_tiff(file);
                                      },
                                      [](std::string_view file, detail::FileFormat format) {
                                        return format.decoder == npz ? codecs::decode_npz(file)
                                                                     : codecs::decode_depth_tiff(file);
                                      }};
  detail::enabled_codecs = &all;
}
