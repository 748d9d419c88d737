#include "graphdepth/train/trainer.hpp"

#include <sys/resource.h>

#include <csignal>
#include <limits>

#include "data/frames.hpp"
#include "train/batches.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

/// Five frames in batches of two, so each epoch ends on a batch of one. A frozen encoder keeps checkpoints small.
struct SmallRun {
  Scratch scratch;
  Dataset data = Dataset::open(write_frames(scratch, 5), {.focal = 60});
  Recipe recipe{.model = {.encoder = Encoder::resnet18},
                .input = Size{36, 48},
                .steps = 4,
                .batch_size = 2,
                .freeze_encoder = true};

  Trainer trainer(const std::string& folder = "run", bool resume = false) const {
    return {{data, data.subset({})}, recipe, {scratch / folder, resume}};
  }
  std::string saved_step() const {
    return Safetensors::open(scratch / "run/checkpoint.safetensors").metadata().at("step");
  }
};

auto until_step(Index last) {
  return [last](const Progress& progress) { return progress.step < last; };
}

std::vector<float> values_of(const Module& module, std::string_view name) {
  for (const Parameter& tensor : module.state()) {
    if (tensor.name == name) return cast<float>(tensor.full_precision()).to_vector();
  }
  fail("there is no ", name);
}

}  // namespace

TEST_SUITE("slow") {
  TEST_CASE("A deepened ResNet computes what the shallower one did, and its new blocks can learn") {
    Random random(3);
    const auto image = Tensor<float>::normal({1, 40, 56, 3}, random);
    for (const Encoder encoder : {Encoder::resnet34, Encoder::resnet101}) {
      const GraphDepth<float> shallow({.encoder = shallower(encoder)}, cpu_device(), 1);
      const GraphDepth<float> deep({.encoder = encoder}, cpu_device(), 2);
      CHECK(deep(image).depth.to_vector() != shallow(image).depth.to_vector());
      deepen(shallow, deep);
      CHECK(deep(image).depth.to_vector() == shallow(image).depth.to_vector());
      CHECK_THROWS_AS(deepen(deep, shallow), Error);
    }

    SmallRun run;
    run.recipe.steps = 1;
    run.trainer("shallow").run();
    run.recipe.model.encoder = Encoder::resnet34;
    run.recipe.starting_weights = run.scratch / "shallow/model.safetensors";
    run.recipe.freeze_encoder = false;
    CHECK_THROWS_AS(run.trainer("refused"), Error);
    run.recipe.deepen = run.recipe.trust_depth = true;
    Trainer trainer = run.trainer();
    const std::vector<float> zeros(64);
    CHECK(values_of(trainer.model(), "encoder.layer1.2.bn2.weight") == zeros);
    trainer.run();
    CHECK(values_of(trainer.model(), "encoder.layer1.2.bn2.weight") != zeros);
  }

  TEST_CASE("20 steps equal 10, a stop and 10 more, bit for bit") {
    SmallRun run;
    run.recipe.steps = 20;
    run.recipe.freeze_encoder = false;
    run.recipe.ema_decay = 0.5;
    std::optional<double> first_loss;
    const Progress whole = run.trainer("whole").run([&](const Progress& progress) {
      if (!first_loss) first_loss = progress.loss;
      return true;
    });
    CHECK(whole.loss < first_loss);
    CHECK(run.trainer().run(until_step(10)).saved_step == 10);
    run.scratch.write("run/metrics.jsonl",
                      contents_of(run.scratch / "run/metrics.jsonl") + "{\"step\":11}\n{\"step\":1");
    Trainer resumed = run.trainer("run", true);
    CHECK(resumed.run().finished());
    for (const std::string file : {"model.safetensors", "checkpoint.safetensors"}) {
      CHECK((contents_of(run.scratch / "run" / file) == contents_of(run.scratch / "whole" / file)));
    }
    const std::vector<Point> rates = History(run.scratch / "run/metrics.jsonl", 20).series("/learning_rate");
    REQUIRE(rates.size() == 20);
    for (Index step = 0; const Point& rate : rates) CHECK(rate.x == double(++step));

    const AnyGraphDepth saved(run.recipe.model, {.random_weights = false});
    load_weights(saved, resumed.model_file());
    CHECK(values_of(saved, "depth_head.out.weight") == values_of(resumed.result(), "depth_head.out.weight"));
    CHECK(values_of(saved, "depth_head.out.weight") != values_of(resumed.model(), "depth_head.out.weight"));
  }

  TEST_CASE("a run with a teacher resumes bit for bit, only with that teacher, and saves a plain model") {
    SmallRun run;
    run.recipe.teacher = shipped_weights;
    run.trainer("whole").run();
    run.trainer().run(until_step(2));
    run.recipe.teacher.clear();
    check_refused([&] { run.trainer("run", true); }, {"trained with teacher", "not none"});
    run.trainer("alone").run();
    run.recipe.teacher = shipped_weights;
    run.trainer("run", true).run();
    const auto model_in = [&](const char* folder) { return contents_of(run.scratch / folder / "model.safetensors"); };
    CHECK((model_in("run") == model_in("whole")));
    CHECK((model_in("run") != model_in("alone")));
    CHECK(model_in("run").size() == model_in("alone").size());
  }

  TEST_CASE("an earlier release's checkpoint resumes, with its fewer settings, its locale and no record of its files") {
    const SmallRun run;
    run.trainer().run(until_step(1));
    const auto saved = Safetensors::open(run.scratch / "run/checkpoint.safetensors");
    Metadata metadata = saved.metadata();
    for (const char* key : {"teacher", "camera", "border_probability"}) REQUIRE(metadata.erase(key) == 1);
    metadata["augmentation"] = "zoom 1,3, turn 3, mirror, gamma 0,1, brightness 0,25, colour 0,1";
    std::filesystem::remove(run.scratch / "run" / OutputRecords::file_name);
    write_safetensors(run.scratch / "run/checkpoint.safetensors", saved.tensors(), metadata);
    Trainer resumed = run.trainer("run", true);
    CHECK(resumed.progress().step == 1);
    CHECK(resumed.run(until_step(2)).saved_step == 2);
  }

  TEST_CASE("a loss that stays NaN stops the run, names the samples and keeps the last good checkpoint") {
    SmallRun run;
    run.recipe.steps = 30;
    run.trainer().run(until_step(2));
    Trainer trainer = run.trainer("run", true);
    const std::vector<float> before = values_of(trainer.model(), "bottleneck.fuse.conv.weight");
    trainer.model().parameters().back().value.fill(std::numeric_limits<double>::quiet_NaN());
    check_refused([&] { trainer.run(); }, {"step 12", "not finite for 10 steps", "_rgb.png", "checkpoint.safetensors"});
    CHECK((values_of(trainer.model(), "bottleneck.fuse.conv.weight") == before));
    CHECK(run.saved_step() == "2");
  }

  TEST_CASE("a full disk while saving leaves a checkpoint to resume from") {
    const SmallRun run;
    run.trainer().run(until_step(1));
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const rlimit small{1 << 20, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &small) == 0);
    const std::string error = error_of([&] { run.trainer("run", true).run(until_step(2)); });
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    check_mentions(error, {"cannot write", "checkpoint.safetensors"});
    CHECK(run.trainer("run", true).progress().step == 1);
  }

  TEST_CASE("fine-tuning starts from a model's weights, and frozen parts stay") {
    SmallRun run;
    const AnyGraphDepth start({.encoder = Encoder::resnet18, .graph = Grid{4}}, {.seed = 5});
    save_model(start, {.input = {72, 96}, .focal = 100}, run.scratch / "start.safetensors");
    run.recipe = Recipe::fine_tuning(run.scratch / "start.safetensors");
    CHECK(run.recipe.model == start.config());
    run.recipe.input = {36, 48};
    run.recipe.trust_depth = true;
    run.recipe.steps = 1;
    run.recipe.freeze_encoder = true;
    for (const bool frozen_norms : {false, true}) {
      run.recipe.freeze_norms = frozen_norms;
      Trainer trainer = run.trainer(text("run", int{frozen_norms}));
      const auto stayed = [&](const char* name) { return values_of(trainer.model(), name) == values_of(start, name); };
      CHECK(stayed("bottleneck.fuse.bn.weight"));
      trainer.run();
      CHECK(trainer.lens().focal == 45);
      CHECK(stayed("encoder.conv1.weight"));
      CHECK(stayed("encoder.bn1.running_mean"));
      CHECK(stayed("bottleneck.fuse.bn.running_mean") == frozen_norms);
      CHECK_FALSE(stayed("bottleneck.fuse.bn.weight"));
    }
  }

  TEST_CASE("an encoder loads in any of timm's and torchvision's forms") {
    const Scratch scratch;
    const Module source({.seed = 3});
    const ResNet resnet(source.scope(), {{2, 2, 2, 2}, false});
    const AnyGraphDepth model({.encoder = Encoder::resnet18}, {.random_weights = false});
    for (const auto& [type, prefix, extras] :
         {std::tuple{DType::float32, "", true}, {DType::float16, "module.", true}, {DType::bfloat16, "", false}}) {
      std::vector<AnyTensor> held;
      std::map<std::string, StoredTensor> file;
      const auto add = [&, start = std::string(prefix)](const std::string& name, const AnyTensor& values) {
        const View& view = held.emplace_back(clone(values)).view();
        file[start + name] = {view.dtype(), view.shape(), {view.data<std::byte>(), std::size_t(view.bytes())}};
      };
      for (const Parameter& tensor : source.state()) {
        add(tensor.name,
            cast(tensor.is_conv_weight ? permute(tensor.full_precision(), {0, 3, 1, 2}) : tensor.full_precision(),
                 type));
      }
      if (extras) add("fc.weight", AnyTensor::full({1000, 512}, 0, cpu_device(), type));
      if (extras) add("bn1.num_batches_tracked", Tensor<std::int64_t>::zeros({}));
      write_safetensors(scratch / "encoder", file);
      load_encoder_weights(model, scratch / "encoder");
      CHECK(values_of(model, "encoder.conv1.weight") ==
            cast<float>(cast(source.state()[0].full_precision(), type)).to_vector());
    }
  }
}

TEST_CASE("a folder that holds a run is resumed with the same settings, or refused") {
  SmallRun run;
  {
    Trainer first = run.trainer();
    check_refused([&] { run.trainer("run", true); }, {"another run is writing"});
    first.run(until_step(1));
  }
  check_refused([&] { run.trainer(); }, {"already holds a run", "RunOptions::resume"});
  run.recipe.accumulation_steps = 2;
  check_refused([&] { run.trainer("run", true); }, {"cannot resume", "samples_per_step 2, not 4"});
  run.recipe.accumulation_steps = 1;
  run.recipe.augmentation.border_probability = 0;
  check_refused([&] { run.trainer("run", true); }, {"cannot resume", "border_probability 0.5, not 0"});
  CHECK(run.saved_step() == "1");
  run.scratch.write("other/model.safetensors", "somebody's");
  check_refused([&] { run.trainer("other", true); }, {"already holds a model"});
}

TEST_CASE("an empty batch is counted, and an unreadable file stops the run once it is saved") {
  SmallRun run;
  run.recipe.batch_size = 1;
  run.recipe.steps = 20;
  run.scratch.write("3_depth.png", png_file(3, 4, grey, 16, std::vector<int>(12, 0)));
  Trainer trainer = run.trainer();
  check_refused(
      [&] {
        trainer.run([&](const Progress& progress) {
          if (progress.step != 5) return true;
          CHECK(progress.empty_batches == 1);
          run.scratch.write("0_rgb.png", "");
          return true;
        });
      },
      {"0_rgb.png", "RunOptions::resume"});
  CHECK(run.saved_step() == text(trainer.progress().step));
}

TEST_CASE("a run replaces nobody else's files, unless it is told to") {
  const SmallRun run;
  for (const std::string name : {"report.html", "metrics.jsonl"}) {
    const auto file = run.scratch.write(text("in-", name, "/", name), "another tool's");
    for (const bool resume : {false, true})
      check_refused([&] { run.trainer("in-" + name, resume); }, {name, "OutputOptions::overwrite"});
    CHECK(contents_of(file) == "another tool's");
  }
  run.trainer("unsaved");
  CHECK_NOTHROW(run.trainer("unsaved"));  // A run that saved nothing may start again.

  run.scratch.write("in-report.html/checkpoint.previous.safetensors", "another run's");
  Trainer({run.data, run.data.subset({})}, run.recipe, {.folder = run.scratch / "in-report.html", .overwrite = true})
      .run(until_step(1));
  check_mentions(contents_of(run.scratch / "in-report.html/report.html"), {"GraphDepth run"});
  CHECK_FALSE(exists(run.scratch / "in-report.html/checkpoint.previous.safetensors"));
}

TEST_CASE("one close-up among the validation frames is no sign of another unit") {
  const SmallRun run;
  const Dataset close_up =
      Dataset::open(run.scratch.write("near.txt", write_frame(run.scratch, 9, 200)), {.focal = 60});
  CHECK_NOTHROW(Trainer({run.data, close_up}, run.recipe, {run.scratch / "apart"}));
  const Dataset all = Dataset::open(run.scratch.root(), {.focal = 60});
  CHECK_NOTHROW(Trainer(split_off_validation(all, 0.2), run.recipe, {run.scratch / "held-out"}));
  const Dataset far = Dataset::open(run.scratch.write("far.txt", write_frame(run.scratch, 9, 10000)));
  check_refused([&] { Trainer({run.data, far}, run.recipe, {run.scratch / "far"}); }, {"far.txt", "too far"});
}
