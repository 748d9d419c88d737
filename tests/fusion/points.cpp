#include "graphdepth/fusion/points.hpp"

#include "fusion/scene.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

std::vector<DepthPoint> random_points(const PanelScene& scene, Index count, std::uint64_t seed) {
  Random random(seed);
  std::vector<DepthPoint> points(count);
  for (DepthPoint& point : points) {
    const Index y = random.below(PanelScene::height);
    const Index x = random.below(PanelScene::width);
    point = {double(x), double(y), scene.depth(y, x)};
  }
  return points;
}

}  // namespace

TEST_CASE("a band's factors solve its system, and give its inverse") {
  Random random(3);
  for (const auto& [size, band] : {std::pair<Index, Index>{1, 0}, {6, 5}, {40, 1}, {41, 7}}) {
    detail::BandMatrix matrix(size, band);
    for (Index i = 0; i < size; ++i) {
      for (Index j = i; j < std::min(size, i + band + 1); ++j)
        matrix[j, i] = matrix[i, j] = random.uniform(-1, 1) + (i == j ? 2 * double(band + 1) : 0);
    }
    const detail::BandCholesky factors(matrix);
    const detail::BandMatrix inverse = factors.selected_inverse();
    for (Index column = 0; column < size; ++column) {
      std::vector<double> unit(size);
      unit[column] = 1;
      const std::vector<double> x = factors.solve(unit);
      for (Index i = 0; i < size; ++i) {
        double product = 0;
        for (Index j = std::max<Index>(0, i - band); j < std::min(size, i + band + 1); ++j)
          product += matrix[i, j] * x[j];
        CHECK(std::abs(product - unit[i]) < 1e-12);
        if (std::abs(i - column) <= band) CHECK(std::abs(inverse[i, column] - x[i]) < 1e-12);
      }
    }
  }
}

TEST_CASE("one point scales the map, and one on each surface corrects each") {
  const PanelScene scene;
  DepthMap map = scene.predicted(1.6, 1.6);
  CHECK(correct_with_points(map, scene.image(), std::array{DepthPoint{20, 60, 4}}).scale == doctest::Approx(1 / 1.6));
  CHECK(scene.error_of(map) < 1e-5);
  CHECK(map.uncertainty(60, 24) < map.uncertainty(5, 155));
  CHECK(map.uncertainty(5, 155) / 4 < map.uncertainty(60, 105) / 2);

  map = scene.predicted(1.3, 0.8);
  correct_with_points(map, scene.image(), std::array{DepthPoint{20, 60, 4}, DepthPoint{105, 60, 2}});
  CHECK(scene.error_of(map) < 0.06);
}

TEST_CASE("wrong points are outvoted, and invalid ones counted") {
  const PanelScene scene;
  for (const std::uint64_t seed : {1, 2, 3}) {
    std::vector<DepthPoint> points = random_points(scene, 200, seed);
    for (std::size_t i = 0; i < 10; ++i) points[i].depth *= i % 2 == 0 ? 2 : 0.5;
    points.append_range(
        std::array<DepthPoint, 5>{{{-1, 0, 4}, {0, 119.5, 4}, {0, 0, 0}, {0, 0, std::nan("")}, {1e300, 0, 4}}});
    DepthMap map = scene.predicted(1.2, 0.9);
    const PointReport report = correct_with_points(map, scene.image(), points);
    CHECK(report.invalid == 5);
    CHECK((report.outvoted >= 9 && report.outvoted <= 13));
    CHECK(scene.error_of(map) < 0.04);
  }
}

TEST_CASE("a row of points that agree makes only its neighbourhood certain") {
  const PanelScene scene;
  std::vector<DepthPoint> row(PanelScene::width);
  for (Index x = 0; x < PanelScene::width; ++x) row[x] = {double(x), 110, scene.depth(110, x)};
  DepthMap map = scene.predicted(1.2, 1.2);
  correct_with_points(map, scene.image(), row);
  CHECK(map.uncertainty(109, 20) / 4 < 0.02);
  CHECK(map.uncertainty(5, 20) / 4 > 0.04);
}

TEST_CASE("a point counts by its deviation") {
  const PanelScene scene;
  DepthMap map = scene.predicted(1, 1);
  correct_with_points(map, scene.image(), std::array{DepthPoint{20, 60, 4.4, 0.01}, DepthPoint{22, 60, 3.6, 2}});
  CHECK(map.depth(60, 22) == doctest::Approx(4.4).epsilon(0.01));
}

TEST_CASE("a depth camera's readings stay, and its hole is filled") {
  const PanelScene scene;
  FloatImage sensor = scene.predicted(1, 1).depth;
  for (Index i = 0; i < std::ssize(sensor.values); ++i)
    sensor.values[i] *= i % sensor.width < 30 ? 0 : 1 + 0.002F * float(i % 3);
  DepthMap map = scene.predicted(1.4, 0.7);
  correct_with_points(map, scene.image(), points_of(sensor, {sensor.height, sensor.width}));
  CHECK(map.depth(20, 50) == doctest::Approx(sensor(20, 50)).epsilon(1e-6));
  CHECK(scene.error_of(map) < 0.01);
}

TEST_CASE("millimetres are refused, and sky and a map with no valid point stay as they are") {
  const PanelScene scene;
  DepthMap map = scene.predicted(1, 1);
  map.uncertainty(0, 0) = infinity();
  const DepthMap before = map;
  const std::array millimetres{DepthPoint{20, 60, 4000}};
  check_refused([&] { correct_with_points(map, scene.image(), millimetres); }, {"1000 times", "metres"});
  CHECK(correct_with_points(map, scene.image(), std::array{DepthPoint{0, 0, 4}}).invalid == 1);
  CHECK((map.depth.values == before.depth.values && map.uncertainty.values == before.uncertainty.values));
  correct_with_points(map, scene.image(), millimetres, {.trust_unit = true});
  CHECK((map.depth(0, 0) == 4 && map.depth(1, 1) == doctest::Approx(4000)));
  check_refused([&] { correct_with_points(map, Image{1, 1, {0, 0, 0}}, millimetres); }, {"160x120", "1x1"});
  CHECK(points_of({480, 848, std::vector<float>(480UZ * 848, 1)}, {720, 1280}).size() == 480UZ * 848);
  check_refused([] { points_of({100, 100}, {120, 160}); }, {"same view"});
}

TEST_CASE("images of any shape are corrected") {
  for (const Size size : {Size{1, 1}, {1, 500}, {500, 2}, {3, 3}}) {
    const Index pixels = size.height * size.width;
    const FloatImage ones{size.height, size.width, std::vector<float>(pixels, 1)};
    DepthMap map{ones, ones};
    correct_with_points(map, Image{size.height, size.width, std::vector<std::uint8_t>(3 * pixels)},
                        std::array{DepthPoint{0, 0, 2}});
    CHECK(map.depth.values.back() == doctest::Approx(2));
  }
}

}  // namespace graphdepth::testing
