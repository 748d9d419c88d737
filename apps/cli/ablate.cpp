#include <format>
#include <graphdepth/eval/evaluate.hpp>
#include <graphdepth/eval/flops.hpp>
#include <graphdepth/train/history.hpp>

#include "data_inputs.hpp"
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
  all.push_back({"validation", open_training_split(arguments.train).validation, arguments.protocol});
  require(all[0].data.size() > 0, "there is nothing to score the rows on; give --val-data, or a larger --val-share");
  if (!arguments.zero_shot_data.empty()) {
    all.push_back({"zero_shot", open_dataset(arguments.zero_shot_data, {}, SplitKind::testing), "full"});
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
  std::string table = std::format("{:<30}{:>11}{:>11}{:>11}", "Configuration", "Params (M)", "GFLOP", "Images/s");
  for (const TestSet& test_set : test_sets) {
    const std::string mark = test_set.name == "zero_shot" ? "*" : "";
    table += std::format("{:>11}{:>11}{:>11}", "RMSE" + mark, "AbsRel" + mark, "delta1" + mark);
  }
  for (const Json& row : rows) {
    table += std::format("\n{:<30}{:>11.2f}{:>11.1f}{:>11.2f}", row["title"].get<std::string>(),
                         double(row["parameters"]) / 1e6, double(row["gflop"]), double(row["images_per_second"]));
    for (const TestSet& test_set : test_sets) {
      for (const char* score : {"rmse", "abs_rel", "delta1"})
        table += std::format("{:>11.3f}", double(row[test_set.name][score]));
    }
  }
  return std::format("{}\nInput {}x{}. GFLOP counts convolutions and matrix products, and not the k-NN search.\n{}",
                     table, Index(rows[0]["width"]), Index(rows[0]["height"]),
                     test_sets.size() > 1 ? "* On the zero-shot data.\n" : "");
}

/// Adds the model's scores on each test set to its row.
void add_scores(Json& row, const Predictor& predictor, const std::vector<TestSet>& test_sets) {
  for (const auto& [name, data, protocol] : test_sets) {
    const DepthMetrics scores = evaluate(predictor, data, Protocol::named(protocol, predictor.config().max_depth));
    require(scores.images > 0, "no image in ", data.name(), " has depth that the ", protocol, " protocol scores");
    row[name] = scores_json(scores);
  }
}

}  // namespace

Report ablate(const AblateArguments& arguments, const Compute& compute, const Compute& training) {
  const std::vector<TestSet> test_sets = test_sets_of(arguments);
  Json rows = Json::array();
  Json failures = Json::array();
  for (const Ablation& ablation : ablation_table(arguments.table)) {
    note("== ", ablation.title);
    TrainArguments run = arguments.train;
    run.recipe.model = ablation.applied_to(run.recipe.model);
    run.out /= ablation.name;
    Size input = run.recipe.input.value_or(paper_input);
    Json row{{"name", ablation.name}, {"title", ablation.title}};
    try {
      if (!test_sets.empty()) {
        Report trained = train(run, training);
        if (!trained.json["finished"]) return trained;
        const Predictor predictor = load_predictor(trained.json["model"].get<std::string>(), compute);
        input = predictor.lens().input;
        add_scores(row, predictor, test_sets);
      }
      row.update(costs_of(run.recipe.model, input, arguments.repeats, compute));
      rows.push_back(std::move(row));
    } catch (const Error& error) {
      // What stops the first row would stop them all. A later failure must not cost the others their table.
      if (rows.empty()) throw;
      const std::string message = with_flag_names(error.what());
      note("error: ", message);
      failures.push_back({{"name", ablation.name}, {"error", message}});
    }
  }
  Json json{{"table", arguments.table}, {"rows", rows}, {"failures", failures}};
  std::string summary = table_text(rows, test_sets);
  if (!test_sets.empty()) {
    json["protocol"] = arguments.protocol;
    summary += std::format("Protocol {}: {}.\n", arguments.protocol,
                           Protocol::named(arguments.protocol, arguments.train.recipe.model.max_depth).description());
  }
  for (const Json& failure : failures) summary += std::format("FAILED: {}\n", failure["name"].get<std::string>());
  return {json, summary, failures.empty() ? 0 : 1};
}

}  // namespace graphdepth::cli
