#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphdepth/models/lens.hpp"
#include "graphdepth/tensor/tensor.hpp"
#include "graphdepth/vision/camera.hpp"

namespace graphdepth {

struct Detection {
  std::string label;
  Box box;
  std::optional<double> distance{};  ///< The truth, in metres along the camera's axis, for training and scoring.
  Index row = 0;                     ///< Its line or annotation in the file that it came from, for messages.
};

/// What a detector found in one image.
struct Scene {
  Camera camera;
  std::vector<Detection> objects{};
  std::string name = "the image";
  std::string recording{};             ///< Cross-validation keeps the scenes of one recording together.
  std::filesystem::path image_path{};  ///< Empty if there is none.
  AnyTensor thumbnail{};               ///< From `object_thumbnail`, for the models that look at the image.
};

struct ObjectDistance {
  double metres;       ///< Along the camera's axis.
  double uncertainty;  ///< The expected absolute error, in metres.
};

/// Refuses what no model can measure, and says which object it is.
inline void check_scene(const Scene& scene) {
  const auto& [picture, focal, principal_point] = scene.camera;
  require(picture.height > 0 && picture.width > 0, scene.name,
          ": the image's size is unknown; give the image (SceneOptions::photos) or its size (SceneOptions::picture)");
  require(is_finite(focal.value_or(1)) && focal.value_or(1) > 0, scene.name,
          ": a focal length must be a positive number of pixels, not ", focal.value_or(1));
  require(is_finite(scene.camera.centre().x + scene.camera.centre().y), scene.name,
          ": the principal point is not finite");
  for (const Detection& object : scene.objects) {
    if (object.box.has_area() && object.box.clipped_to(picture).has_area()) continue;
    fail(scene.name, object.row > 0 ? text(", row ", object.row) : text(", object ", &object - scene.objects.data()),
         ": the box (", object.box, ") ",
         object.box.has_area() ? text("lies outside the image of ", picture.width, "x", picture.height)
                               : "is empty or inverted");
  }
}

}  // namespace graphdepth
