#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "graphdepth/data/split.hpp"
#include "graphdepth/eval/evaluate.hpp"
#include "graphdepth/train/report/comparison.hpp"
#include "graphdepth/train/report/page.hpp"
#include "graphdepth/train/run_folder.hpp"
#include "graphdepth/util/stopwatch.hpp"

namespace graphdepth {

/// What a run tells people and programs: `metrics.jsonl` and `report.html`.
class RunLog {
 public:
  /// It borrows `folder`.
  RunLog(RunFolder& folder, const Split& data, std::string data_description, Metadata settings, Protocol protocol,
         Index first_step)
      : folder_(&folder),
        history_(folder.metrics(), first_step),
        shown_((data.validation.size() > 0 ? data.validation : data.training).evenly_spaced(4)),
        protocol_(std::move(protocol)),
        page_{.title = text(RunFolder::report_title, full_path(folder.path()).filename()),
              .data = std::move(data_description),
              .settings = std::move(settings),
              .protocol = protocol_.description(),
              .shows_training_samples = data.validation.size() == 0} {}

  /// A long run records only some of its steps.
  void record(const Progress& progress, double learning_rate) {
    constexpr Index max_records = 2000;
    if (!progress.ends_epoch() && progress.step % ceil_div(progress.steps, max_records) != 0) return;
    History::Record record{{"step", progress.step}, {"epoch", progress.epoch()}, {"learning_rate", learning_rate}};
    if (progress.loss) record["loss"] = *progress.loss;
    if (progress.samples_per_second) record["samples_per_second"] = *progress.samples_per_second;
    if (progress.validation) record["validation"] = scores_json(*progress.validation);
    if (progress.validation && progress.validation_by_source.size() > 1) {
      for (const auto& [source, scores] : progress.validation_by_source)
        record["by_source"][source] = scores_json(scores);
    }
    history_.add(std::move(record));
  }

  bool report_is_due() const { return since_report_.seconds() >= seconds_between_reports_; }

  void write_report(const Progress& progress, const AnyGraphDepth& model, const Lens& lens, bool running) {
    const Stopwatch work;
    const Predictor predictor(model, lens);

    page_.comparisons.clear();
    for (Index index = 0; index < shown_.size(); ++index) {
      const Sample sample = shown_.load(index);
      page_.comparisons += report::comparison(shown_.files(index).image, sample,
                                              predict_sample(predictor, sample, shown_.options()), protocol_);
    }
    folder_->save_report(page_.html(progress, history_, running));
    seconds_between_reports_ = std::max(60.0, 50 * work.seconds());  // at most 2% of a run
    since_report_ = {};
  }

 private:
  RunFolder* folder_;
  History history_;
  Dataset shown_;
  Protocol protocol_;
  report::Page page_;
  Stopwatch since_report_;
  double seconds_between_reports_ = 20;
};

}  // namespace graphdepth
