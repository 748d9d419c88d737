#include "objects.hpp"

#include <graphdepth/io/png_writer.hpp>
#include <graphdepth/objects.hpp>
#include <graphdepth/train/stopwatch.hpp>
#include <set>

#include "inputs.hpp"
#include "object_scores.hpp"

namespace graphdepth::cli {
namespace {

ObjectModel open_object_model(const std::filesystem::path& weights, const Device& device) {
  require(weights != default_object_weights || exists(weights), "there is no ", weights,
          " here; give a model with --weights, such as the one that `graphdepth objects train` writes");
  return load_object_model(weights, device);
}

std::vector<Scene> open_scenes(const ObjectArguments& arguments, const ObjectModelConfig& model) {
  std::vector<Scene> scenes = read_scenes(arguments.data, arguments.scenes);
  for (Scene& scene : scenes) {
    if (model.sees_pictures() && !scene.photo.empty()) scene.thumbnail = object_thumbnail(read_image(scene.photo));
  }
  return scenes;
}

void note_unknown_classes(const ObjectModel& model, std::span<const Scene> scenes) {
  std::set<std::string> unknown;
  for (const Scene& scene : scenes) {
    for (const Detection& object : scene.objects) {
      if (model.knows(object.label) || !unknown.insert(object.label).second || unknown.size() > 10) continue;
      note(scene.name, ", row ", object.row, ": the model does not know the class `", object.label,
           "`, so it guesses such objects' size; --depth-weights lets predict read them from a depth map");
    }
  }
}

ObjectModel train_with_progress(std::span<const Scene> scenes, const ObjectRecipe& recipe, const Device& device) {
  ProgressBar bar(recipe.epoch_count());
  return train_object_model(scenes, recipe, device,
                            [&](Index epoch, double loss) { bar.show(epoch, "loss " + significant(loss, 3)); });
}

Report train_objects(const ObjectArguments& arguments, const Device& device) {
  const std::vector<Scene> scenes = open_scenes(arguments, arguments.recipe.model);
  const std::filesystem::path path = arguments.out / "model.safetensors";
  require(!exists(path), arguments.out, " already holds a model; choose another folder (--out)");
  make_folder(arguments.out);
  const Stopwatch watch;
  const ObjectModel model = train_with_progress(scenes, arguments.recipe, device);
  const double seconds = watch.seconds();
  save_object_model(model, path);
  return {{{"weights", path.string()},
           {"model", to_string(model.config().network)},
           {"parameters", model.parameter_count()},
           {"pictures", scenes.size()},
           {"classes", model.config().classes},
           {"seconds", seconds}},
          text("Trained on ", counted(std::ssize(scenes), "picture"), " in ", decimal(seconds, 1), " s: ", path, "\n")};
}

/// What one or more models answered.
struct Answers {
  ObjectOutcomes scored, before_zoom, always_the_mean;

  void add(const ObjectModel& model, std::vector<Scene> scenes, std::optional<double> zoom) {
    const auto append = [](ObjectOutcomes& to, const ObjectOutcomes& more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    if (zoom) {
      require(!model.config().sees_pictures(), "--zoom moves only the boxes, so it cannot test an encoder-decoder");
      for (Scene& scene : scenes) scene = whole_through_lens(scene, *zoom);
      append(before_zoom, outcomes_of(model, scenes));
      for (Scene& scene : scenes) scene = through_lens(scene, *zoom);
    }
    ObjectOutcomes outcomes = outcomes_of(model, scenes);
    append(scored, outcomes);
    for (ObjectOutcome& outcome : outcomes) outcome.predicted = {model.config().typical_metres, 0};
    append(always_the_mean, outcomes);
  }
};

/// Other classes lose their truth, but stay for the scored ones to hear from.
std::vector<Scene> scoring_only(std::vector<Scene> scenes, std::vector<std::string> classes) {
  std::ranges::transform(classes, classes.begin(), class_name);
  for (Scene& scene : scenes) {
    for (Detection& object : scene.objects) {
      if (!classes.empty() && std::ranges::count(classes, class_name(object.label)) == 0) object.distance.reset();
    }
  }
  return scenes;
}

OutcomeGroups cross_validate(const ObjectArguments& arguments, Index count, const Device& device, Answers& answers) {
  const std::vector<Scene> scenes = open_scenes(arguments, arguments.recipe.model);
  const std::vector<Index> fold_of = scene_folds(scenes, count);
  require(std::ranges::count(fold_of, count - 1) > 0, "there are too few pictures or recordings for ", count, " folds");
  OutcomeGroups folds;
  for (Index fold = 0; fold < count; ++fold) {
    note("Fold ", fold + 1, " of ", count);
    std::vector<Scene> training;
    std::vector<Scene> held_out;
    for (std::size_t i = 0; i < scenes.size(); ++i) (fold_of[i] == fold ? held_out : training).push_back(scenes[i]);
    const Index before = std::ssize(answers.scored);
    answers.add(train_with_progress(training, arguments.recipe, device), scoring_only(held_out, arguments.classes),
                arguments.zoom);
    if (std::ssize(answers.scored) == before) continue;
    folds.push_back({text("fold ", fold + 1), {answers.scored.begin() + before, answers.scored.end()}});
  }
  return folds;
}

Report eval_objects(const ObjectArguments& arguments, const Device& device) {
  require(arguments.plot.empty() || lower_case_extension(arguments.plot) == ".svg", "--plot writes an .svg file, not ",
          arguments.plot);
  Answers answers;
  OutcomeGroups folds;
  if (arguments.folds) {
    folds = cross_validate(arguments, *arguments.folds, device, answers);
  } else {
    const ObjectModel model = open_object_model(arguments.weights, device);
    const std::vector<Scene> scenes = open_scenes(arguments, model.config());
    note_unknown_classes(model, scenes);
    answers.add(model, scoring_only(scenes, arguments.classes), arguments.zoom);
  }
  ObjectScores scores(answers.scored);
  if (arguments.zoom) scores.report.json["before_zoom"] = scores.add("before the zoom", answers.before_zoom);
  scores.report.json["always_the_mean"] = scores.add("always the mean", answers.always_the_mean);
  scores.add_groups("by_class", by_class(answers.scored));
  scores.add_groups("by_range", by_range(answers.scored));
  scores.add_groups("by_focal_length", by_focal_length(answers.scored));
  if (!folds.empty()) scores.add_groups("by_fold", folds);
  if (!arguments.plot.empty()) write_file(arguments.plot, box_plot_svg(scores.spreads));
  return scores.report;
}

/// Measures scenes with the model of boxes, a depth model, or both.
class Ranger {
 public:
  Ranger(const ObjectArguments& arguments, const Compute& compute) {
    if (!arguments.all_from_depth) boxes.emplace(open_object_model(arguments.weights, compute.device));
    if (!arguments.depth_weights.empty()) depth.emplace(load_predictor(arguments.depth_weights, compute));
  }

  const char* source_of(const Detection& object) const {
    return boxes && boxes->knows(object.label) ? "box" : depth ? "depth map" : "box of unknown class";
  }

  std::vector<ObjectDistance> measure(const Scene& scene) const {
    std::vector<ObjectDistance> distances(scene.objects.size());
    if (boxes) distances = boxes->predict(scene);
    std::optional<DepthMap> map;
    for (std::size_t i = 0; i < distances.size(); ++i) {
      if (!depth || (boxes && boxes->knows(scene.objects[i].label))) continue;
      require(!scene.photo.empty(), scene.name, ": a depth map needs the photo (--photos)");
      if (!map) {
        map =
            depth->predict(read_image(scene.photo), {depth->lens().takes_focal() ? scene.camera.focal : std::nullopt});
        require(Size{map->height(), map->width()} == scene.camera.picture, scene.photo, " is not of --picture-size");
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

Report predict_objects(const ObjectArguments& arguments, const Compute& compute) {
  const Ranger ranger(arguments, compute);
  const std::vector<Scene> scenes = open_scenes(arguments, ranger.boxes ? ranger.boxes->config() : ObjectModelConfig());
  if (ranger.boxes && !ranger.depth) note_unknown_classes(*ranger.boxes, scenes);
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
    const std::vector<ObjectDistance> distances = ranger.measure(scene);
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
                      {"source", ranger.source_of(object)}});
      for (const Json& value : rows.back()) table += csv_field(value) + ",";
      table.back() = '\n';
    }
    if (!writes("preview") || scene.photo.empty()) continue;
    std::string name = scene.photo.stem();
    for (Index copy = 2; !previews.insert(name).second; ++copy) name = text(scene.photo.stem(), "-", copy);
    write_png(arguments.out / (name + ".objects.png"), draw_objects(read_image(scene.photo), scene.objects, distances));
  }
  if (writes("preview") && previews.size() < scenes.size()) {
    note("No photo to draw on (--photos) for ", counted(std::ssize(scenes) - std::ssize(previews), "picture"));
  }
  if (writes("csv")) write_file(arguments.out / "distances.csv", table);
  if (writes("json"))
    write_file(arguments.out / "distances.json", rows.dump(1, ' ', false, Json::error_handler_t::replace));
  return {{{"pictures", scenes.size()}, {"objects", rows}}, table};
}

}  // namespace

Report objects(const ObjectArguments& arguments, const Compute& compute) {
  if (arguments.action == "predict") return predict_objects(arguments, compute);
  return arguments.action == "train" ? train_objects(arguments, compute.device)
                                     : eval_objects(arguments, compute.device);
}

}  // namespace graphdepth::cli
