// The files are oracle/make_images.py's.

#include <graphdepth/io/codecs.hpp>
#include <graphdepth/io/depth_file.hpp>
#include <graphdepth/util/folder.hpp>
#include <graphdepth/vision/camera.hpp>
#include <graphdepth/vision/thumbnail.hpp>

#include "io/fixtures.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

const std::filesystem::path files = (enable_codecs(), GRAPHDEPTH_SOURCE_DIR "/tests/codecs/files");

Image decoded(std::string_view file) { return decode_image(std::as_bytes(std::span(file))); }

/// The mean absolute difference, in levels of 255.
double distance(const Image& a, const Image& b) {
  REQUIRE(Size{a.height, a.width} == Size{b.height, b.width});
  double sum = 0;
  for (std::size_t i = 0; i < a.pixels.size(); ++i) sum += std::abs(a.pixels[i] - b.pixels[i]);
  return sum / double(a.pixels.size());
}

}  // namespace

TEST_CASE("HEIC, AVIF, WebP and TIFF come upright, with their focal length") {
  const Image upright = read_image(files / "upright.png");
  for (const int orientation : {2, 6, 7}) {
    for (const char* extension : {".heic", ".avif", ".webp", ".tif"}) {
      const auto path = files / text("orientation-", orientation, extension);
      CAPTURE(path);
      const Image image = read_image(path);
      CHECK(distance(image, upright) < 2.5);
      CHECK(image.exif_focal.value_or(0) == doctest::Approx(26 * 80 / FocalLength::film_diagonal));
      CHECK(read_image_info(path).size == Size{48, 64});
    }
  }
  for (const char* name : {"10-bit.heic", "jpeg.tif"}) CHECK(distance(read_image(files / name), upright) < 2.5);
  for (const char* name : {"12-bit.tif", "big.tif"}) CHECK(distance(read_image(files / name), upright) == 0);
}

TEST_CASE("BMP, GIF, TGA and PNM are read, whatever a PNM's range") {
  const Image small = read_image(files / "small.png");
  for (const char* name : {"small.bmp", "small.gif", "small.tga", "small.ppm"})
    CHECK_MESSAGE(distance(read_image(files / name), small) == 0, name);
  const std::vector<std::uint8_t> greys{0, 0, 0, 51, 51, 51, 255, 255, 255};
  for (const std::string& file :
       {std::string("P2\n# by hand\n3 1\n5\n0 1 5\n"), "P5\r\n3 1\r\n255\r\n" + big(0x0033ff, 3),
        "P5 3 1 1000\n" + big(0, 2) + big(200, 2) + big(1000, 2),
        "P5 3 1 65535\n" + big(0, 2) + big(0x333, 2) + big(0xfff, 2)})
    CHECK_MESSAGE(decoded(file).pixels == greys, file);
  check_refused([] { decoded("P2 1 1 5 6 "); }, {"maximum value"});
}

TEST_CASE("FFmpeg's NV12, I420 and YUYV convert as in OpenCV, pixel by pixel and resized") {
  for (const auto& [format, name] : {std::pair{PixelFormat::nv12, "upright.nv12"},
                                     {PixelFormat::i420, "upright.yuv420p"},
                                     {PixelFormat::yuyv, "upright.yuyv422"}}) {
    const std::string bytes = contents_of(files / name);
    const ImageView view{reinterpret_cast<const std::uint8_t*>(bytes.data()), 48, 64, format};
    Image converted{48, 64};
    for (Index i = 0; i < view.height * view.width; ++i) converted.pixels.append_range(view.rgb(i / 64, i % 64));
    const Image opencv = read_image(files / text(name, ".png"));
    CHECK(distance(converted, opencv) < 0.05);
    CHECK(distance(thumbnail(view, 48, 64), converted) < 0.01);
    CHECK(distance(thumbnail(view, 9, 13), thumbnail(opencv, 9, 13)) < 0.2);
  }
}

TEST_CASE("Depth is read from TIFF and NPZ") {
  for (const char* name : {"float.depth.tif", "millimetres.depth.tif", "alone.depth.npz", "named.depth.npz"}) {
    FloatImage expected{18, 20};
    for (int y = 0; y < 18; ++y) {
      for (int x = 0; x < 20; ++x) expected.values.push_back(1 + float(y) / 4 + float(x) / 8);
    }
    const FloatImage depth = read_depth(files / name);
    CHECK_MESSAGE((depth.width == 20 && depth.values == expected.values), name);
  }
}

TEST_CASE("An ambiguous file is refused with its cause") {
  check_refused([] { read_image(files / "raw.tif"); }, {"raw.tif", "camera raw"});
  check_refused([] { read_image(files / "animation.webp"); }, {"an animation"});
  check_refused([] { read_image(files / "float.depth.tif"); }, {"floating-point"});
  check_refused([] { read_depth(files / "big.tif"); }, {"colour"});
  check_refused([] { read_depth(files / "pages.tif"); }, {"several pages"});
  check_refused([] { read_depth(files / "ambiguous.npz"); }, {"2 arrays", "`depth`"});
  const Scratch scratch;
  std::string changed = contents_of(files / "alone.depth.npz");
  changed[changed.size() / 2] ^= 1;
  check_refused([&] { read_depth(scratch.write("changed.npz", changed)); }, {"checksum"});
}

TEST_CASE("An unfinished download that ends in zeros is refused") {
  for (const char* name : {"10-bit.heic", "orientation-2.avif"}) {
    std::string file = contents_of(files / name);
    CHECK(decoded(file + std::string(100, '\0')).width == 64);
    file.replace(file.size() - 100, 100, 100, '\0');
    check_refused([&] { decoded(file); }, {"cut off"});
  }
  const std::string webp = contents_of(files / "orientation-2.webp");
  const std::string frame = webp.substr(webp.find("VP8 ") + 8, 100) + std::string(2000, '\0');
  check_refused([&] { decoded("RIFF" + little(12 + frame.size(), 4) + "WEBPVP8 " + little(frame.size(), 4) + frame); },
                {"cut off"});
}

TEST_CASE("Photoshop, Radiance and Softimage files are read") {
  const std::string psd = "8BPS" + big(1, 2) + big(0, 6) + big(3, 2) + big(1, 4) + big(1, 4) + big(8, 2) + big(3, 2) +
                          std::string(14, '\0');
  const std::string pic =
      big(0x5380f634, 4) + std::string(84, ' ') + "PICT" + big(0x10001, 4) + big(0, 8) + big(0x000800e0, 4);
  for (const std::string& header : {psd, pic})
    CHECK(decoded(header + "abc").pixels == std::vector<std::uint8_t>{'a', 'b', 'c'});
  check_refused([] { decoded("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 8\n" + big(0x0202000888, 5)); },
                {"cannot read"});
  // 1 and 0.5, through a gamma of 2.2.
  CHECK(decoded("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n" + big(0x80400081, 4)).pixels ==
        std::vector<std::uint8_t>{255, 186, 0});
}

TEST_CASE("A file that is cut off is refused or still whole, and a damaged one is read or refused") {
  Random random(5);
  const Scratch scratch;
  for (const auto& path : files_under(files)) {
    const auto read = [&](const std::string& bytes) {
      if (!path.filename().string().contains(".depth.")) return raw(decoded(bytes).pixels);
      return raw(read_depth(scratch.write("depth", bytes)).values);
    };
    const std::string file = contents_of(path);
    std::string whole;
    if (!error_of([&] { whole = read(file); }).empty()) continue;
    for (int repeat = 0; repeat < 12; ++repeat) {
      const Index kept = repeat < 4 ? std::ssize(file) - 1 - repeat : random.below(std::ssize(file));
      error_of([&] { CHECK_MESSAGE((read(file.substr(0, kept)) == whole), path, " cut to ", kept); });
      error_of([&] { CHECK_FALSE(read(damaged(file, random)).empty()); });
    }
  }
}

}  // namespace graphdepth::testing
