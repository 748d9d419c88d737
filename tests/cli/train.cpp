#include "cli/process.hpp"
#include "graphdepth/serialize/safetensors.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

const std::string recipes = GRAPHDEPTH_SOURCE_DIR "/recipes/";

void check_fails(const Words& words, std::initializer_list<std::string> parts) {
  const Ending ending = run_command(words);
  CHECK(ending.status != 0);
  check_mentions(ending.errors, parts);
}

}  // namespace

TEST_CASE("bad data and options are refused before anything is written") {
  const Scratch scratch;
  const Words train = Words{"train"} + small_training(write_frames(scratch, 2), scratch / "run");
  check_fails(train + Words{"--depth-scale", "10"}, {"too far", "--depth-scale"});
  check_fails(train + Words{"--graph", "knn99"}, {"k must be from 1 to 64"});
  check_fails(train + Words{"--lr", "nan"}, {"--lr", "not a positive number"});
  check_fails(train + Words{"--weights", scratch.write("model.pth", std::string("PK\3\4\0\0\10\10\0\0", 10))},
              {"model.pth", "PyTorch"});
  check_fails(train + Words{"--recipe", scratch.write("typo.toml", "[train]\nepoch = 3\n")}, {"typo.toml", "`epoch`"});
  check_fails(train + Words{"--recipe", scratch.write("flat.toml", "epochs = 3\n")}, {"flat.toml", "[train]"});
  check_fails(train + Words{"--recipe", recipes + "midair.toml"}, {"no [train] section"});
  std::filesystem::remove(scratch / "1_depth.png");
  check_fails(train, {"list.txt, line 2", "1_depth.png"});
  CHECK_FALSE(exists(scratch / "run"));
}

TEST_CASE("a recipe's mistakes are named with their line") {
  const Scratch scratch;
  const auto check_recipe = [&](const std::string& lines, std::initializer_list<std::string> parts) {
    check_fails({"train", "--recipe", scratch.write("r.toml", "[train]\n" + lines), "--data", "absent", "--out",
                 scratch / "run"},
                parts);
  };
  check_recipe("encoder = resnet18", {"r.toml, line 2", "not TOML"});
  check_recipe("epochs = 1\nepochs = 2", {"line 3", "not TOML"});
  check_recipe("epochs = 1\nsteps = 2", {"--steps", "excludes"});
  check_recipe("epochs = 1.5", {"r.toml, line 2", "--epochs"});
  check_recipe("lr = nan", {"r.toml, line 2", "not a positive number"});
  check_recipe("lr = [1, 2]", {"line 2", "one number"});
  check_recipe("epochs = true", {"line 2", "one number"});
  check_recipe("freeze-norms = 'no'", {"line 2", "true or false"});
  check_recipe("attention = true\nno-attention = true", {"opposite"});
  check_recipe("weights = \"runs/#1/m.safetensors\"  # mine", {"runs/#1/m.safetensors: No such file"});
}

TEST_CASE("a recipe is TOML, and means what its options mean on the command line" * doctest::test_suite("slow")) {
  const Scratch scratch;
  const auto data = write_frames(scratch, 2);
  const auto recipe =
      scratch.write("r.toml",
                    "\xef\xbb\xbf[train] # mine\r\nsteps = 0x1\r\nseed = 1_0\r\nlr = 2e-0_3\r\n'loss' = '''log'''\r\n"
                    "no-attention = true\r\nuncertainty = false\r\nno-augment = false\r\nfov = 60\r\n");
  const auto model_from = [&](const char* out, const Words& options) {
    const Ending ending = run_command(Words{"train", "--focal", "70"} + options + small_training(data, scratch / out));
    return std::pair(contents_of(ending.json()["model"].get<std::string>()), ending.errors);
  };
  const auto [from_options, notes] = model_from("options", {"--steps", "1", "--seed", "010", "--lr", "0.002", "--loss",
                                                            "log", "--no-attention", "--no-uncertainty", "--resume"});
  CHECK((model_from("recipe", {"--recipe", recipe}).first == from_options));
  check_mentions(notes, {"no checkpoint in", "a new run starts", "will assume 70.00 px"});
}

TEST_CASE("integers are decimal, and a refused option is reported as JSON") {
  const Words bench{"bench", "--encoder", "resnet18", "--repeats", "1", "--width", "32", "--height"};
  CHECK(run_command(bench + Words{"040"}).json()["height"] == 40);
  check_mentions(run_command(bench + Words{"0x40"}).json()["error"], {"--height", "whole number"});
  check_mentions(run_command({"predict", "x.jpg", "--focal", "abc"}).json()["error"], {"--focal"});
}

TEST_CASE("eval keeps the camera at another input size, and one bad frame does not cost it the rest" *
          doctest::test_suite("slow")) {
  const Scratch scratch;
  const Words eval{"eval",
                   "--data",
                   write_frames(scratch, 3),
                   "--weights",
                   shipped_weights,
                   "--height",
                   "42",
                   "--width",
                   "56",
                   "--max-depth",
                   "70"};
  scratch.write("1_depth.png", "");
  const Ending ending = run_command(eval);
  check_mentions(ending.errors, {"assumed: 58.57 px at 64x48", "1_depth.png"});
  CHECK(ending.status == 1);
  CHECK((ending.json()["images"] == 2 && ending.json()["failures"].size() == 1));
}

TEST_CASE("Ctrl-C saves and stops, and a kill while saving loses only the newest steps" * doctest::test_suite("slow")) {
  const Scratch scratch;
  const Words train = program + Words{"train", "--steps", "5000", "--batch", "2"} +
                      small_training(write_frames(scratch, 4), scratch / "run") + on_cpu_as_json;
  Process first(train);
  first.run_until([&] { return first.errors().contains("epoch 2/"); });
  first.send(SIGINT);
  const Ending stopped = first.finish();
  CHECK(stopped.status == 130);
  check_mentions(stopped.errors, {"Device: cpu", "4 samples to train on", "size 64x48", "on 100% of pixels", "RANDOM"});
  const Index step = stopped.json()["step"];
  check_mentions(contents_of(scratch / "run/report.html"), {text("Stopped</b> at step ", step), "Training loss"});

  Process second(train + Words{"--resume", "--checkpoint-minutes", "1e-9"});
  second.run_until([&] { return exists(scratch / "run/checkpoint.previous.safetensors"); });
  second.send(SIGKILL);
  check_mentions(second.finish().errors, {text("Resuming after step ", step)});
  const Ending third = Process(train + Words{"--resume", "--stop-after", "1"}).finish();
  CHECK(third.status == 0);
  CHECK(third.json()["step"] > step);
  for (const auto& file : std::filesystem::directory_iterator(scratch / "run"))
    CHECK(file.path().extension() != ".unfinished");
}

TEST_CASE("options override a recipe, and one model scores alike in WHU's and Mid-Air's layouts" *
          doctest::test_suite("slow")) {
  const Scratch scratch;
  REQUIRE(Process({beside_program("aerial_scenes"), scratch / "data", "4", "2", "32"}).finish().status == 0);
  const Ending trained = run_command(Words{"train", "--recipe", recipes + "whu.toml", "--steps", "2"} +
                                     small_training(scratch / "data/whu", scratch / "run"));
  const std::string model = trained.json()["model"];
  check_mentions(trained.errors, {"whu/train (WHU layout)", "2 steps of 4 samples"});
  Metadata saved = Safetensors::open(model).metadata();
  CHECK(text(saved["encoder"], " ", saved["graph"], saved["knn_k"], " ", saved["max_depth"], " ", saved["lens"], " ",
             saved["input_width"]) == "resnet18 knn16 1000 plain 48");

  const auto score = [&](const std::string& name) {
    return run_command({"eval", "--recipe", recipes + name + ".toml", "--data", scratch / "data" / name, "--weights",
                        model, "--height", "36", "--width", "48"})
        .json();
  };
  const auto whu = score("whu");
  const auto mid_air = score("midair");
  CHECK((whu["images"] == 2 && mid_air["images"] == 2 && mid_air["protocol"] == "midair"));
  // Half floats are a quarter or half a metre apart here.
  CHECK(std::abs(double(whu["rmse"]) - double(mid_air["rmse"])) < 0.05);

  const Ending tuned = run_command({"train", "--weights", model, "--data", scratch / "data/whu", "--out",
                                    scratch / "tuned", "--steps", "1", "--graph", "knn8", "--freeze-encoder"});
  check_mentions(tuned.errors, {"Fine-tuning", "rate of 0.0001", "Before step 1", "input 48x36, up to 1000 m"});
  CHECK(Safetensors::open(scratch / "tuned/model.safetensors").metadata().at("knn_k") == "8");
}

TEST_CASE("every recipe gives options that its commands know") {
  const Scratch scratch;
  for (const std::string name : {"nyu", "eth3d", "whu"}) {
    check_fails(
        {"ablate", "--recipe", recipes + name + ".toml", "--data", scratch / "absent", "--out", scratch / "run"},
        {"absent: No such file"});
  }
}

TEST_CASE("one command measures a table of ablations, and with data trains and scores it" *
          doctest::test_suite("slow")) {
  const Scratch scratch;
  const auto rows =
      run_command({"ablate", "--encoder", "resnet18", "--height", "36", "--width", "48", "--repeats", "1"})
          .json()["rows"];
  REQUIRE(rows.size() == 8);
  for (const auto& row : rows) CHECK((row["gflop"] > 0.1 && row["images_per_second"] > 0));
  for (std::size_t i = 1; i < 5; ++i) CHECK(rows[i]["parameters"] > rows[i - 1]["parameters"]);
  CHECK(rows[4]["parameters"] == 13'365'314);

  const auto data = write_frames(scratch, 4);
  const Ending ending = Process(program +
                                Words{"ablate", "--table", "6", "--steps", "1", "--val-share", "0.3", "--repeats", "1",
                                      "--device", "cpu", "--zero-shot-data", data} +
                                small_training(data, scratch / "runs"))
                            .finish();
  CHECK(ending.status == 0);
  check_mentions(ending.output, {"RMSE*", "Grid, 4 neighbours", "k-NN, k = 32", "13.37", "Protocol full"});
  CHECK(Safetensors::open(scratch / "runs/knn32/model.safetensors").metadata().at("knn_k") == "32");
}

TEST_CASE("a model with a block of its own and no uncertainty is saved, scored and used" *
          doctest::test_suite("slow")) {
  const Scratch scratch;
  const auto data = write_frames(scratch, 2);
  const std::string model = run_command(Words{"train", "--block", "mixer", "--no-uncertainty", "--steps", "1"} +
                                        small_training(data, scratch / "run"))
                                .json()["model"];
  const auto scores = run_command({"eval", "--data", data, "--weights", model}).json();
  CHECK((scores["rmse"] > 0 && !scores.contains("coverage90")));
  const auto result = run_command({"predict", scratch / "0_rgb.png", "--weights", model, "--out", scratch / "out",
                                   "--format", "npy,preview"})
                          .json()["images"][0];
  CHECK((result["centre_depth"] > 0 && result["centre_uncertainty"].is_null() && result["files"].size() == 2));
  check_fails({"eval", "--data", data, "--weights", model, "--height", "96", "--width", "128"}, {"training size only"});
}

TEST_CASE("a killed rank ends the job with an error, and the job then resumes" * doctest::test_suite("mpi") *
          doctest::skip()) {
  const Scratch scratch;
  const char* mpiexec = std::getenv("MPIEXEC");
  REQUIRE(mpiexec != nullptr);
  // Each rank leaves its process number behind. Five samples to train on leave the second rank none in the last step.
  const auto job = [&, data = write_frames(scratch, 7)](const char* out, const Words& more) {
    return Words{mpiexec,
                 "-n",
                 "2",
                 "/bin/sh",
                 "-c",
                 R"(echo $$ > "$0"; exec "$@")",
                 scratch / "last-rank",
                 beside_program("graphdepth-mpi"),
                 "train",
                 "--batch",
                 "2",
                 "--steps",
                 "16",
                 "--val-share",
                 "0.3"} +
           small_training(data, scratch / out) + on_cpu_as_json + more;
  };
  const auto whole = Process(job("whole", {})).finish().json();
  CHECK((whole["ranks"] == 2 && whole["validation"]["images"] == 2));

  Process doomed(job("run", {"--checkpoint-minutes", "1e-9"}));
  doomed.run_until([&] { return exists(scratch / "run/model.safetensors"); });
  kill(std::stoi(contents_of(scratch / "last-rank")), SIGKILL);
  CHECK(doomed.finish().status != 0);
  CHECK(Process(job("run", {})).finish().status != 0);

  const Ending resumed = Process(job("run", {"--resume"})).finish();
  check_mentions(resumed.errors, {"Resuming after step"});
  CHECK(resumed.status == 0);
  CHECK((contents_of(scratch / "run/model.safetensors") == contents_of(scratch / "whole/model.safetensors")));
}

TEST_CASE("a DINOv2 model becomes camera-aware on a table of sources, and only then takes a size" *
          doctest::test_suite("slow")) {
  const Scratch scratch;
  for (const Index i : {0, 1, 2, 3}) scratch.write(text(i, ".txt"), write_frame(scratch, i));
  const auto training = scratch.write("training.csv", "source,scale,focal\n0.txt,metric,60\n1.txt,relative,\n");
  const auto held_out = scratch.write("held-out.csv", "source,focal\n2.txt,60\n3.txt,90\n");
  const std::string ordinary =
      run_command({"train", "--encoder", "dinov2-small", "--data", scratch / "0.txt", "--focal", "60", "--out",
                   scratch / "start", "--height", "56", "--width", "84", "--steps", "1", "--val-share", "0"})
          .json()["model"];
  const Ending trained = run_command({"train", "--recipe", recipes + "depth/1-mixed.toml", "--weights", ordinary,
                                      "--data", training, "--val-data", held_out, "--out", scratch / "run", "--height",
                                      "56", "--width", "84", "--steps", "2"});
  check_mentions(trained.errors, {"up to 1000 m"});
  const std::string model = trained.json()["model"];
  const auto scores = run_command({"eval", "--weights", model, "--data", held_out}).json();
  CHECK(double(scores["sources"]["3.txt"]["rmse"]) ==
        doctest::Approx(trained.json()["validation_sources"]["3.txt"]["rmse"]));
  CHECK(double(scores["rmse"]) ==
        doctest::Approx(std::midpoint<double>(scores["sources"]["2.txt"]["rmse"], scores["sources"]["3.txt"]["rmse"])));

  std::string lists[2];
  for (Index i = 4; i < 24; ++i) lists[i % 2] += write_frame(scratch, i);
  scratch.write("even.txt", lists[0]);
  scratch.write("odd.txt", lists[1]);
  // The second source is twenty times as far as it looks, so it holds nearly all the misses.
  const auto unseen = scratch.write("unseen.csv", "source,focal,depth_scale\neven.txt,60,1000\nodd.txt,60,50\n");
  run_command({"export", "--weights", model, "--data", unseen, "--out", scratch / "calibrated.safetensors"});
  const auto covered = run_command({"eval", "--weights", scratch / "calibrated.safetensors", "--data", unseen}).json();
  CHECK(double(covered["coverage90"]) == doctest::Approx(0.9).epsilon(0.02).scale(0));
  CHECK(double(covered["sources"]["odd.txt"]["coverage90"]) > 0.78);

  const Words predict{"predict", scratch / "2_rgb.png", "--out", scratch / "out", "--size", "small", "--weights"};
  CHECK(run_command(predict + Words{model}).status == 0);
  check_fails(predict + Words{ordinary}, {"trained at one size", "--size"});
}
