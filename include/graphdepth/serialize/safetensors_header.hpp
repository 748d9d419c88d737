#pragma once

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "graphdepth/serialize/safetensors.hpp"
#include "graphdepth/util/bytes.hpp"

namespace graphdepth::detail {

/// The JSON between the eight bytes that give its length and the tensors' bytes.
inline std::string_view safetensors_header(std::string_view file) {
  require(!file.empty(), "it is empty; download or copy it again");
  if (slice(file, 8, 1) != "{") {
    require(!file.starts_with("PK\3\4") && !file.starts_with("\x80\2"),
            "it is a PyTorch .pth file; convert it with safetensors.torch.save_file(torch.load(FILE), NEW_FILE)");
    require(!file.starts_with("version https://git-lfs"),
            "it is a Git LFS pointer; fetch the file with `git lfs pull`");
    fail(file.size() <= 8 ? "it is cut off; download or copy it again" : "it is not a safetensors file");
  }
  const std::uint64_t size = decode_unsigned(file.substr(0, 8), std::endian::little);
  require(size <= Safetensors::max_header_bytes, "its header claims ", size, " bytes, and the limit is ",
          Safetensors::max_header_bytes);
  require(8 + size <= file.size(), "it is cut off inside its header; download or copy it again");
  return file.substr(8, size);
}

/// The bits of one element of a type that the format has and `DType` lacks, or 0 for any other name.
inline Index unsupported_type_bits(std::string_view name) {
  constexpr std::pair<std::string_view, Index> types[] = {{"F4", 4},   {"I8", 8},   {"I16", 16}, {"U16", 16},
                                                          {"U32", 32}, {"U64", 64}, {"C64", 64}};
  for (const auto& [known, bits] : types) {
    if (name == known) return bits;
  }
  return name.starts_with("F8_") ? 8 : name.starts_with("F6_") ? 6 : 0;
}

// Internal linkage lets the compiler drop the parsers of five binary formats that json::sax_parse names (68 kB).
namespace {

/// Takes the JSON parser's events. Building no document saves every user seconds of compile time.
class SafetensorsHeaderReader {
 public:
  SafetensorsHeaderReader(SafetensorsContents& contents, std::string_view data) : contents_(&contents), data_(data) {}

  bool start_object(std::size_t /*size*/) {
    if (depth_ < in_entry) entry_ = {};
    expect(depth_ < in_entry || in_unknown_field());
    ++depth_;
    return true;
  }
  bool end_object() {
    if (depth_-- == in_entry && !in_metadata()) add_tensor();
    return true;
  }
  bool start_array(std::size_t /*size*/) {
    if (!in_unknown_field()) {
      expect(depth_ == in_entry && !in_metadata() && field_ != "dtype");
      list().emplace();
    }
    ++depth_;
    return true;
  }
  bool end_array() { return --depth_ >= in_entry; }
  bool key(const std::string& name) {
    if (depth_ == in_header) entry_name_ = name;
    if (depth_ == in_entry) field_ = name;
    return true;
  }
  bool string(const std::string& value) {
    if (in_unknown_field()) return true;
    expect(depth_ == in_entry && (in_metadata() || field_ == "dtype"));
    (in_metadata() ? contents_->metadata[field_] : entry_.type) = value;
    return true;
  }
  bool number_unsigned(std::uint64_t value) {
    if (in_unknown_field()) return true;
    expect(depth_ == in_list && value >> 63 == 0);
    Shape& numbers = *list();  // NOLINT(bugprone-unchecked-optional-access): start_array made it
    require(numbers.rank() < Shape::max_rank, "tensor ", entry_name_, " has more than ", Shape::max_rank, " axes");
    numbers.push_back(static_cast<Index>(value));
    return true;
  }
  bool null() const { return expect(depth_ == in_header ? in_metadata() : in_unknown_field()); }
  bool boolean(bool /*value*/) const { return expect(in_unknown_field()); }
  bool binary(const nlohmann::json::binary_t& /*value*/) const { return expect(false); }
  bool number_integer(std::int64_t /*value*/) const { return expect(in_unknown_field()); }
  bool number_float(double /*value*/, const std::string& /*digits*/) const { return expect(in_unknown_field()); }
  static bool parse_error(std::size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    fail("its header is damaged at byte ", position, "; download or save it again");
  }

  /// The format allows no overlap, gap or trailing byte, each of which means that the offsets are wrong.
  void check_layout() const {
    Index covered = 0;
    for (const auto& [start, end] : extents_) {
      require(start == covered, "it is damaged: its tensors leave a gap at byte ", covered, "; save it again");
      covered = end;
    }
    require(covered == std::ssize(data_), "it is damaged: ", std::ssize(data_) - covered,
            " bytes follow its last tensor; download or save it again");
  }

 private:
  static constexpr int in_header = 1, in_entry = 2, in_list = 3;

  struct Entry {
    std::string type;
    std::optional<Shape> shape, offsets;
  };

  bool in_metadata() const { return entry_name_ == "__metadata__"; }
  /// The reference reader ignores a tensor's other fields, whatever they hold.
  [[gnu::noinline]] bool in_unknown_field() const {
    return depth_ >= in_entry && !in_metadata() && field_ != "dtype" && field_ != "shape" && field_ != "data_offsets";
  }
  std::optional<Shape>& list() { return field_ == "shape" ? entry_.shape : entry_.offsets; }

  [[gnu::noinline]] bool expect(bool well_formed) const {
    require(well_formed, "its header is damaged at \"", entry_name_, "\"; download or save it again");
    return true;
  }

  void add_tensor() {
    expect(entry_.shape && entry_.offsets && entry_.offsets->rank() == 2);
    const auto& names = Safetensors::type_names;
    const auto type_index = std::find(names.begin(), names.end(), entry_.type) - names.begin();
    const bool supported = type_index < std::ssize(names);
    const auto type = static_cast<DType>(type_index);
    const Index bits = supported ? 8 * size_of(type) : unsupported_type_bits(entry_.type);
    require(bits > 0, "tensor ", entry_name_, " has the unknown type \"", entry_.type, "\"");
    const Shape shape = entry_.shape.value_or(Shape{});
    const Shape offsets = entry_.offsets.value_or(Shape{});
    const Index size = ceil_div(shape.elements() * bits, Index{8});
    require(offsets[1] - offsets[0] == size, "tensor ", entry_name_, " of shape ", shape, " needs ", size,
            " bytes but has the offsets ", offsets, "; download or save the file again");
    require(offsets[1] <= std::ssize(data_), "it is cut off, or its offsets are wrong: tensor ", entry_name_,
            " ends at byte ", offsets[1], ", past the end at ", data_.size(), "; download or copy it again");
    require(!contents_->tensors.contains(entry_name_) && !contents_->unsupported.contains(entry_name_),
            "it has two tensors named ", entry_name_);
    if (size > 0) add_extent(offsets[0], offsets[1]);
    if (supported) {
      contents_->tensors[entry_name_] = {type, shape, std::as_bytes(std::span(data_.substr(offsets[0], size)))};
    } else {
      contents_->unsupported[entry_name_] = entry_.type;
    }
  }

  void add_extent(Index start, Index end) {
    const auto next = extents_.lower_bound(end);
    require(next == extents_.begin() || std::prev(next)->second <= start, "it is damaged: tensor ", entry_name_,
            " overlaps another; save it again");
    extents_[start] = end;
  }

  SafetensorsContents* contents_;
  std::string_view data_;
  int depth_ = 0;
  std::string entry_name_, field_;
  Entry entry_;
  std::map<Index, Index> extents_;  ///< Each tensor's end, by its start.
};

}  // namespace
}  // namespace graphdepth::detail
