#include <set>

#include "cli/process.hpp"
#include "graphdepth/io/depth_file.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

TEST_CASE("predict finishes a folder past a bad file, and no result replaces another or an input") {
  const Scratch scratch;
  const std::string model = run_command(Words{"train", "--steps", "1", "--focal", "60"} +
                                        small_training(write_frames(scratch, 2), scratch / "run"))
                                .json()["model"];
  const std::string picture = contents_of(scratch / "0_rgb.png");
  for (const char* name : {"a.jpg", "a.PNG", "a.jpg.depth.png", "b/a \"é\xff.png"})
    scratch.write(text("in/", name), picture);
  scratch.write("in/._a.jpg", "litter");
  scratch.write("in/phone.heic", std::string("\0\0\0\x18", 4) + "ftypheic" + std::string(20, '\0'));

  const Words predict{"predict", scratch / "in", "--weights", model, "--out", scratch / "in"};
  const Ending ending = run_command(predict + Words{"--format", "preview,png16,npy,pfm,ply"});
  CHECK(ending.status == 1);
  const auto result = ending.json();
  REQUIRE(result["images"].size() == 4);
  REQUIRE(result["failures"].size() == 1);
  check_mentions(result["failures"][0]["error"], {"phone.heic", "HEIC"});
  std::set<std::string> files;
  for (const auto& image : result["images"]) {
    for (const auto& file : image["files"]) files.insert(file.get<std::string>());
  }
  CHECK(files.size() == 4 * 8);
  CHECK((contents_of(scratch / "in/a.jpg.depth.png") == picture));
  CHECK(result["images"][0]["focal_source"] == "assumed");

  run_command({"predict", scratch / "0_rgb.png", "--weights", model, "--out", scratch / "out", "--format", "npy",
               "--focal", "120"});
  const FloatImage depth = read_depth(scratch / "out/0_rgb.depth.npy");
  CHECK((depth.height == 48 && depth.width == 64));
  CHECK(depth(24, 32) == doctest::Approx(2 * double(result["images"][0]["centre_depth"])));

  const auto in_int8 = run_command({"predict", scratch / "0_rgb.png", "--weights", model, "--out", scratch / "out",
                                    "--precision", "int8"})
                           .json();
  CHECK(in_int8["precision"] == "int8");
  CHECK(double(in_int8["images"][0]["centre_depth"]) == doctest::Approx(depth(24, 32) / 2).epsilon(0.05));
}

TEST_CASE("a GPU that is not there is refused, and the automatic choice says what it took") {
  const Words bench =
      Words{"/usr/bin/env", "CUDA_VISIBLE_DEVICES=-1"} + program +
      Words{"bench", "--encoder", "resnet18", "--height", "36", "--width", "48", "--repeats", "1", "--json"};
  const Ending refused = Process(bench + Words{"--device", "cuda"}).finish();
  CHECK(refused.status == 1);
  check_mentions(refused.json()["error"], {"CUDA"});
  const Ending chosen = Process(bench).finish();
  check_mentions(chosen.errors, {"Device: cpu"});
  CHECK((chosen.json()["median_ms"] > 0 && chosen.json()["height"] == 36 && chosen.json()["width"] == 48));
}
