#include "data/frames.hpp"
#include "graphdepth/train/trainer.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

/// Six frames of 1 to 3 m, and a model that reads about 2 m in them through its own camera, which is 60 px.
struct FineTuning {
  Scratch scratch;
  std::filesystem::path list = write_frames(scratch, 6), start = save_start();
  Recipe recipe = Recipe::fine_tuning(start);

  FineTuning() {
    recipe.steps = 4;
    recipe.batch_size = 4;
    recipe.freeze_encoder = recipe.freeze_norms = true;
  }

  std::filesystem::path save_start() const {
    const AnyGraphDepth model({.encoder = Encoder::resnet18}, {.seed = 5});
    for (const Parameter& tensor : model.state()) {
      if (tensor.name == "depth_head.out.bias") tensor.assign(full_like(tensor.full_precision(), -1.4));
    }
    save_model(model, {.input = {36, 48}, .focal = 45}, scratch / "start.safetensors");
    return scratch / "start.safetensors";
  }

  Trainer trainer(const std::string& folder, const DataOptions& options = {}, bool resume = false) const {
    const Dataset data = Dataset::open(list, options);
    return {{data.subset({0, 1, 2, 3}), data.subset({4, 5})}, recipe, {scratch / folder, resume}};
  }

  DepthMap predict(const Predictor& predictor, const PredictOptions& options = {}) const {
    return predictor.predict(read_image(scratch / "0_rgb.png"), options);
  }
};

double worst_relative_difference(const FloatImage& got, const FloatImage& expected) {
  double worst = 0;
  for (const auto [a, b] : std::views::zip(got.values, expected.values)) worst = std::max(worst, std::abs(a / b - 1.0));
  return worst;
}

}  // namespace

TEST_SUITE("slow") {
  TEST_CASE("fine-tuning takes on the data's camera and any range, and keeps the metres") {
    FineTuning run;
    struct Case {
      double focal, asked_range, range, tolerance;
    };
    for (const auto& [focal, asked_range, range, tolerance] :
         {Case{72, 10, 12, 1e-4}, Case{60, 20, 20, 0.02}, Case{40, 10, 10, 0.02}, Case{72, 6, 6, 0.03}}) {
      INFO(focal, " px, ", asked_range, " m");
      run.recipe.model.max_depth = asked_range;
      const Trainer trainer = run.trainer("run", {.focal = focal});
      CHECK(trainer.max_depth() == range);
      const DepthMap before = run.predict(Predictor::load(run.start), {focal});
      const DepthMap after = run.predict(Predictor(trainer.model(), trainer.lens()));
      CHECK(after.focal.value_or(0) == doctest::Approx(focal));
      CHECK(worst_relative_difference(after.depth, before.depth) < tolerance);
      CHECK(worst_relative_difference(after.uncertainty, before.uncertainty) < 1e-4);
    }
    CHECK(run.trainer("run").lens().focal == 45);
  }

  TEST_CASE("fine-tuning refuses depth that is a unit's worth from the starting model's") {
    FineTuning run;
    check_refused([&] { run.trainer("run", {.units_per_metre = 256}); },
                  {"times farther", "DataOptions::units_per_metre", "Recipe::trust_depth"});
    run.recipe.trust_depth = true;
    CHECK_NOTHROW(run.trainer("run", {.units_per_metre = 256}));
  }

  TEST_CASE("fine-tuning scores its start and keeps the best model, across a resume too") {
    FineTuning run;
    run.recipe.learning_rate = 3e-3;
    Trainer whole = run.trainer("whole");
    REQUIRE(whole.starting_scores().has_value());
    std::vector<double> errors{whole.starting_scores().value_or(DepthMetrics{}).abs_rel};
    whole.run([&](const Progress& progress) {
      errors.push_back(progress.validation.value_or(DepthMetrics{}).abs_rel);
      return true;
    });
    const Dataset validation = Dataset::open(run.list).subset({4, 5});
    const auto error_of_model = [&](const std::filesystem::path& file) {
      return evaluate(Predictor::load(file), validation, Protocol::full(10)).abs_rel;
    };
    CHECK(errors[0] == doctest::Approx(error_of_model(run.start)));
    CHECK(error_of_model(whole.model_file()) == doctest::Approx(std::ranges::min(errors)));
    run.trainer("run").run([](const Progress& progress) { return progress.step < 3; });
    run.trainer("run", {}, true).run();
    CHECK((contents_of(run.scratch / "run/model.safetensors") == contents_of(whole.model_file())));

    run.recipe.learning_rate = 0.3;
    run.recipe.steps = 1;
    Trainer ruined = run.trainer("ruined");
    CHECK(ruined.run().validation.value_or(DepthMetrics{}).abs_rel > 2 * errors[0]);
    CHECK(error_of_model(ruined.model_file()) == doctest::Approx(errors[0]));
  }

  TEST_CASE("a fine-tuning run resumes only with its camera, and an earlier release's keeps the starting model's") {
    const FineTuning run;
    const auto one_step = [](const Progress& /*progress*/) { return false; };
    run.trainer("run", {.focal = 72}).run(one_step);
    check_refused([&] { run.trainer("run", {.focal = 50}, true); }, {"cannot resume", "72 px", "50 px"});
    check_refused([&] { run.trainer("run", {}, true); }, {"cannot resume", "unknown focal length"});

    const auto path = run.scratch / "run/checkpoint.safetensors";
    const auto saved = Safetensors::open(path);
    Metadata metadata = saved.metadata();
    for (const char* key : {"camera", "border_probability", "best_step", "best_abs_rel"}) metadata.erase(key);
    metadata["focal"] = "45";
    metadata["max_depth"] = "10";
    write_safetensors(path, saved.tensors(), metadata);
    for (int times = 0; times < 2; ++times) {
      Trainer resumed = run.trainer("run", {.focal = 72}, true);
      CHECK((resumed.lens().focal == 45 && resumed.max_depth() == 10));
      resumed.run(one_step);
    }
  }
}
