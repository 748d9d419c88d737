#include <graphdepth/train/trainer.hpp>

#include "inputs.hpp"
#include "interrupt.hpp"

namespace graphdepth::cli {
namespace {

void note_start(const Trainer& trainer, const Recipe& recipe) {
  const Lens& lens = trainer.lens();
  note("Model: ", recipe.model.encoder, ", ", to_string(recipe.model.graph), ", ",
       decimal(double(trainer.model().parameter_count()) / 1e6, 1), " M parameters, input ", lens.input.width, "x",
       lens.input.height, ", up to ", recipe.model.max_depth, " m");
  if (lens.rule == LensRule::aware && !lens.focal) {
    note("No focal length is known (--focal), so the model's metres will hold only for this camera's field of view");
  }
  const Progress& progress = trainer.progress();
  note("Run: ", counted(progress.steps, "step"), " of ", counted(progress.samples_per_step, "sample"),
       "; the report is ", trainer.report_file());
  if (const auto planned = trainer.resumed_steps()) {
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
}

std::string epoch_and_loss(const Progress& progress) {
  return text("epoch ", progress.epoch(), "/", progress.epochs(),
              progress.loss ? "  loss " + decimal(*progress.loss, 4) : "");
}

std::string validation_text(const std::optional<DepthMetrics>& scores) {
  if (!scores) return "";
  return text("  validation: delta1 ", decimal(scores->delta1, 3), ", abs_rel ", decimal(scores->abs_rel, 3), ", rmse ",
              decimal(scores->rmse, 3), " m",
              scores->stereo_images > 0
                  ? text(", bad2 ", decimal(scores->bad2, 3), ", mae ", decimal(scores->mae, 3), " m")
                  : "");
}

Report report_of(const Trainer& trainer, std::optional<double> first_loss) {
  const Progress& end = trainer.progress();
  Report report{{{"model", trainer.model_file().string()},
                 {"report", trainer.report_file().string()},
                 {"finished", end.finished()},
                 {"step", end.step},
                 {"steps", end.steps},
                 {"first_loss", value_or_null(first_loss)},
                 {"loss", value_or_null(end.loss)},
                 {"samples_per_second", value_or_null(end.samples_per_second)},
                 {"empty_batches", end.empty_batches},
                 {"skipped_steps", end.skipped_steps},
                 {"validation", end.validation ? scores_json(*end.validation) : Json()}}};
  if (end.empty_batches > 0) report.words += text("Batches passed over for want of depth: ", end.empty_batches, "\n");
  if (end.skipped_steps > 0)
    report.words += text("Steps skipped for a gradient that was not finite: ", end.skipped_steps, "\n");
  if (end.finished()) {
    report.words += text("Wrote ", trainer.model_file(), "\n");
  } else {
    report.words += text("Stopped, with step ", end.saved_step, " of ", end.steps,
                         " saved. To continue, give the same command with --resume\n");
    report.exit_status = interrupted() ? interrupted_status() : 0;
  }
  return report;
}

}  // namespace

Report train(const TrainArguments& arguments, const Compute& compute) {
  const Split data = open_split(arguments);
  Recipe recipe = arguments.recipe;
  recipe.precision = compute.precision;
  if (!arguments.augment) recipe.augmentation = Augmentation::none();
  Trainer trainer(data, recipe,
                  {arguments.out, arguments.resume, compute.device, 60 * arguments.checkpoint_minutes, compute.ranks});
  stop_cleanly_on_interrupt();
  note("Data: ", describe_data(data, trainer.stats()));
  note_start(trainer, recipe);

  const Index first_step = trainer.progress().step;
  std::optional<double> first_loss;
  ProgressBar bar(trainer.progress().steps);
  trainer.run([&](const Progress& progress) {
    if (!first_loss) first_loss = progress.loss;
    if (progress.ends_epoch()) note(epoch_and_loss(progress), validation_text(progress.validation));
    bar.show(progress.step, epoch_and_loss(progress));
    if (interrupted()) note("Saving; Ctrl-C again gives that up");
    return !interrupted() && progress.step - first_step != arguments.stop_after;
  });
  return report_of(trainer, first_loss);
}

}  // namespace graphdepth::cli
