// A host with a private stb that has no JPEG decoder, included before the library's.

// A false alarm in stb's PNG header reader, once it is inlined here.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_PNG
#include <stb/stb_image.h>

#include "graphdepth/io/stb_decoder.hpp"
#include "io/fixtures.hpp"
#include "io/scratch.hpp"

TEST_CASE("a host's stb_image that comes first does not configure the library's") {
  const std::string jpeg = graphdepth::testing::contents_of(graphdepth::testing::bundled_photo);
  const auto* bytes = reinterpret_cast<const unsigned char*>(jpeg.data());
  int width = 0;
  CHECK(::stbi_info_from_memory(bytes, int(jpeg.size()), &width, nullptr, nullptr) == 0);
  CHECK(graphdepth::stb::stbi_info_from_memory(bytes, int(jpeg.size()), &width, nullptr, nullptr) == 1);
  CHECK(width == 741);
}
