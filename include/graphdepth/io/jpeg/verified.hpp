#pragma once

// stb_image cannot say how much of a JPEG it decoded. Given a short scan, spare bytes or a missing table, it returns
// grey, green or uninitialised pixels with no error, differently in each version. So it only ever sees a copy that is
// known to hold every block and nothing else.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/io/jpeg/blocks.hpp"
#include "graphdepth/io/jpeg/segments.hpp"

namespace graphdepth::detail::jpeg {

/// Counts a JPEG's blocks by passing over their Huffman codes, and refuses a file that lacks any.
class VerifiedFile {
 public:
  std::string bytes{signature};  ///< The image alone, with every table and an end marker.
  Index unexplained_bytes = 0;   ///< Left over in its scans: padding, or a sign of damage.
  bool has_progressive_restarts = false;

  explicit VerifiedFile(std::string_view file) : rest_(slice(file, signature.size())) {
    bytes.reserve(file.size() + 512);
    while (!is_complete()) {
      const Segment segment = take_segment(rest_);
      if (segment.is_frame()) read_frame(segment);
      if (segment.marker == dht) read_huffman_tables(segment.data);
      if (segment.marker == dqt) read_quantisation_tables(segment.data);
      if (segment.marker == dri) read_restart_interval(segment.data);
      if (segment.marker == app0 || segment.marker == app14) append(segment);
      if (segment.marker == sos) read_scan(segment.data);
    }
    bytes += {'\xff', char(eoi)};
  }

 private:
  static constexpr std::int8_t unsent = -1;

  struct Component {
    int id, across, down, quantisation_table;    ///< `across` and `down` count its blocks in an interleaved MCU.
    std::array<std::int8_t, 64> missing_bits{};  ///< Of each coefficient, or `unsent`.
    std::vector<std::uint64_t> nonzero{};        ///< For each block of a progressive file.
  };

  struct ScanComponent {
    Component* component;
    const HuffmanTable *dc, *ac;
    int blocks;  ///< In each MCU.
  };

  struct Scan {
    std::vector<ScanComponent> components;
    Band band;
    bool refines;
  };

  static int byte_at(std::string_view data, std::size_t offset) {
    require_undamaged(offset < data.size(), "a header is too short");
    return static_cast<std::uint8_t>(data[offset]);
  }

  bool is_complete() const {
    const auto is_whole = [](const Component& component) {
      return component.missing_bits == std::array<std::int8_t, 64>{};
    };
    return !components_.empty() && std::all_of(components_.begin(), components_.end(), is_whole);
  }

  [[gnu::cold, gnu::noinline]] void append(const Segment& segment) {
    bytes += {'\xff', char(segment.marker)};
    bytes += encode_unsigned(segment.data.size() + 2, 2, std::endian::big);
    bytes += segment.data;
  }

  [[gnu::cold, gnu::noinline]] void read_frame(const Segment& segment) {
    const std::string_view data = segment.data;
    require(byte_at(data, 0) == 8, ErrorCode::invalid_file, "it has ", byte_at(data, 0),
            "-bit samples; save it as an ordinary JPEG or PNG");
    const int count = byte_at(data, 5);
    require_undamaged(components_.empty() && count >= 1 && count <= 4, "its frame header");
    height_ = big_endian_at(data, 1, 2);
    width_ = big_endian_at(data, 3, 2);
    require_pixel_limit(height_, width_);
    progressive_ = segment.marker == sof2;
    for (int i = 0; i < count; ++i) {
      const int sampling = byte_at(data, 7 + 3 * i);
      Component component{.id = byte_at(data, 6 + 3 * i),
                          .across = sampling >> 4,
                          .down = sampling & 15,
                          .quantisation_table = byte_at(data, 8 + 3 * i)};
      require_undamaged(std::min(component.across, component.down) >= 1 &&
                            std::max(component.across, component.down) <= 4 && component.quantisation_table < 4,
                        "its frame header");
      component.missing_bits.fill(unsent);
      max_across_ = std::max(max_across_, component.across);
      max_down_ = std::max(max_down_, component.down);
      components_.push_back(component);
    }
    append(segment);
  }

  [[gnu::cold, gnu::noinline]] void read_huffman_tables(std::string_view data) {
    append({dht, data});
    while (!data.empty()) {
      const int slot = byte_at(data, 0);
      require_undamaged((slot & ~0x13) == 0, "a Huffman table");
      const std::size_t size = HuffmanTable::definition_size(data.substr(1));
      tables_[(slot >> 4) * 4 + (slot & 3)] = HuffmanTable(data.substr(1, size));
      data.remove_prefix(1 + size);
    }
  }

  [[gnu::cold, gnu::noinline]] void read_quantisation_tables(std::string_view data) {
    append({dqt, data});
    while (!data.empty()) {
      const int slot = byte_at(data, 0);
      const std::size_t size = slot >= 16 ? 129 : 65;
      require_undamaged((slot & ~0x13) == 0 && size <= data.size(), "a quantisation table");
      has_quantisation_table_[slot & 3] = true;
      data.remove_prefix(size);
    }
  }

  [[gnu::cold, gnu::noinline]] void read_restart_interval(std::string_view data) {
    require_undamaged(data.size() == 2, "its restart interval");
    restart_interval_ = big_endian_at(data, 0, 2);
    append({dri, data});
  }

  [[gnu::noinline]] const HuffmanTable* huffman_table(bool ac, int slot) {
    require_undamaged(slot < 4, "a scan's header");
    HuffmanTable& table = tables_[(ac ? 4 : 0) + slot];
    if (table.empty()) {
      require_undamaged(slot < 2, "a Huffman table is missing");
      read_huffman_tables(char((ac ? 16 : 0) + slot) + standard_huffman_table(ac, slot == 1));
    }
    if (ac && !progressive_) table.group_codes();
    return &table;
  }

  /// Also notes which bits of which coefficients the scan brings, and that they follow on from the earlier scans'.
  [[gnu::cold, gnu::noinline]] Scan read_scan_header(std::string_view data) {
    const int count = byte_at(data, 0);
    const int bits = progressive_ ? byte_at(data, 3 + 2 * count) : 0;
    const Band band = progressive_ ? Band{byte_at(data, 1 + 2 * count), byte_at(data, 2 + 2 * count)} : Band{0, 63};
    Scan scan{.components = {}, .band = band, .refines = bits >= 16};
    const bool is_one_kind = !progressive_ || (band.first == 0 ? band.last == 0 : count == 1);
    require_undamaged(count >= 1 && band.first <= band.last && band.last < 64 && is_one_kind &&
                          (!scan.refines || (bits & 15) == (bits >> 4) - 1),
                      "a scan's header");
    for (int i = 0; i < count; ++i) {
      const auto component = std::find_if(components_.begin(), components_.end(), [&](const Component& candidate) {
        return candidate.id == byte_at(data, 1 + 2 * i);
      });
      require_undamaged(component != components_.end(), "a scan's header");
      require_undamaged(has_quantisation_table_[component->quantisation_table], "a quantisation table is missing");
      require_undamaged(band.first == 0 || component->missing_bits[0] != unsent, "a scan is missing");
      for (int k = band.first; k <= band.last; ++k) {
        require_undamaged(component->missing_bits[k] == (scan.refines ? bits >> 4 : unsent), "a scan is missing");
        component->missing_bits[k] = std::int8_t(bits & 15);
      }
      const int slots = byte_at(data, 2 + 2 * i);
      scan.components.push_back({.component = &*component,
                                 .dc = band.first == 0 && !scan.refines ? huffman_table(false, slots >> 4) : nullptr,
                                 .ac = band.last > 0 ? huffman_table(true, slots & 15) : nullptr,
                                 .blocks = count == 1 ? 1 : component->across * component->down});
    }
    return scan;
  }

  void read_scan(std::string_view header) {
    const Scan scan = read_scan_header(header);
    append({sos, header});
    // In a scan of one component, an MCU is one block.
    Component& first = *scan.components[0].component;
    const bool alone = scan.components.size() == 1;
    const Index mcus = ceil_div(width_ * (alone ? first.across : 1), 8 * max_across_) *
                       ceil_div(height_ * (alone ? first.down : 1), 8 * max_down_);
    if (scan.band.first > 0) first.nonzero.resize(mcus);
    const Index interval = restart_interval_ > 0 ? restart_interval_ : mcus;
    for (Index done = 0; done < mcus; done += interval) {
      if (done > 0) {
        const int marker = take_marker(rest_);
        require_whole(marker != eoi);
        require_undamaged(marker == rst0 + (done / interval - 1) % 8, "a restart marker is missing");
        bytes += {'\xff', char(marker)};
      }
      read_interval(scan, done, std::min(done + interval, mcus));
    }
    if (!progressive_ || !alone) return;
    // stb 2.32 leaves out such a scan's last blocks once its 32-bit look-ahead has met a marker. Padding keeps the
    // scan's end out of its sight, but no version allows padding before a restart marker.
    bytes.append(4, '\0');
    has_progressive_restarts |= interval < mcus;
  }

  /// Copies the entropy-coded data up to the next marker into `data_`, less the zero that follows each 0xff.
  std::string_view take_entropy_coded_data() {
    data_.clear();
    data_.reserve(rest_.size() + BitReader::slack);
    std::size_t end = 0;
    for (bool stuffed = true; stuffed;) {
      const std::size_t next = std::min(rest_.find('\xff', end), rest_.size());
      stuffed = next + 1 < rest_.size() && rest_[next + 1] == 0;
      data_ += rest_.substr(end, next - end + (stuffed ? 1 : 0));
      end = next + (stuffed ? 2 : 0);
    }
    const std::string_view stored = rest_.substr(0, end);
    rest_.remove_prefix(end);
    return stored;
  }

  void read_interval(const Scan& scan, Index begin, Index end) {
    const std::string_view stored = take_entropy_coded_data();
    const Index size = std::ssize(data_);
    data_.append(BitReader::slack, '\0');
    const Index bits = skip_mcus(scan, begin, end, 8 * size);
    const Index used = ceil_div(bits, 8);
    if (used == size && !rest_.empty()) {
      bytes += stored;
      return;
    }
    check_loose_end(bits, size);
    bytes += stored.substr(0, used + std::count(data_.begin(), data_.begin() + used, '\xff'));
  }

  /// The blocks did not end at a marker. Cameras pad their scans, and some leave out the end marker. But damage also
  /// decodes as blocks, and so do the zeros that fill an unfinished download.
  [[gnu::cold, gnu::noinline]] void check_loose_end(Index bits, Index size) {
    const std::string_view used = std::string_view(data_).substr(0, ceil_div(bits, 8));
    const std::string_view spare = std::string_view(data_).substr(used.size(), size - used.size());
    constexpr std::size_t harmless_bytes = 8;
    if (spare.size() <= harmless_bytes && !rest_.empty()) return;
    require_whole(!used.ends_with(std::string_view("\0\0\0\0", 4)));
    const int padding = (1 << (-bits & 7)) - 1;
    const int last = used.empty() ? 0 : used.back() & padding;
    require_undamaged(last == padding || last == 0, "its compressed data is out of step");
    if (spare.find_first_not_of('\0') != std::string_view::npos) unexplained_bytes += std::ssize(spare);
  }

  /// Returns how many bits of `data_` they take.
  [[gnu::noinline]] Index skip_mcus(const Scan& scan, Index begin, Index end, Index available) const {
    BitReader reader(data_.data());
    if (scan.band.first > 0) {
      ProgressiveAc blocks(*scan.components[0].ac, scan.band);
      std::vector<std::uint64_t>& nonzero = scan.components[0].component->nonzero;
      for (Index block = begin; block < end; ++block) {
        if (scan.refines) {
          blocks.skip_refinement(reader, nonzero[block]);
        } else {
          blocks.skip_first(reader, nonzero[block]);
        }
        require_whole(reader.position() <= available);
      }
      return reader.position();
    }
    for (Index mcu = begin; mcu < end; ++mcu) {
      for (const ScanComponent& component : scan.components) {
        for (int block = 0; block < component.blocks; ++block) {
          if (component.dc != nullptr) {
            skip_dc(reader, *component.dc);
          } else {
            reader.take(1);
          }
          if (component.ac != nullptr) skip_sequential_ac(reader, *component.ac);
          require_whole(reader.position() <= available);
        }
      }
    }
    return reader.position();
  }

  std::string_view rest_;
  std::string data_;
  Index height_ = 0, width_ = 0, restart_interval_ = 0;
  int max_across_ = 1, max_down_ = 1;
  bool progressive_ = false;
  std::vector<Component> components_;
  std::vector<HuffmanTable> tables_{8};  ///< Four DC, then four AC.
  std::array<bool, 4> has_quantisation_table_{};
};

}  // namespace graphdepth::detail::jpeg
