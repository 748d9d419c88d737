#pragma once

#include <cstdint>
#include <cstring>

#include "graphdepth/serialize/safetensors.hpp"
#include "graphdepth/serialize/safetensors_header.hpp"
#include "graphdepth/util/file.hpp"
#include "graphdepth/util/hash.hpp"

namespace graphdepth {

GRAPHDEPTH_COMPILED bool all_finite(const StoredTensor& tensor) {
  if (!is_floating(tensor.type)) return true;
  // For each floating type, the exponents of the values in eight bytes. Adding 1 to a full one carries into its sign.
  constexpr std::uint64_t exponent_masks[] = {0x7f8000007f800000, 0x7ff0000000000000, 0x7c007c007c007c00,
                                              0x7f807f807f807f80};
  const std::uint64_t exponents = exponent_masks[static_cast<int>(tensor.type)];
  const std::uint64_t ones = exponents & ~(exponents << 1);
  std::uint64_t sums = 0;
  const auto add = [&](std::size_t start, std::size_t size) {
    std::uint64_t group = 0;
    std::memcpy(&group, tensor.bytes.data() + start, size);
    sums |= (group & exponents) + ones;
  };
  std::size_t at = 0;
  for (; at + 8 <= tensor.bytes.size(); at += 8) add(at, 8);
  if (at < tensor.bytes.size()) add(at, tensor.bytes.size() - at);
  return (sums & ~exponents) == 0;
}

GRAPHDEPTH_COMPILED std::uint64_t detail::tensor_checksum(const std::string& name, const StoredTensor& tensor) {
  return hash_bytes(as_chars(tensor.bytes), hash_bytes(name));
}

GRAPHDEPTH_COMPILED Safetensors::Safetensors(std::string_view file, std::string name,
                                             std::shared_ptr<const void> owner) {
  const auto contents = std::make_shared<detail::SafetensorsContents>();
  contents->name = std::move(name);
  contents->owner = std::move(owner);
  contents_ = contents;
  try {
    const std::string_view header = detail::safetensors_header(file);
    const std::string_view data = file.substr(8 + header.size());
    detail::SafetensorsHeaderReader reader(*contents, data);
    nlohmann::json::sax_parse(header.begin(), header.end(), &reader);
    reader.check_layout();
    const auto recorded = metadata().find(checksum_key);
    if (recorded == metadata().end()) {
      contents->unverified_zero_tail = std::as_bytes(std::span(data.substr(data.find_last_not_of('\0') + 1)));
      return;
    }
    std::uint64_t checksum = 0;
    for (const auto& [tensor_name, tensor] : tensors()) {
      checksum += detail::tensor_checksum(tensor_name, tensor);
      release_pages(tensor);
    }
    require(recorded->second == text(checksum), "it is damaged: its tensors do not match its checksum. If you changed ",
            "them, save it without the metadata '", checksum_key, "'; else download or copy it again");
  } catch (const Error& error) {
    fail_in_file(error, "cannot load ", contents->name);
  }
}

GRAPHDEPTH_COMPILED Safetensors Safetensors::open(const std::filesystem::path& path) {
  MappedFile file = map_file(path);
  return {file.contents, path.string(), std::move(file.pages)};
}

GRAPHDEPTH_COMPILED Safetensors Safetensors::parse(std::span<const std::byte> borrowed, std::string name) {
  return {as_chars(borrowed), std::move(name), nullptr};
}

}  // namespace graphdepth
