// The command line's options. Each command's work is in the file of its name.

#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>
#include <functional>
#include <string>

#include "commands.hpp"
#include "compute.hpp"

namespace graphdepth::cli {
namespace {

struct Arguments {
  ComputeArguments compute;
  bool json = false;
  PredictArguments predict;
  TrainArguments train;
  EvalArguments eval;
  BenchArguments bench;
};

/// CLI11's own check answers with a range of 300 digits, and lets NaN through.
const CLI::Validator positive(
    [](const std::string& word) {
      return detail::parse_number<double>(word) > 0 ? "" : word + " is not a positive number";
    },
    "");

/// An option whose word `convert` turns into a value.
template <class Value, class Convert>
CLI::Option* add_named(CLI::App& command, const char* name, Value& value, Convert convert, const char* help) {
  return command.add_option_function<std::string>(
      name, [&value, convert](const std::string& word) { value = convert(word); }, help);
}

void add_model_options(CLI::App& command, GraphDepthConfig& model, std::optional<Size>& input) {
  add_named(command, "--encoder", model.encoder, encoder_named, "resnet18, resnet34, resnet50 or resnet101")
      ->default_str(to_string(model.encoder));
  add_named(command, "--graph", model.graph, graph_named, "grid8, grid4 or knn")->default_str(to_string(model.graph));
  const auto add_side = [&](const char* name, Index Size::*side, const char* help) {
    const auto set = [&input, side](Index pixels) {
      Size size = input.value_or(Size{});
      size.*side = pixels;
      input = size;
    };
    return command.add_option_function<Index>(name, set, help)->check(CLI::Range(Index{1}, Lens::max_side));
  };
  CLI::Option* height = add_side("--height", &Size::height, "The network's input height");
  height->needs(add_side("--width", &Size::width, "The network's input width")->needs(height));
}

void add_focal_option(CLI::App& command, std::optional<double>& focal) {
  command.add_option("--focal", focal, "The focal length in the pictures' pixels; else a list's, else EXIF's")
      ->check(positive);
}

void add_data_options(CLI::App& command, std::filesystem::path& data, DataOptions& options) {
  command.add_option("--data", data, "A list of `picture depth [focal]` lines, or a folder of pairs")->required();
  command.add_option("--data-root", options.root, "Where the list's paths start; else its own folder");
  command
      .add_option("--depth-scale", options.units_per_metre,
                  "Stored units per metre; else 1000 for integers, 1 for floats")
      ->check(positive);
  add_focal_option(command, options.focal);
}

void add_weights_option(CLI::App& command, std::filesystem::path& weights) {
  command.add_option("--weights", weights, "The model")->default_str(default_weights);
}

void add_predict_options(CLI::App& command, PredictArguments& arguments) {
  command.add_option("pictures", arguments.inputs, "JPEG or PNG files, or folders of them")->required();
  add_weights_option(command, arguments.weights);
  command.add_option("--out", arguments.out, "The folder for the results")->default_str(arguments.out);
  command.add_option("--format", arguments.formats, "What to write, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"preview", "png16", "npy", "pfm", "ply"}))
      ->default_str("preview");
  add_focal_option(command, arguments.focal);
}

void add_recipe_options(CLI::App& command, Recipe& recipe) {
  const auto add_number = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->capture_default_str();
  };
  add_model_options(command, recipe.model, recipe.input);
  command.add_option("--encoder-weights", recipe.encoder_weights, "ImageNet weights, from scripts/fetch-encoder.sh");
  add_number("--max-depth", recipe.model.max_depth, "The model's range in metres")->check(positive);
  const auto rule_named = [](const std::string& name) { return name == "plain" ? LensRule::plain : LensRule::aware; };
  add_named(command, "--lens", recipe.lens, rule_named,
            "Scale metres by the focal length, or ignore it as the paper does")
      ->check(CLI::IsMember({"aware", "plain"}))
      ->default_str("aware");
  CLI::Option* epochs =
      add_number("--epochs", recipe.epochs, "The run's length in passes over the data")->check(positive);
  command.add_option("--steps", recipe.steps, "The run's length in batches")->check(positive)->excludes(epochs);
  add_number("--batch", recipe.batch_size, "Samples in a step")->check(positive);
  add_number("--lr", recipe.learning_rate, "The decoder's peak learning rate")->check(positive);
  add_number("--encoder-lr", recipe.encoder_learning_rate, "The encoder's");
  add_number("--seed", recipe.seed, "For the starting weights, the order and the augmentation");
  command.add_flag_callback(
      "--no-augment", [&recipe] { recipe.augmentation = Augmentation::none(); },
      "No zoom, turn, flip or colour change");
}

void add_train_options(CLI::App& command, TrainArguments& arguments) {
  add_data_options(command, arguments.data, arguments.data_options);
  command.add_option("--out", arguments.out, "The folder for model.safetensors and the checkpoints")->required();
  add_recipe_options(command, arguments.recipe);
  CLI::Option* list = command.add_option("--val-data", arguments.validation_data, "A list or folder to validate on");
  command.add_option("--val-share", arguments.validation_share, "Else the share of --data to hold out; may be 0")
      ->capture_default_str()
      ->excludes(list);
  command.add_flag("--resume", arguments.resume, "Continue the run in --out");
  command.add_option("--stop-after", arguments.stop_after, "Save and stop after this many more steps")->check(positive);
  command.add_option("--checkpoint-minutes", arguments.checkpoint_minutes, "The time between checkpoints")
      ->capture_default_str()
      ->check(positive);
}

void add_eval_options(CLI::App& command, EvalArguments& arguments) {
  add_data_options(command, arguments.data, arguments.data_options);
  add_weights_option(command, arguments.weights);
  command.add_option("--protocol", arguments.protocol, "Every pixel within the model's range, or Eigen's crop to 10 m")
      ->check(CLI::IsMember({"full", "nyu"}))
      ->capture_default_str();
  command.add_option("--max-depth", arguments.max_depth, "Another limit in metres than the protocol's")
      ->check(positive);
}

void add_bench_options(CLI::App& command, BenchArguments& arguments) {
  add_model_options(command, arguments.model, arguments.input);
  command.add_option("--weights", arguments.weights, "A model to time; else one with random weights")
      ->excludes("--encoder")
      ->excludes("--graph");
  command.add_option("--batch", arguments.batch, "Pictures at once; else 1, or 8 with --train")->check(positive);
  command.add_option("--repeats", arguments.repeats, "Timed runs")->capture_default_str()->check(positive);
  command.add_flag("--train", arguments.train, "Time a training step, not a forward pass");
}

void add_shared_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--device", arguments.compute.device, "Where to compute")
      ->check(CLI::IsMember({"auto", "cpu", "cuda", "cpu:baseline", "cpu:avx2", "cpu:avx512"}))
      ->capture_default_str();
  command.add_option("--precision", arguments.compute.precision, "Else float32 on a CPU, and 16 bits on a GPU")
      ->check(CLI::IsMember({"float32", "bfloat16", "float16", "int8"}));
  command.add_option("--threads", arguments.compute.threads, "Else one for each core");
  command.add_flag("--json", arguments.json, "Print the result as one JSON object");
}

Report run(const CLI::App& app, const Arguments& arguments) {
  const Compute compute = choose_compute(arguments.compute, app.got_subcommand("train") || arguments.bench.train);
  Report report = app.got_subcommand("predict") ? predict(arguments.predict, compute)
                  : app.got_subcommand("train") ? train(arguments.train, compute)
                  : app.got_subcommand("eval")  ? eval(arguments.eval, compute)
                                                : bench(arguments.bench, compute);
  report.json.update(
      {{"device", compute.device.name()}, {"precision", to_string(compute.precision)}, {"threads", cpu_threads()}});
  return report;
}

Report failure(const std::string& message, int exit_status) {
  note("error: ", message);
  return {{{"error", message}}, "", exit_status};
}

Report parse_and_run(int argc, char** argv, Arguments& arguments) {
  CLI::App app("Depth in metres, with its uncertainty, from one photo.", "graphdepth");
  add_predict_options(*app.add_subcommand("predict", "Predict depth for pictures"), arguments.predict);
  add_train_options(*app.add_subcommand("train", "Train a model on pictures with true depth"), arguments.train);
  add_eval_options(*app.add_subcommand("eval", "Score a model against true depth"), arguments.eval);
  add_bench_options(*app.add_subcommand("bench", "Time a forward pass or a training step"), arguments.bench);
  for (CLI::App* command : app.get_subcommands({})) add_shared_options(*command, arguments);
  app.require_subcommand(1);
  try {
    app.parse(argc, argv);
    return run(app, arguments);
  } catch (const CLI::CallForHelp&) {
    return {{}, app.help()};
  } catch (const CLI::ParseError& error) {
    if (argc == 1) return {{}, app.help(), 2};
    return failure(text(error.what(), "; see --help"), 2);
  } catch (const std::bad_alloc&) {
    return failure("there is not enough memory; use a smaller picture, batch or input size", 1);
  } catch (const std::exception& error) {
    return failure(error.what(), 1);
  }
}

}  // namespace
}  // namespace graphdepth::cli

int main(int argc, char** argv) {
  using namespace graphdepth::cli;
  Arguments arguments;
  const Report report = parse_and_run(argc, argv, arguments);
  // File names need not be UTF-8.
  const std::string output =
      arguments.json ? report.json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n" : report.words;
  return std::fputs(output.c_str(), stdout) < 0 || std::fflush(stdout) != 0 ? 1 : report.exit_status;
}
