#include "io/image_files.hpp"
#include "io/scratch.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

const std::string end_marker = "\xff\xd9";

std::string without_segments(std::string file, const std::string& marker) {
  for (std::size_t at = file.find(marker); at != std::string::npos; at = file.find(marker))
    file.erase(at, 2 + 256 * std::uint8_t(file[at + 2]) + std::uint8_t(file[at + 3]));
  return file;
}

}  // namespace

TEST_CASE("a JPEG with spare bytes, no Huffman tables or no end marker gives the clean file's pixels") {
  const std::string clean = contents_of(test_image("baseline.jpg"));
  const std::string unended = clean.substr(0, clean.size() - 2);
  const std::vector<std::uint8_t> pixels = decode(clean).pixels;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a webcam's frame", without_segments(clean, "\xff\xc4")},
      {"between segments", std::string(clean).insert(clean.find("\xff\xda"), big(0x00ff001234, 5))},
      {"before a restart", contents_of(test_image("padded-restarts.jpg"))},
      {"before the end", unended + std::string(60, 'x') + big(0xff001234, 4) + end_marker},
      {"zeros before the end", unended + std::string(500, '\0') + end_marker},
      {"fill bytes", unended + "\xff\xff" + end_marker},
      {"no end", unended},
      {"a trailer", unended + std::string(64, '\0') + "SEFT"}};
  for (const auto& [name, file] : cases) CHECK_MESSAGE((decode(file).pixels == pixels), name);
  CHECK(decode(clean).warnings.empty());
  check_mentions(decode(cases[3].second).warnings.at(0), {"spare bytes"});
}

TEST_CASE("a progressive JPEG gives the pixels of the baseline one with its coefficients") {
  const std::vector<std::uint8_t> pixels = decode(contents_of(test_image("small.jpg"))).pixels;
  const std::string progressive = contents_of(test_image("progressive.jpg"));
  CHECK((decode(progressive).pixels == pixels));
  CHECK((decode(progressive.substr(0, progressive.size() - 2)).pixels == pixels));
  // stb_image 2.32 cannot read this one.
  const std::string error =
      error_of([&] { CHECK((read_image(test_image("progressive-restarts.jpg")).pixels == pixels)); });
  if (!error.empty()) check_mentions(error, {"this version of stb_image"});
}

TEST_CASE("a JPEG that is cut anywhere is refused, though an end marker follows") {
  for (const char* name : {"small.jpg", "progressive.jpg", "progressive-restarts.jpg"}) {
    const std::string file = contents_of(test_image(name));
    for (std::size_t size = 2; size < file.size() - 2; ++size) {
      INFO(std::string(name), " at ", size);
      CHECK_THROWS_AS(decode(file.substr(0, size) + end_marker), Error);
    }
  }
  for (const char* name : {"baseline.jpg", "padded-restarts.jpg"}) {
    const std::string file = contents_of(test_image(name));
    const std::string half = file.substr(0, file.size() / 2);
    check_refused([&] { decode(half + end_marker); }, {"given.file", "cut off"});
    check_refused([&] { decode(half + std::string(20 * file.size(), '\0')); }, {"given.file", "cut off"});
  }
}

TEST_CASE("a JPEG that lacks a restart interval or a quantisation table is refused") {
  std::string file = contents_of(test_image("padded-restarts.jpg"));
  check_refused([&] { decode(without_segments(file, "\xff\xdb")); }, {"quantisation table"});
  file.erase(file.find("\xff\xd3"), file.find("\xff\xd4") - file.find("\xff\xd3"));
  check_refused([&] { decode(file); }, {"restart marker"});
}
