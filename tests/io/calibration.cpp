#include "graphdepth/core/random.hpp"
#include "graphdepth/vision/rectifier.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

constexpr Calibration barrel{{480, 640}, 420,    430,
                             325.5,      236.25, {-0.28, 0.07, 0.002, -0.001, 0.01, 0.05, 0.01, 0.002}};
constexpr Calibration fisheye{
    {480, 640}, 420, 430, 325.5, 236.25, {0.03, -0.01, 0.004, -0.001}, DistortionModel::equidistant};

double apart(Point a, Point b) { return std::hypot(a.x - b.x, a.y - b.y); }

}  // namespace

TEST_CASE("a calibration projects as OpenCV 5.1's projectPoints does, and back") {
  CHECK(apart(barrel.project({0.6, -0.4}), {538.799668846181 + 0.5, 90.96264507324156 + 0.5}) < 1e-9);
  CHECK(apart(fisheye.project({0.6, -0.4}), {546.0979426315278 + 0.5, 85.68315026736997 + 0.5}) < 1e-9);
  Random random(1);
  for (const Calibration& camera : {barrel, fisheye, barrel.resized({240, 320})}) {
    for (int i = 0; i < 200; ++i) {
      const Point pixel{random.uniform(0, double(camera.size.width)), random.uniform(0, double(camera.size.height))};
      CHECK(apart(camera.project(camera.unproject(pixel).value_or(Ray{})), pixel) < 1e-5);
    }
  }
  CHECK(apart(barrel.resized({240, 320}).project({0.6, -0.4}), {539.299668846181 / 2, 91.46264507324156 / 2}) < 1e-9);
}

TEST_CASE("a pixel beyond the polynomial's fold has no ray") {
  // r (1 - 0.4 r^2) is at most 0.609.
  const Calibration folded{{480, 640}, 400, 400, 319.5, 239.5, {-0.4}};
  CHECK(folded.unproject({320 + 400 * 0.6, 240}));
  CHECK_FALSE(folded.unproject({320 + 400 * 0.62, 240}));
  const Rectifier rectifier(folded, 1e4);
  CHECK(rectifier.rectified_of(240, 320));
  CHECK_FALSE(rectifier.rectified_of(0, 0));
}

TEST_CASE("a rectified image is what an upright pinhole camera sees, and each pixel finds its place there") {
  for (Calibration camera : {barrel.resized({120, 160}), fisheye.resized({120, 160})}) {
    for (const double degrees : {0, 90, -25}) {
      INFO(degrees, " degrees");
      camera.roll_degrees = degrees;
      // Red and green encode the upright ray. A clockwise turn takes the image's right to its bottom.
      const double sine = std::sin(degrees * std::numbers::pi / 180);
      const double cosine = std::cos(degrees * std::numbers::pi / 180);
      Image image{120, 160};
      for (Index i = 0; i < Index{120} * 160; ++i) {
        const Index y = i / 160;
        const Ray ray = camera.unproject({double(i % 160) + 0.5, double(y) + 0.5}).value_or(Ray{});
        for (const double value : {cosine * ray.x - sine * ray.y, sine * ray.x + cosine * ray.y, 0.0})
          image.pixels.push_back(std::uint8_t(std::lround(128 + 80 * value)));
      }
      const Rectifier rectifier(camera, 2e4);
      const Image rectified = rectifier.rectify(image);
      Random random(2);
      for (int i = 0; i < 100; ++i) {
        const Index y = 4 + random.below(112);
        const Index x = 4 + random.below(152);
        const Point at = rectifier.rectified_of(y, x).value_or(Point{});
        const Ray ray = ray_through(rectifier.camera(), at);
        const Point expected{128 + 80 * ray.x, 128 + 80 * ray.y};
        const auto colour = [](const Image& of, Index row, Index column) {
          const std::uint8_t* pixel = &of.pixels[(row * of.width + column) * 3];
          return Point{double(pixel[0]), double(pixel[1])};
        };
        CHECK(apart(colour(image, y, x), expected) < 0.8);
        CHECK(apart(colour(rectified, Index(at.y), Index(at.x)), expected) < 2);
      }
    }
  }
}

TEST_CASE("a calibration that cannot be right is refused") {
  check_refused([] { Calibration{{480, 640}, 4.2, 4.2, 320, 240}.check(); }, {"millimetres"});
  check_refused([] { Calibration{{480, 640}, 900, 900, 960, 540}.check(); }, {"principal point", "outside"});
  // RealSense's two modes differ in aspect by 0.6%.
  CHECK(Calibration{{720, 1280}, 640, 640, 640, 360}.resized({480, 848}).fx == doctest::Approx(424));
  check_refused([] { barrel.resized({720, 1280}); }, {"1280x720", "640x480", "another shape"});
}

}  // namespace graphdepth::testing
