#pragma once

#include <algorithm>
#include <vector>

#include "graphdepth/models/depth_map.hpp"
#include "graphdepth/objects/scene.hpp"

namespace graphdepth {

/// For an object of any class: the median depth over the middle half of its box, each way, which is mostly the object.
inline ObjectDistance distance_in_box(const DepthMap& map, const Box& box) {
  const Size size{map.height(), map.width()};
  check_scene({{size}, {{"", box}}});
  const Box seen = box.clipped_to(size);
  const auto median = [&](const FloatImage& plane) {
    std::vector<float> values;
    for (auto y = Index(seen.top + seen.height() / 4); double(y) < seen.bottom - seen.height() / 4; ++y) {
      for (auto x = Index(seen.left + seen.width() / 4); double(x) < seen.right - seen.width() / 4; ++x) {
        values.push_back(plane(y, x));
      }
    }
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
  };
  return {median(map.depth), median(map.uncertainty)};
}

}  // namespace graphdepth
