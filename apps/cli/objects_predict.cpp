#include <graphdepth/io/png_writer.hpp>
#include <set>

#include "inputs.hpp"
#include "object_inputs.hpp"

namespace graphdepth::cli {
namespace {

/// A scene's image, decoded only if something looks at it, and then once.
class LazyImage {
 public:
  explicit LazyImage(std::filesystem::path path) : path_(std::move(path)) {}

  const Image& image() { return image_ ? *image_ : image_.emplace(read_image(path_)); }

 private:
  std::filesystem::path path_;
  std::optional<Image> image_;
};

/// Measures scenes with the model of boxes, a depth model, or both.
class DistanceEstimator {
 public:
  DistanceEstimator(const ObjectArguments& arguments, const Compute& compute) {
    if (!arguments.all_from_depth) boxes.emplace(open_object_model(arguments.weights, compute.device));
    if (!arguments.depth_weights.empty()) depth.emplace(load_predictor(arguments.depth_weights, compute));
  }

  const char* source_of(const Detection& object) const {
    return boxes && boxes->knows(object.label) ? "box" : depth ? "depth map" : "box of unknown class";
  }

  std::vector<ObjectDistance> measure(Scene scene, LazyImage& photo) const {
    if (boxes && boxes->config().uses_images() && !scene.image_path.empty())
      scene.thumbnail = object_thumbnail(photo.image());
    std::vector<ObjectDistance> distances(scene.objects.size());
    if (boxes) distances = boxes->predict(scene);
    std::optional<DepthMap> map;
    for (std::size_t i = 0; i < distances.size(); ++i) {
      if (!depth || (boxes && boxes->knows(scene.objects[i].label))) continue;
      require(!scene.image_path.empty(), scene.name, ": a depth map needs the image (--photos)");
      if (!map) {
        map = depth->predict(photo.image(), {depth->lens().takes_focal() ? scene.camera.focal : std::nullopt});
        require(Size{map->height(), map->width()} == scene.camera.picture, scene.image_path,
                " is not of --picture-size");
      }
      distances[i] = distance_in_box(*map, scene.objects[i].box);
    }
    return distances;
  }

  std::optional<ObjectModel> boxes;
  std::optional<Predictor> depth;
};

std::string csv_field(const Json& value) {
  if (!value.is_string()) return significant(value.get<double>(), 7);
  const auto words = value.get<std::string>();
  // A spreadsheet would run these as formulas.
  std::string escaped = words.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : words) escaped.append(letter == '"' ? 2 : 1, letter);
  return escaped.find_first_of(",;\t\"\r\n") == std::string::npos ? escaped : text('"', escaped, '"');
}

}  // namespace

Report predict_objects(const ObjectArguments& arguments, const Compute& compute) {
  const DistanceEstimator estimator(arguments, compute);
  const std::vector<Scene> scenes = read_scenes(arguments.data, arguments.scenes);
  if (estimator.boxes && !estimator.depth) note_unknown_classes(*estimator.boxes, scenes);
  const auto writes = [&](const char* format) {
    return !arguments.out.empty() && std::ranges::count(arguments.formats, format) > 0;
  };
  for (const char* format : {"csv", "json"}) {
    const std::filesystem::path result = arguments.out / text("distances.", format);
    require(!writes(format) || !exists(result) || !equivalent(result, arguments.data), "the results would replace ",
            arguments.data, "; choose another folder (--out)");
  }
  if (!arguments.out.empty()) make_folder(arguments.out);

  Json rows = Json::array();
  std::string table = "image,class,left,top,right,bottom,metres,uncertainty,source\n";
  std::set<std::string> previews;
  for (const Scene& scene : scenes) {
    LazyImage photo(scene.image_path);
    const std::vector<ObjectDistance> distances = estimator.measure(scene, photo);
    for (std::size_t i = 0; i < distances.size(); ++i) {
      const Detection& object = scene.objects[i];
      rows.push_back({{"image", scene.name},
                      {"class", object.label},
                      {"left", object.box.left},
                      {"top", object.box.top},
                      {"right", object.box.right},
                      {"bottom", object.box.bottom},
                      {"metres", distances[i].metres},
                      {"uncertainty", distances[i].uncertainty},
                      {"source", estimator.source_of(object)}});
      for (const Json& value : rows.back()) table += csv_field(value) + ",";
      table.back() = '\n';
    }
    if (!writes("preview") || scene.image_path.empty()) continue;
    std::string name = scene.image_path.stem();
    for (Index copy = 2; !previews.insert(name).second; ++copy) name = text(scene.image_path.stem(), "-", copy);
    write_png(arguments.out / (name + ".objects.png"), draw_objects(photo.image(), scene.objects, distances));
  }
  if (writes("preview") && previews.size() < scenes.size()) {
    note("No image to draw on (--photos) for ", counted(std::ssize(scenes) - std::ssize(previews), "picture"));
  }
  if (writes("csv")) write_file(arguments.out / "distances.csv", table);
  if (writes("json"))
    write_file(arguments.out / "distances.json", rows.dump(1, ' ', false, Json::error_handler_t::replace));
  return {{{"pictures", scenes.size()}, {"objects", rows}}, table};
}

}  // namespace graphdepth::cli
