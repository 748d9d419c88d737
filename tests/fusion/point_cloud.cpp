#include "graphdepth/fusion/point_cloud.hpp"

#include "fusion/scene.hpp"

namespace graphdepth::testing {

TEST_CASE("a cloud leaves out the pixels of a blurred edge, and keeps both surfaces") {
  const PanelScene scene;
  DepthMap map = scene.predicted(1, 1);
  const FloatImage sharp = map.depth;
  for (Index y = 0; y < map.height(); ++y) {
    for (Index x = 1; x + 1 < map.width(); ++x) map.depth(y, x) = (sharp(y, x - 1) + sharp(y, x) + sharp(y, x + 1)) / 3;
  }
  const auto hanging = [](const PointCloud& cloud) {
    return std::ranges::count_if(cloud.vertices, [](const auto& point) { return point.z > 2.01 && point.z < 3.99; });
  };
  const PointCloud all = point_cloud(scene.image(), map, PanelScene::focal, {Axes::opencv, true});
  const PointCloud kept = point_cloud(scene.image(), map, PanelScene::focal, {Axes::opencv});
  CHECK(hanging(all) > 250);
  CHECK(hanging(kept) == 0);
  CHECK(std::ssize(kept.vertices) == std::ssize(all.vertices) - hanging(all));
}

TEST_CASE("a road at a grazing angle stays whole and flat, in either axes") {
  const Calibration camera{{120, 160}, 150, 140, 70, 1};
  DepthMap map{{120, 160}, {120, 160, std::vector<float>(120UZ * 160, 0.5)}};
  for (Index i = 0; i < Index{120} * 160; ++i) {
    const Index below_horizon = i / 160 - 1;
    map.depth.values.push_back(below_horizon > 0 ? float(1.5 * 140 / double(below_horizon)) : 0);
  }
  for (const auto& [axes, sign] : {std::pair{Axes::opencv, 1.0}, {Axes::opengl, -1.0}}) {
    const PointCloud cloud = point_cloud(PanelScene().image(), map, camera, {axes});
    CHECK(cloud.vertices.size() >= 110 * 160);
    CHECK(
        std::ranges::all_of(cloud.vertices, [&](const auto& point) { return std::abs(point.y - sign * 1.5) < 1e-4; }));
    const auto& last = cloud.vertices.back();
    CHECK(last.x / last.z == doctest::Approx(sign * (159 - 70) / 150));
    CHECK(last.uncertainty == 0.5);
  }
}

}  // namespace graphdepth::testing
