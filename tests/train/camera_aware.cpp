#include "graphdepth/eval/by_source.hpp"
#include "graphdepth/models/metric_loss.hpp"
#include "graphdepth/models/save_model.hpp"
#include "io/scratch.hpp"
#include "oracle/seeded.hpp"

namespace graphdepth::testing {
namespace {

Tensor<double> sine_wave(const Shape& shape, double pace) {
  return Tensor<double>::generate(shape, [&](Index i) { return std::sin(pace * double(i)); });
}

void assign_named(const Module& module, std::string_view name, const AnyTensor& values) {
  const auto found = std::ranges::find(module.state(), name, &Parameter::name);
  REQUIRE(found != module.state().end());
  found->assign(values);
}

}  // namespace

// The expected values are expected.py's.
TEST_CASE("the metric loss matches NumPy's") {
  const Shape maps{2, 5, 6, 1};
  const auto each = [](double first, double second) {
    return Tensor<double>::from({2, 1, 1, 1}, std::vector{first, second});
  };
  const AnyTensor sky = sine_wave(maps, 0.9);
  const AnyTensor loss =
      summed_metric_loss({sine_wave(maps, 0.3), sine_wave(maps, 0.5), each(-1, 0.5), 3 * sine_wave(maps, 0.7)},
                         {relu(2 + 3 * sine_wave(maps, 1.1)), (sky > 0.3) - (-sky > 0.3), each(1, 0), each(0.1, 0.8)});
  CHECK(Tensor<double>(loss).item() == doctest::Approx(6.35675149217).epsilon(1e-10));
}

TEST_CASE("convex upsampling matches NumPy's") {
  const Module module({.type = DType::float64});
  const ConvexUpsampling upsampling(module.scope(), 2);
  double pace = 0;
  for (const Parameter& weight : module.parameters()) weight.assign(0.3 * sine_wave(weight.value.shape(), ++pace));
  const std::vector<AnyTensor> maps =
      upsampling(sine_wave({2, 3, 4, 2}, 0.7), sine_wave({2, 3, 4, 2}, 0.4), sine_wave({2, 12, 16, 3}, 0.2));
  CHECK(Tensor<double>(sum(concat(maps, 3) * sine_wave({2, 12, 16, 2}, 1.3))).item() ==
        doctest::Approx(-0.309865985945).epsilon(1e-6));
}

TEST_CASE("sources count alike, however many images they have") {
  const DepthMetrics mean =
      mean_over_sources({{"many", {.delta1 = 0.9, .images = 99}}, {"few", {.delta1 = 0.1, .images = 1}}});
  CHECK(mean.delta1 == doctest::Approx(0.5));
  CHECK(mean.images == 100);
}

TEST_CASE("a camera-aware predictor uses its camera, marks sky, and survives a file" * doctest::test_suite("slow")) {
  const Lens lens{LensRule::rays, {56, 84}, 70};
  const AnyGraphDepth model(
      {.encoder = Encoder::dinov2_small, .min_depth = 0.1, .max_depth = 1000, .camera_aware = true});
  const Image image{56, 84, cast<std::uint8_t>(seeded("image", {56, 84, 3}, 0, 256)).to_vector()};

  // The new heads start at zero, which leaves only the focal length's power.
  const DepthMap plain = Predictor(model, lens).predict(image);
  CHECK(Predictor(model, lens).predict(image, {140}).depth(9, 9) / plain.depth(9, 9) ==
        doctest::Approx(std::pow(2, 0.6)));
  CHECK(plain.surfaces().values == plain.depth.values);

  assign_named(model, "encoder.rays.out.weight", seeded("rays", {384, 64}));
  assign_named(model, "sky_head.bias", Tensor<float>::zeros({1}));
  const Shape sky_shape = std::ranges::find(model.state(), "sky_head.weight", &Parameter::name)->value.shape();
  assign_named(model, "sky_head.weight", seeded("sky", sky_shape));
  const Predictor predictor(model, lens);
  const DepthMap map = predictor.predict(image, {70});
  CHECK(predictor.predict(image).depth.values != map.depth.values);
  CHECK(predictor.predict(image, {.focal = 70, .principal_point = Point{42, 28}}).depth.values == map.depth.values);
  CHECK(predictor.predict(image, {.focal = 70, .principal_point = Point{20, 28}}).depth.values != map.depth.values);
  CHECK(predictor.predict(image, {.size = InputSize::small}).width() == image.width);

  const FloatImage surfaces = map.surfaces();
  const auto sky_pixels = std::ranges::count(surfaces.values, 0);
  CHECK((sky_pixels > 0 && sky_pixels < std::ssize(surfaces.values)));
  CHECK(std::ranges::count(map.depth.values, 1000) == sky_pixels);

  const Scratch scratch;
  save_model(model, lens, scratch / "model.safetensors");
  CHECK(Safetensors::open(scratch / "model.safetensors").metadata().at("graphdepth_format") == "2");
  CHECK(Predictor::load(scratch / "model.safetensors").predict(image, {70}).uncertainty.values ==
        map.uncertainty.values);
  check_refused([&] { Predictor(model, Lens{}); }, {"LensRule::rays"});
}

}  // namespace graphdepth::testing
