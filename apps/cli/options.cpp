#include "options.hpp"

#include <string>

#include "ablations.hpp"
#include "bundled_files.hpp"
#include "object_options.hpp"
#include "predict_options.hpp"
#include "recipe_file.hpp"

namespace graphdepth::cli {
namespace {

/// An option whose argument `convert` turns into a value.
template <class Value, class Convert>
CLI::Option* add_named(CLI::App& command, const char* name, Value& value, Convert convert, const std::string& help) {
  return command.add_option_function<std::string>(
      name, [&value, convert](const std::string& argument) { value = convert(argument); }, help);
}

/// "knn" may be followed by its k.
GraphKind graph_with_k(const std::string& name) {
  const auto k = name.starts_with("knn") ? detail::parse_number<Index>(name.substr(3)) : std::nullopt;
  if (!k) return graph_named(name);
  require(*k > 0 && *k <= op::NearestNeighbours::max_k, "k must be from 1 to ", op::NearestNeighbours::max_k, ", not ",
          *k);
  return Knn{*k};
}

void add_encoder_option(CLI::App& command, GraphDepthConfig& model) {
  add_named(command, "--encoder", model.encoder, encoder_named, encoder_names())->default_str(to_string(model.encoder));
}

void add_decoder_options(CLI::App& command, GraphDepthConfig& model) {
  add_named(command, "--graph", model.graph, graph_with_k,
            "grid8, grid4, knn (k = 16), or knn with its k, such as knn8")
      ->default_str(to_string(model.graph));
  const auto block_named = [](const std::string& name) {
    return name == "sage" ? nullptr : detail::block_named(name, known_blocks);
  };
  std::vector<std::string> blocks{"sage"};
  for (const BlockKind& block : known_blocks) blocks.emplace_back(block.name);
  add_named(command, "--block", model.block, block_named, "What passes messages between pixels")
      ->check(CLI::IsMember(blocks))
      ->default_str("sage");
  command.add_option("--sage-scales", model.sage_scales, "How many scales have that block, from the coarsest")
      ->check(CLI::Range(0, 4))
      ->capture_default_str();
  command.add_flag("--attention,!--no-attention", model.attention, "Channel attention; on by default");
  command.add_flag("--uncertainty,!--no-uncertainty", model.uncertainty, "The uncertainty head; on by default");
}

void add_input_options(CLI::App& command, std::optional<Size>& input) {
  const auto add_side = [&](const char* name, Index Size::* side, const char* help) {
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

CLI::Option* add_data_options(CLI::App& command, std::filesystem::path& data, DataOptions& options) {
  CLI::Option* source = command.add_option(
      "--data", data,
      "A list of `image depth [focal]` lines, a folder of pairs, a published data set, or a table of such sources");
  command.add_option("--data-root", options.root, "Where the list's paths start; else its own folder");
  command.add_option("--depth-root", options.depth_root, "Where its depth paths start, if elsewhere");
  command
      .add_option("--depth-scale", options.units_per_metre,
                  "Stored units per metre; else the publisher's, else 1000 for integers and 1 for floats")
      ->check(positive);
  add_focal_options(command, options.focal);
  CLI::Option* baseline =
      command.add_option("--focal-baseline", options.focal_baseline, "Pixels times metres, for WHU's stereo set")
          ->check(positive);
  command.add_option("--disparity-offset", options.disparity_offset, "Pixels to add to its disparity")->needs(baseline);
  return source;
}

void add_recipe_option(CLI::App& command) {
  command.add_option_function<std::string>(
      "--recipe", [&command](const std::string& path) { apply_recipe(path, command); },
      "A file of options, such as recipes/nyu.toml; those given here override it");
}

void add_protocol_option(CLI::App& command, std::string& protocol) {
  const auto checked = [](const std::string& name) { return Protocol::named(name, 1).name; };
  add_named(command, "--protocol", protocol, checked, text("Which pixels are scored, among ", Protocol::names))
      ->default_str(protocol);
}

void add_learning_options(CLI::App& command, Recipe& recipe) {
  const auto add_number = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->capture_default_str();
  };
  add_encoder_option(command, recipe.model);
  add_input_options(command, recipe.input);
  command.add_option("--encoder-weights", recipe.encoder_weights, "Pretrained weights, from scripts/fetch-encoder.sh");
  command.add_flag("--deepen", recipe.deepen, "Start resnet101 from resnet50's weights, or resnet34 from resnet18's");
  command.add_option("--teacher", recipe.teacher,
                     "A DINOv2 model to learn from too, such as weights/depth.safetensors");
  add_number("--max-depth", recipe.model.max_depth, "The model's range in metres")->check(positive);
  add_named(command, "--lens", recipe.lens, lens_rule_named,
            "Scale metres by the focal length, ignore it as the paper does, or show the network its rays")
      ->check(CLI::IsMember({"aware", "plain", "rays"}))
      ->default_str("aware");
  command.add_option("--size-mix", recipe.sizes, "With rays, how often to train at the small, medium and large size")
      ->delimiter(',')
      ->check(CLI::Range(0.0, 1e6))
      ->default_str("1,1,1");
  CLI::Option* epochs =
      add_number("--epochs", recipe.epochs, "The run's length in passes over the data")->check(positive);
  command.add_option("--steps", recipe.steps, "The run's length in updates")->check(positive)->excludes(epochs);
  add_number("--batch", recipe.batch_size, "Samples that one rank takes at once")->check(positive);
  add_number("--accumulate", recipe.accumulation_steps, "Batches whose gradients add up to one update")
      ->check(positive);
  command
      .add_option("--lr", recipe.learning_rate,
                  "The decoder's peak rate; else 1e-3, 2e-4 for DINOv2, 1e-4 with --weights")
      ->check(positive);
  command.add_option("--encoder-lr-scale", recipe.encoder_lr_factor,
                     "The encoder's rate over the decoder's; else 0.3, or 0.15 for DINOv2");
  const auto loss_named = [](const std::string& name) { return name == "log" ? LossKind::log : LossKind::paper; };
  add_named(command, "--loss", recipe.loss, loss_named, "The paper's loss, or one on log depth and its edges")
      ->check(CLI::IsMember({"paper", "log"}))
      ->default_str("paper");
  add_number("--warm-up", recipe.warm_up_fraction, "The fraction of the run in which the rate rises");
  add_number("--weight-decay", recipe.weight_decay, "AdamW's");
  command.add_flag("--freeze-encoder", recipe.freeze_encoder, "Keep the encoder's weights and statistics");
  add_number("--freeze-blocks", recipe.frozen_blocks, "Keep the weights of DINOv2's stem and first blocks");
  command.add_flag("--freeze-norms", recipe.freeze_norms, "Keep every batch norm's statistics, as small batches need");
  add_number("--average", recipe.ema_decay, "Save a moving average of the weights with this decay, such as 0.999");
  add_number("--max-zoom", recipe.augmentation.max_zoom, "The largest random zoom; 1 for none")
      ->check(CLI::Range(1.0, 16.0));
  add_number("--seed", recipe.seed, "For the starting weights, the order and the augmentation");
}

/// Returns --data and --out.
std::array<CLI::Option*, 2> add_run_options(CLI::App& command, TrainArguments& arguments) {
  CLI::Option* data = add_data_options(command, arguments.data, arguments.data_options);
  CLI::Option* out = command.add_option("--out", arguments.out, "The folder for the model, checkpoints and report");
  add_learning_options(command, arguments.recipe);
  command.add_flag("--augment,!--no-augment", arguments.augment,
                   "Random zoom, rotation, flip and colour; on by default");
  CLI::Option* list = command.add_option("--val-data", arguments.validation_data, "A list or folder to validate on");
  command.add_option("--val-root", arguments.validation_root, "Where its paths start, if not from --data-root")
      ->needs(list);
  command.add_option("--val-share", arguments.validation_share, "Else the fraction of --data to hold out; may be 0")
      ->capture_default_str()
      ->excludes(list);
  command.add_flag("--resume", arguments.resume, "Continue the run in --out");
  add_overwrite_option(command, arguments.overwrite);
  command.add_flag_function(
      "--keep-best,!--no-keep-best", [&arguments](std::int64_t count) { arguments.recipe.keep_best = count > 0; },
      "Save the model that validates best, not the newest; on by default with --weights");
  command.add_option("--stop-after", arguments.stop_after, "Save and stop after this many more steps")->check(positive);
  command.add_option("--checkpoint-minutes", arguments.checkpoint_minutes, "The time between checkpoints")
      ->capture_default_str()
      ->check(positive);
  return {data, out};
}

void add_train_options(CLI::App& command, TrainArguments& arguments) {
  add_recipe_option(command);
  for (CLI::Option* option : add_run_options(command, arguments)) option->required();
  command.add_option("--weights", arguments.recipe.starting_weights, "A model to fine-tune, which sets the defaults");
  command.add_flag("--trust-depth", arguments.recipe.trust_depth,
                   "Fine-tune even on depth that is far from that model's");
  add_decoder_options(command, arguments.recipe.model);
}

void add_eval_options(CLI::App& command, EvalArguments& arguments) {
  add_recipe_option(command);
  add_data_options(command, arguments.data, arguments.data_options)->required();
  add_weights_option(command, arguments.weights);
  add_protocol_option(command, arguments.protocol);
  command.add_option("--max-depth", arguments.max_depth, "Another limit in metres than the protocol's")
      ->check(positive);
  add_input_options(command, arguments.input);
  add_size_option(command, arguments.options.size);
  command
      .add_option("--sample-points", arguments.options.sample_points,
                  "Correct each prediction with this many pixels of its truth")
      ->check(CLI::Range(Index{0}, max_image_pixels));
}

void add_export_options(CLI::App& command, ExportArguments& arguments) {
  command.add_option("--weights", arguments.weights, "The trained model")->required();
  command.add_option("--out", arguments.out, "The file to write")->required();
  add_overwrite_option(command, arguments.overwrite);
  CLI::Option* data = add_data_options(command, arguments.data, arguments.data_options);
  command
      .add_option("--val-share", arguments.validation_share,
                  "Calibrate on the fraction of --data that training held out")
      ->check(positive)
      ->needs(data);
}

void add_repeats_option(CLI::App& command, Index& repeats) {
  command.add_option("--repeats", repeats, "Timed runs")->capture_default_str()->check(positive);
}

void add_bench_options(CLI::App& command, BenchArguments& arguments) {
  add_encoder_option(command, arguments.model);
  add_decoder_options(command, arguments.model);
  const std::vector<CLI::Option*> model =
      command.get_options([&](CLI::Option* option) { return option != command.get_help_ptr(); });
  CLI::Option* weights =
      command.add_option("--weights", arguments.weights, "A model to time; else one with random weights");
  for (CLI::Option* option : model) weights->excludes(option);
  add_input_options(command, arguments.input);
  command.add_option("--batch", arguments.batch, "Images at once; else 1, or 8 with --train")->check(positive);
  add_repeats_option(command, arguments.repeats);
  command.add_flag("--train", arguments.train, "Time a training step, not a forward pass");
}

void add_ablate_options(CLI::App& command, AblateArguments& arguments) {
  command.add_option("--table", arguments.table, "The paper's table: 5 for components, 6 for graphs")
      ->check(CLI::IsMember({5, 6}))
      ->capture_default_str();
  add_recipe_option(command);
  const auto [data, out] = add_run_options(command, arguments.train);
  data->needs(out->needs(data));
  command.add_option("--zero-shot-data", arguments.zero_shot_data, "Another data set to score each row on")
      ->needs(data);
  add_protocol_option(command, arguments.protocol);
  add_repeats_option(command, arguments.repeats);
}

void add_shared_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--device", arguments.compute.device, "Where to compute")
      ->check(CLI::IsMember({"auto", "cpu", "cuda", "cpu:baseline", "cpu:avx2", "cpu:avx512"}))
      ->capture_default_str();
  command.add_option("--precision", arguments.compute.precision, "Else the fastest that keeps the accuracy")
      ->check(CLI::IsMember({"float32", "bfloat16", "float16", "int8", "w8a16"}));
  command.add_option("--tuning-file", arguments.compute.tuning_file,
                     "On a GPU, time each layer's algorithms once, and keep the choices here");
  command.add_option("--threads", arguments.compute.threads, "Else one for each core");
  command.add_flag("--json", arguments.json, "Print the result as one JSON object")
      ->trigger_on_parse();  // before any other option can be refused
}

/// CLI11 reads 064 as octal, and its versions differ on what else is an integer. This makes them all decimal.
void require_decimal_integers(CLI::App& command) {
  const CLI::Validator decimal_digits(
      [](std::string& number) -> std::string {
        const std::size_t first = number.starts_with('-') || number.starts_with('+') ? 1 : 0;
        if (number.size() == first || number.find_first_not_of("0123456789", first) != std::string::npos)
          return number + " is not a whole number";
        number.erase(first, std::min(number.find_first_not_of('0', first), number.size() - 1) - first);
        return "";
      },
      "");
  for (CLI::Option* option : command.get_options()) {
    const std::string type = option->get_type_name();
    const bool takes_integers = type.starts_with("INT") || type.starts_with("UINT") || type.starts_with("WIDTH HEIGHT");
    if (takes_integers && option->get_items_expected_max() > 0) option->transform(decimal_digits);
  }
  for (CLI::App* subcommand : command.get_subcommands({})) require_decimal_integers(*subcommand);
}

void find_bundled_files(CLI::App& command) {
  for (const char* name : {"--weights", "--depth-weights", "--teacher", "--recipe", "--data", "--val-data"}) {
    CLI::Option* option = command.get_option_no_throw(name);
    if (option != nullptr) option->transform([](const std::string& path) { return find_bundled(path).string(); });
  }
  for (CLI::App* subcommand : command.get_subcommands({})) find_bundled_files(*subcommand);
}

}  // namespace

void add_commands(CLI::App& app, Arguments& arguments) {
  add_predict_options(*app.add_subcommand("predict", "Predict depth for images"), arguments.predict);
  add_train_options(*app.add_subcommand("train", "Train a model on images with true depth"), arguments.train);
  add_eval_options(*app.add_subcommand("eval", "Score a model against true depth"), arguments.eval);
  add_export_options(*app.add_subcommand("export", "Store a model in 8 bits, and calibrate its uncertainty on --data"),
                     arguments.exporting);
  add_bench_options(*app.add_subcommand("bench", "Time a forward pass or a training step"), arguments.bench);
  add_ablate_options(
      *app.add_subcommand("ablate", "Measure, and with data train and score, a table of the paper's ablations"),
      arguments.ablate);
  add_object_commands(*app.add_subcommand("objects", "Metres to each object that a detector found"), arguments.objects,
                      positive);
  for (CLI::App* command : app.get_subcommands({})) add_shared_options(*command, arguments);
  require_decimal_integers(app);
  find_bundled_files(app);
  for (std::filesystem::path* weights :
       {&arguments.predict.weights, &arguments.eval.weights, &arguments.objects.weights})
    *weights = find_bundled(*weights);
  app.set_version_flag("--version", "graphdepth " GRAPHDEPTH_VERSION);
  app.require_subcommand(1);
}

}  // namespace graphdepth::cli
