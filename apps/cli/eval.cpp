#include <format>

#include "data_inputs.hpp"
#include "inputs.hpp"
#include "scores.hpp"

namespace graphdepth::cli {

Report eval(const EvalArguments& arguments, const Compute& compute) {
  const Predictor predictor = load_predictor(arguments.weights, compute, arguments.input);
  const Lens& lens = predictor.lens();
  lens.require_takes(arguments.options.size);
  Protocol protocol = Protocol::named(arguments.protocol, predictor.config().max_depth);
  protocol.max_depth = arguments.max_depth.value_or(protocol.max_depth);
  const Dataset data = open_dataset(arguments.data, arguments.data_options, SplitKind::testing);
  const DatasetStats stats(data, /*skip_unreadable=*/true);
  stats.require_range(protocol.max_depth, usual_range(predictor.config()));
  note_camera(stats, lens, "the training camera's");
  if (!lens.takes_focal() && stats.without_focal() < stats.size() && !data.options().focal)
    note("The model takes no focal length, so the data's is not used");

  ProgressBar bar(ceil_div(data.size(), Index{compute.ranks->size()}));
  Json failures = Json::array();
  Index done = 0;
  const std::vector<SourceMetrics> by_source = evaluate_by_source(data, *compute.ranks, [&](const Dataset& part) {
    const auto on_unreadable = [&](Index index, const Error& error) {
      const std::string message = with_flag_names(error.what());
      print_note("error: " + message);
      failures.push_back({{"input", part.files(index).image}, {"error", message}});
    };
    return evaluate(
        predictor, part, protocol, [&](Index /*of_part*/) { bar.show(++done); }, on_unreadable, arguments.options);
  });
  const DepthMetrics metrics = mean_over_sources(by_source);
  const auto unreadable = Index(compute.ranks->total(double(failures.size())));
  require(metrics.images > 0, "no image in ", arguments.data, " has depth that the ", protocol.name,
          " protocol scores");
  if (const Index empty = data.size() - unreadable - metrics.images; empty > 0)
    note("Left out for want of metric depth: ", counted(empty, "image"));

  const Size input =
      arguments.options.size == InputSize::large ? lens.input : lens.input_size_for(lens.input, arguments.options.size);
  std::string summary =
      std::format("{} of {}, at an input of {}x{}\nProtocol {}: {}\n", counted(metrics.images, "image"), data.name(),
                  input.width, input.height, protocol.name, protocol.description());
  if (arguments.options.sample_points > 0)
    summary +=
        std::format("Corrected with {} of each image's truth\n", counted(arguments.options.sample_points, "point"));
  for (const auto& [name, value] : metrics.scores()) summary += std::format("{:<12}{:.4f}\n", name, value);
  if (!data.sources().empty()) summary += "These are means over the sources:\n" + sources_text(by_source);
  if (unreadable > 0)
    summary +=
        std::format("INCOMPLETE: these scores leave out {} that could not be read\n", counted(unreadable, "sample"));
  Json json = scores_json(metrics);
  json.update({{"protocol", protocol.name},
               {"protocol_description", protocol.description()},
               {"max_depth", protocol.max_depth},
               {"sample_points", arguments.options.sample_points},
               {"unreadable", unreadable},
               {"failures", failures}});
  if (!data.sources().empty()) json["sources"] = sources_json(by_source);
  return {json, summary, unreadable > 0 ? 1 : 0};
}

}  // namespace graphdepth::cli
