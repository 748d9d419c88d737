#include "graphdepth/io/depth_file.hpp"

#include <stb/stb_image.h>

#include <limits>

#include "graphdepth/io/ply.hpp"
#include "graphdepth/io/png_writer.hpp"
#include "io/fixtures.hpp"
#include "io/scratch.hpp"
#include "support/real_data.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

using Floats = std::vector<float>;
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

FloatImage read(const std::string& file, std::optional<double> units_per_metre = {}) {
  const Scratch scratch;
  return read_depth(scratch.write("given.file", file), units_per_metre);
}

}  // namespace

TEST_CASE("depth files give metres, with zero where there are none") {
  const Floats metres = {1, 2, 3, 4, 5, 0};
  const std::vector<int> millimetres = {1000, 2000, 3000, 4000, 5000, 0};
  CHECK(read(png_file(2, 3, grey, 16, millimetres)).values == metres);
  CHECK(read(png_file(2, 3, grey, 8, {10, 20, 30, 40, 50, 0}), 10).values == metres);
  CHECK(read(png_file(1, 1, rgb, 16, {512, 512, 512}), 256).values == Floats{2});
  CHECK(read(npy_file("<f4", "(2, 3)", raw<float>({1, 2, 3, 4, 5, not_a_number}))).values == metres);
  CHECK(read(npy_file("<f8", "(1, 2, 3, 1)", raw<double>({1, 4, 2, 5, 3, -1}), "True")).values == metres);
  CHECK(read(npy_file("<i4", "(2, 3)", raw(millimetres))).values == metres);
  CHECK(read(npy_file(">f2", "(1, 2)", big(0x3c007c00, 4))).values == Floats{1, 0});
  CHECK(read(npy_file("<i2", "(1, 2)", raw<short>({-1, 500}))).values == Floats{0, 0.5});
  CHECK(read("Pf\n3 2\n-0.003922\n" + raw<float>({4, 5, 0, 1, 2, 3})).values == metres);
  CHECK(read("Pf\r\n1 1\r\n1\r\n" + big(0x40200000, 4)).values == Floats{2.5});
}

TEST_CASE("depth files that cannot be metres are refused") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {png_file(1, 2, grey, 8, {3, 250}), "8-bit, with values from 0 to 250"},
      {png_file(1, 1, rgb, 8, {1, 2, 3}), "colour image"},
      {contents_of(bundled_photo), "JPEG"},
      {npy_file("<f4", "(2, 3)", raw<float>({1})), "cut off"},
      {npy_file("<f4", "(1, 2, 2, 3)", ""), "(1, 2, 2, 3)"},
      {npy_file("|O", "(2, 3)", ""), "float32"},
      {npy_file("<f4", "(9999999999, 9999999999)", ""), "limit"},
      {"Pf\n99999 99999\n-1\n", "limit"},
      {"PF\n1 1\n-1\n", "one channel"}};
  for (const auto& [file, cause] : cases)
    check_mentions(error_of([&bytes = file] { read(bytes); }), {"given.file", cause});
}

TEST_CASE("a damaged NPY or PFM file is refused or whole") {
  const Scratch scratch;
  Random random(3);
  const std::string data = raw<float>({1, 2, 3, 4, 5, 6});
  for (int trial = 0; trial < 1000; ++trial) {
    const std::string file = damaged(trial % 2 == 0 ? npy_file("<f4", "(2, 3)", data) : "Pf\n3 2\n-1\n" + data, random);
    error_of([&] {
      const FloatImage map = read_depth(scratch.write("damaged", file));
      CHECK(std::ssize(map.values) == map.height * map.width);
    });
  }
}

TEST_CASE("a 16-bit PNG holds any range, and records its scale") {
  const Scratch scratch;
  const std::string path = scratch / "depth.png";
  const auto stored = [&] {
    int width = 0;
    int height = 0;
    const std::shared_ptr<std::uint16_t> samples(::stbi_load_16(path.c_str(), &width, &height, nullptr, 1),
                                                 ::stbi_image_free);
    return std::vector<int>(samples.get(), samples.get() + Index{width} * height);
  };
  CHECK(write_depth_png(path, {2, 2, {0.5, 65.535F, not_a_number, 1e-6F}}) == 1000);
  CHECK(stored() == std::vector{500, 65535, 0, 1});
  // The header and the text chunk, with checksums from Python's zlib.
  CHECK(contents_of(path).substr(24, 41) == big(0x1000000000, 5) + big(0x074d8ebb, 4) + big(20, 4) +
                                                "tEXtunits_per_metre" + '\0' + "1000" + big(0x5a2149ea, 4));
  CHECK(write_depth_png(path, {1, 2, {70, 0.25}}) == 256);
  CHECK(stored() == std::vector{17920, 64});
  CHECK(read_depth(path).values == Floats{70, 0.25});
  check_refused([&] { read_depth(path, 1000); }, {"records 256", "DataOptions::units_per_metre"});

  Random random(4);
  for (int trial = 0; trial < 30; ++trial) {
    FloatImage map{1 + random.below(9), 1 + random.below(9)};
    const double farthest = std::pow(10, random.uniform(0, 7));
    while (std::ssize(map.values) < map.height * map.width)
      map.values.push_back(float(random.uniform(0.1, 1) * farthest));
    const double units = write_depth_png(path, map);
    const FloatImage back = read_depth(path);
    for (std::size_t i = 0; i < map.values.size(); ++i) CHECK(std::abs(back.values[i] - map.values[i]) <= 0.51 / units);
  }
}

TEST_CASE("NPY, PFM and PLY files are written as their readers expect") {
  const Scratch scratch;
  const FloatImage map{2, 1, {4, 0}};
  write_npy(scratch / "npy", map);
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 1), }";
  header.resize(117, ' ');
  CHECK(contents_of(scratch / "npy") == "\x93NUMPY" + little(1, 2) + little(118, 2) + header + "\n" + raw(map.values));
  write_pfm(scratch / "pfm", map);
  CHECK(contents_of(scratch / "pfm") == "Pf\n1 2\n-1.0\n" + raw<float>({0, 4}));

  const std::vector<std::uint8_t> pixels = {'b', 'g', 'r', 1, 1, 1, 1, 1, 1, 1, 1, 1};
  const DepthMap sparse{{2, 2, {4, 0, 9, not_a_number}}, {2, 2, {0.5, 0, infinity(), 0}}};
  write_ply(scratch / "ply", point_cloud({pixels.data(), 2, 2, PixelFormat::bgr}, sparse, 2));
  const std::string cloud = contents_of(scratch / "ply");
  check_mentions(cloud, {"ply\nformat binary_little_endian 1.0\n", "element vertex 1\n"});
  CHECK(cloud.ends_with("end_header\n" + raw<float>({-1, 1, -4}) + "rgb" + raw<float>({0.5})));
}

TEST_CASE("KITTI's real depth has its published median") {
  const auto path = real_data("kitti_depth/depth/0000000005.png");
  if (!path) return;
  Floats valid = read_depth(*path, 256).values;
  std::erase(valid, 0.0F);
  std::sort(valid.begin(), valid.end());
  CHECK(valid[valid.size() / 2] == doctest::Approx(13.844).epsilon(1e-3));
}

TEST_CASE("65535 means no reading") {
  const std::string png = png_file(1, 3, grey, 16, {65535, 2000, 64000});
  CHECK(read(png).values == Floats{0, 2, 64});
  CHECK(read(png, 256).values == Floats{0, 7.8125, 250});
  CHECK(read(npy_file("<u2", "(1, 2)", raw<std::uint16_t>({65535, 500}))).values == Floats{0, 0.5});
  const Scratch scratch;
  write_depth_png(scratch / "ours.png", {1, 1, {65.535F}});
  CHECK(read_depth(scratch / "ours.png").values == Floats{65.535F});
}

TEST_CASE("an array's data starts after its header's line, and has just the length that the header gives") {
  const std::string data = little(0x4000000a, 4);  // It starts like a line's end.
  const Floats expected{from_bits<float>(std::uint32_t{0x4000000a})};
  for (const char* end : {"\n", " \n", "\r\n", " \t\r\n", " "})
    CHECK(read(text("Pf\n1 1\n-1.0", end, data)).values == expected);
  for (const std::string& file :
       {"Pf\n1 1\n-1\n" + raw<double>({2}), "Pf\n1 1\n-1\n\n" + data, npy_file("<f4", "(1, 1)", raw<float>({1, 2}))}) {
    check_refused([&] { read(file); }, {"given.file", "longer than the 4"});
  }
  check_refused([&] { read("Pf\r\n1 1\r\n-1\r\n" + data.substr(1)); }, {"cut off"});
}

TEST_CASE("SUN RGB-D's rotated bits are undone at its scale, and never taken for millimetres") {
  std::vector<int> plain;
  std::vector<int> rotated;
  for (int millimetres = 1500; millimetres < 9500; millimetres += 125) {
    plain.push_back(millimetres);
    rotated.push_back(std::rotl(std::uint16_t(millimetres), 3));
  }
  const Floats metres = read(png_file(8, 8, grey, 16, plain)).values;
  CHECK(read(png_file(8, 8, grey, 16, rotated), 8000).values == metres);
  check_refused([&] { read(png_file(8, 8, grey, 16, rotated)); }, {"SUN RGB-D", "8000"});
  CHECK(read(png_file(8, 8, grey, 16, plain), 8000).values[1] == 1625.0F / 8000);
}
