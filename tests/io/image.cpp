#include "graphdepth/io/image.hpp"

#include <cmath>

#include "graphdepth/util/folder.hpp"
#include "io/image_files.hpp"
#include "io/scratch.hpp"
#include "support/real_data.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

std::vector<int> reds_of(const Image& image) {
  std::vector<int> reds;
  for (std::size_t i = 0; i < image.pixels.size(); i += 3) reds.push_back(image.pixels[i]);
  return reds;
}

double mean_difference(const Image& a, const Image& b) {
  REQUIRE(a.height == b.height);
  REQUIRE(a.width == b.width);
  double sum = 0;
  for (std::size_t i = 0; i < a.pixels.size(); ++i) sum += std::abs(a.pixels[i] - b.pixels[i]);
  return sum / double(a.pixels.size());
}

}  // namespace

TEST_CASE("every EXIF orientation comes out upright, in either byte order") {
  // The stored rows are 1 2 3 and 4 5 6. These are what Pillow's exif_transpose makes of them.
  const std::vector<std::vector<int>> upright = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                                 {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                                 {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    for (const bool big_endian : {false, true}) {
      CAPTURE(orientation);
      const Image image = decode(
          png_file(2, 3, grey, 8, upright[0], chunk("eXIf", exif_block({.orientation = orientation}, big_endian))));
      CHECK(reds_of(image) == upright[orientation - 1]);
      CHECK(image.width == (orientation < 5 ? 3 : 2));
      CHECK_FALSE(image.exif_focal);
    }
  }
}

TEST_CASE("a damaged EXIF block never costs the image") {
  Random random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const std::string block = damaged(exif_block({.equivalent = 26}, trial % 2 == 0), random);
    const Image image = decode(png_file(2, 2, grey, 8, {7, 7, 7, 7}, chunk("eXIf", block)));
    CHECK(image.pixels == std::vector<std::uint8_t>(12, 7));
    CHECK(image.exif_focal.value_or(1) > 0);
  }
}

TEST_CASE("every kind of PNG reads as its RGB equivalent") {
  const std::vector<std::uint8_t> colours = {10, 20, 30, 200, 100, 0};
  CHECK(decode(png_file(1, 2, rgb, 8, {10, 20, 30, 200, 100, 0})).pixels == colours);
  CHECK(decode(png_file(1, 2, rgba, 8, {10, 20, 30, 255, 200, 100, 0, 9})).pixels == colours);
  CHECK(decode(png_file(1, 2, rgb, 16, {2570, 5140, 7710, 51400, 25700, 0})).pixels == colours);
  CHECK(decode(png_file(1, 2, indexed, 8, {1, 0}, chunk("PLTE", big(0xc864000a141e, 6)))).pixels == colours);
  CHECK(decode(png_file(1, 1, grey_alpha, 16, {2570, 1})).pixels == std::vector<std::uint8_t>(3, 10));
}

TEST_CASE("8, 10 or 12 bits stored in 16 read as such, and a dark 16-bit image stays dark") {
  const auto reds = [](const std::vector<int>& samples, const std::string& chunks = "") {
    return reds_of(decode(png_file(1, 3, grey, 16, samples, chunks)));
  };
  const std::vector<int> ramp{0, 128, 255};
  CHECK(reds({0, 128, 255}) == ramp);
  CHECK(reds({1, 514, 1023}) == ramp);
  CHECK(reds({1, 2056, 4095}) == ramp);
  CHECK(reds({1, 8224, 16383}, chunk("sBIT", "\16")) == ramp);
  CHECK(reds({0, 514 << 6, 1023 << 6}, chunk("sBIT", "\12")) == ramp);
  CHECK(reds({1, 514, 1023}, chunk("sBIT", "\14")) == std::vector{0, 32, 63});
  CHECK(reds({1, 514, 1023}, chunk("sBIT", "\20")) == std::vector{0, 2, 3});
  CHECK(reds({0, 257, 771}) == std::vector{0, 1, 3});
  CHECK(reds({0, 256, 768}) == std::vector{0, 1, 3});
  check_mentions(decode(png_file(1, 1, grey, 16, {1000})).warnings.at(0), {"10-bit"});
  CHECK(decode(png_file(1, 1, grey, 16, {5000})).warnings.empty());
}

TEST_CASE("EXIF in a PNG's text chunk counts, packed or not") {
  const Image packed = read_image(test_image("raw-profile.png"));
  CHECK(Size{packed.height, packed.width} == Size{120, 160});
  CHECK(packed.exif_focal.value_or(0) == doctest::Approx(120.185));
  CHECK(read_image_info(test_image("raw-profile.png")).size == Size{120, 160});

  std::string profile = "\nexif\n      99\n";
  for (const unsigned char byte : exif_block({.orientation = 6})) {
    profile += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    if (profile.size() % 24 == 0) profile += '\n';
  }
  CHECK(decode(png_file(1, 2, grey, 8, {1, 2}, chunk("tEXt", "Raw profile type APP1" + big(0, 1) + profile))).height ==
        2);
  CHECK(decode(png_file(1, 2, grey, 8, {1, 2}, chunk("iTXt", "Raw profile type exif" + big(0, 5) + profile))).height ==
        2);
}

TEST_CASE("a PNG with a changed byte, too few rows or a pixel outside its palette is refused") {
  std::string changed = contents_of(test_image("raw-profile.png"));
  changed[changed.size() - 100] ^= 1;
  check_refused([&] { decode(changed); }, {"given.file", "checksum"});
  std::string short_of_rows = png_file(2, 1, grey, 8, {1, 2});
  short_of_rows[23] = 3;
  check_refused([&] { decode(short_of_rows); }, {"given.file", "cannot be decoded"});
  const std::string palette = chunk("PLTE", big(0x000000010000, 6));
  CHECK(reds_of(decode(png_file(1, 2, indexed, 8, {1, 0}, palette))) == std::vector{1, 0});
  check_refused([&] { decode(png_file(1, 2, indexed, 8, {1, 2}, palette)); }, {"palette"});
}

TEST_CASE("what is not a whole image is refused by name") {
  const std::string jpeg = contents_of(bundled_photo);
  const std::string png = png_file(1, 1, grey, 8, {1});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "empty"},
      {"\xff" + jpeg, "unknown format"},
      {big(24, 4) + "ftypheic", "HEIC"},
      {"RIFF1234WEBPVP8 ", "WebP"},
      {"II*" + big(8, 2), "TIFF"},
      {"MM" + big(42, 2), "TIFF"},
      {"v/1\1\2", "EXR"},
      {"P6\n1 1\n255\nab", "cut off"},
      {jpeg.substr(0, 100), "cut off"},
      {jpeg.substr(0, jpeg.size() / 2), "cut off"},
      {jpeg.substr(0, jpeg.size() / 2) + std::string(jpeg.size() / 2, '\0'), "cut off"},
      {png.substr(0, png.size() - 13), "cut off"},
      {png_file(20000, 20000, grey, 8, {}), "limit"},
      {std::string(jpeg).replace(jpeg.find("\xff\xc0") + 5, 4, big(0xffffffff, 4)), "limit"}};
  for (const auto& [file, cause] : cases)
    check_mentions(error_of([&bytes = file] { decode(bytes); }), {"given.file", cause});
  CHECK_MESSAGE(decode(jpeg + "a phone's video clip").width == 741, "bytes after the image are no damage");
}

TEST_CASE("real CMYK, grey, progressive and rotated JPEGs match their references") {
  const auto images = real_data("images");
  if (!images) return;
  for (const std::string name : {"jpg-cmyk-1", "jpg-gray", "jpg-progressive"}) {
    CAPTURE(name);
    CHECK(mean_difference(read_image(*images / "jpeg" / (name + ".jpg")),
                          read_image(*images / "jpeg" / (name + ".png"))) < 1);
  }
  const Image upright = read_image(*images / "exif/Landscape_1.jpg");
  for (const int orientation : {2, 3, 4, 6, 8}) {
    CAPTURE(orientation);
    CHECK(mean_difference(read_image(*images / text("exif/Landscape_", orientation, ".jpg")), upright) < 4);
  }
  for (const auto& file : files_under(*images / "pngsuite")) {
    if (has_image_extension(file)) CHECK(read_image(file).width > 0);
  }
}
