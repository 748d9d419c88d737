#pragma once

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>

#include "graphdepth/serialize/safetensors.hpp"
#include "graphdepth/util/bytes.hpp"
#include "graphdepth/util/file.hpp"

namespace graphdepth {

/// Takes the JSON parser's events. Building no document saves every user seconds of compile time.
class Safetensors::HeaderReader {
 public:
  HeaderReader(Contents& contents, std::string_view data) : contents_(&contents), data_(data) {}

  bool start_object(std::size_t /*size*/) {
    expect(++depth_ <= in_entry);
    entry_ = {};
    return true;
  }
  bool end_object() {
    if (depth_-- == in_entry && !in_metadata()) add_tensor();
    return true;
  }
  bool start_array(std::size_t /*size*/) {
    expect(depth_++ == in_entry && !in_metadata() && (field_ == "shape" || field_ == "data_offsets"));
    (field_ == "shape" ? entry_.shape : entry_.offsets).emplace();
    return true;
  }
  bool end_array() { return --depth_ == in_entry; }
  bool key(const std::string& word) {
    (depth_ == in_entry ? field_ : entry_name_) = word;
    return true;
  }
  bool string(const std::string& value) {
    expect(depth_ == in_entry && (in_metadata() || field_ == "dtype"));
    (in_metadata() ? contents_->metadata[field_] : entry_.type) = value;
    return true;
  }
  bool number_unsigned(std::uint64_t value) {
    expect(depth_ == in_list && value >> 63 == 0);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the start of the list made it
    Shape& list = *(field_ == "shape" ? entry_.shape : entry_.offsets);
    require(list.rank() < Shape::max_rank, "tensor ", entry_name_, " has more than ", Shape::max_rank, " axes");
    list.push_back(static_cast<Index>(value));
    return true;
  }
  bool null() const { return expect(depth_ == in_header && in_metadata()); }
  bool boolean(bool /*value*/) const { return expect(false); }
  bool binary(const nlohmann::json::binary_t& /*value*/) const { return expect(false); }
  bool number_integer(std::int64_t /*value*/) const { return expect(false); }
  bool number_float(double /*value*/, const std::string& /*digits*/) const { return expect(false); }
  static bool parse_error(std::size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    fail("its header is damaged at byte ", position, "; download or save it again");
  }

 private:
  static constexpr int in_header = 1, in_entry = 2, in_list = 3;

  struct Entry {
    std::string type;
    std::optional<Shape> shape, offsets;
  };

  bool in_metadata() const { return entry_name_ == "__metadata__"; }
  bool expect(bool well_formed) const {
    require(well_formed, "its header is damaged at \"", entry_name_, "\"; download or save it again");
    return true;
  }

  void add_tensor() {
    expect(entry_.shape && entry_.offsets && entry_.offsets->rank() == 2);
    const auto type_index = std::find(type_names.begin(), type_names.end(), entry_.type) - type_names.begin();
    require(type_index < std::ssize(type_names), "tensor ", entry_name_, " has the type \"", entry_.type,
            "\"; save it as F32, F64, F16, BF16, I32, I64 or U8");
    const auto type = static_cast<DType>(type_index);
    const Shape shape = entry_.shape.value_or(Shape{});
    const Shape offsets = entry_.offsets.value_or(Shape{});
    const Index size = shape.elements() * size_of(type);
    require(offsets[1] - offsets[0] == size, "tensor ", entry_name_, " of shape ", shape, " needs ", size,
            " bytes but has the offsets ", offsets, "; download or save the file again");
    require(offsets[1] <= std::ssize(data_), "it is cut off, or its offsets are wrong: tensor ", entry_name_,
            " ends at byte ", offsets[1], ", past the end at ", data_.size(), "; download or copy it again");
    const StoredTensor tensor{type, shape, std::as_bytes(std::span(data_.substr(offsets[0], size)))};
    require(contents_->tensors.emplace(entry_name_, tensor).second, "it has two tensors named ", entry_name_);
  }

  Contents* contents_;
  std::string_view data_;
  int depth_ = 0;
  std::string entry_name_, field_;
  Entry entry_;
};

namespace detail {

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

}  // namespace detail

GRAPHDEPTH_COMPILED Safetensors::Safetensors(std::string_view file, std::string name,
                                             std::shared_ptr<const void> owner) {
  auto contents = std::make_shared<Contents>(Contents{std::move(name), std::move(owner), {}, {}});
  try {
    const std::string_view header = detail::safetensors_header(file);
    HeaderReader reader(*contents, file.substr(8 + header.size()));
    // json::sax_parse would also compile the parsers of five binary formats.
    using Input = decltype(nlohmann::detail::input_adapter(header.begin(), header.end()));
    nlohmann::detail::parser<nlohmann::json, Input>(Input(header.begin(), header.end())).sax_parse(&reader);
  } catch (const Error& error) {
    fail_in_file(error, "cannot load ", contents->name);
  }
  contents_ = std::move(contents);
}

GRAPHDEPTH_COMPILED Safetensors Safetensors::open(const std::filesystem::path& path) {
  MappedFile file = map_file(path);
  return {file.contents, path.string(), std::move(file.pages)};
}

GRAPHDEPTH_COMPILED Safetensors Safetensors::parse(std::span<const std::byte> borrowed, std::string name) {
  return {as_chars(borrowed), std::move(name), nullptr};
}

}  // namespace graphdepth
