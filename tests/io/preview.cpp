#include "graphdepth/viz/preview.hpp"

#include <doctest/doctest.h>

#include "graphdepth/core/random.hpp"

using namespace graphdepth;

TEST_CASE("a colour bar is logarithmic and ignores strays") {
  FloatImage depth{1, 300, std::vector<float>(300, 2)};
  std::fill_n(depth.values.begin(), 150, 8.0F);
  depth.values[0] = 900;
  depth.values[1] = 0;
  const ColourBar bar = ColourBar::spanning(depth, depth_palette);
  CHECK(bar.low == 2);
  CHECK(bar.high == 8);
  CHECK(bar.position_of(4) == doctest::Approx(0.5));
  CHECK(bar.colour_of(1) == depth_palette.front());
  CHECK(bar.colour_of(900) == depth_palette.back());
  CHECK(bar.colour_of(0) == Rgb{0, 0, 0});
  CHECK(ColourBar{1, 10}.ticks(0.25) == std::vector<double>{1, 2, 5, 10});
}

TEST_CASE("a painted map is within one level of each value's own colour") {
  Random random(6);
  FloatImage depth{1, 1000};
  for (Index i = 0; i < depth.width; ++i) depth.values.push_back(float(std::exp(random.uniform(-3, 6))));
  const ColourBar bar{0.3, 70};
  const Image painted = bar.paint(depth);
  for (Index i = 0; i < 3 * depth.width; ++i)
    CHECK(std::abs(painted.pixels[i] - bar.colour_of(depth.values[i / 3])[i % 3]) <= 1);
}

TEST_CASE("any colour bar gets ticks that lie on it and do not crowd") {
  Random random(5);
  for (int trial = 0; trial < 300; ++trial) {
    const double low = std::pow(10, random.uniform(-3, 3));
    const ColourBar bar{low, low * (1.02 + std::pow(10, random.uniform(-3, 3)))};
    const std::vector<double> ticks = bar.ticks(0.13);
    REQUIRE(ticks.size() >= 2);
    CHECK(ticks.front() >= bar.low);
    CHECK(ticks.back() <= bar.high);
    for (std::size_t i = 1; i < ticks.size(); ++i)
      CHECK(bar.position_of(ticks[i]) - bar.position_of(ticks[i - 1]) >= 0.13);
  }
}

TEST_CASE("a preview of any shape shows the image, both maps and lettering") {
  for (const auto& [height, width] : {std::pair<Index, Index>{1, 1}, {37, 124}, {64, 48}, {1, 5000}, {5000, 1}}) {
    const Image image{height, width, std::vector<std::uint8_t>(height * width * 3, 77)};
    const FloatImage flat{height, width, std::vector<float>(height * width, 3)};
    const Image preview = render_preview(image, {flat, flat});
    CHECK(std::max(preview.height, preview.width) < 2300);
    for (const Rgb& colour : {Rgb{77, 77, 77}, depth_palette.back(), uncertainty_palette.back(), Rgb{232, 232, 232}}) {
      CHECK(std::search(preview.pixels.begin(), preview.pixels.end(), colour.begin(), colour.end()) !=
            preview.pixels.end());
    }
  }
}
