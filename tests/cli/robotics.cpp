// predict with points, sequences and videos.
#include "cli/process.hpp"
#include "fusion/scene.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/io/png_writer.hpp"

namespace graphdepth::testing {
namespace {

/// Four frames of a moving camera, and a quick model that knows nothing.
struct Clip {
  Scratch scratch;
  std::string model =
      run_command(Words{"train", "--steps", "1"} + small_training(write_frames(scratch, 2), scratch / "run"))
          .json()["model"];

  Clip() {
    for (const int i : {8, 9, 10, 11})
      write_png(scratch / text("frames/", i, ".png"), PanelScene{.right = 0.02 * i}.image());
  }

  Ending predict(const std::string& input, const Words& more) const {
    return run_command(
        Words{"predict", scratch / input, "--weights", model, "--out", scratch / "out", "--format", "npy"} + more);
  }
  float depth(const std::string& stem) const { return read_depth(scratch / text("out/", stem, ".depth.npy"))(60, 20); }
};

}  // namespace

TEST_CASE("points are read as people write them, and their mistakes are named" * doctest::test_suite("slow")) {
  const Clip clip;
  const auto with_table = [&](const std::string& table, const Words& more = {}) {
    return clip.predict("frames/8.png", Words{"--points", clip.scratch.write("points.csv", table)} + more);
  };
  for (const char* table : {"20,60,2.125", "# x y depth\n2e1 6e1 2.125\n",
                            "\xef\xbb\xbf"
                            "Depth;Y;X;id\r\n2,1250;60;20;a\r\n",
                            "u,v,x,y,depth,std\n20,60,1,1,2.125,0.01\n5,5,1,1,nan,\n"}) {
    INFO(std::string(table));
    CHECK(with_table(table).json()["images"][0]["points"]["used"] == 1);
    CHECK(clip.depth("8") == doctest::Approx(2.125));
  }
  check_mentions(with_table("20,60,2125").errors, {"do not look like metres", "--trust-depth"});
  CHECK(with_table("20,60,2125", {"--depth-scale", "1000"}).status == 0);
  check_mentions(with_table("x,y,z\n20,60,2").errors, {"points.csv, line 1", "3-D"});
  check_mentions(with_table("0.2,0.6,2").errors, {"fractions"});
  check_mentions(with_table("20,60,2\n20,60").errors, {"line 2"});
  check_mentions(with_table("200,60,2").errors, {"no point", "160x120"});
  check_mentions(clip.predict("frames", {"--points", clip.scratch / "points.csv"}).errors, {"one image or clip"});

  FloatImage sparse{120, 160, std::vector<float>(120UZ * 160)};
  sparse(60, 20) = 3;
  write_depth_png(clip.scratch / "lidar/9.png", sparse);
  const auto result = clip.predict("frames", {"--points", clip.scratch / "lidar"}).json();
  CHECK((result["images"].size() == 1 && result["failures"].size() == 3));
  CHECK(clip.depth("9") == doctest::Approx(3));

  const Words eval{"eval", "--weights", clip.model, "--data", clip.scratch / "list.txt"};
  CHECK(run_command(eval).json()["abs_rel"] > 0.3);
  CHECK(run_command(eval + Words{"--sample-points", "100"}).json()["abs_rel"] < 0.05);
}

TEST_CASE("a folder and a video of the same frames give the same depth, which points keep correcting" *
          doctest::test_suite("slow")) {
  const Clip clip;
  const Words points{"--points", clip.scratch.write("points.csv", "20,60,1.5")};
  const auto images = clip.predict("frames", points + Words{"--sequence"}).json()["images"];
  CHECK((images[0]["cut"] == true && images[3]["cut"] == false));
  check_mentions(images[3]["image"], {"11.png"});
  CHECK(clip.depth("11") == doctest::Approx(1.5).epsilon(0.1));

  const std::string video = clip.scratch / "-a clip.mkv";
  REQUIRE(Process({"/usr/bin/env", "ffmpeg", "-start_number", "8", "-i", clip.scratch / "frames/%d.png", "-c:v", "ffv1",
                   video})
              .finish()
              .status == 0);
  const auto result = clip.predict("-a clip.mkv", points + Words{"--format", "preview"}).json()["videos"][0];
  CHECK((result["frames"] == 4 && result["cuts"].empty()));
  CHECK(clip.depth("-a clip/000004") == clip.depth("11"));
  check_mentions(clip.predict("out/-a clip.preview.mp4", {}).errors, {"earlier result"});
  clip.scratch.write("preview.mp4", contents_of(clip.scratch / "out/-a clip.preview.mp4"));
  CHECK(clip.predict("preview.mp4", {}).json()["videos"][0]["frames"] == 4);

  clip.scratch.write("cut.mkv", contents_of(video).substr(0, contents_of(video).size() * 2 / 3));
  CHECK(clip.predict("cut.mkv", {"--format", "preview"}).status == 1);
  CHECK_FALSE(exists(clip.scratch / "out/cut.preview.mp4"));
}

}  // namespace graphdepth::testing
