#pragma once

#include <array>
#include <cstddef>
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

using Metadata = std::map<std::string, std::string>;

/// A checked safetensors file. Copies share it, and its tensors' bytes last as long as any copy.
class Safetensors {
 public:
  static constexpr std::size_t max_header_bytes = std::size_t{16} << 20;
  /// The format's names for the types, in the order of `DType`.
  static constexpr std::array<std::string_view, 7> type_names = {"F32", "F64", "F16", "BF16", "I32", "I64", "U8"};

  /// Maps the file, so only the tensors that are used are read.
  static GRAPHDEPTH_COMPILED Safetensors open(const std::filesystem::path& path);
  /// Over bytes that the caller keeps alive. Errors call them `name`.
  static GRAPHDEPTH_COMPILED Safetensors parse(std::span<const std::byte> borrowed, std::string name);

  const std::string& name() const { return contents_->name; }
  const Metadata& metadata() const { return contents_->metadata; }
  const std::map<std::string, StoredTensor>& tensors() const { return contents_->tensors; }

  /// Lets a mapped file's tensor leave memory, until it is read again.
  void release_pages(const StoredTensor& tensor) const {
    if (contents_->owner) system::drop_mapped_pages(tensor.bytes.data(), tensor.bytes.size());
  }

 private:
  struct Contents {
    std::string name;
    std::shared_ptr<const void> owner;  ///< The mapping, unless the bytes are borrowed.
    Metadata metadata;
    std::map<std::string, StoredTensor> tensors;
  };
  class HeaderReader;

  GRAPHDEPTH_COMPILED Safetensors(std::string_view file, std::string name, std::shared_ptr<const void> owner);

  std::shared_ptr<const Contents> contents_;
};

}  // namespace graphdepth

#ifndef GRAPHDEPTH_SEPARATE_COMPILATION
#include "graphdepth/serialize/safetensors.ipp"
#endif
