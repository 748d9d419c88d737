#include <set>

#include "cli/process.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/util/output_folder.hpp"
#include "io/image_files.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

const std::string& small_weights() {
  static const Scratch scratch;
  static const std::string model = run_command(Words{"train", "--steps", "1", "--focal", "60"} +
                                               small_training(write_frames(scratch, 2), scratch / "run"))
                                       .json()["model"];
  return model;
}

Ending run_predict(const Words& words) { return run_command(Words{"predict", "--weights", small_weights()} + words); }

void copy_image(const Scratch& scratch, const char* name) {
  scratch.write(name, contents_of(test_image("baseline.jpg")));
}

}  // namespace

TEST_CASE("predict finishes a folder past a bad file, and no result replaces another or an input") {
  const Scratch scratch;
  const std::string& model = small_weights();
  write_frame(scratch, 0);
  const std::string png = contents_of(scratch / "0_rgb.png");
  for (const char* name : {"a.jpg", "a.PNG", "a.jpg.depth.png", "b/a \"é\xff.png"})
    scratch.write(text("in/", name), png);
  scratch.write("in/._a.jpg", "litter");
  scratch.write("in/phone.heic", std::string("\0\0\0\x18", 4) + "ftypheic" + std::string(20, '\0'));

  const Words predict{"predict", scratch / "in", "--weights", model, "--out", scratch / "in"};
  const Ending ending = run_command(predict + Words{"--format", "preview,png16,npy,pfm,ply"});
  CHECK(ending.status == 1);
  const auto result = ending.json();
  REQUIRE(result["images"].size() == 4);
  REQUIRE(result["failures"].size() == 1);
  check_mentions(result["failures"][0]["error"], {"phone.heic", "cannot read"});
  std::set<std::string> files;
  for (const auto& image : result["images"]) {
    for (const auto& file : image["files"]) files.insert(file.get<std::string>());
  }
  CHECK(files.size() == 4 * 8);
  CHECK((contents_of(scratch / "in/a.jpg.depth.png") == png));
  CHECK(result["images"][0]["focal_source"] == "assumed");

  run_command({"predict", scratch / "0_rgb.png", "--weights", model, "--out", scratch / "out", "--format", "npy",
               "--focal", "120"});
  const FloatImage depth = read_depth(scratch / "out/0_rgb.depth.npy");
  CHECK((depth.height == 48 && depth.width == 64));
  CHECK(depth(24, 32) == doctest::Approx(2 * double(result["images"][0]["centre_depth"])));

  const auto in_int8 = run_command({"predict", scratch / "0_rgb.png", "--weights", model, "--out", scratch / "out",
                                    "--precision", "int8"})
                           .json();
  CHECK(result["precision"] == "float32");  // Float weights are not rounded unless that is asked for.
  CHECK(in_int8["precision"] == "int8");
  CHECK(double(in_int8["images"][0]["centre_depth"]) == doctest::Approx(depth(24, 32) / 2).epsilon(0.05));
}

TEST_CASE("predict replaces its own results, and anything else only when told to") {
  const Scratch scratch;
  for (const char* name : {"mon/a.jpg", "mon/b.jpg", "tue/a.jpg"}) copy_image(scratch, name);
  const auto truth = scratch.write("out/b.uncertainty.npy", "measured");
  const Words to_out{"--out", scratch / "out", "--format", "npy"};
  for (int repeat = 0; repeat < 2; ++repeat) {
    const Ending ending = run_predict(Words{scratch / "mon"} + to_out);
    CHECK(ending.status == 1);
    CHECK(ending.json()["images"].size() == 1);
    check_mentions(ending.json()["failures"][0]["error"], {"b.uncertainty.npy", "--overwrite"});
  }
  CHECK(contents_of(truth) == "measured");
  CHECK_FALSE(exists(scratch / "out/b.depth.npy"));

  const std::string monday = contents_of(scratch / "out/a.depth.npy");
  const Words tuesday = Words{scratch / "tue", "--focal", "500"} + to_out;
  check_mentions(run_predict(tuesday).json()["failures"][0]["error"], {"another input", "mon/a.jpg"});
  CHECK((contents_of(scratch / "out/a.depth.npy") == monday));
  CHECK(run_predict(tuesday + Words{"--overwrite"}).status == 0);
  CHECK((contents_of(scratch / "out/a.depth.npy") != monday));

  const OutputFolder held(scratch / "out");
  check_mentions(run_predict(tuesday).json()["error"], {"another run"});
}

TEST_CASE("predict takes each image once, never a result, and names what it skips") {
  const Scratch scratch;
  for (const char* name : {"a.jpg", "c.mpo", "no-extension", "out/own.jpg", "own.preview.png"})
    copy_image(scratch, name);
  scratch.write("b.exr", "v/1\1");
  scratch.write("notes.txt", "notes");
  for (const auto& out : {scratch.root(), scratch.root(), scratch / "out"}) {
    const Ending ending = run_predict({scratch.root(), scratch / "a.jpg", "--out", out, "--format", "png16"});
    CHECK(ending.json()["images"].size() == 5);
    REQUIRE(ending.json()["failures"].size() == 1);
    check_mentions(ending.json()["failures"][0]["error"], {"b.exr", "EXR"});
    CHECK(ending.json()["skipped"] == Words{scratch / "notes.txt"});
    check_mentions(ending.errors, {"notes.txt"});
  }
  CHECK(run_predict({scratch / "a.jpg", scratch / "a.depth.png", "--out", scratch.root()}).json()["images"].size() ==
        1);
}

TEST_CASE("a result that cannot be written, a missing file and an empty folder cost the others nothing") {
  const Scratch scratch;
  for (const char* name : {"in/a.jpg", "in/b/b.jpg", "in/c.jpg"}) copy_image(scratch, name);
  scratch.write("out/b", "a file where a folder is needed");
  create_directory(scratch / "empty");
  const Ending ending =
      run_predict({scratch / "absent.jpg", scratch / "empty", scratch / "in", "--out", scratch / "out"});
  CHECK(ending.status == 1);
  CHECK(ending.json()["images"].size() == 2);
  CHECK(ending.json()["failures"].size() == 3);
  CHECK(exists(scratch / "out/c.preview.png"));
}

TEST_CASE("predict takes a lens in three units, refuses millimetres, and says why it drops EXIF's") {
  const Scratch scratch;
  const auto image = scratch.write("resized.jpg", with_exif(flat_jpeg(48, 72), {.focal = 24, .pixels_per_inch = 6834}));
  const auto with = [&](const Words& lens) { return run_predict(Words{image, "--out", scratch / "out"} + lens); };
  const auto assumed = with({}).json()["images"][0];
  CHECK(assumed["focal_source"] == "assumed");
  check_mentions(assumed["warnings"][0], {"EXIF", "resized"});
  const auto equivalent = with({"--focal-35mm", "26"}).json()["images"][0];
  CHECK(double(equivalent["focal"]) == doctest::Approx(52));
  CHECK(equivalent["warnings"].empty());
  CHECK(double(with({"--fov", "90"}).json()["images"][0]["focal"]) == doctest::Approx(36));
  check_mentions(with({"--focal", "4.2"}).json()["failures"][0]["error"], {"resized.jpg", "--focal-35mm", "--fov"});
  CHECK(with({"--focal", "60", "--fov", "90"}).status == 2);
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
