#include "cli/process.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/io/image.hpp"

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
  const Words eval = Words{"objects", "eval"} + data;
  const auto scores = run_command(eval + Words{"--weights", folder / "run/model.safetensors"}).json();
  CHECK(scores.at("always_the_mean").at("mae").get<double>() == doctest::Approx(4));
  CHECK(scores.at("mae").get<double>() < 2);
  const auto folded = run_command(eval + recipe + Words{"--folds", "2", "--plot", folder / "plot.svg"}).json();
  CHECK(folded.at("by_fold").at("fold 2").at("objects") == 32);
  check_mentions(contents_of(folder / "plot.svg"), {"fold 2", "10-20 m", "600 px"});
}

}  // namespace graphdepth::testing
