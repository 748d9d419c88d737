#pragma once

// PGM and PPM, in binary or as text. stb_image ignores their maximum value, and misreads their 16-bit samples.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graphdepth/io/image_header.hpp"
#include "graphdepth/io/samples.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth::detail {

class PnmFile {
 public:
  [[gnu::cold]] explicit PnmFile(std::string_view file)
      : rest_(file.substr(2)), is_text_(file[1] < '5'), channels_(file[1] == '3' || file[1] == '6' ? 3 : 1) {
    header_.width = take_number();
    header_.height = take_number();
    require_pixel_limit(header_.height, header_.width);
    max_value_ = take_number();
    require_undamaged(max_value_ > 0 && max_value_ <= 0xffff, "its maximum value");
    count_ = header_.height * header_.width * channels_;
    // One blank ends the header, unless a text editor has made it two.
    if (!is_text_) rest_ = slice(rest_, rest_.starts_with("\r\n") && std::ssize(rest_) == 2 + count_ * bytes() ? 2 : 1);
    require_whole(count_ * (is_text_ ? 2 : bytes()) <= std::ssize(rest_));
  }

  const ImageHeader& header() const { return header_; }

  [[gnu::cold]] std::shared_ptr<void> decode_rgb(std::vector<std::string>& warnings) {
    const Index copies = 3 / channels_;
    const auto samples = allocate_samples<std::uint16_t>(count_ * copies);
    for (Index i = 0; i < count_; ++i) {
      const Index value = is_text_ ? take_number() : big_endian_at(rest_, i * bytes(), bytes());
      require_undamaged(value <= max_value_, "a sample is over its maximum value");
      const Index scaled = max_value_ == 0xffff ? value : (value * 255 + max_value_ / 2) / max_value_ * 257;
      std::fill_n(samples.get() + i * copies, copies, static_cast<std::uint16_t>(scaled));
    }
    narrow_to_bytes({samples.get(), std::size_t(count_ * copies)}, 0, warnings);
    return samples;
  }

 private:
  Index bytes() const { return max_value_ > 255 ? 2 : 1; }

  [[gnu::cold]] Index take_number() {
    while ((rest_ = slice(rest_, rest_.find_first_not_of(white_space))).starts_with('#'))
      rest_ = slice(rest_, rest_.find_first_of("\r\n"));
    require_whole(!rest_.empty());
    const Index number = parse_number<Index>(take_word(rest_, " \t\r\n#")).value_or(-1);
    require_undamaged(number >= 0, "a word stands where PNM has a number");
    return number;
  }

  std::string_view rest_;
  bool is_text_;
  Index channels_, max_value_ = 0, count_ = 0;
  ImageHeader header_;
};

}  // namespace graphdepth::detail
