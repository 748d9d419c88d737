#pragma once

#include "graphdepth/core/error.hpp"
#include "io/fixtures.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {

/// Writes `<name>_rgb.png` and `<name>_depth.png`, 48 by 64, and returns their line of a list. The image is a ramp
/// that is brighter where the scene is nearer, so there is something to learn. Depth is `scale` to 3 * `scale`.
inline std::string write_frame(const Scratch& scratch, Index name, int scale = 1000) {
  constexpr Index height = 48, width = 64;
  Random random(name);
  const double down = random.uniform();
  const bool reversed = random.below(2) == 1;
  std::vector<int> colours;
  std::vector<int> depths;
  for (Index i = 0; i < height * width; ++i) {
    const Index y = i / width;
    const double ramp = down * double(y) / height + (1 - down) * double(i % width) / width;
    const double far = reversed ? 1 - ramp : ramp;
    colours.insert(colours.end(), {int(220 - 200 * far), int(20 + 200 * far), int(random.below(100))});
    depths.push_back(int(scale * (1 + 2 * far)));
  }
  scratch.write(text(name, "_rgb.png"), png_file(height, width, rgb, 8, colours));
  scratch.write(text(name, "_depth.png"), png_file(height, width, grey, 16, depths));
  return text(name, "_rgb.png ", name, "_depth.png\n");
}

/// Returns the path of their list.
inline std::filesystem::path write_frames(const Scratch& scratch, Index count, int scale = 1000) {
  std::string list;
  for (Index i = 0; i < count; ++i) list += write_frame(scratch, i, scale);
  return scratch.write("list.txt", list);
}

}  // namespace graphdepth::testing
