#pragma once

#include <CLI/CLI.hpp>

#include "objects.hpp"
#include "shared_options.hpp"

namespace graphdepth::cli {

inline void add_scene_options(CLI::App& command, SceneOptions& options) {
  command.add_option("--split", options.split, "A file of the images' names to use, one to a line");
  command.add_option("--photos", options.photos, "The image, or the folder of images; else they lie by the boxes");
  command.add_option("--names", options.names,
                     "YOLO's data.yaml or class names, or the COCO data set of a list of results");
  command.add_option("--calibration", options.calibration, "A KITTI calibration file for every image");
  add_focal_options(command, options.focal);
  command.add_option("--min-score", options.min_score, "Boxes with a lower score are left out")
      ->default_str(text(SceneOptions::default_min_score))
      ->check([](const std::string& token) {
        return detail::parse_number<double>(token) ? "" : token + " is not a number";
      });
  command.add_flag_function(
      "--track-ids,!--no-track-ids", [&options](std::int64_t count) { options.track_ids = count > 0; },
      "Whether a YOLO polygon's last 1 is a track id, where the files do not show it");
  command
      .add_option_function<std::pair<double, double>>(
          "--principal-point", [&options](const auto& at) { options.principal_point = {at.first, at.second}; },
          "X and Y in pixels; else the calibration's, else the image's centre")
      ->type_name("X Y");
  command
      .add_option_function<std::pair<int, int>>(
          "--picture-size", [&options](const auto& size) { options.picture = {size.second, size.first}; },
          "In pixels, where there is no image")
      ->type_name("WIDTH HEIGHT")
      ->check(positive);
}

inline std::vector<CLI::Option*> add_object_recipe_options(CLI::App& command, ObjectRecipe& recipe) {
  const auto choose = [&recipe](const std::string& name) { recipe.model.network = object_network_named(name); };
  return {command.add_option_function<std::string>("--model", choose, "Ours, or one of the paper's four")
              ->check(CLI::IsMember(std::vector<std::string>(object_network_names.begin(), object_network_names.end())))
              ->default_str(to_string(recipe.model.network)),
          command.add_option("--layers", recipe.model.layers, "The paper has 3, 6 and 9")->capture_default_str(),
          command.add_option("--graph-layers", recipe.model.graph_layers, "Of the graph encoder-decoder")
              ->capture_default_str(),
          command.add_option("--epochs", recipe.epochs, "Passes over the data")->check(positive),
          command.add_option("--seed", recipe.seed, "For the starting weights, the order and the augmentation")};
}

inline void add_object_commands(CLI::App& objects, ObjectArguments& arguments, const CLI::Validator& is_positive) {
  constexpr const char* boxes =
      "KITTI's or YOLO's .txt, data.yaml, COCO's or ultralytics' .json, a CSV table, or a folder";
  CLI::App& train = *objects.add_subcommand("train", "Train a model on boxes with true distances");
  train.add_option("--data", arguments.data, boxes)->required();
  train.add_option("--out", arguments.out, "The folder for model.safetensors")->required();
  add_object_recipe_options(train, arguments.recipe);

  CLI::App& eval = *objects.add_subcommand("eval", "Score a model by class, range and focal length");
  eval.add_option("--data", arguments.data, boxes)->required();
  CLI::Option* weights = eval.add_option("--weights", arguments.weights, "The model")->default_str(arguments.weights);
  CLI::Option* folds =
      eval.add_option("--folds", arguments.folds, "Cross-validate: train this many models, each without one fold")
          ->check(CLI::Range(2, 1000))
          ->excludes(weights);
  for (CLI::Option* option : add_object_recipe_options(eval, arguments.recipe)) option->needs(folds);
  eval.add_option("--zoom", arguments.zoom, "Simulate this many times the focal length, and score what stays whole")
      ->check(is_positive);
  eval.add_option("--classes", arguments.classes, "Score only these, with commas between")->delimiter(',');
  eval.add_option("--plot", arguments.plot, "An .svg file for the box plot of the errors");

  CLI::App& predict = *objects.add_subcommand("predict", "Give the metres to each detected object");
  predict.add_option("boxes,--data", arguments.data, boxes)->required();
  predict.add_option("--weights", arguments.weights, "The model")->default_str(arguments.weights);
  predict.add_option("--out", arguments.out, "A folder for the results; else they are only printed");
  predict.add_option("--format", arguments.formats, "What to write there, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"csv", "json", "preview"}))
      ->default_str("csv,preview")
      ->needs("--out");
  CLI::Option* depth = predict.add_option("--depth-weights", arguments.depth_weights,
                                          "A GraphDepth model, whose map serves the classes that the model lacks");
  predict.add_flag("--all-from-depth", arguments.all_from_depth, "Read every object from that map")->needs(depth);

  for (CLI::App* command : {&train, &eval, &predict}) {
    add_scene_options(*command, arguments.scenes);
    add_overwrite_option(*command, arguments.overwrite);
    command->callback([&arguments, command] { arguments.action = command->get_name(); });
    command->fallthrough();  // To --device, --threads and --json.
  }
  objects.require_subcommand(1);
}

}  // namespace graphdepth::cli
