#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "graphdepth/io/image.hpp"
#include "graphdepth/objects/readers/image_finder.hpp"
#include "graphdepth/objects/readers/kitti.hpp"

namespace graphdepth::detail {

/// Gives parsed scenes their images and cameras, and keeps the boxes that can be measured.
class SceneBuilder {
  using Path = std::filesystem::path;

 public:
  explicit SceneBuilder(const SceneOptions& options) : options_(options), images_(options.photos) {
    if (!options.calibration.empty()) calibration_ = read_kitti_calibration(options.calibration);
  }

  /// The scenes' names start at `folder`, which is absolute.
  std::vector<Scene> build(std::vector<ParsedScene> parsed_scenes, const Path& folder) {
    require(parsed_scenes.size() <= 1 || !images_.is_single(), "the boxes are of ", parsed_scenes.size(),
            " images, so SceneOptions::photos must be their folder");
    if (!options_.min_score) check_score_scale(parsed_scenes);
    std::vector<Scene> scenes;
    for (ParsedScene& parsed : parsed_scenes) {
      Scene& scene = parsed.scene;
      scene.low_score_boxes = Index(std::erase_if(scene.objects, [&](const Detection& object) {
        return object.score && *object.score < options_.min_score.value_or(SceneOptions::default_min_score);
      }));
      if (!try_item(options_, [&] { complete_camera(parsed, folder); }, scene.name)) continue;
      select_boxes(parsed);
      scenes.push_back(std::move(scene));
    }
    return scenes;
  }

 private:
  /// The default threshold is for probabilities. Percentages that all pass it need no other.
  static void check_score_scale(const std::vector<ParsedScene>& scenes) {
    double low = 100;
    double high = 0;
    for (const ParsedScene& parsed : scenes) {
      for (const Detection& object : parsed.scene.objects) {
        low = std::min(low, object.score.value_or(low));
        high = std::max(high, object.score.value_or(high));
      }
      require((low >= 0 && high <= 1) || low >= 100 * SceneOptions::default_min_score, ErrorCode::invalid_file,
              parsed.file, " has scores from ", low, " to ", high,
              ", which are not probabilities; give the lowest that counts as an object (SceneOptions::min_score)");
    }
  }

  void complete_camera(ParsedScene& parsed, const Path& folder) {
    Scene& scene = parsed.scene;
    Camera& camera = scene.camera;
    if (calibration_) camera = {camera.picture, calibration_->focal, calibration_->principal_point};
    const std::optional<Size> calibrated_size = kitti_image_size(camera);
    // A focal length and the boxes are in the pixels of one size, so no source may override another's.
    const auto adopt_size = [&](Size size, const std::string& source) {
      require(camera.picture == Size{} || camera.picture == size, "the boxes are for an image of ",
              camera.picture.width, "x", camera.picture.height, ", but ", source, " is ", size.width, "x", size.height);
      camera.picture = size;
    };
    if (options_.picture) adopt_size(*options_.picture, "SceneOptions::picture");
    scene.image_path = images_.find(parsed, folder);
    if (!scene.image_path.empty()) {
      const ImageInfo image = read_image_info(scene.image_path);
      adopt_size(image.size, scene.image_path);
      scene.warnings = image.warnings;
      if (!camera.focal && !options_.focal) {
        camera.focal = image.exif_focal;
        if (!image.focal_note.empty()) scene.warnings.push_back(image.focal_note);
      }
    }
    if (options_.principal_point) camera.principal_point = options_.principal_point;
    if (scene.objects.empty()) return;
    if (camera.picture == Size{})
      camera.picture = calibrated_size ? *calibrated_size : size_from_principal_point(parsed);
    if (options_.focal) {
      camera.focal = options_.focal->pixels(camera.picture);
    } else if (calibrated_size) {
      require(std::abs(camera.picture.diagonal() / calibrated_size->diagonal() - 1) < 0.03,
              "the calibration is KITTI's for images of ", calibrated_size->width, "x", calibrated_size->height,
              ", not ", camera.picture.width, "x", camera.picture.height, "; give the resized image's own calibration");
    }
    check_camera(camera);
  }

  /// The size matters for the boxes that the border cuts, so an estimate serves while all are well inside it.
  static Size size_from_principal_point(const ParsedScene& parsed) {
    const Point centre = parsed.scene.camera.principal_point.value_or(Point{});
    const bool is_enough = !parsed.in_fractions && std::ranges::all_of(parsed.scene.objects, [&](const Detection& it) {
      return it.box.right < 1.8 * centre.x && it.box.bottom < 1.8 * centre.y;
    });
    return is_enough && centre.x > 0 && centre.y > 0
               ? Size{Index(std::min(2 * centre.y, 1e6)), Index(std::min(2 * centre.x, 1e6))}
               : Size{};
  }

  void select_boxes(ParsedScene& parsed) const {
    Scene& scene = parsed.scene;
    const Size size = scene.camera.picture;
    for (Detection& object : std::exchange(scene.objects, {})) {
      Box& box = object.box;
      if (parsed.in_fractions) {
        const auto width = double(size.width);
        const auto height = double(size.height);
        box = {box.left * width, box.top * height, box.right * width, box.bottom * height};
      }
      if (std::min(box.width(), box.height()) == 0) {
        scene.empty_box_rows.push_back(object.row);
      } else if (try_item(
                     options_, [&] { check_box(box, size); }, parsed.file, ", ", parsed.row_noun, " ", object.row)) {
        scene.objects.push_back(std::move(object));
      }
    }
  }

  const SceneOptions& options_;
  ImageFinder images_;
  std::optional<Camera> calibration_;
};

}  // namespace graphdepth::detail
