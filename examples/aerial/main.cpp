// Writes synthetic aerial scenes with exact depth in WHU's layout, and the test scenes again in Mid-Air's.

#include <cstdio>
#include <exception>
#include <format>
#include <graphdepth/data/formats/mid_air.hpp>
#include <graphdepth/io/png_writer.hpp>
#include <print>
#include <string>

#include "scene.hpp"

namespace {

using namespace graphdepth;
using Path = std::filesystem::path;

Path prepared(const Path& folder, Index number, const char* extension) {
  make_folder(folder);
  return folder / std::format("{:06}{}", number, extension);
}

void write_whu(const Path& part, Index number, const Image& image, FloatImage depth) {
  const auto [nearest, farthest] = std::minmax_element(depth.values.begin(), depth.values.end());
  write_file(
      prepared(part / "Cams/000_00/1", number, ".txt"),
      text("extrinsic\n1 0 0 0\n0 1 0 0\n0 0 1 ", aerial::Scene::altitude, "\n0 0 0 1\n\n",
           aerial::Scene::focal(image.width), " ", double(image.width) / 2, " ", double(image.height) / 2, "\n\n",
           *nearest, " ", *farthest, " 0.1\n", number, " 0 0 0 0 ", image.width, " ", image.height, "\n"));
  write_png(prepared(part / "Images/000_00/1", number, ".png"), image);
  for (float& value : depth.values) value *= 64;
  write_png16(prepared(part / "Depths/000_00/1", number, ".png"), depth);
  if (number == 0) write_file(part / "index.txt", "000_00\n");
}

void write_mid_air(const Path& climate, Index number, const std::string& jpeg, FloatImage depth) {
  write_file(prepared(climate / "color_left/trajectory_0000", number, ".JPEG"), jpeg);
  for (Index y = 0; y < depth.height; ++y) {
    for (Index x = 0; x < depth.width; ++x) {
      const Half range(float(depth(y, x) * formats::mid_air_ray_length(y, x, depth.height, depth.width)));
      depth(y, x) = from_bits<std::uint16_t>(range);
    }
  }
  write_png16(prepared(climate / "depth/trajectory_0000", number, ".PNG"), depth);
}

double mean_squared_distance(const FloatImage& depth, double from) {
  double sum = 0;
  for (const float value : depth.values) sum += (value - from) * (value - from);
  return sum / double(depth.values.size());
}

void generate(const Path& out, Index training, Index testing, Index height) {
  require(!exists(out) || is_empty(out), out, " is not empty; choose another folder");
  double mean_depth = 0;
  double rmse_of_mean = 0;
  for (Index number = 0; number < training + testing; ++number) {
    Image image{height, 2 * height};
    FloatImage depth{height, 2 * height};
    aerial::Scene(Random().fork(number)).render(image, depth);
    if (number < training) {
      write_whu(out / "whu/train", number, image, depth);
      for (const float value : depth.values) mean_depth += value / double(training * std::ssize(depth.values));
      continue;
    }
    // Mid-Air's images are JPEGs, and both copies must hold the same pixels.
    const std::string jpeg = encode_jpeg(image, 98);
    write_whu(out / "whu/test", number - training, decode_image(std::as_bytes(std::span(jpeg))), depth);
    write_mid_air(out / "midair/Kite_test/sunny", number - training, jpeg, depth);
    rmse_of_mean += std::sqrt(mean_squared_distance(depth, mean_depth)) / double(testing);
  }
  std::println(R"({{"synthetic":true,"mean_depth":{:.3f},"rmse_of_mean_depth":{:.3f}}})", mean_depth, rmse_of_mean);
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr const char* usage = "usage: aerial_scenes FOLDER [TRAINING_SCENES [TEST_SCENES [HEIGHT]]]";
  require(argc >= 2 && argc <= 5 && argv[1][0] != '-', usage);
  const auto count = [&](int position, Index otherwise, Index max) {
    const Index value = position < argc ? detail::parse_number<Index>(argv[position]).value_or(0) : otherwise;
    require(value > 0 && value <= max, usage);
    return value;
  };
  generate(argv[1], count(2, 400, 999'999), count(3, 40, 999'999), count(4, 384, 4096));
} catch (const std::exception& error) {
  std::println(stderr, "{}", error.what());
  return 1;
}
