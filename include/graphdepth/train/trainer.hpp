#pragma once

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "graphdepth/data/loader.hpp"
#include "graphdepth/data/survey.hpp"
#include "graphdepth/train/evaluate.hpp"
#include "graphdepth/train/loss_watch.hpp"
#include "graphdepth/train/recipe.hpp"
#include "graphdepth/train/run_folder.hpp"
#include "graphdepth/train/step.hpp"

namespace graphdepth {

/// Where a run happens.
struct RunOptions {
  std::filesystem::path folder;
  bool resume = false;  ///< Continues the run in `folder`, if there is one.
  Device device = cpu_device();
  double seconds_between_checkpoints = 300;  ///< There is also one when the run stops or ends.
};

struct Progress {
  Index step = 0, steps = 0, steps_per_epoch = 0;
  Index saved_step = 0;                      ///< Of the newest checkpoint.
  Index empty_batches = 0;                   ///< Passed over because no pixel had depth.
  Index skipped_steps = 0;                   ///< Not applied because the gradient was not finite.
  std::optional<double> loss{};              ///< The mean of the latest steps. A GPU reports it a few steps late.
  std::optional<DepthMetrics> validation{};  ///< Only on a step that ends an epoch or the run.

  bool finished() const { return step >= steps; }
  bool ends_epoch() const { return step % steps_per_epoch == 0 || finished(); }
};

/// Trains GraphDepth, and keeps `model.safetensors` and checkpoints in a folder. With one device and thread count, a
/// run that is stopped and resumed ends with the same bits as one that is not.
class Trainer {
 public:
  /// A run stops after this many steps in a row with a loss or a gradient that is not finite.
  static constexpr Index max_failing_steps = 10;

  /// Checks the data and the folder, and loads the encoder or the checkpoint.
  Trainer(Split data, const Recipe& recipe, const RunOptions& options)
      : data_(std::move(data)),
        recipe_(recipe),
        seconds_between_checkpoints_(options.seconds_between_checkpoints),
        progress_(plan()),
        survey_(data_.training),
        lens_(choose_lens()),
        folder_(options.folder, options.resume),
        model_(recipe.model, {options.device, recipe.precision, recipe.seed}),
        optimizer_(recipe.optimizer_for(model_, progress_.steps)),
        step_(model_, optimizer_, lens_.input) {
    survey_.require_range(recipe.model.max_depth);
    if (data_.validation.size() > 0) Survey(data_.validation).require_range(recipe.model.max_depth);
    if (const auto checkpoint = folder_.open_checkpoint()) {
      restore(*checkpoint);
    } else if (!recipe.encoder_weights.empty()) {
      load_encoder_weights(model_, recipe.encoder_weights);
    }
    model_.train();
  }

  const Survey& survey() const { return survey_; }
  const Lens& lens() const { return lens_; }
  const AnyGraphDepth& model() const { return model_; }
  const Progress& progress() const { return progress_; }
  std::filesystem::path model_file() const { return folder_.model(); }
  /// How long the checkpoint's run was to be. If that is not `progress().steps`, the rate follows the new length.
  std::optional<Index> resumed_steps() const { return resumed_steps_; }

  /// Trains to the end, or until `on_step` returns false. It saves either way, and before it reports an unreadable
  /// file.
  Progress run(const std::function<bool(const Progress&)>& on_step = {}) {
    const int threads = on_host() ? 1 + cpu_threads() / 8 : std::min(cpu_threads(), 16);
    Loader loader(data_.training, {lens_, recipe_.model.max_depth},
                  {recipe_.batch_size, recipe_.seed, recipe_.augmentation, threads}, progress_.step);
    // A kill may have come between the last checkpoint and its model file.
    if (progress_.finished()) save_model(model_, lens_, folder_.model());
    saved_at_ = Clock::now();
    while (!progress_.finished()) {
      train_on(saving_on_error([&] { return loader.next(); }));
      if (on_host() || progress_.ends_epoch() || watch_.unread() == TrainingStep::max_unread) read_losses();
      progress_.validation = progress_.ends_epoch() ? saving_on_error([&] { return validate(); }) : std::nullopt;
      if (std::chrono::duration<double>(Clock::now() - saved_at_).count() >= seconds_between_checkpoints_) save();
      if (on_step && !on_step(progress_)) break;
    }
    save();
    return progress_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool on_host() const { return model_.device().memory().is_host(); }

  Progress plan() const {
    const Index length = recipe_.steps.value_or(recipe_.epochs);
    require(recipe_.batch_size > 0 && length > 0 && length < Index{1} << 31, "cannot train with batches of ",
            recipe_.batch_size, " for ", length, recipe_.steps ? " steps" : " epochs");
    const Index steps_per_epoch = ceil_div(data_.training.size(), recipe_.batch_size);
    return {.steps = recipe_.steps.value_or(recipe_.epochs * steps_per_epoch), .steps_per_epoch = steps_per_epoch};
  }

  Lens choose_lens() const {
    require(recipe_.lens == LensRule::aware || !data_.training.options().focal,
            "a model with the plain lens rule uses no focal length; leave --focal out");
    const Size input =
        recipe_.input.value_or(Lens{.input = Recipe::default_input}.input_size_for(survey_.typical_size()));
    require(std::min(input.height, input.width) > 0 && std::max(input.height, input.width) <= Lens::max_side,
            "each side of the input must be from 1 to ", Lens::max_side, " pixels, not ", input.width, "x",
            input.height);
    return survey_.lens_for(input, recipe_.lens);
  }

  void train_on(const Batch& batch) {
    if (batch.valid_pixels > 0) {
      step_.run(batch);
      watch_.expect(batch.samples);
    } else {
      ++progress_.empty_batches;
    }
    ++progress_.step;
  }

  void read_losses() {
    const std::vector<float> losses = step_.take_losses();
    const Index skipped = optimizer_.counts().skipped;
    // In float16 a gradient that overflows is routine: the loss scale is finding its level.
    const bool all_failed = skipped - progress_.skipped_steps == std::ssize(losses) && model_.dtype() != DType::float16;
    progress_.skipped_steps = skipped;
    for (const float loss : losses) watch_.read(loss, all_failed);
    if (watch_.has_mean()) progress_.loss = watch_.mean();
    const Index failing = std::ssize(watch_.failing());
    if (failing >= max_failing_steps || (failing > 0 && progress_.finished())) give_up();
    require(progress_.empty_batches < progress_.steps, "no sample in ", data_.training.name(),
            " that training saw has depth within ", recipe_.model.max_depth, " m; check --max-depth and --focal");
  }

  [[noreturn]] void give_up() const {
    std::string names;
    for (const Index sample : watch_.failing().front()) names += text("\n  ", data_.training.files(sample).image);
    const auto checkpoint = folder_.newest_checkpoint();
    fail("training stopped at step ", progress_.step, ": the loss or its gradient was not finite for ",
         watch_.failing().size(), " steps, none of which was applied. Lower the learning rate, or train in float32. ",
         checkpoint ? text("The last good checkpoint is ", *checkpoint, ". ") : "", "The first such step had:", names);
  }

  std::optional<DepthMetrics> validate() const {
    if (data_.validation.size() == 0) return std::nullopt;
    return evaluate(Predictor(model_, lens_), data_.validation, Protocol::full(recipe_.model.max_depth));
  }

  template <class Read>
  std::invoke_result_t<Read> saving_on_error(Read read) {
    try {
      return read();
    } catch (const Error& error) {
      save();
      fail(error.what(),
           progress_.saved_step > 0 ? "\nThe run is saved; once that is mended, continue with --resume" : "");
    }
  }

  /// Weights whose latest step failed must not displace a good checkpoint.
  void save() {
    read_losses();
    if (!watch_.failing().empty() || progress_.step == progress_.saved_step) return;
    TensorWriter tensors;
    tensors.add(model_.state(), "model.");
    tensors.add(optimizer_.state(), "optimizer.");
    Metadata metadata = settings();
    metadata.insert({{"step", text(progress_.step)},
                     {"steps", text(progress_.steps)},
                     {"empty_batches", text(progress_.empty_batches)}});
    folder_.save_checkpoint(tensors, metadata);
    progress_.saved_step = progress_.step;
    save_model(model_, lens_, folder_.model());
    saved_at_ = Clock::now();
  }

  void restore(const Safetensors& checkpoint) {
    check_format_version(checkpoint);
    const detail::MetadataReader saved(checkpoint);
    try {
      for (const auto& [key, value] : settings()) {
        require(saved.word(key.c_str()) == value, "it was trained with ", key, " ", saved.word(key.c_str()), ", not ",
                value, "; give the same data and options as before, or start a new run in another folder");
      }
      resumed_steps_ = saved.number<Index>("steps", 1, Shape::max_elements);
      progress_.saved_step = progress_.step = saved.number<Index>("step", 0, Shape::max_elements);
      progress_.empty_batches = saved.number<Index>("empty_batches", 0, progress_.step);
      require(progress_.step <= progress_.steps, "it is at step ", progress_.step, ", past the ", progress_.steps,
              " asked for; give the same --epochs or --steps as before");
    } catch (const Error& error) {
      fail("cannot resume from ", checkpoint.name(), ": ", error.what());
    }
    load_tensors(model_.state(), checkpoint, "model.");
    load_tensors(optimizer_.state(), checkpoint, "optimizer.");
    progress_.skipped_steps = optimizer_.counts().skipped;
  }

  Metadata settings() const {
    Metadata all = to_metadata({recipe_.model, lens_});
    all.try_emplace("focal", "none");
    all.merge(recipe_.settings());
    all["data"] = data_.training.fingerprint();
    return all;
  }

  Split data_;
  Recipe recipe_;
  double seconds_between_checkpoints_;
  Progress progress_;
  Survey survey_;
  Lens lens_;
  RunFolder folder_;
  AnyGraphDepth model_;
  AdamW optimizer_;
  TrainingStep step_;
  LossWatch watch_;
  std::optional<Index> resumed_steps_;
  Clock::time_point saved_at_;
};

}  // namespace graphdepth
