#include <doctest/doctest.h>

#include <graphdepth/fusion/altitude.hpp>
#include <graphdepth/io/image.hpp>

#include "io/fixtures.hpp"

namespace graphdepth::testing {

TEST_CASE("A drone's recorded height gives level ground its metres") {
  const std::string xmp =
      R"(<rdf:Description drone-dji:RelativeAltitude="+50.00" drone-dji:GimbalPitchDegree="-30.0"/>)";
  const std::string file =
      png_file(1, 1, grey, 8, {1}, chunk("iTXt", "XML:com.adobe.xmp" + std::string(5, '\0') + xmp));
  const Flight flight = decode_image(std::as_bytes(std::span(file))).flight.value_or(Flight{});

  // Each row's ray meets the ground at a range of 50 m over the sine of its depression. The map is 20 times too near.
  DepthMap map{{41, 30}, {41, 30, std::vector<float>(41UZ * 30, 0.1F)}, 60};
  for (int y = 0; y < 41; ++y) {
    const double off_axis = std::atan((y - 20) / 60.0);
    map.depth.values.resize(map.depth.values.size() + 30,
                            float(50 / std::sin(std::numbers::pi / 6 + off_axis) * std::cos(off_axis) / 20));
  }
  map.uncertainty(0, 0) = infinity();
  const float sky = map.depth(0, 0);
  CHECK_FALSE(correct_with_altitude(map, {50, 0}));
  CHECK_FALSE(correct_with_altitude(map, {-2, -90}));
  CHECK(correct_with_altitude(map, flight).value_or(0) == doctest::Approx(20));
  CHECK(map.depth(20, 15) == doctest::Approx(100));
  CHECK((map.uncertainty(20, 15) > 15 && map.uncertainty(20, 15) < 20));
  CHECK((map.depth(0, 0) == sky && !map.shows_surface(0, 0)));
}

}  // namespace graphdepth::testing
