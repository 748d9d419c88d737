#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "graphdepth/data/loader.hpp"
#include "graphdepth/train/checkpoint.hpp"
#include "graphdepth/train/deepen.hpp"
#include "graphdepth/train/loss_monitor.hpp"
#include "graphdepth/train/recipe.hpp"
#include "graphdepth/train/run_log.hpp"
#include "graphdepth/train/step.hpp"

namespace graphdepth {

/// Where a run happens.
struct RunOptions {
  std::filesystem::path folder;
  bool resume = false;  ///< Continues the run in `folder`, if there is one.
  Device device = cpu_device();
  double seconds_between_checkpoints = 300;  ///< There is also one when the run stops or ends.
  Communicator* ranks = &single_process();   ///< Each makes the same trainer. Only the first writes in `folder`.
};

/// Trains GraphDepth, and keeps `model.safetensors`, checkpoints and a report in a folder. With the same devices and
/// thread count, a run that is stopped and resumed ends with the same bits as one that is not.
class Trainer {
 public:
  /// A run stops after this many steps in a row with a loss or a gradient that is not finite.
  static constexpr Index max_failing_steps = 10;

  /// Checks the data and the folder, and loads the starting weights or the checkpoint.
  Trainer(Split data, const Recipe& recipe, const RunOptions& options)
      : data_(std::move(data)),
        recipe_(recipe),
        options_(options),
        progress_(recipe.plan(data_.training.size(), options.ranks->size())),
        stats_(checked_stats()),
        description_(recipe.description_for(stats_)),
        folder_(options.folder, options.resume, options.ranks->is_root()),
        model_(make_model()),
        result_(recipe.ema_decay > 0 ? make_model() : model_),
        distillation_(recipe.teacher.empty() ? nullptr : std::make_unique<Distillation>(recipe.teacher, model_)),
        optimizer_(recipe.optimizer_for(model_, progress_.steps, distillation_.get())),
        step_(model_, optimizer_, lens().input, {recipe.batch_size, options.ranks, recipe.loss, distillation_.get()}) {
    const auto file = options.resume ? folder_.open_checkpoint() : std::nullopt;
    if (!file) initialize_weights();
    if (recipe.ema_decay > 0) optimizer_.keep_ema(result_, model_, recipe.ema_decay);
    if (file) {
      resumed_steps_ = checkpoint().restore(*file, progress_);
      progress_.skipped_steps = optimizer_.counts().skipped;
    }
    require(ranks().total(double(progress_.step)) == double(progress_.step * ranks().size()),
            "the ranks found different checkpoints; every machine must see the same ", options.folder);
    if (ranks().is_root())
      log_.emplace(options.folder, data_, stats_, checkpoint().settings, protocol(), progress_.step);
  }

  const DatasetStats& stats() const { return stats_; }
  const Lens& lens() const { return description_.lens; }
  const AnyGraphDepth& model() const { return model_; }
  /// What is validated and saved: the model, or its average.
  const AnyGraphDepth& result() const { return result_; }
  const Progress& progress() const { return progress_; }
  std::filesystem::path model_file() const { return folder_.model(); }
  std::filesystem::path report_file() const { return RunLog::report_in(options_.folder); }
  /// How long the checkpoint's run was to be. If that is not `progress().steps`, the rate follows the new length.
  std::optional<Index> resumed_steps() const { return resumed_steps_; }

  /// Trains to the end, or until `on_step` returns false on any rank. It saves either way, and before it reports an
  /// unreadable file.
  Progress run(const std::function<bool(const Progress&)>& on_step = {}) {
    const int threads = on_host() ? 1 + cpu_threads() / 8 : std::min(cpu_threads(), 16);
    Loader loader(
        data_.training, {lens(), recipe_.model.max_depth},
        {progress_.samples_per_step, recipe_.seed, recipe_.augmentation, threads, ranks().rank(), ranks().size()},
        progress_.step);
    // A kill may have come between the last checkpoint and its model file.
    if (progress_.finished() && ranks().is_root()) save_model(result_, lens(), folder_.model());
    since_save_ = {};
    while (!progress_.finished()) {
      train_on_next(loader);
      progress_.validation = progress_.ends_epoch() ? validate() : std::nullopt;
      if (log_) log_->record(progress_, rate_at(recipe_.schedule(progress_.steps), progress_.step - 1));
      if (since_save_.seconds() >= options_.seconds_between_checkpoints) save();
      if (ranks().any(on_step && !on_step(progress_))) break;
      saving_on_error([&] {
        if (log_ && log_->report_is_due()) log_->write_report(progress_, result_, lens(), true);
      });
    }
    save();
    if (log_) log_->write_report(progress_, result_, lens(), false);
    return progress_;
  }

 private:
  Communicator& ranks() const { return *options_.ranks; }
  bool on_host() const { return options_.device.memory().is_host(); }
  Protocol protocol() const { return Protocol::full(recipe_.model.max_depth); }

  DatasetStats checked_stats() const {
    require(recipe_.lens == LensRule::aware || !data_.training.options().focal,
            "a model with the plain lens rule uses no focal length; leave DataOptions::focal out");
    DatasetStats stats(data_.training);
    stats.require_range(recipe_.model.max_depth);
    if (data_.validation.size() > 0) DatasetStats(data_.validation).require_range(recipe_.model.max_depth);
    return stats;
  }

  AnyGraphDepth make_model() const {
    AnyGraphDepth model(description_.config, {options_.device, recipe_.precision, recipe_.seed});
    model.train();
    model.freeze_norms(recipe_.freeze_norms);
    if (recipe_.freeze_encoder) model.freeze(spec_of(recipe_.model.encoder).pretrained);
    return model;
  }

  void initialize_weights() const {
    if (!recipe_.deepen) return load_start(model_);
    GraphDepthConfig config = description_.config;
    config.encoder = shallower(config.encoder);
    const AnyGraphDepth shallow(config, {options_.device, recipe_.precision, recipe_.seed});
    load_start(shallow);
    deepen(shallow, model_);
  }

  void load_start(const AnyGraphDepth& model) const {
    if (!recipe_.starting_weights.empty()) load_weights(model, recipe_.starting_weights);
    if (!recipe_.encoder_weights.empty()) load_encoder_weights(model, recipe_.encoder_weights);
  }

  void train_on_next(Loader& loader) {
    const Stopwatch watch;
    const std::vector<Index> samples = loader.samples_of(progress_.step);
    Batch batch;
    saving_on_error([&] { batch = loader.next(); });
    if (step_.run(batch)) {
      monitor_.expect(samples);
    } else {
      ++progress_.empty_batches;
    }
    ++progress_.step;
    if (on_host() || progress_.ends_epoch() || monitor_.unread() == TrainingStep::max_unread) read_losses();
    if (!std::exchange(warmed_up_, true)) return;
    timed_samples_ += double(samples.size());
    timed_seconds_ += watch.seconds();
    progress_.samples_per_second = timed_samples_ / timed_seconds_;
  }

  void read_losses() {
    const std::vector<float> losses = step_.take_losses();
    const Index skipped = optimizer_.counts().skipped;
    // In float16 a gradient that overflows is routine: the loss scale is finding its level.
    const bool all_failed = skipped - progress_.skipped_steps == std::ssize(losses) && model_.dtype() != DType::float16;
    progress_.skipped_steps = skipped;
    for (const float loss : losses) monitor_.read(loss, all_failed);
    if (monitor_.has_mean()) progress_.loss = monitor_.mean();
    const Index failing = std::ssize(monitor_.failing());
    if (failing >= max_failing_steps || (failing > 0 && progress_.finished())) give_up();
    require(progress_.empty_batches < progress_.steps, "no sample in ", data_.training.name(),
            " that training saw has depth within ", recipe_.model.max_depth,
            " m; check GraphDepthConfig::max_depth and DataOptions::focal");
  }

  [[noreturn]] void give_up() const {
    std::string names;
    for (const Index sample : monitor_.failing().front()) names += text("\n  ", data_.training.files(sample).image);
    const auto checkpoint = folder_.newest_checkpoint();
    fail("training stopped at step ", progress_.step, ": the loss or its gradient was not finite for ",
         monitor_.failing().size(), " steps, none of which was applied. Lower the learning rate, or train in float32. ",
         checkpoint ? text("The last good checkpoint is ", *checkpoint, ". ") : "", "The first such step had:", names);
  }

  std::optional<DepthMetrics> validate() {
    if (data_.validation.size() == 0) return std::nullopt;
    DepthMetrics own;
    saving_on_error([&] { own = evaluate(Predictor(result_, lens()), shard(data_.validation, ranks()), protocol()); });
    return merged_over(ranks(), own);
  }

  /// A file that one rank cannot read stops them all, once the run is saved.
  template <class Read>
  void saving_on_error(const Read& read) {
    std::string problem;
    try {
      read();
    } catch (const Error& error) {
      problem = error.what();
    }
    if (!ranks().any(!problem.empty())) return;
    save();
    ranks().any(true);  // The first rank to fail may end the others.
    fail(problem.empty() ? "another rank could not read a file" : problem,
         progress_.saved_step > 0 ? "\nThe run is saved; once that is mended, continue with RunOptions::resume" : "");
  }

  /// Weights whose latest step failed must not displace a good checkpoint.
  void save() {
    read_losses();
    if (!monitor_.failing().empty() || progress_.step == progress_.saved_step) return;
    if (ranks().is_root()) checkpoint().save(folder_, progress_);
    progress_.saved_step = progress_.step;
    if (ranks().is_root()) save_model(result_, lens(), folder_.model());
    since_save_ = {};
  }

  Checkpoint checkpoint() const {
    Checkpoint all{to_metadata(description_), {{"model.", model_.state()}, {"optimizer.", optimizer_.state()}}};
    if (recipe_.ema_decay > 0) all.parts.emplace_back("average.", result_.state());
    if (distillation_) all.parts.emplace_back("teaching.", distillation_->state());
    all.settings.merge(recipe_.settings());
    all.settings.insert({{"focal", "none"},
                         {"teacher", distillation_ ? distillation_->fingerprint() : "none"},
                         {"samples_per_step", text(progress_.samples_per_step)},
                         {"data", data_.training.fingerprint()}});
    return all;
  }

  Split data_;
  Recipe recipe_;
  RunOptions options_;
  Progress progress_;
  DatasetStats stats_;
  ModelDescription description_;
  RunFolder folder_;
  AnyGraphDepth model_, result_;
  std::unique_ptr<const Distillation> distillation_;
  AdamW optimizer_;
  TrainingStep step_;
  LossMonitor monitor_;
  std::optional<RunLog> log_;
  std::optional<Index> resumed_steps_;
  Stopwatch since_save_;
  bool warmed_up_ = false;
  double timed_samples_ = 0, timed_seconds_ = 0;
};

}  // namespace graphdepth
