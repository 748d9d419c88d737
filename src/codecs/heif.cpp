// HEIC and AVIF, through libheif.

#include <libheif/heif.h>

#include <graphdepth/io/samples.hpp>
#include <graphdepth/util/strings.hpp>

#include "decoders.hpp"
#include "shared_library.hpp"

namespace graphdepth::codecs {
namespace {

const SharedLibrary& libheif() {
  static const SharedLibrary library = [] {
    const SharedLibrary loaded(GRAPHDEPTH_HEIF_SONAME);
    loaded.function<decltype(heif_init)>("heif_init")(nullptr);
    return loaded;
  }();
  return library;
}
#define HEIF(name) GRAPHDEPTH_IMPORT(libheif, heif_##name)

/// The contents of the last box of coded data.
std::string_view media_data(std::string_view file) {
  std::string_view data;
  while (file.size() >= 16) {
    const Index size = detail::big_endian_at(file, 0, 4);
    const std::string_view box = file.substr(0, size == 0   ? file.size()
                                                : size == 1 ? detail::big_endian_at(file, 8, 8)
                                                            : size);
    if (box.size() < 8) break;
    if (box.substr(4, 4) == "mdat") data = box.substr(8);
    file.remove_prefix(box.size());
  }
  return data;
}

class HeifFile {
 public:
  explicit HeifFile(std::string_view file) : file_(file), context_(HEIF(context_alloc)(), HEIF(context_free)) {
    check(HEIF(context_read_from_memory_without_copy)(context_.get(), file.data(), file.size(), nullptr));
    heif_image_handle* primary = nullptr;
    check(HEIF(context_get_primary_image_handle)(context_.get(), &primary));
    image_.reset(primary, HEIF(image_handle_release));
    read_metadata();
    // EXIF may come last, and may end in padding.
    detail::require_whole(trailing_zeros(media_data(file)) < 64 + trailing_zeros(exif_));
  }

  /// libheif turns the image as its container says, and HEIF has readers ignore EXIF's orientation.
  detail::ImageHeader header() const {
    const Index height = HEIF(image_handle_get_height)(image_.get());
    const Index width = HEIF(image_handle_get_width)(image_.get());
    detail::require_pixel_limit(height, width);
    return {.height = height, .width = width, .exif = exif_, .xmp = xmp_, .orientation = 1};
  }

  std::shared_ptr<void> decode(const detail::ImageHeader& header) const {
    const std::shared_ptr<heif_decoding_options> options(HEIF(decoding_options_alloc)(), HEIF(decoding_options_free));
    options->convert_hdr_to_8bit = 1;
    heif_image* decoded = nullptr;
    check(HEIF(decode_image)(image_.get(), &decoded, heif_colorspace_RGB, heif_chroma_interleaved_RGB, options.get()));
    const std::shared_ptr<heif_image> pixels(decoded, HEIF(image_release));
    detail::require_undamaged(HEIF(image_get_height)(decoded, heif_channel_interleaved) == header.height &&
                                  HEIF(image_get_width)(decoded, heif_channel_interleaved) == header.width,
                              "it gives two sizes");
    int stride = 0;
    std::uint8_t* const rows = HEIF(image_get_plane)(decoded, heif_channel_interleaved, &stride);
    for (Index y = 1; y < header.height; ++y)
      std::memmove(rows + 3 * y * header.width, rows + y * stride, 3 * header.width);
    return {pixels, rows};
  }

 private:
  void check(const heif_error& error) const {
    if (error.code == heif_error_Ok) return;
    // The brand marks a gain map.
    const bool needs_newer = file_.substr(0, 64).contains("tmap") && HEIF(get_version_number)() < 0x01120000;
    fail(ErrorCode::invalid_file, "it cannot be decoded (", detail::trimmed(error.message), "); ",
         needs_newer ? "an HDR photo from iOS 18 or later needs libheif 1.18" : "download or save it again");
  }

  void read_metadata() {
    std::array<heif_item_id, 16> ids{};
    const int count =
        HEIF(image_handle_get_list_of_metadata_block_IDs)(image_.get(), nullptr, ids.data(), int{ids.size()});
    for (const heif_item_id id : std::span(ids).first(count)) {
      std::string block(HEIF(image_handle_get_metadata_size)(image_.get(), id), '\0');
      check(HEIF(image_handle_get_metadata)(image_.get(), id, block.data()));
      const std::string_view type = HEIF(image_handle_get_metadata_type)(image_.get(), id);
      // An EXIF block starts with the offset of its TIFF header.
      if (type == "Exif" && block.size() >= 4) exif_ = detail::slice(block, 4 + detail::big_endian_at(block, 0, 4));
      if (type == "mime") xmp_ += block;
    }
  }

  std::string_view file_;
  std::shared_ptr<heif_context> context_;
  std::shared_ptr<heif_image_handle> image_;
  std::string exif_, xmp_;
};

#undef HEIF

}  // namespace

detail::OpenedImage open_heif(std::string_view file) {
  const auto heif = std::make_shared<HeifFile>(file);
  return {heif->header(),
          [heif](const detail::ImageHeader& header, auto& /*warnings*/) { return heif->decode(header); }};
}

}  // namespace graphdepth::codecs
