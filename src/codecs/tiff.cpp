// TIFF images and depth, through libtiff.

#include <tiffio.h>

#include <cstdarg>
#include <cstdio>
#include <graphdepth/io/samples.hpp>
#include <graphdepth/util/file.hpp>

#include "decoders.hpp"
#include "shared_library.hpp"

namespace graphdepth::codecs {
namespace {

const SharedLibrary& libtiff() {
  static const SharedLibrary library(GRAPHDEPTH_TIFF_SONAME);
  return library;
}
#define LIBTIFF(name) GRAPHDEPTH_IMPORT(libtiff, TIFF##name)

/// The first page of a file in memory.
class TiffFile {
 public:
  explicit TiffFile(std::string_view file) : file_(file), tiff_(open(), LIBTIFF(Close)) {
    check(tiff_ != nullptr);
    header_ = {.height = field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
               .width = field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
               .bits = field(TIFFTAG_BITSPERSAMPLE),
               .exif = file,
               .xmp = xmp(),
               .orientation = field(TIFFTAG_ORIENTATION)};
    detail::require_pixel_limit(header_.height, header_.width);
    require(!is_reduced() && field<const void*>(TIFFTAG_DNGVERSION) == nullptr,
            "it is a camera raw file, whose first image is only a preview; develop it first");
    const int photometric = field(TIFFTAG_PHOTOMETRIC);
    header_.grey = photometric == PHOTOMETRIC_MINISBLACK;
    channels_ = field(TIFFTAG_SAMPLESPERPIXEL);
    has_plain_samples_ = (header_.grey || (photometric == PHOTOMETRIC_RGB && channels_ >= 3)) &&
                         (channels_ == 1 || field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG);
    require(channels_ <= 8, "it has ", channels_, " channels, and the limit is 8");
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() = default;

  const detail::ImageHeader& header() const { return header_; }

  std::shared_ptr<void> decode_rgb(std::vector<std::string>& warnings) {
    require(number_format().kind == NumberFormat::Kind::unsigned_integer,
            "it holds signed or floating-point numbers, as depth does; give an image of 8 or 16 bits");
    std::shared_ptr<void> samples =
        header_.bits == 16 && has_plain_samples_ ? decode_16_bits(warnings) : decode_8_bits();
    if (has_more_pages()) warnings.emplace_back("it has several pages, and only the first is read");
    return samples;
  }

  StoredDepth decode_depth() {
    const NumberFormat format = number_format();
    const int least_bits = format.kind == NumberFormat::Kind::floating ? 16 : 8;
    require(has_plain_samples_ && channels_ == 1 && std::has_single_bit(unsigned(header_.bits)) &&
                header_.bits >= least_bits && header_.bits <= 64,
            "it is a colour or packed image; depth must have one channel of 8, 16, 32 or 64 bits");
    require(header_.orientation == ORIENTATION_TOPLEFT,
            "it has an orientation tag, which may or may not apply to depth; save it upright");
    const std::string samples = read_samples();
    require(!has_more_pages(), "it has several pages; save one map in each file");
    return detail::decode_array(samples, header_.height, header_.width, format,
                                [&](Index y, Index x) { return y * header_.width + x; });
  }

 private:
  static TiffFile& self(thandle_t handle) { return *static_cast<TiffFile*>(handle); }

  TIFF* open() {
    const std::shared_ptr<TIFFOpenOptions> options(LIBTIFF(OpenOptionsAlloc)(), LIBTIFF(OpenOptionsFree));
    LIBTIFF(OpenOptionsSetMaxSingleMemAlloc)(options.get(), max_file_bytes);
    LIBTIFF(OpenOptionsSetErrorHandlerExtR)(options.get(), on_error, this);
    LIBTIFF(OpenOptionsSetWarningHandlerExtR)(options.get(), on_warning, this);
    const auto read = [](thandle_t handle, void* to, tmsize_t size) {
      const std::size_t count =
          detail::slice(self(handle).file_, self(handle).position_).copy(static_cast<char*>(to), size);
      self(handle).position_ += count;
      return static_cast<tmsize_t>(count);
    };
    const auto seek = [](thandle_t handle, toff_t offset, int from) {
      toff_t& position = self(handle).position_;
      return position = offset + (from == SEEK_SET ? 0 : from == SEEK_CUR ? position : self(handle).file_.size());
    };
    const auto size = [](thandle_t handle) -> toff_t { return self(handle).file_.size(); };
    const auto write = [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; };
    return LIBTIFF(ClientOpenExt)(
        "TIFF", "r", this, read, write, seek, [](thandle_t) { return 0; }, size, nullptr, nullptr, options.get());
  }

  [[gnu::format(printf, 4, 0)]] static int on_error(TIFF* /*tiff*/, void* handle, const char* /*module*/,
                                                    const char* format, va_list arguments) {
    auto& message = self(handle).error_;
    if (message[0] == '\0') std::vsnprintf(message.data(), message.size(), format, arguments);
    return 1;
  }
  /// libjpeg only warns when it makes up the rest of a strip.
  [[gnu::format(printf, 4, 0)]] static int on_warning(TIFF* tiff, void* handle, const char* module, const char* format,
                                                      va_list arguments) {
    return module != nullptr && std::string_view(module) == "JPEGLib"
               ? on_error(tiff, handle, module, format, arguments)
               : 1;
  }
  void check(bool succeeded) const {
    if (!succeeded)
      fail(ErrorCode::invalid_file, "it cannot be decoded (", error_.data(), "); download or save it again");
  }

  template <class Value = std::uint16_t>
  Value field(std::uint32_t tag) const {
    Value value{};
    LIBTIFF(GetFieldDefaulted)(tiff_.get(), tag, &value);
    return value;
  }

  std::string_view xmp() const {
    std::uint32_t size = 0;
    const char* packet = nullptr;
    return LIBTIFF(GetField)(tiff_.get(), TIFFTAG_XMLPACKET, &size, &packet) != 0 ? std::string_view(packet, size) : "";
  }

  NumberFormat number_format() const {
    using enum NumberFormat::Kind;
    const int kind = field(TIFFTAG_SAMPLEFORMAT);
    require(kind <= SAMPLEFORMAT_VOID, "it holds complex numbers");
    return {kind == SAMPLEFORMAT_IEEEFP ? floating
            : kind == SAMPLEFORMAT_INT  ? signed_integer
                                        : unsigned_integer,
            header_.bits / 8};
  }

  bool is_reduced() const { return (field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0; }

  /// Thumbnails and overviews are no pages. It moves on from the first page, so it comes last.
  bool has_more_pages() { return LIBTIFF(ReadDirectory)(tiff_.get()) != 0 && !is_reduced(); }

  /// [height, width, channels] as they are stored. The buffer grows with what decodes, since the header may be wrong.
  std::string read_samples() {
    const bool is_tiled = LIBTIFF(IsTiled)(tiff_.get()) != 0;
    const Index block_height = is_tiled ? field<std::uint32_t>(TIFFTAG_TILELENGTH) : 1;
    const Index block_width = is_tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : header_.width;
    detail::require_pixel_limit(block_height, block_width);
    const Index pixel = channels_ * header_.bits / 8;
    const Index block_bytes = is_tiled ? LIBTIFF(TileSize)(tiff_.get()) : LIBTIFF(ScanlineSize)(tiff_.get());
    detail::require_undamaged(block_bytes == block_height * block_width * pixel, "it gives two sizes");
    const auto block = detail::allocate_samples<char>(block_bytes);
    const auto read_tile = LIBTIFF(ReadTile);
    const auto read_row = LIBTIFF(ReadScanline);
    std::string samples;
    for (Index top = 0; top < header_.height; top += block_height) {
      const Index rows = std::min(block_height, header_.height - top);
      for (Index left = 0; left < header_.width; left += block_width) {
        check((is_tiled ? read_tile(tiff_.get(), block.get(), left, top, 0, 0)
                        : read_row(tiff_.get(), block.get(), top, 0)) > 0);
        samples.resize((top + rows) * header_.width * pixel);
        for (Index y = 0; y < rows; ++y) {
          std::memcpy(&samples[((top + y) * header_.width + left) * pixel], block.get() + y * block_width * pixel,
                      std::min(block_width, header_.width - left) * pixel);
        }
      }
    }
    return samples;
  }

  /// libtiff's own conversion would make unscaled 10- and 12-bit samples black.
  std::shared_ptr<void> decode_16_bits(std::vector<std::string>& warnings) {
    const std::string stored = read_samples();
    const Index count = 3 * header_.height * header_.width;
    const auto samples = detail::allocate_samples<std::uint16_t>(count);
    for (Index i = 0; i < count; ++i)
      std::memcpy(samples.get() + i, &stored[2 * (i / 3 * channels_ + (header_.grey ? 0 : i % 3))], 2);
    detail::narrow_to_bytes({samples.get(), std::size_t(count)}, 0, warnings);
    return samples;
  }

  /// Asking for the file's own orientation keeps the rows as they are stored.
  std::shared_ptr<void> decode_8_bits() {
    const Index pixels = header_.height * header_.width;
    const auto rgba = detail::allocate_samples<std::uint32_t>(pixels);
    error_ = {};
    const int decoded = LIBTIFF(ReadRGBAImageOriented)(tiff_.get(), header_.width, header_.height, rgba.get(),
                                                       field(TIFFTAG_ORIENTATION), 1);
    check(decoded != 0 && error_[0] == '\0');
    detail::drop_alpha(reinterpret_cast<std::uint8_t*>(rgba.get()), pixels);
    return rgba;
  }

  std::string_view file_;
  toff_t position_ = 0;
  std::array<char, 200> error_{};  ///< libtiff's first.
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_;
  detail::ImageHeader header_;
  Index channels_ = 0;
  bool has_plain_samples_ = false;  ///< Grey or RGB, pixel by pixel.
};

#undef LIBTIFF

}  // namespace

detail::OpenedImage open_tiff(std::string_view file) {
  const auto tiff = std::make_shared<TiffFile>(file);
  return {tiff->header(),
          [tiff](const detail::ImageHeader& /*header*/, auto& warnings) { return tiff->decode_rgb(warnings); }};
}

StoredDepth decode_depth_tiff(std::string_view file) { return TiffFile(file).decode_depth(); }

}  // namespace graphdepth::codecs
