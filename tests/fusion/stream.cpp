#include "graphdepth/fusion/stream.hpp"

#include "fusion/scene.hpp"

namespace graphdepth::testing {

TEST_CASE("a stream damps a flickering scale, and does not lag a camera that moves") {
  for (const double speed : {0.0, 0.04}) {
    INFO(speed, " m a frame");
    DepthStream stream;
    for (int frame = 0; frame < 14; ++frame) {
      const PanelScene scene{.right = speed * frame / 2, .forward = speed * frame};
      const double flicker = frame == 0 ? 1 : frame % 2 == 0 ? 1.1 : 1 / 1.1;
      DepthMap map = scene.predicted(flicker, flicker);
      CHECK(stream.update(map, scene.image()).is_cut == (frame == 0));
      CHECK(scene.error_of(map) < 0.03);
    }
  }
}

TEST_CASE("something that crosses a fixed camera leaves no trail") {
  DepthStream stream;
  for (int frame = 0; frame < 10; ++frame) {
    const PanelScene scene{.panel_left = -0.8 + 0.1 * frame};
    DepthMap map = scene.predicted(1, 1);
    stream.update(map, scene.image());
    CHECK(scene.error_of(map) < 0.01);
  }
}

TEST_CASE("points keep correcting later frames, until a cut") {
  DepthStream stream;
  const std::array points{DepthPoint{20, 60, 4}, DepthPoint{105, 60, 2}};
  for (int frame = 0; frame < 10; ++frame) {
    const PanelScene scene{.right = 0.02 * frame};
    DepthMap map = scene.predicted(1.6, 1.4);
    stream.update(map, scene.image(), std::span(points).first(frame == 0 ? 2 : 0));
    CHECK(scene.error_of(map) < 0.06);
  }
  const PanelScene elsewhere{.panel_left = -0.9, .texture_seed = 0.77};
  DepthMap map = elsewhere.predicted(1, 1);
  CHECK(stream.update(map, elsewhere.image()).is_cut);
  CHECK(map.depth.values == elsewhere.predicted(1, 1).depth.values);
}

}  // namespace graphdepth::testing
