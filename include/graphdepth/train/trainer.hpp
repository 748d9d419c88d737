#pragma once

#include <algorithm>
#include <filesystem>
#include <format>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "graphdepth/data/loader.hpp"
#include "graphdepth/train/best_model.hpp"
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
  bool overwrite = false;                    ///< Replaces a run in `folder`, and any other files with its files' names.
};

/// Trains GraphDepth, and keeps `model.safetensors`, checkpoints and a report in a folder. With the same devices and
/// thread count, a run that is stopped and resumed ends with the same bits as one that is not.
class Trainer {
 public:
  /// A run stops after this many steps in a row with a loss or a gradient that is not finite.
  static constexpr Index max_failing_steps = 10;

  /// Checks the data and the folder, and loads the checkpoint or the starting weights. It scores a starting model.
  Trainer(Split data, const Recipe& recipe, const RunOptions& options)
      : data_(std::move(data)),
        recipe_(recipe),
        options_(options),
        progress_(recipe.plan(data_.training.size(), options.ranks->size())),
        stats_(checked_stats()),
        description_(recipe.description_for(stats_)),
        folder_(options.folder, {options.resume, options.overwrite, ranks().is_root(), recipe.starting_weights}),
        resumed_from_(open_checkpoint()),
        model_(make_model()),
        result_(recipe.ema_decay > 0 ? make_model() : model_),
        distillation_(recipe.teacher.empty() ? nullptr : std::make_unique<Distillation>(recipe.teacher, model_)),
        optimizer_(recipe.optimizer_for(model_, progress_.steps, distillation_.get())),
        step_(model_, optimizer_, lens().input, {recipe.batch_size, options.ranks, recipe.loss, distillation_.get()}) {
    const std::optional<Safetensors> file = std::exchange(resumed_from_, std::nullopt);
    if (!file) initialize_weights();
    if (recipe.ema_decay > 0) optimizer_.keep_ema(result_, model_, recipe.ema_decay);
    if (recipe.keeps_best() && data_.validation.size() > 0) best_.emplace(make_model());
    if (file) {
      restore(*file);
    } else if (!recipe.starting_weights.empty()) {
      score_starting_model();
    }
    require(ranks().total(double(progress_.step)) == double(progress_.step * ranks().size()),
            "the ranks found different checkpoints; every machine must see the same ", options.folder);
    if (!ranks().is_root()) return;
    folder_.begin(file.has_value());
    log_.emplace(folder_, data_, data_description(), checkpoint().all_settings(), protocol(), progress_.step);
    if (progress_.validation) log_->record(progress_, 0);
  }

  const DatasetStats& stats() const { return stats_; }
  std::string data_description() const { return describe_data(data_, stats_, lens(), max_depth()); }
  const Lens& lens() const { return description_.lens; }
  double max_depth() const { return description_.config.max_depth; }
  const AnyGraphDepth& model() const { return model_; }
  /// What is validated: the model, or its average.
  const AnyGraphDepth& result() const { return result_; }
  const Progress& progress() const { return progress_; }
  /// Of a model to fine-tune, on the validation samples or else on a few training samples. None after a resume.
  const std::optional<DepthMetrics>& starting_scores() const { return starting_scores_; }
  /// Of the saved model, if that is the best and not the newest.
  std::optional<BestModel::Score> best() const { return best_ ? best_->score() : std::nullopt; }
  std::filesystem::path model_file() const { return folder_.model(); }
  std::filesystem::path report_file() const { return folder_.report(); }
  /// How long the checkpoint's run was to be. If that is not `progress().steps`, the rate follows the new length.
  std::optional<Index> resumed_steps() const { return resumed_steps_; }

  /// Trains to the end, or until `on_step` returns false on any rank. It saves either way, and before it reports an
  /// unreadable file.
  Progress run(const std::function<bool(const Progress&)>& on_step = {}) {
    const int threads = on_host() ? 1 + cpu_threads() / 8 : std::min(cpu_threads(), 16);
    Loader loader(data_.training, {lens(), max_depth()},
                  {.batch_size = progress_.samples_per_step,
                   .seed = recipe_.seed,
                   .augmentation = recipe_.augmentation,
                   .threads = threads,
                   .shard = ranks().rank(),
                   .shards = ranks().size(),
                   .sizes = recipe_.sizes},
                  progress_.step);
    // A kill may have come between the last checkpoint and its model file.
    if (progress_.finished() && ranks().is_root()) folder_.save_model(kept_model(), lens());
    since_save_ = {};
    while (!progress_.finished()) {
      train_on_next(loader);
      progress_.validation.reset();
      if (progress_.ends_epoch()) validate();
      if (log_) log_->record(progress_, rate_at(recipe_.schedule(progress_.steps), progress_.step - 1));
      if (since_save_.seconds() >= options_.seconds_between_checkpoints) save();
      if (ranks().any(on_step && !on_step(progress_))) break;
      saving_on_error([&] {
        if (log_ && log_->report_is_due()) log_->write_report(progress_, result_, lens(), true);
      });
    }
    save();
    if (log_) log_->write_report(progress_, kept_model(), lens(), false);
    return progress_;
  }

 private:
  Communicator& ranks() const { return *options_.ranks; }
  bool on_host() const { return options_.device.memory().is_host(); }
  Protocol protocol() const { return Protocol::full(max_depth()); }
  const AnyGraphDepth& kept_model() const { return best_ && best_->score() ? best_->model() : result_; }

  DatasetStats checked_stats() const {
    require(recipe_.lens != LensRule::plain || !data_.training.options().focal,
            "a model with the plain lens rule uses no focal length; leave DataOptions::focal out");
    DatasetStats stats(data_.training);
    const auto trained_range =
        recipe_.starting_description().transform([](const ModelDescription& start) { return start.config.max_depth; });
    require_disjoint(data_);
    if (recipe_.lens == LensRule::rays) {
      stats.require_range(recipe_.model.max_depth, usual_range({.camera_aware = true}));
      return stats;
    }
    stats.require_range(recipe_.model.max_depth, trained_range);
    if (data_.validation.size() == 0 || data_.validation.name() == data_.training.name()) return stats;
    // Separate validation data may be in another unit. A few near frames may just be close-ups.
    const DatasetStats validation(data_.validation);
    if (validation.size() >= 10 || validation.depth_at(0.5) > stats.depth_at(0.5))
      validation.require_range(recipe_.model.max_depth, trained_range);
    return stats;
  }

  /// Earlier releases fine-tuned for the starting model's camera and range, so a run keeps those of its checkpoint. The
  /// setting "camera" tells whether the data's camera has changed.
  std::optional<Safetensors> open_checkpoint() {
    std::optional<Safetensors> file = options_.resume ? folder_.open_checkpoint() : std::nullopt;
    if (!file || recipe_.starting_weights.empty()) return file;
    const auto saved = [&](const char* key) {
      return file->metadata().contains(key) ? detail::parse_number<double>(file->metadata().at(key)) : std::nullopt;
    };
    if (lens().takes_focal() && saved("focal") > 0) description_.lens.focal = saved("focal");
    if (saved("max_depth") == recipe_.model.max_depth) description_.config.max_depth = recipe_.model.max_depth;
    return file;
  }

  void restore(const Safetensors& file) {
    if (best_) best_->restore_score(file);
    resumed_steps_ = checkpoint().restore(file, progress_);
    progress_.skipped_steps = optimizer_.counts().skipped;
  }

  void score_starting_model() {
    const Predictor predictor(result_, lens());
    // A model that is to learn several sources does not know all their scales yet.
    if (!recipe_.trust_depth && !data_.training.unit_is_known() && data_.training.sources().empty())
      require_same_scale(predictor, data_.training, ". If the depth is right, say so (Recipe::trust_depth)");
    if (data_.validation.size() == 0) {
      starting_scores_ = evaluate(predictor, data_.training.evenly_spaced(scale_check_samples), protocol());
    } else {
      validate();
      starting_scores_ = progress_.validation;
    }
  }

  AnyGraphDepth make_model() const {
    AnyGraphDepth model(description_.config, {options_.device, recipe_.precision, recipe_.seed});
    model.train();
    recipe_.freeze_parts(model);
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
    const std::optional<ModelDescription> start = recipe_.starting_description();
    if (start && !start->config.camera_aware && model.config().camera_aware) {
      const AnyGraphDepth earlier(start->config, {options_.device, recipe_.precision});
      load_weights(earlier, recipe_.starting_weights);
      return make_camera_aware(earlier, model);
    }
    if (!recipe_.starting_weights.empty()) load_weights(model, recipe_.starting_weights);
    if (start && !start->config.camera_aware) keep_metres(model, *start, lens().input, stats_);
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
            " that training saw has depth within ", max_depth(),
            " m; check GraphDepthConfig::max_depth and DataOptions::focal");
  }

  [[noreturn]] void give_up() const {
    std::string names;
    for (const Index sample : monitor_.failing().front()) names += text("\n  ", data_.training.files(sample).image);
    const auto checkpoint = folder_.newest_checkpoint();
    fail(ErrorCode::not_finite, "training stopped at step ", progress_.step,
         ": the loss or its gradient was not finite for ", monitor_.failing().size(),
         " steps, none of which was applied. Lower the learning rate, or train in float32. ",
         checkpoint ? text("The last good checkpoint is ", *checkpoint, ". ") : "", "The first such step had:", names);
  }

  void validate() {
    if (data_.validation.size() == 0) return;
    const Predictor predictor(result_, lens());
    progress_.validation_by_source = evaluate_by_source(data_.validation, ranks(), [&](const Dataset& part) {
      DepthMetrics own;
      saving_on_error([&] { own = evaluate(predictor, part, protocol()); });
      return own;
    });
    progress_.validation = mean_over_sources(progress_.validation_by_source);
    if (best_) best_->offer(result_, progress_.step, *progress_.validation);
  }

  /// A file that one rank cannot read stops them all, once the run is saved.
  template <class Read>
  void saving_on_error(const Read& read) {
    std::string problem;
    ErrorCode code = ErrorCode::device;
    try {
      read();
    } catch (const Error& error) {
      problem = error.what();
      code = error.code();
    }
    if (!ranks().any(!problem.empty())) return;
    save();
    ranks().any(true);  // The first rank to fail may end the others.
    fail(code, problem.empty() ? "another rank could not read a file" : problem,
         progress_.saved_step > 0 ? "\nThe run is saved; once that is mended, continue with RunOptions::resume" : "");
  }

  /// Weights whose latest step failed must not displace a good checkpoint.
  void save() {
    read_losses();
    if (!monitor_.failing().empty() || progress_.step == progress_.saved_step) return;
    if (ranks().is_root()) checkpoint().save(folder_, progress_);
    progress_.saved_step = progress_.step;
    if (ranks().is_root()) folder_.save_model(kept_model(), lens());
    since_save_ = {};
  }

  Checkpoint checkpoint() const {
    const Lens camera = stats_.lens_for(lens().input, lens().rule);
    Checkpoint all{
        .settings = to_metadata(description_),
        .newer_settings = {{"camera", camera.focal ? std::format("of focal length {:g} px",
                                                                 camera.assumed_focal(stats_.typical_size()))
                                                   : "of unknown focal length"},
                           {"frozen_blocks", text(recipe_.frozen_blocks)},
                           {"border_probability", detail::exact_text(recipe_.augmentation.border_probability)}},
        .parts = {{"model.", model_.state()}, {"optimizer.", optimizer_.state()}, {"dropout.", model_.generators()}}};
    if (best_ && best_->score()) {
      all.state = best_->metadata();
      all.parts.emplace_back("best.", best_->model().state());
    }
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
  std::optional<Safetensors> resumed_from_;  ///< Only during construction.
  AnyGraphDepth model_, result_;
  std::unique_ptr<const Distillation> distillation_;
  AdamW optimizer_;
  TrainingStep step_;
  LossMonitor monitor_;
  std::optional<BestModel> best_;
  std::optional<DepthMetrics> starting_scores_;
  std::optional<RunLog> log_;
  std::optional<Index> resumed_steps_;
  Stopwatch since_save_;
  bool warmed_up_ = false;
  double timed_samples_ = 0, timed_seconds_ = 0;
};

}  // namespace graphdepth
