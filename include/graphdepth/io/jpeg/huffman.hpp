#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/io/file_damage.hpp"

namespace graphdepth::detail::jpeg {

/// Reads bits, the highest first. It checks no bounds: its buffer has `slack` spare bytes, which is more than one block
/// can use, and the caller compares `position` with the end after each block.
class BitReader {
 public:
  static constexpr std::size_t slack = 512;

  explicit BitReader(const char* bytes) : start_(bytes), next_(bytes) {}

  /// At least the next 56 bits, in the top of the result.
  std::uint64_t peek() {
    std::uint64_t loaded = 0;
    std::memcpy(&loaded, next_, sizeof loaded);
    window_ |= std::byteswap(loaded) >> held_;
    next_ += (63 - held_) >> 3;
    held_ |= 56;
    return window_;
  }

  /// Of the bits that the last `peek` gave.
  void drop(unsigned bits) {
    window_ <<= bits;
    held_ -= bits;
  }

  /// Up to 56 bits.
  std::uint64_t take(unsigned bits) {
    const std::uint64_t value = peek() >> 1 >> (63 - bits);
    drop(bits);
    return value;
  }

  Index position() const { return (next_ - start_) * 8 - held_; }

 private:
  const char *start_, *next_;
  std::uint64_t window_ = 0;
  unsigned held_ = 0;
};

class HuffmanTable {
 public:
  /// What a code means. An AC symbol is a run of zeros and the size of the coefficient that follows; a DC symbol is a
  /// size.
  struct Code {
    static constexpr int end_of_block = 128;

    std::uint8_t bits;     ///< Of the code and its coefficient together. Zero if there is no such code.
    std::uint8_t advance;  ///< How many coefficients it covers, or `end_of_block`.
    std::uint8_t run, size;
  };

  HuffmanTable() = default;

  /// From the counts of codes of 1 to 16 bits, followed by their symbols.
  explicit HuffmanTable(std::string_view definition) : symbols_(slice(definition, 16)) {
    require_undamaged(!symbols_.empty() && symbols_.size() <= 256, "a Huffman table");
    int code = 0;
    int index = 0;
    for (int length = 1; length <= 16; ++length, code *= 2) {
      const int count = static_cast<std::uint8_t>(definition[length - 1]);
      require_undamaged(code + count <= 1 << length, "a Huffman table");
      offsets_[length] = index - code;
      for (int i = 0; i < count && length <= fast_bits; ++i) {
        const int spare = fast_bits - length;
        std::fill_n(&fast_[(code + i) << spare], 1 << spare, code_at(index + i, length));
      }
      index += count;
      ends_[length] = code += count;
    }
  }

  /// The size of the definition that `bytes` start with.
  static std::size_t definition_size(std::string_view bytes) {
    std::size_t size = 16;
    for (const char count : slice(bytes, 0, 16)) size += static_cast<std::uint8_t>(count);
    require_undamaged(size <= bytes.size(), "a Huffman table");
    return size;
  }

  bool empty() const { return symbols_.empty(); }

  /// Passes over one code and its coefficient.
  [[gnu::always_inline]] Code skip(BitReader& reader) const {
    const std::uint64_t window = reader.peek();
    Code code = fast_[window >> (64 - fast_bits)];
    if (code.bits == 0) [[unlikely]]
      code = long_code(window);
    reader.drop(code.bits);
    return code;
  }

  /// Prepares `skip_several`, for a sequential scan's AC codes.
  void group_codes() {
    if (!groups_.empty()) return;
    groups_.resize(1 << group_bits);
    for (std::size_t start = 0; start < groups_.size(); ++start) {
      Group& group = groups_[start];
      while (group.bits < group_bits && group.advance < 64) {
        const Code code = fast_[(start << group.bits) % groups_.size() >> (group_bits - fast_bits)];
        if (code.bits == 0 || group.bits + code.bits - code.size > group_bits) break;
        group = {.bits = std::uint8_t(group.bits + code.bits),
                 .advance = std::uint8_t(group.advance + code.advance),
                 .limit = std::uint8_t(64 - group.advance)};
      }
    }
  }

  /// Passes over as many of a block's codes as one look-up shows, from `position` on. Returns their `advance`.
  [[gnu::always_inline]] int skip_several(BitReader& reader, int position) const {
    const Group group = groups_[reader.peek() >> (64 - group_bits)];
    if (position >= group.limit) [[unlikely]]
      return skip(reader).advance;
    reader.drop(group.bits);
    return group.advance;
  }

 private:
  static constexpr int fast_bits = 10, group_bits = 12;

  struct alignas(4) Group {
    std::uint8_t bits = 0, advance = 0;
    std::uint8_t limit = 0;  ///< From this position on, the block would end before the group's last code.
  };

  Code code_at(int index, int length) const {
    const int run = static_cast<std::uint8_t>(symbols_[index]) >> 4;
    const int size = symbols_[index] & 15;
    return {.bits = std::uint8_t(length + size),
            .advance = std::uint8_t(size == 0 && run < 15 ? Code::end_of_block : run + 1),
            .run = std::uint8_t(run),
            .size = std::uint8_t(size)};
  }

  [[gnu::noinline]] Code long_code(std::uint64_t window) const {
    int length = fast_bits + 1;
    while (length <= 16 && int(window >> (64 - length)) >= ends_[length]) ++length;
    require_undamaged(length <= 16, "an unknown Huffman code");
    return code_at(int(window >> (64 - length)) + offsets_[length], length);
  }

  std::string symbols_;
  std::vector<Group> groups_;
  std::array<Code, 1 << fast_bits> fast_{};
  std::array<int, 17> ends_{}, offsets_{};  ///< By length: one past the last code, and a code's distance to its symbol.
};

/// The definition of a table of ITU T.81 annex K, which Motion JPEG frames use and leave out.
inline std::string standard_huffman_table(bool ac, bool chroma) {
  static constexpr std::uint8_t counts[2][2][16] = {
      {{0, 1, 5, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0}, {0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0}},
      {{0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125}, {0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119}}};
  static constexpr std::uint8_t luma_symbols[] = {
      0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31, 0x41, 0x06, 0x13, 0x51, 0x61, 0x07, 0x22, 0x71, 0x14,
      0x32, 0x81, 0x91, 0xa1, 0x08, 0x23, 0x42, 0xb1, 0xc1, 0x15, 0x52, 0xd1, 0xf0, 0x24, 0x33, 0x62, 0x72, 0x82};
  static constexpr std::uint8_t chroma_symbols[] = {0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12,
                                                    0x41, 0x51, 0x07, 0x61, 0x71, 0x13, 0x22, 0x32, 0x81, 0x08, 0x14,
                                                    0x42, 0x91, 0xa1, 0xb1, 0xc1, 0x09, 0x23, 0x33, 0x52, 0xf0, 0x15,
                                                    0x62, 0x72, 0xd1, 0x0a, 0x16, 0x24, 0x34, 0xe1, 0x25, 0xf1};
  std::string symbols;
  if (ac && chroma) symbols.assign(std::begin(chroma_symbols), std::end(chroma_symbols));
  if (ac && !chroma) symbols.assign(std::begin(luma_symbols), std::end(luma_symbols));
  // The remaining symbols are in ascending order.
  for (int symbol = 0; symbol < (ac ? 256 : 12); ++symbol) {
    const bool exists = !ac || ((symbol & 15) >= 1 && (symbol & 15) <= 10);
    if (exists && !symbols.contains(char(symbol))) symbols += char(symbol);
  }
  return std::string(std::begin(counts[ac][chroma]), std::end(counts[ac][chroma])) + symbols;
}

}  // namespace graphdepth::detail::jpeg
