#pragma once

#include <algorithm>
#include <vector>

#include "graphdepth/models/depth_map.hpp"
#include "graphdepth/objects/scene.hpp"
#include "graphdepth/util/median.hpp"

namespace graphdepth {

/// For an object of any class: the median depth over the middle half of its box, each way, which is mostly the object.
inline ObjectDistance distance_in_box(const DepthMap& map, const Box& box) {
  const Size size{map.height(), map.width()};
  check_scene({{size}, {{"", box}}});
  const Box seen = box.clipped_to(size);
  const auto median = [&](const FloatImage& plane) {
    std::vector<double> values;
    for (auto y = Index(seen.top + seen.height() / 4); double(y) < seen.bottom - seen.height() / 4; ++y) {
      for (auto x = Index(seen.left + seen.width() / 4); double(x) < seen.right - seen.width() / 4; ++x) {
        values.push_back(plane(y, x));
      }
    }
    return float(detail::median_of(std::move(values)));
  };
  return {median(map.depth), median(map.uncertainty)};
}

}  // namespace graphdepth
