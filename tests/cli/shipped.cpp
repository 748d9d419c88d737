// The shipped weights, through the program and the examples.
#include "cli/process.hpp"
#include "graphdepth/backend/cpu/device.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/io/png_writer.hpp"
#include "io/image_files.hpp"

namespace graphdepth::testing {

// Middlebury's truth has the motorcycle at 2.40 m and the wall at 4.16 m.
TEST_CASE("the shipped weights place the bundled image's motorcycle and wall, and the motorcycle at the small size" *
          doctest::test_suite("slow")) {
  const Scratch scratch;
  for (const std::string size : {"small", "large"}) {
    CAPTURE(size);
    const auto result = run_command({"predict", bundled_photo, "--weights", shipped_weights, "--out", scratch.root(),
                                     "--format", "npy", "--size", size});
    CHECK(result.json()["images"][0]["focal_source"] == "exif");
    const FloatImage depth = read_depth(scratch / "motorcycle.depth.npy");
    const FloatImage uncertainty = read_depth(scratch / "motorcycle.uncertainty.npy");
    if (size == "large") CHECK(depth(30, 370) / depth(250, 370) == doctest::Approx(4.16 / 2.40).epsilon(0.1).scale(0));
    CHECK(std::abs(depth(250, 370) - 2.40) < std::numbers::ln10 * uncertainty(250, 370));
    CHECK(uncertainty(250, 370) < 0.5 * depth(250, 370));
  }
  check_mentions(Process({beside_program("host_buffer"), shipped_weights, bundled_photo}).finish().output, {"m away"});
}

TEST_CASE("the default precision is reported, and keeps float32's metres" * doctest::test_suite("slow")) {
  const Scratch scratch;
  const auto predicted = [&](const Words& more) {
    const auto result = run_command(Words{"predict", bundled_photo, "--weights", shipped_weights, "--out",
                                          scratch.root(), "--format", "npy"} +
                                    more)
                            .json();
    return std::pair{std::string(result["precision"]), read_depth(scratch / "motorcycle.depth.npy").values};
  };
  const auto [chosen, depth] = predicted({});
  const auto [named, exact] = predicted({"--precision", "float32"});
  CHECK(chosen == (available_instruction_sets().size() > 1 ? "w8a16" : "float32"));
  CHECK(named == "float32");
  double error = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) error += std::abs(depth[i] / exact[i] - 1) / double(exact.size());
  CHECK(error < 1e-3);
}

TEST_CASE("the shipped weights do not trust a blank frame, or a dark one's noise" * doctest::test_suite("slow")) {
  const Scratch scratch;
  Random random(1);
  for (const auto& [level, noise] : {std::pair{0, 1}, {200, 1}, {0, 16}}) {
    Image frame{480, 640, std::vector<std::uint8_t>(480UZ * 640 * 3)};
    for (std::uint8_t& byte : frame.pixels) byte = std::uint8_t(level + random.below(noise));
    write_png(scratch / text("in/", level + noise, ".png"), frame);
  }
  const auto images =
      run_command({"predict", scratch / "in", "--weights", shipped_weights, "--out", scratch / "out"}).json()["images"];
  REQUIRE(images.size() == 3);
  for (const auto& image : images) CHECK(double(image["centre_uncertainty"]) >= 0.5 * double(image["centre_depth"]));
}

TEST_CASE("the video filter paints equal frames alike, and names a cut-off one" * doctest::test_suite("slow")) {
  const Scratch scratch;
  const std::size_t frame = std::size_t{32} * 24 * 3;
  const auto filtered = [&](std::size_t bytes) {
    const auto input = scratch.write("frames", std::string(bytes, 'x'));
    return Process(
               {"/bin/sh", "-c", R"("$0" "$1" 32 24 <"$2")", beside_program("video_filter"), shipped_weights, input})
        .finish();
  };
  const std::string painted = filtered(2 * frame).output;
  REQUIRE(painted.size() == 2 * frame);
  CHECK((painted.substr(0, frame) == painted.substr(frame)));
  check_mentions(filtered(frame - 1).errors, {"cut off"});
}

// Sanitizers reserve more address space than any cap allows.
TEST_CASE("input past each limit is refused under a cap on memory and time" * doctest::test_suite("slow")) {
  const Scratch scratch;
  const auto errors = [&](const std::string& image, const std::string& weights) {
    const Words capped{"/bin/sh", "-c", R"(ulimit -v 1000000 && ulimit -t 5 && exec "$0" "$@")"};
    return Process(capped + program +
                   Words{"predict", image, "--weights", weights, "--out", scratch / "out", "--threads", "1", "--device",
                         "cpu"})
        .finish()
        .errors;
  };
  const std::string huge_png("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\1\0\0\0\1\0\0\x08\2\0\0\0....\0\0\0\0IEND....", 45);
  check_mentions(errors(scratch.write("huge.png", huge_png), shipped_weights), {"huge.png", "limit"});
  const std::string huge_header("\0\0\0\0\1\0\0\0{}", 10);
  check_mentions(errors(bundled_photo, scratch.write("header.safetensors", huge_header)), {"limit"});
  const std::string tensor = R"({"w":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}})";
  const std::string huge_tensor = char(tensor.size()) + std::string(7, '\0') + tensor;
  check_mentions(errors(bundled_photo, scratch.write("tensor.safetensors", huge_tensor)), {"4294967296"});
}

TEST_CASE("an image that runs out of memory costs the others nothing" * doctest::test_suite("slow")) {
  const Scratch scratch;
  for (const char* name : {"in/a.jpg", "in/c.jpg"}) scratch.write(name, contents_of(test_image("baseline.jpg")));
  scratch.write("in/b.jpg", flat_jpeg(12000, 16000));
  const Words capped{"/bin/sh", "-c", R"(ulimit -v 1200000 && exec "$0" "$@")"};
  const Ending ending = Process(capped + program +
                                Words{"predict", scratch / "in", "--weights", shipped_weights, "--out", scratch / "out",
                                      "--threads", "1"} +
                                on_cpu_as_json)
                            .finish();
  CHECK(ending.status == 1);
  CHECK(ending.json()["images"].size() == 2);
  REQUIRE(ending.json()["failures"].size() == 1);
  check_mentions(ending.json()["failures"][0]["error"], {"b.jpg", "memory"});
}

}  // namespace graphdepth::testing
