#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "graphdepth/core/scalar.hpp"
#include "graphdepth/core/shape.hpp"
#include "graphdepth/util/system.hpp"

namespace graphdepth {

/// Row-major values that somebody else owns. They may be unaligned.
struct StoredTensor {
  DType type = DType::float32;
  Shape shape;
  std::span<const std::byte> bytes;
};

/// False if the tensor holds NaN or infinity.
GRAPHDEPTH_COMPILED bool all_finite(const StoredTensor& tensor);

using Metadata = std::map<std::string, std::string>;

namespace detail {

struct SafetensorsContents {
  std::string name;
  std::shared_ptr<const void> owner;  ///< The mapping, unless the bytes are borrowed.
  Metadata metadata;
  std::map<std::string, StoredTensor> tensors;
  std::map<std::string, std::string> unsupported;
  std::span<const std::byte> unverified_zero_tail;
};

/// A file's checksum is the sum of its tensors', so it survives a tool that saves them in another order.
GRAPHDEPTH_COMPILED std::uint64_t tensor_checksum(const std::string& name, const StoredTensor& tensor);

}  // namespace detail

/// A checked safetensors file. Copies share it, and its tensors' bytes last as long as any copy.
class Safetensors {
 public:
  static constexpr std::size_t max_header_bytes = std::size_t{16} << 20;
  /// The format's names for the types, in the order of `DType`.
  static constexpr std::array<std::string_view, 8> type_names = {"F32", "F64", "F16", "BF16",
                                                                 "I32", "I64", "U8",  "BOOL"};

  /// The metadata that `write_safetensors` adds. A file that has it is verified when it is opened.
  static constexpr const char* checksum_key = "graphdepth_checksum";

  /// Maps the file, so a tensor takes memory only while it is used.
  static GRAPHDEPTH_COMPILED Safetensors open(const std::filesystem::path& path);
  /// Over bytes that the caller keeps alive. Errors call them `name`.
  static GRAPHDEPTH_COMPILED Safetensors parse(std::span<const std::byte> borrowed, std::string name);

  const std::string& name() const { return contents_->name; }
  const Metadata& metadata() const { return contents_->metadata; }
  const std::map<std::string, StoredTensor>& tensors() const { return contents_->tensors; }
  /// The type's name for each tensor of a type that `DType` lacks, such as I8. `tensors()` leaves these out.
  const std::map<std::string, std::string>& unsupported_tensors() const { return contents_->unsupported; }
  /// The zero bytes that the file ends in, unless a checksum has shown that they are meant.
  std::span<const std::byte> unverified_zero_tail() const { return contents_->unverified_zero_tail; }

  /// Lets a mapped file's tensor leave memory, until it is read again.
  void release_pages(const StoredTensor& tensor) const {
    if (contents_->owner) system::drop_mapped_pages(tensor.bytes.data(), tensor.bytes.size());
  }

 private:
  GRAPHDEPTH_COMPILED Safetensors(std::string_view file, std::string name, std::shared_ptr<const void> owner);

  std::shared_ptr<const detail::SafetensorsContents> contents_;
};

}  // namespace graphdepth

#ifndef GRAPHDEPTH_SEPARATE_COMPILATION
#include "graphdepth/serialize/safetensors.ipp"
#endif
