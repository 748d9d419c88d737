#include <graphdepth/io/png_writer.hpp>
#include <graphdepth/util/output_folder.hpp>
#include <memory>
#include <ranges>
#include <set>

#include "flag_names.hpp"
#include "inputs.hpp"
#include "object_inputs.hpp"

namespace graphdepth::cli {
namespace {

/// A scene's image, decoded only if something looks at it, and then once.
class LazyImage {
 public:
  explicit LazyImage(std::filesystem::path path) : path_(std::move(path)) {}

  const Image& get() { return image_ ? *image_ : image_.emplace(read_image(path_)); }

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

  std::vector<ObjectDistance> measure(Scene scene, LazyImage& image) const {
    if (boxes && boxes->config().uses_images() && !scene.image_path.empty())
      scene.thumbnail = object_thumbnail(image.get());
    std::vector<ObjectDistance> distances(scene.objects.size());
    if (boxes) distances = boxes->predict(scene);
    std::optional<DepthMap> map;
    for (std::size_t i = 0; i < distances.size(); ++i) {
      if (!depth || (boxes && boxes->knows(scene.objects[i].label))) continue;
      require(!scene.image_path.empty(), scene.name, ": a depth map needs the image (--photos)");
      if (!map) map = depth->predict(image.get(), {depth->lens().takes_focal() ? scene.camera.focal : std::nullopt});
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

std::string csv_table(const Json& rows) {
  std::string table = "image,class,left,top,right,bottom,metres,uncertainty,source\n";
  for (const Json& row : rows) {
    for (const Json& value : row) table += csv_field(value) + ",";
    table.back() = '\n';
  }
  return table;
}

/// The boxes, images and files that failed. None of them stops the others.
class Failures {
 public:
  void add(const std::string& message) {
    constexpr std::size_t max_notes = 20;
    list_.push_back({{"error", with_flag_names(message)}});
    if (list_.size() <= max_notes) note("error: ", with_flag_names(message));
    if (list_.size() == max_notes + 1) note("There are more errors; --json lists them all");
  }

  /// Does `work`, which is for `item`, and returns whether it succeeded.
  bool attempt(const std::string& item, FunctionRef<void()> work) {
    try {
      work();
      return true;
    } catch (const std::bad_alloc&) {
      add(item + ": there is not enough memory");
    } catch (const std::exception& error) {
      add(std::string_view(error.what()).contains(item) ? error.what() : text(item, ": ", error.what()));
    }
    return false;
  }

  const Json& list() const { return list_; }

 private:
  Json list_ = Json::array();
};

/// The files in --out. Each one's source is the file or folder of boxes.
class Results {
 public:
  /// Refuses before any work if a table cannot be written.
  explicit Results(const ObjectArguments& arguments) : arguments_(arguments) {
    if (arguments.out.empty()) return;
    folder_ = std::make_unique<OutputFolder>(arguments.out, OutputOptions{.overwrite = arguments.overwrite});
    for (const char* format : {"csv", "json"}) {
      if (wants(format)) folder_->check(table_name(format), arguments.data);
    }
  }

  bool wants(const char* format) const { return folder_ && std::ranges::contains(arguments_.formats, format); }

  void write_preview(const Scene& scene, LazyImage& image, std::span<const ObjectDistance> distances) {
    std::string stem = scene.image_path.stem();
    for (Index copy = 2; !stems_.insert(detail::lower_case(stem)).second; ++copy)
      stem = text(scene.image_path.stem(), "-", copy);
    folder_->write(stem + ".objects.png", arguments_.data, [&](const std::filesystem::path& file) {
      write_png(file, draw_objects(image.get(), scene.objects, distances));
    });
  }

  void write_tables(const Json& rows, Failures& failures) {
    const auto write = [&](const char* format, const std::string& contents) {
      failures.attempt(table_name(format),
                       [&] { folder_->write_bytes(table_name(format), arguments_.data, contents); });
    };
    if (wants("csv")) write("csv", csv_table(rows));
    if (wants("json")) write("json", rows.dump(1, ' ', false, Json::error_handler_t::replace));
  }

 private:
  static std::string table_name(const char* format) { return text("distances.", format); }

  const ObjectArguments& arguments_;
  std::unique_ptr<OutputFolder> folder_;
  std::set<std::string> stems_;
};

}  // namespace

Report predict_objects(const ObjectArguments& arguments, const Compute& compute) {
  const DistanceEstimator estimator(arguments, compute);
  Failures failures;
  const auto [scenes, skipped] = read_boxes(arguments, [&](const Error& error) { failures.add(error.what()); });
  if (estimator.boxes && !estimator.depth) note_unknown_classes(*estimator.boxes, scenes);
  Results results(arguments);
  Json rows = Json::array();
  Index measured = 0;
  Index without_image = 0;
  ProgressBar bar(std::ssize(scenes));
  for (const auto& [done, scene] : std::views::enumerate(scenes)) {
    if (done > 0) bar.show(done);
    LazyImage image(scene.image_path);
    std::vector<ObjectDistance> distances;
    if (!failures.attempt(scene.name, [&] { distances = estimator.measure(scene, image); })) continue;
    ++measured;
    for (const auto& [object, distance] : std::views::zip(scene.objects, distances)) {
      rows.push_back({{"image", scene.name},
                      {"class", object.label},
                      {"left", object.box.left},
                      {"top", object.box.top},
                      {"right", object.box.right},
                      {"bottom", object.box.bottom},
                      {"metres", distance.metres},
                      {"uncertainty", distance.uncertainty},
                      {"source", estimator.source_of(object)}});
    }
    if (!results.wants("preview")) continue;
    if (scene.image_path.empty()) {
      ++without_image;
    } else {
      failures.attempt(scene.name, [&] { results.write_preview(scene, image, distances); });
    }
  }
  if (without_image > 0) note("No image to draw on (--photos) for ", counted(without_image, "scene"));
  // An empty table must not replace the results of an earlier run that worked.
  const bool all_failed = rows.empty() && !failures.list().empty();
  if (!all_failed) results.write_tables(rows, failures);
  return {.json = {{"pictures", measured}, {"objects", rows}, {"skipped", skipped}, {"failures", failures.list()}},
          .words = all_failed ? "" : csv_table(rows),
          .exit_status = failures.list().empty() ? 0 : 1};
}

}  // namespace graphdepth::cli
