// A host with pixels and an output buffer of its own, and the weights in memory. It prints the nearest distance.
//   host_buffer WEIGHTS IMAGE

#include <algorithm>
#include <cstdio>
#include <exception>
#include <graphdepth/io/image.hpp>
#include <graphdepth/predictor.hpp>
#include <graphdepth/util/file.hpp>

namespace gd = graphdepth;

namespace {

/// As a camera's driver might give it: BGRA, with padded rows.
struct Frame {
  gd::Index height, width, stride;
  std::vector<std::uint8_t> bytes;
};

Frame capture(const char* path) {
  const gd::Image image = gd::read_image(path);
  Frame frame{image.height, image.width, gd::round_up(4 * image.width, 256), {}};
  frame.bytes.resize(frame.height * frame.stride);
  for (gd::Index i = 0; i < image.height * image.width; ++i)
    std::reverse_copy(&image.pixels[3 * i], &image.pixels[3 * i] + 3,
                      &frame.bytes[i / image.width * frame.stride + i % image.width * 4]);
  return frame;
}

}  // namespace

int main(int argc, char** argv) try {
  gd::require(argc == 3, "usage: ", argv[0], " WEIGHTS IMAGE");
  gd::set_cpu_threads(2);
  const std::string weights = gd::read_file(argv[1]);
  const gd::Predictor predictor(gd::Safetensors::parse(std::as_bytes(std::span(weights)), argv[1]),
                                {.device = gd::cpu_int8_device()});

  const Frame frame = capture(argv[2]);
  std::vector<float> metres(frame.height * frame.width);
  predictor.predict_into({frame.bytes.data(), frame.height, frame.width, gd::PixelFormat::bgra, frame.stride},
                         metres.data(), nullptr);
  std::printf("The nearest point is %.2f m away\n", *std::ranges::min_element(metres));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
