// Converts raw RGB frames to colour depth, on one scale of metres so that the video does not flicker:
//   ffmpeg -i in.mp4 -vf scale=640:360 -f rawvideo -pix_fmt rgb24 - |
//     video_filter weights/depth.safetensors 640 360 |
//     ffmpeg -f rawvideo -pix_fmt rgb24 -s 640x360 -r 30 -i - -pix_fmt yuv420p depth.mp4

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <graphdepth/predictor.hpp>
#include <graphdepth/viz/colour_bar.hpp>

namespace gd = graphdepth;

int main(int argc, char** argv) try {
  gd::require(argc == 4, "usage: ", argv[0], " WEIGHTS WIDTH HEIGHT");
  const gd::Index width = std::strtol(argv[2], nullptr, 10);
  const gd::Index height = std::strtol(argv[3], nullptr, 10);
  gd::require(width > 0 && height > 0 && width <= gd::max_image_pixels / height, argv[2], " by ", argv[3],
              " is not a frame's size");
  const auto predictor = gd::Predictor::load(argv[1], {.device = gd::cpu_int8_device()});
  const gd::ColourBar scale{0.5, 50};

  gd::Image frame{height, width, std::vector<std::uint8_t>(height * width * 3)};
  const std::size_t size = frame.pixels.size();
  while (const std::size_t read = std::fread(frame.pixels.data(), 1, size, stdin)) {
    gd::require(read == size, "the last frame is cut off; check the width, the height and -pix_fmt rgb24");
    const gd::Image painted = scale.paint(predictor.predict(frame).depth);
    gd::require(std::fwrite(painted.pixels.data(), 1, size, stdout) == size && std::fflush(stdout) == 0,
                "cannot write a frame");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
