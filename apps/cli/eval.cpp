#include <format>
#include <graphdepth/eval/evaluate.hpp>
#include <graphdepth/train/history.hpp>

#include "data_inputs.hpp"
#include "inputs.hpp"

namespace graphdepth::cli {

Report eval(const EvalArguments& arguments, const Compute& compute) {
  const Predictor predictor = load_predictor(arguments.weights, compute, arguments.input);
  const Lens& lens = predictor.lens();
  Protocol protocol = Protocol::named(arguments.protocol, predictor.config().max_depth);
  protocol.max_depth = arguments.max_depth.value_or(protocol.max_depth);
  const Dataset data = open_dataset(arguments.data, arguments.data_options, SplitKind::testing);
  const DatasetStats stats(data, /*skip_unreadable=*/true);
  stats.require_range(protocol.max_depth, predictor.config().max_depth);
  note_camera(stats, lens, "the training camera's");
  if (!lens.takes_focal() && stats.without_focal() < stats.size() && !data.options().focal)
    note("The model takes no focal length, so the data's is not used");

  const Dataset own = shard(data, *compute.ranks);
  ProgressBar bar(own.size());
  Json failures = Json::array();
  const auto on_unreadable = [&](Index index, const Error& error) {
    const std::string message = with_flag_names(error.what());
    print_note("error: " + message);
    failures.push_back({{"input", own.files(index).image}, {"error", message}});
  };
  const DepthMetrics metrics = merged_over(
      *compute.ranks, evaluate(predictor, own, protocol, [&](Index done) { bar.show(done); }, on_unreadable));
  const auto unreadable = Index(compute.ranks->total(double(failures.size())));
  require(metrics.images > 0, "no image in ", arguments.data, " has depth that the ", protocol.name,
          " protocol scores");
  if (const Index empty = data.size() - unreadable - metrics.images; empty > 0)
    note("Left out for want of depth: ", counted(empty, "image"));

  std::string summary =
      std::format("{} of {}, at an input of {}x{}\nProtocol {}: {}\n", counted(metrics.images, "image"), data.name(),
                  lens.input.width, lens.input.height, protocol.name, protocol.description());
  for (const auto& [name, value] : metrics.scores()) summary += std::format("{:<12}{:.4f}\n", name, value);
  if (unreadable > 0)
    summary +=
        std::format("INCOMPLETE: these scores leave out {} that could not be read\n", counted(unreadable, "sample"));
  Json json = scores_json(metrics);
  json.update({{"protocol", protocol.name},
               {"protocol_description", protocol.description()},
               {"max_depth", protocol.max_depth},
               {"unreadable", unreadable},
               {"failures", failures}});
  return {json, summary, unreadable > 0 ? 1 : 0};
}

}  // namespace graphdepth::cli
