// A robot's loop: each frame is steadied by the last, corrected by a range sensor, and searched for the nearest
// obstacle.
//   robot_loop weights/depth.safetensors FOCAL_IN_PIXELS METRES_AT_THE_CENTRE frames/*.jpg

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <graphdepth/fusion/point_cloud.hpp>
#include <graphdepth/fusion/stream.hpp>
#include <graphdepth/io/image.hpp>
#include <graphdepth/predictor.hpp>
#include <print>

namespace gd = graphdepth;

int main(int argc, char** argv) try {
  gd::require(argc >= 5, "usage: ", argv[0], " WEIGHTS FOCAL METRES IMAGE...");
  const auto predictor = gd::Predictor::load(argv[1], {.device = gd::cpu_int8_device()});
  const double focal = std::strtod(argv[2], nullptr);
  gd::DepthStream stream;
  for (int i = 4; i < argc; ++i) {
    const gd::Image frame = gd::read_image(argv[i]);
    std::vector<gd::DepthPoint> readings;  // Here the sensor reads only once.
    if (i == 4) readings.push_back({double(frame.width) / 2, double(frame.height) / 2, std::strtod(argv[3], nullptr)});

    gd::DepthMap map = predictor.predict(frame, {.focal = focal});
    stream.update(map, frame, readings);

    float clearance = gd::infinity();
    for (const auto& point : gd::point_cloud(frame, map, focal, {.axes = gd::Axes::opencv}).vertices) {
      if (std::abs(point.x) < 0.3 && std::abs(point.y) < 0.3)
        clearance = std::min(clearance, point.z - 2 * point.uncertainty);
    }
    std::println("{}: clear for {:.2f} m", argv[i], clearance);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
