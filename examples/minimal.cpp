// Prints the depth at the centre of an image.
//   g++ -std=c++23 -O2 -Iinclude examples/minimal.cpp -o minimal

#include <cstdio>
#include <exception>
#include <graphdepth/io/image.hpp>
#include <graphdepth/predictor.hpp>

namespace gd = graphdepth;

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s WEIGHTS IMAGE\n", argv[0]);
    return 2;
  }
  try {
    const auto predictor = gd::Predictor::load(argv[1]);
    const gd::DepthMap map = predictor.predict(gd::read_image(argv[2]));
    const gd::Index y = map.height() / 2;
    const gd::Index x = map.width() / 2;
    std::printf("%.3f m, give or take %.3f m\n", map.depth(y, x), map.uncertainty(y, x));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
