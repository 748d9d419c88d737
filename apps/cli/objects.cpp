#include "objects.hpp"

#include <graphdepth/util/output_folder.hpp>
#include <graphdepth/util/stopwatch.hpp>

#include "flag_names.hpp"
#include "object_inputs.hpp"
#include "object_scores.hpp"

namespace graphdepth::cli {
namespace {

BoxInput open_scenes(const ObjectArguments& arguments, const ObjectModelConfig& model) {
  BoxInput input = read_boxes(arguments);
  for (Scene& scene : input.scenes) {
    if (model.uses_images() && !scene.image_path.empty())
      scene.thumbnail = object_thumbnail(read_image(scene.image_path));
  }
  return input;
}

ObjectModel train_with_progress(std::span<const Scene> scenes, const ObjectRecipe& recipe, const Device& device) {
  ProgressBar bar(recipe.epoch_count());
  return train_object_model(scenes, recipe, device,
                            [&](Index epoch, double loss) { bar.show(epoch, "loss " + significant(loss, 3)); });
}

Report train_objects(const ObjectArguments& arguments, const Device& device) {
  constexpr const char* name = "model.safetensors";
  const auto [scenes, skipped] = open_scenes(arguments, arguments.recipe.model);
  OutputFolder out(arguments.out, {.overwrite = arguments.overwrite});
  // The same data with other options gives another model, so not even this command's own is replaced unasked.
  require(arguments.overwrite || !exists(arguments.out / name), ErrorCode::already_exists, arguments.out,
          " already holds a model; choose another folder (--out), or allow replacing it (--overwrite)");
  out.check(name, arguments.data);
  const Stopwatch watch;
  const ObjectModel model = train_with_progress(scenes, arguments.recipe, device);
  const double seconds = watch.seconds();
  const std::filesystem::path path =
      out.write(name, arguments.data, [&](const std::filesystem::path& file) { save_object_model(model, file); });
  return {{{"weights", path.string()},
           {"model", to_string(model.config().network)},
           {"parameters", model.parameter_count()},
           {"pictures", scenes.size()},
           {"skipped", skipped},
           {"classes", model.config().classes},
           {"seconds", seconds}},
          text("Trained on ", counted(std::ssize(scenes), "image"), " in ", decimal(seconds, 1), " s: ", path, "\n")};
}

/// The predictions of one or more models.
struct Evaluation {
  ObjectOutcomes scored, before_zoom, always_the_mean;
  Json skipped;

  void add(const ObjectModel& model, std::vector<Scene> scenes, std::optional<double> zoom) {
    const auto append = [](ObjectOutcomes& to, const ObjectOutcomes& more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    if (zoom) {
      require(!model.config().uses_images(), "--zoom moves only the boxes, so it cannot test an encoder-decoder");
      for (Scene& scene : scenes) scene = keep_uncut_targets(scene, *zoom);
      append(before_zoom, outcomes_of(model, scenes));
      for (Scene& scene : scenes) scene = zoom_scene(scene, *zoom);
    }
    ObjectOutcomes outcomes = outcomes_of(model, scenes);
    append(scored, outcomes);
    for (ObjectOutcome& outcome : outcomes) outcome.predicted = {model.config().typical_metres, 0};
    append(always_the_mean, outcomes);
  }
};

/// Other classes lose their true distances, but still pass messages to the scored ones.
std::vector<Scene> scoring_only(std::vector<Scene> scenes, std::vector<std::string> classes) {
  std::ranges::transform(classes, classes.begin(), class_name);
  for (Scene& scene : scenes) {
    for (Detection& object : scene.objects) {
      if (!classes.empty() && std::ranges::count(classes, class_name(object.label)) == 0) object.distance.reset();
    }
  }
  return scenes;
}

OutcomeGroups cross_validate(const ObjectArguments& arguments, Index count, const Device& device,
                             Evaluation& evaluation) {
  const auto [scenes, skipped] = open_scenes(arguments, arguments.recipe.model);
  evaluation.skipped = skipped;
  const std::vector<Index> fold_of = scene_folds(scenes, count);
  require(std::ranges::count(fold_of, count - 1) > 0, "there are too few images or recordings for ", count, " folds");
  OutcomeGroups folds;
  for (Index fold = 0; fold < count; ++fold) {
    note("Fold ", fold + 1, " of ", count);
    std::vector<Scene> training;
    std::vector<Scene> held_out;
    for (std::size_t i = 0; i < scenes.size(); ++i) (fold_of[i] == fold ? held_out : training).push_back(scenes[i]);
    const Index before = std::ssize(evaluation.scored);
    evaluation.add(train_with_progress(training, arguments.recipe, device), scoring_only(held_out, arguments.classes),
                   arguments.zoom);
    if (std::ssize(evaluation.scored) == before) continue;
    folds.push_back({text("fold ", fold + 1), {evaluation.scored.begin() + before, evaluation.scored.end()}});
  }
  return folds;
}

/// The folder is locked only while it is used, so that evaluations can run side by side.
OutputFolder plot_folder(const ObjectArguments& arguments) {
  return OutputFolder(arguments.plot.parent_path(), {.overwrite = arguments.overwrite});
}

Report eval_objects(const ObjectArguments& arguments, const Device& device) {
  require(arguments.plot.empty() || lower_case_extension(arguments.plot) == ".svg", "--plot writes an .svg file, not ",
          arguments.plot);
  if (!arguments.plot.empty()) plot_folder(arguments).check(arguments.plot.filename(), arguments.data);
  Evaluation evaluation;
  OutcomeGroups folds;
  if (arguments.folds) {
    folds = cross_validate(arguments, *arguments.folds, device, evaluation);
  } else {
    const ObjectModel model = open_object_model(arguments.weights, device);
    const auto [scenes, skipped] = open_scenes(arguments, model.config());
    evaluation.skipped = skipped;
    note_unknown_classes(model, scenes);
    evaluation.add(model, scoring_only(scenes, arguments.classes), arguments.zoom);
  }
  ObjectScores scores(evaluation.scored);
  if (arguments.zoom) scores.report.json["before_zoom"] = scores.add("before the zoom", evaluation.before_zoom);
  scores.report.json["always_the_mean"] = scores.add("always the mean", evaluation.always_the_mean);
  scores.add_groups("by_class", by_class(evaluation.scored));
  scores.add_groups("by_range", by_range(evaluation.scored));
  scores.add_groups("by_focal_length", by_focal_length(evaluation.scored));
  if (!folds.empty()) scores.add_groups("by_fold", folds);
  scores.report.json["skipped"] = evaluation.skipped;
  if (arguments.plot.empty()) return scores.report;
  try {
    plot_folder(arguments).write_bytes(arguments.plot.filename(), arguments.data, box_plot_svg(scores.box_plots));
  } catch (const Error& error) {
    note("error: ", with_flag_names(error.what()));
    scores.report.exit_status = 1;
  }
  return scores.report;
}

}  // namespace

Report objects(const ObjectArguments& arguments, const Compute& compute) {
  if (arguments.action == "predict") return predict_objects(arguments, compute);
  return arguments.action == "train" ? train_objects(arguments, compute.device)
                                     : eval_objects(arguments, compute.device);
}

}  // namespace graphdepth::cli
