#pragma once

#include <algorithm>
#include <filesystem>
#include <utility>

#include "graphdepth/data/stats.hpp"
#include "graphdepth/eval/evaluate.hpp"
#include "graphdepth/train/report/comparison.hpp"
#include "graphdepth/train/report/page.hpp"
#include "graphdepth/util/stopwatch.hpp"

namespace graphdepth {

/// What a run tells people and programs: `metrics.jsonl` and `report.html`.
class RunLog {
 public:
  RunLog(const std::filesystem::path& folder, const Split& data, const DatasetStats& stats, Metadata settings,
         Protocol protocol, Index first_step)
      : report_(report_in(folder)),
        history_(folder / "metrics.jsonl", first_step),
        shown_(data.validation.size() > 0 ? data.validation : data.training),
        protocol_(std::move(protocol)),
        page_{text("GraphDepth run ", full_path(folder).filename()), describe_data(data, stats), std::move(settings),
              protocol_.description(), data.validation.size() == 0} {}

  static std::filesystem::path report_in(const std::filesystem::path& folder) { return folder / "report.html"; }

  /// A long run records only some of its steps.
  void record(const Progress& progress, double learning_rate) {
    constexpr Index max_records = 2000;
    if (!progress.ends_epoch() && progress.step % ceil_div(progress.steps, max_records) != 0) return;
    History::Record record{{"step", progress.step}, {"epoch", progress.epoch()}, {"learning_rate", learning_rate}};
    if (progress.loss) record["loss"] = *progress.loss;
    if (progress.samples_per_second) record["samples_per_second"] = *progress.samples_per_second;
    if (progress.validation) record["validation"] = scores_json(*progress.validation);
    history_.add(std::move(record));
  }

  bool report_is_due() const { return since_report_.seconds() >= seconds_between_reports_; }

  void write_report(const Progress& progress, const AnyGraphDepth& model, const Lens& lens, bool running) {
    const Stopwatch work;
    const Predictor predictor(model, lens);
    const Index count = std::min<Index>(shown_.size(), 4);
    page_.comparisons.clear();
    for (Index i = 0; i < count; ++i) {
      const Index index = i * shown_.size() / count;
      const Sample sample = shown_.load(index);
      page_.comparisons += report::comparison(shown_.files(index).image, sample,
                                              predict_sample(predictor, sample, shown_.options()), protocol_);
    }
    write_file(report_, page_.html(progress, history_, running));
    seconds_between_reports_ = std::max(60.0, 50 * work.seconds());  // at most 2% of a run
    since_report_ = {};
  }

 private:
  std::filesystem::path report_;
  History history_;
  Dataset shown_;
  Protocol protocol_;
  report::Page page_;
  Stopwatch since_report_;
  double seconds_between_reports_ = 20;
};

}  // namespace graphdepth
