#include "graphdepth/eval/metrics.hpp"

#include <doctest/doctest.h>

#include <limits>

#include "graphdepth/eval/calibrate.hpp"

using namespace graphdepth;
using doctest::Approx;

TEST_CASE("the metrics equal NumPy's computation of the published formulas in expected.py") {
  FloatImage truth{75, 124};
  FloatImage predicted = truth;
  FloatImage uncertainty = truth;
  Stereo stereo{389, 5};
  for (Index i = 0; i < truth.height * truth.width; ++i) {
    const auto wave = [&](double pace) { return std::sin(pace * double(i)); };
    truth.values.push_back(float(42 + 44 * wave(0.37)));
    predicted.values.push_back(float((42 + 44 * wave(0.37)) * (1 + 0.6 * wave(1.1))));
    uncertainty.values.push_back(float(8 + 7 * wave(2.2)));
    stereo.non_occluded.push_back(wave(0.05) > 0);
  }
  const auto check = [&](const std::string& protocol, const std::array<double, 15>& expected) {
    const auto scores = score_depth(predicted, truth, Protocol::named(protocol, 1), uncertainty, stereo).scores();
    REQUIRE(scores.size() == expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CHECK_MESSAGE(scores[i].second == Approx(expected[i]).epsilon(1e-9), protocol, " ", std::string(scores[i].first));
    }
  };
  check("eth3d", {0.329043579994, 0.633372331091, 0.80476747587, 0.34395834245, 5.21042143648, 16.1617505636,
                  0.473220871191, 0.16909553923, 45.4231219414, 11.8692923342, 0.706054401872, 0.705266220541,
                  0.68051524055, 0.367797601638, 0.672418835917});
  check("kitti", {0.329395973154, 0.630872483221, 0.803758389262, 0.344374134605, 5.22472766806, 16.2086866301,
                  0.474083150271, 0.169463418418, 45.4788472741, 11.8890524869, 0.706577181208, 0.705915813424,
                  0.690278877085, 0.371275167785, 0.672751677852});
  check("kitti-eigen", {0.331812080537, 0.635704697987, 0.805369127517, 0.341589246177, 5.10076720382, 15.9228886912,
                        0.471632671383, 0.168136510412, 45.2516858505, 11.6938471891, 0.697718120805, 0.696398891967,
                        0.692825236373, 0.375302013423, 0.67677852349});
  CHECK(score_depth(predicted, truth, Protocol::full(80)).scores().size() == 10);
}

TEST_CASE("the NYU protocol scores rows 45 to 470 and columns 41 to 600") {
  const FloatImage truth{480, 640, std::vector<float>(std::size_t{480} * 640, 2)};
  const auto counts = [&](Index y, Index x) {
    FloatImage predicted = truth;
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

TEST_CASE("The uncertainty widens for the worst source, but not past 95% of all") {
  const auto factor_with = [](int ordinary, double worst) {
    std::vector<graphdepth::detail::WeightedValues> by_source(ordinary + 1);
    for (int source = 0; source <= ordinary; ++source) {
      for (int i = 1; i <= 1000; ++i) by_source[source].emplace_back((source == 0 ? worst : 1) * i / 1000, 1e-3);
    }
    return graphdepth::detail::factor_for_coverage(by_source) * std::numbers::ln10;
  };
  // Each source's ratios are uniform, from 0 to 1 or to `worst`.
  CHECK(factor_with(2, 1) == doctest::Approx(0.9).epsilon(0.002));
  CHECK(factor_with(2, 1.3) == doctest::Approx(0.8 * 1.3).epsilon(0.002));
  CHECK(factor_with(9, 100) == doctest::Approx(50).epsilon(0.005));
}
