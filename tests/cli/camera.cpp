// predict --camera
#include "cli/process.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/io/png_writer.hpp"
#include "io/image_files.hpp"

namespace graphdepth::testing {
namespace {

Ending predict_with_camera(const Scratch& scratch, const std::string& image, const std::string& yaml,
                           const Words& more = {}) {
  return run_command(Words{"predict", image, "--weights", shipped_weights, "--out", scratch / "out", "--camera",
                           scratch.write("camera.yaml", yaml)} +
                     more);
}

}  // namespace

TEST_CASE("a camera file's mistakes are named") {
  const Scratch scratch;
  const auto check_yaml = [&](const std::string& yaml, const std::string& part) {
    check_mentions(predict_with_camera(scratch, bundled_photo, yaml).errors, {"camera.yaml", part});
  };
  const std::string size = "width: 640\nheight: 480\n";
  const std::string matrix = "K: [500, 0, 320, 0, 500, 240, 0, 0, 1]\n";
  check_yaml("K: [1, 2", "line 1");
  check_yaml(size, "camera_matrix");
  check_yaml(matrix + "D: []", "image_width");
  check_yaml(size + matrix, "distortion_coefficients");
  check_yaml(size + "K: [500, 0, 0, 0, 500, 0, 320, 240, 1]\nD: []", "[fx, 0, cx");
  check_yaml(size + matrix + "D: [0.1, 0.01, 0, 0]", "fisheye");
  check_yaml(size + matrix + "D: [0.1]\ndistortion_model: omni", "`omni`");
  check_yaml(size + matrix + "D: [0.1, 0, 0, 0, 0, 0, 0, 0, 0.2, 0, 0, 0]", "number 9");
}

TEST_CASE("a camera on its side gives the upright one's depth, from OpenCV's file or ROS's" *
          doctest::test_suite("slow")) {
  const Scratch scratch;
  const Image photo = read_image(bundled_photo);
  const Index height = photo.height;
  const Index width = photo.width;
  Image turned{width, height};
  for (Index y = 0; y < width; ++y) {
    for (Index x = 0; x < height; ++x)
      turned.pixels.append_range(std::span(&photo.pixels[(x * width + width - 1 - y) * 3], 3));
  }
  write_png(scratch / "turned.png", turned);

  const std::string opencv = text("%YAML:1.0\n---\nimage_width: ", width, "\nimage_height: ", height,
                                  "\ncamera_matrix: !!opencv-matrix\n   rows: 3\n   cols: 3\n   dt: d\n   data: [ "
                                  "900., 0., 300., 0., 900.,\n       200., 0., 0., 1. ]\n"
                                  "distortion_coefficients: !!opencv-matrix\n   rows: 1\n   cols: 5\n   dt: d\n   "
                                  "data: [ -2.0e-01, 0., 0., 0., 0. ]\n");
  const std::string ros =
      text("image_width: ", height, "\r\nimage_height: ", width,
           "\r\ncamera_name: side\r\ncamera_matrix:\r\n  rows: 3\r\n  cols: 3\r\n  data: [900, 0, 200, 0, 900, ",
           width - 1 - 300,
           ", 0, 0, 1]\r\ndistortion_model: plumb_bob\r\ndistortion_coefficients:\r\n  rows: 1\r\n  cols: 5\r\n  data: "
           "[-0.2, 0, 0, 0, 0]\r\n");
  CHECK(predict_with_camera(scratch, bundled_photo, opencv, {"--format", "npy"}).json()["images"][0]["focal"] == 900);
  REQUIRE(predict_with_camera(scratch, scratch / "turned.png", ros, {"--format", "npy,ply", "--roll", "90"}).status ==
          0);
  const FloatImage upright = read_depth(scratch / "out/motorcycle.depth.npy");
  const FloatImage sideways = read_depth(scratch / "out/turned.depth.npy");
  REQUIRE((sideways.height == width && sideways.width == height));
  double error = 0;
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) error += std::abs(sideways(width - 1 - x, y) / upright(y, x) - 1);
  }
  CHECK(error / double(height * width) < 0.003);

  // The turned image's first pixel is the upright one's top right corner.
  const std::string cloud = contents_of(scratch / "out/turned.ply");
  std::array<float, 3> point{};
  std::memcpy(point.data(), &cloud[cloud.find("end_header\n") + 11], sizeof point);
  const double squeeze = 1 - 0.2 * (point[0] * point[0] + point[1] * point[1]) / (point[2] * point[2]);
  CHECK(300 - 900 * squeeze * point[0] / point[2] == doctest::Approx(double(width - 1)));
  CHECK(std::abs(200 + 900 * squeeze * point[1] / point[2]) < 0.01);
}

}  // namespace graphdepth::testing
