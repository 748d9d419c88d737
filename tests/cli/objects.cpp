#include "cli/process.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/io/image.hpp"
#include "graphdepth/util/output_folder.hpp"

namespace graphdepth::testing {
namespace {

const Words road_weights{"--weights", GRAPHDEPTH_SOURCE_DIR "/weights/objects-road.safetensors"};

}  // namespace

TEST_CASE("objects predict prints, writes and draws each object's metres") {
  const Scratch folder;
  const std::string photo = GRAPHDEPTH_SOURCE_DIR "/assets/motorcycle.jpg";
  const auto boxes =
      folder.write("boxes.csv", "class,left,top,right,bottom\nperson,300,230,324,300\n\"=a, b\",9,9,90,90\n");
  const Words predict = Words{"objects", "predict", boxes, "--photos", photo} + road_weights;
  const Ending ending = run_command(predict + Words{"--focal", "800", "--out", folder / "out"});
  const nlohmann::json objects = ending.json().at("objects");
  CHECK(objects.at(0).at("metres").get<double>() == doctest::Approx(1.8 * 800 / 70).epsilon(0.15));
  CHECK(objects.at(1).at("source") == "box of unknown class");
  check_mentions(ending.errors, {"row 3", "`=a, b`"});
  check_mentions(contents_of(folder / "out/distances.csv"), {"boxes,person,300,230,324,300,", "\"'=a, b\",9,9,90,90,"});
  CHECK(read_image(folder / "out/motorcycle.objects.png").width == read_image(photo).width);
  const Words no_photo{"objects", "predict", boxes, "--picture-size", "741", "500"};
  check_mentions(run_command(no_photo + road_weights).errors, {"focal length", "--focal"});
}

TEST_CASE("objects predict reads data.yaml, and leaves out low scores and empty boxes") {
  const Scratch folder;
  folder.write("set/labels/val/street.txt", "2 0.5 0.55 0.1 0.12 0.9\n0 0.3 0.6 0.02 0.2 0.002\n0 0.3 0.6 0 0.2 0.9\n");
  const auto yaml =
      folder.write("set/data.yaml", "path: .\nval: images/val\nnames:\n  0: person\n  1: bicycle\n  2: car\n");
  const auto predict = [&](const Words& input) {
    return run_command(Words{"objects", "predict"} + input + road_weights +
                       Words{"--focal", "500", "--picture-size", "640", "360"});
  };
  const auto list = folder.write("list.yml", "names: ['person', bicycle, \"car\"]  # Roboflow's\r\n");
  for (const Words& input : {Words{yaml}, Words{folder / "set"}, Words{folder / "set/labels", "--names", list}}) {
    const Ending ending = predict(input);
    CHECK(ending.status == 0);
    REQUIRE(ending.json().at("objects").size() == 1);
    CHECK(ending.json().at("objects").at(0).at("metres").get<double>() == doctest::Approx(19.7).epsilon(0.003));
    CHECK(ending.json().at("skipped") == nlohmann::json{{"empty_boxes", 1}, {"low_scores", 1}});
    check_mentions(ending.errors, {"row 3", "empty", "--min-score"});
  }
  CHECK(predict({yaml, "--min-score", "0"}).json().at("objects").size() == 2);
  check_mentions(predict({folder.write("bad.yaml", "names: [a")}).errors, {"bad.yaml", "not the YAML"});
}

TEST_CASE("objects predict goes on past a bad box or image, and replaces only its own results") {
  const Scratch folder;
  folder.write("cut.jpg", "\xff\xd8");
  const std::string table = "image,class,left,top,right,bottom\ngood.jpg,car,288,176,352,220\n";
  const auto predict = [&](const std::filesystem::path& boxes, const Words& more = {}) {
    return run_command(Words{"objects", "predict", boxes, "--out", folder / "out"} + more + road_weights +
                       Words{"--fov", "65", "--picture-size", "640", "360"});
  };
  const auto monday = folder.write("monday.csv", table + "cut.jpg,car,9,9,90,90\ngood.jpg,car,90,9,9,90\n");
  const Ending ending = predict(monday);
  CHECK(ending.status == 1);
  CHECK(ending.json().at("objects").size() == 1);
  CHECK(ending.json().at("failures").size() == 2);
  check_mentions(ending.errors, {"cut.jpg", "line 4", "inverted"});
  const std::string results = contents_of(folder / "out/distances.csv");
  check_mentions(results, {"good.jpg,car,288"});

  const auto tuesday = folder.write("tuesday.csv", table + "good.jpg,van,9,9,90,90\n");
  check_mentions(predict(tuesday).errors, {"another input", "--overwrite"});
  CHECK(contents_of(folder / "out/distances.csv") == results);
  CHECK(predict(tuesday, {"--overwrite"}).status == 0);
  CHECK(predict(tuesday).status == 0);
  check_mentions(contents_of(folder / "out/distances.csv"), {"van"});
}

TEST_CASE("objects predict reads other classes from a depth map" * doctest::test_suite("slow")) {
  const Scratch folder;
  const std::string model = run_command(Words{"train", "--steps", "1", "--focal", "60"} +
                                        small_training(write_frames(folder, 2), folder / "run"))
                                .json()["model"];
  const std::string photo = folder / "0_rgb.png";
  run_command({"predict", photo, "--weights", model, "--focal", "90", "--out", folder / "out", "--format", "npy"});
  const auto boxes = folder.write("boxes.csv", "class,left,top,right,bottom\ncar,9,20,30,30\nlamp,40,7,41,8\n");
  const Words options{"--photos", photo, "--focal", "90", "--depth-weights", model};
  const auto objects = run_command(Words{"objects", "predict", boxes} + options + road_weights).json().at("objects");
  CHECK(objects.at(0).at("source") == "box");
  CHECK(objects.at(1).at("source") == "depth map");
  CHECK(objects.at(1).at("metres").get<float>() == read_depth(folder / "out/0_rgb.depth.npy")(7, 40));
}

TEST_CASE("objects train writes a model that eval scores, and eval cross-validates") {
  const Scratch folder;
  std::string table = "image,class,left,top,right,bottom,distance\n";
  for (int i = 0; i < 64; ++i)
    table += text(i, ".jpg,post,100,50,110,", 50 + 900.0 / (5 + i % 16), ",", 5 + i % 16, "\n");
  const Words data{"--data", folder.write("posts.csv", table), "--picture-size", "400", "300", "--focal", "600"};
  const Words recipe{"--model", "disnet", "--epochs", "30"};
  REQUIRE(run_command(Words{"objects", "train", "--out", folder / "run"} + data + recipe).status == 0);
  check_mentions(run_command(Words{"objects", "train", "--out", folder / "run"} + data).errors, {"already holds"});
  {
    const OutputFolder running(folder / "busy");
    check_mentions(run_command(Words{"objects", "train", "--out", folder / "busy"} + data).errors, {"another run"});
  }
  const Words eval = Words{"objects", "eval"} + data;
  const auto scores = run_command(eval + Words{"--weights", folder / "run/model.safetensors"}).json();
  CHECK(scores.at("always_the_mean").at("mae").get<double>() == doctest::Approx(4));
  CHECK(scores.at("mae").get<double>() < 2);
  const auto drawing = folder.write("drawing.svg", "mine");
  check_mentions(run_command(eval + road_weights + Words{"--plot", drawing}).errors, {"drawing.svg", "--overwrite"});
  CHECK(contents_of(drawing) == "mine");
  const auto folded = run_command(eval + recipe + Words{"--folds", "2", "--plot", folder / "plot.svg"}).json();
  CHECK(folded.at("by_fold").at("fold 2").at("objects") == 32);
  check_mentions(contents_of(folder / "plot.svg"), {"fold 2", "10-20 m", "600 px"});
}

}  // namespace graphdepth::testing
