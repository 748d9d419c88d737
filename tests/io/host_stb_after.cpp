// A host with a whole, public stb, included after the library's. Other files of this program link against it.

#include "graphdepth/io/stb_decoder.hpp"
#include "graphdepth/io/stb_encoder.hpp"
#include "io/scratch.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

TEST_CASE("a host's stb that comes second keeps its file functions and its other formats") {
  const graphdepth::testing::Scratch scratch;
  const std::string path = scratch / "host.bmp";
  const std::string pixels = "abcdef";
  REQUIRE(::stbi_write_bmp(path.c_str(), 2, 1, 3, pixels.data()) == 1);
  int width = 0;
  CHECK(::stbi_info(path.c_str(), &width, nullptr, nullptr) == 1);
  CHECK(width == 2);
}
