#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graphdepth/io/image.hpp"
#include "graphdepth/io/image_header.hpp"
#include "graphdepth/objects/readers/coco.hpp"
#include "graphdepth/objects/readers/csv.hpp"
#include "graphdepth/objects/readers/text.hpp"
#include "graphdepth/util/folder.hpp"

namespace graphdepth {

/// What the files of boxes may leave out. Each one that is given overrides them.
struct SceneOptions {
  std::filesystem::path split{};        ///< The names of the images to read, one to a line.
  std::filesystem::path photos{};       ///< An image, or the folder that holds them; else they lie by the boxes.
  std::filesystem::path names{};        ///< The classes of YOLO's numbers, or the data set of a list of COCO results.
  std::filesystem::path calibration{};  ///< KITTI's, for every image.
  std::optional<double> focal{};
  std::optional<Point> principal_point{};
  std::optional<Size> picture{};
};

namespace detail {

class SceneReader {
  using Path = std::filesystem::path;

 public:
  explicit SceneReader(const SceneOptions& options) : options_(options) {
    require(options.photos.empty() || exists(options.photos), "there is no image or folder ", options.photos);
    if (!options.split.empty()) {
      for_each_line(options.split, [&](std::string_view line, Index /*number*/) {
        if (!trimmed(line).empty()) split_.emplace_back(trimmed(line));
      });
      require(!split_.empty(), options.split, " names no image");
    }
  }

  std::vector<Scene> read(const Path& path) const {
    std::vector<Scene> scenes = is_directory(path)                     ? read_folder(path)
                                : lower_case_extension(path) == ".txt" ? read_labels(path.parent_path(), {path})
                                                                       : read_table(path);
    require(scenes.size() <= 1 || options_.photos.empty() || is_directory(options_.photos), path,
            " holds the boxes of ", scenes.size(), " images, so SceneOptions::photos must be their folder");
    guess_sizes(scenes);
    for (const Scene& scene : scenes) {
      if (!scene.objects.empty()) check_scene(scene);
    }
    return scenes;
  }

 private:
  std::vector<Scene> read_table(const Path& path) const {
    std::vector<Scene> scenes =
        lower_case_extension(path) == ".json" ? CocoFile::read(path, options_.names) : BoxTable::read(path);
    if (!split_.empty()) scenes = chosen(scenes, path);
    for (Scene& scene : scenes) complete(scene, path.parent_path());
    return scenes;
  }

  /// A split may leave out the extension.
  std::vector<Scene> chosen(const std::vector<Scene>& all, const Path& path) const {
    std::map<std::string, const Scene*> named;
    for (const Scene& scene : all) named[scene.name] = named[Path(scene.name).replace_extension()] = &scene;
    std::vector<Scene> scenes;
    for (const std::string& name : split_) {
      require(named.contains(name), options_.split, " names `", name, "`, which is not in ", path);
      scenes.push_back(*named.at(name));
    }
    return scenes;
  }

  std::vector<Scene> read_folder(Path folder) const {
    for (const char* inner : {"training", "label_2", "labels"}) {
      if (is_directory(folder / inner)) folder /= inner;
    }
    std::vector<Path> files;
    files.reserve(split_.size());
    for (const std::string& name : split_) files.push_back(folder / (name + ".txt"));
    if (split_.empty()) {
      files = files_under(folder);
      std::erase_if(files, [](const Path& file) { return file.extension() != ".txt" || file.stem() == "classes"; });
    }
    require(!files.empty(), folder, " holds no .txt files of KITTI's or YOLO's boxes");
    return read_labels(folder, files);
  }

  std::vector<Scene> read_labels(const Path& folder, const std::vector<Path>& files) const {
    const Path above = folder / "..";
    const Path names_file = options_.names.empty() ? folder / "classes.txt" : options_.names;
    const ClassNames names =
        !options_.names.empty() || exists(names_file) ? read_class_names(names_file) : ClassNames();
    const std::vector<std::string> drives = read_kitti_drives(above / "../mapping");
    std::vector<Scene> scenes;
    for (const Path& file : files) {
      Scene scene{.camera = {}, .name = file.lexically_proximate(folder.empty() ? "." : folder).replace_extension()};
      if (const Path own = above / "calib" / file.filename(); exists(own)) read_kitti_calibration(own, scene.camera);
      const Index frame = parse_number<Index>(scene.name).value_or(-1);
      if (frame >= 0 && frame < std::ssize(drives)) scene.recording = drives[frame];
      complete(scene, folder);
      scene.objects = read_label_file(file, names, scene.camera.picture);
      scenes.push_back(std::move(scene));
    }
    return scenes;
  }

  Path find_photo(const Scene& scene, const Path& folder) const {
    if (!options_.photos.empty() && !is_directory(options_.photos)) return options_.photos;
    const auto places = options_.photos.empty() ? std::vector{folder, folder / "../image_2", folder / "../images"}
                                                : std::vector{options_.photos};
    for (const Path& place : places) {
      for (const char* extension : {"", ".png", ".jpg", ".jpeg", ".PNG", ".JPG", ".JPEG"}) {
        Path photo = place / (scene.name + extension);
        std::error_code ignored;
        if (has_image_extension(photo) && is_regular_file(photo, ignored)) return photo;
      }
    }
    return {};
  }

  /// Adds what the image and the options say of the camera.
  void complete(Scene& scene, const Path& folder) const {
    Camera& camera = scene.camera;
    scene.image_path = find_photo(scene, folder);
    if (!scene.image_path.empty()) {
      const Camera seen = camera_of(scene.image_path);
      require(camera.picture == Size{} || camera.picture == seen.picture, scene.name,
              ": the boxes are for an image of ", camera.picture.width, "x", camera.picture.height, ", but ",
              scene.image_path, " is ", seen.picture.width, "x", seen.picture.height);
      camera.picture = seen.picture;
      if (!camera.focal) camera.focal = seen.focal;
    }
    if (!options_.calibration.empty()) read_kitti_calibration(options_.calibration, camera);
    if (options_.focal) camera.focal = options_.focal;
    if (options_.principal_point) camera.principal_point = options_.principal_point;
    camera.picture = options_.picture.value_or(camera.picture);
  }

  /// Only EXIF can turn an image or give its focal length, so one without it need not be decoded.
  static Camera camera_of(const Path& photo) {
    try {
      const MappedFile file = map_file(photo);
      const ImageHeader header = image_header(file.contents);
      if (header.exif.empty()) return {{header.height, header.width}};
    } catch (const Error& error) {
      fail_in_file(error, "cannot read ", photo);
    }
    const Image image = read_image(photo);
    return {{image.height, image.width}, image.exif_focal};
  }

  /// KITTI's labels come without their images' size. Among the scenes of one calibration, a side that several boxes
  /// stop at is the border; otherwise the principal point is taken for the centre.
  static void guess_sizes(std::vector<Scene>& scenes) {
    std::map<std::array<double, 3>, std::vector<Scene*>> of_camera;
    for (Scene& scene : scenes) {
      const Camera& camera = scene.camera;
      if (camera.picture != Size{} || !camera.principal_point) continue;
      of_camera[{camera.focal.value_or(0), camera.centre().x, camera.centre().y}].push_back(&scene);
    }
    for (const auto& [camera, alike] : of_camera) {
      const auto length = [&, &group = alike](double Box::* side, double centre) {
        std::multiset<double> ends;
        for (const Scene* scene : group) {
          for (const Detection& object : scene->objects) ends.insert(object.box.*side);
        }
        const double last = ends.empty() ? 0 : *ends.rbegin();
        return Index(std::clamp(ends.count(last) > 1 && last > centre ? last : std::max(last, 2 * centre), 1.0, 1e6));
      };
      const Size size{length(&Box::bottom, camera[2]), length(&Box::right, camera[1])};
      for (Scene* scene : alike) scene->camera.picture = size;
    }
  }

  const SceneOptions& options_;
  std::vector<std::string> split_;
};

}  // namespace detail

/// Reads a detector's boxes: a .txt file or a folder of KITTI's or YOLO's, a .json file of COCO's, or a CSV table.
inline std::vector<Scene> read_scenes(const std::filesystem::path& path, const SceneOptions& options = {}) {
  return detail::SceneReader(options).read(path);
}

}  // namespace graphdepth
