#pragma once

#include <algorithm>
#include <cstdint>
#include <format>
#include <string>
#include <string_view>

#include "graphdepth/io/png_writer.hpp"

namespace graphdepth::report {

/// Safe between tags and in a quoted attribute.
inline std::string escaped(std::string_view plain) {
  std::string safe;
  for (const char letter : plain) {
    safe += std::string_view("&<>\"'").contains(letter) ? std::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return safe;
}

inline std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string encoded;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - at);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < count ? static_cast<std::uint8_t>(bytes[at + i]) : 0);
    for (std::size_t i = 0; i < 4; ++i) encoded += i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return encoded;
}

inline std::string inline_image(const Image& image, std::string_view description) {
  return std::format("<img alt='{}' src='data:image/jpeg;base64,{}'>", escaped(description),
                     base64(encode_jpeg(image, 92)));
}

}  // namespace graphdepth::report
