#pragma once

#include <format>
#include <graphdepth/objects/metrics.hpp>

#include "commands.hpp"

namespace graphdepth::cli {

/// The same scores for programs, for people and for the box plot.
class ObjectScores {
 public:
  explicit ObjectScores(const ObjectOutcomes& all) {
    add_line("", {"objects", "MAE m", "AbsRel", "delta1", "median m", "outliers"});
    report.json = add("all", all);
  }

  void add_groups(const char* key, const OutcomeGroups& groups) {
    report.words += "\n";
    for (const auto& [name, outcomes] : groups) report.json[key][name] = add(name, outcomes);
  }

  Json add(const std::string& name, const ObjectOutcomes& outcomes) {
    const ObjectMetrics scores(outcomes);
    const BoxPlotStats& errors = box_plots.emplace_back(name, scores.errors).second;
    add_line(name, {text(scores.objects), decimal(scores.mae, 3), decimal(scores.abs_rel, 4), decimal(scores.delta1, 4),
                    decimal(errors.median, 3), text(errors.outliers.size())});
    return {{"objects", scores.objects},
            {"mae", scores.mae},
            {"abs_rel", scores.abs_rel},
            {"delta1", scores.delta1},
            {"rmse", scores.rmse},
            {"expected_mae", scores.expected_mae},
            {"error_quartiles", {errors.first_quartile, errors.median, errors.third_quartile}},
            {"outliers", errors.outliers.size()}};
  }

  Report report;
  std::vector<std::pair<std::string, BoxPlotStats>> box_plots;

 private:
  void add_line(const std::string& name, const std::vector<std::string>& cells) {
    report.words += std::format("{:<21} ", name);
    for (const std::string& cell : cells) report.words += std::format(" {:>9}", cell);
    report.words += "\n";
  }
};

}  // namespace graphdepth::cli
