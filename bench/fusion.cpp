// Times points, a stream's frame and a cloud beside the prediction that they follow. Usage: bench_fusion WEIGHTS IMAGE

#include <graphdepth/fusion/point_cloud.hpp>
#include <graphdepth/fusion/stream.hpp>
#include <graphdepth/io/image.hpp>
#include <graphdepth/predictor.hpp>
#include <print>

#include "bench/seconds.hpp"

namespace gd = graphdepth;

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto predictor = gd::Predictor::load(arguments.at(0));
  const gd::Image image = gd::read_image(arguments.at(1));
  const gd::DepthMap predicted = predictor.predict(image);
  const auto median_seconds = [&](const auto& work) {
    std::vector<double> times(15);
    for (double& time : times) {
      gd::DepthMap map = predicted;
      time = gd::bench::seconds_of([&] { work(map); });
    }
    return gd::detail::median_of(times);
  };
  const double prediction = median_seconds([&](gd::DepthMap& map) { map = predictor.predict(image); });
  const auto report = [&](const std::string& name, double seconds) {
    std::println("{:<14}{:8.1f} ms {:5.0f}%", name, 1000 * seconds, 100 * seconds / prediction);
  };
  report("prediction", prediction);

  gd::Random random(1);
  for (const int count : {500, 20000}) {
    std::vector<gd::DepthPoint> points(count);
    for (gd::DepthPoint& point : points) {
      const gd::Index y = random.below(image.height);
      const gd::Index x = random.below(image.width);
      point = {double(x), double(y), predicted.depth(y, x) * random.uniform(0.9, 1.1)};
    }
    report(gd::text(count, " points"),
           median_seconds([&](gd::DepthMap& map) { correct_with_points(map, image, points); }));
  }
  gd::DepthStream stream;
  report("stream", median_seconds([&](gd::DepthMap& map) { stream.update(map, image); }));
  report("cloud", median_seconds([&](gd::DepthMap& map) { point_cloud(image, map, gd::FocalLength::from_fov(60)); }));
}
