#include <graphdepth/data/survey.hpp>
#include <graphdepth/train/evaluate.hpp>

#include "inputs.hpp"
#include "scores.hpp"

namespace graphdepth::cli {
namespace {

void note_focal(const Predictor& predictor, const Dataset& data, const Survey& survey) {
  const bool known = survey.lens_for(predictor.lens().input).takes_focal();
  if (predictor.lens().takes_focal() && !known) {
    note("The data gives no focal length (--focal), so the training camera's is assumed: ",
         decimal(predictor.lens().assumed_focal(survey.typical_size()), 2), " px");
  } else if (!predictor.lens().takes_focal() && known && !data.options().focal) {
    note("The model takes no focal length, so the data's is not used");
  }
}

}  // namespace

Report eval(const EvalArguments& arguments, const Compute& compute) {
  const Predictor predictor = load_predictor(arguments.weights, compute);
  Protocol protocol = arguments.protocol == "nyu" ? Protocol::nyu() : Protocol::full(predictor.config().max_depth);
  protocol.max_depth = arguments.max_depth.value_or(protocol.max_depth);
  const Dataset data = open_data(arguments.data, arguments.data_options);
  const Survey survey(data);
  survey.require_range(protocol.max_depth);
  note_focal(predictor, data, survey);

  ProgressBar bar(data.size());
  const DepthMetrics metrics = evaluate(predictor, data, protocol, [&](Index done) { bar.show(done); });
  require(metrics.images > 0, "no image in ", arguments.data, " has depth that the ", protocol.name,
          " protocol scores");
  if (metrics.images < data.size())
    note("Left out for want of depth: ", counted(data.size() - metrics.images, "image"));

  Report report{scores_json(metrics),
                text(counted(metrics.images, "image"), ", ", protocol.name, " protocol, depth from ",
                     protocol.min_depth, " to ", protocol.max_depth, " m\n")};
  report.json["protocol"] = protocol.name;
  report.json["max_depth"] = protocol.max_depth;
  for (const auto& [name, value] : DepthMetrics::fields()) {
    report.words += text(name, std::string(10 - std::string_view(name).size(), ' '), decimal(metrics.*value, 4), "\n");
  }
  return report;
}

}  // namespace graphdepth::cli
