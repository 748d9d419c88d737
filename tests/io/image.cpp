#include "graphdepth/io/image.hpp"

#include <cmath>

#include "graphdepth/util/folder.hpp"
#include "io/fixtures.hpp"
#include "io/scratch.hpp"
#include "support/real_data.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

Image decode(const std::string& file) { return decode_image(std::as_bytes(std::span(file)), "given.file"); }

std::string exif_block(bool big_endian, int orientation, int focal_35mm = 0) {
  const auto number = big_endian ? big : little;
  const auto short_tag = [&](int tag, int value) {
    return number(tag, 2) + number(3, 2) + number(1, 4) + number(value, 2) + number(0, 2);
  };
  return (big_endian ? "MM" : "II") + number(42, 2) + number(8, 4) + number(2, 2) + short_tag(0x0112, orientation) +
         number(0x8769, 2) + number(4, 2) + number(1, 4) + number(38, 4) + number(0, 4) +  // the camera's directory
         number(1, 2) + short_tag(0xa405, focal_35mm) + number(0, 4);
}

std::string photo_with_exif(const std::string& block) {
  return contents_of(bundled_photo).insert(2, "\xff\xe1" + big(block.size() + 8, 2) + "Exif" + big(0, 2) + block);
}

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
      const Image image =
          decode(png_file(2, 3, grey, 8, upright[0], chunk("eXIf", exif_block(big_endian, orientation))));
      CHECK(reds_of(image) == upright[orientation - 1]);
      CHECK(image.width == (orientation < 5 ? 3 : 2));
      CHECK_FALSE(image.exif_focal);
    }
  }
}

TEST_CASE("the focal length comes from the 35 mm equivalent or from the sensor") {
  CHECK(read_image(bundled_photo).exif_focal.value_or(0) == doctest::Approx(995));
  const Image phone = decode(photo_with_exif(exif_block(true, 6, 26)));
  CHECK(phone.height == 741);
  CHECK(phone.width == 500);
  CHECK(phone.exif_focal.value_or(0) == doctest::Approx(26 * 893.913 / 43.2666));

  const std::string photo = contents_of(bundled_photo);
  const std::size_t block = photo.find("Exif");
  const Image shrunk =
      decode(png_file(1, 247, grey, 8, std::vector<int>(247), chunk("eXIf", photo.substr(block, 400))));
  CHECK(shrunk.exif_focal.value_or(0) == doctest::Approx(995.0 / 3));
}

TEST_CASE("a damaged EXIF block never costs the picture") {
  Random random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const std::string block = damaged(exif_block(trial % 2 == 0, 1, 26), random);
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

TEST_CASE("what is not a whole JPEG or PNG is refused by name") {
  const std::string photo = contents_of(bundled_photo);
  const std::string png = png_file(1, 1, grey, 8, {1});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "empty"},
      {big(24, 4) + "ftypheic", "HEIC"},
      {"RIFF1234WEBPVP8 ", "WebP"},
      {"II*" + big(8, 2), "TIFF"},
      {"MM" + big(42, 2), "TIFF"},
      {"v/1\1\2", "EXR"},
      {photo.substr(0, 100), "cut off"},
      {photo.substr(0, photo.size() / 2), "cut off"},
      {photo.substr(0, photo.size() / 2) + std::string(photo.size() / 2, '\0'), "cut off"},
      {png.substr(0, png.size() - 13), "cut off"},
      {png_file(20000, 20000, grey, 8, {}), "limit"},
      {std::string(photo).replace(photo.find("\xff\xc0") + 5, 4, big(0xffffffff, 4)), "limit"}};
  for (const auto& [file, cause] : cases)
    check_mentions(error_of([&bytes = file] { decode(bytes); }), {"given.file", cause});
  CHECK_MESSAGE(decode(photo + "a phone's video clip").width == 741, "bytes after the picture are no damage");
}

TEST_CASE("real CMYK, grey, progressive and turned JPEGs match their references") {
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
