#include <graphdepth/data/stats.hpp>
#include <graphdepth/eval/evaluate.hpp>
#include <graphdepth/train/history.hpp>

#include "inputs.hpp"

namespace graphdepth::cli {
namespace {

void note_focal(const Predictor& predictor, const Dataset& data, const DatasetStats& stats) {
  const bool known = stats.lens_for(predictor.lens().input).takes_focal();
  if (predictor.lens().takes_focal() && !known) {
    note("The data gives no focal length (--focal), so the training camera's is assumed: ",
         decimal(predictor.lens().assumed_focal(stats.typical_size()), 2), " px");
  } else if (!predictor.lens().takes_focal() && known && !data.options().focal) {
    note("The model takes no focal length, so the data's is not used");
  }
}

}  // namespace

Report eval(const EvalArguments& arguments, const Compute& compute) {
  const Predictor predictor = load_predictor(arguments.weights, compute, arguments.input);
  Protocol protocol = Protocol::named(arguments.protocol, predictor.config().max_depth);
  protocol.max_depth = arguments.max_depth.value_or(protocol.max_depth);
  const Dataset data = open_data(arguments.data, arguments.data_options, SplitKind::testing);
  const DatasetStats stats(data);
  stats.require_range(protocol.max_depth);
  note_focal(predictor, data, stats);

  const Dataset share = shard(data, *compute.ranks);
  ProgressBar bar(share.size());
  const DepthMetrics metrics =
      merged_over(*compute.ranks, evaluate(predictor, share, protocol, [&](Index done) { bar.show(done); }));
  require(metrics.images > 0, "no image in ", arguments.data, " has depth that the ", protocol.name,
          " protocol scores");
  if (metrics.images < data.size())
    note("Left out for want of depth: ", counted(data.size() - metrics.images, "image"));

  const Size input = predictor.lens().input;
  Report report{scores_json(metrics),
                text(counted(metrics.images, "image"), " of ", data.name(), ", at an input of ", input.width, "x",
                     input.height, "\nProtocol ", protocol.name, ": ", protocol.description(), "\n")};
  report.json.update({{"protocol", protocol.name},
                      {"protocol_description", protocol.description()},
                      {"max_depth", protocol.max_depth}});
  for (const auto& [name, value] : metrics.scores()) {
    report.words += text(name, std::string(12 - std::string_view(name).size(), ' '), decimal(value, 4), "\n");
  }
  return report;
}

}  // namespace graphdepth::cli
