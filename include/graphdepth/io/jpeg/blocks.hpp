#pragma once

// Passes over the codes of one 8x8 block in each kind of scan (ITU T.81 annexes F and G), and keeps no value.

#include <cstdint>

#include "graphdepth/io/jpeg/huffman.hpp"

namespace graphdepth::detail::jpeg {

/// The zigzag positions that a scan covers, both included.
struct Band {
  int first, last;

  /// A bit for each position from `start` to the band's end.
  std::uint64_t from(int start) const { return start > last ? 0 : ~0ULL << start & ~0ULL >> (63 - last); }
};

inline void require_in_block(bool inside) { require_undamaged(inside, "a block has too many coefficients"); }

[[gnu::always_inline]] inline void skip_dc(BitReader& reader, const HuffmanTable& table) {
  require_undamaged(table.skip(reader).run == 0, "a Huffman table");
}

[[gnu::always_inline]] inline void skip_sequential_ac(BitReader& reader, const HuffmanTable& table) {
  int position = 1;
  while (position < 64) position += table.skip_several(reader, position);
  require_in_block(position == 64 || position > HuffmanTable::Code::end_of_block);
}

/// The AC scans of a progressive file. A refinement's length depends on which coefficients are nonzero so far, so each
/// block has a mask of those. One code can end a run of blocks.
class ProgressiveAc {
 public:
  ProgressiveAc(const HuffmanTable& table, Band band) : table_(table), band_(band) {}

  void skip_first(BitReader& reader, std::uint64_t& nonzero) {
    for (int position = band_.first; position <= band_.last && ended_blocks_ == 0;) {
      const HuffmanTable::Code code = table_.skip(reader);
      if (starts_run(reader, code)) break;
      position += code.advance;
      require_in_block(position <= band_.last + 1);
      if (code.size != 0) nonzero |= 1ULL << (position - 1);
    }
    if (ended_blocks_ > 0) --ended_blocks_;
  }

  void skip_refinement(BitReader& reader, std::uint64_t& nonzero) {
    std::uint64_t ahead = band_.from(band_.first);
    while (ahead != 0 && ended_blocks_ == 0) {
      const HuffmanTable::Code code = table_.skip(reader);
      if (starts_run(reader, code)) break;
      // The run counts only zeros, and the code lands on the zero after them.
      std::uint64_t zeros = ahead & ~nonzero;
      for (int i = 0; i < code.run; ++i) zeros &= zeros - 1;
      require_in_block(zeros != 0 && code.size <= 1);
      const std::uint64_t passed = ahead & (zeros ^ (zeros - 1));
      skip_corrections(reader, nonzero & passed);
      if (code.size != 0) nonzero |= zeros & -zeros;
      ahead &= ~passed;
    }
    if (ended_blocks_ == 0) return;
    skip_corrections(reader, nonzero & ahead);
    --ended_blocks_;
  }

 private:
  bool starts_run(BitReader& reader, HuffmanTable::Code code) {
    if (code.advance != HuffmanTable::Code::end_of_block) return false;
    ended_blocks_ = (1U << code.run) + reader.take(code.run);
    return true;
  }

  /// Each coefficient that was already nonzero gets one more bit.
  static void skip_corrections(BitReader& reader, std::uint64_t coefficients) {
    // std::popcount is a call into libgcc without -mpopcnt.
    const std::uint64_t pairs = coefficients - (coefficients >> 1 & 0x5555555555555555);
    const std::uint64_t nibbles = (pairs & 0x3333333333333333) + (pairs >> 2 & 0x3333333333333333);
    const auto bits =
        static_cast<unsigned>(((nibbles + (nibbles >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
    if (bits > 32) reader.take(32);
    reader.take(bits > 32 ? bits - 32 : bits);
  }

  const HuffmanTable& table_;
  Band band_;
  std::uint64_t ended_blocks_ = 0;
};

}  // namespace graphdepth::detail::jpeg
