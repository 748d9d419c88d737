#include "graphdepth/train/metrics.hpp"

#include <doctest/doctest.h>

#include <limits>

using namespace graphdepth;
using doctest::Approx;

TEST_CASE("the metrics equal NumPy's computation of the published formulas") {
  const DepthMetrics metrics =
      score_depth({2, 3, {1.1F, 1.5, 7, 20, 3, 3}}, {2, 3, {1, 2, 4, 8, 0, 12}}, Protocol::full(10));
  const std::array expected = {0.25,         0.75,         1.0,          0.337500006,   0.7212500012,
                               1.8207141459, 0.3371972286, 0.1265698732, 30.3178389418, 1.400000006};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::string name = DepthMetrics::fields()[i].name;
    CAPTURE(name);
    CHECK(metrics.*DepthMetrics::fields()[i].value == Approx(expected[i]).epsilon(1e-9));
  }
}

TEST_CASE("the NYU protocol scores rows 45 to 470 and columns 41 to 600") {
  const Plane truth{480, 640, std::vector<float>(std::size_t{480} * 640, 2)};
  const auto counts = [&](Index y, Index x) {
    Plane predicted = truth;
    predicted(y, x) = 4;
    return std::lround(score_depth(predicted, truth, Protocol::nyu()).abs_rel * 426 * 560);
  };
  CHECK(counts(45, 41) + counts(470, 600) == 2);
  CHECK(counts(44, 41) + counts(45, 40) + counts(471, 600) + counts(470, 601) == 0);
}

TEST_CASE("images weigh equally, and one with no truth is left out") {
  const Protocol protocol = Protocol::full(10);
  DepthMetrics mean;
  mean.merge(score_depth({1, 1, {1}}, {1, 1, {0}}, protocol));
  mean.merge(score_depth({1, 1, {3}}, {1, 1, {2}}, protocol));
  mean.merge(score_depth({1, 3, {5, 5, 5}}, {1, 3, {2, 2, 2}}, protocol));
  CHECK(mean.images == 2);
  CHECK(mean.rmse == Approx(2));
}

TEST_CASE("a prediction is brought to the truth's size, and NaN counts as the nearest depth") {
  CHECK(score_depth({2, 2, {1, 2, 3, 6}}, {1, 1, {3}}, Protocol::full(10)).mae == 0);
  CHECK(score_depth({1, 1, {std::numeric_limits<float>::quiet_NaN()}}, {1, 1, {2}}, Protocol::full(10)).mae ==
        Approx(1.999));
}
