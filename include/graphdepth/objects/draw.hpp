#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "graphdepth/objects/scene.hpp"
#include "graphdepth/util/strings.hpp"
#include "graphdepth/viz/lettering.hpp"

namespace graphdepth {

namespace detail {

/// A place above or below `box` that is clear of the labels so far, since a half-covered number reads as another.
inline std::optional<Box> place_label(const Box& box, double width, double height, Size size,
                                      const std::vector<Box>& taken) {
  const double left = std::max(0.0, std::min(box.left, double(size.width) - width));
  for (const double top : {box.top - height, box.bottom, box.top - 2.1 * height, box.bottom + 1.1 * height, box.top}) {
    const Box place{left, top, left + width, top + height};
    const auto covers = [&](const Box& other) {
      return place.left < other.right && other.left < place.right && place.top < other.bottom &&
             other.top < place.bottom;
    };
    if (top >= 0 && place.bottom <= double(size.height) && std::ranges::none_of(taken, covers)) return place;
  }
  return std::nullopt;
}

}  // namespace detail

/// The image with each object's box and metres. Where a crowd leaves no room, the farther objects get no label.
inline Image draw_objects(Image image, std::span<const Detection> objects, std::span<const ObjectDistance> distances) {
  require(objects.size() == distances.size(), "draw_objects: got ", objects.size(), " objects and ", distances.size(),
          " distances");
  const Size size{image.height, image.width};
  const double letters = std::max(9.0, size.diagonal() / 90);
  const auto fill = [&](const Box& area, std::array<std::uint8_t, 3> colour) {
    const Box seen = area.clipped_to(size);
    if (!seen.has_area()) return;
    for (auto y = Index(seen.top); double(y) < seen.bottom; ++y) {
      for (auto x = Index(seen.left); double(x) < seen.right; ++x) {
        std::ranges::copy(colour, &image.pixels[(y * image.width + x) * 3]);
      }
    }
  };
  std::vector<std::pair<double, Box>> nearest_first;
  nearest_first.reserve(objects.size());
  for (std::size_t i = 0; i < objects.size(); ++i)
    nearest_first.emplace_back(distances[i].metres, objects[i].box.clipped_to(size));
  std::ranges::sort(nearest_first, {}, &std::pair<double, Box>::first);

  constexpr std::array<std::uint8_t, 3> yellow{255, 210, 40};
  const double line = letters / 8;
  for (const auto& [metres, box] : nearest_first) {
    const auto [left, top, right, bottom] = box;
    for (const Box& side : {Box{left, top, right, top + line}, Box{left, bottom - line, right, bottom},
                            Box{left, top, left + line, bottom}, Box{right - line, top, right, bottom}}) {
      fill(side, yellow);
    }
  }
  const detail::Pen pen(image, letters);
  std::vector<std::string> labels;
  std::vector<Box> places;
  for (const auto& [metres, box] : nearest_first) {
    const std::string label = decimal(metres, metres < 100 ? 1 : 0) + " m";
    const auto place = detail::place_label(box, pen.width_of(label) + letters / 2, 1.5 * letters, size, places);
    if (!place) continue;
    fill({box.left, std::min(box.top, place->bottom), box.left + line, std::max(box.bottom, place->top)}, yellow);
    labels.push_back(label);
    places.push_back(*place);
  }
  for (std::size_t i = 0; i < labels.size(); ++i) {
    fill(places[i], {22, 22, 22});
    pen.write(labels[i], places[i].left + letters / 4, places[i].top + 1.25 * letters);
  }
  return image;
}

}  // namespace graphdepth
