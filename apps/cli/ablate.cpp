#include <graphdepth/eval/evaluate.hpp>
#include <graphdepth/eval/flops.hpp>
#include <graphdepth/train/history.hpp>

#include "inputs.hpp"
#include "timing.hpp"

namespace graphdepth::cli {
namespace {

/// Data that each trained row is scored on.
struct TestSet {
  std::string name;
  Dataset data;
  std::string protocol;
};

std::vector<TestSet> test_sets_of(const AblateArguments& arguments) {
  std::vector<TestSet> all;
  if (arguments.train.data.empty()) return all;
  all.push_back({"validation", open_split(arguments.train).validation, arguments.protocol});
  require(all[0].data.size() > 0, "there is nothing to score the rows on; give --val-data, or a larger --val-share");
  if (!arguments.zero_shot_data.empty()) {
    all.push_back({"zero_shot", open_data(arguments.zero_shot_data, {}, SplitKind::testing), "full"});
  }
  return all;
}

Json costs_of(GraphDepthConfig config, Size input, Index repeats, const Compute& compute) {
  config.block_input = input;
  const AnyGraphDepth model(config, {compute.device, compute.precision});
  const Index parameters = model.parameter_count();
  const double flops = count_flops(model, input);
  const double median = time_inference(model, {1, input.height, input.width, 3}, repeats).median;
  return {{"height", input.height}, {"width", input.width}, {"parameters", parameters},
          {"gflop", flops / 1e9},   {"median_ms", median},  {"images_per_second", 1000 / median}};
}

std::string table_text(const Json& rows, const std::vector<TestSet>& test_sets) {
  const auto cell = [](const std::string& words) {
    return std::string(11 - std::min<std::size_t>(10, words.size()), ' ') + words;
  };
  const auto first_cell = [](std::string words) { return words.append(30 - words.size(), ' '); };
  std::string table = first_cell("Configuration") + cell("Params (M)") + cell("GFLOP") + cell("Images/s");
  for (const TestSet& test_set : test_sets) {
    const std::string mark = test_set.name == "zero_shot" ? "*" : "";
    table += cell("RMSE" + mark) + cell("AbsRel" + mark) + cell("delta1" + mark);
  }
  for (const Json& row : rows) {
    table += "\n" + first_cell(row["title"]) + cell(decimal(double(row["parameters"]) / 1e6, 2)) +
             cell(decimal(row["gflop"], 1)) + cell(decimal(row["images_per_second"], 2));
    for (const TestSet& test_set : test_sets) {
      for (const char* score : {"rmse", "abs_rel", "delta1"}) table += cell(decimal(row[test_set.name][score], 3));
    }
  }
  return text(table, "\nInput ", rows[0]["width"].dump(), "x", rows[0]["height"].dump(),
              ". GFLOP counts convolutions and matrix products, and not the k-NN search.\n",
              test_sets.size() > 1 ? "* On the zero-shot data.\n" : "");
}

}  // namespace

Report ablate(const AblateArguments& arguments, const Compute& compute, const Compute& training) {
  const std::vector<TestSet> test_sets = test_sets_of(arguments);
  Json rows;
  for (const Ablation& ablation : ablation_table(arguments.table)) {
    note("== ", ablation.title);
    TrainArguments run = arguments.train;
    run.recipe.model = ablation.applied_to(run.recipe.model);
    run.out /= ablation.name;
    Size input = run.recipe.input.value_or(paper_input);
    Json row{{"name", ablation.name}, {"title", ablation.title}};
    if (!test_sets.empty()) {
      Report trained = train(run, training);
      if (!trained.json["finished"]) return trained;
      const Predictor predictor = load_predictor(trained.json["model"].get<std::string>(), compute);
      input = predictor.lens().input;
      for (const auto& [name, data, protocol] : test_sets) {
        const DepthMetrics scores = evaluate(predictor, data, Protocol::named(protocol, run.recipe.model.max_depth));
        require(scores.images > 0, "no image in ", data.name(), " has depth that the ", protocol, " protocol scores");
        row[name] = scores_json(scores);
      }
    }
    row.update(costs_of(run.recipe.model, input, arguments.repeats, compute));
    rows.push_back(std::move(row));
  }
  Report report{{{"table", arguments.table}, {"rows", rows}}, table_text(rows, test_sets)};
  if (!test_sets.empty()) {
    report.json["protocol"] = arguments.protocol;
    report.words +=
        text("Protocol ", arguments.protocol, ": ",
             Protocol::named(arguments.protocol, arguments.train.recipe.model.max_depth).description(), ".\n");
  }
  return report;
}

}  // namespace graphdepth::cli
