#pragma once

#include <string>
#include <string_view>

#include "graphdepth/objects/scene.hpp"
#include "graphdepth/util/strings.hpp"

/// What the readers of boxes share.
namespace graphdepth::detail {

inline double number_in(std::string_view word, std::string_view field) {
  const std::optional<double> number = parse_number<double>(word.starts_with('+') ? word.substr(1) : word);
  require(number.has_value(), "the ", field, " is `", word.substr(0, 40), "`, not a number such as 1234.5");
  return number.value_or(0);
}

inline Box with_area(const Box& box) {
  require(box.has_area(), "the box (", box, ") is empty or inverted");
  return box;
}

inline double positive(double number, std::string_view field) {
  require(number > 0, "the ", field, " must be positive, not ", number);
  return number;
}

inline Index whole_pixels(double number, std::string_view field) {
  require(number >= 1 && number <= 1e6 && number == std::floor(number), "the ", field,
          " must be a whole number of pixels, not ", number);
  return Index(number);
}

}  // namespace graphdepth::detail
