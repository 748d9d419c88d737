#include <algorithm>
#include <future>
#include <ranges>

#include "io/scratch.hpp"
#include "library/examples.hpp"

namespace graphdepth::testing {
namespace {

const Predictor& small_predictor() {
  static const Predictor predictor(small_model(), small_lens);
  return predictor;
}

}  // namespace

TEST_CASE("At the training size a predictor gives the model's own output") {
  const Image image = waves(48, 64);
  const auto scaled = [&](Index i) {
    constexpr std::array mean{0.485, 0.456, 0.406};
    constexpr std::array deviation{0.229, 0.224, 0.225};
    return (image.pixels[i] / 255.0 - mean[i % 3]) / deviation[i % 3];
  };
  const auto [depth, log_scale] = small_model()(Tensor<float>::generate({1, 48, 64, 3}, scaled));
  const DepthMap map = small_predictor().predict(image);
  CHECK(map_error(map.depth.values, Tensor<float>(depth).to_vector()) < 1e-4);
  CHECK(map_error(map.uncertainty.values, Tensor<float>(exp(log_scale)).to_vector()) < 1e-4);
}

TEST_CASE("An image of any size gets finite depth of that size") {
  for (const auto [height, width] : {Size{1, 1}, Size{511, 513}, Size{375, 1242}, Size{640, 480}, Size{1, 5000}}) {
    const DepthMap map = small_predictor().predict(waves(height, width));
    CHECK(Size{map.height(), map.width()} == Size{height, width});
    for (const FloatImage* output : {&map.depth, &map.uncertainty}) {
      CHECK(std::ranges::count_if(output->values, [](float x) { return is_finite(x) && x > 0; }) == height * width);
    }
  }
}

TEST_CASE("Metres follow the focal length: the caller's, else the file's, else the training camera's") {
  Image image = waves(96, 128);
  const DepthMap assumed = small_predictor().predict(image);
  CHECK(assumed.focal_source == FocalSource::assumed);
  CHECK(assumed.focal.value_or(0) == doctest::Approx(104));
  image.exif_focal = 208;
  const DepthMap exif = small_predictor().predict(image);
  CHECK(exif.focal_source == FocalSource::exif);
  CHECK(exif.depth(9, 9) == doctest::Approx(2 * assumed.depth(9, 9)));
  CHECK(exif.uncertainty(9, 9) == doctest::Approx(2 * assumed.uncertainty(9, 9)));
  const DepthMap given = small_predictor().predict(image, {.focal = 52});
  CHECK(given.focal_source == FocalSource::caller);
  CHECK(given.depth(9, 9) == doctest::Approx(assumed.depth(9, 9) / 2));

  check_refused([&] { small_predictor().predict(image, {.focal = -1}); }, {"focal length"});
  check_refused([&] { small_predictor().predict(image, {.focal = 26}); }, {"millimetres", "from_35mm", "from_fov"});
  const auto pixels = [&](FocalLength focal) { return small_predictor().predict(image, {focal}).focal.value_or(0); };
  CHECK(pixels(FocalLength::from_35mm(26)) == doctest::Approx(96.148));
  CHECK(pixels(FocalLength::from_fov(90)) == doctest::Approx(64));
  const Predictor unaware(small_model(), {.input = {48, 64}});
  CHECK(unaware.predict(image).focal_source == FocalSource::none);
  check_refused([&] { unaware.predict(image, {.focal = 52}); }, {"no focal length"});
}

TEST_CASE("A focal length that no lens has is refused with its likely cause") {
  const Size vga{480, 640};
  for (const double millimetres : {4.2, 26.0, 50.0, 135.0})
    check_refused([&] { FocalLength(millimetres).pixels(vga); }, {"640x480", "looks like millimetres"});
  CHECK(FocalLength(160).pixels(vga) == 160);
  check_refused([&] { FocalLength(1e6).pixels(vga); }, {"no lens is so long"});
  check_refused([&] { FocalLength::from_35mm(4.2).pixels(vga); }, {"35 mm equivalent"});
  check_refused([&] { FocalLength::from_fov(1.2).pixels(vga); }, {"radians"});
  check_refused([&] { FocalLength::from_fov(170).pixels(vga); }, {"fisheye"});
  check_refused([&] { FocalLength::from_fov(360).pixels(vga); }, {"not a pinhole"});
}

TEST_CASE("Another input size keeps the training camera") {
  CHECK(small_lens.with_input({96, 128}).assumed_focal({120, 160}) == doctest::Approx(130));
  CHECK(small_lens.assumed_focal({120, 160}) == doctest::Approx(130));
  CHECK_FALSE(Lens{}.with_input({96, 128}).focal);
}

TEST_CASE("A host's own pixels, with a row stride, go into its own buffer") {
  const Image image = waves(30, 41);
  constexpr Index stride = 200;
  std::vector<std::uint8_t> bgra(30 * stride, 7);
  for (Index i = 0; i < std::ssize(image.pixels); ++i)
    bgra[i / 123 * stride + i / 3 % 41 * 4 + 2 - i % 3] = image.pixels[i];
  std::vector<float> depth(image.pixels.size() / 3);
  small_predictor().predict_into({bgra.data(), 30, 41, PixelFormat::bgra, stride}, depth.data(), nullptr);
  CHECK(depth == small_predictor().predict(image).depth.values);
  check_refused([&] { small_predictor().predict({bgra.data(), 30, 41, PixelFormat::bgra, 150}); }, {"row stride"});
  check_refused([&] { small_predictor().predict(Image{}); }, {"empty"});
}

TEST_CASE("A bottom-up buffer gives the same depth") {
  const Image image = waves(30, 41);
  const auto flipped =
      image.pixels | std::views::chunk(123) | std::views::reverse | std::views::join | std::ranges::to<std::vector>();
  const ImageView view{&flipped[flipped.size() - 123], 30, 41, PixelFormat::rgb, -123};
  CHECK(small_predictor().predict(view).depth.values == small_predictor().predict(image).depth.values);
  check_refused([&] { small_predictor().predict({view.pixels, 30, 41, PixelFormat::rgb, -122}); }, {"row stride"});
  check_refused([&] { small_predictor().predict({view.pixels, 30, 41, PixelFormat::nv12, -41}); }, {"chroma plane"});
  check_refused([&] { small_predictor().predict({view.pixels, 30, 41, PixelFormat::yuyv}); }, {"even width"});
}

TEST_CASE("A batch gives each image the map that it gets alone") {
  const std::vector<Image> images{waves(30, 40), waves(60, 80), waves(40, 30)};
  const std::vector<DepthMap> maps =
      small_predictor().predict_batch(std::vector<ImageView>(images.begin(), images.end()));
  REQUIRE(maps.size() == images.size());
  for (std::size_t i = 0; i < maps.size(); ++i)
    CHECK(maps[i].depth.values == small_predictor().predict(images[i]).depth.values);
  CHECK(small_predictor().predict_batch({}).empty());
}

TEST_CASE("Threads and frames of other sizes change no result, and memory stays flat") {
  const Image image = waves(40, 50);
  const std::vector<float> expected = small_predictor().predict(image).depth.values;
  const auto frames = [&](Index first_width) {
    bool same = true;
    for (Index width = first_width; width < first_width + 40; width += 10) {
      small_predictor().predict(waves(30, width));
      same = same && small_predictor().predict(image).depth.values == expected;
    }
    return same;
  };
  auto other = std::async(std::launch::async, frames, 21);
  CHECK(frames(22));
  CHECK(other.get());
  const Index before = cpu_allocator().usage().in_use;
  CHECK(frames(23));
  CHECK(cpu_allocator().usage().in_use - before < 100'000);
}

}  // namespace graphdepth::testing
