#include "data/frames.hpp"
#include "graphdepth/data/camera_aware_sample.hpp"

namespace graphdepth::testing {
namespace {

constexpr Lens rays_lens{LensRule::rays, {56, 84}, 70};
constexpr double distance_to_plane = 2;

double length_of(const Ray& ray) { return std::hypot(ray.x, ray.y, ray.z); }

/// A slanted plane, whose red is 50 times the range. Turning the camera changes neither that nor the plane's distance.
Sample slanted_plane() {
  constexpr Size size{300, 400};
  Sample sample{{size.height, size.width}, {size.height, size.width}, {size, 350, Point{215, 140}, 1.1}};
  for (Index y = 0; y < size.height; ++y) {
    for (Index x = 0; x < size.width; ++x) {
      const Ray ray{(double(x) + 0.5 - 215) / 350, (double(y) + 0.5 - 140) / 385};
      const double depth = distance_to_plane / (0.2 * ray.x - 0.3 * ray.y + std::sqrt(1 - 0.04 - 0.09));
      sample.depth.values.push_back(float(depth));
      sample.image.pixels.append_range(
          std::array{std::uint8_t(std::lround(50 * depth * length_of(ray))), std::uint8_t(x), std::uint8_t(y)});
    }
  }
  return sample;
}

}  // namespace

TEST_CASE("a virtual camera sees the same plane at the same distance, and its image lines up with its depth") {
  const Sample sample = slanted_plane();
  const Augmentation limits{.max_zoom = 2.5, .max_degrees = 20, .gamma = 0, .brightness = 0, .colour = 0};
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    INFO("seed ", seed);
    const Size input = seed % 3 == 0 ? Size{56, 42} : Size{28, 56};
    const VirtualCameraView view(sample, rays_lens, input, seed < 2 ? AugmentParams{} : limits.draw(Random(seed)));
    const Camera camera = view.camera();
    FloatImage depth{input.height, input.width, std::vector<float>(input.height * input.width)};
    std::vector<float> sky(depth.values.size());
    std::vector<float> image(3 * sky.size());
    view.write_image(image.data(), {{1, 1, 1}, {0, 0, 0}});
    REQUIRE(view.write_targets(depth.values.data(), sky.data(), true) == std::ssize(sky));

    const auto ray_at = [&](Index y, Index x) { return ray_through(camera, {double(x) + 0.5, double(y) + 0.5}); };
    double worst = 0;
    for (Index i = 0; i < std::ssize(sky); ++i)
      worst = std::max(
          worst, std::abs(image[3 * i] - 50 * depth.values[i] * length_of(ray_at(i / input.width, i % input.width))));
    CHECK(worst < 1.2);

    // Over a plane, 1 / z is linear in the ray, and its coefficients are the normal over the distance.
    const Index bottom = input.height - 1;
    const Index right = input.width - 1;
    const double a = (1 / depth(0, right) - 1 / depth(0, 0)) / (ray_at(0, right).x - ray_at(0, 0).x);
    const double b = (1 / depth(bottom, 0) - 1 / depth(0, 0)) / (ray_at(bottom, 0).y - ray_at(0, 0).y);
    const double c = 1 / depth(0, 0) - a * ray_at(0, 0).x - b * ray_at(0, 0).y;
    CHECK(1 / std::hypot(a, b, c) == doctest::Approx(distance_to_plane).epsilon(0.003).scale(0));
  }
}

TEST_CASE("sky has no depth, and only a mask or a sensor's reading says where it is not") {
  Sample sample = slanted_plane();
  const auto targets = [&](bool is_metric) {
    std::array<float, 12> depth{};
    std::array<float, 12> sky{};
    VirtualCameraView(sample, rays_lens, {3, 4}, {}).write_targets(depth.data(), sky.data(), is_metric);
    return std::array{sky.front(), sky.back(), float(depth.front() > 0)};
  };
  CHECK(targets(true) == std::array<float, 3>{-1, -1, 1});
  CHECK(targets(false) == std::array<float, 3>{0, 0, 1});
  sample.sky = {2, 1, {1, 0}};
  CHECK(targets(false) == std::array<float, 3>{1, -1, 0});
}

TEST_CASE("some samples hide their camera or show nothing, and are taught a larger error of scale") {
  const Sample sample = slanted_plane();
  const Source source{.scale_error = 0.05};
  constexpr Index draws = 400;
  Index hidden = 0;
  Index blank = 0;
  for (Index seed = 0; seed < draws; ++seed) {
    Batch batch{.samples = {0},
                .image = std::vector<float>(36),
                .target = std::vector<float>(12),
                .input = {3, 4},
                .sky = std::vector<float>(12)};
    detail::CameraAwareSample(sample, source, rays_lens, {}, Random(seed)).write(batch, 0, imagenet_colours);
    REQUIRE(std::ssize(batch.conditions) == Batch::conditions_per_sample);
    const bool is_known = batch.conditions[CameraEncoding::is_known] == 1;
    hidden += Index{!is_known};
    blank += Index{batch.valid_pixels == 0};
    if (!is_known)
      CHECK(batch.conditions[CameraEncoding::log_focal] == doctest::Approx(std::log(70 / std::sqrt(56 * 84))));
    CHECK(batch.conditions.back() >= (batch.valid_pixels == 0 ? 1.2F : is_known ? 0.05F : 0.15F));
  }
  CHECK(std::abs(hidden - draws / 5) < 25);
  CHECK((blank > 2 && blank < 22));
}

}  // namespace graphdepth::testing
