#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphdepth/tensor/tensor.hpp"
#include "graphdepth/vision/camera.hpp"

namespace graphdepth {

struct Detection {
  std::string label;
  Box box;
  std::optional<double> distance{};  ///< The truth, in metres along the camera's axis, for training and scoring.
  Index row = 0;                     ///< Its line or annotation in the file that it came from, for messages.
  std::optional<double> score{};     ///< The detector's confidence, if the file gives it.
};

/// What a detector found in one image.
struct Scene {
  Camera camera;
  std::vector<Detection> objects{};
  std::string name = "the image";
  std::string recording{};              ///< Cross-validation keeps the scenes of one recording together.
  std::filesystem::path image_path{};   ///< Empty if there is none.
  AnyTensor thumbnail{};                ///< From `object_thumbnail`, for the models that look at the image.
  std::vector<Index> empty_box_rows{};  ///< The `row` of each box with no area, which `read_scenes` left out.
  Index low_score_boxes = 0;            ///< How many it left out for their scores.
  std::vector<std::string> warnings{};  ///< About the image and its EXIF focal length.
};

struct ObjectDistance {
  double metres;       ///< Along the camera's axis.
  double uncertainty;  ///< The expected absolute error, in metres.
};

namespace detail {

/// A fraction of the image can pass 1 a little, where a detector does not clip its boxes.
inline constexpr double max_fraction = 1.5;

/// In pixels, such a box would cover little more than the top left one.
inline bool looks_like_fractions(const Box& box) {
  return std::max({box.left, box.top, box.right, box.bottom}) < max_fraction;
}

inline void check_box(const Box& box, Size image) {
  require(box.has_area(), "the box (", box, ") is empty or inverted");
  require(box.clipped_to(image).has_area(), "the box (", box, ") lies outside the image of ", image.width, "x",
          image.height);
  require(!looks_like_fractions(box), "the box (", box, ") looks like fractions of the image; give pixels");
}

inline void check_camera(const Camera& camera) {
  require(camera.picture.height > 0 && camera.picture.width > 0,
          "the image's size is unknown; give the image (SceneOptions::photos) or its size (SceneOptions::picture)");
  if (camera.focal) FocalLength(*camera.focal).pixels(camera.picture);
  const auto [x, y] = camera.centre();
  require(is_finite(x + y), "the principal point is not finite");
  require(!camera.principal_point || std::min(x, y) <= 0 || std::max(x, y) > 1, "the principal point (", x, ", ", y,
          ") looks like fractions of the image; give pixels");
}

}  // namespace detail

/// Refuses what no model can measure, and says which object it is.
inline void check_scene(const Scene& scene) {
  const Detection* checking = nullptr;
  try {
    detail::check_camera(scene.camera);
    for (const Detection& object : scene.objects) {
      checking = &object;
      detail::check_box(object.box, scene.camera.picture);
    }
  } catch (const Error& error) {
    const std::string place = checking == nullptr ? ""
                              : checking->row > 0 ? text(", row ", checking->row)
                                                  : text(", object ", checking - scene.objects.data());
    fail(error.code(), scene.name, place, ": ", error.what());
  }
}

}  // namespace graphdepth
