#include <format>
#include <graphdepth/train/trainer.hpp>

#include "data_inputs.hpp"
#include "interrupt.hpp"
#include "scores.hpp"

namespace graphdepth::cli {
namespace {

void note_model(const Trainer& trainer, const Recipe& recipe) {
  const Lens& lens = trainer.lens();
  const DatasetStats& stats = trainer.stats();
  note(std::format("Model: {}, {}, {:.1f} M parameters, input {}x{}, up to {:.4g} m", text(recipe.model.encoder),
                   to_string(recipe.model.graph), double(trainer.model().parameter_count()) / 1e6, lens.input.width,
                   lens.input.height, trainer.max_depth() * stats.depth_scale(lens)));
  const bool has_focal = stats.without_focal() < stats.size();
  note_camera(stats, lens, has_focal ? "the others' median" : "the starting model's");
  if (lens.takes_focal()) {
    const Size size = stats.typical_size();
    note(std::format("Camera: the model will assume {:.2f} px at {}x{} for images with no focal length",
                     lens.assumed_focal(size), size.width, size.height));
  } else if (lens.rule == LensRule::aware) {
    note("No focal length is known (--focal), so the model's metres will hold only for this camera's field of view");
  }
}

void note_start(const Trainer& trainer, const TrainArguments& arguments, const Split& data) {
  const Recipe& recipe = arguments.recipe;
  const Progress& progress = trainer.progress();
  note("Run: ", counted(progress.steps, "step"), " of ", counted(progress.samples_per_step, "sample"),
       "; the report is ", trainer.report_file());
  const std::optional<Index> planned = trainer.resumed_steps();
  if (arguments.resume && !planned)
    note("There is no checkpoint in ", arguments.out, " to resume, so a new run starts");
  if (planned) {
    note("Resuming after step ", progress.step, " of ", progress.steps,
         *planned == progress.steps ? ""
                                    : text("; the run was to have ", *planned, ", so the rate follows a new schedule"));
  } else if (!recipe.starting_weights.empty()) {
    note("Fine-tuning ", recipe.starting_weights, " at a rate of ", recipe.peak_rate());
  } else if (recipe.encoder_weights.empty()) {
    note("The encoder starts from RANDOM weights, and will need far more data. For pretrained ones, run ",
         "`scripts/fetch-encoder.sh ", recipe.model.encoder, "` and give the file with --encoder-weights");
  } else {
    note("The encoder starts from ", recipe.encoder_weights);
  }
  if (!recipe.teacher.empty()) note("The teacher is ", recipe.teacher);
  if (const std::optional<DepthMetrics>& scores = trainer.starting_scores()) {
    note("Before step 1, on ",
         counted(scores->images, data.validation.size() > 0 ? "validation image" : "training image"), ": ",
         scores_text(*scores));
  }
  if (recipe.keeps_best() && data.validation.size() == 0)
    note("There is nothing to validate on (--val-share, --val-data), so the newest model is kept, not the best");
}

std::string epoch_and_loss(const Progress& progress) {
  return std::format("epoch {}/{}{}", progress.epoch(), progress.epochs(),
                     progress.loss ? std::format("  loss {:.4f}", *progress.loss) : "");
}

Report report_of(const Trainer& trainer, std::optional<double> first_loss) {
  const Progress& end = trainer.progress();
  const std::optional<BestModel::Score> best = trainer.best();
  Json json{{"model", trainer.model_file().string()},
            {"report", trainer.report_file().string()},
            {"finished", end.finished()},
            {"step", end.step},
            {"steps", end.steps},
            {"model_step", best ? best->step : end.saved_step},
            {"first_loss", value_or_null(first_loss)},
            {"loss", value_or_null(end.loss)},
            {"samples_per_second", value_or_null(end.samples_per_second)},
            {"empty_batches", end.empty_batches},
            {"skipped_steps", end.skipped_steps},
            {"masked_fraction", trainer.stats().masked_fraction(trainer.lens(), trainer.max_depth())},
            {"starting_scores", value_or_null(trainer.starting_scores().transform(scores_json))},
            {"validation", value_or_null(end.validation.transform(scores_json))}};
  std::string summary;
  if (end.validation_by_source.size() > 1) {
    json["validation_sources"] = sources_json(end.validation_by_source);
    summary += "Validation by source:\n" + sources_text(end.validation_by_source);
  }
  if (end.empty_batches > 0) summary += std::format("Batches skipped for want of depth: {}\n", end.empty_batches);
  if (end.skipped_steps > 0)
    summary += std::format("Steps skipped for a gradient that was not finite: {}\n", end.skipped_steps);
  if (best) {
    summary += std::format("Kept the best model, {}, with a validation abs_rel of {:.3f}\n",
                           best->step > 0 ? std::format("from step {}", best->step) : "which is still the STARTING one",
                           best->abs_rel);
  }
  if (end.finished()) return {json, summary + std::format("Wrote {}\n", trainer.model_file().string())};
  summary += std::format("Stopped, with step {} of {} saved. To continue, give the same command with --resume\n",
                         end.saved_step, end.steps);
  return {json, summary, interrupted() ? interrupted_status() : 0};
}

}  // namespace

Report train(const TrainArguments& arguments, const Compute& compute) {
  const Split data = open_training_split(arguments);
  Recipe recipe = arguments.recipe;
  recipe.precision = compute.precision;
  if (!arguments.augment) recipe.augmentation = Augmentation::none();
  Trainer trainer(data, recipe,
                  {.folder = arguments.out,
                   .resume = arguments.resume,
                   .device = compute.device,
                   .seconds_between_checkpoints = 60 * arguments.checkpoint_minutes,
                   .ranks = compute.ranks,
                   .overwrite = arguments.overwrite});
  stop_cleanly_on_interrupt();
  note("Data: ", trainer.data_description());
  note_model(trainer, recipe);
  note_start(trainer, arguments, data);

  const Index first_step = trainer.progress().step;
  std::optional<double> first_loss;
  ProgressBar bar(trainer.progress().steps);
  trainer.run([&](const Progress& progress) {
    if (!first_loss) first_loss = progress.loss;
    if (progress.ends_epoch())
      note(epoch_and_loss(progress), progress.validation ? "  validation: " + scores_text(*progress.validation) : "");
    bar.show(progress.step, epoch_and_loss(progress));
    if (interrupted()) note("Saving; Ctrl-C again gives that up");
    return !interrupted() && progress.step - first_step != arguments.stop_after;
  });
  return report_of(trainer, first_loss);
}

}  // namespace graphdepth::cli
