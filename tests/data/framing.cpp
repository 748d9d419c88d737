#include "graphdepth/data/transforms/framing.hpp"

#include <set>

#include "graphdepth/data/dataset.hpp"
#include "support/real_data.hpp"

using namespace graphdepth;
using doctest::Approx;

namespace {

/// Red is twice the column and green twice the row, plus 20. Depth is 2 m.
Sample ruled_sample(Index height = 72, Index width = 96) {
  Sample sample{{height, width}, {height, width, std::vector<float>(height * width, 2)}};
  for (Index i = 0; i < height * width; ++i) {
    sample.image.pixels.insert(sample.image.pixels.end(),
                               {std::uint8_t(20 + i % width * 2), std::uint8_t(20 + i / width * 2), 102});
  }
  return sample;
}

struct Rendered {
  std::vector<float> image, target;
  Index valid;

  Rendered(const Sample& sample, const AugmentParams& params, const Lens& lens = {.input = {24, 32}})
      : image(std::size_t(lens.input.area() * 3)), target(std::size_t(lens.input.area())) {
    const AugmentedView view(sample, {lens, 10, {}}, params);
    view.write_image(image.data());
    valid = view.write_target(target.data());
  }
};

}  // namespace

TEST_CASE("with no augmentation a frame is what a predictor sees") {
  const Sample sample = ruled_sample();
  std::vector<float> expected(std::size_t{24} * 32 * 3);
  Resampler(sample.image, {0, 0, 72, 96}, 24, 32).write_rows(0, 24, expected.data());
  const Rendered view(sample, Augmentation::none().draw(Random(1)));
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(view.image[i] == Approx(expected[i]));
  CHECK(view.target == std::vector<float>(768, 2));
}

TEST_CASE("targets are divided by the ratio of focal lengths") {
  Sample sample = ruled_sample();
  CHECK(Rendered(sample, {.zoom = 1.25}).target[0] == Approx(1.6));
  CHECK(Rendered(sample, {.zoom = 1.25}, {LensRule::plain, {32, 32}}).target[0] == Approx(1.6));
  sample.camera.focal = 180;  // 60 in the network's pixels
  CHECK(Rendered(sample, {}, {LensRule::aware, {24, 32}, 30}).target[0] == Approx(1));
  CHECK(Rendered(sample, {.zoom = 1.25}, {LensRule::aware, {24, 32}, 60}).target[0] == Approx(1.6));
  CHECK_MESSAGE(Rendered(sample, {}, {LensRule::aware, {24, 32}, 600}).valid == 0, "20 m is beyond the range");

  Sample portrait = ruled_sample(96, 72);
  portrait.camera.focal = 180;  // its width fills the input, so 80 in the network's pixels
  CHECK(Rendered(portrait, {}, {LensRule::aware, {24, 32}, 60}).target[0] == Approx(1.5));
}

TEST_CASE("colour and depth stay aligned under any geometry") {
  Sample sample = ruled_sample();
  for (Index trial = 0; trial < 40; ++trial) {
    const Index channel = trial % 2;
    for (Index i = 0; i < std::ssize(sample.depth.values); ++i)
      sample.depth.values[i] = float(sample.image.pixels[i * 3 + channel]) / 50;
    const AugmentParams params =
        Augmentation{.max_degrees = 10, .gamma = 0, .brightness = 0, .colour = 0}.draw(Random(trial));
    const Rendered view(sample, params);
    CHECK(view.valid > 650);
    double worst = 0;
    for (std::size_t i = 0; i < view.target.size(); ++i) {
      if (view.target[i] > 0)
        worst = std::max(worst, std::abs(view.target[i] * params.zoom * 50 - view.image[i * 3 + channel]));
    }
    CHECK(worst < (params.radians == 0 ? 1.7 : 4.7));  // a rotation repeats the edge for up to half an output pixel
  }
  CHECK(Rendered(sample, {.mirrored = true}).image[0] == Approx(Rendered(sample, {}).image[93]));
}

TEST_CASE("coarse depth with holes is never blended") {
  Sample sample = ruled_sample();
  sample.depth = {9, 12};
  Random random(6);
  for (int i = 0; i < 9 * 12; ++i) sample.depth.values.push_back(std::array<float, 3>{0, 2, 6}[random.below(3)]);
  const Rendered view(sample, {.zoom = 2, .radians = 0.05});
  CHECK(std::set(view.target.begin(), view.target.end()) == std::set<float>{0, 1, 3});
  CHECK(view.valid == 768 - std::count(view.target.begin(), view.target.end(), 0.0F));
}

TEST_CASE("gamma and gain act on light from 0 to 1") {
  const Rendered view(ruled_sample(), {.gamma = 2, .gain = {1000, 1, 1.5}});
  CHECK(view.image[0] == Approx(255));
  CHECK(view.image[2] == Approx(0.4 * 0.4 * 1.5 * 255).epsilon(1e-4));
}

TEST_CASE("a white frame is cropped away, and a white sky is not") {
  Sample sample{{240, 320, std::vector<std::uint8_t>(std::size_t{240} * 320 * 3, 255)},
                {3, 4, std::vector<float>(12, 2)}};
  const auto paint = [&](Index top, Index bottom, Index left, Index right) {
    for (Index y = top; y < bottom; ++y)
      std::fill_n(&sample.image.pixels[(y * 320 + left) * 3], (right - left) * 3, 100);
  };
  paint(4, 237, 5, 316);
  for (Index trial = 0; trial < 10; ++trial) {
    const AugmentParams params =
        Augmentation{.max_zoom = 1.05, .gamma = 0, .brightness = 0, .colour = 0, .border_probability = 0}.draw(
            Random(trial));
    const Rendered view(sample, params, {.input = {120, 160}});
    CHECK(*std::max_element(view.image.begin(), view.image.end()) == Approx(100));
  }
  // The border comes back around any view: with its ragged edge it is 3 rows and 3.5 columns of the input.
  const Rendered bordered(sample, {.zoom = 2, .border = 1}, {.input = {120, 160}});
  const auto red = [&](Index y, Index x) { return bordered.image[(y * 160 + x) * 3]; };
  for (const float blank : {red(2, 80), red(118, 80), red(60, 2), red(60, 157)}) CHECK(blank == Approx(255));
  for (const float clear : {red(3, 80), red(116, 80), red(60, 4), red(60, 156)}) CHECK(clear == Approx(100));
  CHECK(red(60, 3) == Approx(177.5));
  paint(200, 240, 0, 320);
  CHECK(Rendered(sample, {.border = 1}).image == Rendered(sample, {}).image);
  CHECK(inside_border(sample.image).height == 240);
}

TEST_CASE("real NYU frames lose their border and little else") {
  const auto list = testing::real_data("nyu/train.txt");
  if (!list) return;
  const Dataset data = Dataset::open(*list);
  for (Index i = 0; i < data.size(); i += 80) {
    const Region inside = inside_border(data.load(i).image);
    CHECK(std::min({inside.top, inside.left, 480 - inside.top - inside.height, 640 - inside.left - inside.width}) >= 6);
    CHECK(inside.height * inside.width > 0.9 * 480 * 640);
  }
}

TEST_CASE("the intrinsics follow every crop, resize, flip and rotation") {
  Sample sample = ruled_sample();
  sample.camera.focal = 80;
  sample.camera.principal_point = {40.5, 30.5};
  const InputSpec spec{{.rule = LensRule::plain, .input = {36, 96}}};
  for (Index trial = 0; trial < 20; ++trial) {
    const AugmentParams params =
        Augmentation{.max_degrees = trial < 10 ? 0.0 : 10.0, .gamma = 0, .brightness = 0, .colour = 0}.draw(
            Random(trial));
    const Camera camera = AugmentedView(sample, spec, params).camera();
    const double fx = camera.focal.value_or(0), fy = fx * camera.aspect_ratio;
    const auto [cx, cy] = camera.centre();
    const Rendered view(sample, params, spec.lens);
    // The ruled colours say which place in the image a pixel shows. Its ray must be the same through both cameras.
    for (const auto& [y, x] : {std::pair{Index(cy), Index(cx)}, {10, 20}, {25, 70}}) {
      if (params.radians != 0 && y != Index(cy)) continue;
      const float* colour = &view.image[(y * 96 + x) * 3];
      constexpr double tolerance = 3e-3;  // a quarter of a pixel
      CHECK(std::abs((double(x) + 0.5 - cx) / fx * (params.mirrored ? -1 : 1) - ((colour[0] - 20) / 2 - 40) / 80) <
            tolerance);
      CHECK(std::abs((double(y) + 0.5 - cy) / fy - ((colour[1] - 20) / 2 - 30) / 80) < tolerance);
    }
  }
}
