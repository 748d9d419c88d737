// Predicts frames of mixed sizes, and prints the peak memory in kB after a fifth of them and after all.
//   frames WEIGHTS float32|int8 COUNT

#include <sys/resource.h>

#include <cstdio>
#include <graphdepth/predictor.hpp>

namespace gd = graphdepth;

int main(int /*argc*/, char** argv) {
  const bool int8 = std::string_view(argv[2]) == "int8";
  const auto predictor = gd::Predictor::load(argv[1], {int8 ? gd::cpu_int8_device() : gd::cpu_inference_device()});
  const std::vector<std::uint8_t> pixels(std::size_t{640} * 640 * 3, 99);
  const int count = std::stoi(argv[3]);
  gd::Random random;
  for (int frame = 1; frame <= count; ++frame) {
    const bool usual = frame % 2 == 1;
    predictor.predict({pixels.data(), usual ? 480 : 120 + random.below(520), usual ? 640 : 120 + random.below(520)});
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    if (frame == count / 5 || frame == count) std::printf("%ld ", usage.ru_maxrss);
  }
}
