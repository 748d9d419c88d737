#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>

#include "graphdepth/vision/geometry.hpp"

namespace graphdepth {

/// A focal length in one of three units. A plain number is pixels; the other two hold for an image of any size.
class FocalLength {
 public:
  /// The widest rectilinear lenses see 135 degrees across the diagonal. Millimetres taken for pixels give far more.
  static constexpr double max_diagonal_degrees = 140;
  /// In image diagonals. It is 4,300 mm on 35 mm film.
  static constexpr double max_diagonals = 100;
  static constexpr double film_diagonal = 43.266615305567875;  ///< Of 36 by 24 mm.

  constexpr FocalLength(double pixels) : FocalLength(pixels, Unit::pixels) {}
  /// The lens that shows the same diagonal field of view on 35 mm film.
  static constexpr FocalLength from_35mm(double millimetres) { return {millimetres, Unit::equivalent_millimetres}; }
  /// The field of view across the upright image's width.
  static constexpr FocalLength from_fov(double degrees) { return {degrees, Unit::degrees}; }

  /// In pixels of an image of this size. Every focal length passes through here: one that no lens has is refused.
  [[gnu::noinline]] double pixels(Size image) const {
    check();
    const double focal = unit_ == Unit::pixels    ? value_
                         : unit_ == Unit::degrees ? double(image.width) / 2 / std::tan(value_ / 2 * degree)
                                                  : value_ * image.diagonal() / film_diagonal;
    if (is_possible(focal, image)) return focal;
    const char* advice =
        focal > image.diagonal() ? "; no lens is so long"
        : unit_ == Unit::pixels  ? ", so it looks like millimetres; give pixels (millimetres times the image's width "
                                   "over the sensor's), a 35 mm equivalent (FocalLength::from_35mm) or a field of "
                                   "view (FocalLength::from_fov)"
        : unit_ == Unit::degrees ? "; undistort a fisheye image to a narrower pinhole view first"
                                 : "; give the 35 mm equivalent, not the length that is written on the lens";
    const double degrees = 2 * std::atan(image.diagonal() / 2 / focal) / degree;
    fail(*this, " gives an image of ", image.width, "x", image.height, " a diagonal view of ",
         degrees > 10 ? std::round(degrees) : degrees, " degrees", advice);
  }

  /// The part of the check that needs no image, for refusing an option before any work.
  void check() const {
    require(is_finite(value_) && value_ > 0, *this, " is not a positive number");
    if (unit_ != Unit::degrees) return;
    require(value_ > std::numbers::pi, *this, " looks like radians; give degrees");
    require(value_ < 180, *this, " is not a pinhole view; undistort the image to a narrower one first");
  }

  /// Whether `pixels` would accept this many pixels.
  static bool is_possible(double pixels, Size image) {
    // A crop keeps its focal length, so a tiny image's size says nothing about the longest lens.
    return pixels >= image.diagonal() / 2 / std::tan(max_diagonal_degrees / 2 * degree) &&
           pixels <= max_diagonals * std::max(image.diagonal(), 100.0);
  }

  bool operator==(const FocalLength&) const = default;

  friend std::string to_string(const FocalLength& focal) {
    if (focal.unit_ == Unit::degrees) return text("a field of view of ", focal.value_, " degrees");
    return text("a focal length of ", focal.value_, focal.unit_ == Unit::pixels ? " px" : " mm on 35 mm film");
  }

 private:
  enum class Unit : std::uint8_t { pixels, equivalent_millimetres, degrees };
  static constexpr double degree = std::numbers::pi / 180;

  constexpr FocalLength(double value, Unit unit) : value_(value), unit_(unit) {}

  double value_;
  Unit unit_;
};

/// A pinhole camera, in the pixels of one image.
struct Camera {
  Size picture;
  std::optional<double> focal{};           ///< In pixels.
  std::optional<Point> principal_point{};  ///< The image's centre, unless given.
  double aspect_ratio = 1;                 ///< fy over fx, where `focal` is fx. Only a stretched image has another.

  Point centre() const {
    return principal_point.value_or(Point{double(picture.width) / 2, double(picture.height) / 2});
  }

  /// Whether the left, top, right and bottom of the image may have cut a box short.
  std::array<bool, 4> cuts(const Box& box) const {
    const double margin = 0.5 + 0.002 * double(std::max(picture.height, picture.width));
    const double right = double(picture.width) - margin;
    const double bottom = double(picture.height) - margin;
    return {box.left < margin, box.top < margin, right < box.right, bottom < box.bottom};
  }
  bool shows_whole(const Box& box) const { return cuts(box) == std::array<bool, 4>{}; }
};

}  // namespace graphdepth
