#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphdepth/models/lens.hpp"
#include "graphdepth/tensor/tensor.hpp"

namespace graphdepth {

/// In pixels from the picture's top left corner.
struct Box {
  double left = 0, top = 0, right = 0, bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  bool has_area() const { return is_finite(width() + height()) && width() > 0 && height() > 0; }

  Box clipped_to(Size picture) const {
    return {std::max(left, 0.0), std::max(top, 0.0), std::min(right, double(picture.width)),
            std::min(bottom, double(picture.height))};
  }

  friend std::string to_string(const Box& box) {
    return text("left ", box.left, ", top ", box.top, ", right ", box.right, ", bottom ", box.bottom);
  }
};

struct Detection {
  std::string label;
  Box box;
  std::optional<double> distance{};  ///< The truth, in metres along the camera's axis, for training and scoring.
  Index row = 0;                     ///< Its line or annotation in the file that it came from, for messages.
};

struct Position {
  double x = 0, y = 0;
};

struct Camera {
  Size picture;
  std::optional<double> focal{};              ///< In pixels.
  std::optional<Position> principal_point{};  ///< The picture's centre, unless given.

  Position centre() const {
    return principal_point.value_or(Position{double(picture.width) / 2, double(picture.height) / 2});
  }

  /// Whether the left, top, right and bottom of the picture may have cut a box short.
  std::array<bool, 4> cuts(const Box& box) const {
    const double margin = 0.5 + 0.002 * double(std::max(picture.height, picture.width));
    const double right = double(picture.width) - margin;
    const double bottom = double(picture.height) - margin;
    return {box.left < margin, box.top < margin, right < box.right, bottom < box.bottom};
  }
  bool shows_whole(const Box& box) const { return cuts(box) == std::array<bool, 4>{}; }
};

/// What a detector found in one picture.
struct Scene {
  Camera camera;
  std::vector<Detection> objects{};
  std::string name = "the picture";
  std::string recording{};        ///< Cross-validation keeps the scenes of one recording together.
  std::filesystem::path photo{};  ///< Empty if there is none.
  AnyTensor thumbnail{};          ///< From `object_thumbnail`, for the models that look at the picture.
};

struct ObjectDistance {
  double metres;       ///< Along the camera's axis.
  double uncertainty;  ///< The expected absolute error, in metres.
};

/// Refuses what no model can measure, and says which object it is.
inline void check_scene(const Scene& scene) {
  const auto& [picture, focal, principal_point] = scene.camera;
  require(picture.height > 0 && picture.width > 0, scene.name,
          ": the picture's size is unknown; give the photo (--photos) or its size (--picture-size)");
  require(is_finite(focal.value_or(1)) && focal.value_or(1) > 0, scene.name,
          ": a focal length must be a positive number of pixels, not ", focal.value_or(1));
  require(is_finite(scene.camera.centre().x + scene.camera.centre().y), scene.name,
          ": the principal point is not finite");
  for (const Detection& object : scene.objects) {
    if (object.box.has_area() && object.box.clipped_to(picture).has_area()) continue;
    fail(scene.name, object.row > 0 ? text(", row ", object.row) : text(", object ", &object - scene.objects.data()),
         ": the box (", object.box, ") ",
         object.box.has_area() ? text("lies outside the picture of ", picture.width, "x", picture.height)
                               : "is empty or inverted");
  }
}

}  // namespace graphdepth
