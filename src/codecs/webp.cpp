// WebP, through libwebp.

#include <webp/decode.h>
#include <webp/demux.h>

#include <graphdepth/io/samples.hpp>
#include <utility>

#include "decoders.hpp"
#include "shared_library.hpp"

namespace graphdepth::codecs {
namespace {

/// It brings the decoder's library with it.
const SharedLibrary& libwebpdemux() {
  static const SharedLibrary library(GRAPHDEPTH_WEBPDEMUX_SONAME);
  return library;
}
#define WEBP(name) GRAPHDEPTH_IMPORT(libwebpdemux, WebP##name)

std::string_view webp_chunk(const WebPDemuxer* demuxer, const char* name) {
  WebPChunkIterator found{};
  if (WEBP(DemuxGetChunk)(demuxer, name, 1, &found) == 0) return {};
  const std::string_view bytes(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WEBP(DemuxReleaseChunkIterator)(&found);
  return bytes;
}

std::string_view first_frame(const WebPDemuxer* demuxer) {
  WebPIterator frame{};
  if (WEBP(DemuxGetFrame)(demuxer, 1, &frame) == 0) return {};
  const std::string_view bytes(reinterpret_cast<const char*>(frame.fragment.bytes), frame.fragment.size);
  WEBP(DemuxReleaseIterator)(&frame);
  return bytes;
}

}  // namespace

detail::OpenedImage open_webp(std::string_view file) {
  const WebPData data{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
  const std::shared_ptr<WebPDemuxer> demuxer(WEBP(DemuxInternal)(&data, 0, nullptr, WEBP_DEMUX_ABI_VERSION),
                                             WEBP(DemuxDelete));
  detail::require_undamaged(demuxer != nullptr, "its WebP chunks are cut off or wrong");
  const auto feature = [&](WebPFormatFeature which) { return Index{WEBP(DemuxGetI)(demuxer.get(), which)}; };
  require((feature(WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) == 0, "it is an animation; save one frame of it");
  // A flat area codes to zeros too, about one byte for 40 macroblocks.
  const Index macroblocks = feature(WEBP_FF_CANVAS_HEIGHT) * feature(WEBP_FF_CANVAS_WIDTH) / 256;
  detail::require_whole(std::cmp_less(trailing_zeros(first_frame(demuxer.get())), 1024 + macroblocks / 8));
  detail::require_pixel_limit(feature(WEBP_FF_CANVAS_HEIGHT), feature(WEBP_FF_CANVAS_WIDTH));
  return {{.height = feature(WEBP_FF_CANVAS_HEIGHT),
           .width = feature(WEBP_FF_CANVAS_WIDTH),
           .exif = webp_chunk(demuxer.get(), "EXIF"),
           .xmp = webp_chunk(demuxer.get(), "XMP ")},
          [data](const detail::ImageHeader& header, auto& /*warnings*/) -> std::shared_ptr<void> {
            const Index bytes = 3 * header.height * header.width;
            const auto samples = detail::allocate_samples<std::uint8_t>(bytes);
            detail::require_undamaged(
                WEBP(DecodeRGBInto)(data.bytes, data.size, samples.get(), bytes, int(3 * header.width)) != nullptr,
                "its pixels cannot be decoded");
            return samples;
          }};
}

#undef WEBP

}  // namespace graphdepth::codecs
