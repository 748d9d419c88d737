#pragma once

#include <libdeflate.h>

#include <memory>
#include <new>
#include <string>
#include <string_view>

namespace graphdepth::cli {

/// At its fastest level it still makes smaller files than stb does.
inline std::string compress_with_libdeflate(std::string_view bytes) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(1), &libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string stream;
  stream.resize_and_overwrite(libdeflate_zlib_compress_bound(compressor.get(), bytes.size()),
                              [&](char* to, std::size_t room) {
                                return libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(), to, room);
                              });
  return stream;
}

}  // namespace graphdepth::cli
